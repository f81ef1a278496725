"""Each item of each paper as a line of the scoreboard. No paper is named here."""

import math
import statistics
from collections.abc import Mapping
from typing import Literal, NamedTuple

from blockid.experiments.assessment import Assessment, Standing, assess, assess_figure, assess_table
from blockid.experiments.claims import Claim, Loader
from blockid.experiments.paper import Paper, papers
from blockid.experiments.tables import TableResult
from blockid.report.claims import seed_values
from blockid.report.provenance import cost
from blockid.results.formatting import duration
from blockid.theory.checks import CheckResult

__all__ = ["Line", "LineStatus", "claim_lines", "figure_lines", "table_lines", "theorem_lines"]

LineStatus = Literal[Standing, "holds with a correction"]


class Line(NamedTuple):
    """One item of a paper, how it fares here, and why.

    Attributes:
        item: What is judged, and where the paper has it.
        chapter: The chapter that takes it up.
        status: How it fares.
        evidence: Its grade of evidence, or ``proof``; None without runs.
        cost: The time of one run, beside the paper's.
        paper: The paper's name.
        data: The kind of data; None for a theorem, or without runs.
        seeds: How many seeds decide it; None for a theorem.
        aid: What the runs have that the paper lacks.
        reason: Why it does not simply hold, if the detail does not say.
        detail: The test, and our figures.
        section: The anchor in the chapter.
        erratum: The anchor in the errata.
        topic: The group of claims that it belongs to.
        ours: Whether it is a test of our own.
        main: Whether it is one of its paper's main claims.
    """

    item: str
    chapter: str
    status: LineStatus
    evidence: str | None
    cost: str = ""
    paper: str = ""
    data: str | None = None
    seeds: int | None = None
    aid: str = ""
    reason: str = ""
    detail: str = ""
    section: str = ""
    erratum: str = ""
    topic: str = ""
    ours: bool = False
    main: bool = False

    @property
    def grounds(self) -> str:
        """The grade of evidence, the data and the seeds, as a phrase."""
        if not self.seeds:
            return self.evidence or "no runs"
        grade = f"{self.evidence} ({self.aid})" if self.aid else self.evidence
        return f"{grade} · data: {self.data} · {self.seeds} seed{'s' * (self.seeds > 1)}"


def theorem_lines(results: Mapping[str, CheckResult]) -> list[Line]:
    """A result holds if all its checks pass and all their controls fail."""
    lines = []
    for paper in papers().values():
        for theorem in paper.theorems:
            sound = [r.ok for r in results.values() if r.check.result in theorem.checks]
            status: LineStatus = "holds with a correction" if theorem.correction else "holds"
            if not sound or not all(sound):
                status = "differs" if sound else "not tested"
            chapter, _, section = theorem.place.partition("#")
            item = _cited(theorem.name, "our own test" * theorem.ours)
            line = Line(item, chapter, status, "proof", paper=paper.name, section=section)
            detail = f"Numerical checks that pass, and whose control fails: {sum(sound)} of "
            lines.append(
                line._replace(
                    reason=theorem.correction,
                    detail=f"{detail}{len(sound)}.",
                    erratum=theorem.erratum,
                    ours=theorem.ours,
                    main=theorem.main,
                )
            )
    return lines


def table_lines(load: Loader) -> list[Line]:
    """Each table, by its own paper's rule."""
    lines = []
    for paper in papers().values():
        for table in paper.tables:
            result = load(str(table.table))
            found = assess_table(result.table.name, paper.rule, paper.drawn_from(table), load)
            detail = paper.rule.describe(result, load) if found.seeds else ""
            line = _line(paper, table.name, table.place, found)
            lines.append(
                line._replace(detail=detail, erratum=table.erratum, cost=_cost(paper, result))
            )
    return lines


def _cost(paper: Paper, result: TableResult) -> str:
    """The median run of the first row's method, beside one of the paper's."""
    if not result.records:
        return ""
    first = result.records[0]
    like = (first.experiment, first.device)
    seconds = statistics.median(cost(r) for r in result.records if (r.experiment, r.device) == like)
    ours = f"{duration(seconds)} {'of one core' if first.device == 'cpu' else 'on a GPU'}"
    return f"{ours}; published: {paper.costs.get(first.experiment, 'not stated')}"


def figure_lines(load: Loader) -> list[Line]:
    """Each figure, by the claims drawn from it."""
    return [
        _line(paper, figure.name, figure.place, assess_figure(figure.claims, load))._replace(
            erratum=figure.erratum
        )
        for paper in papers().values()
        for figure in paper.figures
    ]


def claim_lines(topic: str, load: Loader) -> list[Line]:
    """Each claim of a topic, and then those that no table can decide."""
    lines = []
    for paper in papers().values():
        for found in (found for found in paper.topics if found.name == topic):
            lines += [_claim_line(paper, claim, load) for claim in found.claims]
            for statement, where, place, reason in found.untested:
                untested = Assessment("not tested", reason, None, 0)
                lines.append(_line(paper, _cited(statement, where), place, untested))
    return [line._replace(topic=topic) for line in lines]


def _claim_line(paper: Paper, claim: Claim, load: Loader) -> Line:
    found, published = assess(claim, load), claim.evaluate(load, "published_mean")
    detail = f"Test: {claim.test}."
    if found.values:
        detail += f" Ours, by seed: {seed_values(claim, found.values)}."
    if not math.isnan(published.value):
        detail += f" Published: {seed_values(claim, [published.value])}"
        detail += ", which fails the test." if published.verdict == "fails" else "."
    item = _cited(claim.statement, "our own test" if claim.ours else claim.where)
    line = _line(paper, item, claim.place, found)
    return line._replace(detail=detail, erratum=claim.erratum, ours=claim.ours, main=claim.main)


def _cited(statement: str, where: str) -> str:
    return f"{statement.removesuffix('.')} ({where})" if where else statement


def _line(paper: Paper, item: str, place: str, found: Assessment) -> Line:
    chapter, _, section = place.partition("#")
    evidence, data, aid = found.basis or (None, None, "")
    line = Line(item, chapter, found.status, evidence, "", paper.name, data, found.seeds, aid)
    return line._replace(reason=found.reason, section=section)
