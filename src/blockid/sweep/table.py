"""A user's grid as a table, beside our runs of the same conditions and the published cells."""

import fnmatch
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd
import torch

from blockid.discovery import paper_modules
from blockid.errors import UserError, unknown
from blockid.experiments.registry import get_table
from blockid.experiments.tables import Job, Run, Table, TableResult, from_each
from blockid.results.comparison import Observation, side_by_side
from blockid.results.formatting import flat_scores, setting_text
from blockid.results.record import Record
from blockid.sweep.plan import distinct, read_grid

__all__ = ["FATES", "Counterpart", "GridResult", "load_grid"]

#: The columns that count a row's runs which did not end well.
FATES = ("collapsed", "diverged", "missing")


class Counterpart(NamedTuple):
    """What grids of one experiment are shown beside: an entry of a paper's ``COUNTERPARTS``.

    Attributes:
        table: Our table, whose rule also reads the cells from the user's records.
        condition: The setting in which a row of it must equal one of the user's runs.
    """

    table: str
    condition: str


@dataclass(frozen=True, eq=False)
class GridResult(TableResult):
    """A grid's cells.

    Attributes:
        frame: One line for each cell. Besides a table's columns it has ``config.NAME`` for each
            setting that the grid varies, ``whose``, ``profile``, and the number of the row's runs
            that are ``collapsed``, ``diverged`` or ``missing``. ``grid()`` gives the table's shape.
    """

    notes: Sequence[str] = ()

    def by_run(self) -> pd.DataFrame:
        """One line for each run: its row, status and key, ``config.NAME`` and ``scores.NAME``."""
        done = [
            {"row": row, **record.model_dump(include={"status", "key", "config", "scores"})}
            for row, record in self.runs
        ]
        absent = [
            {"row": job.row, "status": "missing", "config": job.config.model_dump(mode="json")}
            for job in self.missing
        ]
        return pd.json_normalize(done + absent)

    def warnings(self) -> list[str]:
        """What must be said beside the cells, of the user's runs and of ours."""
        return [*TableResult.warnings(replace(self, missing=[])), *self.notes]


def load_grid(
    grid: str | os.PathLike[str] | Mapping[str, Any],
    profile: str | None = None,
    *,
    beside: str | None = None,
    columns: Sequence[str] = (),
    train: bool = False,
    device: str | torch.device = "auto",
) -> GridResult:
    """Fill a table from the records of a grid. Runs that differ only in their seed share a row.

    Args:
        grid: A grid file, or its content as a mapping, in which plug-ins may be Python objects.
        profile: Overrides the grid's own.
        beside: The table of ours that supplies the columns and the rows to compare with. By default
            it is the paper's table for this experiment. ``"none"`` gives every score, alone.
        columns: Patterns such as ``*_hue`` that choose and order the columns.
        train: Compute the missing runs first, one after another.
        device: Where to compute them.
    """
    file = read_grid(grid, profile)
    name = "grid" if isinstance(grid, Mapping) else os.fspath(grid)
    axes = [axis for axis in file.grid if axis != "seed"]
    jobs = [job._replace(row=_words(_values(job, axes))) for job in distinct(file.jobs())]
    counterpart = _counterpart(jobs[0].experiment.name, beside)
    table = Table(name, "every score", lambda _: jobs, from_each(_numbers))
    yours = _named_by_what_ran(table.load(file.profile, train=train, device=device), axes)

    ours = None
    if counterpart is not None:
        model = get_table(counterpart.table)
        sound = [run for run in yours.runs if run.record.status != "diverged"]
        if (seen := _read(model, sound)) or not sound:
            table = replace(yours.table, title=f"read like {model.name}, “{model.title}”")
            frame = side_by_side(name, seen)
            yours = replace(yours, table=table, frame=frame, observations=seen)
            ours = _our_rows(model, yours, counterpart.condition)
        elif beside:
            raise UserError(
                f"These runs lack the scores that {beside} reads. Choose another table."
            )

    remedy = shlex.join(["blockid", "sweep", name, "--profile", file.profile])
    notes = _about_yours(yours, file.set, "train=True" if isinstance(grid, Mapping) else remedy)
    frame = _lines(yours, "yours", axes)
    if counterpart is not None and ours is not None:
        notes += _about_ours(ours, yours)
        frame = _interleaved(frame, yours, ours, counterpart.condition)
    frame = _chosen(frame, columns)
    return GridResult(
        yours.table, file.profile, frame, yours.observations, yours.runs, yours.missing, notes
    )


