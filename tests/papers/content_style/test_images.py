import pytest
import torch
from torch import nn

from blockid.data.views import VIEWS
from blockid.errors import UserError
from blockid.papers.content_style.experiments import causal3dident, mpi3d
from blockid.papers.content_style.images.learner import build_network

CAUSAL, MPI3D = causal3dident.EXPERIMENT, mpi3d.EXPERIMENT
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
FEW = {"source": "rendered", "train_images": 14, "fit_rows": 14, "test_rows": 14}


@pytest.mark.parametrize(
    ("experiment", "weights"), [(CAUSAL, range(11_200_000, 11_300_000)), (MPI3D, range(400_000))]
)
def test_paper_has_the_stated_settings_and_takes_steps(experiment, weights):
    config = experiment.configure("paper")
    assert (config.steps, config.batch_size, config.learning_rate) == (200_000, 512, 1e-4)
    assert (config.source, config.optimiser, config.schedule) == ("official", "adam", "constant")
    assert (config.temperature, config.guide_size, config.initial_crop_area) == (1, 0, None)
    assert config.image_size == (224 if experiment is CAUSAL else 64)
    record = experiment.run(config.replace(steps=2, batch_size=2, **FEW), "cpu")
    assert record.details["parameters"] in weights
    assert record.curves["step"] == [1, 2]
    assert record.status != "diverged"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("objective", ["simclr", "barlow-twins"])
def test_the_views_decide_whether_background_hue_is_kept(objective, device):
    sizes = {
        "steps": 400,
        "batch_size": 32,
        "train_images": 1400,
        "fit_rows": 200,
        "test_rows": 200,
    }
    config = CAUSAL.configure("smoke", objective=objective, **sizes)
    kept = CAUSAL.run(config.replace(views="da:crop-small"), device)
    changed = CAUSAL.run(config.replace(views="da:colour"), device)
    assert kept.scores["output"]["background_hue"] > 0.8
    assert changed.scores["output"]["background_hue"] < 0.5


def test_supervised_training_learns_its_targets():
    config = MPI3D.configure("smoke", objective="supervised", views="original")
    assert MPI3D.run(config.replace(steps=0)).scores["output"]["background_colour"] < 0.2
    assert MPI3D.run(config.replace(steps=150)).scores["output"]["background_colour"] > 0.7


def test_scoring_during_training_does_not_change_the_run():
    config = CAUSAL.configure("smoke", views=VIEWS[1])
    plain, probed = CAUSAL.run(config, "cpu"), CAUSAL.run(config.replace(probes=2), "cpu")
    assert probed.scores == plain.scores
    assert probed.curves["probe_step"] == [2, 4]
    assert probed.curves["object_x"][-1] == plain.scores["output"]["object_x"]


def test_the_guide_head_fades_out():
    curves = CAUSAL.run(CAUSAL.configure("smoke", guide_size=8, guide_until=0.5), "cpu").curves
    extra = [total - own for total, own in zip(curves["loss"], curves["output_loss"], strict=True)]
    assert min(extra[:2]) > 0
    assert extra[2:] == [0, 0]


def test_barlow_twins_starts_at_the_initial_weight_and_ends_at_the_stated_one():
    def losses(**weights):
        still = {"objective": "barlow-twins", "learning_rate": 1e-12}
        return CAUSAL.run(CAUSAL.configure("smoke", **still, **weights), "cpu").curves["loss"]

    ramped = losses(initial_redundancy_weight=1.0, hold=0.5, ramp=0.5)
    assert ramped[0] == pytest.approx(losses(redundancy_weight=1.0)[0], rel=1e-4)
    assert ramped[-1] == pytest.approx(losses()[-1], rel=1e-4)
    assert ramped[0] > losses()[0] + 1
    with pytest.raises(UserError, match="initial_redundancy_weight=none"):
        losses(initial_redundancy_weight=1.0, redundancy_weight=0)


def test_a_collapsed_encoder_is_flagged():
    def blind():
        return nn.Sequential(nn.Conv2d(3, 2, 8, 8), nn.Threshold(1e9, 1.0))

    assert CAUSAL.run(CAUSAL.configure("smoke", encoder=blind)).status == "collapsed"
    assert CAUSAL.run(CAUSAL.configure("smoke")).status == "ok"


def test_an_encoder_of_the_wrong_shape_is_refused():
    with pytest.raises(UserError, match=r"\(n, 3, 16, 16\)"):
        build_network(CAUSAL.configure("smoke", encoder=nn.Linear(5, 5)), 9)


@pytest.mark.parametrize("profile", ["laptop", "paper"])
def test_the_network_has_the_papers_head(profile):
    network = build_network(CAUSAL.configure(profile), 9)
    layers = network(torch.zeros(2, 3, 64, 64))
    assert (layers.intermediate.shape, layers.output.shape) == ((2, 100), (2, 9))
