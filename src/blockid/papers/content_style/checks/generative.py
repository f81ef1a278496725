"""Checks of Theorems 4.2 and 4.3, which rest on an invertible encoder."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from blockid.papers.content_style.theory import counterexamples
from blockid.papers.content_style.toy.invertible import Objective, fit_flow
from blockid.theory import normal
from blockid.theory.checks.core import Measurement, Trial, at_least, at_most, check, negligible
from blockid.theory.measures import jacobian

__all__ = ["block_determinant", "helix", "invertible_alignment", "pair_likelihood"]


@check(
    "Block lemma",
    "If the content code ignores style, det Dh is the product of its blocks' determinants.",
    control="The content code also reads style.",
)
def block_determinant(trial: Trial) -> Iterator[Measurement]:
    weights = normal.sample(4, 4, trial.generator)
    if not trial.broken:
        weights[2:, :2] = 0

    def h(z: Tensor) -> Tensor:
        return z + (z @ weights).tanh()

    derivative = jacobian(h, normal.sample(200, 4, trial.generator))
    product = derivative[:, :2, :2].det() * derivative[:, 2:, 2:].det()
    yield negligible("determinant error", derivative.det() - product)


def _identifies_content(objective: Objective, seed: int) -> Iterator[Measurement]:
    scores = fit_flow(objective, seed).scores()
    yield at_least("content R²", scores["content"], 0.98)
    yield at_most("style R²", scores["style"], 0.05)
    yield at_least("spread of the code", scores["spread"], 0.1)


@check(
    "Theorem 4.2",
    "A flow fitted to the likelihood of pairs keeps content and drops style.",
    control="The flow is fitted to single views.",
)
def pair_likelihood(trial: Trial) -> Iterator[Measurement]:
    return _identifies_content("single_view" if trial.broken else "pair_likelihood", trial.seed)


@check(
    "Theorem 4.3",
    "An invertible encoder trained for alignment keeps content and drops style.",
    control="An ordinary network is trained for alignment alone, and collapses.",
)
def invertible_alignment(trial: Trial) -> Iterator[Measurement]:
    return _identifies_content("non_invertible" if trial.broken else "alignment", trial.seed)


@check(
    "Theorem 4.3",
    "An aligned encoder that is injective but not onto can merge different contents.",
    control="The helix is replaced by the identity, which is onto.",
)
def helix(trial: Trial) -> Iterator[Measurement]:
    h = torch.clone if trial.broken else counterexamples.helix
    z = normal.sample(1000, 3, trial.generator)
    gap = h(z + z.new_tensor([0, 2 * math.pi, 0])) - h(z)
    derivative = jacobian(h, z)
    determinant = (2 * z[:, 0]).exp() / (1 + z[:, 2].square())
    yield negligible("content codes' gap after one turn", gap[:, :2], 1e-11)
    yield negligible("third coordinate's gap, less 2π", gap[:, 2] - 2 * math.pi)
    yield negligible("content code's style derivative", derivative[:, :2, 2], 0)
    yield negligible("relative error of the closed-form det Dh", derivative.det() / determinant - 1)
