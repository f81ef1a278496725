"""Triangle meshes, as the rasterisers read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Mesh", "join"]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface whose triangles wind anticlockwise seen from outside.

    Attributes:
        vertices: Positions, ``(V, 3)``.
        normals: Outward unit normals at the vertices, ``(V, 3)``.
        faces: Vertex numbers, ``(F, 3)``.
        parts: The rigid part that each vertex belongs to, ``(V,)``. A scene moves and colours
            each part separately.
    """

    vertices: NDArray[np.float32]
    normals: NDArray[np.float32]
    faces: NDArray[np.int32]
    parts: NDArray[np.int32]

    @classmethod
    def of(cls, vertices: ArrayLike, normals: ArrayLike, faces: ArrayLike) -> "Mesh":
        """A mesh of one part, in the memory layout that the compiled rasteriser expects."""
        points = np.array(vertices, dtype=np.float32, order="C")
        return cls(
            points,
            np.array(normals, dtype=np.float32, order="C"),
            np.array(faces, dtype=np.int32, order="C"),
            np.zeros(len(points), dtype=np.int32),
        )

    @property
    def side(self) -> float:
        """The longest side of the bounding box."""
        return float(np.ptp(self.vertices, axis=0).max())

    def fitted(self, side: float) -> "Mesh":
        """Centre the bounding box on the origin and scale its longest side to ``side``."""
        low, high = self.vertices.min(axis=0), self.vertices.max(axis=0)
        scale = np.float32(side / (high - low).max())
        return replace(self, vertices=(self.vertices - (low + high) / 2) * scale)


def join(meshes: Sequence[Mesh], parts: Sequence[int]) -> Mesh:
    """Make one mesh in which ``meshes[i]`` belongs to part ``parts[i]``."""
    counts = [len(mesh.vertices) for mesh in meshes]
    starts = np.cumsum([0, *counts[:-1]])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate(faces).astype(np.int32),
        np.repeat(parts, counts).astype(np.int32),
    )
