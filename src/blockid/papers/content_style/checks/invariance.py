"""Checks of the step that Theorems 4.2 to 4.4 share: an invariant code ignores style."""

from collections.abc import Iterator

import torch
from scipy import integrate, stats

from blockid.losses import alignment
from blockid.papers.content_style.theory.invariance import (
    alignment_spectrum,
    bumped_code,
    half_style_code,
    monomials,
    sample_pairs,
)
from blockid.theory import normal
from blockid.theory.checks.core import SAMPLES, Measurement, Trial, aim, check, near, negligible
from blockid.theory.measures import histogram_entropy, jacobian

__all__ = ["frozen_style_leaks", "invariant_cubics", "psi_is_positive"]

_CHANGING = (0.5, 0.5)
_FROZEN = (0.5, 0.0)


@check(
    "Invariance lemma",
    "The only invariant cubic polynomials are those in content alone.",
    removes="condition (iii)",
    control="The second style variable never changes.",
)
def invariant_cubics(trial: Trial) -> Iterator[Measurement]:
    z, z_tilde = sample_pairs(10_000, trial.generator, _FROZEN if trial.broken else _CHANGING)
    _, basis = alignment_spectrum(z, z_tilde)
    derivatives = (basis.T @ jacobian(monomials, z[:100])).norm(dim=1)
    yield aim(near("dimension", basis.shape[1], 3))
    yield aim(negligible("largest style derivative", derivatives[:, 1:], 1e-8))


@check(
    "Invariance lemma",
    "A code that reads style in one small region differs between views with positive probability.",
    removes="condition (ii)",
    control="No content lies in that region, although style changes as often as before.",
)
def psi_is_positive(trial: Trial) -> Iterator[Measurement]:
    z, z_tilde = sample_pairs(SAMPLES, trial.generator, _CHANGING)
    if trial.broken:
        z[:, 0] = z_tilde[:, 0] = z[:, 0] + (z[:, 0] > 0)
    differs = bumped_code(z) != bumped_code(z_tilde)

    # The integral of Step 3: content lies under the bump, s₂ changes, and so does one of its ends.
    def inside(mean: float, deviation: float = 1.0) -> float:
        return float(stats.norm.cdf(1, mean, deviation) - stats.norm.cdf(0, mean, deviation))

    both_ends, _ = integrate.fixed_quad(lambda s: stats.norm.pdf(s) * [*map(inside, s)], 0, 1)
    predicted = inside(0) * _CHANGING[1] * (inside(0) + inside(0, 2**0.5) - both_ends)
    yield near(
        "share of pairs in which s₂ changes", (z != z_tilde)[:, 2].double().mean(), 0.5, 0.01
    )
    yield aim(near("P(ψ > 0)", differs.double().mean(), round(predicted, 3), 0.005))


@check(
    "Invariance lemma",
    "Without condition (iii), an optimal code can be half style.",
    removes="the frozen style",
    control="Both style variables change, so condition (iii) holds.",
)
def frozen_style_leaks(trial: Trial) -> Iterator[Measurement]:
    pair = sample_pairs(SAMPLES, trial.generator, _CHANGING if trial.broken else _FROZEN)
    code, code_tilde = map(half_style_code, pair)
    # The code's normal quantile and the style are jointly Gaussian: the best regression is linear.
    correlation = torch.corrcoef(torch.stack([normal.quantile(code[:, 0]), pair[0][:, 2]]))[0, 1]
    yield aim(near("objective", alignment(code, code_tilde) - histogram_entropy(code), 0, 0.002))
    yield near("style R²", correlation.square(), 0.5, 0.012)
