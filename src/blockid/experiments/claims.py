"""A paper's claim in words, made into a number and a bound that can be read from tables."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from blockid.experiments.tables import TableResult

__all__ = ["Answer", "Claim", "Finding", "Loader", "Untested", "cells", "located"]

Loader = Callable[[str], TableResult]
#: What a predicate says of one set of cells. A status takes several seeds to agree.
Answer = Literal["holds", "fails", "not run"]


def cells(
    grid: pd.DataFrame, rows: Sequence[str], columns: str | Sequence[str]
) -> NDArray[np.float64]:
    """Cells as an array, whose reductions keep a NaN where those of pandas would skip it."""
    chosen = columns if isinstance(columns, str) else list(columns)
    return np.asarray(grid.loc[list(rows), chosen], dtype=float)


class Finding(NamedTuple):
    """A claim's number on one set of cells, and what follows from it."""

    value: float
    verdict: Answer


@dataclass(frozen=True)
class Claim:
    """A predicate on tables, which can be put to our cells or to the published ones.

    :func:`blockid.experiments.assessment.assess` gives its status, seed by seed.

    Args:
        statement: The claim, in our words. It must make sense with nothing around it.
        tables: The names of the tables that it reads. The paper draws it from the last.
        quantity: What ``measure`` computes.
        measure: Takes one data frame of cells for each table. Missing cells must give NaN.
        at_least: The claim holds if the quantity is this or more ...
        below: ... or, if this is given instead, less than this.
        rows: The rows that it reads, if the table's others have another method or other data.
        where: The part of the paper that makes the claim.
        place: The section of the book that takes it up, as ``chapter#anchor``.
        erratum: The anchor of the section of the errata that concerns it.
        ours: Whether it is a test of our own, which the paper does not state.
        main: Whether it is among the few that the scoreboard opens with.
    """

    statement: str
    tables: tuple[str, ...]
    quantity: str
    measure: Callable[..., float]
    at_least: float = -math.inf
    below: float = math.inf
    rows: tuple[str, ...] = ()
    where: str = ""
    place: str = ""
    erratum: str = ""
    ours: bool = False
    main: bool = False

    @property
    def test(self) -> str:
        """The predicate in words."""
        bound = f"≥ {self.at_least:g}" if self.below == math.inf else f"< {self.below:g}"
        return f"{self.quantity} {bound}"

    def admits(self, value: float) -> bool:
        """Whether a value of the quantity is on the claim's side of the bound."""
        return self.at_least <= value < self.below

    def read(self, results: Sequence[TableResult], grids: Sequence[pd.DataFrame]) -> float:
        """The quantity on one grid of each table; NaN if a cell that it needs has no value.

        A row or column that a complete table lacks is a mistake in the claim, and a ``KeyError``.
        """
        try:
            return float(self.measure(*grids))
        except KeyError:
            if all(map(_has_every_cell, results)):
                raise
            return math.nan

    def evaluate(self, load: Loader, values: str = "mean") -> Finding:
        """Apply the predicate to our ``mean``, or to the ``published_mean``.

        A mean that includes a lower bound counts as missing.
        """
        results = [load(name) for name in self.tables]
        grids = [result.grid(values) for result in results]
        if values == "mean":
            bounds = (result.grid("lower_bound").eq(True) for result in results)
            grids = [grid.mask(bound) for grid, bound in zip(grids, bounds, strict=True)]
        value = self.read(results, grids)
        if math.isnan(value):
            return Finding(value, "not run")
        return Finding(value, "holds" if self.admits(value) else "fails")


def _has_every_cell(result: TableResult) -> bool:
    """A table with no published cells has only those that were run, and ``smoke`` runs few."""
    sound = all(run.record.status != "diverged" for run in result.runs)
    return bool(result.observations) and sound and not result.missing and result.profile != "smoke"


def located(where: str, place: str, *claims: Claim) -> list[Claim]:
    """The claims of one part of a paper, with a place in the book for those that name none."""
    return [dataclasses.replace(c, where=where, place=c.place or place) for c in claims]


class Untested(NamedTuple):
    """A claim that no table of ours can decide, and the reason."""

    statement: str
    where: str
    place: str
    reason: str
