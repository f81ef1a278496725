"""What a rasteriser draws: one mesh in many poses, above a plane, under a few lights.

A matte point with colour $\\rho$ and normal $n$ shows the linear colour

$$\\rho \\Big(a + \\frac{1}{\\pi} \\sum_l I_l \\, b_l \\, v_l \\,
  \\frac{\\max(0, n \\cdot \\omega_l)}{d_l^2 + R_l^2}\\Big),$$

where $a$ is the ambient light, and light $l$ has intensity $I_l$, radius $R_l$, beam profile
$b_l$ and visibility $v_l$, and lies at distance $d_l$ in direction $\\omega_l$.

Visibility comes from one shadow map a light. The maps use the stereographic projection, which
covers a whole hemisphere, because an object may come arbitrarily close to a lamp.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from blockid.render.mesh import Mesh

__all__ = ["EDGE_TOLERANCE", "FAR", "Beam", "Scene", "euler_matrix", "look_at"]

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
        radius: Radius of the emitter. It softens the cone's edge and bounds the light nearby.
        penumbra: Half-width, in shadow-map texels, of the blur of shadows on the ground.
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
    the camera must point downwards, and the mesh must lie in front of the camera.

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
        shadow_offset: A point looks up its shadow this far along its normal, to clear its own
            surface.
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
