"""Checks of the step that Theorems 4.2 to 4.4 share: an invariant code ignores style."""

import math
from collections.abc import Iterator

import torch

from blockid.losses import alignment
from blockid.papers.content_style.theory.invariance import (
    alignment_spectrum,
    monomials,
    sample_pairs,
)
from blockid.theory import normal
from blockid.theory.checks.core import SAMPLES, Measurement, Trial, check, near, negligible
from blockid.theory.measures import histogram_entropy, jacobian

__all__ = ["frozen_style_leaks", "invariant_cubics", "psi_is_positive"]

_CHANGING = (0.5, 0.5)
_FROZEN = (0.5, 0.0)


@check(
    "Invariance lemma",
    "The only invariant cubic polynomials are those in content alone.",
    control="The second style variable never changes.",
)
def invariant_cubics(trial: Trial) -> Iterator[Measurement]:
    z, z_tilde = sample_pairs(10_000, trial.generator, _FROZEN if trial.broken else _CHANGING)
    _, basis = alignment_spectrum(z, z_tilde)
    derivatives = jacobian(lambda points: monomials(points) @ basis, z[:100])
    yield near("dimension", basis.shape[1], 3)
    yield negligible("largest style derivative", derivatives[:, :, 1:], 1e-8)


@check(
    "Invariance lemma",
    "A code that depends even slightly on style differs between views with positive probability.",
    control="That style variable never changes.",
)
def psi_is_positive(trial: Trial) -> Iterator[Measurement]:
    z, z_tilde = sample_pairs(SAMPLES, trial.generator, _FROZEN if trial.broken else _CHANGING)
    psi = ((z - z_tilde) @ z.new_tensor([1.0, 0.0, 0.1])).abs()
    yield near("P(ψ > 0)", (psi > 0).double().mean(), 0.5, 0.01)


@check(
    "Invariance lemma",
    "Without condition (iii), an optimal code can be half style.",
    control="The frozen style variable changes again.",
)
def frozen_style_leaks(trial: Trial) -> Iterator[Measurement]:
    pair = sample_pairs(SAMPLES, trial.generator, _CHANGING if trial.broken else _FROZEN)
    code, code_tilde = (normal.cdf((z[:, :1] + z[:, 2:]) / math.sqrt(2)) for z in pair)
    # The code's normal quantile and the style are jointly Gaussian: the best regression is linear.
    correlation = torch.corrcoef(torch.stack([normal.quantile(code[:, 0]), pair[0][:, 2]]))[0, 1]
    yield near("objective", alignment(code, code_tilde) - histogram_entropy(code), 0, 0.002)
    yield near("style R²", correlation.square(), 0.5, 0.012)
