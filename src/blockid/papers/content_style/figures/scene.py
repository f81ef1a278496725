"""Figures of Causal3DIdent: its graph, its images and its views."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from blockid.data import mpi3d
from blockid.data.causal3dident import CLASSES, FACTORS, PARENTS, counterfactual, sample_latents
from blockid.data.images import ImageSet
from blockid.data.views import make_views
from blockid.papers.content_style.scene_tables import Classes, Latents, match_scenes
from blockid.paths import project_root
from blockid.render import render, render_mpi3d_standin
from blockid.render.causal3dident import portrait
from blockid.render.shapes import SIDES
from blockid.report import style
from blockid.report.widgets import Chooser, Select, Slider, chooser

__all__ = [
    "augmentations",
    "beside_official",
    "causal_graph",
    "ceilings",
    "class_gallery",
    "class_overview",
    "dependence",
    "drift",
    "hue_rules",
    "intervention_slider",
    "matched_pairs",
    "shapes",
    "standin",
    "traversals",
]

_SIZE = 96
_GAP = 2
_STEPS = np.linspace(-1, 1, 9)
_LABELS = {name: name.replace("_", " ") for name in (*PARENTS, *mpi3d.FACTORS)} | {
    "rotation_phi": "rotation φ",
    "rotation_theta": "rotation θ",
    "rotation_psi": "rotation ψ",
}


def causal_graph() -> Figure:
    """The graph of the paper's Figure 2, drawn from :data:`.PARENTS`."""
    causes = {"spotlight_position": 1.0, "class": 3.4, "spotlight_hue": 5.0, "background_hue": 6.2}
    effects = [FACTORS[j] for j in (2, 0, 1, 3, 4, 5, 7)]
    places = {name: (x, 1.0) for name, x in causes.items()}
    places |= {name: (float(x), 0.0) for x, name in enumerate(effects)}
    figure, axes = plt.subplots(figsize=(style.WIDTH, 2.4))
    axes.set(xlim=(-0.5, 6.8), ylim=(-0.25, 1.25))
    axes.axis("off")
    nodes = {}
    for name, place in places.items():
        box = {"boxstyle": "round,pad=0.45", "fc": "0.9" if name in causes else "white"}
        text = _LABELS[name].replace(" ", "\n")
        nodes[name] = axes.text(*place, text, ha="center", va="center", bbox=box).get_bbox_patch()
    for child, parents in PARENTS.items():
        for parent in parents:
            tip = places[child][0], 0.17
            arrow = FancyArrowPatch(
                places[parent], tip, patchA=nodes[parent], arrowstyle="-|>", mutation_scale=12
            )
            axes.add_patch(arrow).set_color("0.25")
    return figure


def dependence(classes: Classes, latents: Latents) -> Figure:
    """Each mechanism of Tables 2-4, for two classes that it treats differently."""
    panels = (
        ("spotlight_position", "object_x", ("hare", "cow")),
        ("background_hue", "object_hue", ("hare", "dragon")),
        ("rotation_phi", "rotation_theta", ("hare", "teapot")),
    )
    figure, row = plt.subplots(1, 3, figsize=(style.WIDTH, 2.9))
    for axes, (x, y, names) in zip(row, panels, strict=True):
        for name, colour, marker in zip(names, style.PALETTE[4::2], style.MARKERS, strict=False):
            k = CLASSES.index(name)
            points = latents[classes == k][:350, [FACTORS.index(x), FACTORS.index(y)]]
            look: dict[str, Any] = {"color": colour, "marker": marker}
            axes.scatter(*points.T, s=8, alpha=0.75, linewidths=0, label=name, **look)
        axes.set(xlabel=_LABELS[x], ylabel=_LABELS[y], xticks=(-1, 0, 1), yticks=(-1, 0, 1))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, markerscale=2)
    return figure


def shapes() -> Figure:
    """The seven shapes, upright and at one scale."""
    figure = plt.figure(figsize=(style.WIDTH, 0.58 * style.WIDTH))
    grid = figure.add_gridspec(2, 8)
    for label, name in enumerate(CLASSES):
        row, column = (0, 2 * label) if label < 4 else (1, 2 * label - 7)
        axes = figure.add_subplot(grid[row, column : column + 2])
        axes.imshow(portrait(label, 320).permute(1, 2, 0))
        axes.set_title(f"{name}, {SIDES[label]:g}", size=14)
        axes.axis("off")
    return figure


