"""Pictures of the Darmois construction in two dimensions, each framed by its map's bounds."""

from collections.abc import Mapping
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from torch import Tensor

from blockid.errors import UserError
from blockid.report import style
from blockid.report.panels import cloud, line_space, panels, unit_square
from blockid.report.widgets import Chooser, Select, Slider, chooser
from blockid.theory.darmois import DarmoisMap
from blockid.theory.darmois.examples import mixed_sources, rotation_matrix
from blockid.theory.measures import jacobian
from blockid.training.seeding import make_generator

__all__ = ["explorer", "ica", "jacobian_entries", "quantile_grids", "steps"]

_PIXELS = 90


def _grid_lines(positions: Tensor, along: Tensor) -> Tensor:
    """Vertical lines, then horizontal ones, with shape ``(lines, points, 2)``."""
    vertical = torch.stack(torch.meshgrid(positions, along, indexing="ij"), dim=-1)
    return torch.cat([vertical, vertical.flip(-1)])


def _box(d: DarmoisMap) -> Tensor:
    if d.dim != 2:
        raise UserError(f"only a map of two coordinates can be drawn, and this one has {d.dim}")
    return d.bounds


def _pixels(box: Tensor) -> Tensor:
    """The centres of the pixels of an image of the box, row by row from the bottom."""
    axis = (line_space(0, _PIXELS - 1, _PIXELS) + 0.5) / _PIXELS
    return torch.lerp(box[:, 0], box[:, 1], torch.cartesian_prod(axis, axis).flip(-1))


def _draw_image(ax: Axes, values: Tensor, box: Tensor, colours: str, **look: Any) -> AxesImage:
    ax.set(xlim=box[0].tolist(), ylim=box[1].tolist(), box_aspect=1)
    look |= {"extent": box.flatten().tolist(), "origin": "lower", "aspect": "auto"}
    return ax.imshow(values.reshape(_PIXELS, _PIXELS).numpy(), colours, **look)


def _draw_lines(ax: Axes, lines: Tensor, width: float) -> None:
    for family, colour in zip(lines.chunk(2), (style.CONTENT, style.STYLE), strict=True):
        ax.add_collection(LineCollection(list(family.numpy()), colors=colour, linewidths=width))


def _draw_warp(ax: Axes, d: DarmoisMap, box: Tensor, samples: Tensor, progress: float) -> None:
    """Coordinate 1 moves as ``progress`` goes from 0 to 1, and coordinate 2 from 1 to 2."""
    share = (progress - torch.arange(2)).clamp(0, 1).double()
    low, high = box.T

    def move(c: Tensor) -> Tensor:
        return torch.lerp((c - low) / (high - low), d(c), share)

    lines = torch.lerp(low, high, _grid_lines(line_space(0, 1, 13), line_space(0, 1, 121)))
    _draw_lines(ax, move(lines.reshape(-1, 2)).reshape(lines.shape), 0.7)
    cloud(ax, move(samples), "black", s=2.5, zorder=3)
    unit_square(ax)


def steps(d: DarmoisMap, samples: Tensor) -> Figure:
    """A grid and a sample before the map, after its first coordinate, and after both."""
    box = _box(d)
    figure, axes = panels(1, 3, 2.9)
    stages = [
        ("the density", "$c_1$", "$c_2$"),
        ("step 1: flatten $c_1$", "$d_1$", "$c_2$"),
        ("step 2: flatten each column", "$d_1$", "$d_2$"),
    ]
    for progress, (ax, (title, x, y)) in enumerate(zip(axes, stages, strict=True)):
        _draw_warp(ax, d, box, samples, progress)
        ax.set(title=title, xlabel=x, ylabel=y)
        for axis, ends in [(ax.xaxis, box[0]), (ax.yaxis, box[1])][progress:]:
            axis.set_ticklabels([f"{end:.3g}" for end in ends])
    return figure


