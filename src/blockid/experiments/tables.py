"""A table is a plan of runs and a rule that reads cells from their records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from blockid.config import Config, check_profile
from blockid.experiments.base import Experiment
from blockid.experiments.inputs import held, on_other_data
from blockid.results.comparison import Observation, side_by_side
from blockid.results.record import Record

__all__ = ["Job", "Reader", "Run", "Table", "TableResult", "from_each"]


class Job(NamedTuple):
    """One run that a table needs, and the row that it serves."""

    experiment: Experiment[Any]
    config: Config
    row: str


class Run(NamedTuple):
    """A finished job."""

    row: str
    record: Record


Reader = Callable[[Sequence[Run]], Iterable[Observation]]


def from_each(cells: Callable[[Record], Mapping[str, Any]]) -> Reader:
    """Read each record alone: ``cells`` gives, by column, one value or a list to be pooled."""

    def read(runs: Sequence[Run]) -> Iterable[Observation]:
        for row, record in runs:
            for column, values in cells(record).items():
                for value in np.atleast_1d(np.asarray(values, dtype=float)):
                    yield Observation(row, column, record.seed, float(value))

    return read


@dataclass(frozen=True, eq=False)
class Table:
    """A table of the book.

    Args:
        name: Its name on the command line. Cells with this name in the published figures are shown
            beside ours.
        title: One line that says what the cells are.
        plan: The jobs of a profile, every row's seed 0 before any seed 1.
        read: Turns the runs that did not diverge into observations.
        caveat: For a profile, what a reader must know wherever the table appears.
        stand_in: Whether a profile replaces the paper's data, so that it is no reproduction.
    """

    name: str
    title: str
    plan: Callable[[str], list[Job]]
    read: Reader
    caveat: Callable[[str], str] = lambda profile: ""
    stand_in: Callable[[str], bool] = lambda profile: False

    def load(
        self, profile: str = "laptop", *, train: bool = False, device: str | torch.device = "auto"
    ) -> "TableResult":
        """Fill the table from stored records; with ``train``, compute the missing ones first."""
        runs, missing = [], []
        with held():
            for job in self.plan(check_profile(profile)):
                experiment, config = job.experiment, job.config
                record = experiment.run(config, device) if train else experiment.lookup(config)
                if record is None:
                    missing.append(job)
                else:
                    runs.append(Run(job.row, record))
        observations = list(self.read([run for run in runs if run.record.status != "diverged"]))
        frame = side_by_side(self.name, observations)
        other_data = any(on_other_data(run.record) for run in runs)
        table = replace(self, stand_in=lambda profile: True) if other_data else self
        return TableResult(table, profile, frame, observations, runs, missing)


@dataclass(frozen=True, eq=False)
class TableResult:
    """A table's cells (see :func:`blockid.results.comparison.side_by_side`) and their sources."""

    table: Table
    profile: str
    frame: pd.DataFrame
    observations: list[Observation]
    runs: list[Run]
    missing: list[Job]

    @property
    def records(self) -> list[Record]:
        """The distinct records behind the table."""
        return list({run.record.key: run.record for run in self.runs}.values())

    def mean(self, row: str, column: str) -> float:
        """Our mean in one cell; NaN if it was not run."""
        cell = self.frame[(self.frame["row"] == row) & (self.frame["column"] == column)]
        return float(cell["mean"].iloc[0]) if len(cell) else float("nan")

    def grid(self, values: str = "mean") -> pd.DataFrame:
        """One quantity, such as ``published_mean``, with the table's rows and columns."""
        wide = self.frame.pivot(index="row", columns="column", values=values)
        return wide.loc[self.frame["row"].unique(), self.frame["column"].unique()]

    def warnings(self) -> list[str]:
        """What must be said beside the cells: the caveat, and missing or failed runs."""
        notes = [self.table.caveat(self.profile)]
        if self.profile == "smoke":
            notes.append("The smoke profile only tests the code: these numbers mean nothing.")
        if other := sum(map(on_other_data, self.records)):
            notes.append(
                f"No reproduction: {other} of {len(self.records)} runs read files that are not the "
                "official ones."
            )
        if self.missing:
            notes.append(
                f"{len(self.missing)} of {len(self.missing) + len(self.runs)} runs have no record; "
                f"`blockid sweep {self.table.name} --profile {self.profile}` computes them."
            )
        for status, fate in (("diverged", "left out of"), ("collapsed", "counted in")):
            failed = [f"{r} (seed {rec.seed})" for r, rec in self.runs if rec.status == status]
            if failed:
                notes.append(f"{status.capitalize()}, and {fate} the means: {', '.join(failed)}.")
        return [note for note in notes if note]
