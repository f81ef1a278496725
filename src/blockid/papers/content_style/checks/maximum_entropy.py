"""Checks of Theorem 4.4's first step, and of InfoNCE as an approximation to its objective."""

import math
from collections.abc import Iterator

import torch
from scipy import integrate, stats

from blockid.losses.entropy import cube_entropy
from blockid.papers.content_style.theory.counterexamples import kinked_density
from blockid.papers.content_style.theory.infonce import (
    blurred_entropy,
    endpoint_limit,
    excess_loss,
    uniform_limit,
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
from blockid.theory.darmois.examples import correlated_gaussian
from blockid.theory.measures import histogram_entropy

__all__ = [
    "darmois_is_optimal",
    "entropy_estimator",
    "infonce_entropy",
    "infonce_limit",
    "infonce_temperature",
    "kinked_marginal",
    "kinked_marginal_symbolic",
    "maximum_entropy",
]


@check(
    "Claim A.1",
    "The uniform law, Beta(1, 1), has entropy zero and beats every other beta law on a grid.",
    control="Beta(2, 2) takes its place.",
)
def maximum_entropy(trial: Trial) -> Iterator[Measurement]:
    shapes = [0.5, 0.8, 1.0, 1.25, 2.0]
    entropies = {(a, b): float(stats.beta.entropy(a, b)) for a in shapes for b in shapes}
    entropy = entropies.pop((2.0, 2.0) if trial.broken else (1.0, 1.0))
    yield near("entropy", entropy, 0, 1e-12)
    yield at_least("lead over the best other law", entropy - max(entropies.values()), 1e-3)


@check(
    "Claim A.1",
    "The Darmois map of content attains the greatest entropy, zero.",
    control="Marginal CDFs replace the conditional ones.",
)
def darmois_is_optimal(trial: Trial) -> Iterator[Measurement]:
    d = correlated_gaussian(0.8)
    c = d.sample(SAMPLES, trial.generator)
    code = normal.cdf(c) if trial.broken else d(c)
    yield near("histogram entropy", histogram_entropy(code), 0, 0.002)
    yield uniform(code)


@check(
    "Claim A.1",
    "A smooth, positive joint density can have a marginal with a kink: φ(c)(1 + |c|).",
    control="The joint density loses its second term.",
)
def kinked_marginal(trial: Trial) -> Iterator[Measurement]:
    c = torch.tensor([-2, -0.5, -0.01, 0, 0.01, 0.5, 2], dtype=torch.float64)[:, None]
    s = torch.linspace(-1000, 1000, 20_001, dtype=torch.float64)
    joint = (normal.log_pdf(c) + normal.log_pdf(s)).exp() if trial.broken else kinked_density(c, s)
    marginal = torch.from_numpy(integrate.trapezoid(joint.numpy(), s.numpy()))
    bracket = marginal / normal.log_pdf(c[:, 0]).exp()
    bracket = bracket / bracket[3]
    yield negligible("error against 1 + |c|", bracket - 1 - c[:, 0].abs(), 1e-8)
    yield near("jump in slope at zero", (bracket[2] - 2 * bracket[3] + bracket[4]) / 0.01, 2, 1e-4)


@check(
    "Claim A.1",
    "Symbolically, the integral of φ(s) + c²φ(cs) over s is 1 + |c|.",
    control="The integrand loses its second term.",
)
def kinked_marginal_symbolic(trial: Trial) -> Iterator[Measurement]:
    import sympy

    s = sympy.Symbol("s", real=True)
    phi = sympy.exp(-(s**2) / 2) / sympy.sqrt(2 * sympy.pi)
    for side in ("positive", "negative"):
        c = sympy.Symbol("c", **{side: True})
        terms = [phi] if trial.broken else [phi, c**2 * phi.subs(s, c * s)]
        total = sum(sympy.integrate(term, (s, -sympy.oo, sympy.oo), meijerg=True) for term in terms)
        yield near(f"identity holds for {side} c", sympy.simplify(total - 1 - abs(c)) == 0, 1)


@check(
    "Entropy estimator",
    "The entropy estimator used in training gives uniform codes an entropy near zero.",
    control="The codes come from marginal CDFs of a correlated Gaussian.",
)
def entropy_estimator(trial: Trial) -> Iterator[Measurement]:
    d = correlated_gaussian(0.8)
    c = d.sample(2000, trial.generator)
    code = normal.cdf(c) if trial.broken else d(c)
    yield near("estimate", cube_entropy(code, bandwidth=0.07), 0, 0.03)


@check(
    "InfoNCE",
    "For aligned uniform codes at τ = 0.01, InfoNCE less log K falls to its predicted limit.",
    control="The codes sit at the two ends of the interval.",
)
def infonce_limit(trial: Trial) -> Iterator[Measurement]:
    codes = torch.rand(SAMPLES, generator=trial.generator)
    codes = codes.round() if trial.broken else codes
    losses = {size: excess_loss(codes, size, 0.01) for size in (8, 64, 512)}
    yield near("K = 8", losses[8], -1.375, 0.01)
    yield near("K = 64", losses[64], -1.746, 0.01)
    yield near("K = 512, less the limit", losses[512] - uniform_limit(0.01), 0.005, 0.005)


@check(
    "InfoNCE",
    "For uniform codes, InfoNCE's entropy term falls to the true entropy, zero, as τ shrinks.",
    control="The codes sit at the two ends of the interval.",
)
def infonce_entropy(trial: Trial) -> Iterator[Measurement]:
    for temperature, expected in {1: 0.723, 0.1: 0.214, 0.01: 0.068, 0.001: 0.021}.items():
        at_endpoints = math.log(math.pi * temperature) / 2 - endpoint_limit(temperature)
        entropy = at_endpoints if trial.broken else blurred_entropy(temperature)
        yield near(f"τ = {temperature}", entropy, expected, 0.001)


@check(
    "InfoNCE",
    "At τ = 0.01, InfoNCE prefers uniform codes to codes at the two ends of the interval.",
    control="The temperature is 1.",
)
def infonce_temperature(trial: Trial) -> Iterator[Measurement]:
    temperature = 1.0 if trial.broken else 0.01
    codes = torch.rand(10_240, generator=trial.generator)
    sampled = excess_loss(codes.round(), 512, temperature) - excess_loss(codes, 512, temperature)
    yield at_least("lead in the limit", endpoint_limit(temperature) - uniform_limit(temperature), 0)
    yield at_least("lead at K = 512", sampled, 0)
