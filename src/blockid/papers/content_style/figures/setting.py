"""Pictures of the setting: views, the mixing, and what block-identification asks for."""

import numpy as np
import torch
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch, RegularPolygon

from blockid.data.numerical import PROCESSES
from blockid.papers.content_style.theory.setting import (
    CANDIDATES,
    Pairs,
    bend,
    correlations_and_changes,
    held_out_r2,
    swirled_content,
)
from blockid.report import style
from blockid.report.panels import cloud, panels

__all__ = ["candidates", "dependence", "graph", "pairs", "polygons", "swirled"]


def polygons(seed: int) -> Figure:
    """Pairs of drawings that share shape and size, and differ in colour and angle."""
    rng = np.random.default_rng(seed)
    figure, (axes,) = panels(1, 1, 2.3)
    for column, corners in enumerate(rng.permutation([3, 3, 4, 4, 5, 5, 6])):
        radius = rng.uniform(0.25, 0.45)
        for row, colour in enumerate(rng.choice(style.PALETTE[2:], 2, replace=False)):
            angle = rng.uniform(0, 2 * np.pi)
            shape = RegularPolygon((column, row), corners, radius=radius, orientation=angle)
            axes.add_patch(shape).set_color(colour)
    axes.set(xlim=(-0.6, 6.6), ylim=(1.5, -0.5), aspect="equal")
    axes.set_xticks(range(7), [f"pair {index + 1}" for index in range(7)])
    axes.set_yticks([0, 1], ["view $x$", r"view $\tilde x$"])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def graph() -> Figure:
    """The generative model of a pair, and the encoder that follows it."""
    nodes = {
        "c": (0.0, 0.0, style.CONTENT),
        "s": (1.5, 1.0, style.STYLE),
        r"\tilde s": (1.5, -1.0, style.STYLE),
        "x": (4.0, 1.0, style.PUBLISHED),
        r"\tilde x": (4.0, -1.0, style.PUBLISHED),
        r"g(x)": (6.3, 1.0, style.OURS),
        r"g(\tilde x)": (6.3, -1.0, style.OURS),
    }
    arrows = [("c", "s"), ("s", r"\tilde s"), ("c", "x"), ("c", r"\tilde x"), ("s", "x")]
    arrows += [(r"\tilde s", r"\tilde x"), ("x", "g(x)"), (r"\tilde x", r"g(\tilde x)")]
    notes = {
        "content": (0.0, -0.6),
        "style": (1.5, 1.6),
        "changed style": (1.5, -1.6),
        "may cause": (0.2, 0.75),
        "change": (1.95, 0.0),
        "mixing $f$": (2.75, 1.2),
        "views (observed)": (4.0, 1.6),
        "encoder $g$": (5.15, 1.2),
        "codes": (6.3, 1.6),
        "should agree": (6.3, 0.0),
    }
    figure, (axes,) = panels(1, 1, 2.9)
    circles = {}
    for name, (x, y, colour) in nodes.items():
        fill = "0.88" if colour == style.PUBLISHED else "white"
        circles[name] = axes.add_patch(Circle((x, y), 0.38, fc=fill, ec=colour, lw=2))
        axes.text(x, y, f"${name}$", ha="center", va="center", size=12)
    for start, end in arrows:
        arrow = FancyArrowPatch(
            nodes[start][:2],
            nodes[end][:2],
            patchA=circles[start],
            patchB=circles[end],
            arrowstyle="-|>",
            mutation_scale=12,
            linestyle="--" if (start, end) == ("c", "s") else "-",
            color="0.25",
        )
        axes.add_patch(arrow)
    for text, position in notes.items():
        axes.text(*position, text, ha="center", va="center", color="0.25")
    axes.set(xlim=(-0.7, 7.1), ylim=(-1.8, 1.8), aspect="equal")
    axes.set_axis_off()
    return figure


