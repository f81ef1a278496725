"""Checks of Lemma 3 and Theorem 4 of Wang et al. (2022)."""

import itertools
from collections.abc import Iterator
from functools import partial

from torch import Tensor

from blockid.models.flows import CouplingFlow
from blockid.papers.icm import theory as mechanisms
from blockid.theory import normal
from blockid.theory.checks.core import (
    SAMPLES,
    Measurement,
    Trial,
    aim,
    at_least,
    check,
    checks_in,
    near,
    negligible,
    uniform,
)
from blockid.theory.darmois.base import bisect
from blockid.training.seeding import initial_weights

__all__ = ["blocks_can_mix", "label_is_identified", "reparameterisation", "scalar_blocks_can_mix"]

_FIRST, _SHARED = 0, 2  # blocks


def _random_flow(trial: Trial) -> CouplingFlow:
    with initial_weights(trial.seed):
        flow = CouplingFlow(6, 2, 8).double().requires_grad_(False)
    for weights in flow.parameters():
        weights.normal_(0, 0.2, generator=trial.generator)
    return flow


@check(
    "ICM Lemma 3",
    "Two unrelated random diffeomorphisms g and g* differ by a differentiable h, with g = g* ∘ h.",
    removes="the smooth inverse of g*",
    control="Its last stage is t³ in place of t³ + t, which leaves it a smooth bijection.",
)
def reparameterisation(trial: Trial) -> Iterator[Measurement]:
    learned, true = _random_flow(trial), _random_flow(trial)

    def last_stage(t: Tensor) -> Tensor:
        return t**3 if trial.broken else t**3 + t

    def h(z: Tensor) -> Tensor:
        x = learned(z)[0]
        return true.inverse(bisect(last_stage, x, -1 - x.abs(), 1 + x.abs()))

    x, direction = (normal.sample(200, 6, trial.generator) for _ in range(2))
    x[:, 0] = 0  # where the cube root has no derivative
    z = learned.inverse(x)
    yield negligible("error of g* ∘ h = g", last_stage(true(h(z))[0]) - x)
    yield at_least("mean distance from z to h(z)", (h(z) - z).norm(dim=1).mean(), 0.1)
    coarse, fine = ((h(z + t * direction) - h(z)).norm() / t for t in (1e-4, 1e-7))
    yield aim(near("slope of h at a step of 1e-7, over that at 1e-4", fine / coarse, 1, 0.01))


def _off_the_support(z: Tensor) -> float:
    return float(mechanisms.active_blocks(z).all(dim=1).double().mean())


def _label_kept(image: Tensor, label: Tensor) -> float:
    """The share of points whose second mechanism is active just if ``label`` says so."""
    return float((mechanisms.active_blocks(image)[:, 1] == label).double().mean())


def _scalar_prior(z: Tensor) -> Measurement:
    return uniform(normal.cdf(mechanisms.active_coordinates(z)[:, [0, 2, 3]]), "prior's p-value")


@check(
    "ICM Theorem 4",
    "Of the 24 ways to rearrange the half-sheets of scalar blocks, all keep the prior, and the "
    "differentiable ones keep the label.",
    removes="differentiability",
    control="Maps that turn a corner where the sheets cross are admitted too.",
)
def label_is_identified(trial: Trial) -> Iterator[Measurement]:
    z, label = mechanisms.sample_prior(10_000, trial.generator, block_size=1)
    spine = z[:10] * z.new_tensor([0, 0, 0, 0, 1, 1])
    maps = [partial(mechanisms.permute_halves, order=p) for p in itertools.permutations(range(4))]
    images = [h(z) for h in maps]
    yield near("share off the support", max(map(_off_the_support, images)), 0)
    yield min(map(_scalar_prior, images), key=lambda m: m.value)
    agreements = [
        _label_kept(image, label)
        for h, image in zip(maps, images, strict=True)
        if trial.broken or mechanisms.kink(h, spine) < 1e-3
    ]
    yield at_least("maps admitted", len(agreements), 8)
    accuracy = min((max(share, 1 - share) for share in agreements), default=0)
    yield aim(near("least label accuracy, up to a swap", accuracy, 1))


@check(
    "ICM Theorem 4",
    "Maps that preserve the prior and the label can still mix a mechanism's block with the shared "
    "block.",
    removes="the property that the influence on a block stops where that block is zero",
    control="The maps take (1, 1) as the first block's origin, so the printed argument applies to "
    "the rotation and the exchange.",
)
def blocks_can_mix(trial: Trial) -> Iterator[Measurement]:
    z, label = mechanisms.sample_prior(SAMPLES // 2, trial.generator)
    origin = z.new_tensor([1, 1, 0, 0, 0, 0]) * trial.broken
    for name, direction, entry in [
        ("rotation", "T on G", (_FIRST, _SHARED)),
        ("twist", "G on T", (_SHARED, _FIRST)),
        ("exchange", "T on G", (_FIRST, _SHARED)),
    ]:
        h = mechanisms.SYMMETRIES[name]
        image = h(z - origin) + origin
        active = normal.cdf(mechanisms.active_coordinates(image))
        prior = [
            near(f"{name}: share off the support", _off_the_support(image), 0),
            uniform(active, f"{name}: prior's p-value"),
        ]
        # The twist moves no mechanism's block, so it preserves the prior about any origin.
        yield from prior if name == "twist" else map(aim, prior)
        yield near(f"{name}: share of labels kept", _label_kept(image, label), 1)
        influence = mechanisms.block_influence(h, z[label == 0] - origin)[entry]
        yield at_least(f"{name}: influence of {direction}", influence, 0.3)


@check(
    "ICM Theorem 4",
    "With blocks of one coordinate, a swirl preserves the prior and moves a mechanism's axis into "
    "the shared block.",
    removes="the property that the swirl stays clear of the spine",
    control="Its disc is centred on the spine, so the printed argument applies.",
)
def scalar_blocks_can_mix(trial: Trial) -> Iterator[Measurement]:
    z, label = mechanisms.sample_prior(SAMPLES, trial.generator, block_size=1)
    h = partial(mechanisms.swirl, centre=0.5) if trial.broken else mechanisms.swirl
    axis, spine = z * z.new_tensor([1, 0, 0, 0, 0, 0]), z * z.new_tensor([0, 0, 0, 0, 1, 1])
    image = h(z)
    yield aim(near("share off the support", _off_the_support(image), 0))
    yield aim(_scalar_prior(image))
    yield near("share of labels kept", _label_kept(image, label), 1)
    yield aim(negligible("largest move of the spine", h(spine) - spine, 0))
    yield at_least("largest shared coordinate of the moved axis", h(axis)[:, 4].abs().max(), 0.2)


CHECKS = checks_in(globals())
