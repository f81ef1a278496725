"""The Causal3DIdent scene (von Kügelgen et al., 2021), after the 3DIdent generator.

Camera, ground and lights have the generator's positions and powers, converted as Blender's Cycles
does: a spotlight of $P$ watts has intensity $P/4\\pi$, and a flat lamp $P/4$ along its axis.

Departures: the shapes are our own; surfaces are wholly matte, where the generator's material has a
faint gloss; and soft shadows come from blurred shadow maps instead of sampled lights.
"""

import math
from functools import partial
from os import PathLike

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.render.batches import as_numbers, check_device, check_indices, check_size, draw_groups
from blockid.render.colour import hue_to_rgb
from blockid.render.mesh import Mesh
from blockid.render.scene import Beam, Scene, euler_matrix, look_at
from blockid.render.shapes import CLASS_NAMES, SIDES, procedural_mesh
from blockid.render.user_meshes import load_meshes

__all__ = ["build_scene", "render"]

#: The share of light that a white surface reflects. The generator's material does not state one,
#: so this single constant is fitted to the channel means of the official images.
REFLECTANCE = 0.88
#: Larger images than this get finer meshes and shadow maps.
COARSE_UP_TO = 96

SUN_HEIGHT = 1000.0  # A point this far away stands for parallel light.
SUN_INTENSITY = 0.5 * SUN_HEIGHT**2
LAMP_INTENSITY = 50 / 4
SPOT_INTENSITY = 3000 / (4 * math.pi)
SPOT_COS_EDGE = math.cos(math.radians(35 / 2))


def build_scene(
    mesh: Mesh, label: int, latents: Tensor, *, wrap_hues: bool = False, fine: bool = False
) -> Scene:
    """Arrange the scene for raw ``latents`` ``(n, 10)`` of class ``label``."""
    n, side, vector = len(latents), SIDES[label], latents.new_tensor
    centre = 2 * latents[:, :3] + vector([0, 0, side / 2])
    rotation = euler_matrix(latents[:, 3:6] * math.pi / 2)
    angle = latents[:, 6] * math.pi / 2
    object_colour = hue_to_rgb(latents[:, 7], 1.0, wrap=wrap_hues)
    spot_colour = hue_to_rgb(latents[:, 8], 0.8, wrap=wrap_hues)
    ground_colour = hue_to_rgb(latents[:, 9], 0.6, wrap=wrap_hues)

    spot = torch.stack([4 * angle.sin(), 4 * angle.cos(), torch.full_like(angle, 6 + side)], dim=1)
    origin = vector([0, 0, 0])
    overhead = look_at(vector([[0, 0, SUN_HEIGHT], [0, 0, 7]]), origin, up=(0, 1, 0))
    white = vector([[SUN_INTENSITY] * 3, [LAMP_INTENSITY] * 3])
    detail = 3 if fine else 1
    return Scene(
        mesh=mesh,
        poses=torch.cat([rotation, centre[..., None]], dim=-1)[:, None],
        colours=REFLECTANCE * object_colour[:, None],
        camera=look_at(vector([8, 0, 8]), origin, up=(0, 0, 1)).expand(n, 4, 3),
        tan_half_view=5 / 7,
        ground_height=-side,
        ground_colour=REFLECTANCE * ground_colour,
        lights=torch.cat(
            [overhead.expand(n, 2, 4, 3), look_at(spot, centre, up=(0, 1, 0))[:, None]], dim=1
        ),
        intensities=torch.cat(
            [white.expand(n, 2, 3), SPOT_INTENSITY * spot_colour[:, None]], dim=1
        ),
        beams=(
            Beam(penumbra=detail),
            Beam(flatness=1.0, radius=1 / math.sqrt(math.pi), penumbra=2 * detail),
            Beam(
                SPOT_COS_EDGE, 0.1 * (1 - SPOT_COS_EDGE), radius=0.5, penumbra=detail + detail // 2
            ),
        ),
        ambient=0.0,
        shadow_size=48 * detail,
        shadow_offset=0.04 if fine else 0.08,
    )


def render(
    classes: ArrayLike | Tensor,
    latents: ArrayLike | Tensor,
    size: int = 64,
    device: str | torch.device = "cpu",
    *,
    meshes: str | PathLike[str] | None = None,
    wrap_hues: bool = False,
) -> Tensor:
    """Render Causal3DIdent images from their latents.

    Args:
        classes: Indices into `CLASS_NAMES`, shape ``(n,)``.
        latents: Raw values in $[-1, 1]$, shape ``(n, 10)``: object x, y and z; its angles about x,
            y and z; the spotlight's angle; and the hues of object, spotlight and ground.
        size: Side of the images in pixels. The official ones have 224.
        device: Where to render and leave the result: ``cpu``, ``cuda``, ``mps`` or ``auto``.
        meshes: A folder of files such as ``hare.obj``, each of which replaces that class's shape.
        wrap_hues: Take negative hues round the colour wheel. The generator does not, and so gives
            a range of object hues the same red.

    Returns:
        sRGB bytes of shape ``(n, 3, size, size)``. An image depends on its own row only.

    >>> render([0, 6], np.zeros((2, 10)), size=32).shape
    torch.Size([2, 3, 32, 32])
    """
    size, device = check_size(size), check_device(device)
    labels, rows = as_numbers("classes", classes), as_numbers("latents", latents)
    if labels.ndim != 1 or rows.shape != (len(labels), 10):
        raise UserError(
            f"classes and latents must have shapes (n,) and (n, 10), not {labels.shape} and "
            f"{rows.shape}"
        )
    check_indices("classes", labels, len(CLASS_NAMES))
    if (largest := np.abs(rows).max(initial=0)) > 1 + 1e-5:
        raise UserError(
            f"latents must lie in [-1, 1], but one has magnitude {largest:g}; from the official "
            "files, use raw_latents_*.npy"
        )
    replaced = {} if meshes is None else load_meshes(meshes)
    fine = size > COARSE_UP_TO

    def mesh_of(label: int) -> Mesh:
        return replaced[label] if label in replaced else procedural_mesh(label, fine)

    scene_of = partial(build_scene, wrap_hues=wrap_hues, fine=fine)
    return draw_groups(labels, rows, mesh_of, scene_of, size, device)
