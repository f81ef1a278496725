"""Pictures of the degenerate prior and of the maps that preserve it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from blockid.papers.icm import theory as mechanisms
from blockid.report import style
from blockid.report.panels import cloud, line_space, panels
from blockid.theory import normal
from blockid.training.seeding import make_generator

__all__ = ["influences", "mixing", "support", "swirled"]

_COLOURS = (style.PALETTE[2], style.PALETTE[3])
_BLOCKS = ["$G_1$", "$G_2$", "$T$"]


def support(seed: int) -> Figure:
    """The prior's support with one coordinate per block, and what blending does to it."""
    z, label = mechanisms.sample_prior(1200, make_generator(seed, "support"))
    figure = Figure(figsize=(style.WIDTH, 3.2), layout="constrained")
    space: Any = figure.add_subplot(1, 2, 1, projection="3d")
    flat = figure.add_subplot(1, 2, 2)
    span, height = np.meshgrid([-3.0, 3.0], [-3.0, 3.0])
    for k, (colour, marker) in enumerate(zip(_COLOURS, "o^", strict=True)):
        sheet, points = (span, 0 * span)[:: 1 - 2 * k], z[label == k]
        space.plot_surface(*sheet, height, color=colour, alpha=0.15, shade=False)
        space.plot(*points[:, ::2].T, marker, color=colour, markersize=1.5)
        cloud(flat, points[:, [0, 2]], colour, marker=marker, s=12, label=f"$M_{k + 1}$")
    space.plot([0, 0], [0, 0], [-3, 3], color="black")
    space.text(0, 0, 3.3, "$M_0$", ha="center")
    space.set(xlabel="$z_{G_1}$", ylabel="$z_{G_2}$", zlabel="$z_T$")
    space.set(xticks=[], yticks=[], zticks=[], title="two sheets that cross")
    for axis in (space.xaxis, space.yaxis, space.zaxis):
        axis.labelpad = -10
    cloud(flat, mechanisms.blend(z)[:, [0, 2]], style.CONTROL, label="after blending")
    flat.set(title="seen along $z_T$", xlabel="$z_{G_1}$", ylabel="$z_{G_2}$", aspect="equal")
    flat.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2)
    return figure


def mixing(seed: int) -> Figure:
    """Three maps on the first sheet: the cloud stays standard normal while its colours move."""
    z = normal.sample(2500, 6, make_generator(seed, "mixing"))
    z[:, 2:4] = 0
    names = ["G_1,1", "G_1,2", "G_2,1", "G_2,2", "T,1", "T,2"]
    views = {"rotation": (4, 0), "twist": (0, 4), "exchange": (1, 0)}
    figure, axes = panels(2, 3, 4.6, sharex=True, sharey=True)
    for column, (name, (angle, moved)) in zip(axes.T, views.items(), strict=True):
        images = {"before": z, f"after the {name}": mechanisms.SYMMETRIES[name](z)}
        for ax, (title, image) in zip(column, images.items(), strict=True):
            dots = cloud(ax, image[:, [angle, moved]], z[:, moved], vmin=-2, vmax=2)
            ax.set(title=title, xlabel=f"$z_{{{names[angle]}}}$", ylabel=f"$z_{{{names[moved]}}}$")
    figure.colorbar(dots, ax=axes.ravel().tolist(), label="height before the map", shrink=0.6)
    return figure


def swirled(seed: int) -> Figure:
    """The first sheet of scalar blocks, and its two axes, before and after the swirl."""
    z, label = mechanisms.sample_prior(20_000, make_generator(seed, "swirl"), block_size=1)
    z, lines = z[label == 0], line_space(-3, 3, 1201)[:, None] * torch.eye(6)[:, None]
    figure, axes = panels(1, 2, 3.2, sharex=True, sharey=True)
    maps: dict[str, Callable[[Tensor], Tensor]] = {"before": torch.clone, "after": mechanisms.swirl}
    for ax, (title, h) in zip(axes, maps.items(), strict=True):
        dots = cloud(ax, h(z)[:, [0, 4]], z[:, 4], vmin=-1, vmax=1)
        ax.plot(*h(lines[0])[:, [0, 4]].T, color=style.STYLE, label="the mechanism's axis")
        ax.plot(*h(lines[4])[:, [0, 4]].T, "--", color="black", label="the spine")
        ax.set(title=f"{title} the swirl", xlabel="$z_{G_1}$", xlim=(-1, 2.2), ylim=(-1.1, 1.1))
    axes[0].set_ylabel("$z_{T,1}$")
    figure.colorbar(dots, ax=axes.tolist(), label="height before the map")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def influences(seed: int) -> Figure:
    """The influence of each input block on each output block, on the first sheet."""
    z, label = mechanisms.sample_prior(40_000, make_generator(seed, "influences"))
    figure, axes = panels(1, 4, 2.4, sharey=True)
    for ax, (name, h) in zip(axes, mechanisms.SYMMETRIES.items(), strict=True):
        influence = mechanisms.block_influence(h, z[label == 0])
        ax.imshow(influence, style.SCORE_MAP, vmin=0, vmax=6)
        for i, j in torch.nonzero(influence).tolist():
            weight = "bold" if (i == 2) != (j == 2) else "normal"
            ax.text(j, i, f"{influence[i, j]:.1f}", ha="center", va="center", weight=weight)
        ax.set(title=name, xlabel="input block")
        ax.set_xticks(range(3), _BLOCKS)
        ax.set_yticks(range(3), _BLOCKS)
    axes[0].set_ylabel("output block")
    return figure
