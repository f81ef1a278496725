"""Checks of Theorems 4.2 and 4.3, which rest on an invertible encoder."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from blockid.losses import alignment
from blockid.papers.content_style.theory import counterexamples
from blockid.papers.content_style.toy.invertible import (
    CONTENT_KEPT,
    STYLE_DROPPED,
    Objective,
    fit_flow,
)
from blockid.papers.content_style.toy.process import ToyProcess
from blockid.theory import normal
from blockid.theory.checks.core import (
    Measurement,
    Trial,
    aim,
    at_least,
    at_most,
    check,
    negligible,
)
from blockid.theory.measures import collision_rate, jacobian

__all__ = [
    "block_determinant",
    "exact_alignment",
    "helix",
    "invertible_alignment",
    "pair_likelihood",
]


def _triangular_bijection(generator: torch.Generator) -> Callable[[Tensor], Tensor]:
    """The identity plus a random contraction, which is a bijection by Banach's theorem."""
    weights = normal.sample(3, 3, generator)
    weights[2, :2] = 0
    weights *= 0.9 / torch.linalg.matrix_norm(weights, 2)
    return lambda z: z + (z @ weights).sin()


@check(
    "Block lemma",
    "If a bijection's content code ignores style, that code alone tells contents apart.",
    removes="the assumption that the map is onto",
    control="The helix, which is only injective, takes its place.",
)
def block_determinant(trial: Trial) -> Iterator[Measurement]:
    unit = 2 * torch.rand(10_000, 3, generator=trial.generator, dtype=torch.float64) - 1
    z = unit * unit.new_tensor([1, 2 * math.pi, 1])
    h = counterexamples.helix if trial.broken else _triangular_bijection(trial.generator)
    derivative = jacobian(h, z[:1000])
    yield negligible("content code's style derivative", derivative[:, :2, 2], 0)
    yield at_least("least |det Da|", derivative[:, :2, :2].det().abs().min(), 0.01)
    yield at_most("collision rate of the whole map", collision_rate(h(z), z), 0.02)
    collisions = collision_rate(h(z)[:, :2], z[:, :2])
    yield aim(at_most("collision rate of the content code", collisions, 0.02))


def _identifies_content(objective: Objective, seed: int) -> Iterator[Measurement]:
    scores = fit_flow(objective, seed).scores()
    yield aim(at_least("content R²", scores["content"], CONTENT_KEPT))
    yield aim(at_most("style R²", scores["style"], STYLE_DROPPED))
    yield at_least("spread of the code", scores["spread"], 0.1)


@check(
    "Theorem 4.2",
    "A flow fitted to the likelihood of pairs keeps content and drops style.",
    removes="the second view",
    control="The same flow is fitted to single views.",
)
def pair_likelihood(trial: Trial) -> Iterator[Measurement]:
    return _identifies_content("single_view" if trial.broken else "pair_likelihood", trial.seed)


@check(
    "Theorem 4.3",
    "A flow trained for alignment, steadied by the likelihood of single views, keeps content and "
    "drops style.",
    removes="the alignment term",
    control="The same flow keeps the likelihood term alone.",
)
def invertible_alignment(trial: Trial) -> Iterator[Measurement]:
    return _identifies_content("single_view" if trial.broken else "alignment", trial.seed)


@check(
    "Theorem 4.3",
    "Under a linear mixing, an invertible linear minimiser of the theorem's own loss keeps content "
    "and drops style.",
    removes="invertibility",
    control="A minimiser of rank three takes its place.",
)
def exact_alignment(trial: Trial) -> Iterator[Measurement]:
    z, z_tilde = (view.double() for view in ToyProcess(trial.seed).pairs(5000, "exact alignment"))
    mixing = normal.sample(4, 4, trial.generator)
    x, x_tilde = z @ mixing, z_tilde @ mixing
    # The loss is a quadratic form. The two directions in which views differ least minimise it.
    directions = torch.linalg.svd(x - x_tilde, full_matrices=False).Vh.flip(0)
    encoder = directions[[0, 0 if trial.broken else 1, 2, 3]].T
    code, code_tilde = (x @ encoder)[:, :2], (x_tilde @ encoder)[:, :2]
    unexplained = (z - code @ (torch.linalg.pinv(code) @ z)).square().sum(dim=0)
    r2 = 1 - unexplained / z.square().sum(dim=0)
    yield at_most("alignment loss", alignment(code, code_tilde), 1e-12)
    yield aim(at_least("content R²", r2[:2].mean(), 1 - 1e-6))
    yield at_most("style R²", r2[2:].mean(), 0.01)


@check(
    "Theorem 4.3",
    "An aligned encoder that is not onto can be injective and still give two contents one code.",
    removes="the gaps in the helix's image",
    control="s replaces arctan s, so that each content fills its whole line of codes.",
)
def helix(trial: Trial) -> Iterator[Measurement]:
    h = (
        partial(counterexamples.helix, squash=torch.clone)
        if trial.broken
        else counterexamples.helix
    )
    z = normal.sample(1000, 3, trial.generator)
    turn = z.new_tensor([0, 2 * math.pi, 0])
    fibre = torch.cat([z[:1, :2].expand(1000, 2), 10 * z[:, 2:]], dim=1)
    yield negligible("content code's style derivative", jacobian(h, z)[:, :2, 2], 0)
    yield negligible("content codes' gap after one turn", (h(z + turn) - h(z))[:, :2], 1e-11)
    distance = torch.cdist(h(fibre), h(fibre + turn)).min()
    yield aim(at_least("distance between those contents' images", distance, 3))
