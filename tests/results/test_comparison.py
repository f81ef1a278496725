import pytest

from blockid.results import published
from blockid.results.comparison import Observation, agreement, judge, same_leader, side_by_side

TABLE = "content-style/table-6"


def test_cells_pool_their_values_and_keep_the_published_ones():
    seen = [Observation("lt:hues", "class", seed, value) for seed, value in enumerate([0.8, 1.0])]
    frame = side_by_side(TABLE, seen).set_index(["row", "column"])
    cell = frame.loc["lt:hues", "class"]
    assert (cell["mean"], cell["seeds"], cell["published_mean"]) == (0.9, 2, 1.0)
    assert cell["std"] == pytest.approx(0.2 / 2**0.5)
    assert len(frame) == 18 * 11
    assert frame["seeds"].sum() == 2


@pytest.mark.parametrize(
    ("row", "column", "ours", "decisive", "agrees"),
    [
        ("da:colour", "object_y", 0.5, True, True),  # published 0.75: just kept
        ("da:colour", "object_y", 0.49, True, False),
        ("da:colour", "object_hue", 0.24, True, True),  # published 0.10: just discarded
        ("da:colour", "object_hue", 0.25, True, False),
        ("da:crop-small", "class", 0.34, True, True),  # published 0.14: chance
        ("da:crop-small", "class", 0.35, True, False),
        ("da:colour", "spotlight_position", 0.17, False, False),
    ],
)
def test_the_rule_at_its_bounds(row, column, ours, decisive, agrees):
    (cell,) = judge(side_by_side(TABLE, [Observation(row, column, 0, ours)])).itertuples()
    assert (cell.decisive, cell.agrees) == (decisive, agrees)


def test_the_paper_agrees_with_itself_and_not_with_its_opposite():
    cells = list(published.cells(TABLE).itertuples())
    same = agreement(side_by_side(TABLE, [Observation(c.row, c.column, 0, c.mean) for c in cells]))
    assert (same.share, same.mean_error, same.holds) == (1, 0, True)
    opposite = [Observation(c.row, c.column, 0, 1 - c.mean) for c in cells]
    assert not agreement(side_by_side(TABLE, opposite)).holds
    assert not agreement(side_by_side(TABLE, [])).holds


@pytest.mark.parametrize(("ours", "same"), [(2.0, True), (1.0, False), (0.5, False)])
def test_rankings_agree_only_if_the_papers_leader_leads_alone(ours, same):
    scores = {"icm": ours, "vae": 1.0, "pixels": 3.0}
    seen = [Observation(row, "mnist:thickness", 0, value) for row, value in scores.items()]
    assert same_leader(side_by_side("mechanisms/table-4", seen)) == {"mnist:thickness": same}
