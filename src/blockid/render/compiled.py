"""The CPU rasteriser: `blockid.render.reference` again, one picture at a time and in cache."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from blockid.render.colour import to_srgb_bytes
from blockid.render.kernels import Bytes, Floats, draw_pictures, f32
from blockid.render.scene import Scene

__all__ = ["draw"]


@cache
def _srgb_table() -> Bytes:
    return to_srgb_bytes(torch.linspace(0, 1, 2**14, device="cpu")).numpy()


def _floats(tensor: Tensor) -> Floats:
    return np.array(tensor.numpy(), dtype=f32, order="C")


def draw(scene: Scene, size: int) -> Tensor:
    """Draw a scene held on the CPU, as sRGB bytes ``(n, 3, size, size)``.

    It uses one thread and releases the GIL, so callers can draw several scenes at once.
    """
    mesh = scene.mesh
    out = np.empty((len(scene.poses), 3, size * size), dtype=np.uint8)
    draw_pictures(
        (mesh.vertices, mesh.normals, mesh.faces, mesh.parts),
        (
            _floats(scene.poses),
            _floats(scene.colours),
            _floats(scene.camera),
            _floats(scene.ground_colour),
            _floats(scene.lights),
            _floats(scene.intensities),
        ),
        (
            f32(scene.tan_half_view),
            f32(scene.ground_height),
            f32(scene.ambient),
            f32(scene.shadow_offset),
        ),
        np.array(scene.beams, dtype=f32),
        size,
        scene.shadow_size,
        _srgb_table(),
        out,
        tuple(map(f32, scene.material)),
        tuple(map(f32, scene.taps)),
    )
    return torch.from_numpy(out).view(-1, 3, size, size)
