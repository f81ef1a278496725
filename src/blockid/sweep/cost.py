"""What the runs of a sweep are likely to cost, judged by the records that exist."""

import contextlib
import math
from collections.abc import Iterable
from typing import NamedTuple

from blockid.config import PROFILES
from blockid.errors import UserError
from blockid.experiments.tables import Job
from blockid.results import store
from blockid.results.record import Record

__all__ = ["Cost", "estimate"]

_WORK = ("steps", "batch_size")
_FAIR_SCALE = 5  # set-up and scoring do not scale with the work, which tells beyond this factor


class Cost(NamedTuple):
    """A job's likely time, on the hardware of the record that it was judged by."""

    seconds: float
    hardware: str
    #: The record is of a very different size, so the figure can be far out.
    rough: bool


def estimate(jobs: Iterable[Job], device_type: str = "cpu") -> list[Cost | None]:
    """Scale the time of each job's most similar record by steps and batch size.

    A job whose experiment has no record at all gets ``None``.
    """
    records: dict[str, list[Record]] = {}
    costs = []
    for job in jobs:
        name = job.experiment.name
        if name not in records:
            records[name] = _finished_records(name)
        costs.append(_cost(job, records[name], device_type) if records[name] else None)
    return costs


def _finished_records(experiment: str) -> list[Record]:
    records = []
    for folder in dict.fromkeys([*store.stores(), store.shipped_store()]):
        for path in sorted((folder / experiment).glob("*.json")):
            with contextlib.suppress(store.DamagedRecordError, UserError):
                records.append(store.read(path))
    return [record for record in records if record.status != "diverged"]


def _cost(job: Job, records: list[Record], device_type: str) -> Cost:
    wanted = job.config.model_dump(mode="json")
    # The settings that make a run large or small are those in which the profiles differ.
    sizes = {name for profile in PROFILES for name in job.experiment.profiles[profile]}

    def distance(record: Record) -> tuple[int, bool, int]:
        differing = {name for name, value in wanted.items() if record.config.get(name) != value}
        return len((differing & sizes) - set(_WORK)), record.device != device_type, len(differing)

    nearest = min(records, key=distance)
    seconds = nearest.wall_seconds
    if nearest.device == "cpu":
        seconds = min(seconds, nearest.cpu_seconds)  # a busy machine inflates wall time
    scale = math.prod(
        wanted[name] / nearest.config[name]
        for name in _WORK
        if wanted.get(name) and nearest.config.get(name)
    )
    rough = distance(nearest)[0] > 0 or not 1 / _FAIR_SCALE <= scale <= _FAIR_SCALE
    return Cost(seconds * scale, nearest.hardware, rough)
