"""A rendered stand-in for MPI3D-real (Gondal et al., 2019). These are not the photographs.

As in the real set, an arm with two joints carries a small object above a round stage whose rim
has the background colour, and a camera watches from one of three heights. The seven factors and
their numbers of levels are the real ones. All dimensions, colours and lights are our own.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.render.batches import as_numbers, check_device, check_indices, check_size, draw_groups
from blockid.render.mesh import Mesh, join
from blockid.render.scene import Beam, Scene, euler_matrix, look_at

__all__ = ["build_scene", "render_mpi3d_standin", "rig_mesh"]

FACTOR_LEVELS = {
    "object colour": 6,
    "object shape": 6,
    "object size": 2,
    "camera height": 3,
    "background colour": 3,
    "horizontal axis": 40,
    "vertical axis": 40,
}
OBJECT_COLOURS = (
    (0.90, 0.90, 0.88),  # white
    (0.04, 0.60, 0.08),  # green
    (0.80, 0.03, 0.03),  # red
    (0.03, 0.12, 0.85),  # blue
    (0.36, 0.14, 0.04),  # brown
    (0.36, 0.38, 0.04),  # olive
)
RIM_COLOURS = (
    (0.36, 0.14, 0.60),
    (0.10, 0.55, 0.36),
    (0.90, 0.32, 0.24),
)  # purple, sea green, salmon
OBJECT_SCALES = (0.62, 0.9)
CAMERA_ELEVATIONS = (56.0, 41.0, 26.0)  # degrees: top, centre, bottom
ARM_LENGTH = 2.6
PIVOT = (-0.6, 0.0, 3.9)
FLOOR, RIM, ARM, WRIST, OBJECT = range(5)

Outline = Sequence[tuple[float, float]]


def _lathe(outline: Outline, sides: int, *, round_outline: bool = False) -> Mesh:
    """Turn an outline of (radius, height), listed from the bottom up, about the z axis.

    With fewer than eight ``sides`` the faces are flat, which gives prisms and pyramids.
    """
    step = 2 * math.pi / sides
    vertices, normals = [], []
    faces: list[tuple[int, int, int]] = []
    for (r0, z0), (r1, z1) in pairwise(outline):
        for side in range(sides):
            first = 4 * (len(faces) // 2)
            faces += [(first, first + 1, first + 2), (first, first + 2, first + 3)]
            for radius, height, turn in ((r0, z0, 0), (r0, z0, 1), (r1, z1, 1), (r1, z1, 0)):
                angle = (side + turn + 0.25) * step
                vertices.append((radius * math.cos(angle), radius * math.sin(angle), height))
                outward, upward = (radius, height) if round_outline else (z1 - z0, r0 - r1)
                if sides < 8:
                    angle, upward = (side + 0.75) * step, upward * math.cos(step / 2)
                normals.append((outward * math.cos(angle), outward * math.sin(angle), upward))
    units = np.array(normals) / np.linalg.norm(normals, axis=1, keepdims=True)
    shared, number = np.unique(np.hstack([vertices, units]).round(6), axis=0, return_inverse=True)
    return Mesh.of(shared[:, :3], shared[:, 3:], number.ravel()[np.array(faces)])


def _prism(radius: float, bottom: float, top: float, sides: int, pieces: int = 1) -> Mesh:
    wall = [(radius, float(height)) for height in np.linspace(bottom, top, pieces + 1)]
    return _lathe([(0, bottom), *wall, (0, top)], sides)


def _object(shape: int) -> Mesh:
    """Cone, cube, cylinder, hexagonal prism, pyramid or sphere. Points face away from the arm."""
    arc = [(math.sin(t), -math.cos(t)) for t in np.linspace(0, math.pi, 9)]
    return (
        _lathe([(0, -1.5), (0.85, 0.8), (0, 0.8)], 16),
        _prism(1.13, -0.8, 0.8, 4),
        _prism(0.62, -1.4, 0.8, 16),
        _prism(1.2, -0.1, 0.8, 6),
        _lathe([(0, -0.8), (1.45, 0.8), (0, 0.8)], 4),
        _lathe(arc, 16, round_outline=True),
    )[shape]


@cache
def rig_mesh(shape: int) -> Mesh:
    """Stage, arm and object. The arm hangs from the origin; the object is centred on it."""
    kerb = _lathe([(3.75, 0), (3.75, 0.12), (3.55, 0.12), (3.55, 0)], 32)
    rim = _lathe([(3.3, 0), (3.3, 0.4), (2.7, 0.4), (2.55, 0)], 32)
    arm = _prism(0.24, 0.9 - ARM_LENGTH, 0.4, 4, pieces=4)
    joint = _prism(0.42, -0.35, 0.45, 12)
    wrist = _prism(0.15, -ARM_LENGTH, 0.95 - ARM_LENGTH, 8)
    return join(
        [kerb, rim, arm, joint, wrist, _object(shape)], [FLOOR, RIM, ARM, WRIST, WRIST, OBJECT]
    )


def build_scene(mesh: Mesh, shape: int, factors: Tensor) -> Scene:
    """Arrange the scene for ``factors`` ``(n, 7)``; ``mesh`` already has the object's shape."""
    n, vector = len(factors), factors.new_tensor
    colour, _, size, height, background = factors[:, :5].long().unbind(1)
    zero = torch.zeros_like(factors[:, 0])
    sideways = (factors[:, 5] / 39 - 0.5) * math.radians(84)
    forwards = -factors[:, 6] / 39 * math.radians(62)
    swing = euler_matrix(torch.stack([sideways, forwards, zero], dim=1))
    pivot = vector(PIVOT).expand(n, 3)
    tip = pivot - ARM_LENGTH * swing[..., 2]
    fixed = torch.eye(3, 4, device=factors.device).expand(n, 3, 4)
    arm = torch.cat([swing, pivot[..., None]], dim=-1)
    held = torch.cat([swing * vector(OBJECT_SCALES)[size, None, None], tip[..., None]], dim=-1)

    def grey(level: float) -> Tensor:
        return vector([level] * 3).expand(n, 3)

    rim, carried = vector(RIM_COLOURS)[background], vector(OBJECT_COLOURS)[colour]
    elevation = torch.deg2rad(vector(CAMERA_ELEVATIONS))[height]
    target = vector([0.3, 0, 1.6])
    eye = target + 10 * torch.stack([elevation.cos(), zero, elevation.sin()], dim=1)
    lamps = look_at(vector([[7, -6, 12], [12, 5, 4]]), target, up=(0, 0, 1))
    return Scene(
        mesh=mesh,
        poses=torch.stack([fixed, fixed, arm, arm, held], dim=1),
        colours=torch.stack([grey(0.3), rim, grey(0.55), grey(0.03), carried], dim=1),
        camera=look_at(eye, target, up=(0, 0, 1)),
        tan_half_view=0.33,
        ground_height=0.0,
        ground_colour=grey(0.11),
        lights=lamps.expand(n, 2, 4, 3),
        intensities=vector([[300.0] * 3, [190.0] * 3]).expand(n, 2, 3),
        beams=(Beam(), Beam(penumbra=2)),
        ambient=0.2,
        shadow_size=64,
        shadow_offset=0.12,
    )


