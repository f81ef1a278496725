import warnings

import numpy as np
import pytest
import torch

from blockid.errors import UserError
from blockid.experiments.tables import Run
from blockid.papers.icm import plans
from blockid.papers.icm.data.labelled import load_labelled
from blockid.papers.icm.evaluation import shifts
from blockid.papers.icm.experiments import icm, pixels, vae
from blockid.papers.icm.experiments.environments import Environments, latent_bands
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.priors import DegeneratePrior
from blockid.papers.icm.reading import trials

CPU = torch.device("cpu")


def run(module, device="cpu", **changes):
    settings = {"shifts": (), "train_size": 400, "precision": "float32", **changes}
    return module.EXPERIMENT.run(module.EXPERIMENT.configure("smoke", **settings), device)


def test_icm_finds_the_glyphs_and_an_untrained_model_is_marked_collapsed():
    trained, untrained = run(icm), run(icm, warm_steps=0, steps=0)
    assert (trained.status, untrained.status) == ("ok", "collapsed")
    assert trained.scores["purity"] > 0.95
    assert untrained.scores["purity"] < 0.7


def test_a_vae_learns_the_warm_starts_guesses():
    trained, untrained = (run(vae, clusters=4, steps=steps) for steps in (80, 0))
    assert trained.scores["purity"] > 0.95 > 0.7 > untrained.scores["purity"]


def test_the_guesses_alone_extend_to_new_images_and_are_all_that_the_trees_see():
    def scores(clusters):
        changes = {"clustering": "spectral", "clusters": clusters, "shifts": ("pixel:slant",)}
        config = pixels.EXPERIMENT.configure("smoke", train_size=400, tree_rounds=10, **changes)
        found = pixels.EXPERIMENT.run(config, "cpu").scores
        return found["purity"], found["pixel:slant/in_range"]

    assert min(scores(4)) > 0.95
    assert max(scores(2)) < 0.6


@pytest.mark.parametrize("grey", [True, False])
def test_only_the_grey_encoder_blinds_the_mechanism_to_colour(grey):
    model = ICM(DegeneratePrior(3, 1, 2), (3, 64, 64), 2, 8, torch.Generator(), grey=grey)
    red, green = torch.zeros(2, 1, 3, 64, 64)
    red[:, 0], green[:, 1] = 0.59, 0.30  # of equal luma
    assert torch.equal(model.encode(red).mechanism, model.encode(green).mechanism) == grey


@pytest.mark.parametrize("weights", ["paper", "he"])
def test_only_he_weights_carry_a_signal_through_narrow_layers(weights):
    data = load_labelled("glyphs", 200)
    images = torch.from_numpy(data.images[:64]) / 255
    model, critic = icm.build(icm.EXPERIMENT.configure("smoke", initial_weights=weights), data, CPU)
    for network in (model.encoder, critic):
        gain = network.activations(images)[-1].square().mean() / images.square().mean()
        assert (0.05 < gain < 5) == (weights == "he")


def test_he_weights_leave_the_generator_and_a_users_encoder_alone():
    data, plugin = load_labelled("glyphs", 200), f"{__name__}:linear_encoder"
    states = []
    for weights in ("paper", "he"):
        torch.manual_seed(0)
        config = icm.EXPERIMENT.configure("smoke", initial_weights=weights, encoder=plugin)
        states.append(icm.build(config, data, CPU)[0].state_dict())
    torch.testing.assert_close(*states)


def test_he_weights_reach_the_baselines():
    paper, he = (run(vae, steps=0, initial_weights=name) for name in ("paper", "he"))
    assert he.scores["code_variance"] > 100 * paper.scores["code_variance"]


def test_critic_scale_widens_the_critic_alone():
    config = icm.EXPERIMENT.configure("smoke", width=4, hidden=32, critic_scale=2)
    model, critic = icm.build(config, load_labelled("glyphs", 200), CPU)
    assert model.encoder.dense.weight.shape == (32, 8 * 25)
    assert critic.dense.weight.shape == (64, 16 * 25)


@pytest.mark.parametrize(
    ("style_range", "expected", "last"), [(1.0, [0, 0, 0, 1, 1], 20), (0.6, [0, 1, 4, 5, 5], 24)]
)
def test_the_style_range_moves_the_edge_of_the_training_range(style_range, expected, last):
    config = icm.EXPERIMENT.configure("smoke", style_range=style_range)
    bands = {"style": shifts.to_bands([0.6, 0.61, -1.0, 1.01, -1.01])}
    levels, found = Environments(config, load_labelled("glyphs", 200), bands).levels(
        "style", "inner"
    )
    assert (levels.tolist(), found) == (expected, last)


def test_a_vae_that_ignores_its_code_is_marked_collapsed():
    assert run(vae, steps=40).status == "ok"
    assert run(vae, steps=40, method="beta-vae", beta=1e4).status == "collapsed"


@pytest.mark.parametrize(("module", "changes"), [(icm, {"warm_steps": 0}), (vae, {})])
def test_divergence_is_recorded_and_not_scored(module, changes):
    record = run(module, learning_rate=1e30, **changes)
    assert (record.status, record.scores) == ("diverged", {})


def linear_encoder(channels, side, outputs):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(channels * side**2, outputs))


def narrow_encoder(channels, side, outputs):
    return linear_encoder(channels, side, 1)


def mirrored(images, generator):
    return images.flip(-1)


