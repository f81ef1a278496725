"""The status of a claim or a table: each seed answers alone, and only a unanimous answer counts."""

import functools
import math
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import pandas as pd

from blockid.experiments.claims import Claim, Loader
from blockid.experiments.paper import STAND_IN, Basis, Evidence, Rule, papers
from blockid.experiments.tables import Run, TableResult
from blockid.results.comparison import one_seed

__all__ = ["Assessment", "Standing", "assess", "assess_figure", "assess_table"]

#: The status of an empirical claim, table or figure.
Standing = Literal["holds", "differs", "inconclusive", "not tested"]


class Assessment(NamedTuple):
    """A status, and what it rests on.

    Attributes:
        status: The status.
        reason: Why it is ``inconclusive`` or ``not tested``.
        basis: The weakest grade of evidence among the runs, and their data; None without runs.
        seeds: How many seeds have every cell that it needs.
        values: A claim's quantity for each of those seeds; NaN where it rests on a lower bound.
    """

    status: Standing
    reason: str
    basis: Basis | None
    seeds: int
    values: tuple[float, ...] = ()


def assess(claim: Claim, load: Loader) -> Assessment:
    """Put a claim to each seed's cells."""
    results = [load(name) for name in claim.tables]
    values = {}
    for seed in sorted(set.intersection(*(set(_seeds(result)) for result in results))):
        own = [_seeds(result)[seed] for result in results]
        if not math.isnan(claim.read(results, [cells.grid for cells in own])):
            values[seed] = claim.read(results, [cells.exact for cells in own])
    answers = {seed: None if math.isnan(v) else claim.admits(v) for seed, v in values.items()}
    return _settle(answers, results, claim.rows)._replace(values=tuple(values.values()))


def assess_table(name: str, rule: Rule, claims: Iterable[Claim], load: Loader) -> Assessment:
    """Put a paper's rule to each seed that has every published cell.

    The table also fails if one of the ``claims`` drawn from it differs, unless the paper's own
    cells fail that claim too. No lower bound in another cell can save it then.
    """
    result = load(name)
    contradicted = any(
        assess(claim, load).status == "differs"
        and claim.evaluate(load, "published_mean").verdict != "fails"
        for claim in claims
    )
    answers = {}
    for seed, own in _seeds(result).items():
        cells = own.frame.dropna(subset="published_mean")
        if len(cells) and cells["mean"].notna().all():
            answers[seed] = None if cells["lower_bound"].any() else rule.agrees(cells)
    found = _settle(dict.fromkeys(answers, False) if contradicted else answers, [result])
    if found.status == "differs" and False not in answers.values():
        close = "its cells are close enough, but " * all(answers.values())
        return found._replace(reason=f"{close}a claim that the paper draws from it differs")
    return found


def assess_figure(claims: Iterable[Claim], load: Loader) -> Assessment:
    """A figure has no cells, so it fares as the weakest of the claims drawn from it."""
    order = ["differs", "not tested", "inconclusive", "holds"]
    found = [assess(claim, load) for claim in claims]
    if not found:
        return Assessment("not tested", "it illustrates, and makes no claim to measure", None, 0)
    return min(found, key=lambda one: (order.index(one.status), one.seeds))._replace(values=())


class _Cells(NamedTuple):
    """One seed's cells: as lines, as a grid, and as a grid without the lower bounds."""

    frame: pd.DataFrame
    grid: pd.DataFrame
    exact: pd.DataFrame


@functools.lru_cache(maxsize=64)
def _seeds(result: TableResult) -> dict[int, _Cells]:
    found = {}
    for seed in sorted({observation.seed for observation in result.observations}):
        own = replace(result, frame=one_seed(result.frame, result.observations, seed))
        grid = own.grid()
        found[seed] = _Cells(own.frame, grid, grid.mask(own.grid("lower_bound").eq(True)))
    return found


def _settle(
    answers: Mapping[int, bool | None], results: Sequence[TableResult], rows: Sequence[str] = ()
) -> Assessment:
    """The one place that sets a status. An answer of None rests on a lower bound."""
    if not answers:
        return Assessment("not tested", "no seed has all the runs that it needs", None, 0)
    runs = [run for result in results for run in result.runs if not rows or run.row in rows]
    basis, said = _basis(runs, results), set(answers.values())
    lost = {record.seed for _, record in runs if record.status == "diverged"} - set(answers)
    found = Assessment("holds" if said == {True} else "differs", "", basis, len(answers))
    obstacles: list[tuple[bool, Standing, str]] = [
        (results[0].profile == "smoke", "not tested", "smoke runs only test the code"),
        (
            basis.evidence == "another method",
            "not tested",
            "our method is not the paper's",
        ),
        (None in said, "inconclusive", "the comparison rests on a lower bound"),
        (bool(lost), "inconclusive", "a seed diverged"),
        (len(answers) == 1, "inconclusive", "only one seed has all the runs that it needs"),
        (len(said) > 1, "inconclusive", "the seeds disagree"),
        (basis.data == STAND_IN, "inconclusive", "the data are not the paper's"),
    ]
    for applies, status, reason in obstacles:
        if applies:
            return found._replace(status=status, reason=reason)
    return found


def _basis(runs: Sequence[Run], results: Sequence[TableResult]) -> Basis:
    known = {name: basis for paper in papers().values() for name, basis in paper.bases.items()}
    found = [known[r.experiment](r) for _, r in runs if r.experiment in known]
    found = found or [Basis("smaller", "not stated")]
    weakest = max(found, key=lambda basis: typing.get_args(Evidence).index(basis.evidence))
    if weakest.evidence == "smaller" and results[0].profile == "paper":
        weakest = weakest._replace(evidence="paper's settings")
    data = {basis.data for basis in found}
    if STAND_IN in data or any(result.table.stand_in(result.profile) for result in results):
        data = {STAND_IN}
    return weakest._replace(data=" and ".join(sorted(data)))
