"""Every check notices a fault that is planted in the thing that it examines."""

import dataclasses
import pkgutil

import pytest
import torch

from blockid.papers.icm import theory as mechanisms
from blockid.theory import normal
from blockid.theory.checks import all_checks
from blockid.theory.checks.core import Trial
from blockid.training.seeding import make_generator

CHECKS = "blockid.papers.content_style.checks."
THEORY = "blockid.papers.content_style.theory."
DARMOIS = "blockid.theory.darmois"
ICM = "blockid.papers.icm.theory"
PAIRS = "blockid.papers.content_style.toy.process:ToyProcess.pairs"


def output(change):
    """A fault that passes a function's result through ``change``."""
    return lambda sound: lambda *args, **options: change(sound(*args, **options))


def instead(value):
    return lambda sound: value


def field(name, fault):
    return lambda sound: dataclasses.replace(sound, **{name: fault(getattr(sound, name))})


def injective(encode):
    return lambda c: normal.cdf(c)


def scaled(factor):
    return output(lambda value: factor * value)


def wider(components):
    log_weight, mean, scale = components
    return log_weight, mean, 1.3 * scale


def unpaired_content(pair):
    z, z_tilde = pair
    return z, torch.cat([z_tilde[:, :1].roll(1, 0), z_tilde[:, 1:]], dim=1)


#: By check: where the fault goes, and what turns the sound object into the faulty one.
FAULTS = {
    "invariant-cubics": (CHECKS + "invariance:sample_pairs", output(unpaired_content)),
    "psi-is-positive": (CHECKS + "invariance:bumped_code", instead(lambda z: z[:, 0] + z[:, 2])),
    "frozen-style-leaks": (
        CHECKS + "invariance:half_style_code",
        instead(lambda z: normal.cdf(z[:, :1])),
    ),
    # Onto and triangular, but folded.
    "block-determinant": (
        CHECKS + "generative:_triangular_bijection",
        instead(lambda generator: lambda z: z + 4 * z.sin()),
    ),
    "pair-likelihood": (PAIRS, output(unpaired_content)),
    "invertible-alignment": (
        "blockid.papers.content_style.toy.invertible:_ALIGNMENT_WEIGHT",
        instead(-0.1),
    ),
    "exact-alignment": (PAIRS, output(unpaired_content)),
    "helix": (THEORY + "counterexamples:helix", output(lambda h: h * h.new_tensor([1, 1, 0]))),
    "darmois-invertible": (DARMOIS + ":QuadratureDarmois._quantiles", scaled(0.99)),
    "darmois-gaussian": (DARMOIS + ".gaussian:_cholesky", output(lambda lower: lower.T.tril())),
    "darmois-mixture": (DARMOIS + ":MixtureDarmois._components", output(wider)),
    "darmois-quadrature": (DARMOIS + ".quadrature:_tabulate", output(lambda table: table**1.1)),
    "darmois-learned": (
        DARMOIS + ":LearnedDarmois._components",
        lambda sound: lambda self, c: sound(self, 0 * c),
    ),
    "darmois-order": (
        CHECKS + "darmois:correlated_gaussian",
        lambda sound: lambda correlation, order=None: sound(correlation),
    ),
    "nonlinear-ica": (DARMOIS + ":DarmoisMap.forward", instead(lambda self, c: normal.cdf(c))),
    "maximum-entropy": (CHECKS + "maximum_entropy:histogram_entropy", scaled(-1)),
    "darmois-is-optimal": (DARMOIS + ":DarmoisMap.forward", output(torch.sqrt)),
    "kinked-marginal": (
        CHECKS + "maximum_entropy:kinked_density",
        instead(lambda c, s: (normal.log_pdf(c) + normal.log_pdf(s)).exp()),
    ),
    "kinked-marginal-symbolic": (CHECKS + "maximum_entropy:kinked_density", output(torch.sqrt)),
    "entropy-estimator": (CHECKS + "maximum_entropy:cube_entropy", scaled(0)),
    "infonce-limit": (THEORY + "infonce:blurred_entropy", scaled(0)),
    "infonce-entropy": (CHECKS + "maximum_entropy:blurred_entropy", scaled(-1)),
    "infonce-temperature": (CHECKS + "maximum_entropy:excess_loss", scaled(-1)),
    "periodic-wrap": (CHECKS + "counterexamples:PERIODIC", field("encode", injective)),
    "twofold-wrap": (CHECKS + "counterexamples:TWOFOLD", field("encode", injective)),
    "wrap-jacobian-symbolic": (CHECKS + "counterexamples:box_muller", scaled(0.99)),
    "complex-erf": (CHECKS + "counterexamples:preimages", output(lambda found: found[:1])),
    "squaring": (CHECKS + "counterexamples:SQUARING", field("density", scaled(2))),
    "fold": (THEORY + "counterexamples:_HEIGHTS", lambda heights: heights.sort().values),
    "jacobian-bound": (CHECKS + "repairs:FOLD", field("encode", scaled(0.9))),
    "monotone-on-the-line": (CHECKS + "repairs:zigzags", output(torch.abs)),
    "proper-is-injective": (CHECKS + "repairs:edge_distance", scaled(0)),
    "one-sheet": (CHECKS + "repairs:wrap", lambda sound: lambda c, turns: sound(c, 3 * turns)),
    "wrap-is-not-proper": (CHECKS + "repairs:TWOFOLD", field("encode", injective)),
    "reparameterisation": ("blockid.models.flows:CouplingFlow.inverse", scaled(1.01)),
    "label-is-identified": (ICM + ":kink", scaled(0)),
    "blocks-can-mix": (ICM + ":_rotate", instead(lambda z, *pair_and_angle: z.clone())),
    "scalar-blocks-can-mix": (ICM + ":_rotate", scaled(0.8)),
    "two-modality-wrap": ("blockid.papers.later.counterexample:Modality.mix", scaled(1.1)),
}  # fmt: skip


@pytest.mark.parametrize("name", all_checks())
def test_a_check_notices_a_fault(monkeypatch, name):
    if name == "darmois-learned":
        pytest.importorskip("zuko")
    check = all_checks()[name]
    target, fault = FAULTS[name]
    monkeypatch.setattr(target.replace(":", "."), fault(pkgutil.resolve_name(target)))
    case = check.measure(Trial(0, make_generator(0, name), broken=False))
    # The control is trained only if it has to be.
    assert any(measurement.broken for measurement in case) or not check.run().control_failed


@pytest.mark.parametrize("name", ["blocks-can-mix", "scalar-blocks-can-mix"])
def test_a_map_that_keeps_the_prior_but_loses_the_label_is_noticed(monkeypatch, name):
    relabelled = output(lambda z: torch.where(z[:, 5:] > 0, mechanisms.swap(z), z))
    monkeypatch.setitem(mechanisms.SYMMETRIES, "rotation", relabelled(mechanisms.rotation))
    monkeypatch.setattr(mechanisms, "swirl", relabelled(mechanisms.swirl))
    case = all_checks()[name].measure(Trial(0, make_generator(0, name), broken=False))
    (noticed,) = (measurement for measurement in case if measurement.broken)
    assert noticed.value == pytest.approx(0.5, abs=0.02)
