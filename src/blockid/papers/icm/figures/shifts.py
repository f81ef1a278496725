"""Figures of accuracy under environment shift."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from blockid.experiments.tables import Run, TableResult
from blockid.papers.icm import ranking as ranks  # `ranking` is a released name of this module
from blockid.papers.icm.evaluation.shifts import BAND_WIDTH
from blockid.papers.icm.experiments import vae
from blockid.papers.icm.experiments.environments import MINIMUM_BAND
from blockid.papers.icm.experiments.pictures import EXAMPLE_BANDS
from blockid.papers.icm.figures.mechanisms import placeholder, show_image
from blockid.papers.icm.names import NAMES, shift_column, shift_name
from blockid.papers.icm.plans import BASELINES, UNLABELLED
from blockid.papers.icm.reading import ShiftRun, pixel_accuracy, trials
from blockid.papers.icm.summaries import by_shift, pooled_curves, references
from blockid.report import style
from blockid.results.record import Record

__all__ = [
    "conditions",
    "curves",
    "detail",
    "leads",
    "live_curves",
    "search",
]

_LOOKS = {"icm": 0, "vae": 1, "beta-vae": 2, "ada-gvae": 3, "pixels": 6}
_LOOKS |= {"degenerate": 0, "non-degenerate": 4, "degenerate, K = 3": 5}
_DISTANCE = "distance from the training range"


def _line(axes: Axes, row: str, values: np.ndarray, last: int) -> None:
    look = _LOOKS[row]
    axes.plot(
        BAND_WIDTH * np.arange(last + 1),
        values[: last + 1],
        color=style.PALETTE[look],
        marker=style.MARKERS[look],
        markevery=max(1, last // 6),
        linestyle=":" if row == "pixels" else "-",
        label=NAMES.get(row, row),
    )


def _accuracy(axes: Axes, found: Sequence[ShiftRun]) -> None:
    """Pooled accuracy, shaded with the 95% interval that one seed's number of images gives."""
    pooled, last = pooled_curves(found)
    for row, curve in pooled.items():
        _line(axes, row, curve.accuracy, last)
        # The seeds share their test images, so pooling them must not narrow the interval.
        seeds = sum(trial.row == row for trial in found)
        low, high = (edge[: last + 1] for edge in curve.interval(1.96 * seeds**0.5))
        colour = style.PALETTE[_LOOKS[row]]
        axes.fill_between(
            BAND_WIDTH * np.arange(last + 1), low, high, color=colour, alpha=0.12, lw=0
        )


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)


def _grid(shifts: Mapping[str, Sequence[ShiftRun]]) -> Figure:
    if not shifts:
        return placeholder()
    columns = 3 if len(shifts) > 4 else 2
    rows = -(-len(shifts) // columns)
    figure, panels = plt.subplots(rows, columns, figsize=(style.WIDTH, 0.4 + 2.4 * rows))
    for axes, (title, found) in zip(panels.flat, shifts.items(), strict=False):
        _accuracy(axes, found)
        axes.set(title=shift_name(title), xlabel=_DISTANCE, ylabel="accuracy")
    for axes in panels.flat[len(shifts) :]:
        axes.set_visible(False)
    _legend(figure, panels.flat[0])
    return figure


def curves(result: TableResult, kind: str) -> Figure:
    """Accuracy against distance, with a panel for each ``latent`` or ``pixel`` shift."""
    return _grid(by_shift(result.runs, kind))


def leads(results: Mapping[str, TableResult]) -> Figure:
    """ICM's lead in accuracy over its rivals: a panel for each table, a mark for each seed."""
    shifts = [list(ranks.leads(result)) for result in results.values()]
    if not all(shifts):
        return placeholder()
    counts = [len(columns) for columns in shifts]
    size = (style.WIDTH, 1.4 + 0.34 * sum(counts))
    figure, panels = plt.subplots(len(counts), figsize=size, height_ratios=counts, sharex=True)
    rivals = {
        "over the better of VAE and β-VAE": UNLABELLED,
        "over Ada-GVAE, which sees labels": ("ada-gvae",),
    }
    for axes, columns, (kind, result) in zip(panels, shifts, results.items(), strict=True):
        axes.axvline(0, color=style.CONTROL, linewidth=0.8)
        for index, (label, rows) in enumerate(rivals.items()):
            found, look = ranks.leads(result, rows), _LOOKS[rows[-1]]
            marks = [
                (100 * x, y + 0.3 * index - 0.15) for y, c in enumerate(columns) for x in found[c]
            ]
            colour, marker = style.PALETTE[look], style.MARKERS[look]
            axes.plot(*np.transpose(marks), marker, c=colour, mfc="none", label=label)
        axes.set_yticks(range(len(columns)), map(shift_name, columns))
        axes.set(title=f"{kind} shifts", ylim=(len(columns) - 0.5, -0.5))
    panels[-1].set(xlabel="ICM's lead, in points of accuracy")
    _legend(figure, panels[0])
    return figure


def live_curves(records: Mapping[str, Record]) -> Figure:
    """The same for a few unrestricted runs, by method."""
    return _grid(by_shift([Run(*item) for item in records.items()], "pixel", retrained=False))


def detail(result: TableResult, shift: str) -> Figure:
    """One shift: accuracy, the first row's lead, balanced accuracy and the size of each band."""
    found = list(trials(result.runs, shift))
    if not found:
        return placeholder()
    pooled, last = pooled_curves(found)
    first, ours = next(iter(pooled.items()))
    figure, panels = plt.subplots(2, 2, figsize=(style.WIDTH, 5.2), sharex=True)
    accuracy, lead, balanced, counts = panels.flat
    _accuracy(accuracy, found)
    for row, curve in pooled.items():
        _line(balanced, row, curve.balanced_accuracy, last)
        if row != first:
            _line(lead, row, ours.accuracy - curve.accuracy, last)
    lead.axhline(0, color=style.CONTROL, linewidth=0.8)
    per_curve = ours.counts / sum(len(trial.curves) for trial in found if trial.row == first)
    levels = np.arange(1, max(last, 1) + 1)
    heights = np.maximum(per_curve[levels], 0.5)
    counts.bar(BAND_WIDTH * levels, heights, 0.8 * BAND_WIDTH, color=style.CONTROL, log=True)
    counts.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:,g}")
    counts.minorticks_off()
    counts.axhline(MINIMUM_BAND, color=style.PUBLISHED, linestyle="--", linewidth=0.8)
    counts.set(xlabel=_DISTANCE, ylabel="test images in a band")
    accuracy.set(ylabel="accuracy")
    lead.set(ylabel=f"lead of {NAMES.get(first, first)} in accuracy")
    balanced.set(xlabel=_DISTANCE, ylabel="balanced accuracy")
    _legend(figure, accuracy)
    return figure


