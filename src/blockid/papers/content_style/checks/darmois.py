"""Checks of the Darmois construction in its four forms."""

from collections.abc import Callable, Iterator

import torch
from scipy import stats
from torch import Tensor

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
from blockid.theory.darmois import DarmoisMap, LearnedDarmois, QuadratureDarmois
from blockid.theory.darmois.examples import correlated_gaussian, mixed_sources, rotation_matrix
from blockid.theory.measures import jacobian

__all__ = [
    "darmois_gaussian",
    "darmois_invertible",
    "darmois_learned",
    "darmois_mixture",
    "darmois_order",
    "darmois_quadrature",
    "nonlinear_ica",
]

_RESULT = "Darmois construction"


def _source_density(x: Tensor) -> Tensor:
    """The density of :func:`mixed_sources`, from its definition and not from its map."""
    sources = (x @ rotation_matrix(45)).numpy()
    each = (stats.norm.pdf(sources, -1, 0.5) + stats.norm.pdf(sources, 1, 0.5)) / 2
    return torch.from_numpy(each.prod(axis=1))


def _is_darmois_map(
    forward: Callable[[Tensor], Tensor], d: DarmoisMap, c: Tensor, density: Tensor
) -> Iterator[Measurement]:
    """Test ``forward`` on samples ``c``, the first of which have the given ``density``."""
    few = c[: len(density)]
    derivative = jacobian(forward, few)
    yield aim(uniform(forward(c)))
    yield negligible("upper Jacobian entry", derivative[:, 0, 1], 0)
    yield aim(negligible("relative error of det Dd = p", derivative.det() / density - 1))
    yield negligible("round-trip error", d.inverse(d(few)) - few, 1e-8)


@check(
    _RESULT,
    "The map of a positive density on a square is uniform, and invertible on the whole square.",
    removes="the positive density of condition (D)",
    control="The density is zero on a strip down the middle.",
)
def darmois_invertible(trial: Trial) -> Iterator[Measurement]:
    def density(c: Tensor) -> Tensor:  # at most one
        outside = (c[:, 0] - 0.5).abs() > 0.1
        return (1 + c.prod(dim=1)) / 2 * (outside | (not trial.broken))

    d = QuadratureDarmois(lambda c: density(torch.from_numpy(c)), [(0, 1)] * 2, 1001)
    points = torch.rand(SAMPLES, 3, generator=trial.generator, dtype=torch.float64)
    c, height = points[:, :2], points[:, 2]
    yield uniform(d(c[height < density(c)]))  # rejection sampling
    yield aim(negligible("round-trip error", d.inverse(d(c[:200])) - c[:200], 1e-8))


@check(
    _RESULT,
    "A Gaussian's map is uniform, triangular and invertible, with the density as determinant.",
    removes="the conditioning on earlier coordinates",
    control="Marginal CDFs replace the conditional ones.",
)
def darmois_gaussian(trial: Trial) -> Iterator[Measurement]:
    d = correlated_gaussian(0.8)
    c = d.sample(SAMPLES, trial.generator)
    density = stats.multivariate_normal(cov=[[1, 0.8], [0.8, 1]]).pdf(c[:1000].numpy())
    return _is_darmois_map(normal.cdf if trial.broken else d, d, c, torch.from_numpy(density))


@check(
    _RESULT,
    "A mixture's map is uniform, triangular and invertible, with the density as determinant.",
    removes="the update by Bayes' rule",
    control="The components keep their prior weights, whatever the first coordinate is.",
)
def darmois_mixture(trial: Trial) -> Iterator[Measurement]:
    d, reverse = mixed_sources(), mixed_sources(order=(1, 0))

    def prior_weights(c: Tensor) -> Tensor:  # for round components, these are the marginal CDFs
        return torch.stack([d(c)[:, 0], reverse(c)[:, 1]], dim=1)

    c = d.sample(SAMPLES, trial.generator)
    return _is_darmois_map(prior_weights if trial.broken else d, d, c, _source_density(c[:1000]))


@check(
    _RESULT,
    "The trapezoid rule reproduces the closed form, with an error of second order in the spacing.",
    removes="the assumption that the box holds nearly all of the mass",
    control="The box is cut from [-5, 5]² to [-2, 2]².",
)
def darmois_quadrature(trial: Trial) -> Iterator[Measurement]:
    exact, edge = mixed_sources(), 2 if trial.broken else 5
    c = exact.sample(5000, trial.generator)
    errors = {}
    for points in (201, 401):
        d = QuadratureDarmois(
            lambda x: _source_density(torch.from_numpy(x)), [(-edge, edge)] * 2, points
        )
        errors[points] = (d(c) - exact(c)).abs()
        yield aim(at_most(f"largest error, {points} points", errors[points].max(), 1e-3))
    yield aim(near("ratio of the mean errors", errors[201].mean() / errors[401].mean(), 4, 0.5))


@check(
    _RESULT,
    "An autoregressive flow fitted to samples recovers the closed form.",
    removes="the assumption that the flow can represent the density",
    control="Each conditional has one component instead of eight.",
)
def darmois_learned(trial: Trial) -> Iterator[Measurement]:
    exact = mixed_sources()
    samples, held_out = (
        exact.sample(SAMPLES, trial.generator),
        exact.sample(10_000, trial.generator),
    )
    d = LearnedDarmois(samples, components=1 if trial.broken else 8, seed=trial.seed)
    divergence = (exact.log_det(held_out) - d.log_det(held_out)).mean()
    yield aim(at_most("held-out KL", divergence, 0.01))
    yield aim(at_most("mean error", (d(held_out) - exact(held_out)).abs().mean(), 0.01))


@check(
    _RESULT,
    "Reversing the order gives a different map that is just as uniform.",
    removes="the dependence between coordinates",
    control="Their correlation is 0 instead of 0.8.",
)
def darmois_order(trial: Trial) -> Iterator[Measurement]:
    correlation = 0.0 if trial.broken else 0.8
    d, reverse = correlated_gaussian(correlation), correlated_gaussian(correlation, order=(1, 0))
    c = d.sample(SAMPLES, trial.generator)
    yield uniform(reverse(c))
    yield aim(at_least("mean absolute change", (d(c) - reverse(c)).abs().mean(), 0.1))


@check(
    _RESULT,
    "Independent components can each depend on both sources: nonlinear ICA is unidentifiable.",
    removes="the mixing",
    control="The sources are observed as they are.",
)
def nonlinear_ica(trial: Trial) -> Iterator[Measurement]:
    degrees = 0 if trial.broken else 45
    d = mixed_sources(degrees)
    x = d.sample(SAMPLES, trial.generator)
    components = d(x)
    spearman = stats.spearmanr(components.numpy(), (x @ rotation_matrix(degrees)).numpy())
    yield uniform(components)
    for i, correlations in enumerate(abs(spearman.statistic[:2, 2:]), start=1):
        yield aim(at_least(f"d{i}: weaker rank correlation with a source", correlations.min(), 0.6))
