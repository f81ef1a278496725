"""Pictures for Theorems 4.2 and 4.3."""

import math
import textwrap
from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.figure import Figure

from blockid.experiments.tables import TableResult
from blockid.papers.content_style.theory.counterexamples import helix
from blockid.papers.content_style.toy.invertible import CONTENT_KEPT, STYLE_DROPPED
from blockid.report import style
from blockid.report.panels import cloud, line_space, panels
from blockid.results.record import Record

__all__ = ["codes", "fibres", "scores_by_seed"]


def fibres() -> Figure:
    """Lines of constant content, and their images under a bijection and under the helix."""
    figure, axes = panels(1, 3, 3.0)
    s = line_space(-6, 6).sinh()
    marked = {1.0: (style.CONTENT, "-"), 1 + 2 * math.pi: (style.STYLE, "--")}
    others = dict.fromkeys((1 + math.pi / 4 * np.arange(-1, 15)).tolist(), ("0.8", "-"))
    for c, (colour, dashes) in (others | marked).items():
        look = {"color": colour, "linestyle": dashes, "linewidth": 2.5 if c in marked else 1}
        axes[0].plot([c, c], [-3, 3], **look)
        axes[1].plot([c + 0.8 * math.sin(c)] * 2, [-3, 3], **look)
        image = helix(torch.stack([0 * s, 0 * s + c, s], dim=1))
        axes[2].plot(image[:, 1].atan2(image[:, 0]) % (2 * math.pi), image[:, 2], **look)
    axes[0].set(title="fibres: content fixed", xlabel="content", ylabel="style", ylim=(-3, 3))
    axes[1].set(title="onto: each fills its line", xlabel="content code", ylim=(-3, 3))
    axes[2].set(title="helix: two share a line", xlabel="angle of the content code")
    for ax in axes[1:]:
        ax.set_ylabel("style code")
    return figure


def codes(records: Mapping[str, Record]) -> Figure:
    """Each run's content code, coloured by a content variable and by a style variable."""
    drawn = {title: record.arrays() for title, record in records.items() if record.files}
    figure, axes = panels(2, max(len(drawn), 1), 3.9)
    for column, (title, arrays) in zip(axes.T, drawn.items(), strict=False):
        code = arrays["codes"] - np.median(arrays["codes"], axis=0)
        reach = 1.2 * float(np.quantile(np.abs(code), 0.99))
        for ax, variable in zip(column, (0, 2), strict=True):
            dots = cloud(ax, code, arrays["latents"][:, variable], vmin=-2, vmax=2)
            tick = float(f"{0.6 * reach:.1g}")
            ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
            ax.set(xticks=[-tick, tick], yticks=[])
        column[0].set_title(textwrap.fill(title, 17), fontsize=9)
        column[1].set_xlabel("$\\hat c_1$")
    if drawn:
        for row, label in zip(axes, ("content $c_1$", "style $s_1$"), strict=True):
            row[0].set_ylabel("$\\hat c_2$")
            figure.colorbar(dots, ax=row.tolist(), label=label, shrink=0.8)
    return figure


def scores_by_seed(result: TableResult) -> Figure:
    """Every seed's content score, style score and spread, for each objective."""
    figure, axes = panels(1, 3, 2.6, sharey=True)
    columns = {
        "content": ("content $R^2$", style.CONTENT, CONTENT_KEPT),
        "style": ("style $R^2$", style.STYLE, STYLE_DROPPED),
        "spread": ("spread of the code", style.CONTROL, None),
    }
    for ax, (name, (label, colour, target)) in zip(axes, columns.items(), strict=True):
        cells = [cell for cell in result.observations if cell.column == name]
        values, rows = [cell.value for cell in cells], [cell.row for cell in cells]
        ax.plot(values, rows, "o", color=colour, alpha=0.5)
        if target is None:
            ax.set(xlabel=label, xscale="log")
        else:
            ax.axvline(target, color="black", linestyle=":", linewidth=1)
            ax.set(xlabel=label, xlim=(-0.1, 1.05))
    axes[0].invert_yaxis()
    return figure
