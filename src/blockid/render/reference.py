"""The rasteriser in plain tensor operations, for any device.

This is the definition of the picture; `blockid.render.compiled` is tested against it. The mesh is
sampled and shaded four times a pixel. The ground, whose light varies smoothly, is shaded once at
the pixel's centre and fills the samples that the mesh leaves. The pixel filter then weighs six
samples across by six down.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import conv2d, normalize

from blockid.render.colour import to_srgb_bytes
from blockid.render.material import reflectance
from blockid.render.scene import EDGE_TOLERANCE, FAR, Beam, Scene

__all__ = ["draw"]


class _Points(NamedTuple):
    """Surface points of all pictures in one list; ``image`` says whose each is."""

    image: Tensor
    position: Tensor
    normal: Tensor


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _barycentric(corners: Tensor, point: Tensor) -> Tensor:
    """Weights ``(m, 3)`` of ``point`` ``(m, 2)`` in the triangles ``corners`` ``(m, 3, 2)``."""
    a, b, c = corners.unbind(1)
    area = _cross(b - a, c - a)
    second, third = _cross(point - a, c - a) / area, _cross(b - a, point - a) / area
    return torch.stack([1 - second - third, second, third], dim=1)


def _rasterise(screen: Tensor, depth: Tensor, faces: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Least depth and its face (or -1) at each integer point of a square, both ``(n, side²)``.

    ``screen`` is ``(n, V, 2)`` and ``depth`` ``(n, V)``. Only faces of positive area are drawn.
    """
    n = len(screen)
    corners = screen[:, faces].flatten(0, 1)
    low = corners.amin(1).ceil().clamp(0, side).long()
    high = corners.amax(1).floor().clamp(-1, side - 1).long()
    extent = (high - low + 1).clamp(min=0)
    facing = _cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) > 1e-9
    counts = extent[:, 0] * extent[:, 1] * facing

    # One fragment for every sample in every triangle's bounding box.
    owner = torch.repeat_interleave(counts)
    rank = torch.arange(len(owner), device=owner.device) - (counts.cumsum(0) - counts)[owner]
    width = extent[owner, 0]
    point = low[owner] + torch.stack([rank % width, rank // width], dim=1)
    weights = _barycentric(corners[owner], point.float())
    inside = (weights >= -EDGE_TOLERANCE).all(dim=1)
    owner, point, weights = owner[inside], point[inside], weights[inside]

    image, face = owner // len(faces), owner % len(faces)
    sample = (image * side + point[:, 1]) * side + point[:, 0]
    fragment_depth = (weights * depth[image[:, None], faces[face]]).sum(dim=1)
    nearest = depth.new_full((n * side * side,), FAR)
    nearest.scatter_reduce_(0, sample, fragment_depth, "amin")
    # Face numbers travel as floats, the one type that every backend can reduce.
    candidate = torch.where(fragment_depth == nearest[sample], face, -1).float()
    winner = torch.full_like(nearest, -1).scatter_reduce_(0, sample, candidate, "amax")
    return nearest.view(n, -1), winner.long().view(n, -1)


def _in_frame(points: Tensor, frame: Tensor) -> Tensor:
    """Right, up and forward coordinates. Products are explicit so that autocast leaves them."""
    return ((points - frame[..., 0, :])[..., None, :] * frame[..., 1:, :]).sum(dim=-1)


def _stereographic(local: Tensor) -> tuple[Tensor, Tensor]:
    """Map coordinates, with the forward hemisphere in the unit disc, and distance."""
    distance = local.norm(dim=-1)
    return local[..., :2] / (distance + local[..., 2]).clamp(min=1e-3)[..., None], distance


def _irradiance(points: _Points, frames: Tensor, beam: Beam) -> Tensor:
    """Unshadowed irradiance from a light of unit intensity."""
    offset = points.position - frames[points.image, 0]
    distance = offset.norm(dim=1).clamp(min=1e-6)
    direction = offset / distance[:, None]
    cosine = (direction * frames[points.image, 3]).sum(dim=1)
    spread = math.sqrt(1 - beam.cos_edge**2) * beam.radius / distance
    ramp = ((cosine - beam.cos_edge + spread) / (beam.blend + 2 * spread)).clamp(0, 1)
    profile = ramp**2 * (3 - 2 * ramp) * (1 + beam.flatness * (cosine - 1)).clamp(min=0)
    incidence = -(direction * points.normal).sum(dim=1)
    return profile * incidence.clamp(min=0) / (distance**2 + beam.radius**2)


def _blur(covered: Tensor, radius: Tensor) -> Tensor:
    """Average each map ``(n, side, side)`` over a disc, made of one chord for each row."""
    reach = int(radius.max() + 0.5)
    steps = torch.arange(-reach, reach + 1, device=covered.device)
    chord = (radius[:, None, None] ** 2 - steps[:, None] ** 2).clamp(min=0).sqrt()
    disc = (chord - steps).clamp(-0.5, 0.5) + (chord + steps).clamp(-0.5, 0.5)
    disc = disc / disc.sum(dim=(1, 2), keepdim=True)
    return conv2d(covered[None], disc[:, None], padding=reach, groups=len(covered))[0]


class _ShadowMap:
    """Distances from one light to the far side of the mesh, in a window fitted around it."""

    def __init__(self, scene: Scene, light: int, vertices: Tensor, faces: Tensor) -> None:
        self.frames, self.side = scene.lights[:, light], scene.shadow_size
        self.offset = scene.shadow_offset
        beam = scene.beams[light]
        flat, distance = _stereographic(_in_frame(vertices, self.frames[:, None]))
        # The mean parallax, which the projection stretches by (1 + |flat|²) / 2.
        height = (vertices[..., 2] - scene.ground_height).clamp(min=0)
        share = height / (self.frames[:, :1, 2] - scene.ground_height)
        parallax = beam.radius * share / (distance**2 + beam.radius**2).sqrt()
        blur = (parallax * (1 + flat.square().sum(dim=2).clamp(max=1)) / 2).mean(dim=1)

        low, high = flat.amin(1).clamp(-1, 1), flat.amax(1).clamp(-1, 1)
        span = ((high - low).amax(1) + 2 * blur).clamp(min=1e-9)
        self.centre = (low + high) / 2
        self.scale = (self.side - 3 - 2 * beam.penumbra) / span[:, None]
        texels = (flat - self.centre[:, None]) * self.scale[:, None] + (self.side - 1) / 2
        depth, _ = _rasterise(texels, distance, faces.flip(1), self.side)
        self.depth = depth.view(-1, self.side, self.side)
        radius = (blur * self.scale[:, 0]).clamp(min=beam.penumbra + 0.5)
        self.blurred = _blur((self.depth < FAR).float(), radius)

    def visibility(self, points: _Points, *, ground: bool) -> Tensor:
        """The unblocked share of the light, interpolated between four texels."""
        image, offset = points.image, 0.0 if ground else self.offset
        lifted = points.position + offset * points.normal
        flat, distance = _stereographic(_in_frame(lifted, self.frames[image]))
        texel = (flat - self.centre[image]) * self.scale[image] + (self.side - 1) / 2
        within = ((texel >= 0) & (texel < self.side - 1)).all(dim=1)
        corner = texel.floor().clamp(0, self.side - 2)
        shadow = torch.zeros_like(distance)
        for step in ((0, 0), (1, 0), (0, 1), (1, 1)):
            tap = corner + corner.new_tensor(step)
            column, row = tap.long().unbind(1)
            if ground:
                blocked = self.blurred[image, row, column]
            else:
                blocked = self.depth[image, row, column] < distance
            shadow += (1 - (texel - tap).abs()).prod(dim=1) * blocked
        return torch.where(within, 1 - shadow, 1.0)


def _shade(
    scene: Scene, maps: list[_ShadowMap], points: _Points, colour: Tensor, *, ground: bool
) -> Tensor:
    """The linear colour ``(m, 3)`` that the camera sees at ``points``."""
    total = scene.ambient * colour
    view = normalize(scene.camera[points.image, 0] - points.position, dim=1)
    for light, (beam, shadows) in enumerate(zip(scene.beams, maps, strict=True)):
        frames = scene.lights[:, light]
        received = _irradiance(points, frames, beam) * shadows.visibility(points, ground=ground)
        towards = normalize(frames[points.image, 0] - points.position, dim=1)
        tinted, white = reflectance(scene.material, points.normal, view, towards)
        brdf = (colour * tinted[:, None] + white[:, None]) / math.pi
        total += scene.intensities[points.image, light] * received[:, None] * brdf
    return total


def _filter(samples: Tensor, taps: tuple[float, float, float], dim: int) -> Tensor:
    """Halve dimension ``dim`` with the pixel filter, repeating the samples at the border."""
    side = samples.shape[dim]
    first = torch.arange(-2, side - 2, 2, device=samples.device)
    weighted = [
        tap * samples.index_select(dim, (first + step).clamp(0, side - 1))
        for step, tap in enumerate((*taps[::-1], *taps))
    ]
    return sum(weighted[1:], weighted[0])


def _ground_points(scene: Scene, size: int) -> _Points:
    """Where the ray through each pixel's centre meets the ground."""
    device = scene.camera.device
    slope = ((2 * torch.arange(size, device=device) + 1) / size - 1) * scene.tan_half_view
    eye, right, up, forward = scene.camera[:, None, None].unbind(-2)
    rays = forward + slope[:, None] * right - slope[:, None, None] * up
    reach = (scene.ground_height - eye[..., 2:]) / rays[..., 2:].clamp(max=-1e-3)
    position = (eye + rays * reach).reshape(-1, 3)
    image = torch.arange(len(position), device=device) // size**2
    return _Points(image, position, position.new_tensor([0, 0, 1]).expand_as(position))


def draw(scene: Scene, size: int) -> Tensor:
    """Draw ``scene`` on the device of its tensors, as sRGB bytes ``(n, 3, size, size)``."""
    n, side, mesh = len(scene.poses), 2 * size, scene.mesh
    device = scene.poses.device
    faces = torch.tensor(mesh.faces, device=device).long()
    parts = torch.tensor(mesh.parts, device=device).long()
    rotation, shift = scene.poses[:, parts, :, :3], scene.poses[:, parts, :, 3]
    vertices = (rotation * torch.tensor(mesh.vertices, device=device)[:, None]).sum(-1) + shift
    normals = (rotation * torch.tensor(mesh.normals, device=device)[:, None]).sum(-1)
    maps = [_ShadowMap(scene, light, vertices, faces) for light in range(len(scene.beams))]

    floor = _ground_points(scene, size)
    ground = _shade(scene, maps, floor, scene.ground_colour[floor.image], ground=True)
    ground = ground.view(n, size, size, 3)
    samples = ground[:, :, None, :, None].repeat(1, 1, 2, 1, 2, 1).view(n, side * side, 3)

    # Rows run downwards, which reverses the winding. Inverse depth is linear on the screen.
    local = _in_frame(vertices, scene.camera[:, None])
    nearness = 1 / local[..., 2]
    focal = local.new_tensor([size, -size]) / scene.tan_half_view
    screen = local[..., :2] * nearness[..., None] * focal + (side - 1) / 2
    _, winner = _rasterise(screen, -nearness, faces.flip(1), side)

    image, sample = (winner >= 0).nonzero(as_tuple=True)
    corners = faces[winner[image, sample]]
    at = (image[:, None], corners)
    point = torch.stack([sample % side, sample // side], dim=1).float()
    weights = _barycentric(screen[at], point) * nearness[at]
    weights = (weights / weights.sum(dim=1, keepdim=True))[..., None]
    normal = normalize((weights * normals[at]).sum(dim=1), dim=1)
    surface = _Points(image, (weights * vertices[at]).sum(dim=1), normal)
    colour = scene.colours[image, parts[corners[:, 0]]]
    above = surface.position[:, 2:] > scene.ground_height - EDGE_TOLERANCE
    shaded = _shade(scene, maps, surface, colour, ground=False)
    samples[image, sample] = torch.where(above, shaded, samples[image, sample])

    pixels = _filter(_filter(samples.view(n, side, side, 3), scene.taps, 1), scene.taps, 2)
    return to_srgb_bytes(pixels.permute(0, 3, 1, 2)).contiguous()
