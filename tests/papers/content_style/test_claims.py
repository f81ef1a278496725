import pytest

from blockid.papers.content_style.experiments.numerical.claims import SECTION_5_1
from blockid.papers.content_style.images import claims as image_claims
from blockid.results import published

CLAIMS = [
    *image_claims.VIEW_CLAIMS,
    *image_claims.LAYERS,
    *image_claims.BARLOW_TWINS,
    *image_claims.MPI3D,
]


def test_the_published_cells_meet_every_predicate_but_two(loader):
    failing = [c.statement for c in CLAIMS if c.evaluate(loader(float)).verdict != "holds"]
    assert failing == [
        "Crops with colour distortion isolate the object's class, as the only content.",
        "The layer before the output holds little more style than the output.",
    ]


def test_missing_cells_mean_not_run(loader):
    assert {claim.evaluate(loader(lambda _: None)).verdict for claim in CLAIMS} == {"not run"}


def test_inverted_scores_break_the_headlines(loader):
    inverted = loader(lambda mean: 1 - mean)
    levels = [claim for claim in image_claims.SECTION_5_2 if "acts like" not in claim.statement]
    assert {claim.evaluate(inverted).verdict for claim in levels} == {"fails"}


@pytest.mark.parametrize("row", ["lt:hues", "lt:positions"])
def test_an_augmentation_must_be_nearest_to_its_own_transformation(row, loader):
    (claim,) = (claim for claim in CLAIMS if "acts like" in claim.statement)
    grid = loader(float)("content-style/table-6").grid()
    grid.loc[[row, "lt:rotations"]] = grid.loc[["lt:rotations", row]].to_numpy()
    assert not claim.admits(claim.measure(grid))


@pytest.mark.parametrize(
    ("words", "row", "column", "value"),
    [
        ("restores background hue", "da:crop-small+colour", "background_hue", 0.76),  # never lost
        ("as far as the content predicts", "lt:positions", "object_x", 0.39),  # one cell leaks
        ("rotation to crops changes little", "da:rotation+crop-large", "spotlight_hue", 0.6),
    ],
)
def test_one_wrong_cell_fails_the_claim_about_it(words, row, column, value, loader):
    (claim,) = (claim for claim in CLAIMS if words in claim.statement)
    grid = loader(float)("content-style/table-6").grid()
    assert claim.admits(claim.measure(grid))
    grid.loc[row, column] = value
    assert not claim.admits(claim.measure(grid))


def test_the_class_is_isolated_once_the_latents_score_only_what_it_predicts(loader):
    (claim,) = (claim for claim in CLAIMS if "as the only content" in claim.statement)
    grid = loader(float)("content-style/table-6").grid()
    ceilings = image_claims.ceilings().max()
    grid[ceilings.index] = [ceilings] * len(grid)
    assert claim.admits(claim.measure(grid))


def test_a_layer_regains_only_content_that_the_output_discards(loader):
    (claim,) = (claim for claim in CLAIMS if "content that the output drops" in claim.statement)
    output, inner = (loader(float)(name).grid() for name in claim.tables)
    assert claim.measure(output, inner) == inner.loc["lt:hues", "object_z"]
    assert claim.measure(output.clip(lower=0.3), inner) == 0


def test_a_lost_axis_fails_all_of_the_content_whatever_the_mean(loader):
    (claim,) = (c for c in SECTION_5_1 if c.statement.startswith("With dependent latents"))
    scores = loader(float)("content-style/section-5.1").grid()
    axes = scores.assign(worst=1.0)
    assert claim.admits(claim.measure(axes, scores))
    axes.loc["causal", "worst"] = 0.05
    assert not claim.admits(claim.measure(axes, scores))


def test_the_ceilings_predict_the_published_scores_of_changed_latents():
    for row, column in [
        ("lt:hues", "object_hue"),
        ("lt:positions", "object_y"),
        ("lt:rotations", "rotation_phi"),
    ]:
        score = published.value("content-style/table-6", row, column)
        assert image_claims.ceilings().loc[row, column] == pytest.approx(score, abs=0.02)