def beside_official() -> Figure:
    """The picture that ``benchmarks.render_fidelity`` stored."""
    picture = plt.imread(project_root() / "benchmarks" / "results" / "render_fidelity.png")
    height = style.WIDTH * picture.shape[0] / picture.shape[1]
    figure, axes = plt.subplots(figsize=(style.WIDTH, height))
    axes.imshow(picture)
    axes.axis("off")
    return figure


def class_overview(seed: int = 0) -> Figure:
    """Ten random scenes of each class."""
    return _contact_sheet({name: _samples(name, 10, seed) for name in CLASSES})


def class_gallery(seed: int = 0) -> Chooser:
    """Forty random scenes of the chosen class, as in the paper's Figures 3-9."""
    return chooser(
        lambda name: _mosaic(_samples(name, 40, seed).split(8)),
        Select("Class", CLASSES),
        alt=lambda name: f"Forty scenes of the {name}, in varied places, poses and colours.",
        caption="Forty samples of each class, after the paper's Figures 3–9. Our renders.",
    )


def traversals(name: str) -> Figure:
    """Each latent swept over its range while the other nine stay fixed."""
    rows = {_LABELS[factor]: render(*_sweep(name, factor), _SIZE) for factor in FACTORS}
    return _contact_sheet(rows, [f"{value:g}" for value in _STEPS])


def intervention_slider(name: str) -> Chooser:
    """One latent set by a slider: alone, and with its children responding."""

    def draw(factor: str, value: float) -> Tensor:
        classes, latents = _scene(name)
        _, responded = counterfactual(classes, latents, {factor: value})
        latents[0, FACTORS.index(factor)] = value
        return _mosaic([render(classes.repeat(2), np.vstack([latents, responded]), _SIZE)])

    return chooser(
        draw,
        Select("Latent", FACTORS, start="spotlight_position", text=lambda f: _LABELS[f]),
        Slider("Value", _STEPS.tolist(), start=0.75),
        alt=f"The {name} with one latent changed, beside its counterfactual.",
        caption="Left: only the chosen latent changes. Right: the counterfactual, in which its "
        "children respond. They can differ only for the three environment variables. Our renders.",
        width=4 * _SIZE + 2 * _GAP,
    )


def hue_rules(name: str) -> Figure:
    """Object hue under the generator's rule, and with negative hues wrapped."""
    scenes = _sweep(name, "object_hue")
    rules = {"generator's rule": False, "wrapped": True}
    rows = {label: render(*scenes, _SIZE, wrap_hues=wrap) for label, wrap in rules.items()}
    return _contact_sheet(rows, [f"{value:g}" for value in _STEPS])


