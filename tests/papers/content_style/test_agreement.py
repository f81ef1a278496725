import pytest

from blockid.experiments.registry import get_table
from blockid.papers.content_style.agreement import agreement, agreement_frame, judge
from blockid.results import published
from blockid.results.comparison import Observation, side_by_side

TABLE = "content-style/table-6"


def shifted(errors):
    """The agreement of the published cells, with the first few moved by `errors`."""
    cells = published.cells(TABLE)
    errors = [*errors, *[0] * (len(cells) - len(errors))]
    pairs = zip(cells.itertuples(), errors, strict=True)
    seen = [Observation(cell.row, cell.column, 0, cell.mean + error) for cell, error in pairs]
    return agreement(side_by_side(TABLE, seen))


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


@pytest.mark.parametrize(
    ("errors", "holds"),
    [
        ([], True),
        ([0.10] * 198, True),
        ([0.11] * 198, False),
        ([0.31] * 19, True),
        ([0.31] * 20, False),  # a small mean error, but over a tenth of the 198 cells are far off
        ([0.30] * 20, True),
    ],
)
def test_a_table_needs_a_small_mean_error_and_few_far_cells(errors, holds):
    assert shifted(errors).holds == holds


def test_no_cells_are_no_agreement():
    assert not agreement(side_by_side(TABLE, [])).holds


def test_zeros_get_most_decisive_cells_and_still_fail(loader):
    zeros = agreement(loader(lambda _: 0.0)(TABLE).frame)
    assert zeros.share > 0.6
    assert not zeros.holds


@pytest.mark.parametrize("name", ["section-5.1", "table-1", "table-8"])
def test_ours_stand_beside_an_untrained_network_and_zeros(name):
    result = get_table(f"content-style/{name}").load("laptop")
    frame = agreement_frame([result])
    assert [row.partition(": ")[2] for row in frame.index] == [
        "ours",
        "untrained network",
        "all zeros",
    ]
    ours, untrained, zeros = frame["mean error"]
    assert zeros == pytest.approx(result.frame["published_mean"].abs().mean())
    assert ours < untrained < zeros
    assert {text.partition(" of ")[2] for text in frame.iloc[:, 1]} == {str(len(result.frame))}
