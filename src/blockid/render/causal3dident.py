"""The Causal3DIdent scene (von Kügelgen et al., 2021), after the 3DIdent generator.

Camera, ground, lights, material and pixel filter have the generator's values; nothing is fitted.
Powers are converted as Blender's Cycles does: a spotlight of $P$ watts has intensity $P/4\\pi$, and
a flat lamp $P/4$ along its axis.

Departures: the shapes are our own, and soft shadows come from blurred shadow maps instead of
sampled lights.
"""

import math
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.errors import UserError
from blockid.render.batches import as_numbers, check_device, check_indices, check_size, draw_groups
from blockid.render.colour import hue_to_rgb
from blockid.render.material import Material
from blockid.render.mesh import Mesh
from blockid.render.scene import Beam, Scene, blackman_harris, euler_matrix, look_at
from blockid.render.shapes import CLASS_NAMES, procedural_mesh
from blockid.render.user_meshes import check_frame, load_meshes

__all__ = ["build_scene", "portrait", "render"]

#: Of ground and object alike.
MATERIAL = Material(coat_index=1.2, gloss=0.8, roughness=0.35, sheen_index=1.4, sheen_width=0.6)
#: Larger images than this get finer meshes and shadow maps.
COARSE_UP_TO = 96
#: The pixel filter's width, in official pixels. A smaller image stands for an official one reduced,
#: so its filter narrows; at half the size it is a box, which it stays.
FILTER_WIDTH, OFFICIAL_SIZE = 1.5, 224

SUN_HEIGHT = 1e4  # A disc this far away stands for the sun, which is 0.19934 radians across.
SUN_RADIUS = SUN_HEIGHT * math.tan(0.19934 / 2)
SUN_INTENSITY = 0.5 * (SUN_HEIGHT**2 + SUN_RADIUS**2)
LAMP_INTENSITY = 50 / 4
SPOT_INTENSITY = 3000 / (4 * math.pi)
SPOT_COS_EDGE = math.cos(math.radians(35 / 2))


def build_scene(
    mesh: Mesh,
    label: int,
    latents: Tensor,
    *,
    wrap_hues: bool = False,
    fine: bool = False,
    size: int = 64,
) -> Scene:
    """Arrange the scene for raw ``latents`` ``(n, 10)`` of class ``label``, at ``size`` pixels.

    The mesh turns about its origin, and its size sets the heights of ground and spotlight.
    """
    n, side, vector = len(latents), mesh.side, latents.new_tensor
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
    return Scene(
        mesh=mesh,
        poses=torch.cat([rotation, centre[..., None]], dim=-1)[:, None],
        colours=object_colour[:, None],
        camera=look_at(vector([8, 0, 8]), origin, up=(0, 0, 1)).expand(n, 4, 3),
        tan_half_view=5 / 7,
        ground_height=-side,
        ground_colour=ground_colour,
        lights=torch.cat(
            [overhead.expand(n, 2, 4, 3), look_at(spot, centre, up=(0, 1, 0))[:, None]], dim=1
        ),
        intensities=torch.cat(
            [white.expand(n, 2, 3), SPOT_INTENSITY * spot_colour[:, None]], dim=1
        ),
        beams=(
            Beam(radius=SUN_RADIUS),
            Beam(flatness=1.0, radius=1 / math.sqrt(math.pi)),  # A disc with the square's area.
            Beam(SPOT_COS_EDGE, 0.1 * (1 - SPOT_COS_EDGE), radius=0.5),
        ),
        ambient=0.0,
        shadow_size=144 if fine else 48,
        shadow_offset=0.04 if fine else 0.08,
        material=MATERIAL,
        taps=blackman_harris(FILTER_WIDTH * min(max(size / OFFICIAL_SIZE, 0.5), 1)),
    )


def portrait(label: int, size: int = 224) -> Tensor:
    """One of our shapes standing upright in a plain studio, as sRGB bytes ``(3, size, size)``."""
    from blockid.render.compiled import draw

    mesh = procedural_mesh(label, fine=True)
    vector = partial(torch.tensor, dtype=torch.float32, device="cpu")
    floor = float(mesh.vertices[:, 2].min())
    target = vector([0, 0, floor + 3])
    lights = look_at(target + vector([[30, -25, 40], [30, 30, 10]]), target, up=(0, 0, 1))
    scene = replace(
        build_scene(mesh, label, vector([[0] * 10]), fine=True),
        poses=torch.eye(3, 4, device="cpu")[None, None],
        colours=vector([[[0.8, 0.2, 0.04]]]),
        camera=look_at(target + vector([[28, -9, 8]]), target, up=(0, 0, 1)),
        tan_half_view=0.135,
        ground_height=floor,
        ground_colour=vector([[0.9] * 3]),
        lights=lights[None],
        intensities=vector([[[9000] * 3, [2500] * 3]]),
        beams=(Beam(radius=6), Beam(radius=20)),
        ambient=0.25,
        shadow_size=256,
    )
    return draw(scene, check_size(size))[0]


def _check_in_front(scene: Scene, label: int) -> None:
    """The rasterisers do not clip, and a mesh that keeps its own size and pivot can be anywhere."""
    eye, _, _, forward = scene.camera[0]
    rotation, centre = scene.poses[:, 0, :, :3], scene.poses[:, 0, :, 3]
    vertices = eye.new_tensor(scene.mesh.vertices)
    nearest = (forward @ rotation @ vertices.T).amin(dim=1) + (centre - eye) @ forward
    if not nearest.min() > 0.1:
        raise UserError(
            f"the {CLASS_NAMES[label]} mesh reaches the camera: it is {scene.mesh.side:.3g} units "
            f"long and extends {vertices.norm(dim=1).max():.3g} from its origin; make it about 5 "
            "long around the origin, or use the mesh frame 'fitted'"
        )


def render(
    classes: ArrayLike | Tensor,
    latents: ArrayLike | Tensor,
    size: int = 64,
    device: str | torch.device = "cpu",
    *,
    meshes: str | PathLike[str] | None = None,
    mesh_frame: str = "fitted",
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
        mesh_frame: ``"fitted"`` takes meshes with +y up, and centres and scales each to its class's
            size. ``"scene"`` takes them as they are: +z up, in the scene's units, and turning about
            their origin.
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
    check_frame(mesh_frame, meshes)
    replaced = {} if meshes is None else load_meshes(meshes, mesh_frame)
    fine = size > COARSE_UP_TO

    def mesh_of(label: int) -> Mesh:
        return replaced[label] if label in replaced else procedural_mesh(label, fine)

    def scene_of(mesh: Mesh, label: int, values: Tensor) -> Scene:
        scene = build_scene(mesh, label, values, wrap_hues=wrap_hues, fine=fine, size=size)
        if mesh_frame == "scene" and label in replaced:
            _check_in_front(scene, label)
        return scene

    return draw_groups(labels, rows, mesh_of, scene_of, size, device)
