"""Claims as a chapter shows them: a small table, a count, and a table's status."""

import math
from collections.abc import Iterable

import pandas as pd

from blockid.experiments.assessment import assess, assess_table
from blockid.experiments.claims import Claim, Loader
from blockid.experiments.paper import papers
from blockid.experiments.tables import TableResult

__all__ = ["by_seed", "claims_frame", "seed_values", "standing", "tally"]

_VERBS = {
    "holds": ("holds", "hold"),
    "differs": ("differs", "differ"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "not tested": ("is not tested", "are not tested"),
}


def seed_values(claim: Claim, values: Iterable[float]) -> str:
    """Values of a claim's quantity, each with enough digits to show its side of the bound."""

    def write(value: float) -> str:
        if math.isnan(value):
            return "a lower bound"
        side = claim.admits(value)
        digits = next((n for n in range(2, 9) if claim.admits(round(value, n)) == side), 9)
        return f"{round(value, digits) + 0.0:.{digits}f}"

    return ", ".join(map(write, values))


def by_seed(claim: Claim, load: Loader) -> str:
    """Each seed's value as a phrase for the prose, such as "0.97, 0.78 and 0.78"."""
    return " and ".join(seed_values(claim, assess(claim, load).values).rsplit(", ", 1))


def claims_frame(claims: Iterable[Claim], load: Loader) -> pd.DataFrame:
    """Each claim with its predicate, put to each of our seeds and to the published cells."""
    rows = []
    for claim in claims:
        found, theirs = assess(claim, load), claim.evaluate(load, "published_mean")
        published = f"{theirs.verdict} ({seed_values(claim, [theirs.value])})"
        rows.append(
            {
                "claim": claim.statement + " (Our own test.)" * claim.ours,
                "predicate": claim.test,
                "on our cells": found.status
                + f" ({seed_values(claim, found.values)})" * bool(found.values),
                "on the paper's": "–" if theirs.verdict == "not run" else published,
            }
        )
    return pd.DataFrame(rows)


def tally(claims: Iterable[Claim], load: Loader) -> str:
    """A phrase such as "5 hold, 1 differs, 2 are inconclusive". Our own tests are not counted."""
    found = [assess(claim, load).status for claim in claims if not claim.ours]
    counts = {status: sum(one == status for one in found) for status in _VERBS}
    return ", ".join(f"{n} {_VERBS[status][n > 1]}" for status, n in counts.items() if n)


def standing(results: Iterable[TableResult], load: Loader) -> str:
    """A sentence for each published table, with the status that the scoreboard gives it."""
    known = {table.table: (paper, table) for paper in papers().values() for table in paper.tables}
    sentences = []
    for result in results:
        paper, table = known[result.table.name]
        found = assess_table(result.table.name, paper.rule, paper.drawn_from(table), load)
        reason = found.reason or "its cells lie too far from the paper's, in one seed or more"
        because = "" if found.status == "holds" else f": {reason}"
        sentences.append(f"{table.name.partition(':')[0]} {_VERBS[found.status][0]}{because}.")
    return " ".join(sentences)
