"""Checks of the counterexamples to Theorem 4.4 and Proposition A.2, and of their repair."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from blockid.papers.content_style.theory.counterexamples import (
    FOLD,
    PERIODIC,
    SQUARING,
    TWOFOLD,
    Counterexample,
    box_muller,
    zigzag,
)
from blockid.theory import normal
from blockid.theory.checks.core import (
    SAMPLES,
    Measurement,
    Trial,
    at_least,
    check,
    near,
    negligible,
    uniform,
)
from blockid.theory.darmois.examples import mixed_sources
from blockid.theory.measures import jacobian

__all__ = [
    "fold",
    "jacobian_bound",
    "one_sheet",
    "periodic_wrap",
    "squaring",
    "twofold_wrap",
    "wrap_is_not_proper",
    "wrap_jacobian_symbolic",
]


def _merges_contents(
    example: Counterexample, encode: Callable[[Tensor], Tensor], c: Tensor
) -> Iterator[Measurement]:
    twin = example.twin(c[:1000])
    yield uniform(encode(c))
    yield negligible("gap between twins' codes", encode(twin) - encode(c[:1000]))
    yield at_least("mean distance between twins", (twin - c[:1000]).norm(dim=1).mean(), 0.2)


def _sheets(example: Counterexample, encode: Callable[[Tensor], Tensor], c: Tensor) -> Tensor:
    """The ratio of the Jacobian determinant to the density."""
    return jacobian(encode, c).det().abs() / example.density(c)


@check(
    "Proposition A.2",
    "The periodic wrap makes a positive density uniform, yet has period one in c₂.",
    control="c₂ is a narrow Gaussian.",
)
def periodic_wrap(trial: Trial) -> Iterator[Measurement]:
    c = PERIODIC.sample(SAMPLES, trial.generator)
    if trial.broken:
        c[:, 1:] = 0.2 * normal.sample(SAMPLES, 1, trial.generator)
    yield from _merges_contents(PERIODIC, PERIODIC.encode, c)
    ratio = jacobian(PERIODIC.encode, c[:1000]).det().abs() / normal.log_pdf(c[:1000, 0]).exp()
    yield negligible("relative error of |det Da| = φ(c₁)", ratio - 1)


@check(
    "Proposition A.2",
    "The twofold wrap makes a standard normal uniform, yet is two-to-one.",
    control="The angle makes one and a half turns instead of two.",
)
def twofold_wrap(trial: Trial) -> Iterator[Measurement]:
    def one_and_a_half(c: Tensor) -> Tensor:
        return box_muller(c[:, 0], 1.5 * normal.cdf(c[:, 1]))

    encode = one_and_a_half if trial.broken else TWOFOLD.encode
    c = TWOFOLD.sample(SAMPLES, trial.generator)
    yield from _merges_contents(TWOFOLD, encode, c)
    yield negligible("error of |det Da| / p = 2", _sheets(TWOFOLD, encode, c[:1000]) - 2)
    # Twins are equally likely given the code, so the best possible guess is their midpoint.
    residual = (c - TWOFOLD.twin(c))[:, 1] / 2
    yield near("best R² of c₂", 1 - residual.square().mean() / c[:, 1].var(), 0.337, 0.012)


@check(
    "Proposition A.2",
    "Symbolically, a wrap with angle θ(c₂) has |det Da| = φ(c₁) |θ'(c₂)| / 2π.",
    control="The radius lacks its factor √2.",
)
def wrap_jacobian_symbolic(trial: Trial) -> Iterator[Measurement]:
    import sympy

    def cdf(t: sympy.Expr) -> sympy.Expr:
        return (1 + sympy.erf(t / sympy.sqrt(2))) / 2

    # In terms of v = Φ(c₁) and θ; the chain rule supplies the factors φ(c₁) and θ'.
    v, angle = sympy.symbols("v theta", positive=True)
    radius = sympy.sqrt(-(1 if trial.broken else 2) * sympy.log(v))
    code = sympy.Matrix([cdf(radius * sympy.cos(angle)), cdf(radius * sympy.sin(angle))])
    (a, b), (c, d) = code.jacobian([v, angle]).tolist()
    yield near("identity holds", sympy.simplify(2 * sympy.pi * (a * d - b * c)) == -1, 1)


@check(
    "Theorem 4.4",
    "Complex squaring makes a ring-shaped density uniform, yet merges c with -c.",
    control="The content is Gaussian.",
)
def squaring(trial: Trial) -> Iterator[Measurement]:
    c = (TWOFOLD if trial.broken else SQUARING).sample(SAMPLES, trial.generator)
    yield from _merges_contents(SQUARING, SQUARING.encode, c)
    yield negligible("error of |det Da| / p = 2", _sheets(SQUARING, SQUARING.encode, c[:1000]) - 2)


@check(
    "Theorem 4.4",
    "In one dimension a smooth fold can be uniform, if the density has zeros.",
    control="A Gaussian, which has none, is folded by Φ(c³ - 3c).",
)
def fold(trial: Trial) -> Iterator[Measurement]:
    c, gaussian = FOLD.sample(SAMPLES, trial.generator), normal.sample(SAMPLES, 1, trial.generator)
    yield uniform(normal.cdf(gaussian**3 - 3 * gaussian) if trial.broken else FOLD.encode(c))
    yield uniform(zigzag(normal.cdf(gaussian)), "uniformity p-value of T(U)")
    yield negligible(
        "T at 7, 9, 11 eighteenths, less ½", zigzag(c.new_tensor([7, 9, 11]) / 18) - 0.5
    )
    yield negligible("gap between twins' codes", FOLD.encode(FOLD.twin(c)) - FOLD.encode(c))
    sheets = torch.where((c[:1000, 0] - 2.5).abs() < 1.5, 3, 1)
    yield negligible("error of |a'| / p = 1 or 3", _sheets(FOLD, FOLD.encode, c[:1000]) - sheets)


@check(
    "Theorem 4.4, repaired",
    "A map that makes content uniform has |det Da| ≥ p everywhere.",
    control="Each map is shrunk by half, so that its output is not uniform.",
)
def jacobian_bound(trial: Trial) -> Iterator[Measurement]:
    for example in (PERIODIC, TWOFOLD, SQUARING, FOLD):
        c = example.sample(2000, trial.generator)
        derivative = jacobian(example.encode, c) / (2 if trial.broken else 1)
        ratio = derivative.det().abs() / example.density(c)
        yield at_least(f"least |det Da| / p, {example.name}", ratio.min(), 1 - 1e-9)


@check(
    "Theorem 4.4, repaired",
    "The mean of log₂(|det Da| / p) counts the bits lost, and the Darmois map loses none.",
    control="The twofold wrap takes its place.",
)
def one_sheet(trial: Trial) -> Iterator[Measurement]:
    d = mixed_sources()
    if trial.broken:
        ratio = _sheets(TWOFOLD, TWOFOLD.encode, TWOFOLD.sample(2000, trial.generator))
    else:
        c = d.sample(2000, trial.generator)
        ratio = jacobian(d, c).det() / d.log_det(c).exp()
    yield near("bits lost", ratio.log2().mean(), 0, 1e-9)


@check(
    "Theorem 4.4, repaired",
    "The wrap is not proper: contents that run off to infinity have codes at the square's centre.",
    control="The proper map Φ takes its place.",
)
def wrap_is_not_proper(trial: Trial) -> Iterator[Measurement]:
    c = normal.sample(1000, 2, trial.generator)
    c[:, 0] = 8 + c[:, 0].abs()
    code = normal.cdf(c) if trial.broken else TWOFOLD.encode(c)
    yield negligible("distance from the centre for c₁ > 8", code - 0.5, 1e-6)
