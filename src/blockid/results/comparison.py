"""Our cells beside the published ones, and the one rule that says whether they agree."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from blockid.results import published

__all__ = [
    "COLUMNS",
    "Agreement",
    "Observation",
    "agreement",
    "judge",
    "same_leader",
    "side_by_side",
]

COLUMNS = ["table", "row", "column", "mean", "std", "seeds", "published_mean", "published_std"]


class Observation(NamedTuple):
    """One measured value of a table's cell. ``lower_bound`` marks a value that may be larger."""

    row: str
    column: str
    seed: int
    value: float
    lower_bound: bool = False


def side_by_side(table: str, observations: Iterable[Observation]) -> pd.DataFrame:
    """Summarise observations by cell, in :data:`COLUMNS` and a last column ``lower_bound``.

    ``std`` has one degree of freedom removed, as in the paper, so a single value has none. Every
    published cell has a line, in the paper's order, with ``seeds`` 0 if it was not run.
    """
    ours: dict[tuple[str, str], list[Observation]] = {}
    for observation in observations:
        if observation.value is not None and np.isfinite(observation.value):
            ours.setdefault((observation.row, observation.column), []).append(observation)
    theirs = {
        (row, column): (mean, std)
        for _, row, column, mean, std in published.cells(table).itertuples(index=False)
    }
    lines = []
    for cell in {**theirs, **ours}:
        seen = ours.get(cell, [])
        values = [observation.value for observation in seen]
        mean = np.mean(values) if values else np.nan
        std = np.std(values, ddof=1) if len(values) > 1 else np.nan
        seeds = len({observation.seed for observation in seen})
        bounded = any(observation.lower_bound for observation in seen)
        lines.append((table, *cell, mean, std, seeds, *theirs.get(cell, (np.nan, np.nan)), bounded))
    return pd.DataFrame(lines, columns=[*COLUMNS, "lower_bound"])


def judge(frame: pd.DataFrame) -> pd.DataFrame:
    """Add ``error``, ``decisive`` and ``agrees`` to the cells that both sides have.

    A cell is decisive if the paper has it kept (at least 0.75) or discarded (at most 0.10). It
    agrees if ours is at least 0.5 where kept and below 0.25 where discarded. Class accuracy has a
    chance level of 1/7, so its two bounds for discarding are 0.25 and 0.35.
    """
    both = frame.dropna(subset=["mean", "published_mean"])
    is_class = both["column"] == "class"
    kept = both["published_mean"] >= 0.75
    discarded = both["published_mean"] <= np.where(is_class, 0.25, 0.10)
    ours_low = both["mean"] < np.where(is_class, 0.35, 0.25)
    return both.assign(
        error=(both["mean"] - both["published_mean"]).abs(),
        decisive=kept | discarded,
        agrees=(kept & (both["mean"] >= 0.5)) | (discarded & ours_low),
    )


@dataclass(frozen=True)
class Agreement:
    """How far a table of the first paper is reproduced, by the rule of :func:`judge`."""

    decisive: int
    agreeing: int
    mean_error: float

    @property
    def share(self) -> float:
        """The share of decisive cells that agree."""
        return self.agreeing / self.decisive if self.decisive else float("nan")

    @property
    def holds(self) -> bool:
        """Whether 85% of the decisive cells agree, with a mean error of at most 0.15."""
        return self.share >= 0.85 and self.mean_error <= 0.15


def agreement(frame: pd.DataFrame) -> Agreement:
    """Count the decisive cells that agree, and average the error over all compared cells."""
    cells = judge(frame)
    return Agreement(
        int(cells["decisive"].sum()), int(cells["agrees"].sum()), float(cells["error"].mean())
    )


def same_leader(frame: pd.DataFrame) -> dict[str, bool]:
    """For each published column, whether our best row is among the paper's best.

    The second paper does not give its shifts' ranges, so only rankings can be compared. Rows that
    it does not have are ignored, and a tie of ours with a row that it ranks lower does not count.
    """
    both = frame.dropna(subset=["mean", "published_mean"])

    def best(cells: pd.DataFrame, values: str) -> set[str]:
        return set(cells["row"][np.isclose(cells[values], cells[values].max())])

    return {
        str(column): best(cells, "mean") <= best(cells, "published_mean")
        for column, cells in both.groupby("column", sort=False)
    }
