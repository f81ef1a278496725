"""Checks of the counterexamples to Theorem 4.4 and Proposition A.2."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from scipy import special
from torch import Tensor

from blockid.papers.content_style.theory.complex_erf import DEVIATION, code_density, preimages
from blockid.papers.content_style.theory.counterexamples import (
    FOLD,
    PERIODIC,
    SQUARING,
    TWOFOLD,
    Counterexample,
    box_muller,
    wrap,
    zigzag,
)
from blockid.theory import normal
from blockid.theory.checks.core import (
    SAMPLES,
    Measurement,
    Trial,
    aim,
    at_least,
    at_most,
    check,
    near,
    negligible,
    uniform,
)
from blockid.theory.measures import jacobian, neighbour_r2

__all__ = [
    "complex_erf",
    "fold",
    "periodic_wrap",
    "squaring",
    "twofold_wrap",
    "wrap_jacobian_symbolic",
]


def _uniform_yet_merging(example: Counterexample, c: Tensor) -> Iterator[Measurement]:
    few, twin = c[:1000], example.twin(c[:1000])
    yield aim(uniform(example.encode(c)))
    yield negligible("gap between twins' codes", example.encode(twin) - example.encode(few))
    yield at_least("mean distance between twins", (twin - few).norm(dim=1).mean(), 0.2)


@check(
    "Proposition A.2",
    "The periodic wrap makes a positive density uniform, yet has period one in c₂.",
    removes="the uniform angle",
    control="c₂ is a narrow Gaussian, whose fractional part is not uniform.",
)
def periodic_wrap(trial: Trial) -> Iterator[Measurement]:
    c = PERIODIC.sample(SAMPLES, trial.generator)
    if trial.broken:
        c[:, 1:] = 0.2 * normal.sample(SAMPLES, 1, trial.generator)
    yield from _uniform_yet_merging(PERIODIC, c)
    ratio = jacobian(PERIODIC.encode, c[:1000]).det().abs() / normal.log_pdf(c[:1000, 0]).exp()
    yield negligible("relative error of |det Da| = φ(c₁)", ratio - 1)


@check(
    "Proposition A.2",
    "The twofold wrap makes a standard normal uniform, yet is two-to-one.",
    removes="the second turn",
    control="The angle goes round once.",
)
def twofold_wrap(trial: Trial) -> Iterator[Measurement]:
    encode = partial(wrap, turns=1) if trial.broken else TWOFOLD.encode
    c = TWOFOLD.sample(SAMPLES // 2, trial.generator)
    code, few = encode(c), c[:1000]
    yield uniform(code)
    yield at_least("mean distance between twins", (TWOFOLD.twin(few) - few).norm(dim=1).mean(), 0.2)
    yield aim(negligible("gap between twins' codes", encode(TWOFOLD.twin(few)) - code[:1000]))
    yield aim(negligible("error of |det Da| / p = 2", TWOFOLD.sheets(few, encode) - 2))
    yield aim(at_most("best R² of c₂", neighbour_r2(code, c[:, 1]), 0.4))


@check(
    "Proposition A.2",
    "Symbolically, a wrap with angle θ(c₂) has |det Da| = p(c₁) |θ'(c₂)| / 2π.",
    removes="the standard normal law of c₁",
    control="c₁ has standard deviation 2.",
)
def wrap_jacobian_symbolic(trial: Trial) -> Iterator[Measurement]:
    import sympy

    def cdf(t: sympy.Expr) -> sympy.Expr:
        return (1 + sympy.erf(t / sympy.sqrt(2))) / 2

    # In terms of v = Φ(c₁) and θ; the chain rule supplies the factors φ(c₁) and θ'.
    c1, (v, angle) = sympy.Symbol("c1", real=True), sympy.symbols("v theta", positive=True)
    radius = sympy.sqrt(-2 * sympy.log(v))
    code = sympy.Matrix([cdf(radius * sympy.cos(angle)), cdf(radius * sympy.sin(angle))])
    (a, b), (c, d) = code.jacobian([v, angle]).tolist()
    determinant = abs(sympy.simplify(a * d - b * c)) * cdf(c1).diff(c1)
    density = cdf(c1 / (2 if trial.broken else 1)).diff(c1)
    yield aim(near("identity holds", sympy.simplify(2 * sympy.pi * determinant / density) == 1, 1))

    u, turns = torch.rand(2, generator=trial.generator, dtype=torch.float64)
    formula = [float(y) for y in code.subs({v: float(u), angle: float(2 * torch.pi * turns)})]
    ours = box_muller(normal.quantile(u[None]), turns[None])
    yield negligible("formula against the package's map", ours - ours.new_tensor(formula))


@check(
    "Proposition A.2",
    "The complex error function reaches every code twice or more, with a finite, positive density.",
    removes="the second dimension",
    control="Contents and codes are confined to the real line.",
)
def complex_erf(trial: Trial) -> Iterator[Measurement]:
    def grid(axis: np.ndarray) -> np.ndarray:
        return (axis[:, None] + 1j * axis).ravel()

    # The codes include ±1, which the real function approaches and never reaches.
    starts, codes = grid(np.linspace(-3, 3, 13)), grid(np.linspace(-2, 2, 5))
    if trial.broken:
        starts, codes = starts[starts.imag == 0], np.linspace(-0.9, 0.9, 7) + 0j
    found = [preimages(code, starts) for code in codes]
    densities = [code_density(contents) for contents in found]
    yield aim(at_least("fewest preimages of a code", min(map(len, found)), 2))
    yield at_least("least density of a code", min(densities), 1e-12)
    yield at_most("greatest density of a code", max(densities), 1)

    code, radius = 0.6, 0.1
    c = DEVIATION * torch.view_as_complex(normal.sample(SAMPLES, 2, trial.generator)).numpy()
    sampled = np.mean(abs(special.erf(c) - code) < radius) / (np.pi * radius**2)
    ratio = sampled / code_density(preimages(code, starts))
    yield near(f"sampled over computed density at {code}", ratio, 1, 0.15)


@check(
    "Theorem 4.4",
    "Complex squaring makes a ring-shaped density uniform, yet merges c with -c.",
    removes="the density's zero at the origin",
    control="The content is Gaussian.",
)
def squaring(trial: Trial) -> Iterator[Measurement]:
    c = (TWOFOLD if trial.broken else SQUARING).sample(SAMPLES, trial.generator)
    yield from _uniform_yet_merging(SQUARING, c)
    yield negligible("error of |det Da| / p = 2", SQUARING.sheets(c[:1000]) - 2)


@check(
    "Theorem 4.4",
    "In one dimension a smooth fold can be uniform, if the density has zeros.",
    removes="the density's zeros",
    control="The same map meets content that is uniform on (0, 5).",
)
def fold(trial: Trial) -> Iterator[Measurement]:
    c = FOLD.sample(SAMPLES, trial.generator)
    u = torch.rand(SAMPLES, 1, generator=trial.generator, dtype=torch.float64)
    yield from _uniform_yet_merging(FOLD, 5 * u if trial.broken else c)
    yield uniform(zigzag(u), "uniformity p-value of T(U)")
    sheets = torch.where((c[:1000, 0] - 2.5).abs() < 1.5, 3, 1)
    yield negligible("error of |a'| / p = 1 or 3", FOLD.sheets(c[:1000]) - sheets)
