"""A rendered stand-in for MPI3D-real (Gondal et al., 2019). These are not the photographs.

As in the real set, a black arm with two joints carries a small object above a dark stage whose
rim has the background colour, and one of three cameras watches. The seven factors and their
numbers of levels are the real ones. Dimensions, colours, cameras and noise were matched to the 140
photographs in the authors' animation of the set, whose palette leaves brown, olive and salmon
uncertain. The unit of length is the height of the arm's post.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.render.batches import as_numbers, check_device, check_indices, check_size, draw_groups
from blockid.render.mesh import Mesh, join
from blockid.render.scene import Beam, Scene, blackman_harris, euler_matrix, look_at

__all__ = ["build_scene", "photograph", "render_mpi3d_standin", "rig_mesh"]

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
    (0.560, 0.680, 0.610),  # white
    (0.052, 0.180, 0.075),  # green
    (0.520, 0.042, 0.036),  # red
    (0.062, 0.155, 0.270),  # blue
    (0.066, 0.048, 0.052),  # brown
    (0.110, 0.132, 0.105),  # olive
)
RIM_COLOURS = (
    (0.112, 0.101, 0.265),  # purple
    (0.090, 0.175, 0.164),  # sea green
    (0.168, 0.108, 0.108),  # salmon
)
FLOOR_COLOUR, WALL_COLOUR = (0.028, 0.040, 0.033), (0.013, 0.020, 0.016)
ARM_COLOUR, FRAME_COLOUR = (0.006, 0.009, 0.007), (0.008, 0.011, 0.009)
OBJECT_SCALES = (0.64, 0.94)
#: Distance from the post, height and downward pitch in radians: top, centre and bottom.
CAMERAS = ((9.58, 10.68, 0.811), (10.46, 8.45, 0.630), (11.71, 6.13, 0.425))
#: Each camera's contrast, and what it adds to red, green and blue, in levels of 255.
RESPONSES = ((1.12, -2.7, -5.2, -5.2), (1.05, -4.5, -4.7, -5.5), (1.2, -13.0, -11.5, -15.5))
#: Brightness falls by this many levels half a picture away from its peak, right of the post's foot.
VIGNETTE, BRIGHTEST = 16.0, (0.2, 0.3)
#: Standard deviations, in levels, of each value and of a whole picture's brightness.
NOISE, FLICKER = 1.0, 0.8
#: From the upper joint to the object's centre, and how far that joint stands beside the post.
ARM_LENGTH, JOINT_OFFSET = 0.87, -0.18
FLOOR, RIM, ARM, WRIST, OBJECT, WALL, FRAME = range(7)

_PICTURES_AT_ONCE = 64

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


def _moved(mesh: Mesh, *shift: float) -> Mesh:
    return replace(mesh, vertices=mesh.vertices + np.array(shift, dtype=np.float32))


def _far_side(mesh: Mesh) -> Mesh:
    """The triangles that a camera can see: those behind the post."""
    faces = mesh.faces[mesh.vertices[mesh.faces, 0].mean(axis=1) < 0]
    used, number = np.unique(faces, return_inverse=True)
    return Mesh.of(mesh.vertices[used], mesh.normals[used], number.reshape(-1, 3))


def _object(shape: int) -> Mesh:
    """Cone, cube, cylinder, hexagonal prism, pyramid or sphere. Points face away from the arm."""
    arc = [(0.25 * math.sin(t), -0.25 * math.cos(t)) for t in np.linspace(0, math.pi, 9)]
    return (
        _lathe([(0, -0.16), (0.25, -0.16), (0, 0.42)], 16),
        _prism(0.35, -0.25, 0.25, 4),
        _prism(0.24, -0.24, 0.24, 16),
        _prism(0.29, -0.24, 0.24, 6),
        _lathe([(0, -0.16), (0.35, -0.16), (0, 0.42)], 4),
        _lathe(arc, 16, round_outline=True),
    )[shape]


@cache
def rig_mesh(shape: int) -> Mesh:
    """Stage, post, rod and object. The rod rises from the origin; the object is centred on it."""
    wall = _lathe([(3.0, 3.0), (3.0, 1.5), (3.0, 0)], 6)
    turn = euler_matrix(torch.tensor([[0, 0, math.pi / 12]], device="cpu"))[0].numpy()
    wall = Mesh.of(wall.vertices @ turn.T, wall.normals @ turn.T, wall.faces)  # squarely behind
    pieces = [
        (_lathe([(0.26, 0), (0.26, 0.02), (0.2, 0.02), (0, 0.02)], 12), FLOOR),
        (_far_side(_lathe([(2.42, 0.01), (2.03, 0.01)], 48)), RIM),
        (_prism(0.15, 0, 0.95, 4, pieces=2), ARM),
        (_prism(0.07, -0.07, 0.1, 8), WRIST),
        (_prism(0.02, 0, ARM_LENGTH, 4, pieces=2), WRIST),
        (_object(shape), OBJECT),
        (_far_side(wall), WALL),
        *[(_moved(_prism(0.07, 0, 3, 4), -2.55, y, 0), FRAME) for y in (-1.42, 1.42)],
    ]
    return join([mesh for mesh, _ in pieces], [part for _, part in pieces])


def build_scene(mesh: Mesh, shape: int, factors: Tensor) -> Scene:
    """Arrange the scene for ``factors`` ``(n, 7)``; ``mesh`` already has the object's shape."""
    n, vector = len(factors), factors.new_tensor
    colour, _, size, height, background = factors[:, :5].long().unbind(1)
    zero = torch.zeros_like(factors[:, 0])
    about_post = torch.deg2rad(factors[:, 5] / 39 * 185 - 15)
    lean = torch.deg2rad(98 - factors[:, 6] / 39 * 194)
    turn = euler_matrix(torch.stack([zero, zero, about_post], dim=1))
    swing = euler_matrix(torch.stack([lean, zero, about_post], dim=1))
    joint = vector([0, 0, 1]) + JOINT_OFFSET * turn[..., 0]
    tip = joint + ARM_LENGTH * swing[..., 2]
    fixed = torch.eye(3, 4, device=factors.device).expand(n, 3, 4)
    post = torch.cat([turn, fixed[..., 3:]], dim=-1)
    rod = torch.cat([swing, joint[..., None]], dim=-1)
    held = torch.cat([swing * vector(OBJECT_SCALES)[size, None, None], tip[..., None]], dim=-1)

    painted = vector([FLOOR_COLOUR, ARM_COLOUR, WALL_COLOUR, FRAME_COLOUR])
    floor, arm, wall, frame = painted[:, None].expand(4, n, 3)
    rim, carried = vector(RIM_COLOURS)[background], vector(OBJECT_COLOURS)[colour]
    distance, elevation, pitch = vector(CAMERAS)[height].unbind(1)
    eye = torch.stack([distance, zero + 0.05, elevation], dim=1)
    ahead = -torch.stack([pitch.cos(), zero, pitch.sin()], dim=1)
    lamp = look_at(vector([2.0, 1.0, 8.0]), vector([0, 0, 0]), up=(0, 1, 0))
    return Scene(
        mesh=mesh,
        poses=torch.stack([fixed, fixed, post, rod, held, fixed, fixed], dim=1),
        colours=torch.stack([0.6 * floor, rim, arm, arm, carried, wall, frame], dim=1),
        camera=look_at(eye, eye + ahead, up=(0, 0, 1)),
        tan_half_view=0.12,
        ground_height=0.0,
        ground_colour=floor,
        lights=lamp.expand(n, 1, 4, 3),
        intensities=vector([190.0] * 3).expand(n, 1, 3),
        beams=(Beam(radius=5.0),),
        ambient=0.4,
        shadow_size=96,
        shadow_offset=0.12,
        taps=blackman_harris(1.2),
    )


