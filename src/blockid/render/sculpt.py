"""Modelling with signed distance fields, and turning a field into a mesh.

A *solid* maps points ``(N, 3)`` to their approximate distance from its surface, negative inside.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from blockid.render.mesh import Mesh

__all__ = ["Solid", "blend", "box", "carve", "ellipsoid", "limb", "mirror", "triangulate", "web"]

Array = NDArray[np.float64]
Solid = Callable[[Array], Array]
Point = tuple[float, float, float]


def _length(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-12)


def ellipsoid(centre: Point, radii: Point) -> Solid:
    """An ellipsoid with its axes along x, y and z."""

    def distance(points: Array) -> Array:
        scaled = (points - centre) / radii + 1e-9
        level = _length(scaled)
        return (level - 1) * level / _length(scaled / radii)

    return distance


def box(centre: Point, half_sides: Point, rounding: float) -> Solid:
    """A box whose edges are rounded with radius ``rounding``."""

    def distance(points: Array) -> Array:
        excess = np.abs(points - centre) - half_sides + rounding
        inside = np.minimum(excess.max(axis=1), 0)
        return np.asarray(_length(np.maximum(excess, 0)) + inside - rounding)

    return distance


def limb(*joints: tuple[float, float, float, float]) -> Solid:
    """A tapering tube through spheres given as ``(x, y, z, radius)``."""

    def distance(points: Array) -> Array:
        nearest = np.full(len(points), np.inf)
        for start, end in pairwise(np.array(joints)):
            offset, step = points - start[:3], (end - start)[:3]
            along = np.clip(offset @ step / (step @ step), 0, 1)
            radius = start[3] + along * (end[3] - start[3])
            nearest = np.minimum(nearest, _length(offset - along[:, None] * step) - radius)
        return nearest

    return distance


def web(a: Point, b: Point, c: Point, radius: float) -> Solid:
    """All points within ``radius`` of a triangle."""
    rim = limb((*a, radius), (*b, radius), (*c, radius), (*a, radius))
    sides = np.subtract([b, c], a)
    normal = np.cross(*sides)
    to_local = np.linalg.inv([*sides, normal / np.linalg.norm(normal)])

    def distance(points: Array) -> Array:
        u, v, height = ((points - a) @ to_local).T
        return np.where((u > 0) & (v > 0) & (u + v < 1), np.abs(height) - radius, rim(points))

    return distance


def mirror(solid: Solid, axis: int = 0) -> Solid:
    """The half of ``solid`` on the positive side of ``axis``, together with its reflection."""
    return lambda points: solid(np.where(np.arange(3) == axis, np.abs(points), points))


def _smooth_minimum(a: Array, b: Array, fillet: float) -> Array:
    return np.asarray(np.minimum(a, b) - np.maximum(fillet - np.abs(a - b), 0) ** 2 / (4 * fillet))


def blend(solids: Sequence[Solid], fillet: float) -> Solid:
    """The union of ``solids``, with creases filled over a width of ``fillet``."""

    def distance(points: Array) -> Array:
        union = solids[0](points)
        for solid in solids[1:]:
            union = _smooth_minimum(union, solid(points), fillet)
        return union

    return distance


def carve(solid: Solid, tool: Solid, fillet: float) -> Solid:
    """``solid`` without ``tool``, with the cut edge rounded over a width of ``fillet``."""
    return lambda points: -_smooth_minimum(-solid(points), tool(points), fillet)


def _normals(solid: Solid, points: Array, step: float) -> Array:
    gradient = np.stack([solid(points + h) - solid(points - h) for h in step * np.eye(3)], axis=1)
    return gradient / _length(gradient)[:, None]


def triangulate(solid: Solid, reach: float, cell: float) -> Mesh:
    """Mesh a solid inside the cube $[-reach, reach]^3$, with edges about ``cell`` long.

    Marching cubes makes many slivers. Merging the vertices that share their nearest grid node
    removes them and halves the triangle count; the merged vertices then return to the surface.
    """
    from skimage.measure import marching_cubes

    half = int(np.ceil(reach / cell))
    axis = cell * np.arange(-half, half + 1)
    grid = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    field = solid(grid.reshape(-1, 3)).reshape(grid.shape[:3])
    # Round dimensions put the zero level exactly on nodes and midpoints, where rounding errors
    # would decide the topology. An odd level keeps the mesh the same on every machine.
    corners, faces, _, _ = marching_cubes(field, level=0.0137 * cell)

    _, group = np.unique(np.rint(corners), axis=0, return_inverse=True)
    group = group.ravel()
    totals = np.stack([np.bincount(group, weights=column) for column in corners.T], axis=1)
    vertices = cell * (totals / np.bincount(group)[:, None] - half)
    faces = group[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]

    for _ in range(2):
        gap = np.clip(solid(vertices), -cell / 2, cell / 2)
        vertices -= gap[:, None] * _normals(solid, vertices, cell / 8)
    return Mesh.of(vertices, _normals(solid, vertices, cell / 3), faces)
