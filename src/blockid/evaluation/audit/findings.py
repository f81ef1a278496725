"""What an audit finds, and the rules that turn scores into verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

__all__ = [
    "DISCARDED",
    "KEPT",
    "LEAST_TEST_ROWS",
    "ONLY_CONTENT",
    "BlockFinding",
    "FactorFinding",
    "Verdict",
    "judge_block",
    "judge_factor",
    "leaks",
]

Verdict = Literal["kept", "partial", "discarded", "undefined"]

KEPT = 0.75
DISCARDED = 0.10
ONLY_CONTENT = 0.90
LEAST_TEST_ROWS = 10


@dataclass(frozen=True)
class FactorFinding:
    """How well the embedding predicts one factor, on held-out rows.

    Scores are $R^2$ for a continuous factor and accuracy for a categorical one.

    Attributes:
        score: The better of ``linear`` and ``kernel``.
        interval: A 95% interval for ``score``, from the sampling of the held-out rows.
        chance: The score of always guessing the mean, or the commonest class.
        shuffled: ``score`` after the factor is shuffled across rows and both probes are refitted.
        role: Given content factors, ``content`` or ``style``.
        ceiling: For a style factor, the score of the true content factors alone.
        leaks: Whether a style factor's score is clearly above its ceiling.
        reason: Why the verdict is ``undefined``.
    """

    kind: Literal["continuous", "categorical"]
    verdict: Verdict
    score: float | None = None
    interval: tuple[float, float] | None = None
    linear: float | None = None
    kernel: float | None = None
    chance: float | None = None
    shuffled: float | None = None
    role: Literal["content", "style"] | None = None
    ceiling: float | None = None
    leaks: bool | None = None
    reason: str | None = None


@dataclass(frozen=True)
class BlockFinding:
    """Whether the embedding holds all of the content and nothing else.

    Attributes:
        reverse: Held-out $R^2$ of the embedding given the content, averaged over its dimensions.
        keeps_all: Every content factor is kept.
        keeps_only: No style factor leaks, and ``reverse`` is at least ``ONLY_CONTENT``.
    """

    content: tuple[str, ...]
    verdict: Literal["identified", "not identified", "undefined"]
    reason: str
    reverse: float | None = None
    keeps_all: bool | None = None
    keeps_only: bool | None = None


def judge_factor(score: float, lower: float, chance: float) -> Verdict:
    """Judge a score by its skill, the share of the way from chance to one that it covers.

    A score whose interval does not bear it out is undefined, so that luck is never called kept.

    >>> judge_factor(0.9, 0.85, chance=0), judge_factor(0.9, 0.85, chance=0.9)
    ('kept', 'discarded')
    """
    skill, least = ((value - chance) / (1 - chance) for value in (score, lower))
    if skill <= DISCARDED:
        return "discarded"
    if skill >= KEPT:
        return "kept" if least >= 0.5 else "undefined"
    return "partial" if least > 0 else "undefined"


def leaks(score: float, lower: float, ceiling: float) -> bool:
    """Whether the embedding clearly predicts over a tenth of what the content leaves open."""
    return lower > ceiling and score - ceiling > max(0.02, DISCARDED * (1 - ceiling))


def judge_block(
    factors: dict[str, FactorFinding], content: Sequence[str], reverse: float | None
) -> BlockFinding:
    """Apply the two halves of block-identification: all of the content, and only the content."""
    lost = [name for name in content if factors[name].verdict in ("partial", "discarded")]
    unknown = [name for name in content if factors[name].verdict == "undefined"]
    leaking = [name for name, finding in factors.items() if finding.leaks]
    faults = []
    if lost:
        faults.append(f"Content not kept: {', '.join(lost)}.")
    if leaking:
        faults.append(f"Style predicted beyond its ceiling: {', '.join(leaking)}.")
    if reverse is not None and reverse < ONLY_CONTENT:
        faults.append(f"The content explains too little of the embedding (R² {reverse:.2f}).")
    keeps_all = False if lost else None if unknown else True
    keeps_only = False if leaking else None if reverse is None else reverse >= ONLY_CONTENT
    evidence = (reverse, keeps_all, keeps_only)
    if lost or (faults and not unknown):
        return BlockFinding(tuple(content), "not identified", " ".join(faults), *evidence)
    if unknown or reverse is None:
        reason = f"Undefined content: {', '.join(unknown or content)}."
        return BlockFinding(tuple(content), "undefined", reason, *evidence)
    reason = "All content is kept, no style leaks, and the content explains the embedding."
    return BlockFinding(tuple(content), "identified", reason, *evidence)
