"""A paper's claim in words, made into a number and a bound that can be read from tables."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockid.experiments.tables import TableResult

__all__ = ["Claim", "Finding", "Loader", "Verdict", "cells"]

Loader = Callable[[str], TableResult]
Verdict = Literal["holds", "fails", "not run"]


def cells(
    grid: pd.DataFrame, rows: Sequence[str], columns: str | Sequence[str]
) -> NDArray[np.float64]:
    """Cells as an array, whose reductions keep a NaN where those of pandas would skip it."""
    chosen = columns if isinstance(columns, str) else list(columns)
    return np.asarray(grid.loc[list(rows), chosen], dtype=float)


class Finding(NamedTuple):
    """A claim's number and what follows from it."""

    value: float
    verdict: Verdict


@dataclass(frozen=True)
class Claim:
    """A predicate on tables, which can be put to our cells or to the published ones.

    Args:
        statement: The claim, in our words.
        tables: The names of the tables that it reads.
        quantity: What ``measure`` computes.
        measure: Takes one data frame of means for each table. Missing cells must give NaN.
        at_least: The claim holds if the quantity is this or more ...
        below: ... or, if this is given instead, less than this.
    """

    statement: str
    tables: tuple[str, ...]
    quantity: str
    measure: Callable[..., float]
    at_least: float = -math.inf
    below: float = math.inf

    @property
    def test(self) -> str:
        """The predicate in words."""
        bound = f"≥ {self.at_least:g}" if self.below == math.inf else f"< {self.below:g}"
        return f"{self.quantity} {bound}"

    def evaluate(self, load: Loader, values: str = "mean") -> Finding:
        """Apply the predicate to our ``mean``, or to the ``published_mean``."""
        try:
            value = float(self.measure(*(load(name).grid(values) for name in self.tables)))
        except KeyError:  # a table with no published cells has only the cells that were run
            value = math.nan
        if math.isnan(value):
            return Finding(value, "not run")
        return Finding(value, "holds" if self.at_least <= value < self.below else "fails")
