"""The speed of rendering: our rasteriser against Mitsuba 3 (``pip install mitsuba``).

On a GPU it reports the rate of the tensor rasteriser instead, and needs no Mitsuba.
"""

import sys
from functools import partial

import numpy as np
import torch

from benchmarks.harness import Report, measure, parser, timed
from blockid.data.causal3dident import sample_latents
from blockid.render import CLASS_NAMES, reference, render, render_mpi3d_standin
from blockid.render.causal3dident import build_scene
from blockid.render.mpi3d import FACTOR_LEVELS
from blockid.render.shapes import procedural_mesh

#: Images in one timed call, by size.
COUNTS = {64: 2800, 224: 280}
CPU_METHOD = """
    Processor time an image on one thread, for latents drawn from the causal model. Mitsuba 3
    traces the same meshes with direct light at 64 samples a pixel, one image of each class;
    building its scene and compiling are not timed. Ours takes four samples a pixel on the object,
    uses shadow maps, and is timed from latents to bytes after compilation. Mitsuba has the easier
    scene, with plainly diffuse surfaces and point lights.
"""
GPU_METHOD = "Wall time of the tensor rasteriser, from latents on the host to bytes on the device."


def seconds_an_image(size: int, count: int, device: torch.device) -> float:
    classes, latents = sample_latents(count, seed=0)
    return measure(partial(render, classes, latents, size, device), device, repeats=3) / count


def standin_rate(count: int, device: torch.device) -> float:
    factors = np.random.default_rng(0).integers(0, list(FACTOR_LEVELS.values()), (count, 7))
    return count / measure(partial(render_mpi3d_standin, factors, 64, device), device, repeats=3)


def trace(latents: np.ndarray, size: int, variants: list[str]) -> dict[str, float]:
    """Mitsuba's seconds an image for each variant."""
    from benchmarks import render_mitsuba

    seconds = {}
    for variant in variants:
        try:
            mi = render_mitsuba.start(variant)
        except ImportError as error:
            sys.exit(f"cannot start Mitsuba's {variant} (pip install mitsuba): {error}")
        times = []
        for label, row in enumerate(latents):
            draw = partial(render_mitsuba.draw, mi, render_mitsuba.load_scene(mi, label, row, size))
            if variant != "scalar_rgb":
                draw()  # Compiles this scene's kernel.
            times.append(timed(draw)[0])
        seconds[variant] = float(np.mean(times))
    return seconds


def on_cpu(device: torch.device, variants: list[str]) -> None:
    report = Report("render", "Rendering speed", CPU_METHOD)
    classes, latents = sample_latents(7000, seed=1)
    labels = np.arange(len(CLASS_NAMES))
    shown = np.stack([latents[classes == label][0] for label in labels]).astype(float)
    for size, count in COUNTS.items():
        seconds, ours = trace(shown, size, variants), seconds_an_image(size, count, device)
        case = f"{size} pixels"
        for variant, baseline in seconds.items():
            report.compare(f"Mitsuba {variant}, {case}", baseline=baseline, ours=ours, target=200)
        rate = 1500 if size == 64 else None
        report.limit(f"rate, {case}", ours=1 / ours, unit="images/s", at_least=rate)

    def plain() -> None:
        for label in labels.tolist():
            rows = torch.tensor(latents[classes == label][:16], dtype=torch.float32)
            reference.draw(build_scene(procedural_mesh(label), label, rows), 64)

    report.compare(
        "plain tensor rasteriser, 64 pixels",
        baseline=measure(plain, repeats=1) / (16 * len(labels)),
        ours=seconds_an_image(64, COUNTS[64], device),
    )
    report.limit("MPI3D stand-in, 64 pixels", ours=standin_rate(1200, device), unit="images/s")
    report.save()


def on_gpu(device: torch.device) -> None:
    report = Report("render", "Rendering speed", GPU_METHOD, device)
    for size, count in COUNTS.items():
        rate = 1 / seconds_an_image(size, 2 * count, device)
        report.limit(f"rate, {size} pixels", ours=rate, unit="images/s")
    report.limit("MPI3D stand-in, 64 pixels", ours=standin_rate(4800, device), unit="images/s")
    report.save()


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--llvm",
        action="store_true",
        help="also time Mitsuba's vectorised variant; DRJIT_LIBLLVM_PATH names a recent libLLVM",
    )
    args = options.parse_args()
    if args.device.type == "cpu":
        on_cpu(args.device, ["scalar_rgb", "llvm_ad_rgb"] if args.llvm else ["scalar_rgb"])
    else:
        on_gpu(args.device)


if __name__ == "__main__":
    main()
