"""Claims and agreement as small tables."""

from collections.abc import Iterable

import pandas as pd

from blockid.experiments.claims import Claim, Finding, Loader
from blockid.experiments.tables import TableResult
from blockid.results.comparison import agreement, judge

__all__ = ["agreement_frame", "claims_frame", "disagreements", "tally"]


def _text(finding: Finding, missing: str) -> str:
    return missing if finding.verdict == "not run" else f"{finding.verdict} ({finding.value:.2f})"


def claims_frame(claims: Iterable[Claim], load: Loader) -> pd.DataFrame:
    """Each claim with its predicate, put to our cells and to the published ones."""
    return pd.DataFrame(
        {
            "claim": claim.statement,
            "predicate": claim.test,
            "on our cells": _text(claim.evaluate(load), "not run"),
            "on the paper's": _text(claim.evaluate(load, "published_mean"), "–"),
        }
        for claim in claims
    )


def tally(claims: Iterable[Claim], load: Loader) -> str:
    """A phrase such as "5 hold, 1 fails"."""
    verdicts = [claim.evaluate(load).verdict for claim in claims]
    words = {"holds": ("holds", "hold"), "fails": ("fails", "fail")}
    words["not run"] = ("has not been run", "have not been run")
    counts = {verdict: sum(found == verdict for found in verdicts) for verdict in words}
    return ", ".join(f"{n} {words[verdict][n > 1]}" for verdict, n in counts.items() if n)


def agreement_frame(results: Iterable[TableResult]) -> pd.DataFrame:
    """One line for each table, by the rule of :func:`blockid.results.comparison.judge`."""
    rows = {}
    for result in results:
        found = agreement(result.frame)
        rows[result.table.name] = {
            "cells run": f"{(result.frame['seeds'] > 0).sum()} of {len(result.frame)}",
            "decisive cells that agree": f"{found.agreeing} of {found.decisive}",
            "share": found.share,
            "mean error": found.mean_error,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def disagreements(result: TableResult) -> pd.DataFrame:
    """The decisive cells on which we and the paper differ."""
    cells = judge(result.frame)
    wrong = cells[cells["decisive"] & ~cells["agrees"]]
    names = {"row": "views", "column": "factor", "mean": "ours", "published_mean": "published"}
    return wrong[list(names)].rename(columns=names).reset_index(drop=True)
