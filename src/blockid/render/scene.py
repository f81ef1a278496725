"""What a rasteriser draws: one mesh in many poses, above a plane, under a few lights.

A point with colour $\\rho$ and normal $n$ shows the linear colour

$$\\rho a + \\sum_l f_l \\, I_l \\, b_l \\, v_l \\,
  \\frac{\\max(0, n \\cdot \\omega_l)}{d_l^2 + R_l^2},$$

where $a$ is the ambient light, and light $l$ has intensity $I_l$, radius $R_l$, beam profile
$b_l$ and visibility $v_l$, and lies at distance $d_l$ in direction $\\omega_l$. The BRDF $f_l$ is
that of `blockid.render.material`; on a matte surface it is $\\rho / \\pi$.

Visibility comes from one shadow map a light. The maps use the stereographic projection, which
covers a whole hemisphere, because an object may come arbitrarily close to a lamp. For the ground,
the mesh's outline is blurred by a disc of angular radius $R_l (1/d_\\text{mesh} -
1/d_\\text{ground})$, averaged over the vertices: the parallax of the light's edge.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from blockid.render.material import MATTE, Material
from blockid.render.mesh import Mesh

__all__ = ["EDGE_TOLERANCE", "FAR", "Beam", "Scene", "blackman_harris", "euler_matrix", "look_at"]

#: Barycentric slack that keeps rounding errors from opening cracks between triangles.
EDGE_TOLERANCE = 1e-4
#: The depth of an empty sample.
FAR = 1e9


class Beam(NamedTuple):
    """How a light spreads. The defaults describe a bare point light.

    Attributes:
        cos_edge: Cosine of half the cone angle.
        blend: Width, in cosines, of the smooth step inside the cone's edge.
        flatness: 1 for a flat lamp, whose intensity falls with the cosine; otherwise 0.
        radius: Radius of the emitter. It softens shadows and the cone's edge, and bounds the
            light nearby.
        penumbra: Shadows on the ground are blurred over at least this many shadow-map texels
            each way, which hides the texels.
    """

    cos_edge: float = -1.0
    blend: float = 1e-3
    flatness: float = 0.0
    radius: float = 0.0
    penumbra: int = 1


@dataclass(frozen=True, eq=False)
class Scene:
    """A batch of $n$ pictures of one mesh with $P$ parts under $L$ lights.

    A *frame* is four rows: position, then the right, up and forward unit vectors. Every ray of
    the camera must point downwards or meet the mesh, which must lie in front of the camera.

    Attributes:
        mesh: The geometry.
        poses: Rotation (and uniform scale) beside translation for each part, ``(n, P, 3, 4)``.
        colours: Linear reflectance of each part, ``(n, P, 3)``.
        camera: Frames, ``(n, 4, 3)``.
        tan_half_view: Tangent of half the field of view.
        ground_height: The ground is the plane at this z.
        ground_colour: Its linear reflectance, ``(n, 3)``.
        lights: Frames, ``(n, L, 4, 3)``.
        intensities: Radiant intensity along each light's axis, ``(n, L, 3)``.
        beams: One for each light.
        ambient: Light that reaches every surface.
        shadow_size: Side of the shadow maps, in texels.
        shadow_offset: A point of the mesh looks up its shadow this far along its normal, to clear
            its own surface.
        material: The finish of mesh and ground.
        taps: The pixel filter: the weights of samples a quarter, three quarters and five quarters
            of a pixel from the centre, on either side. They sum to a half. The default is a box.
    """

    mesh: Mesh
    poses: Tensor
    colours: Tensor
    camera: Tensor
    tan_half_view: float
    ground_height: float
    ground_colour: Tensor
    lights: Tensor
    intensities: Tensor
    beams: tuple[Beam, ...]
    ambient: float
    shadow_size: int
    shadow_offset: float
    material: Material = MATTE
    taps: tuple[float, float, float] = (0.5, 0.0, 0.0)


def blackman_harris(width: float) -> tuple[float, float, float]:
    """The taps of Blender's pixel filter, whose window spans twice its ``width`` in pixels.

    >>> [round(tap, 3) for tap in blackman_harris(1.5)]
    [0.396, 0.101, 0.003]
    """
    near, middle, far = (
        sum(
            weight * math.cos(k * math.pi * min(offset / width, 1))
            for k, weight in enumerate((0.35875, 0.48829, 0.14128, 0.01168))
        )
        for offset in (0.25, 0.75, 1.25)
    )
    total = 2 * (near + middle + far)
    return near / total, middle / total, far / total


def look_at(position: Tensor, target: Tensor, up: tuple[float, float, float]) -> Tensor:
    """Frames ``(..., 4, 3)`` at ``position`` that face ``target``."""
    forward = normalize(target - position, dim=-1)
    right = normalize(
        torch.linalg.cross(forward, forward.new_tensor(up).expand_as(forward)), dim=-1
    )
    rows = [position.expand_as(forward), right, torch.linalg.cross(right, forward), forward]
    return torch.stack(rows, dim=-2)


def euler_matrix(angles: Tensor) -> Tensor:
    """The rotations $R_z R_y R_x$, ``(n, 3, 3)``, for angles ``(n, 3)`` about x, y and z."""
    (cx, cy, cz), (sx, sy, sz) = angles.cos().unbind(-1), angles.sin().unbind(-1)
    rows = [
        [cz * cy, cz * sy * sx - sz * cx, cz * sy * cx + sz * sx],
        [sz * cy, sz * sy * sx + cz * cx, sz * sy * cx - cz * sx],
        [-sy, cy * sx, cy * cx],
    ]
    return torch.stack([torch.stack(row, dim=-1) for row in rows], dim=-2)
