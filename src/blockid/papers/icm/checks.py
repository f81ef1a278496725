"""Checks of Lemma 3 and Theorem 4 of Wang et al. (2022)."""

from collections.abc import Iterator

import torch

from blockid.papers.icm import theory as mechanisms
from blockid.theory import normal
from blockid.theory.checks.core import (
    SAMPLES,
    Measurement,
    Trial,
    check,
    checks_in,
    near,
    negligible,
    uniform,
)

__all__ = ["blocks_can_mix", "label_is_identified", "reparameterisation"]


@check(
    "ICM Lemma 3",
    "Inverting the true generator recovers the map h that was planted in g = g* ∘ h.",
    control="The true generator squares its coordinates, so it is not invertible.",
)
def reparameterisation(trial: Trial) -> Iterator[Measurement]:
    basis = torch.linalg.qr(normal.sample(6, 6, trial.generator)).Q
    z, _ = mechanisms.sample_prior(10_000, trial.generator)
    planted = mechanisms.twist(z)
    there, back = (torch.square, torch.sqrt) if trial.broken else (torch.sinh, torch.asinh)
    x = there(planted @ basis)
    yield negligible("largest error", back(x) @ basis.T - planted, 1e-12)


@check(
    "ICM Theorem 4",
    "Four maps that preserve the degenerate prior all keep the label, up to a permutation.",
    control="Each map is followed by a rotation that blends the two mechanisms' blocks.",
)
def label_is_identified(trial: Trial) -> Iterator[Measurement]:
    z, label = mechanisms.sample_prior(SAMPLES, trial.generator)
    for name, h in mechanisms.SYMMETRIES.items():
        image = mechanisms.blend(h(z)) if trial.broken else h(z)
        active = mechanisms.active_blocks(image)
        agreement = float((active[:, 1] == label).double().mean())
        yield near(f"{name}: share off the support", active.all(dim=1).double().mean(), 0)
        yield near(f"{name}: label accuracy", max(agreement, 1 - agreement), 1)
        yield uniform(normal.cdf(mechanisms.active_coordinates(image)), f"{name}: prior's p-value")


@check(
    "ICM Theorem 4",
    "Maps that preserve the prior can still mix a mechanism's block with the shared block.",
    control="Each map is replaced by the identity.",
)
def blocks_can_mix(trial: Trial) -> Iterator[Measurement]:
    z, label = mechanisms.sample_prior(SAMPLES, trial.generator)
    first, shared = 0, 2
    # Exact means: the squared length of a normal pair, 2, and E sin² of a normal, (1 - e⁻²) / 2.
    for name, direction, entry, expected in [
        ("rotation", "T on G", (first, shared), 2.0),
        ("twist", "G on T", (shared, first), 2.0),
        ("exchange", "T on G", (first, shared), 0.432),
    ]:
        h = torch.clone if trial.broken else mechanisms.SYMMETRIES[name]
        influence = mechanisms.block_influence(h, z[label == 0])[entry]
        yield near(f"{name}: influence of {direction}", influence, expected, 0.06)


CHECKS = checks_in(globals())
