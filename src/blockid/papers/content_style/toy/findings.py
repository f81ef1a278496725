"""Reading the stored runs on the toy process: which identify content, and which merge it."""

import math

import pandas as pd

from blockid.experiments.tables import TableResult
from blockid.papers.content_style.toy.invertible import CONTENT_KEPT, STYLE_DROPPED

__all__ = ["MERGING", "identifying_seeds", "landing_counts", "landing_frame", "span"]

#: A run with a higher collision rate counts as merging contents.
MERGING = 0.1

_SCORES = ["collisions", "content", "style", "alignment", "entropy", "folded"]


def identifying_seeds(result: TableResult, row: str) -> int:
    """How many of a row's runs keep content and drop style, by the bounds of the checks."""
    runs = [record.scores for name, record in result.runs if name == row and record.scores]
    return sum(run["content"] >= CONTENT_KEPT and run["style"] <= STYLE_DROPPED for run in runs)


def landing_frame(result: TableResult) -> pd.DataFrame:
    """One row a run: its ``start``, ``law``, ``objective``, scores, and the theorem's ``loss``."""
    rows = [
        [*row.replace(" start", "").split(", "), *(record.scores[name] for name in _SCORES)]
        for row, record in result.runs
        if record.scores
    ]
    frame = pd.DataFrame(rows, columns=["start", "law", "objective", *_SCORES])
    return frame.assign(loss=frame["alignment"] - frame["entropy"])


def landing_counts(result: TableResult) -> dict[str, float]:
    """For each kind of start: its runs, how many merge contents, and the highest collision rate."""
    frame = landing_frame(result)
    counts: dict[str, float] = {}
    for start in ("random", "planted"):
        rates = frame.loc[frame["start"] == start, "collisions"].tolist()
        counts[f"{start}_runs"] = len(rates)
        counts[f"{start}_merging"] = sum(rate > MERGING for rate in rates)
        counts[f"{start}_highest"] = max(rates, default=math.nan)
    return counts


def span(values: pd.Series, digits: int = 2) -> str:
    """The range of some runs' values, in words.

    >>> span(pd.Series([0.214, 0.124]))
    '0.12 to 0.21'
    """
    return f"{values.min():.{digits}f} to {values.max():.{digits}f}" if len(values) else "not run"
