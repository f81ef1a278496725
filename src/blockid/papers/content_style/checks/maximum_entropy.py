"""Checks of Theorem 4.4's first step, and of InfoNCE as an approximation to its objective."""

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
    aim,
    at_least,
    at_most,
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
    "On the unit interval no beta law has positive entropy, and the uniform one has the most.",
    removes="the unit length of the interval",
    control="Every law is stretched to twice the length.",
)
def maximum_entropy(trial: Trial) -> Iterator[Measurement]:
    shapes, length = [0.5, 0.8, 1.0, 1.25, 2.0], 2 if trial.broken else 1
    entropies = {(a, b): stats.beta.entropy(a, b, scale=length) for a in shapes for b in shapes}
    yield aim(at_most("greatest entropy", max(entropies.values()), 1e-12))
    lead = entropies.pop((1.0, 1.0)) - max(entropies.values())
    yield at_least("uniform law's lead", lead, 1e-3)
    # The median of three uniform numbers follows Beta(2, 2).
    medians = torch.rand(SAMPLES, 3, generator=trial.generator).median(1, keepdim=True).values
    error = histogram_entropy(medians, bins=50) - stats.beta.entropy(2, 2)
    yield near("histogram's error for Beta(2, 2)", error, 0, 0.01)


@check(
    "Claim A.1",
    "The Darmois map of content attains the greatest entropy, zero.",
    removes="the conditioning on earlier coordinates",
    control="Marginal CDFs replace the conditional ones.",
)
def darmois_is_optimal(trial: Trial) -> Iterator[Measurement]:
    d = correlated_gaussian(0.8)
    c = d.sample(SAMPLES, trial.generator)
    code = normal.cdf(c) if trial.broken else d(c)
    yield aim(near("histogram entropy", histogram_entropy(code), 0, 0.002))
    yield aim(uniform(code))


@check(
    "Claim A.1",
    "A smooth, positive joint density can have a marginal with a kink: φ(c)(1 + |c|).",
    removes="the unbounded style",
    control="Style is confined to [-5, 5].",
)
def kinked_marginal(trial: Trial) -> Iterator[Measurement]:
    c = torch.tensor([-2, -0.5, -0.01, 0, 0.01, 0.5, 2], dtype=torch.float64)[:, None]
    s = torch.linspace(-1, 1, 20_001, dtype=torch.float64) * (5 if trial.broken else 1000)
    joint = kinked_density(c, s)
    marginal = torch.from_numpy(integrate.trapezoid(joint.numpy(), s.numpy()))
    bracket = marginal / normal.log_pdf(c[:, 0]).exp()
    bracket = bracket / bracket[3]
    jump = (bracket[2] - 2 * bracket[3] + bracket[4]) / 0.01
    yield aim(negligible("error against 1 + |c|", bracket - 1 - c[:, 0].abs(), 1e-8))
    yield aim(near("jump in slope at zero", jump, 2, 1e-4))


@check(
    "Claim A.1",
    "Symbolically, the integral of φ(s) + c²φ(cs) over s has a corner at c = 0.",
    removes="the unbounded style",
    control="Style is confined to [-5, 5].",
)
def kinked_marginal_symbolic(trial: Trial) -> Iterator[Measurement]:
    import sympy

    s, c = sympy.Symbol("s", real=True), sympy.Symbol("c", positive=True)
    phi = sympy.exp(-(s**2) / 2) / sympy.sqrt(2 * sympy.pi)
    terms, edge = [phi, c**2 * phi.subs(s, c * s)], 5 if trial.broken else sympy.oo
    total = sum(sympy.integrate(term, (s, -edge, edge), meijerg=True) for term in terms)
    # The integrand is even in c, so the slope to the left of zero is minus that to the right.
    yield aim(near("jump in slope at zero", 2 * sympy.diff(total, c).subs(c, 0), 2))
    points = normal.sample(2, 100, trial.generator)
    formula = sympy.lambdify((c, s), phi.subs(s, c) * sum(terms))(*points.numpy())
    ratio = kinked_density(*points) / torch.from_numpy(formula)
    yield negligible("formula against the package's density", ratio / ratio[0] - 1)


@check(
    "Entropy estimator",
    "The entropy estimator used in training gives uniform codes an entropy near zero.",
    removes="the uniform law",
    control="The codes come from marginal CDFs of a correlated Gaussian.",
)
def entropy_estimator(trial: Trial) -> Iterator[Measurement]:
    d = correlated_gaussian(0.8)
    c = d.sample(2000, trial.generator)
    code = normal.cdf(c) if trial.broken else d(c)
    yield aim(near("estimate", cube_entropy(code, bandwidth=0.07), 0, 0.03))


@check(
    "InfoNCE",
    "For aligned codes, with K = 512 and τ = 0.01, InfoNCE less log K is at its predicted limit.",
    removes="the large batch",
    control="A batch holds 8 pairs.",
)
def infonce_limit(trial: Trial) -> Iterator[Measurement]:
    codes, size = torch.rand(51_200, generator=trial.generator), 8 if trial.broken else 512
    for name, values, limit in [
        ("uniform codes", codes, uniform_limit),
        ("codes at 0 and 1", codes.round(), endpoint_limit),
    ]:
        yield aim(near(f"gap for {name}", excess_loss(values, size, 0.01) - limit(0.01), 0, 0.02))


@check(
    "InfoNCE",
    "For uniform codes, InfoNCE's entropy term exceeds the true entropy, zero, and falls to it "
    "with τ.",
    removes="the limit τ → 0",
    control="The temperature stops at 1 instead of 0.0001.",
)
def infonce_entropy(trial: Trial) -> Iterator[Measurement]:
    temperatures = torch.logspace(1, 0 if trial.broken else -4, 6).tolist()
    entropies = torch.tensor([blurred_entropy(temperature) for temperature in temperatures])
    yield at_least("least value", entropies.min(), 0)
    yield at_most("largest change as τ falls", entropies.diff().max(), 0)
    yield aim(at_most("value at the lowest τ", entropies[-1], 0.01))


@check(
    "InfoNCE",
    "At τ = 0.01, InfoNCE prefers uniform codes to codes at the two ends of the interval.",
    removes="the low temperature",
    control="The temperature is 1.",
)
def infonce_temperature(trial: Trial) -> Iterator[Measurement]:
    temperature = 1.0 if trial.broken else 0.01
    codes = torch.rand(10_240, generator=trial.generator)
    sampled = excess_loss(codes.round(), 512, temperature) - excess_loss(codes, 512, temperature)
    lead = endpoint_limit(temperature) - uniform_limit(temperature)
    yield aim(at_least("lead in the limit", lead, 0))
    yield aim(at_least("lead at K = 512", sampled, 0))