def explorer(maps: Mapping[str, DarmoisMap], seed: int, frames_per_step: int = 4) -> Chooser:
    """A slider that carries each density through its map, one coordinate after the other."""
    levels = torch.rand(1200, 2, generator=make_generator(seed, "explorer"))
    boxes = {name: _box(d) for name, d in maps.items()}
    samples = {name: d.inverse(levels) for name, d in maps.items()}

    def draw(name: str, progress: float) -> Figure:
        figure = Figure(figsize=(3.6, 3.6))
        figure.set_layout_engine("none")
        ax = figure.add_axes((0.01, 0.01, 0.98, 0.98))
        _draw_warp(ax, maps[name], boxes[name], samples[name], progress)
        ax.set_axis_off()
        return figure

    return chooser(
        draw,
        Select("Density", maps),
        Slider("Coordinates done", line_space(0, 2, 2 * frames_per_step + 1).tolist(), start=1.0),
        alt="A grid and a cloud of points, stretched first sideways and then vertically until the "
        "points fill a square evenly.",
        caption="Move through the map. Points slide sideways until the first coordinate is done, "
        "then up and down. Vertical lines stay vertical throughout.",
    )


def jacobian_entries(d: DarmoisMap) -> Figure:
    """The four entries of the Jacobian over the plane, and their determinant."""
    box = _box(d)
    derivative = jacobian(d, _pixels(box))
    figure = Figure(figsize=(style.WIDTH, 3.8), layout="constrained")
    axes = figure.subplot_mosaic([["11", "12", "det", "det"], ["21", "22", "det", "det"]])
    limit = float(derivative.abs().max())
    for i, j in [(1, 1), (1, 2), (2, 1), (2, 2)]:
        ax = axes[f"{i}{j}"]
        entry = derivative[..., i - 1, j - 1]
        image = _draw_image(ax, entry, box, style.DIFFERENCE_MAP, vmin=-limit, vmax=limit)
        ax.set(title=f"$\\partial d_{i} / \\partial c_{j}$", xticks=[], yticks=[])
    x, y = box.mean(dim=1).tolist()
    axes["12"].text(x, y, f"largest: {derivative[:, 0, 1].abs().max():g}", ha="center")
    figure.colorbar(image, ax=[axes["12"], axes["22"]], shrink=0.8)
    image = _draw_image(axes["det"], derivative.det(), box, style.SCORE_MAP)
    axes["det"].set(title="$\\det Dd$, by autograd", xlabel="$c_1$", ylabel="$c_2$")
    figure.colorbar(image, ax=axes["det"], shrink=0.8)
    return figure


def quantile_grids(maps: Mapping[str, DarmoisMap]) -> Figure:
    """Each density under the curves that its map sends to a regular grid of equal-mass cells."""
    figure, axes = panels(1, len(maps), min(3.5, 0.6 + style.WIDTH / len(maps)))
    lines = _grid_lines(line_space(1 / 8, 7 / 8, 7), line_space(-3, 3, 80).erf() / 2.004 + 0.5)
    for ax, (title, d) in zip(axes, maps.items(), strict=True):
        box = _box(d)
        density = d.log_det(_pixels(box)).exp()
        _draw_image(ax, density, box, "Greys", vmax=1.8 * density.max())
        _draw_lines(ax, d.inverse(lines.reshape(-1, 2)).reshape(lines.shape), 1.0)
        ax.set(title=title, xlabel="$c_1$")
    axes[0].set_ylabel("$c_2$")
    return figure


def ica(seed: int) -> Figure:
    """Two explanations of one data set by independent components, coloured by a true source."""
    degrees = 45.0
    d = mixed_sources(degrees)
    x = d.sample(3000, make_generator(seed, "ica"))
    sources = x @ rotation_matrix(degrees)
    figure, axes = panels(1, 3, 2.7)
    for ax, points in zip(axes, (mixed_sources(0)(sources), x, d(x)), strict=True):
        dots = cloud(ax, points, sources[:, 0])
    unit_square(axes[0], title="true sources, made uniform", xlabel="source 1", ylabel="source 2")
    axes[1].set(title="observations", xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    unit_square(axes[2], title="Darmois components", xlabel="$d_1$", ylabel="$d_2$")
    figure.colorbar(dots, ax=axes[2], label="source 1", shrink=0.8)
    return figure
