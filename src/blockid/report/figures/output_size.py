"""Figure 10, and the figures that test appendix C.1's account of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from blockid.data.numerical import PROCESSES
from blockid.experiments.tables import TableResult
from blockid.report import style
from blockid.report.figures.panels import cloud, panels
from blockid.results.record import Record

__all__ = ["by_size", "linear_bound", "principal_axes", "spare_coordinate", "thin_content"]


def _finished(result: TableResult, row: str | None = None) -> list[Record]:
    return [
        run.record
        for run in result.runs
        if run.record.status != "diverged" and row in (None, run.row)
    ]


def _size(record: Record) -> int:
    return int(record.config["output_size"] or record.config["content_size"])


def linear_bound(record: Record) -> float:
    """The best content score of any linear code of this run's size.

    The score averages standardised coordinates, so it is the share of the correlation matrix's
    trace that its leading eigenvalues make up.
    """
    count = record.config["content_size"]
    covariance = np.array(record.details["latent_covariance"])[:count, :count]
    scale = np.sqrt(covariance.diagonal())
    eigenvalues = np.linalg.eigvalsh(covariance / np.outer(scale, scale))[::-1]
    return float(eigenvalues[: _size(record)].sum() / count)


def _trend(
    axes: Axes,
    records: Iterable[Record],
    x: Callable[[Record], float],
    y: Callable[[Record], float],
    shape: str,
    colour: str,
    label: str,
) -> None:
    """A line through the means over seeds. If it has markers, each seed is a faint dot too."""
    groups = defaultdict(list)
    for record in records:
        groups[x(record)].append(y(record))
    places = sorted(groups)
    (line,) = axes.plot(
        places, [np.mean(groups[at]) for at in places], shape, color=colour, label=label
    )
    if line.get_marker() != "None":
        for at in places:
            axes.plot([at] * len(groups[at]), groups[at], ".", color=colour, alpha=0.35)


def _score(name: str) -> Callable[[Record], float]:
    return lambda record: float(record.scores[name])


def by_size(result: TableResult) -> Figure:
    """Figure 10: content and style scores against the size of the code, for each process."""
    figure, row = panels(1, 4, 3.1, sharey=True, sharex=True)
    for axes, process in zip(row, PROCESSES, strict=True):
        records = _finished(result, process)
        axes.axvspan(5, 10.5, color="0.94")
        _trend(axes, records, _size, _score("content"), "o-", style.CONTENT, "content")
        _trend(axes, records, _size, _score("style"), "s-", style.STYLE, "style")
        _trend(axes, records, _size, linear_bound, ":", style.PUBLISHED, "best linear code")
        ceiling = _score("style_from_content")
        _trend(axes, records, _size, ceiling, "--", style.CONTROL, "ceiling for style")
        axes.set(
            title=process, xlabel="size of the code", xticks=[1, 3, 5, 7, 10], xlim=(0.5, 10.5)
        )
    row[0].set(ylabel="held-out kernel $R^2$", ylim=(-0.05, 1.05))
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def spare_coordinate(record: Record) -> Figure:
    """A code of a plane of latents, coloured by each of them, and its widest and next axes."""
    arrays = record.arrays()
    z, code = arrays["latents"], arrays["codes"] - arrays["codes"].mean(0)
    code = code @ np.linalg.svd(code, full_matrices=False).Vh.T
    code = np.pad(code, ((0, 0), (0, 1)))[:, :2]
    figure, both = panels(1, 2, 3.2, sharex=True, sharey=True)
    colourings = ("content $c$", None), ("style $s$", style.DIFFERENCE_MAP)
    for axes, latent, (name, colours) in zip(both, z.T, colourings, strict=True):
        dots = cloud(axes, code, latent, cmap=colours, vmin=-2, vmax=2, s=6)
        axes.set(title=f"Coloured by {name}", xlabel="first principal axis of the code")
        axes.set_facecolor("0.85")
        figure.colorbar(dots, ax=axes)
    both[0].set_ylabel("second principal axis")
    return figure


def thin_content(result: TableResult) -> Figure:
    """What the code keeps as one independent content coordinate shrinks."""
    figure, (axes,) = panels(1, 1, 2.9)
    records = _finished(result)

    def scale(record: Record) -> float:
        return float(record.config.get("last_content_scale", 1))

    def content(part: slice) -> Callable[[Record], float]:
        return lambda record: float(np.mean(record.details["by_coordinate"]["content"][part]))

    _trend(axes, records, scale, content(slice(-1)), "^:", style.CONTROL, "other content")
    _trend(axes, records, scale, content(slice(-1, None)), "o-", style.CONTENT, "thin content")
    _trend(axes, records, scale, _score("style"), "s-", style.STYLE, "style")
    axes.set(xscale="log", xlim=(1.5, 7e-4), ylim=(-0.05, 1.05), ylabel="held-out kernel $R^2$")
    axes.set_xlabel("standard deviation of the thin coordinate")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def principal_axes(result: TableResult) -> Figure:
    """Each principal axis of the content in each run, and that run's leakage."""
    figure, (left, right) = panels(1, 2, 3.3)
    rows = dict.fromkeys(run.row for run in result.runs)
    colours = style.CONTROL, style.CONTENT, style.STYLE, *style.PALETTE[2:]
    for row, colour, marker in zip(rows, colours, style.MARKERS, strict=False):
        records = _finished(result, row)
        spreads = [record.details["content_axis_spreads"] for record in records]
        scores = [record.details["content_axis_scores"] for record in records]
        leaks = [record.scores["style"] for record in records]
        left.plot(np.ravel(spreads), np.ravel(scores), marker, color=colour, alpha=0.8, label=row)
        right.plot([min(run) for run in scores], leaks, marker, color=colour, alpha=0.8)
    left.set(xscale="log", xlabel="standard deviation along a principal axis of the content")
    left.set(ylabel="$R^2$ of that axis", ylim=(-0.08, 1.05))
    right.set(xlabel="$R^2$ of the run's worst axis", ylabel="$R^2$ of style", xlim=(-0.08, 1.05))
    if rows:
        figure.legend(loc="outside lower center", ncols=5, title="Statistical dependence in")
    return figure
