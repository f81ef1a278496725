"""Every table cell that the papers publish: the ``published.csv`` of each paper's package."""

import functools

import pandas as pd

from blockid.discovery import paper_folders

__all__ = ["cells", "value"]


@functools.cache
def _all_cells() -> pd.DataFrame:
    files = (folder / "published.csv" for folder in paper_folders())
    return pd.concat([pd.read_csv(file) for file in files if file.is_file()], ignore_index=True)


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
