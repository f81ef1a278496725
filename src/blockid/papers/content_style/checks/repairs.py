"""Checks of the repaired Theorem 4.4: its lemma, and each of its conditions (a), (b) and (c)."""

from collections.abc import Iterator
from functools import partial

import torch

from blockid.papers.content_style.theory.counterexamples import (
    FOLD,
    FOLD_QUANTILES,
    PERIODIC,
    SQUARING,
    TWOFOLD,
    wrap,
)
from blockid.papers.content_style.theory.uniform_codes import edge_distance, planar_codes, zigzags
from blockid.theory import normal
from blockid.theory.checks.core import (
    Measurement,
    Trial,
    aim,
    at_least,
    at_most,
    check,
    near,
    uniform,
)
from blockid.theory.measures import collision_rate, jacobian

__all__ = [
    "jacobian_bound",
    "monotone_on_the_line",
    "one_sheet",
    "proper_is_injective",
    "wrap_is_not_proper",
]

_RESULT = "Theorem 4.4, repaired"
_FEW_COLLISIONS = 0.05  # a finite sample has some, in the tails and along a wrap's seam


@check(
    _RESULT,
    "A map that makes content uniform has |det Da| ≥ p everywhere.",
    removes="the uniform code",
    control="The same maps meet contents of half the size.",
)
def jacobian_bound(trial: Trial) -> Iterator[Measurement]:
    size = 0.5 if trial.broken else 1.0
    for example in (PERIODIC, TWOFOLD, SQUARING, FOLD):
        c = example.sample(2000, trial.generator)
        density = example.density(c) / size ** c.shape[1]
        ratio = jacobian(example.encode, size * c).det().abs() / density
        yield aim(at_least(f"least |det Da| / p, {example.name}", ratio.min(), 1 - 1e-9))


@check(
    _RESULT,
    "Repair (a): of all uniform codes T(F(c)) with T linear between six knots, the smooth ones are "
    "monotone.",
    removes="the positive density of (D)",
    control="The fold's density, which is zero at the knots, replaces the Gaussian.",
)
def monotone_on_the_line(trial: Trial) -> Iterator[Measurement]:
    slopes = zigzags(FOLD_QUANTILES)
    if trial.broken:
        density = FOLD.density(torch.arange(1.0, 5, dtype=torch.float64)[:, None])
    else:
        density = normal.log_pdf(normal.quantile(FOLD_QUANTILES[1:-1])).exp()
    smooth = (slopes.diff() * density).abs().amax(dim=1) < 1e-9  # no jump in a' = T' p
    folds = (slopes > 0).any(dim=1) & (slopes < 0).any(dim=1)
    yield at_least("uniform codes that fold", folds.sum(), 1)
    yield near("smooth ones that are monotone", (smooth & ~folds).sum(), 2)
    yield aim(near("smooth ones that fold", (smooth & folds).sum(), 0))


@check(
    _RESULT,
    "Repair (b): among swirled and wrapped uniform codes of a Gaussian, the proper ones are "
    "injective.",
    removes="properness",
    control="Every code of the family is admitted.",
)
def proper_is_injective(trial: Trial) -> Iterator[Measurement]:
    c = normal.sample(10_000, 2, trial.generator)
    family = planar_codes(trial.generator)
    codes = [code(c) for code in family if trial.broken or edge_distance(code) < 1e-6]
    yield at_least("codes admitted", len(codes), 3)
    if codes:
        yield min((uniform(code, "least p-value") for code in codes), key=lambda m: m.value)
        highest = max(collision_rate(code, c) for code in codes)
        yield aim(at_most("highest collision rate", highest, _FEW_COLLISIONS))


@check(
    _RESULT,
    "Repair (c): a wrap of one turn is not proper, but it has |det Da| = p and is injective.",
    removes="the condition |det Da| = p",
    control="The wrap makes two turns.",
)
def one_sheet(trial: Trial) -> Iterator[Measurement]:
    encode = partial(wrap, turns=2 if trial.broken else 1)
    c = TWOFOLD.sample(10_000, trial.generator)
    yield uniform(encode(c))
    yield aim(near("bits lost", TWOFOLD.sheets(c[:1000], encode).log2().mean(), 0, 1e-9))
    yield aim(at_most("collision rate", collision_rate(encode(c), c), _FEW_COLLISIONS))


@check(
    _RESULT,
    "Under (D) a uniform code that merges is not proper: the twofold wrap sends far contents to "
    "the square's centre.",
    removes="the positive density of (D)",
    control="Squaring, on its ring, takes the wrap's place.",
)
def wrap_is_not_proper(trial: Trial) -> Iterator[Measurement]:
    example = SQUARING if trial.broken else TWOFOLD
    c = example.sample(10_000, trial.generator)
    code = example.encode(c)
    yield uniform(code)
    yield at_least("collision rate", collision_rate(code, c), 0.4)
    yield aim(
        near("far codes' greatest distance from the edge", edge_distance(example.encode), 0.5, 0.01)
    )
