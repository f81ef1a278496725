"""What the chapters read from the image experiments' records, besides the tables' cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from blockid.data.causal3dident import FACTORS
from blockid.experiments.tables import TableResult
from blockid.papers.content_style.images.tables import POOLED
from blockid.results import published

__all__ = [
    "batch_ends",
    "by_batch_and_temperature",
    "by_seed",
    "control_scores",
    "each_run",
    "overtaking_step",
    "rungs",
]

_HUES = ("background_hue", "object_hue", "spotlight_hue")


def control_scores(controls: TableResult, row: str) -> pd.Series:
    """One row of a table of controls, with the pooled columns of Table 1 added."""
    scores = {column: controls.mean(row, column) for column in controls.frame["column"]}
    for pooled, axes in POOLED.items():
        scores[pooled] = float(np.mean([controls.mean(row, axis) for axis in axes]))
    return pd.Series(scores)


def by_seed(result: TableResult, rows: Sequence[str], column: str) -> pd.Series:
    """Every seed's score in some cells of a column."""
    chosen = (o.value for o in result.observations if o.row in rows and o.column == column)
    return pd.Series(chosen, dtype=float)


def by_batch_and_temperature(result: TableResult, part: str) -> pd.DataFrame:
    """The mean score of the factors with ``part`` in their name; the hottest column is first."""
    runs = [
        (
            record.config["batch_size"],
            record.config["temperature"],
            np.mean([score for name, score in record.scores["output"].items() if part in name]),
        )
        for record in result.records
        if record.scores
    ]
    frame = pd.DataFrame(runs, columns=["batch", "temperature", "score"])
    return frame.groupby(["batch", "temperature"])["score"].mean().unstack().iloc[:, ::-1]


def each_run(result: TableResult) -> pd.DataFrame:
    """A row for each run: its settings, its scores and, on true latents, the ``drift``."""
    settings = ["views", "jitter", "class_scale", "batch_size", "temperature", "seed"]
    rows = [r.config | r.details | r.scores["output"] for r in result.records if r.scores]
    return pd.DataFrame(rows, columns=[*settings, "drift", "class", *FACTORS])


def batch_ends(runs: pd.DataFrame, *temperatures: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows of :func:`each_run` at these temperatures: with the smallest batch, and the largest."""
    chosen, sizes = runs[runs["temperature"].isin(temperatures)], runs["batch_size"]
    return chosen[chosen["batch_size"] == sizes.min()], chosen[chosen["batch_size"] == sizes.max()]


def rungs(ladder: TableResult) -> pd.DataFrame:
    """A row for each run, with its mean ``error`` from the paper's row.

    ``minutes`` is the median of its rung, since the first run at a size also renders the images.
    """
    paper = published.cells("content-style/table-6").set_index(["row", "column"])["mean"]
    rows = []
    for row, record in ladder.runs:
        if scores := record.scores.get("output"):
            error = (pd.Series(scores, dtype=float) - paper[record.config["views"]]).abs().mean()
            cost = {"minutes": record.cpu_seconds / 60, "error": error}
            rows.append(dict(zip(("method", "rung"), row.split(", "), strict=True)) | cost | scores)
    runs = pd.DataFrame(rows, columns=["method", "rung", "minutes", "error", "class", *FACTORS])
    return runs.assign(minutes=runs.groupby(["method", "rung"])["minutes"].transform("median"))


def overtaking_step(result: TableResult) -> str:
    """A phrase that says from which probe on the class scores above every hue."""
    if not result.records:
        return "has not been measured"
    curves = result.records[0].curves
    probed = pd.DataFrame({name: curves.get(name, []) for name in ("probe_step", "class", *_HUES)})
    ahead = probed["class"] > probed[list(_HUES)].max(axis=1)
    stays = ahead[::-1].cummin()[::-1]
    if not stays.any():
        return "is not reached"
    return f"comes by step {probed['probe_step'][stays].iloc[0]:,.0f}"
