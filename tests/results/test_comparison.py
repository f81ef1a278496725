import pytest

from blockid.results.comparison import Observation, one_seed, side_by_side

TABLE = "content-style/table-6"


def test_cells_pool_their_values_and_keep_the_published_ones():
    seen = [Observation("lt:hues", "class", seed, value) for seed, value in enumerate([0.8, 1.0])]
    frame = side_by_side(TABLE, seen).set_index(["row", "column"])
    cell = frame.loc["lt:hues", "class"]
    assert (cell["mean"], cell["seeds"], cell["published_mean"]) == (0.9, 2, 1.0)
    assert cell["std"] == pytest.approx(0.2 / 2**0.5)
    assert len(frame) == 18 * 11
    assert frame["seeds"].sum() == 2


def test_one_seed_keeps_every_line_and_only_its_own_values_and_bounds():
    seen = [
        Observation("lt:hues", "class", 0, 0.8, lower_bound=True),
        Observation("lt:hues", "class", 1, 1.0),
        Observation("da:colour", "class", 0, 0.3),
    ]
    frame = side_by_side(TABLE, seen)
    own = one_seed(frame, seen, 1)
    assert own[["row", "column", "published_mean"]].equals(
        frame[["row", "column", "published_mean"]]
    )
    assert own.dropna(subset="mean")[["row", "mean"]].values.tolist() == [["lt:hues", 1.0]]
    assert (own["lower_bound"].sum(), one_seed(frame, seen, 0)["lower_bound"].sum()) == (0, 1)