def _counterpart(experiment: str, beside: str | None) -> Counterpart | None:
    known = {k: v for paper in paper_modules("counterparts") for k, v in paper.COUNTERPARTS.items()}
    usual: Counterpart | None = known.get(experiment)
    if beside is None or beside == "none":
        return None if beside else usual
    if all(job.experiment.name != experiment for job in get_table(beside).plan("laptop")):
        raise UserError(f"{beside} has no runs of {experiment}. Choose another table.")
    return Counterpart(beside, usual.condition if usual else "")


def _jobs(result: TableResult) -> list[Job]:
    return result.table.plan(result.profile)


def _values(job: Job, names: Iterable[str]) -> dict[str, Any]:
    """Validated values, so that ``1e-3`` and ``0.001`` are one."""
    return {name: getattr(job.config, name) for name in names}


def _words(values: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={setting_text(value)}" for name, value in values.items())


def _numbers(record: Record) -> dict[str, float]:
    return {k: v for k, v in flat_scores(record.scores).items() if isinstance(v, int | float)}


def _read(model: Table, runs: Sequence[Run]) -> list[Observation]:
    try:
        return list(model.read(runs))
    except KeyError:  # such as a supervised run, which has no intermediate scores
        return []


def _named_by_what_ran(result: TableResult, axes: Sequence[str]) -> TableResult:
    """Let each row name its objective and views, which a plug-in may have replaced."""
    records, names = dict(result.runs), {}
    for job in _jobs(result):
        point = _values(job, axes)
        ran = records[job.row].what_ran if job.row in records else {}
        ran = {part: value for part, value in ran.items() if value not in point.values()}
        point |= {part: f"{point[part]} (ran {ran[part]})" for part in ran if part in point}
        names[job.row] = _words(ran | point) or f"experiment={job.experiment.name}"
    return _renamed(result, names)


def _renamed(result: TableResult, names: Mapping[str, str]) -> TableResult:
    """The rows in ``names`` alone, under their new names."""

    def rename(items: Iterable[Any]) -> list[Any]:
        return [item._replace(row=names[item.row]) for item in items if item.row in names]

    jobs, frame = rename(_jobs(result)), result.frame[result.frame["row"].isin(names)]
    return TableResult(
        replace(result.table, plan=lambda _: jobs),
        result.profile,
        frame.assign(row=frame["row"].map(names)),
        rename(result.observations),
        rename(result.runs),
        rename(result.missing),
    )


def _conditions(result: TableResult, condition: str) -> list[tuple[str, Any]]:
    return [(job.row, getattr(job.config, condition, None)) for job in _jobs(result)]


def _our_rows(model: Table, yours: TableResult, condition: str) -> TableResult | None:
    """Our rows of the same conditions: at ``paper`` if both have such runs, else at ``laptop``."""
    ours = model.load("paper") if yours.profile == "paper" else None
    ours = ours if ours and ours.runs else model.load("laptop")
    wanted = {value for _, value in _conditions(yours, condition)}
    rows = {row for row, value in _conditions(ours, condition) if value in wanted}
    names = {}
    for job in _jobs(ours):
        if job.row in rows:
            objective = getattr(job.config, "objective", "")
            names[job.row] = job.row if objective in job.row else f"{objective}: {job.row}"
    return _renamed(ours, names) if names else None


def _about_yours(yours: TableResult, fixed: Iterable[str], remedy: str) -> list[str]:
    jobs = _jobs(yours)
    settings = _words(_values(jobs[0], fixed))
    notes = [
        f"Yours are runs of {jobs[0].experiment.name} at the profile {yours.profile}"
        + (f", with {settings}." if settings else ".")
    ]
    if data := sorted({str(r.details["data"]) for r in yours.records if "data" in r.details}):
        notes.append(f"Data: {'; '.join(data)}.")
    if yours.missing:
        notes.append(
            f"{len(yours.missing)} of {len(jobs)} runs have no record: they failed, or were never "
            f"run. `{remedy}` computes them."
        )
    return notes


def _about_ours(ours: TableResult, yours: TableResult) -> list[str]:
    """Where our rows come from, their own caveats, and what makes the comparison unequal."""
    first = _jobs(yours)[0]
    own, alike = (
        [job.config for job in _jobs(result) if job.experiment.name == first.experiment.name]
        for result in (yours, ours)
    )
    differing = [
        name
        for name, _ in first.config
        if name != "seed"
        and {repr(getattr(c, name)) for c in own}.isdisjoint(repr(getattr(c, name)) for c in alike)
    ]
    origin = f"blockid's rows are from {ours.table.name} at the profile {ours.profile}."
    if alike and differing:
        origin += f" They differ from all of yours in {', '.join(differing)}."
    return [" ".join([origin, *ours.warnings()])]


def _lines(result: TableResult, whose: str, axes: Sequence[str] = ()) -> pd.DataFrame:
    """A result's cells, with each row's settings and the fate of its runs."""
    rows = {job.row: _values(job, axes) for job in _jobs(result)}
    about = pd.DataFrame(rows.values(), list(rows)).add_prefix("config.")
    about = about.assign(whose=whose, profile=result.profile)
    fates: list[tuple[str, str]] = [(row, record.status) for row, record in result.runs]
    fates += [(job.row, "missing") for job in result.missing]
    counts = pd.crosstab(*map(list, zip(*fates, strict=True)))
    about = about.join(counts.reindex(columns=FATES, fill_value=0)).rename_axis("row")
    return (
        about.reset_index()
        .merge(result.frame.astype({"row": str}), "left", "row")
        .assign(table=result.table.name)
    )


def _interleaved(
    frame: pd.DataFrame, yours: TableResult, ours: TableResult, condition: str
) -> pd.DataFrame:
    """The user's rows gathered by condition, each group followed by our rows for it."""
    groups = list(dict.fromkeys(value for _, value in _conditions(yours, condition)))
    places = {row: 2 * groups.index(value) for row, value in _conditions(yours, condition)}
    for row, value in _conditions(ours, condition):
        if value in groups:
            places[row] = max(places.get(row, 0), 2 * groups.index(value) + 1)
    theirs = _lines(ours, f"blockid {ours.profile}")
    measured = frame["column"].dropna()
    shared = theirs["column"].isin(measured)
    theirs = theirs[shared] if shared.any() else theirs
    order = list(dict.fromkeys([*theirs["column"].dropna(), *measured]))
    both = pd.concat([frame, theirs], ignore_index=True)
    return _in_order(both, sorted(places, key=places.__getitem__), order)


def _chosen(frame: pd.DataFrame, patterns: Sequence[str]) -> pd.DataFrame:
    names, chosen = list(frame["column"].dropna().unique()), []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = [name for name in names if name == pattern or fnmatch.fnmatchcase(name, pattern)]
        if names and not matches:
            raise unknown("column", pattern, names)
        chosen += matches
    return _in_order(frame, list(frame["row"].unique()), list(dict.fromkeys(chosen or names)))


def _in_order(frame: pd.DataFrame, rows: Sequence[str], columns: Sequence[str]) -> pd.DataFrame:
    """A line for every row and column, so that a row without scores is still shown."""
    measures = ["mean", "std", "seeds", "published_mean", "published_std", "lower_bound"]
    about = frame.drop(columns=["column", *measures]).drop_duplicates("row")
    cells = pd.MultiIndex.from_product([rows, columns], names=["row", "column"]).to_frame(False)
    cells = cells.merge(frame[["row", "column", *measures]].astype({"column": object}), "left")
    cells = cells.astype(dict.fromkeys(measures[:-1], float))
    cells["seeds"] = cells["seeds"].fillna(0).astype(int)
    cells["lower_bound"] = cells["lower_bound"].eq(True)
    whole = cells.merge(about, "left", "row")
    further = [name for name in about if name not in ("table", "row")]
    return whole[["table", "row", "column", *measures[:-1], *further, "lower_bound"]]
