"""Figures for the chapters on the ICM model and on its prior."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from blockid.experiments.tables import TableResult
from blockid.papers.icm.data import glyphs
from blockid.papers.icm.experiments.pictures import stored_traversals
from blockid.papers.icm.models.priors import DegeneratePrior, NonDegeneratePrior
from blockid.papers.icm.names import NAMES
from blockid.papers.icm.summaries import best_measure, coordinate_names
from blockid.report import style
from blockid.report.panels import placeholder
from blockid.results.record import Record

__all__ = [
    "glyph_factors",
    "mechanism_counts",
    "own_blocks",
    "placeholder",
    "priors",
    "show_image",
    "stages",
    "traversals",
]


def show_image(axes: Axes, image: NDArray[np.uint8], title: str = "") -> None:
    """Draw a grid of images, without a frame."""
    axes.imshow(image, cmap="gray", vmin=0, vmax=255)
    axes.set(title=title, xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def glyph_factors() -> Figure:
    """Each true factor of the glyphs, swept for every mechanism."""
    figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH, 1.9))
    titles = ("its own parameter", "thickness, shared", "slant, shared")
    sweep = np.linspace(-2.3, 2.3, 7, dtype=np.float32)[:, None]
    for axes, direction, title in zip(panels, np.eye(3, dtype=np.float32), titles, strict=True):
        rows = [glyphs.draw_glyphs(np.full(7, k), sweep * direction)[:, 0] for k in range(4)]
        show_image(axes, np.vstack([np.hstack(list(row)) for row in rows]), title)
    panels[0].set_yticks(14 + 28 * np.arange(4), glyphs.MECHANISMS)
    return figure


def priors(seed: int) -> Figure:
    """Samples of ``z_G`` from the degenerate prior and from the ablation's."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(style.WIDTH, 2.8))
    generator = torch.Generator().manual_seed(seed)
    z = DegeneratePrior(2, 1, 1).sample(200, generator)
    for k in range(2):
        points = z.generating[z.mechanism[:, k] == 1].T
        left.plot(*points, style.MARKERS[k], alpha=0.5, label=f"mechanism {k + 1}")
    left.set(xlabel="$z_{G_1}$", ylabel="$z_{G_2}$", title="degenerate: one block each")
    z = NonDegeneratePrior(3, 1, 1).sample(30_000, generator)
    for k, line in enumerate(("-", "--", ":")):
        values = z.generating[z.mechanism[:, k] == 1, 0].numpy()
        label = f"mechanism {k + 1}"
        right.hist(values, 40, density=True, histtype="step", ls=line, lw=1.6, label=label)
    right.set(xlabel="$z_G$", ylabel="density", title="non-degenerate: one block for all")
    right.set_xlim(-3, 4.5)
    left.legend()
    right.legend(loc="upper right")
    return figure


def _panels(grids: Sequence[NDArray[np.uint8]], titles: Sequence[str], columns: int) -> Figure:
    """Grids of one width, in rows of ``columns``, top-aligned."""
    rows = [grids[start : start + columns] for start in range(0, len(grids), columns)]
    heights = [max(g.shape[0] / g.shape[1] for g in row) * style.WIDTH / columns for row in rows]
    size = (style.WIDTH, 0.96 * sum(heights) + 0.3 * len(rows))
    figure, panels = plt.subplots(
        len(rows), columns, figsize=size, height_ratios=heights, squeeze=False
    )
    for axes, grid, title in zip(panels.flat, grids, titles, strict=False):
        show_image(axes, grid, title)
        axes.set_anchor("N")
    for axes in panels.flat[len(grids) :]:
        axes.set_visible(False)
    return figure


def traversals(record: Record | None, columns: int = 3) -> Figure:
    """A panel for each coordinate and a row for each mechanism, with the best-matching measure."""
    if record is None or "traversals.png" not in record.files:
        return placeholder()
    titles = []
    for index, name in enumerate(coordinate_names(record)):
        symbol, _, number = name.partition(" ")
        title = f"${symbol}$" + (f" no. {number}" if number else "")
        if symbol == "z_G":
            title += ": own block"
        elif "correlations" in record.details:
            best = best_measure(record, index)
            title += f" ({best[0]}, r = {best[1]:.2f})" if best else " (follows no measure)"
        titles.append(title)
    return _panels(stored_traversals(record), titles, columns)


def own_blocks(records: Mapping[str, Record | None]) -> Figure:
    """The traversal of ``z_G`` in several runs, side by side."""
    found = {
        title: stored_traversals(record)[0]
        for title, record in records.items()
        if record is not None and "traversals.png" in record.files
    }
    return _panels(list(found.values()), list(found), len(found)) if found else placeholder()


def mechanism_counts(record: Record | None) -> Figure:
    """How many held-out images of each class each mechanism claims."""
    if record is None:
        return placeholder()
    counts = np.array(record.details["counts"]).T
    figure, axes = plt.subplots(figsize=(0.75 * style.WIDTH, 3.0))
    figure.colorbar(axes.imshow(counts, cmap=style.SCORE_MAP, aspect="auto"), label="images")
    mechanisms = np.arange(counts.shape[1])
    axes.set_xticks(mechanisms, [str(k + 1) for k in mechanisms])
    axes.set(xlabel="mechanism (row of the traversals)", ylabel="class", yticks=range(len(counts)))
    return figure


def stages(
    result: TableResult,
    levels: Mapping[str, float] | None = None,
    labels: Mapping[str, str] | None = None,
) -> Figure:
    """Purity while the ICM objective trains, and some named ``levels`` to compare.

    ``labels`` chooses the rows to draw, and names them.
    """
    labels = labels or {row: NAMES.get(row, row) for row, _ in result.runs}
    runs = [run for run in result.runs if run.row in labels and run.record.curves.get("purity")]
    if not runs:
        return placeholder()
    figure, axes = plt.subplots(figsize=(0.75 * style.WIDTH, 2.8))
    rows = list(dict.fromkeys(run.row for run in runs))
    for row, record in runs:
        steps = np.array([0, *record.curves["probe_step"]], dtype=float)
        purity = np.array([record.scores.get("start_purity"), *record.curves["purity"]], float)
        index, label = rows.index(row), labels[row] if record.seed == 0 else None
        axes.plot(steps, purity, color=f"C{index}", marker=style.MARKERS[index], label=label)
    for (label, level), line in zip((levels or {}).items(), ("--", ":", "-."), strict=False):
        axes.axhline(level, color=style.CONTROL, ls=line, label=label)
    axes.set(xlabel="steps of the ICM objective", ylabel="purity", ylim=(0, 1.02))
    axes.legend(loc="lower right")
    return figure
