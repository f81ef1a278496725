"""Figures of the image experiments."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from blockid.experiments.tables import TableResult
from blockid.papers.content_style.images.claims import TRANSFORMATIONS, ceilings
from blockid.papers.content_style.images.reading import (
    by_batch_and_temperature,
    control_scores,
    each_run,
    rungs,
)
from blockid.papers.content_style.images.recipes import starts_grey
from blockid.papers.content_style.images.studies import HARDEST, SINGLE
from blockid.report import style
from blockid.report.names import plain_name
from blockid.report.panels import placeholder
from blockid.report.widgets import Chooser, Select, chooser
from blockid.results.published import value as published_value
from blockid.results.record import Record

__all__ = [
    "against_ceilings",
    "choose_views",
    "during_training",
    "factor_scores",
    "heat_maps",
    "jitter",
    "ladder",
    "layer_scores",
    "live_scores",
    "matching",
    "negatives",
    "perception",
    "side_by_side",
]

_FOLLOWED = ("class", "background_hue", "object_hue", "spotlight_hue", "object_y", "rotation_phi")


def _label(name: str) -> str:
    return name.replace("_", " ")


def _short(views: str) -> str:
    return plain_name(views).replace("colour distortion", "colour").replace("quarter ", "")


def _with_code(name: str) -> str:
    """A kind of view in plain words, then as the commands spell it."""
    return name if plain_name(name) == name else f"{plain_name(name)} ({name})"


def _heat_map(axes: Axes, grid: pd.DataFrame, title: str, signed: bool = False) -> None:
    """Cells in hundredths; one that was not run stays grey."""
    colours = plt.get_cmap(style.DIFFERENCE_MAP if signed else style.SCORE_MAP)
    values = grid.to_numpy(dtype=float)
    axes.imshow(values, colours.with_extremes(bad="0.88"), vmin=-signed, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            ink = "white" if abs(value) > 0.6 else "black"
            text = str(round(100 * value))
            axes.text(column, row, text, ha="center", va="center", size=6, c=ink, in_layout=False)
    axes.set_xticks(range(grid.shape[1]), map(_label, grid.columns), rotation=90, size=7)
    axes.set_yticks(range(len(grid)), map(_short, grid.index), size=7)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(title)


def side_by_side(grids: Mapping[str, pd.DataFrame]) -> Figure:
    """Two grids of scores and the first less the second, in hundredths."""
    (first_name, first), (second_name, second) = grids.items()
    if first.empty:
        return placeholder()
    height = 1.6 + 0.21 * len(first)
    figure, axes = plt.subplots(1, 3, figsize=(style.WIDTH + 1, height), sharey=True)
    _heat_map(axes[0], first, f"{first_name} (%)")
    _heat_map(axes[1], second, f"{second_name} (%)")
    _heat_map(axes[2], first - second, "difference", signed=True)
    return figure


def heat_maps(result: TableResult, controls: TableResult, row: str = "untrained") -> Figure:
    """Ours, the paper's and their difference, above one row of ``controls``."""
    ours, published = result.grid(), result.grid("published_mean")
    ours.loc["untrained encoder"] = control_scores(controls, row)
    name = "our stand-in" if result.table.stand_in(result.profile) else "ours"
    return side_by_side({name: ours, "published": published.reindex(ours.index)})


def matching(exact: TableResult, nearest: TableResult) -> Figure:
    """Exactly rendered second views beside the paper's nearest neighbours."""
    rows = dict.fromkeys(job.row for job in exact.table.plan(exact.profile))
    neighbours = nearest.grid().loc[list(rows)]
    return side_by_side({"exact": exact.grid().reindex_like(neighbours), "nearest": neighbours})


def perception(perfect: TableResult, images: TableResult) -> Figure:
    """The latent transformations, learned from true latents, from our images and in the paper."""
    published = images.grid("published_mean").loc[TRANSFORMATIONS]
    grids = {"true latents": perfect.grid(), "our images": images.grid(), "published": published}
    figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH + 1, 3.1), sharey=True)
    for axes, (name, grid) in zip(panels, grids.items(), strict=True):
        _heat_map(axes, grid.reindex_like(published), f"{name} (%)")
    return figure


