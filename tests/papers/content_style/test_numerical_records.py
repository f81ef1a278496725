"""The shipped records of section 5.1 show the paper's finding, and the README quotes them."""

import pytest

from blockid.experiments.registry import get_table
from blockid.paths import project_root
from blockid.report.tables import format_table
from blockid.results import store


@pytest.fixture
def result():
    return get_table("content-style/section-5.1").load("laptop")


def test_content_is_kept_and_independent_style_is_not(result):
    assert (result.frame["seeds"] == 3).all()
    assert (result.grid()["content"] >= 0.97).all()
    assert (result.grid().loc[["all-change", "some-change"], "style"] <= 0.10).all()
    assert all(record.scores["untrained_content"] < 0.7 for record in result.records)


def test_the_readme_shows_these_records(result):
    table = format_table(result, "markdown").split("\n\n")[1]
    assert table in (project_root() / "README.md").read_text(encoding="utf-8")


def test_the_shipped_records_are_sound_and_small():
    files = [path for path in store.shipped_store().rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 25e6
    records = [path for path in files if path.suffix == ".json"]
    assert records
    assert [store.read(path).key for path in records] == [path.stem for path in records]
