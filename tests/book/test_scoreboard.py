import pytest

from blockid.book.scoreboard import inventory, status
from blockid.book.scoreboard.board import Section
from blockid.experiments.registry import get_table
from blockid.paths import project_root
from blockid.results import published
from blockid.theory.checks import all_checks, run_checks


def test_every_published_table_and_every_check_is_on_the_board():
    assert set(inventory.TABLES) == set(published.cells()["table"])
    groups = {group for theorem in inventory.THEOREMS for group in theorem.checks}
    assert groups == {check.result for check in all_checks().values()}
    chapters = {item.chapter for item in [*inventory.THEOREMS, *inventory.FIGURES]}
    for chapter in chapters | set(inventory.TABLES.values()):
        assert (project_root() / "notebooks" / f"{chapter}.py").is_file()


@pytest.mark.parametrize("name", inventory.TABLES)
def test_every_published_cell_has_a_shipped_counterpart(name):
    result = get_table(name).load("laptop")
    cells = result.frame.dropna(subset="published_mean")
    assert len(cells) == len(published.cells(name))
    assert cells[cells["seeds"] == 0].empty
    assert not result.missing


def test_table_1_has_three_seeds_in_every_cell():
    assert set(get_table("content-style/table-1").load("laptop").frame["seeds"]) == {3}


@pytest.mark.parametrize(
    ("score", "expected"),
    [(float, "holds"), (lambda mean: 1 - mean, "differs"), (lambda _: None, "not run")],
)
def test_a_tables_status_follows_its_cells(score, expected, loader):
    assert {line.status for line in status.table_lines(loader(score))} == {expected}


def test_a_theorem_holds_only_on_its_own_checks():
    names = [name for name, check in all_checks().items() if check.result == "ICM Lemma 3"]
    lines = status.theorem_lines(run_checks(names))
    assert [line.item[:12] for line in lines if line.status != "not run"] == ["ICM, Lemma 3"]
    assert 'href="icm_theory.html"' in Section(lines)._repr_html_()
