"""The Causal3DIdent scene in Mitsuba 3, written from its description and not from our `Scene`.

It is a baseline for speed: the surfaces are plainly diffuse, and the spotlight is a point.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import trimesh

from blockid.render.causal3dident import COARSE_UP_TO
from blockid.render.colour import hue_to_rgb, to_srgb_bytes
from blockid.render.shapes import SIDES, procedural_mesh

SAMPLES = 64


def start(variant: str) -> Any:
    """Import Mitsuba with one thread. Raises ImportError if it or the variant is missing."""
    import drjit
    import mitsuba

    mitsuba.set_variant(variant)
    drjit.set_thread_count(1)
    return mitsuba


def load_scene(mi: Any, label: int, latents: np.ndarray, size: int) -> Any:
    """Build the scene for one row of raw latents."""
    transform, side = mi.ScalarTransform4f, SIDES[label]
    centre = (2 * latents[:3] + [0, 0, side / 2]).tolist()
    about_x, about_y, about_z = (90 * latents[3:6]).tolist()
    pose = transform().translate(centre).rotate([0, 0, 1], about_z)
    pose = pose.rotate([0, 1, 0], about_y).rotate([1, 0, 0], about_x)
    angle = float(latents[6]) * math.pi / 2
    spot = [4 * math.sin(angle), 4 * math.cos(angle), 6 + side]

    def colour(column: int, saturation: float, gain: float) -> dict[str, Any]:
        rgb = gain * hue_to_rgb(torch.tensor(latents[column]), saturation)
        # The colour rule can exceed one, which a plain reflectance may not.
        return {"type": "srgb", "color": rgb.tolist(), "unbounded": True}

    mesh = procedural_mesh(label, size > COARSE_UP_TO)
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_normals=mesh.normals, process=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "object.ply"
        surface.export(path, vertex_normal=True)
        description = {
            "type": "scene",
            "integrator": {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0},
            "camera": {
                "type": "perspective",
                "fov": 2 * math.degrees(math.atan(5 / 7)),
                "to_world": transform().look_at([8, 0, 8], [0, 0, 0], [0, 0, 1]),
                "film": {
                    "type": "hdrfilm",
                    "width": size,
                    "height": size,
                    "rfilter": {"type": "box"},
                },
                "sampler": {"type": "ldsampler", "sample_count": SAMPLES},
            },
            "object": {
                "type": "ply",
                "filename": str(path),
                "to_world": pose,
                "bsdf": {"type": "diffuse", "reflectance": colour(7, 1.0, 1.0)},
            },
            "ground": {
                "type": "rectangle",
                "to_world": transform().translate([0, 0, -side]).scale(200),
                "bsdf": {"type": "diffuse", "reflectance": colour(9, 0.6, 1.0)},
            },
            "sun": {"type": "directional", "direction": [0, 0, -1], "irradiance": 0.5},
            "spot": {
                "type": "spot",
                "to_world": transform().look_at(spot, centre, [0, 1, 0]),
                "intensity": colour(8, 0.8, 3000 / (4 * math.pi)),
                # Mitsuba's spot is a point, so its edge is widened by what a radius of 0.5 adds.
                "beam_width": 15.5,
                "cutoff_angle": 18.5,
            },
        }
        # Blender's lamps are invisible and cast no shadow, unlike Mitsuba's area lights. Four
        # small sources with a wide linear fall-off stand for the unit square and its cosine.
        for corner, (x, y) in enumerate(
            [(-0.25, -0.25), (-0.25, 0.25), (0.25, -0.25), (0.25, 0.25)]
        ):
            description[f"lamp{corner}"] = {
                "type": "spot",
                "to_world": transform().look_at([x, y, 7], [x, y, 0], [0, 1, 0]),
                "intensity": 50 / 4 / 4,
                "beam_width": 22.0,
                "cutoff_angle": 90.0,
                "sampling_weight": 0.25,
            }
        return mi.load_dict(description, parallel=False)


def draw(mi: Any, scene: Any) -> torch.Tensor:
    """Trace the scene and return sRGB bytes ``(3, size, size)``."""
    return to_srgb_bytes(torch.tensor(np.array(mi.render(scene))).permute(2, 0, 1))
