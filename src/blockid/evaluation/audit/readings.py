"""Read factors from a set of inputs with every probe, and work out each one's skill."""

from dataclasses import dataclass, replace

import numpy as np

from blockid.evaluation.audit import estimates
from blockid.evaluation.audit.columns import Factor
from blockid.evaluation.audit.estimates import Estimate
from blockid.evaluation.audit.findings import KEPT
from blockid.evaluation.audit.probes import SCREENED_ROWS, Probes
from blockid.evaluation.audit.sheet import Array

__all__ = ["Reading", "as_columns", "read_factors"]

_FOLLOWED_DIMENSIONS = 8


@dataclass(frozen=True)
class Reading:
    """What the probes made of one factor.

    Attributes:
        scores: Of the linear and the kernel probe.
        predicted: The better one's predictions for the held-out rows.
        skill: Of the best probe; see :class:`~blockid.evaluation.audit.FactorFinding`.
        allowance: How much of the skill's upper end stands for what more rows might teach.
        missed: The classes that are clearly not kept.
        followers: The input dimensions that depend most on the factor, if it was hard to read.
        trace: The share of the first of those that the factor explains.
    """

    scores: tuple[Estimate, Estimate]
    predicted: Array
    skill: Estimate | None = None
    allowance: float = 0.0
    missed: tuple[str, ...] = ()
    followers: tuple[int, ...] = ()
    trace: float = 0.0

    @property
    def score(self) -> Estimate:
        return Estimate(*map(max, *self.scores))


def as_columns(factor: Factor, rows: Array) -> Array:
    """Some rows of a factor as a matrix, with a column for each class."""
    values = factor.values[rows]
    return np.eye(len(factor.classes))[values] if factor.classes else values[:, None]


def _scored(factor: Factor, probes: Probes, linear: Array, kernel: Array) -> Reading:
    truth, units = factor.values[probes.split.test], probes.split.units(probes.split.test)
    guesses = [p.argmax(1) if factor.classes else p[:, 0] for p in (linear, kernel)]
    first, second = (
        estimates.accuracy(guess == truth, units)
        if factor.classes
        else estimates.r2(truth, guess, units)
        for guess in guesses
    )
    return Reading((first, second), guesses[second.value > first.value])


def _with_skill(
    reading: Reading, factor: Factor, probes: Probes, linear: Array, kernel: Array, early: Array
) -> Reading:
    """``early`` is what the kernel predicts from a quarter of its rows."""
    split = probes.split
    truth, units = factor.values[split.test], split.units(split.test)
    taught = factor.values[split.sample]
    if factor.classes:
        counts = np.bincount(taught, minlength=len(factor.classes))
        prior, judged = np.maximum(counts, 1e-9) / len(taught), counts[truth] >= 3
        truth, units = truth[judged], units[judged]
        if (count := len(np.unique(truth))) < 2:
            return reading

    def choose(output: Array) -> Array:
        """The prediction or, of classes, the one that gains most on its prior."""
        return ((output - prior) / np.sqrt(prior)).argmax(1) if factor.classes else output[:, 0]

    def skill(guess: Array) -> Estimate:
        if factor.classes:
            return estimates.accuracy(guess[judged] == truth, units, truth).above(1 / count)
        return estimates.r2(truth, guess, units)

    guesses = [choose(kernel), linear[:, 0]]
    if factor.classes:
        guesses[1:] = (linear - np.log(prior)).argmax(1), kernel.argmax(1)
    skills = [skill(guess) for guess in guesses]
    if max(skills).value < 0.95:  # a few dimensions may hold what the many drown
        rows = split.some(SCREENED_ROWS)
        values, discrete = factor.values[rows], bool(factor.classes)
        shares = estimates.explained_shares(probes.ranks, values, discrete, split.units(rows))
        followers = np.argsort(-shares)[: min(np.count_nonzero(shares), _FOLLOWED_DIMENSIONS)]
        reading = replace(reading, followers=tuple(followers), trace=float(shares.max()))
        if reading.trace > max(max(skills).value, 0) + 0.02:
            guesses.append(choose(probes.trees(as_columns(factor, split.sample), followers)))
            skills.append(skill(guesses[-1]))
    value, lower, upper = map(max, *skills)

    # A probe falls short of the truth: by ridge regression's known loss, or by what it gained from
    # the last three quarters of its rows. Nor can it notice less than a couple of rows' worth.
    groups = split.units(split.sample)
    lessons = len(np.unique(np.column_stack([groups, taught]), axis=0))
    lessons = len(split.train) if split.groups is None and not factor.classes else lessons
    gain = skills[0].value - max(skill(choose(early)).value, 0) if lower > 0 else 0.0
    least = max(upper, 2 / len(np.unique(units)))
    reach = min(max(estimates.attainable(least, probes.crowding / lessons), upper + gain), 1.0)
    allowance = max(reach - max(upper, 0), 0.0)
    if factor.classes:
        hits = guesses[skills.index(max(skills))][judged] == truth
        missed = estimates.missed_classes(hits, units, truth, KEPT - allowance)
        reading = replace(reading, missed=tuple(factor.classes[k] for k in missed))
    return replace(reading, skill=Estimate(value, lower, reach), allowance=allowance)


def read_factors(probes: Probes, factors: list[Factor], controls: list[Factor]) -> list[Reading]:
    """A reading for each factor, and then one without a skill for each control."""
    sample, every = probes.split.sample, factors + controls
    blocks = [as_columns(factor, sample) for factor in every]
    targets, choices = np.hstack(blocks), probes.tune(blocks)
    ends = np.cumsum([block.shape[1] for block in blocks])
    kernel = np.split(probes.fit(targets, choices), ends[:-1], axis=1)
    end = ends[len(factors) - 1]
    early = np.split(
        probes.fit(targets[:, :end], choices[:end], len(sample) // 4 + 1), ends, axis=1
    )
    real = [factor.values for factor in every if not factor.classes]
    lines = iter(probes.linear(np.column_stack(real)).T if real else ())
    readings = []
    for k, factor in enumerate(every):
        classes = len(factor.classes)
        linear = probes.logits(factor.values[sample], classes) if classes else next(lines)[:, None]
        readings.append(_scored(factor, probes, linear, kernel[k]))
        if k < len(factors):
            readings[k] = _with_skill(readings[k], factor, probes, linear, kernel[k], early[k])
    return readings