def render_mpi3d_standin(
    factors: ArrayLike | Tensor, size: int = 64, device: str | torch.device = "cpu"
) -> Tensor:
    """Render an MPI3D-like scene. The images are a stand-in, not the real photographs.

    Args:
        factors: Whole numbers of shape ``(n, 7)``: object colour (6 levels), shape (6) and size
            (2), camera height (3), background colour (3), and the arm's horizontal (40) and
            vertical (40) axes.
        size: Side of the images in pixels.
        device: Where to render and leave the result: ``cpu``, ``cuda``, ``mps`` or ``auto``.

    Returns:
        sRGB bytes of shape ``(n, 3, size, size)``.

    >>> render_mpi3d_standin([[2, 1, 1, 0, 2, 20, 20]]).shape
    torch.Size([1, 3, 64, 64])
    """
    size, device = check_size(size), check_device(device)
    rows = as_numbers("factors", factors)
    if rows.shape[1:] != (len(FACTOR_LEVELS),):
        raise UserError(f"factors must have shape (n, {len(FACTOR_LEVELS)}), not {rows.shape}")
    for column, (name, levels) in zip(rows.T, FACTOR_LEVELS.items(), strict=True):
        check_indices(f"levels of {name}", column, levels)
    return draw_groups(rows[:, 1], rows, rig_mesh, build_scene, size, device)