def _bars(series: Mapping[str, tuple[pd.Series, str]]) -> tuple[Figure, Axes]:
    figure, axes = plt.subplots(figsize=(style.WIDTH, 2.8))
    for index, (name, (values, colour)) in enumerate(series.items()):
        width = 0.8 / len(series)
        places = np.arange(len(values)) + (index + 0.5) * width - 0.4
        hatch = "///" if index % 2 else None
        heights, label = values.clip(lower=0), plain_name(name)
        bars = axes.bar(places, heights, width, label=label, fc=colour, ec="w", hatch=hatch)
        if len(series) <= 2:  # more leave no room for the values
            texts = [
                f"{round(value, 2) + 0.0:.2f}" if np.isfinite(value) else "" for value in values
            ]
            axes.bar_label(bars, texts, size=6, padding=2)
        axes.set_xticks(range(len(values)), [n.replace("_", "\n") for n in values.index], size=8)
    axes.set(ylim=(0, 1.1), ylabel="accuracy or $R^2$")
    return figure, axes


def factor_scores(scores: Mapping[str, Mapping[str, float]]) -> Figure:
    """Bars of each factor's score, for some named encoders."""
    if not scores:
        return placeholder()
    series = {
        name: (pd.Series(values, dtype=float), colour)
        for (name, values), colour in zip(scores.items(), style.PALETTE[2:], strict=False)
    }
    figure, _ = _bars(series)
    figure.legend(loc="outside upper center", ncols=len(series))
    return figure


def live_scores(records: Mapping[str, Record], layer: str = "output") -> Figure:
    """Each factor's score in some runs. A run that did not end well says so."""
    return factor_scores(
        {
            name if run.status == "ok" else f"{name} ({run.status})": run.scores.get(layer, {})
            for name, run in records.items()
        }
    )


def layer_scores(record: Record) -> Figure:
    """One run's scores at both layers, by both probes."""
    series = {
        _label(layer): (pd.Series(scores, dtype=float), colour)
        for (layer, scores), colour in zip(record.scores.items(), style.PALETTE[2:], strict=False)
    }
    figure, axes = _bars(series)
    if series:
        figure.legend(loc="outside upper center", ncols=len(series))
    if record.status != "ok":
        axes.set_title(f"The run {record.status}")
    return figure


def choose_views(result: TableResult) -> Chooser:
    """A menu of the kinds of view, showing which factors survive each."""
    ours, published = result.grid(), result.grid("published_mean")

    def draw(views: str) -> Figure:
        name = "ours (not run)" if ours.loc[views].isna().all() else "ours"
        figure, axes = _bars(
            {name: (ours.loc[views], style.OURS), "published": (published.loc[views], "0.35")}
        )
        if views in ceilings().index:
            limits = ceilings().loc[views].reindex(ours.columns)
            axes.plot(limits.to_numpy(), "_", ms=30, mew=2, c=style.STYLE, label="ceiling")
        figure.legend(loc="outside upper center", ncols=3)
        return figure

    def describe(views: str) -> str:
        scores = "; ".join(
            f"{_label(factor)} {ours.loc[views, factor]:.2f} and {published.loc[views, factor]:.2f}"
            for factor in ours
        ).replace("nan and", "not run and")
        return f"Bars of the scores under {plain_name(views)}, ours and published: {scores}."

    rows = ours.index[:2] if result.profile == "smoke" else ours.index
    caption = " ".join(["Choose the views to see which factors survive.", *result.warnings()])
    return chooser(draw, Select("Views", rows, text=_with_code), alt=describe, caption=caption)


def against_ceilings(result: TableResult) -> Figure:
    """The score of every changed latent against what the causal graph allows it."""
    figure, panels = plt.subplots(1, 2, figsize=(style.WIDTH, 3.3), sharex=True, sharey=True)
    limits = ceilings()
    for axes, (name, values) in zip(
        panels, {"ours": "mean", "published": "published_mean"}.items(), strict=True
    ):
        scores = result.grid(values).reindex_like(limits)
        axes.axline((0, 0), slope=1, c=style.CONTROL, ls="--", label="score = ceiling")
        for index, group in enumerate(("position|object_[xyz]", "rotation", "hue")):
            x, y = (np.ravel(frame.filter(regex=group)) for frame in (limits, scores))
            axes.plot(x, y, style.MARKERS[index], mfc="none", label=group.partition("|")[0])
        axes.set(title=name, xlabel="ceiling: $R^2$ from the true content")
    panels[0].set(ylabel="$R^2$ from the code")
    panels[1].legend()
    return figure


