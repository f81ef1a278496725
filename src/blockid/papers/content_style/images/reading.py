"""What the chapters read from the image experiments' records, besides the tables' cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from blockid.data.causal3dident import FACTORS
from blockid.experiments.tables import TableResult
from blockid.papers.content_style.images.tables import POOLED
from blockid.results import published
from blockid.results.record import Record

__all__ = [
    "batch_ends",
    "by_batch_and_temperature",
    "by_seed",
    "control_scores",
    "curves",
    "each_run",
    "highest_hue",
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


def highest_hue(result: TableResult, row: str) -> float:
    """The highest score of any hue in a row, in any seed."""
    return float(pd.concat([by_seed(result, [row], hue) for hue in _HUES]).max())


def curves(result: TableResult, row: str) -> pd.DataFrame:
    """The class and the hues by step, through a row's first run; empty if it has none."""
    found = next((record.curves for name, record in result.runs if name == row), {})
    names = ("probe_step", "class", *_HUES)
    frame = pd.DataFrame({name: found.get(name, []) for name in names}, dtype=float)
    return frame.set_index("probe_step")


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


def _pixels(record: Record) -> float:
    config = record.config
    views = config["steps"] * config["batch_size"] * config["views_per_image"]
    return float(views * (config["view_size"] or config["image_size"]) ** 2)


def rungs(ladder: TableResult) -> pd.DataFrame:
    """A row for each run, with its mean ``error`` from the paper's row.

    ``pixels`` counts those of all its views, a cost that is the same on every machine. ``minutes``
    is the median of its rung, since the first run at a size also renders the images.
    """
    paper = published.cells("content-style/table-6").set_index(["row", "column"])["mean"]
    rows = []
    for row, record in ladder.runs:
        if scores := record.scores.get("output"):
            error = (pd.Series(scores, dtype=float) - paper[record.config["views"]]).abs().mean()
            cost = {"pixels": _pixels(record), "minutes": record.cpu_seconds / 60, "error": error}
            rows.append(dict(zip(("method", "rung"), row.split(", "), strict=True)) | cost | scores)
    columns = ["method", "rung", "pixels", "minutes", "error", "class", *FACTORS]
    runs = pd.DataFrame(rows, columns=columns)
    return runs.assign(minutes=runs.groupby(["method", "rung"])["minutes"].transform("median"))


def overtaking_step(result: TableResult) -> str:
    """A phrase that says from which probe on the class scores above every hue."""
    if not result.records:
        return "has not been measured"
    probed = curves(result, result.runs[0].row)
    ahead = probed["class"] > probed[list(_HUES)].max(axis=1)
    stays = ahead[::-1].cummin()[::-1]
    if not stays.any():
        return "is not reached"
    return f"comes by step {probed.index[stays][0]:,.0f}"
