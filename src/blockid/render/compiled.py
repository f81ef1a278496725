"""The CPU rasteriser: `blockid.render.reference` again, one picture at a time and in cache."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from blockid.render import kernels
from blockid.render.colour import to_srgb_bytes
from blockid.render.kernels import Bytes, Floats, Integers, f32, kernel
from blockid.render.scene import Scene

__all__ = ["draw"]


@kernel
def _draw(
    mesh: tuple[Floats, Floats, Integers, Integers],
    pictures: tuple[Floats, Floats, Floats, Floats, Floats, Floats],
    settings: tuple[f32, f32, f32, f32],
    beams: Floats,
    size: int,
    shadow_size: int,
    srgb: Bytes,
    out: Bytes,
) -> None:
    vertices, normals, faces, parts = mesh
    poses, colours, cameras, ground_colours, lights, intensities = pictures
    tan_half_view, ground_height, ambient, offset = settings
    corners, pixels, samples = len(vertices), size * size, 4 * size * size
    # The padding keeps rows whose length is a power of two from sharing cache sets.
    capacity = max(samples, corners) + 80

    world, screen = np.empty((6, corners), f32), np.empty((3, corners), f32)
    ground, ground_light = np.empty((6, pixels + 80), f32), np.empty((3, pixels), f32)
    surface, surface_light = np.empty((6, capacity), f32), np.empty((3, capacity), f32)
    labels, kept = np.empty((2, capacity), np.int32), np.empty(len(faces) + 1, np.int32)
    flat, received = np.empty((3, capacity), f32), np.empty(capacity + 2 * shadow_size, f32)
    depth, winner = np.empty((2 * size, 2 * size), f32), np.empty((2 * size, 2 * size), np.int32)
    texels = (shadow_size, shadow_size)
    shadow, blurred, unused = (
        np.empty(texels, f32),
        np.empty(texels, f32),
        np.empty(texels, np.int32),
    )

    for n in range(len(out)):
        camera = cameras[n]
        moved = n == 0
        for k in range(12):
            moved |= camera[k // 3, k % 3] != cameras[n - 1, k // 3, k % 3]
        if moved:
            kernels.ground_points(camera, tan_half_view, ground_height, size, ground)
        kernels.pose(vertices, normals, parts, poses[n], world)
        kernels.project(world, camera, f32(size) / tan_half_view, f32(size - 0.5), screen)
        kernels.rasterise(screen, faces, kept, depth, winner)
        count = kernels.surface_points(winner, faces, parts, screen, world, surface, labels)
        for k in range(3):
            for i in range(pixels):
                ground_light[k, i] = ambient
            for i in range(count):
                surface_light[k, i] = ambient

        for light in range(len(beams)):
            frame, beam, intensity = lights[n, light], beams[light], intensities[n, light]
            penumbra = int(beam[4])
            kernels.stereographic(world, corners, frame, f32(0), flat)
            window = kernels.fit_window(flat, corners, shadow_size, penumbra)
            kernels.rasterise(flat, faces, kept, shadow, unused)
            kernels.blur_coverage(shadow, penumbra, received, blurred)

            kernels.illuminate(ground, pixels, frame, beam, received)
            kernels.stereographic(ground, pixels, frame, offset, flat)
            kernels.shade_ground(flat, pixels, window, blurred, received)
            kernels.add_light(received, pixels, intensity, ground_light)

            kernels.illuminate(surface, count, frame, beam, received)
            kernels.stereographic(surface, count, frame, offset, flat)
            kernels.shade_surface(flat, count, window, shadow, received)
            kernels.add_light(received, count, intensity, surface_light)

        kernels.resolve(
            ground_light, ground_colours[n], surface_light, colours[n], labels, count, srgb, out[n]
        )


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
    _draw(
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
    )
    return torch.from_numpy(out).view(-1, 3, size, size)
