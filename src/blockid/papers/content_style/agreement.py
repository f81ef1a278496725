"""When a table of scores agrees with the paper's, and how little it takes to seem to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from blockid.experiments.claims import Loader
from blockid.experiments.paper import Rule
from blockid.experiments.registry import get_table
from blockid.experiments.tables import TableResult
from blockid.papers.content_style.images.tables import POOLED

__all__ = [
    "RULE",
    "Agreement",
    "agreement",
    "agreement_frame",
    "beside_baselines",
    "disagreements",
    "judge",
]

MEAN_ERROR, FAR = 0.10, 0.3

# For each table, where the same probe's scores of an untrained network are: a table and its row.
_UNTRAINED = {
    **{f"table-{number}": ("image-controls", "untrained") for number in (1, 6, 10, 11)},
    "table-7": ("image-controls", "untrained:output_linear"),
    "table-8": ("image-controls", "untrained:intermediate"),
    "table-9": ("image-controls", "untrained:intermediate_linear"),
    **{f"table-{number}": ("mpi3d-controls", "untrained") for number in (12, 13)},
}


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
    """How close our cells are to the published ones.

    Args:
        decisive: The cells that are decisive, by :func:`judge`.
        agreeing: Those of them that agree. A table of zeros gets most, so this decides nothing.
        mean_error: The mean distance between our cells and the paper's.
        cells: How many cells both sides have.
        far: Those of them that are off by over 0.3.
        largest_error: The greatest distance.
    """

    decisive: int
    agreeing: int
    mean_error: float
    cells: int = 0
    far: int = 0
    largest_error: float = math.nan

    @property
    def share(self) -> float:
        """The share of decisive cells that agree."""
        return self.agreeing / self.decisive if self.decisive else math.nan

    @property
    def holds(self) -> bool:
        """Whether the mean error is at most 0.10, and at most a tenth of the cells are far off."""
        return self.mean_error <= MEAN_ERROR and 10 * self.far <= self.cells


def agreement(frame: pd.DataFrame) -> Agreement:
    """Compare the cells that both sides have."""
    cells = judge(frame)
    error = cells["error"].round(9)
    return Agreement(
        decisive=int(cells["decisive"].sum()),
        agreeing=int(cells["agrees"].sum()),
        mean_error=round(float(error.mean()), 9),
        cells=len(cells),
        far=int((error > FAR).sum()),
        largest_error=float(error.max()),
    )


def beside_baselines(result: TableResult, load: Loader) -> dict[str, Agreement]:
    """The agreement of ``ours``, of an ``untrained network`` if run, and of ``all zeros``."""
    frame = result.frame.dropna(subset="mean")
    means = {"ours": frame["mean"], "untrained network": _untrained(result, load), "all zeros": 0.0}
    found = {name: agreement(frame.assign(mean=values)) for name, values in means.items()}
    return {name: one for name, one in found.items() if one.cells}


def _untrained(result: TableResult, load: Loader) -> "pd.Series[float] | float":
    """The untrained network's score in each cell of ours."""
    name, frame = result.table.name.removeprefix("content-style/"), result.frame
    frame = frame.dropna(subset="mean")
    if name == "section-5.1":
        controls = load("content-style/numerical-controls")
        scores = [controls.mean(r, f"untrained_{c}") for r, c in frame[["row", "column"]].values]
        return pd.Series(scores, frame.index, float)
    if name not in _UNTRAINED:
        return math.nan
    table, row = _UNTRAINED[name]
    controls = load(f"content-style/{table}")
    by_column = {
        column: np.mean([controls.mean(row, axis) for axis in POOLED.get(column, [column])])
        for column in frame["column"].unique()
    }
    return frame["column"].map(by_column).astype(float)


def _load(profile: str, table: str) -> TableResult:
    return get_table(table).load(profile)


def agreement_frame(results: Iterable[TableResult], load: Loader | None = None) -> pd.DataFrame:
    """For each table, the figures of the rule for our means and for the two baselines."""
    rows = {}
    for result in results:
        name = result.table.name.rpartition("/")[2].replace("-", " ").capitalize()
        stored = load or partial(_load, result.profile)
        for source, found in beside_baselines(result, stored).items():
            rows[f"{name}: {source}"] = {
                "mean error": found.mean_error,
                f"cells off by over {FAR}": f"{found.far} of {found.cells}",
                "decisive cells that agree": f"{found.agreeing} of {found.decisive}",
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def disagreements(result: TableResult) -> pd.DataFrame:
    """The decisive cells on which we and the paper differ."""
    cells = judge(result.frame)
    wrong = cells[cells["decisive"] & ~cells["agrees"]]
    names = {"row": "views", "column": "factor", "mean": "ours", "published_mean": "published"}
    return wrong[list(names)].rename(columns=names).reset_index(drop=True)


def _describe(result: TableResult, load: Loader) -> str:
    found = beside_baselines(result, load)
    ours = found.pop("ours")
    others = "; ".join(f"{name}: {a.mean_error:.2f} and {a.far}" for name, a in found.items())
    return (
        f"Mean error {ours.mean_error:.3f}, with {ours.far} of {ours.cells} cells off by over "
        f"{FAR} ({others}). The largest gap is {ours.largest_error:.2f}."
    )


RULE = Rule(
    f"A table agrees if its mean error is at most {MEAN_ERROR:.2f}, no more than a tenth of its "
    f"cells are off by over {FAR}, and no claim that the paper draws from it differs.",
    lambda cells: agreement(cells).holds,
    _describe,
)
