import pytest

from blockid.papers.content_style.images import claims as image_claims
from blockid.results import published

CLAIMS = [
    *image_claims.VIEW_CLAIMS,
    *image_claims.LAYERS,
    *image_claims.BARLOW_TWINS,
    *image_claims.MPI3D,
]


def test_the_published_cells_meet_every_predicate_but_one(loader):
    failing = [c.statement for c in CLAIMS if c.evaluate(loader(float)).verdict != "holds"]
    assert failing == ["It holds little more style than the output."]


def test_missing_cells_mean_not_run(loader):
    assert {claim.evaluate(loader(lambda _: None)).verdict for claim in CLAIMS} == {"not run"}


def test_inverted_scores_break_the_headlines(loader):
    verdicts = [c.evaluate(loader(lambda mean: 1 - mean)).verdict for c in image_claims.VIEW_CLAIMS]
    assert verdicts[:6] == ["fails"] * 6


def test_the_ceilings_predict_the_published_scores_of_changed_latents():
    for row, column in [
        ("lt:hues", "object_hue"),
        ("lt:positions", "object_y"),
        ("lt:rotations", "rotation_phi"),
    ]:
        score = published.value("content-style/table-6", row, column)
        assert image_claims.ceilings().loc[row, column] == pytest.approx(score, abs=0.02)
