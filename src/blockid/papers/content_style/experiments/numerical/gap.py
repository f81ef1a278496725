"""Why our dependent style scores exceed those of section 5.1: the suspects, and a test of each."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from blockid.experiments.assessment import assess
from blockid.experiments.claims import Claim, Loader, cells
from blockid.experiments.tables import Job, Table, TableResult, from_each
from blockid.papers.content_style.experiments.numerical import EXPERIMENT
from blockid.results import published
from blockid.results.record import Record

__all__ = [
    "BASELINE",
    "DEPENDENT",
    "NAME",
    "SUSPECTS",
    "TABLES",
    "Suspect",
    "closes",
    "published_style",
    "shares_left",
    "style_scores",
    "verdicts",
]

NAME = "content-style/dependent-style"
BASELINE = "baseline"
DEPENDENT = ("statistical", "causal")
_STYLE = [f"style@{process}" for process in DEPENDENT]


class Suspect(NamedTuple):
    """A difference between the authors' runs and ours: in words, and as changes to the recipe."""

    words: str
    changes: dict[str, Any]
    lengthening: int = 1


SUSPECTS = {
    "shared covariance": Suspect(
        "giving the content the style's covariance", {"covariances": "shared"}
    ),
    "redrawn covariances": Suspect(
        "redrawing the covariances for every batch", {"covariances": "redrawn"}
    ),
    "separate negatives": Suspect(
        "drawing the negatives from a separate batch", {"negatives": "separate"}
    ),
    "no whitening": Suspect("leaving the inputs unwhitened", {"whiten": False}),
    "Adam": Suspect("training with Adam alone", {"optimiser": "adam"}),
    "10× the steps": Suspect("training ten times as long", {}, lengthening=10),
    "released code": Suspect(
        "following the authors' code in covariance, negatives, whitening and optimiser",
        {"covariances": "shared", "negatives": "separate", "whiten": False, "optimiser": "adam"},
    ),
}


def _plan(profile: str) -> list[Job]:
    """The question is about our reduced runs, so ``paper`` has those of ``laptop``."""
    usual = EXPERIMENT.configure("smoke" if profile == "smoke" else "laptop")
    rows = {BASELINE: usual} | {
        row: usual.replace(steps=lengthening * usual.steps, controls=False, **changes)
        for row, (_, changes, lengthening) in SUSPECTS.items()
    }
    return [
        Job(EXPERIMENT, config.replace(process=process, seed=seed), row)
        for seed in range(1 if profile == "smoke" else 3)
        for row, config in rows.items()
        for process in DEPENDENT
    ]


def _cells(record: Record) -> dict[str, float]:
    scores = {block: record.scores[block] for block in ("style", "content")}
    # Redrawn content has no axes of its own.
    scores["worst"] = min(record.details.get("content_axis_scores", [math.nan]))
    return {f"{name}@{record.config['process']}": score for name, score in scores.items()}


TABLES = [
    Table(
        NAME,
        "Numerical data: kernel ridge R² with dependent latents, under each suspect for the gap",
        _plan,
        from_each(_cells),
        lambda profile: "Reduced runs: a smaller encoder than the paper's, fewer steps and pairs.",
    )
]


def published_style() -> pd.DataFrame:
    """The paper's ``mean`` and ``std`` of the style score, for each dependent process."""
    table = published.cells("content-style/section-5.1")
    return table[table["column"] == "style"].set_index("row").loc[list(DEPENDENT), ["mean", "std"]]


def style_scores(result: TableResult) -> pd.DataFrame:
    """A column for the baseline and each suspect, and a row for each process and seed."""
    scores: dict[str, dict[tuple[str, int], float]] = {row: {} for row in (BASELINE, *SUSPECTS)}
    for one in result.observations:
        if one.column in _STYLE:
            scores[one.row][one.column, one.seed] = one.value
    return pd.DataFrame(scores, dtype=float)


def _share_left(row: str) -> Callable[[pd.DataFrame], float]:
    def measure(grid: pd.DataFrame) -> float:
        errors = cells(grid, [row, BASELINE], _STYLE) - published_style()["mean"].to_numpy()
        after, before = abs(errors).sum(1)
        return float(after / before)

    return measure


def closes(row: str) -> Claim:
    """That a suspect explains the gap. One that overshoots the published scores does not."""
    return Claim(
        f"{SUSPECTS[row].words[0].upper()}{SUSPECTS[row].words[1:]} closes most of the gap between "
        "our style scores for dependent latents and the paper's.",
        (NAME,),
        "distance from the two published style scores, as a share of the baseline's",
        _share_left(row),
        below=0.5,
        rows=(BASELINE, row),
        erratum="the-appendix-and-the-released-code",
        ours=True,
    )


def shares_left(load: Loader) -> pd.DataFrame:
    """For each suspect, the share of the gap that each seed leaves, and the verdict."""
    words = {"holds": "yes", "differs": "no"}
    found = {row: assess(closes(row), load) for row in SUSPECTS}
    rows = {
        row: {
            "share of the gap left, by seed": ", ".join(f"{v:.2f}" for v in one.values) or "–",
            "explains it": words.get(one.status, one.status),
        }
        for row, one in found.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _listed(phrases: Sequence[str], word: str) -> str:
    *others, last = phrases
    return f"{', '.join(others)}{',' * (len(others) > 1)} {word} {last}" if others else last


def verdicts(load: Loader) -> str:
    """Sentences that sort the suspects by what the records say of them."""
    found = {suspect.words: assess(closes(row), load) for row, suspect in SUSPECTS.items()}
    groups: dict[str, list[str]] = {}
    for words, one in found.items():
        undecided = "split" if one.reason == "the seeds disagree" else "open"
        groups.setdefault(one.status if not one.reason else undecided, []).append(words)
    frames = {
        "holds": ("In every seed, most of the gap is closed by {}.", "and by"),
        "differs": ("In no seed is most of the gap closed by {}.", "or"),
        "split": ("The seeds disagree on {}.", "and on"),
        "open": ("There are not enough runs to judge {}.", "or"),
    }
    opening = ["No suspect is shown to explain the gap."] * ("holds" not in groups)
    said = [text.format(_listed(groups[k], w)) for k, (text, w) in frames.items() if k in groups]
    return " ".join(opening + said)
