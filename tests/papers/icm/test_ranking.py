import pytest

from blockid.experiments.tables import Table
from blockid.papers.icm import claims
from blockid.papers.icm.plans import BASELINES
from blockid.papers.icm.ranking import (
    answer,
    best_of_seeds,
    leads,
    overview,
    ranking,
    same_leader,
    standing,
    standings,
)
from blockid.results.comparison import Observation, side_by_side

TABLE, COLUMN = "mechanisms/table-4", "mnist:thickness"


def distances(icm, bounded=None):
    """ICM's distance for each seed, against baselines at one; `bounded` marks a row's seed 0."""
    seen = [
        Observation(row, COLUMN, seed, value, lower_bound=(row, seed) == (bounded, 0))
        for seed, ours in enumerate(icm)
        for row, value in {"icm": ours, **dict.fromkeys(BASELINES, 1.0)}.items()
    ]
    return Table(TABLE, "", lambda _: [], lambda _: seen).load()


@pytest.mark.parametrize(("ours", "same"), [(2.0, True), (1.0, False), (0.5, False)])
def test_rankings_agree_only_if_the_papers_leader_leads_alone(ours, same):
    scores = {"icm": ours, "vae": 1.0, "pixels": 3.0}
    seen = [Observation(row, COLUMN, 0, value) for row, value in scores.items()]
    assert same_leader(side_by_side(TABLE, seen)) == {COLUMN: same}


@pytest.mark.parametrize(
    ("icm", "word"),
    [
        ([2, 1.1], "ahead"),
        ([0.5, 0.9], "behind"),
        ([9, 0.9], "undecided"),
        ([2, 1], "undecided"),
        ([2, 1.001], "undecided"),
        ([0.5, 0.999], "undecided"),
        ([2], "undecided"),
    ],
)
def test_a_lead_needs_every_seed_and_two_of_them(icm, word):
    assert standings(distances(icm)) == {COLUMN: word}


@pytest.mark.parametrize(
    ("cells", "sentence"),
    [
        ("", "Our runs cannot say."),
        ("??", "Our runs cannot say."),
        ("-?", "Not in our runs."),
        ("+-", "Only under some shifts."),
        ("+?", "Only under some shifts."),
        ("++?", "In our runs it mostly does."),
        ("++", "In our runs it does."),
    ],
)
def test_the_answer_is_no_stronger_than_the_cells(cells, sentence):
    seeds = {"+": [2, 1.1], "-": [0.5, 0.9], "?": [9, 0.9]}
    assert answer([distances(seeds[cell]) for cell in cells]) == sentence


def test_the_overview_ranks_accuracy_and_distance_apart():
    accuracy = distances([1.5, 1.1])
    assert leads(accuracy) == {COLUMN: [0.5, 0.1]}
    table = overview({"neutral": accuracy}, {"neutral": distances([0.5, 0.9])})
    assert table.loc["MNIST, thickness (neutral)"].tolist() == [1.3, 1.0, "ahead", "behind", 1.0]


@pytest.mark.parametrize("bounded", ["icm", "vae"])
def test_a_lower_bound_is_never_ranked(bounded):
    result = distances([2, 3], bounded)
    assert same_leader(result.frame) == {}
    assert standing([result]) == "ahead in none of 1 cases and not ranked in 1"
    assert standing([result], without=[COLUMN]).startswith("not compared")
    assert ">" not in ranking({"10%": result})["ours"].item()
    assert best_of_seeds({"10%": result}).loc[f"10%: {bounded}", COLUMN].startswith("≥")


def test_the_published_cells_meet_the_claims_except_in_table_6(loader):
    drawn = [claim for claim in claims.CLAIMS if claim.tables[0].startswith("mechanisms/table")]
    verdicts = [claim.evaluate(loader(float)).verdict for claim in drawn]
    assert verdicts == ["holds", "holds", "fails"]
    assert claims.ABLATION[0].evaluate(loader(float)).verdict == "holds"


def test_a_lead_is_over_the_best_of_the_rivals_that_are_named():
    scores = {"icm": 2.0, "vae": 1.0, "beta-vae": 1.5, "ada-gvae": 3.0}
    seen = [Observation(row, COLUMN, 0, value) for row, value in scores.items()]
    result = Table(TABLE, "", lambda _: [], lambda _: seen).load()
    assert leads(result) == {COLUMN: [-1.0]}
    assert leads(result, ("vae", "beta-vae")) == {COLUMN: [0.5]}


def test_a_baseline_that_sees_labels_decides_no_claim_and_no_word_of_the_overview():
    def table(**scores):
        rows = {"icm": 2.0, "vae": 1.0, "beta-vae": 1.0, "ada-gvae": 3.0} | scores
        seen = [
            Observation(row, column, seed, value, lower_bound=row == "ada-gvae")
            for row, value in rows.items()
            for column in (COLUMN, "mnist:width+rotation", "mnist:rotation")
            for seed in (0, 1)
        ]
        return Table(TABLE, "", lambda _: [], lambda _: seen).load()

    (claim,) = (claim for claim in claims.CLAIMS if claim.tables == (TABLE,))
    for result, verdict, word in ((table(), "holds", "ahead"), (table(vae=2.5), "fails", "behind")):
        assert claim.evaluate(lambda _, result=result: result).verdict == verdict
        assert set(overview({"": result}, {"": result})["in distance"]) == {word}
