"""What an audit finds, and the rules that turn scores into verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

__all__ = [
    "DISCARDED",
    "KEPT",
    "LEAST_TEST_GROUPS",
    "LEAST_TEST_ROWS",
    "ONLY_CONTENT",
    "SURELY_DISCARDED",
    "SURELY_KEPT",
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
LEAST_TEST_GROUPS = 5
#: What the skill's interval must rule out, for a factor to be called kept and discarded.
SURELY_KEPT = 0.70
SURELY_DISCARDED = 0.30


@dataclass(frozen=True)
class FactorFinding:
    """How well the embedding predicts one factor, on held-out rows.

    Scores are $R^2$ for a continuous factor and accuracy for a categorical one.

    Attributes:
        score: The better of ``linear`` and ``kernel``.
        interval: A 95% interval for the best score that the embedding allows. It reflects the
            held-out sample, and its upper end allows for what more training rows might add.
        chance: The score of always guessing the mean, or the commonest class.
        shuffled: ``score`` after the factor is shuffled across rows and both probes are refitted.
        role: Given content factors, ``content`` or ``style``.
        ceiling: For a style factor, the score of the true content factors alone.
        leaks: Whether the embedding clearly holds more of a style factor than the content explains.
        reason: Why the verdict is ``undefined``, or is not what the score suggests.
        skill: What the verdict rests on, from 0 at chance to 1: $R^2$, or the rescaled mean of the
            classes' recalls. Trees on the few most telling dimensions count as a third probe.
        skill_interval: Its 95% interval, made like ``interval``.
        missed: The classes that are clearly not kept, though others are.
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
    skill: float | None = None
    skill_interval: tuple[float, float] | None = None
    missed: tuple[str, ...] = ()


@dataclass(frozen=True)
class BlockFinding:
    """Whether the embedding holds all of the content and nothing else.

    Attributes:
        reverse: Held-out $R^2$ of the embedding given the content, averaged over its dimensions.
        keeps_all: Every content factor is kept.
        keeps_only: No style factor leaks, ``reverse`` is at least ``ONLY_CONTENT``, and no
            dimension is left unexplained. Either is ``None`` if the probes cannot tell.
    """

    content: tuple[str, ...]
    verdict: Literal["identified", "not identified", "undefined"]
    reason: str
    reverse: float | None = None
    keeps_all: bool | None = None
    keeps_only: bool | None = None


def judge_factor(score: float, lower: float, chance: float, upper: float | None = None) -> Verdict:
    """Judge a score by its skill, the share of the way from chance to one that it covers.

    A score whose interval does not bear it out is undefined, so that luck is never called kept,
    and ignorance never discarded.

    >>> judge_factor(0.9, 0.85, chance=0), judge_factor(0.9, 0.85, chance=0.9)
    ('kept', 'discarded')
    >>> judge_factor(0.0, -0.4, chance=0, upper=0.4)
    'undefined'
    """
    ends = (score, lower, score if upper is None else upper)
    skill, least, most = ((value - chance) / (1 - chance) for value in ends)
    if skill <= DISCARDED:
        return "discarded" if most <= SURELY_DISCARDED else "undefined"
    if skill >= KEPT:
        return "kept" if least >= SURELY_KEPT else "undefined"
    return "partial" if least > 0 and most < 1 else "undefined"


def leaks(score: float, lower: float, ceiling: float) -> bool:
    """Whether the embedding clearly predicts over a tenth of what the content leaves open."""
    return lower > ceiling and score - ceiling > max(0.02, DISCARDED * (1 - ceiling))


def _is_lost(finding: FactorFinding) -> bool:
    if finding.skill_interval is None:
        return finding.verdict in ("partial", "discarded")
    return finding.skill_interval[1] < KEPT or bool(finding.missed)


def judge_block(
    factors: dict[str, FactorFinding],
    content: Sequence[str],
    reverse: float | None,
    only: tuple[bool | None, str] | None = None,
) -> BlockFinding:
    """Apply the two halves of block-identification: all of the content, and only the content.

    ``only`` says whether the content explains the embedding, and why not. Without it, ``reverse``
    decides.
    """
    if only is None and reverse is not None and reverse < ONLY_CONTENT:
        only = False, f"The content explains too little of the embedding (R² {reverse:.2f})."
    explained, why = only or (None if reverse is None else True, "")
    lost = [name for name in content if _is_lost(factors[name])]
    unknown = [name for name in content if factors[name].verdict != "kept" and name not in lost]
    leaking = [name for name, finding in factors.items() if finding.leaks]
    keeps_all = False if lost else None if unknown else True
    keeps_only = False if leaking else explained
    evidence = (reverse, keeps_all, keeps_only)
    if keeps_all and keeps_only:
        reason = "All content is kept, no style leaks, and the content explains the embedding."
        return BlockFinding(tuple(content), "identified", reason, *evidence)
    if keeps_all is False or keeps_only is False:
        faults = [f"Content not kept: {', '.join(lost)}."] if lost else []
        faults += [f"Style found beyond its ceiling: {', '.join(leaking)}."] if leaking else []
        faults += [why] if explained is False else []
        return BlockFinding(tuple(content), "not identified", " ".join(faults), *evidence)
    doubt = (
        f"Content neither clearly kept nor clearly lost: {', '.join(unknown)}." if unknown else ""
    )
    return BlockFinding(tuple(content), "undefined", f"{doubt} {why}".strip(), *evidence)
