"""The rules that turn checks and records into a line of the scoreboard."""

import statistics
from collections.abc import Mapping
from typing import Literal, NamedTuple

from blockid.book.scoreboard import inventory
from blockid.experiments.claims import Loader
from blockid.experiments.tables import TableResult
from blockid.report.provenance import cost
from blockid.results.comparison import agreement, same_leader
from blockid.results.formatting import duration
from blockid.theory.checks import CheckResult

__all__ = ["Line", "Status", "claim_lines", "figure_lines", "table_lines", "theorem_lines"]

Status = Literal[
    "holds", "holds with a correction", "differs", "redrawn", "stand-in data", "not run"
]


class Line(NamedTuple):
    """One item of a paper, how it fares here, and why."""

    item: str
    chapter: str
    status: Status
    evidence: str
    cost: str = ""


def theorem_lines(results: Mapping[str, CheckResult]) -> list[Line]:
    """A result holds if all its checks pass and all their controls fail."""
    lines = []
    for name, chapter, groups, correction in inventory.THEOREMS:
        sound = [result.ok for result in results.values() if result.check.result in groups]
        status: Status = "holds with a correction" if correction else "holds"
        if not sound or not all(sound):
            status = "differs" if sound else "not run"
        evidence = f"{sum(sound)} of {len(sound)} checks pass" if sound else ""
        lines.append(Line(name, chapter, status, "; ".join(filter(None, [evidence, correction]))))
    return lines


def table_lines(load: Loader) -> list[Line]:
    """A table is judged only once every published cell has a counterpart."""
    lines = []
    for name, chapter in inventory.TABLES.items():
        result = load(name)
        lines.append(Line(name, chapter, *_table_status(result), _cost(result)))
    return lines


def _table_status(result: TableResult) -> tuple[Status, str]:
    cells = result.frame.dropna(subset="published_mean")
    filled = int((cells["seeds"] > 0).sum())
    if filled < len(cells):
        return "not run", f"{filled} of {len(cells)} cells have a record"
    if result.table.stand_in(result.profile):
        return "stand-in data", "no reproduction: the data are not the paper's"
    if result.table.name.startswith("mechanisms/"):
        same = list(same_leader(cells).values())
        evidence = f"the paper's best method leads in {sum(same)} of {len(same)} columns"
        return "holds" if all(same) else "differs", evidence
    found = agreement(cells)
    evidence = f"{found.agreeing} of {found.decisive} decisive cells agree"
    evidence += f"; mean error {found.mean_error:.2f}"
    if any(record.config.get("source") == "rendered" for record in result.records):
        evidence += "; on our renders"
    return "holds" if found.holds else "differs", evidence


def _cost(result: TableResult) -> str:
    """The median run of ours, beside one of the paper's."""
    if not result.records:
        return ""
    first = result.records[0]
    seconds = statistics.median(cost(r) for r in result.records if r.device == first.device)
    ours = f"{duration(seconds)} {'of one core' if first.device == 'cpu' else 'on a GPU'}"
    return f"{ours}; published: {inventory.PAPER_COSTS.get(first.experiment, 'not stated')}"


def figure_lines(load: Loader) -> list[Line]:
    """A figure has no cells to compare. It is redrawn if all the runs behind ours have records."""
    lines = []
    for name, chapter, table in inventory.FIGURES:
        if table is None:
            lines.append(Line(name, chapter, "stand-in data", "from our own sampler and renderer"))
            continue
        result = load(table)
        status: Status = "stand-in data" if result.table.stand_in(result.profile) else "redrawn"
        evidence = f"{len(result.runs)} of {len(result.runs) + len(result.missing)} runs"
        lines.append(
            Line(name, chapter, "not run" if result.missing else status, evidence, _cost(result))
        )
    return lines


def claim_lines(topic: str, load: Loader) -> list[Line]:
    """Each claim of a topic, by its predicate."""
    claims, fallback = inventory.CLAIMS[topic]
    lines = []
    for claim in claims:
        value, verdict = claim.evaluate(load)
        status: Status = "differs" if verdict == "fails" else verdict
        evidence = claim.test
        if verdict != "not run":
            evidence += f"; ours is {round(value, 2) + 0.0:.2f}"
            if any((r := load(name)).table.stand_in(r.profile) for name in claim.tables):
                status, evidence = "stand-in data", f"{evidence} ({verdict} there)"
        chapter = inventory.TABLES.get(claim.tables[-1], fallback)
        lines.append(Line(claim.statement, chapter, status, evidence))
    return lines
