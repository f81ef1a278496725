import pytest

from blockid.data import causal3dident
from blockid.data.causal3dident import sample_latents
from blockid.papers.content_style import scene_tables


@pytest.fixture(scope="module")
def sample():
    return sample_latents(140_000)


def test_the_likelihood_recovers_the_tables_and_least_squares_does_not(sample):
    paper = scene_tables.paper_centres()
    assert paper.loc["hare"].tolist() == pytest.approx(
        [0.35, -0.35, 0.35, -1, -1, 0, 0, 1], abs=1e-6
    )
    assert (scene_tables.recover_centres(*sample) - paper).abs().max(axis=None) < 0.04
    assert (scene_tables.recover_centres(*sample, truncated=False) - paper).abs().max(
        axis=None
    ) > 0.3


def test_a_wrong_constant_in_the_sampler_shows_against_the_published_tables(monkeypatch):
    monkeypatch.setattr(causal3dident, "_OWN_HUE", -causal3dident._OWN_HUE)
    errors = scene_tables.recover_centres(*sample_latents(7000)) - scene_tables.paper_centres()
    assert not errors.isna().any(axis=None)
    assert errors.abs().max().idxmax() == "hue: own" and errors.abs().max(axis=None) > 1


def test_only_the_right_classes_match_the_official_statistics(sample):
    def error(classes):
        frame = scene_tables.official_statistics(classes, sample[1])
        return (frame["ours"] - frame["official"]).abs().max()

    assert error(sample[0]) < 0.02 < 0.5 < error((sample[0] + 1) % 7)


def test_more_images_match_more_closely():
    drift = scene_tables.matching_drift(["lt:hues"], [20, 2000])
    assert 0 < drift.loc[2000, "lt:hues"] < drift.loc[20, "lt:hues"] < drift.loc[20, "unrelated"]