@cache
def _noise(length: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(0).standard_normal(length, dtype=np.float32))


def photograph(images: Tensor, factors: ArrayLike) -> Tensor:
    """Give clean pictures their cameras' vignette, colour and noise, in place.

    Each combination of factors reads its own stretch of one stream of noise, so that a picture
    depends on its own row only.
    """
    levels = np.asarray(factors, dtype=np.int64)
    sizes, length = tuple(FACTOR_LEVELS.values()), math.prod(images.shape[1:]) + 1
    # A large prime factor sends neighbouring rows to stretches far apart.
    starts = np.ravel_multi_index(tuple(levels.T), sizes) * 611_953 % math.prod(sizes)
    stretches = _noise(math.prod(sizes) + length).to(images.device).unfold(0, length, 1)
    axis = torch.linspace(-1, 1, images.shape[-1], device=images.device)
    away = (axis - BRIGHTEST[0]) ** 2 + (axis[:, None] - BRIGHTEST[1]) ** 2 / 4
    vignette = VIGNETTE * away.clamp(max=1)
    for first in range(0, len(images), _PICTURES_AT_ONCE):
        at = slice(first, first + _PICTURES_AT_ONCE)
        noise = stretches[torch.tensor(starts[at], device=images.device)]
        response = noise.new_tensor(np.array(RESPONSES)[levels[at, 3]])[..., None, None]
        values = (images[at] - vignette) * response[:, :1]
        values += response[:, 1:] + FLICKER * noise[:, :1, None, None]
        values += NOISE * noise[:, 1:].view(values.shape)
        images[at] = values.round_().clamp_(0, 255)
    return images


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
    return photograph(draw_groups(rows[:, 1], rows, rig_mesh, build_scene, size, device), rows)
