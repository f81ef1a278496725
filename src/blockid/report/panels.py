"""Small helpers that the figures of several chapters share."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from blockid.experiments.tables import TableResult
from blockid.report import style
from blockid.results.record import Record

__all__ = [
    "cell_values",
    "cloud",
    "drawn_runs",
    "line_space",
    "panels",
    "placeholder",
    "unit_square",
]


def panels(rows: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, NDArray[Any]]:
    """A figure as wide as the book's column, and its axes: a vector if there is one row."""
    figure = Figure(figsize=(style.WIDTH, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    return figure, axes[0] if rows == 1 else axes


def placeholder() -> Figure:
    """What stands where a figure has nothing to draw."""
    figure = Figure(figsize=(style.WIDTH, 0.6))
    message = "This profile has no record of that run."
    figure.text(0.5, 0.5, message, ha="center", va="center", color=style.CONTROL)
    return figure


def cloud(axes: Axes, points: ArrayLike | Tensor, colour: Any, **options: Any) -> Any:
    """Scatter ``(N, 2)`` points in one colour, or coloured by a value for each."""
    x, y = np.asarray(points, dtype=float).T
    colour = colour if isinstance(colour, str) else np.asarray(colour, dtype=float)
    options = {"s": 4, "linewidths": 0, **options}
    return axes.scatter(x, y, c=colour, **options)


def unit_square(axes: Axes, **labels: Any) -> None:
    """Frame the unit square, in which codes live."""
    limits = (-0.02, 1.02)
    axes.set(xlim=limits, ylim=limits, xticks=[0, 1], yticks=[0, 1], aspect="equal", **labels)


def line_space(low: float, high: float, points: int = 201) -> Tensor:
    """Evenly spaced numbers in double precision."""
    return torch.linspace(low, high, points, dtype=torch.float64)


def drawn_runs(result: TableResult) -> dict[str, Record]:
    """For each row of a table, the run that kept its latents and codes."""
    return {row: record for row, record in result.runs if record.files}


def cell_values(result: TableResult, row: str, column: str) -> pd.Series:
    """Every seed's value in one cell of a table; empty if it was not run."""
    cells = [cell for cell in result.observations if (cell.row, cell.column) == (row, column)]
    return pd.Series([cell.value for cell in cells], dtype=float)
