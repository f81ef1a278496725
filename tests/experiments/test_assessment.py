"""A status says no more than its seeds, its bounds, its method and its data allow."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockid.experiments import assessment
from blockid.experiments.assessment import assess, assess_figure, assess_table
from blockid.experiments.claims import Claim
from blockid.experiments.paper import STAND_IN, Basis, Paper, Rule
from blockid.experiments.tables import Run, Table, TableResult
from blockid.report.claims import seed_values, tally
from blockid.results.comparison import Observation, side_by_side
from blockid.results.record import Record

TABLE = "mechanisms/ablation"  # its two published cells are 0.91 and 0.78
ROWS = ("degenerate", "non-degenerate")
LEAD = Claim(
    "It leads.",
    (TABLE,),
    "its lead",
    lambda t: t.loc[ROWS[0], "accuracy"] - t.loc[ROWS[1], "accuracy"],
    at_least=0.05,
)
ANY = Rule("", lambda cells: True, lambda result, load: "")


@pytest.fixture(autouse=True, scope="module")
def a_paper_whose_records_name_their_basis():
    bases = {"toy": lambda record: record.config["basis"]}
    paper = Paper(name="toy", title="", authors="", claim="", rule=ANY, bases=bases)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assessment, "papers", lambda: {"toy": paper})
        yield


def leads(*values, bounded=(), evidence="smaller", data="real", profile="laptop"):
    """A loader in which each seed has the given lead. At None its first run diverged."""
    seen, runs = [], []
    for seed, value in enumerate(values):
        for row, score, grade in zip(ROWS, (value, 0.0), (evidence, "smaller"), strict=True):
            status, config = "diverged" if score is None else "ok", {"basis": Basis(grade, data)}
            record = Record.model_construct(
                experiment="toy", seed=seed, status=status, config=config, details={}
            )
            runs.append(Run(row, record))
            if score is not None:
                bound = row == ROWS[0] and seed in bounded
                seen.append(Observation(row, "accuracy", seed, score, bound))
    table = Table(TABLE, "", lambda _: [], lambda _: seen)
    result = TableResult(table, profile, side_by_side(TABLE, seen), seen, runs, [])
    return lambda name: result


@pytest.mark.parametrize(
    ("values", "options", "status", "seeds"),
    [
        ((0.1, 0.05), {}, "holds", 2),
        ((0.0, 0.04, -1), {}, "differs", 3),
        ((0.11, -0.11, 0.16), {}, "inconclusive", 3),  # their mean would pass
        ((0.9,), {}, "inconclusive", 1),
        ((-0.9,), {}, "inconclusive", 1),
        ((0.9, 0.9, 0.9), {"bounded": [1]}, "inconclusive", 3),
        ((0.9, 0.9, None), {}, "inconclusive", 2),
        ((0.9, 0.9), {"data": STAND_IN}, "inconclusive", 2),
        ((0.9, 0.9), {"evidence": "assisted"}, "holds", 2),
        ((0.9, 0.9), {"evidence": "another method"}, "not tested", 2),
        ((0.9, 0.9), {"profile": "smoke"}, "not tested", 2),
        ((), {}, "not tested", 0),
    ],
)
def test_the_status_of_a_claim(values, options, status, seeds):
    found = assess(LEAD, leads(*values, **options))
    assert (found.status, found.seeds) == (status, seeds)
    assert bool(found.reason) == (status not in ("holds", "differs"))


@given(st.lists(st.floats(-1, 1), max_size=4), st.sets(st.integers(0, 3), max_size=1))
def test_a_claim_holds_exactly_when_two_or_more_exact_seeds_all_pass(values, bounded):
    exact = not bounded & set(range(len(values)))
    expected = exact and len(values) > 1 and min(values) >= LEAD.at_least
    assert (assess(LEAD, leads(*values, bounded=bounded)).status == "holds") == expected


def test_the_grade_is_that_of_the_weakest_run_that_a_claim_reads():
    load = leads(0.9, 0.9, evidence="another method")
    assert assess(LEAD, load).basis.evidence == "another method"
    assert assess(replace(LEAD, rows=ROWS[1:]), load).basis.evidence == "smaller"
    assert assess(LEAD, leads(0.9, profile="paper")).basis.evidence == "paper's settings"


def test_a_mean_with_a_lower_bound_gives_no_finding():
    assert LEAD.evaluate(leads(0.9, 0.9)).verdict == "holds"
    assert LEAD.evaluate(leads(0.9, 0.9, bounded=[0])).verdict == "not run"


def test_a_misspelt_row_is_an_error_unless_runs_are_missing():
    misspelt = replace(LEAD, measure=lambda t: t.loc["degenrate", "accuracy"])
    with pytest.raises(KeyError):
        assess(misspelt, leads(0.9, 0.9))
    with pytest.raises(KeyError):
        misspelt.evaluate(leads(0.9, 0.9))
    unfinished = replace(leads(0.9, 0.9)(TABLE), missing=[None])
    assert assess(misspelt, lambda _: unfinished).status == "not tested"


def test_a_table_is_judged_seed_by_seed_and_never_on_a_bound():
    rule = ANY._replace(agrees=lambda cells: cells["mean"].max() > 0.5)
    cases = {(0.9, 0.9): "holds", (0.1, 0.1): "differs", (2, 0.1): "inconclusive"}
    for values, status in (cases | {(0.9,): "inconclusive"}).items():
        assert assess_table(TABLE, rule, [], leads(*values)).status == status
    assert assess_table(TABLE, rule, [], leads(0.9, 0.9, bounded=[0])).status == "inconclusive"


def test_a_table_differs_with_its_claim_unless_the_published_cells_fail_that_too():
    assert assess_table(TABLE, ANY, [LEAD], leads(0, 0)).status == "differs"
    assert assess_table(TABLE, ANY, [replace(LEAD, at_least=0.5)], leads(0, 0)).status == "holds"


def test_a_bound_in_a_cell_that_the_claim_does_not_read_leaves_the_table_differing():
    other = replace(LEAD, measure=lambda t: t.loc[ROWS[1], "accuracy"])
    found = assess_table(TABLE, ANY, [other], leads(1, 1, bounded=[0]))
    assert found[:2] == ("differs", "a claim that the paper draws from it differs")
    assert assess_table(TABLE, ANY, [LEAD], leads(0, 0, bounded=[0])).status == "inconclusive"


def test_a_figure_fares_as_its_weakest_claim():
    load, unsure, false = leads(0.1, 0.3), replace(LEAD, at_least=0.2), replace(LEAD, at_least=1)
    groups = [[LEAD], [LEAD, unsure], [LEAD, unsure, false], []]
    statuses = [assess_figure(group, load).status for group in groups]
    assert statuses == ["holds", "inconclusive", "differs", "not tested"]
    assert (
        tally([LEAD, LEAD, unsure, replace(false, ours=True)], load) == "2 hold, 1 is inconclusive"
    )


def test_a_value_is_never_rounded_across_its_bound():
    below = replace(LEAD, at_least=float("-inf"), below=0.25)
    assert seed_values(below, [0.249, 0.2512, 0.1]) == "0.249, 0.25, 0.10"
