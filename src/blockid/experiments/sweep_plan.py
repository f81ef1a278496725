"""What a sweep has to run, from tables and grid files, and what that is likely to cost."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from blockid.config import PROFILES, check_profile, validate
from blockid.errors import UserError
from blockid.experiments import registry
from blockid.experiments.tables import Job
from blockid.results import store
from blockid.results.record import Record

__all__ = ["Cost", "estimate", "grid", "plan", "read_settings"]

_MAX_GRID_RUNS = 10_000
_WORK = ("steps", "batch_size")
_FAIR_SCALE = 5  # set-up and scoring do not scale with the work, which tells beyond this factor


class _GridFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    experiment: str
    profile: str = "laptop"
    set: dict[str, Any] = {}
    grid: dict[str, Any]


def read_settings(path: Path) -> dict[str, Any]:
    """Read a YAML file of ``name: value`` lines."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
            names = [str(key.value) for key, _ in node.value]
            for name in names:
                if names.count(name) > 1:
                    raise UserError(f"{path} gives {name!r} twice. Keep one of them.")
            return super().construct_mapping(node, deep)

    try:
        with path.open("rb") as file:
            content = yaml.load(file, Loader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `name: value` lines.")
    return {str(name): value for name, value in content.items()}


def grid(
    experiment: str, axes: Mapping[str, Any], profile: str = "laptop", /, **fixed: Any
) -> list[Job]:
    """One job for every combination of the axes' values. The seed varies slowest."""
    chosen = registry.get_experiment(experiment)
    for name, values in axes.items():
        if not isinstance(values, (list, tuple, range)) or not values:
            raise UserError(f"The grid's {name!r} must be a list of values, such as [1, 2].")
        if name in fixed:
            raise UserError(f"{name!r} is both fixed and in the grid. Keep one of them.")
    if (size := math.prod(map(len, axes.values()))) > _MAX_GRID_RUNS:
        raise UserError(f"The grid has {size:,} runs. Split it into parts of {_MAX_GRID_RUNS:,}.")
    names = sorted(axes, key=lambda name: name != "seed")
    jobs = []
    for values in itertools.product(*(axes[name] for name in names)):
        point = dict(zip(names, values, strict=True))
        row = " ".join(f"{name}={value}" for name, value in point.items() if name != "seed")
        jobs.append(Job(chosen, chosen.configure(profile, **fixed, **point), row))
    return jobs


def plan(names: Iterable[str], profile: str | None = None) -> list[Job]:
    """The distinct jobs of tables and grid files, all validated, in order of seed.

    ``profile`` overrides a grid file's own; without either it is ``laptop``.
    """
    if profile is not None:
        check_profile(profile)
    jobs: list[Job] = []
    for name in names:
        if name.endswith((".yaml", ".yml")):
            file = validate(_GridFile, read_settings(Path(name)))
            jobs += grid(file.experiment, file.grid, profile or file.profile, **file.set)
        else:
            jobs += registry.get_table(name).plan(profile or "laptop")
    distinct: dict[str, Job] = {}
    for job in jobs:
        distinct.setdefault(job.experiment.key(job.config), job)
    return sorted(distinct.values(), key=lambda job: job.config.seed)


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
    for folder in (store.user_store(), store.shipped_store()):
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