def negatives(result: TableResult) -> Figure:
    """Four groups of factors at the output, by batch size and temperature, as means of seeds."""
    if not result.observations:
        return placeholder()
    groups = {
        "class": "class",
        "object's height": "object_z",
        "rotations, mean": "rotation",
        "hues, mean": "hue",
    }
    figure, panels = plt.subplots(1, 4, figsize=(style.WIDTH, 2.8), sharey=True)
    for axes, (title, part) in zip(panels, groups.items(), strict=True):
        scores = by_batch_and_temperature(result, part)
        for temperature, marker in zip(scores, style.MARKERS, strict=False):
            axes.plot(scores[temperature].dropna(), marker=marker, label=f"τ = {temperature:g}")
        axes.set_xscale("log", base=2)
        axes.set_xticks(scores.index, map(str, scores.index))
        axes.set(title=title, xlabel="pairs in a batch", ylim=(-0.05, 1.05))
    panels[0].set(ylabel="accuracy or $R^2$")
    figure.legend(handles=list(panels[0].lines), loc="outside right center")
    return figure


def _seeds_and_means(axes: Axes, points: pd.DataFrame, look: int, colour: str, label: str) -> None:
    """Mark each row's x and y, and join the means of the rows that share an index."""
    means = points.groupby(level=0).mean()
    axes.plot(*means.T.values, ("-", "--")[look % 2], c=colour, label=label)
    axes.plot(*points.T.values, style.MARKERS[look], c=colour, mfc="none")


def jitter(result: TableResult, nearest: TableResult) -> Figure:
    """The class and the height by the partners' drift, beside the drift of nearest neighbours."""
    runs, neighbours = each_run(result), each_run(nearest).groupby("views")["drift"].mean()
    figure, panels = plt.subplots(2, 3, figsize=(style.WIDTH, 4.2), sharex=True, sharey=True)
    for column, views in zip(panels.T, SINGLE, strict=True):
        for axes, factor in zip(column, ("class", "object_z"), strict=True):
            by_scale = runs[runs["views"] == views].groupby("class_scale", sort=False)
            for look, (scale, own) in enumerate(by_scale):
                points = own.set_index("jitter")[["drift", factor]]
                _seeds_and_means(axes, points, look, f"C{look}", f"one-hot class × {scale:g}")
            drift = neighbours.get(views, np.nan)
            axes.axvline(drift, c=style.CONTROL, ls=":", label="drift of nearest neighbours")
        column[0].set(title=_short(views), ylim=(-0.05, 1.05))
    panels[0, 0].set(ylabel="accuracy of the class")
    panels[1, 0].set(ylabel="$R^2$ of the height")
    panels[1, 1].set(xlabel="drift of the latents that should stay fixed")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def ladder(result: TableResult) -> Figure:
    """The headline row against the cost of a run: a mark for each seed, and their means."""
    runs = rungs(result)
    runs["pixels"] /= 1e9
    titles = {
        "error": "mean error from the paper's row",
        "class": "accuracy of the class",
        "background_hue": "$R^2$ of the background's hue",
    }
    figure, panels = plt.subplots(1, 3, figsize=(style.WIDTH, 3), sharex=True)
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        for look, (method, own) in enumerate(runs.groupby("method", sort=False)):
            points = own.set_index("pixels", drop=False)[["pixels", name]]
            _seeds_and_means(axes, points, look, style.PALETTE[2 + look], str(method))
        goal = 0 if name == "error" else published_value("content-style/table-6", HARDEST, name)
        axes.axhline(goal, c=style.PUBLISHED, ls=":", lw=1, label="published")
        axes.set(title=title, xlabel="billions of pixels seen", xscale="log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
        axes.minorticks_off()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def during_training(result: TableResult) -> Figure:
    """Six factors' scores at the output, through each run that was scored as it trained."""
    probed = [run for run in result.runs if run.record.curves.get("probe_step")]
    if not probed:
        return placeholder()
    figure = plt.figure(figsize=(style.WIDTH, 3.4))
    panels = figure.subplots(1, len(probed), sharey=True, squeeze=False)[0]
    for axes, (row, record) in zip(panels, probed, strict=True):
        steps = np.array(record.curves["probe_step"], dtype=float)
        for name, marker in zip(_FOLLOWED, style.MARKERS, strict=False):
            scores = np.array(record.curves.get(name, []), dtype=float)
            axes.plot(steps, scores, marker=marker, ms=3, label=_label(name))
        if starts_grey(record.config):
            end = record.config["grey_until"] * record.config["steps"]
            axes.axvspan(0, end, fc="0.9", zorder=0, label="grey views")
        axes.set(title=plain_name(row), xlabel="step", ylim=(-0.05, 1.05))
        axes.locator_params("x", nbins=4)
    panels[0].set(ylabel="accuracy or $R^2$")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure
