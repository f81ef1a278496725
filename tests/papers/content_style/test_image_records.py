"""The shipped image records show what the chapters and the README say of them."""

import pytest

from blockid.experiments.registry import get_table
from blockid.papers.content_style.agreement import agreement
from blockid.papers.content_style.figures.images import matching
from blockid.papers.content_style.images.claims import TRANSFORMATIONS
from blockid.papers.content_style.images.reading import by_seed, rungs
from blockid.paths import project_root


def load(name):
    result = get_table(f"content-style/{name}").load("laptop")
    assert not result.missing
    return result


@pytest.fixture
def table_6():
    return load("table-6")


def test_table_6_is_much_closer_to_the_paper_than_its_shuffled_rows(table_6):
    frame = table_6.frame
    shuffled = frame.assign(mean=frame["mean"].shift(frame["column"].nunique()))
    assert agreement(frame).mean_error < agreement(shuffled).mean_error / 2


def test_every_run_is_sound_and_within_twenty_core_minutes(table_6):
    assert {record.status for record in table_6.records} == {"ok"}
    assert max(record.cpu_seconds for record in table_6.records) <= 20 * 60


def test_every_row_with_crops_and_colour_recovers_the_class(table_6):
    accuracy = table_6.grid().filter(regex="crop.*colour", axis=0)["class"]
    assert len(accuracy) == 4 and accuracy.min() >= 0.8
    assert table_6.grid().loc[["da:crop-large", "da:crop-small", "da:colour"], "class"].max() < 0.8


def test_smaller_views_read_the_class_worse_in_every_seed():
    sizes = load("larger-views")
    smaller, usual = (by_seed(sizes, [row], "class") for row in ("smaller views", "the recipe"))
    assert smaller.max() < usual.min()


def test_neighbours_keep_the_class_and_exact_partners_lose_it(table_6):
    assert table_6.grid().loc[TRANSFORMATIONS, "class"].min() >= 0.9
    assert load("exact-matching").grid()["class"].max() < 0.5


def test_the_figure_of_exact_partners_has_one_row_for_all_seeds(table_6):
    figure = matching(load("exact-matching"), table_6)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == ["new hues", "new positions", "new rotations"]


def test_the_grey_start_removes_the_hue_and_a_longer_run_helps_the_class_most():
    remedies = load("remedies").grid()
    hue = remedies["background_hue"]
    assert hue.drop("no grey start").max() < 0.1 and hue["no grey start"] > 0.5
    assert load("long-run").grid()["class"].item() > remedies["class"].max()


def test_the_ladder_measures_each_run_against_the_published_row(table_6):
    ladder = load("ladder")
    runs = rungs(ladder).set_index(["method", "rung"]).sort_index()
    paper = table_6.grid("published_mean").loc["da:crop-small+colour"]
    error = (ladder.grid().loc["our recipe, long"] - paper).abs().mean()
    assert runs.loc[("our recipe", "long"), "error"].item() == pytest.approx(error)
    usual = runs.loc[("our recipe", "laptop")]
    assert len(usual) == 3 and usual["minutes"].max() <= 20
    assert usual["class"].min() >= 0.92 and usual["background_hue"].max() <= 0.25
    assert runs.loc[("plain SimCLR", "laptop"), "class"].max() < 0.92


def test_plain_simclr_reaches_the_headline_only_in_its_long_run():
    scores = load("ladder").grid()
    brief, long = scores.loc["plain SimCLR, laptop"], scores.loc["plain SimCLR, long"]
    assert long["class"] >= 0.98 and long["background_hue"] < 0.1
    assert brief["background_hue"] > 0.5


def test_the_height_returns_with_a_lower_temperature_and_not_with_the_batch_alone():
    height = load("negatives").grid()["object_z"]
    assert height[height.index.str.endswith("τ=1")].max() < 0.5
    assert height[["K=128, τ=0.3", "K=128, τ=0.1"]].min() > 0.7


def test_barlow_twins_needs_its_high_first_weight_for_the_class():
    accuracy = load("fixed-weight").grid()["class"]
    assert accuracy["λ starts high"] == load("table-10").mean("da:crop-small+colour", "class")
    assert accuracy["λ is fixed"] < accuracy["λ starts high"] - 0.2


def test_the_readme_quotes_these_records(table_6):
    readme = " ".join((project_root() / "README.md").read_text(encoding="utf-8").split())
    hardest = "da:crop-small+colour"
    assert f"accuracy {table_6.mean(hardest, 'class'):.2f} at `laptop`" in readme
    assert f"{load('long-run').mean(hardest, 'class'):.2f} in one run" in readme
    assert f"only {table_6.mean('da:rotation+crop-large+colour', 'class'):.2f}" in readme
    assert f"reads the class, at {load('ladder').mean('plain SimCLR, long', 'class'):.2f}" in readme
