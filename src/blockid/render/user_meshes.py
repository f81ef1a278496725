"""A user's folder of meshes, each replacing the shape of the class that it is named after."""

import hashlib
import io
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blockid.errors import UserError, unknown
from blockid.render.mesh import Mesh, join
from blockid.render.shapes import CLASS_NAMES, SIDES

__all__ = ["FRAMES", "check_frame", "load_meshes", "meshes_digest"]

#: How a file's coordinates are read: stood up, centred and scaled to its class, or as they are.
FRAMES = ("fitted", "scene")
SUFFIXES = (".obj", ".ply", ".stl", ".off", ".glb")
#: A corner whose smooth normal leans further than this from its face is shaded flat.
CREASE_DEGREES = 40
#: As a share of the object's longest side.
LONGEST_EDGE = 0.11
#: Mesh files have +y up by convention and the scene has +z up: (x, y, z) becomes (x, -z, y).
_TO_SCENE = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def check_frame(frame: str, folder: str | PathLike[str] | None) -> None:
    """Require one of `FRAMES`, and meshes for it to apply to."""
    if frame not in FRAMES:
        raise unknown("mesh frame", frame, FRAMES)
    if frame != "fitted" and folder is None:
        raise UserError(f"the mesh frame {frame!r} applies to your own meshes; name their folder")


def _mesh_files(folder: str | PathLike[str]) -> dict[int, Path]:
    folder = Path(folder).expanduser()
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"cannot open the mesh folder {folder}: {error.strerror}") from error
    files: dict[int, Path] = {}
    for path in paths:
        if path.stem.lower() in CLASS_NAMES and path.suffix.lower() in SUFFIXES:
            label = CLASS_NAMES.index(path.stem.lower())
            if label in files:
                raise UserError(f"{folder} has both {files[label].name} and {path.name}; keep one")
            files[label] = path
    if not files:
        raise UserError(
            f"{folder} holds no mesh of a class; name each file after one of "
            f"{', '.join(CLASS_NAMES)}, ending in one of {', '.join(SUFFIXES)}"
        )
    return files


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the mesh {path}: {error.strerror}") from error


def meshes_digest(folder: str | PathLike[str]) -> str:
    """A SHA-256 digest of the meshes that ``folder`` supplies, for use in cache keys.

    It depends on the classes replaced and the bytes of their files, and not on where the folder
    is or what else it holds.
    """
    digest = hashlib.sha256()
    for label, path in sorted(_mesh_files(folder).items()):
        digest.update(f"{label}{path.suffix.lower()}".encode())
        digest.update(hashlib.sha256(_read(path)).digest())
    return digest.hexdigest()


def _split_long_edges(triangles: NDArray[np.float64], limit: float) -> NDArray[np.float64]:
    """Halve edges until none exceeds ``limit``. A corner is a position and a normal, ``(F, 3, 6)``.

    Neighbours cut their shared edge at the same points, so no cracks open, as they would with
    trimesh's four-way split. Shadow maps need this: their projection bends straight lines.
    """
    finished = []
    while len(triangles):
        lengths = np.linalg.norm((np.roll(triangles, -1, axis=1) - triangles)[..., :3], axis=2)
        short = lengths.max(axis=1) <= limit
        finished.append(triangles[short])
        rows, first = np.flatnonzero(~short), lengths[~short].argmax(axis=1)
        a, b, c = (triangles[rows, (first + step) % 3] for step in range(3))
        middle = (a + b) / 2
        triangles = np.concatenate([np.stack([a, middle, c], 1), np.stack([middle, b, c], 1)])
    return np.concatenate(finished)


@lru_cache(maxsize=2 * len(CLASS_NAMES))
def _parse(path: Path, content: bytes, side: float | None) -> Mesh:
    """Read a mesh and fit it to ``side``, or keep its coordinates if that is None."""
    try:
        import trimesh
    except ImportError as error:
        raise UserError("reading meshes needs trimesh; run: pip install trimesh") from error

    def broken(cause: str) -> UserError:
        return UserError(f"the mesh {path} {cause}; export it again or remove it from the folder")

    try:
        # Read from memory, so that no material or texture named in the file is ever opened.
        loaded = trimesh.load_mesh(
            io.BytesIO(content),
            file_type=path.suffix[1:].lower(),
            process=False,
            skip_materials=True,
        )
        vertices, faces = np.asarray(loaded.vertices), np.asarray(loaded.faces)
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise broken(f"is not a valid {path.suffix} file ({type(error).__name__})") from error
    if faces.size == 0 or faces.shape[1:] != (3,) or vertices.shape[1:] != (3,):
        raise broken("has no triangles")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise broken("has a face that names a missing vertex")
    if not np.isfinite(vertices).all():
        raise broken("has a coordinate that is NaN or infinite")

    # Normalise first: trimesh merges vertices and drops slivers with absolute tolerances.
    used = vertices[faces.ravel()]
    low, extent = used.min(axis=0), np.ptp(used, axis=0).max() or 1.0
    vertices = (vertices - low) / extent
    surface = trimesh.Trimesh(vertices if side is None else vertices @ _TO_SCENE, faces)
    surface.update_faces(surface.nondegenerate_faces())
    if len(surface.faces) == 0:
        raise broken("has no area")
    surface.remove_unreferenced_vertices()
    if not surface.is_winding_consistent:
        trimesh.repair.fix_winding(surface)

    normals, flat = surface.vertex_normals[surface.faces], surface.face_normals[:, None]
    on_crease = (normals * flat).sum(axis=2, keepdims=True) < np.cos(np.radians(CREASE_DEGREES))
    triangles = np.concatenate([surface.triangles, np.where(on_crease, flat, normals)], axis=2)
    triangles = _split_long_edges(triangles, LONGEST_EDGE * surface.extents.max())
    corners, number = np.unique(triangles.reshape(-1, 6), axis=0, return_inverse=True)
    if side is None:
        corners[:, :3] = corners[:, :3] * extent + low
    front = Mesh.of(corners[:, :3], corners[:, 3:], number.reshape(-1, 3))
    if side is not None:
        front = front.fitted(side)
    back = Mesh.of(front.vertices, -front.normals, front.faces[:, ::-1])
    if surface.is_volume:
        return front
    # The rasterisers skip faces that look away, so an open or inverted surface needs both sides.
    return join([front, back], [0, 0])


def load_meshes(folder: str | PathLike[str], frame: str = "fitted") -> dict[int, Mesh]:
    """The meshes in ``folder`` by class, in the scene's coordinates; see `FRAMES`."""
    check_frame(frame, folder)
    return {
        label: _parse(path, _read(path), None if frame == "scene" else SIDES[label])
        for label, path in _mesh_files(folder).items()
    }
