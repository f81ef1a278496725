import pytest
import torch

from blockid.papers.content_style.experiments import flows, maxent
from blockid.papers.content_style.toy.process import ToyProcess
from blockid.theory.measures import jacobian


def test_toy_pairs_share_content_and_mix_invertibly():
    process = ToyProcess(0)
    z, z_tilde = process.pairs(500, "test")
    assert torch.equal(z[:, :2], z_tilde[:, :2])
    assert (z[:, 2:] != z_tilde[:, 2:]).all()
    assert torch.linalg.svdvals(jacobian(process.mix, z)).min() > 0.29


def test_the_probe_ignores_scale_and_tells_content_from_style():
    process = ToyProcess(0)
    z, _ = process.pairs(1000, "probe")
    content = process.score(lambda x: 1e-4 * z[:, :2], fit_rows=200)
    style = process.score(lambda x: z[:, 2:], fit_rows=200)
    assert content["content"] > 0.99 and content["style"] < 0.05
    assert style["style"] > 0.99 and style["content"] < 0.05
    assert content["spread"] == pytest.approx(1e-4, rel=0.2)


@pytest.mark.parametrize("objective", flows.ROWS)
def test_every_flow_objective_learns(objective):
    config = flows.EXPERIMENT.configure("smoke", objective=objective, kept_rows=7)
    record = flows.EXPERIMENT.run(config, "cpu", recompute=True)
    assert record.curves["loss"][-1] < max(record.curves["loss"])
    assert record.arrays()["codes"].shape == (7, 2)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_theorems_own_objective_identifies_content(device):
    config = maxent.EXPERIMENT.configure(steps=500, fit_rows=300)
    scores = maxent.EXPERIMENT.run(config, device, recompute=True).scores
    assert scores["content"] > 0.95 and scores["style"] < 0.05
    assert scores["entropy"] > -0.03 and scores["collisions"] < 0.02


def test_a_planted_counterexample_survives_training():
    config = maxent.EXPERIMENT.configure(
        content="ring", planting_steps=300, steps=200, fit_rows=100
    )
    scores = maxent.EXPERIMENT.run(config, "cpu", recompute=True).scores
    assert scores["collisions"] > 0.3 and scores["entropy"] > -0.06


@pytest.mark.gpu
@pytest.mark.parametrize("objective", ["pair_likelihood", "alignment"])
def test_flows_identify_content_on_a_gpu(objective):
    config = flows.EXPERIMENT.configure(objective=objective)
    scores = flows.EXPERIMENT.run(config, "cuda", recompute=True).scores
    assert scores["content"] > 0.98 and scores["style"] < 0.05


@pytest.mark.parametrize("experiment", [flows.EXPERIMENT, maxent.EXPERIMENT], ids=lambda e: e.name)
def test_divergence_is_reported(experiment):
    record = experiment.run(experiment.configure("smoke", learning_rate=1e30), "cpu")
    assert record.status == "diverged" and not record.scores