def pairs(sample: Pairs, shown: int = 12) -> Figure:
    """Pairs lie on lines of constant content, which the mixing bends."""
    figure, both = panels(1, 2, 3.4)
    content, styles = torch.linspace(-2, 2, 9), torch.linspace(-3.5, 3.5, 200)
    lines = torch.stack(torch.meshgrid(content, styles, indexing="ij"), -1)
    spaces = [(sample.z, sample.z_tilde, lines), (sample.x, sample.x_tilde, bend(lines))]
    for axes, (first, second, curves) in zip(both, spaces, strict=True):
        dots = cloud(axes, first, sample.z[:, 0], vmin=-2.5, vmax=2.5, s=6)
        axes.add_collection(
            LineCollection(list(curves.numpy()), colors="0.6", linewidths=0.7), autolim=False
        )
        for index in range(shown):
            path = torch.lerp(
                sample.z[index], sample.z_tilde[index], torch.linspace(0, 1, 50)[:, None]
            )
            path = path if first is sample.z else bend(path)
            axes.plot(*path.T, color=style.STYLE, linewidth=1.4)
        axes.plot(*first[:shown].T, "o", color=style.STYLE, label="first view")
        axes.plot(*second[:shown].T, "s", color=style.STYLE, mfc="white", label="second view")
    both[0].set(title="Latents (hidden)", xlabel="content $c$", ylabel="style $s$")
    both[1].set(title="Observations $x = f(c, s)$", xlabel="$x_1$", ylabel="$x_2$")
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.colorbar(dots, ax=both, label="content $c$")
    return figure


def candidates(sample: Pairs) -> Figure:
    """Each candidate code against the content."""
    figure, row = panels(1, len(CANDIDATES), 2.4, sharex=True)
    for axes, (name, code) in zip(row, CANDIDATES.items(), strict=True):
        points = torch.stack([sample.z[:, 0], code(*sample.z.T)], 1)
        dots = cloud(axes, points, sample.z[:, 1], cmap=style.DIFFERENCE_MAP, vmin=-2, vmax=2)
        axes.set(title=f"code = {name}", xlabel="content $c$", facecolor="0.85")
    row[0].set_ylabel("code")
    figure.colorbar(dots, ax=row, label="style $s$")
    return figure


def swirled(seed: int, strength: float) -> Figure:
    """Two content coordinates, their swirled code, and what two probes read from it."""
    content, code = swirled_content(seed, strength)
    figure, row = panels(1, 3, 2.8)
    cloud(row[0], content, content[:, 0], s=8)
    cloud(row[1], code, content[:, 0], s=8)
    limits = {"xlim": (-1.5, 1.5), "ylim": (-1.5, 1.5), "aspect": "equal"}
    row[0].set(title="Content, coloured by $c_1$", xlabel="$c_1$", ylabel="$c_2$", **limits)
    row[1].set(
        title="Code, coloured by $c_1$", xlabel=r"$\hat c_1$", ylabel=r"$\hat c_2$", **limits
    )
    scores = {method: held_out_r2(code, content, method) for method in ("linear", "kernel")}
    bars = row[2].bar(list(scores), list(scores.values()), color=[style.CONTROL, style.CONTENT])
    row[2].bar_label(bars, fmt="%.2f")
    row[2].set(title="Content from code", xlabel="probe", ylabel="held-out $R^2$", ylim=(0, 1.1))
    return figure


def dependence(seed: int) -> Figure:
    """For each of the four processes: the latents' correlations, and which coordinates change."""
    figure, grid = panels(2, 4, 4.2)
    for name, top, bottom in zip(PROCESSES, *grid, strict=True):
        correlation, change = (values.numpy() for values in correlations_and_changes(name, seed))
        upper = top.imshow(correlation, cmap=style.DIFFERENCE_MAP, vmin=-1, vmax=1)
        bottom.set_facecolor("0.7")
        changed = np.ma.masked_equal(change, 0)
        lower = bottom.imshow(changed, cmap=style.DIFFERENCE_MAP, vmin=-4, vmax=4)
        top.set_title(name)
        top.axhline(4.5, color="black", linewidth=0.8)
        top.set_yticks([2, 7], ["$c$", "$s$"])
        bottom.set_yticks([])
        for axes in (top, bottom):
            axes.axvline(4.5, color="black", linewidth=0.8)
            axes.set_xticks([2, 7], ["$c$", "$s$"])
            axes.tick_params(length=0)
    grid[1, 0].set_ylabel("ten pairs")
    figure.colorbar(upper, ax=grid[0], label="correlation", shrink=0.8)
    figure.colorbar(lower, ax=grid[1], label=r"change $\tilde z - z$", shrink=0.8, extend="both")
    return figure
