"""Our cells beside the published ones. Whether they agree is for each paper's own rule."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from blockid.results import published

__all__ = ["COLUMNS", "Observation", "one_seed", "side_by_side"]

COLUMNS = ["table", "row", "column", "mean", "std", "seeds", "published_mean", "published_std"]
COLUMNS += ["lower_bound"]


class Observation(NamedTuple):
    """One measured value of a table's cell. ``lower_bound`` marks a value that may be larger."""

    row: str
    column: str
    seed: int
    value: float
    lower_bound: bool = False


def side_by_side(table: str, observations: Iterable[Observation]) -> pd.DataFrame:
    """Summarise observations by cell, in :data:`COLUMNS`.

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
    return pd.DataFrame(lines, columns=COLUMNS)


def one_seed(frame: pd.DataFrame, observations: Iterable[Observation], seed: int) -> pd.DataFrame:
    """The lines of a :func:`side_by_side` frame, filled from the observations of one seed."""
    own = side_by_side("", (o for o in observations if o.seed == seed))
    own = own.set_index(["row", "column"]).reindex(frame.set_index(["row", "column"]).index)
    return frame.assign(
        mean=own["mean"].to_numpy(float),
        std=own["std"].to_numpy(float),
        seeds=own["seeds"].eq(1).to_numpy(int),
        lower_bound=own["lower_bound"].eq(True).to_numpy(),
    )
