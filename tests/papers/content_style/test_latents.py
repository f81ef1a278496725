import pytest
import torch

from blockid.data.causal3dident import FACTORS
from blockid.data.views import changed_factors
from blockid.errors import UserError
from blockid.experiments.registry import get_table
from blockid.papers.content_style.experiments.latents import EXPERIMENT, LatentPairs
from blockid.papers.content_style.images.claims import TRANSFORMATIONS
from blockid.papers.content_style.images.reading import by_batch_and_temperature, each_run


def pairs(**changes):
    return LatentPairs(EXPERIMENT.configure("smoke", **changes), torch.device("cpu"))


def drift(**changes):
    return pairs(**changes).drift(torch.Generator().manual_seed(0))


@pytest.mark.parametrize("views", TRANSFORMATIONS)
def test_exact_partners_change_the_named_latents_and_nothing_else(views):
    first, second = pairs(views=views, matching="exact").sample(50, torch.Generator())
    moved = (first != second).any(0).nonzero().flatten()
    assert tuple(FACTORS[column] for column in moved) == changed_factors(views)


@pytest.mark.parametrize("changes", [{}, {"matching": "exact", "jitter": 0.3}])
def test_neighbours_and_jitter_move_every_latent_and_never_the_class(changes):
    first, second = pairs(class_scale=0.1, **changes).sample(50, torch.Generator())
    assert (first != second).any(0).tolist() == [True] * 10 + [False] * 7
    assert first[:, 10:].sum(1).tolist() == pytest.approx([0.1] * 50)
    assert second.abs().max() <= 1


def test_drift_is_the_jitter_and_falls_as_neighbours_get_denser():
    assert drift(matching="exact") == 0
    assert drift(matching="exact", jitter=0.05) == pytest.approx(0.05, rel=0.05)
    assert drift(scenes=7_000) < 0.8 * drift(scenes=140)


def test_training_discards_what_the_views_change():
    sizes = {"hidden": (32, 32), "batch_size": 64, "fit_rows": 300, "test_rows": 300}
    config = EXPERIMENT.configure("smoke", scenes=7_000, matching="exact", **sizes)
    before, after = (
        EXPERIMENT.measure(config.replace(steps=steps), "cpu").scores["output"]["background_hue"]
        for steps in (0, 200)
    )
    assert after < 0.15 < before


def test_noise_on_the_code_hides_it_from_the_probes_and_leaves_training_alone():
    config = EXPERIMENT.configure("smoke", fit_rows=200, test_rows=200)
    plain, clear, drowned = (
        EXPERIMENT.measure(config.replace(code_noise=noise), "cpu") for noise in (None, 0, 10)
    )
    assert drowned.curves == plain.curves
    assert drowned.scores["output"]["class"] < 0.3 < 0.6 < clear.scores["output"]["class"]


def test_an_augmentation_is_refused():
    with pytest.raises(UserError, match="choose an lt: view"):
        EXPERIMENT.configure("smoke", views="da:colour")


def test_the_sweep_over_negatives_is_read_as_means_of_its_seeds():
    result = get_table("content-style/negatives-latents").load("laptop")
    heights = by_batch_and_temperature(result, "object_z")
    assert not result.missing and list(heights) == [1.0, 0.3, 0.1]
    assert heights.loc[32, 0.3] == pytest.approx(result.mean("K=32, τ=0.3", "object_z"))


def test_the_shipped_partners_drift_by_their_jitter():
    runs = each_run(get_table("content-style/jitter").load("laptop"))
    assert runs.groupby(["views", "jitter", "class_scale"]).size().tolist() == [3] * 36
    assert runs["drift"].tolist() == pytest.approx(runs["jitter"].tolist(), rel=0.12)
