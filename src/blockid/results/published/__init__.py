"""Every table cell of the two papers, as their authors published it.

``content_style.csv`` is from von Kügelgen, Sharma, Gresele, Brendel, Schölkopf, Besserve and
Locatello (NeurIPS 2021): means and standard deviations over three seeds. ``mechanisms.csv`` is from
Wang, Nahrstedt and Koyejo (CLeaR 2022): the best of three runs, with no spread.
"""

import functools
from importlib import resources

import pandas as pd

__all__ = ["cells", "value"]


@functools.cache
def _all_cells() -> pd.DataFrame:
    frames = []
    for paper in ("content_style", "mechanisms"):
        with (resources.files(__name__) / f"{paper}.csv").open(encoding="utf-8") as file:
            frame = pd.read_csv(file)
        frames.append(frame.assign(table=paper.replace("_", "-") + "/" + frame["table"]))
    return pd.concat(frames, ignore_index=True)


def cells(table: str | None = None) -> pd.DataFrame:
    """Columns ``table, row, column, mean, std`` of one table, or of all."""
    frame = _all_cells()
    return frame.copy() if table is None else frame[frame["table"] == table].copy()


def value(table: str, row: str, column: str) -> float:
    """One published mean.

    >>> value("content-style/section-5.1", "causal", "content")
    0.99
    """
    return float(cells(table).set_index(["row", "column"])["mean"][row, column])