def ceilings(frame: pd.DataFrame) -> Figure:
    """The ceiling of every changed factor under each latent transformation."""
    figure, axes = plt.subplots(figsize=(style.WIDTH, 3.0))
    values = frame.to_numpy()
    axes.imshow(values, cmap=style.SCORE_MAP, vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text, colour = ("content", "0.4") if np.isnan(value) else (f"{value:.2f}", "black")
        axes.text(column, row, text, ha="center", va="center", color=colour, size=8)
    axes.set_xticks(range(frame.shape[1]), [_LABELS[f].replace(" ", "\n") for f in frame], size=8)
    axes.set_yticks(range(len(frame)), frame.index)
    axes.set_title("$R^2$ from content alone")
    return figure


def augmentations(seed: int = 0, device: str | torch.device = "cpu") -> Figure:
    """Ten scenes under each augmentation, as in the paper's Figure 11."""
    classes, latents = sample_latents(10, seed)
    pixels = render(classes, latents, _SIZE).numpy()
    images = ImageSet(pixels, latents, classes, FACTORS, "our renders", (0,) * 3, (1,) * 3)
    kinds = {
        "original": "original",
        "small crop": "da:crop-small",
        "large crop": "da:crop-large",
        "colour": "da:colour",
        "rotation": "da:rotation",
    }
    generator, rows = torch.Generator(device).manual_seed(seed), {}
    for label, kind in kinds.items():
        # Ten images are not worth compiling a kernel for.
        views = make_views(images, kind, device=device, tuned=False)
        rows[label] = (255 * views.single(torch.arange(10), generator)).round().byte().cpu()
    return _contact_sheet(rows)


def matched_pairs(classes: Classes, latents: Latents, kind: str, seed: int = 0) -> Figure:
    """First views, with their second views found by rendering and by matching."""
    targets, found = match_scenes(classes, latents, kind, 8, seed)
    rows = {"first view": latents[:8], "exact": targets, "nearest": found}
    return _contact_sheet({label: render(classes[:8], z, _SIZE) for label, z in rows.items()})


def drift(frame: pd.DataFrame) -> Figure:
    """How far matching moves the unchanged latents, against the size of the data set."""
    figure, axes = plt.subplots(figsize=(0.8 * style.WIDTH, 3.0))
    for kind, marker in zip(frame.columns.drop("unrelated"), style.MARKERS, strict=False):
        axes.semilogx(frame[kind], marker=marker, label=kind)
    axes.plot(frame["unrelated"], "--", color=style.CONTROL, label="unrelated scenes")
    axes.axhline(0, color=style.CONTROL, linestyle=":", label="exact rendering")
    axes.set(xlabel="stored images per class", ylabel="change in fixed latents (RMS)")
    axes.set_xticks(frame.index, [f"{size:,}" for size in frame.index])
    axes.minorticks_off()
    figure.legend(loc="outside right center")
    return figure


def standin() -> Figure:
    """Each factor of the MPI3D-like stand-in, over up to six of its values."""
    rows = {}
    for j, (name, levels) in enumerate(zip(mpi3d.FACTORS, mpi3d.SIZES, strict=True)):
        factors = np.tile([2, 0, 1, 1, 0, 0, 12], (min(levels, 6), 1))
        factors[:, j] = np.linspace(0, levels - 1, len(factors)).round()
        rows[_LABELS[name]] = render_mpi3d_standin(factors, 64)
    figure = _contact_sheet(rows, width=0.6 * style.WIDTH)
    figure.axes[0].set_title("Rendered stand-in, not the MPI3D photographs")
    return figure


def _samples(name: str, count: int, seed: int) -> Tensor:
    stream = len(CLASSES) * seed + CLASSES.index(name)
    return render(*sample_latents(count, stream, do={"class": name}), _SIZE)


def _scene(name: str) -> tuple[Classes, Latents]:
    """One well-lit scene of a class, with the object near the middle."""
    classes, _ = sample_latents(1, do={"class": name})
    return classes, np.array([[0, 0, 0, 0, 0, 0, 0, 0.0, 0.3, 0.5]], np.float32)


def _sweep(name: str, factor: str) -> tuple[Classes, Latents]:
    classes, latents = _scene(name)
    classes, latents = classes.repeat(len(_STEPS)), latents.repeat(len(_STEPS), axis=0)
    latents[:, FACTORS.index(factor)] = _STEPS
    return classes, latents


def _mosaic(rows: Sequence[Tensor]) -> Tensor:
    """Rows of uint8 images ``(n, 3, s, s)`` as one picture, with white gaps."""
    lines = [torch.cat(list(pad(row, (0, _GAP, 0, _GAP), value=255)), dim=2) for row in rows]
    width = max(line.shape[2] for line in lines)
    whole = torch.cat([pad(line, (0, width - line.shape[2]), value=255) for line in lines], dim=1)
    return whole[:, :-_GAP, :-_GAP]


def _contact_sheet(
    rows: Mapping[str, Tensor], columns: Sequence[str] = (), width: float = style.WIDTH
) -> Figure:
    picture: NDArray[np.uint8] = _mosaic(list(rows.values())).permute(1, 2, 0).numpy()
    pitch = (len(picture) + _GAP) / len(rows)
    height = (width - 1) * picture.shape[0] / picture.shape[1] + 0.3
    figure, axes = plt.subplots(figsize=(width, height))
    axes.imshow(picture)
    axes.set_yticks((np.arange(len(rows)) + 0.5) * pitch, list(rows))
    axes.set_xticks((np.arange(len(columns)) + 0.5) * pitch, columns)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure
