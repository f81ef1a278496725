"""Pictures of the counterexamples to Theorem 4.4, and of trained encoders beside them."""

import math

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from torch import Tensor

from blockid.experiments.tables import TableResult
from blockid.papers.content_style.theory.counterexamples import FOLD, Counterexample, zigzag
from blockid.papers.content_style.toy.findings import MERGING, landing_frame
from blockid.report import style
from blockid.report.panels import cloud, drawn_runs, line_space, panels, unit_square
from blockid.training.seeding import make_generator

__all__ = ["fold", "landings", "merging", "trained_sheets"]


def _cloud_by_angle(ax: Axes, points: ArrayLike | Tensor, codes: ArrayLike | Tensor) -> None:
    """Colour points by the direction in which their code lies from the square's centre."""
    x, y = (np.asarray(codes) - 0.5).T
    cloud(ax, points, np.arctan2(y, x), cmap="twilight", vmin=-math.pi, vmax=math.pi, s=5)
    ax.set_facecolor("#f7f3e4")  # the cyclic colour map passes through white


def merging(example: Counterexample, seed: int) -> Figure:
    """Content and its code in matching colours, with two contents that share a code."""
    c = example.sample(8000, make_generator(seed, example.name))
    code = example.encode(c)
    point = c.new_tensor([[-0.5, -0.7]])
    twins = torch.cat([point, example.twin(point)])
    figure, axes = panels(1, 3, 2.8)
    _cloud_by_angle(axes[0], c, code)
    _cloud_by_angle(axes[1], code, code)
    for ax, marked in zip(axes, (twins, example.encode(twins)), strict=False):
        for (x, y), marker, size in zip(marked, "o*", (12, 9), strict=True):
            ax.plot(x, y, marker, markersize=size, color="white", markeredgecolor="black")
    axes[0].set(title="content", xlabel="$c_1$", ylabel="$c_2$")
    unit_square(axes[1], title="code: uniform", xlabel="$a_1$", ylabel="$a_2$")
    angle = (code[:, 1] - 0.5).atan2(code[:, 0] - 0.5)
    cloud(axes[2], torch.stack([angle, c[:, 1]], dim=1), style.CONTENT, s=1.5)
    axes[2].set(title="the code does not fix $c_2$", xlabel="angle of the code", ylabel="$c_2$")
    return figure


def fold(seed: int) -> Figure:
    """The zigzag, the density that smooths its corners, the resulting map and its uniform code."""
    figure, axes = panels(1, 4, 2.3)
    u, c = line_space(0, 1, 901), line_space(0, 5, 1001)[:, None]
    axes[0].plot(u, zigzag(u), color="black")
    axes[0].set(title="zigzag $T$", xlabel="$u$")
    axes[1].plot(c, FOLD.density(c), color=style.CONTENT)
    axes[1].set(title="density, zero at 1, 2, 3, 4", xlabel="$c$")
    axes[2].plot(c, FOLD.encode(c), color=style.CONTENT)
    axes[2].plot([1.5, 2.5, 3.5], [0.5] * 3, "o:", color="black")
    axes[2].set(title="$a = T \\circ F$ is smooth", xlabel="$c$")
    code = FOLD.encode(FOLD.sample(50_000, make_generator(seed, "fold")))
    axes[3].hist(code[:, 0], bins=18, range=(0, 1), density=True, color=style.CONTENT)
    axes[3].set(title="histogram of $a(c)$", xlabel="code")
    return figure


def trained_sheets(result: TableResult) -> Figure:
    """For each start and law, content coloured by its trained code, above the codes themselves."""
    drawn = {
        row.removesuffix(", AlignMaxEnt"): record.arrays()
        for row, record in drawn_runs(result).items()
        if row.endswith("AlignMaxEnt")
    }
    figure, axes = panels(2, max(len(drawn), 1), 3.7)
    for (top, bottom), (title, arrays) in zip(axes.T, drawn.items(), strict=False):
        _cloud_by_angle(top, arrays["latents"][:, :2], arrays["codes"])
        _cloud_by_angle(bottom, arrays["codes"], arrays["codes"])
        top.set(xticks=[], yticks=[], box_aspect=1)
        top.set_title(title.replace(", ", ",\n", 1), fontsize=9)
        unit_square(bottom)
    axes[0, 0].set_ylabel("content")
    axes[1, 0].set_ylabel("code")
    return figure


def landings(result: TableResult) -> Figure:
    """Law by law, every run's collision rate against its value of the theorem's objective."""
    laws = dict(list(landing_frame(result).groupby("law", sort=False)))
    figure, axes = panels(1, max(len(laws), 1), 3.0, sharex=True, sharey=True)
    colours = {"random": style.CONTENT, "planted": style.STYLE}
    for ax, (law, frame) in zip(axes, laws.items(), strict=False):
        for (start, objective), runs in frame.groupby(["start", "objective"], sort=False):
            marker, label = "^" if objective == "InfoNCE" else "o", f"{start} start, {objective}"
            look = {"color": colours[start], "alpha": 0.6, "label": label}
            ax.plot(runs["loss"], runs["collisions"], marker, **look)
        ax.axhline(MERGING, color="black", linestyle=":", linewidth=1)
        ax.set(title=f"{law} content", xscale="log", xlabel="alignment minus binned entropy")
    axes[0].set_ylabel("collision rate")
    if laws:
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
