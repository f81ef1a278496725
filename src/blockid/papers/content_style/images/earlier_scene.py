"""The Barlow Twins records that version 0.1.0 shipped, shown until today's scene has its own.

They were made on a less faithful scene, so no experiment returns them. But a ``laptop`` table whose
runs are not all there falls back on them, whole and labelled. They are found by their revision, so
profiles and plans are free to change.

When both tables have new records, delete this module, its tests, the call of `until_replaced`,
the old records, and the sentences in the README and the chapter that name version 0.1.0.
"""

import os
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from blockid.experiments.base import Experiment
from blockid.experiments.tables import Job, Table, TableResult
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.results import store
from blockid.results.record import Record

__all__ = ["LABEL", "until_replaced"]

LABEL = "made on the earlier, less faithful scene of version 0.1.0"


@cache
def _shipped(folder: Path) -> list[Record]:
    records = [store.read(path) for path in sorted(folder.glob("*.json"))]
    return [
        record.model_copy(update={"details": record.details | {"caveat": LABEL}})
        for record in records
        if record.revision == 1
    ]


@dataclass(frozen=True, eq=False)
class _Stored(Experiment[Any]):
    """Stands for an experiment in one job of a table that is only ever read."""

    record: Record | None = None

    def lookup(self, config: Any) -> Record | None:
        return self.record


def _jobs(table: Table) -> list[Job]:
    """The earlier runs that have the views, the weight and the seed of a planned one."""

    def identity(config: dict[str, Any]) -> tuple[Any, ...]:
        return config["views"], config["redundancy_weight"], config["seed"]

    name, config, jobs = EXPERIMENT.name, EXPERIMENT.config, []
    records = {identity(record.config): record for record in _shipped(store.shipped_store() / name)}
    for job in table.plan("laptop"):
        if record := records.get(identity(job.config.model_dump())):
            stored = _Stored(name, record.revision, config, {}, EXPERIMENT.compute, record=record)
            jobs.append(Job(stored, config.model_validate(record.config), job.row))
    return jobs


class _WithFallback(Table):
    def load(self, profile: str = "laptop", **options: Any) -> TableResult:
        result = super().load(profile, **options)
        hidden = os.environ.get("BLOCKID_SHIPPED") == "0"
        if profile != "laptop" or not result.missing or hidden or not (jobs := _jobs(self)):
            return result
        note = (
            f"Reduced runs of a small network, with a guide head that the paper lacks. They were "
            f"{LABEL}, and stand in until today's scene has all of its own "
            f"({len(result.runs)} of {len(result.runs) + len(result.missing)} so far); "
            f"`blockid sweep {self.name}` computes those."
        )
        return Table.load(replace(self, plan=lambda _: jobs, caveat=lambda _: note), profile)


def until_replaced(table: Table) -> Table:
    """The same table, showing the earlier scene's records while its own are incomplete."""
    return _WithFallback(**{field.name: getattr(table, field.name) for field in fields(table)})
