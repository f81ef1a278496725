import pytest
import torch
from torch import nn

from blockid.errors import UserError
from blockid.models.flows import CouplingFlow
from blockid.papers.content_style.experiments import flows, maxent


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs)


def small_flow(inputs, outputs):
    return CouplingFlow(inputs, 2, 4)


def absolute(z, z_tilde):
    return (z - z_tilde).abs().mean()


def jitter(x, generator):
    return x + torch.randn(x.shape, generator=generator, device=x.device)


def losses(experiment, **changes):
    config = experiment.configure("smoke", steps=3, **changes)
    return experiment.run(config, "cpu").curves["loss"]


@pytest.mark.parametrize(
    ("experiment", "settings", "encoder"),
    [(maxent.EXPERIMENT, {}, linear), (flows.EXPERIMENT, {"objective": "alignment"}, small_flow)],
    ids=["maxent", "flows"],
)
def test_each_plug_in_takes_part_in_training(experiment, settings, encoder):
    usual = losses(experiment, **settings)
    for plugin in ({"encoder": encoder}, {"loss": absolute}, {"augmentation": jitter}):
        changed = losses(experiment, **settings, **plugin)
        assert None not in changed
        assert changed != usual


def test_a_plug_in_that_does_not_suit_the_objective_is_refused():
    with pytest.raises(UserError, match="log_det"):
        losses(flows.EXPERIMENT, encoder=linear)
    with pytest.raises(UserError, match="replaces the alignment"):
        losses(flows.EXPERIMENT, loss=absolute)
    assert losses(flows.EXPERIMENT, encoder=linear, objective="non_invertible")
