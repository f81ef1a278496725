"""Rendering Causal3DIdent: our rasteriser against Mitsuba 3 (``pip install mitsuba``).

On a GPU it reports the rate of the tensor rasteriser instead, and needs no Mitsuba.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from benchmarks.harness import Report, measure, parser, timed
from blockid.data.causal3dident import sample_latents
from blockid.render import CLASS_NAMES, reference, render, render_mpi3d_standin
from blockid.render.causal3dident import build_scene
from blockid.render.mpi3d import FACTOR_LEVELS
from blockid.render.shapes import procedural_mesh

OFFICIAL_MEANS = {"red": 0.4327, "green": 0.2689, "blue": 0.2839}
#: Images in one timed call, by size.
COUNTS = {64: 2800, 224: 280}
CPU_METHOD = """
    Processor time an image on one thread, for latents drawn from the causal model. Mitsuba 3
    traces the same meshes with direct light at 64 samples a pixel, one image of each class;
    building its scene and compiling are not timed. Ours takes four samples a pixel on the object,
    uses shadow maps, and is timed from latents to bytes after compilation. Mitsuba's spotlight is
    a point and its lamp is four points, so shadow edges differ. The surfaces' reflectance is
    fitted to the official channel means, which therefore check the balance between channels and
    not the overall brightness.
"""
GPU_METHOD = "Wall time of the tensor rasteriser, from latents on the host to bytes on the device."


def seconds_an_image(size: int, count: int, device: torch.device) -> float:
    classes, latents = sample_latents(count, seed=0)
    return measure(partial(render, classes, latents, size, device), device, repeats=3) / count


def standin_rate(count: int, device: torch.device) -> float:
    factors = np.random.default_rng(0).integers(0, list(FACTOR_LEVELS.values()), (count, 7))
    return count / measure(partial(render_mpi3d_standin, factors, 64, device), device, repeats=3)


def trace(
    latents: np.ndarray, size: int, variants: list[str]
) -> tuple[dict[str, float], torch.Tensor]:
    """Mitsuba's seconds an image for each variant, and its pictures."""
    from benchmarks import render_mitsuba

    seconds, pictures = {}, []
    for variant in variants:
        try:
            mi = render_mitsuba.start(variant)
        except ImportError as error:
            sys.exit(f"cannot start Mitsuba's {variant} (pip install mitsuba): {error}")
        times, pictures = [], []
        for label, row in enumerate(latents):
            draw = partial(render_mitsuba.draw, mi, render_mitsuba.load_scene(mi, label, row, size))
            if variant != "scalar_rgb":
                draw()  # Compiles this scene's kernel.
            elapsed, picture = timed(draw)
            times.append(elapsed)
            pictures.append(picture)
        seconds[variant] = float(np.mean(times))
    return seconds, torch.stack(pictures)


def save_pictures(rows: dict[str, torch.Tensor], path: Path) -> None:
    figure = Figure(figsize=(11.2, 1.6 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(CLASS_NAMES))
    for axes, (name, pictures) in zip(grid, rows.items(), strict=True):
        axes[0].set_ylabel(name)
        for axis, picture in zip(axes, pictures, strict=True):
            axis.imshow(picture.permute(1, 2, 0), interpolation="auto")
            axis.set(xticks=[], yticks=[])
    for axis, name in zip(grid[0], CLASS_NAMES, strict=True):
        axis.set_title(name)
    figure.savefig(path, dpi=130)


def on_cpu(device: torch.device, variants: list[str]) -> None:
    report = Report("render", "Rendering", CPU_METHOD)
    classes, latents = sample_latents(7000, seed=1)
    labels = np.arange(len(CLASS_NAMES))
    shown = np.stack([latents[classes == label][0] for label in labels]).astype(float)
    pictures = {}
    for size, count in COUNTS.items():
        seconds, traced = trace(shown, size, variants)
        ours, drawn = seconds_an_image(size, count, device), render(labels, shown, size)
        case = f"{size} pixels"
        for variant, baseline in seconds.items():
            report.compare(f"Mitsuba {variant}, {case}", baseline=baseline, ours=ours, target=200)
        rate = 2000 if size == 64 else None
        report.limit(f"rate, {case}", ours=1 / ours, unit="images/s", at_least=rate)
        gap = (traced.float() - drawn.float()).abs().mean().item()
        report.limit(f"mean difference from Mitsuba, {case}", ours=gap, unit="levels of 255")
        pictures |= {f"Mitsuba, {size} px": traced, f"blockid, {size} px": drawn}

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
    means = render(classes, latents).numpy().mean(axis=(0, 2, 3)) / 255
    for (channel, official), mean in zip(OFFICIAL_MEANS.items(), means, strict=True):
        case = f"distance from the official {channel} mean"
        report.limit(case, ours=abs(mean - official), at_most=0.05)
    save_pictures(pictures, report.save().with_suffix(".png"))


def on_gpu(device: torch.device) -> None:
    report = Report("render", "Rendering", GPU_METHOD, device)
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