def search(result: TableResult) -> Figure:
    """Validation accuracy against β at 20 dimensions, and against the size at the chosen β."""
    rows = [
        record.config | pixel_accuracy(record)
        for record in result.records
        if record.status != "diverged"
    ]
    if not rows:
        return placeholder()
    runs = pd.DataFrame(rows)
    datasets = runs["dataset"].unique()
    size = (style.WIDTH, 0.4 + 2.3 * len(datasets))
    figure, panels = plt.subplots(len(datasets), 2, figsize=size, sharey="row", squeeze=False)
    for dataset, (by_beta, by_size) in zip(datasets, panels, strict=True):
        for method in BASELINES:
            used = vae.EXPERIMENT.configure(result.profile, dataset=dataset, method=method)
            tried = runs[(runs["dataset"] == dataset) & (runs["method"] == method)]
            _search_line(by_beta, tried[tried["latent_size"] == 20], "beta", method, used.beta)
            at_beta = tried[tried["beta"] == used.beta]
            _search_line(by_size, at_beta, "latent_size", method, used.latent_size)
        by_beta.set_xscale("log", base=2)
        by_beta.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
        by_beta.set(xlabel="β", ylabel=f"accuracy on {dataset}")
        by_size.set(xlabel="size of the code", xticks=[10, 20, 30, 50])
    _legend(figure, panels[0, 0])
    return figure


def _search_line(axes: Axes, runs: pd.DataFrame, setting: str, method: str, used: float) -> None:
    runs, look = runs.sort_values(setting), _LOOKS[method]
    colour, marker = style.PALETTE[look], style.MARKERS[look]
    axes.plot(runs[setting], runs["shifted"], color=colour, marker=marker, label=NAMES[method])
    axes.plot(runs[setting], runs["in_range"], color=colour, marker=marker, ls="--", mfc="white")
    winner = runs[runs[setting] == used]
    axes.plot(winner[setting], winner["shifted"], "o", color=colour, ms=11, mfc="none")


def conditions(result: TableResult, kind: str) -> Figure:
    """Real images along each shift of one kind, for the first seed."""
    grids = {
        shift_name(shift_column(record.config["dataset"], shift)): grid
        for record in references(result)
        for shift, grid in record.arrays("examples.npz").items()
        if record.seed == 0 and shift.startswith(kind)
    }
    if not grids:
        return placeholder()
    columns = 3 if len(grids) > 4 else 2
    rows = -(-len(grids) // columns)
    size = (style.WIDTH if columns == 3 else 0.75 * style.WIDTH, 2.2 * rows)
    figure, panels = plt.subplots(rows, columns, figsize=size, gridspec_kw={"hspace": 0.12})
    for axes, (title, grid) in zip(panels.flat, grids.items(), strict=False):
        show_image(axes, grid, title)
        ticks = [f"{BAND_WIDTH * band:.1f}" for band in EXAMPLE_BANDS]
        axes.set_xticks(14 + 28 * np.arange(len(ticks)), ticks, fontsize=8)
    figure.supxlabel("score $s$", fontsize="medium")
    for axes in panels.flat[len(grids) :]:
        axes.set_visible(False)
    return figure
