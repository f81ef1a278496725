import functools

import pytest

from blockid.errors import UserError
from blockid.experiments.registry import get_table
from blockid.papers.content_style.experiments.numerical import EXPERIMENT
from blockid.papers.content_style.experiments.numerical.claims import CLAIMS
from blockid.papers.content_style.experiments.numerical.live import live_config, plane_config
from blockid.results import published


def test_a_live_run_is_short_at_laptop_and_otherwise_the_profiles_own():
    assert live_config("laptop", steps=None).steps < EXPERIMENT.configure("laptop").steps
    assert live_config("paper", steps=None) == EXPERIMENT.configure("paper")
    assert live_config("laptop", steps="500", seed=7).steps == 500
    with pytest.raises(UserError, match="batch_size=1"):
        live_config("laptop", batch_size=1)


def test_in_the_plane_training_turns_a_mixture_into_content_alone():
    scores = EXPERIMENT.run(plane_config("laptop", steps=300, fit_rows=150), "cpu").scores
    assert min(scores["content"], scores["code_from_content"]) > 0.95
    assert scores["style"] < 0.05
    assert scores["untrained_code_from_content"] < 0.8


def test_the_tests_of_appendix_c1_reuse_figure_10_as_their_controls():
    def configs(name, row):
        return {job.config for job in get_table(name).plan("laptop") if job.row == row}

    sizes, sources = "content-style/figure-10", "content-style/leakage-sources"
    assert configs(sizes, "statistical") & configs(sources, "both")
    assert configs(sizes, "some-change") & configs(sources, "neither")
    assert configs(sizes, "some-change") & configs("content-style/thin-content", "1")


def test_the_published_cells_meet_the_claims_and_nothing_is_claimed_without_records(monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")

    @functools.cache
    def load(name):
        return get_table(name).load("paper")

    assert {claim.evaluate(load).verdict for claim in CLAIMS} == {"not run"}
    theirs = [c for c in CLAIMS if not any(published.cells(name).empty for name in c.tables)]
    assert len(theirs) >= 3
    assert {claim.evaluate(load, "published_mean").verdict for claim in theirs} == {"holds"}