def shared_only(encoded, drawn):
    return (encoded.transforming - drawn.transforming).abs().mean()


def squared_error(logits, images, mean, log_variance):
    return (logits.sigmoid() - images).square().sum()


@pytest.mark.parametrize(
    ("module", "short", "loss"), [(icm, {"warm_steps": 0}, shared_only), (vae, {}, squared_error)]
)
def test_each_plug_in_changes_the_training(module, short, loss):
    plugged = [{}, {"encoder": linear_encoder}, {"loss": loss}, {"augmentation": mirrored}]
    records = [run(module, steps=3, **short, **plugin) for plugin in plugged]
    assert len({record.curves["reconstruction"][-1] for record in records}) == 4
    with pytest.raises(UserError, match=r"must map images \(2, 1, 28, 28\)"):
        run(module, encoder=narrow_encoder)


def test_the_paper_profile_has_the_settings_of_appendix_b2():
    found = [
        icm.EXPERIMENT.configure("paper", dataset=d) for d in ("mnist", "fashion-mnist", "sprites")
    ]
    latents = [(c.block_size, c.shared_size, c.transforming_weight) for c in found]
    assert latents == [(1, 4, 10), (2, 5, 10), (1, 3, 50)]
    for config in found:
        weights = config.generating_weight, config.mechanism_weight, config.reconstruction_weight
        assert weights == (10, 30, 0.05)
        assert (config.learning_rate, config.batch_size, config.warm_steps) == (1e-3, 64, 0)


@pytest.mark.parametrize(
    ("module", "changes", "message"),
    [
        (icm, {"shifts": "pixel:thikness"}, "Did you mean 'pixel:thickness'"),
        (icm, {"restrict": "low"}, "exactly one shift"),
        (icm, {"shifts": "latent:rotation", "restrict": "low"}, "its own latents"),
        (icm, {"shared_size": 2}, "at least 3"),
        (icm, {"dataset": "cifar"}, "dataset"),
        (vae, {"shifts": "style", "restrict": "low"}, "restrict=inner"),
        (vae, {"beta": 4}, "method=beta-vae"),
        (vae, {"method": "ada-gvae", "batch_size": 7}, "even"),
        (vae, {"greyscale": True}, "no colour"),
        (vae, {"clusters": 4, "method": "ada-gvae"}, "method=vae"),
    ],
)
def test_impossible_settings_are_refused_at_once(module, changes, message):
    with pytest.raises(UserError, match=message):
        module.EXPERIMENT.configure("laptop", **changes)


@pytest.mark.parametrize(("side", "sign"), [("low", 1), ("high", -1)])
def test_nothing_outside_the_range_or_held_out_reaches_training(side, sign, monkeypatch):
    config = vae.EXPERIMENT.configure("smoke", shifts="pixel:slant", restrict=side)
    environments = icm.environments_for(config, CPU)
    data, seen = environments.data, []

    def spy(train, labels, test, rounds, seed):
        seen.extend([train, test])
        return data.labels[test]

    monkeypatch.setattr(shifts, "tree_predictions", spy)
    scores, _ = environments.evaluate(np.arange(len(data.labels)))  # each code is its row
    score = sign * shifts.standardise(data.factors["slant"], data.train, data.labels)
    inside = set(np.flatnonzero(data.train & (score <= 0)))
    assert set(environments.training_rows()) == set(seen[0]) == inside
    assert set(seen[1]) == set(np.flatnonzero(data.test))
    assert scores == {"pixel:slant/in_range": 1, "pixel:slant/shifted": 1}


def test_a_latent_shift_takes_the_coordinate_that_follows_its_measure():
    data = load_labelled("glyphs", 400)
    own, thickness, slant = data.factors.values()
    bands, details = latent_bands("glyphs", data, own[:, None], np.c_[-slant, own, 5 * thickness])
    assert details["coordinates"] == {"latent:thickness": 2, "latent:rotation": 0}
    expected = shifts.to_bands(shifts.standardise(slant, data.train))
    np.testing.assert_array_equal(bands["latent:rotation"], expected)


def test_a_retrained_cell_needs_both_sides_and_never_falls_back_on_a_frozen_run():
    frozen, low, high = (
        Run("vae", run(vae, shifts="latent:thickness", restrict=side, steps=2))
        for side in (None, "low", "high")
    )
    assert not list(trials([frozen, low], "latent"))
    (retrained,) = trials([frozen, low, high], "latent")
    (unrestricted,) = trials([frozen, low, high], "latent", retrained=False)
    sides = [side.record.scores["latent:thickness/in_range"] for side in (low, high)]
    assert retrained.in_range == pytest.approx(np.mean(sides), abs=1e-5)
    expected = frozen.record.scores["latent:thickness/in_range"]
    assert unrestricted.in_range == pytest.approx(expected, abs=1e-5)


def test_the_paper_profile_retrains_every_representation_for_every_shift():
    jobs = [job for job in plans.shift_jobs("paper", "latent") if job.row != "pixels"]
    assert all(job.config.restrict for job in jobs)
    assert len({job.config for job in jobs}) == 4 * 4 * 2 * 3  # methods, shifts, sides, seeds


@pytest.mark.gpu
def test_every_step_replays_as_a_cuda_graph():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*without a CUDA graph")
        assert run(icm, "cuda", steps=10, critic_steps=2).scores["purity"] > 0.9
        assert run(vae, "cuda", steps=40, method="ada-gvae").status == "ok"
