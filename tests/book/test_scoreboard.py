"""The scoreboard on the shipped records, and the pages that must agree with it."""

import functools
import json
import re
import typing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from docutils.nodes import make_id

from blockid import cli
from blockid.book.scoreboard import board, status
from blockid.experiments import assessment
from blockid.experiments.claims import Claim
from blockid.experiments.paper import STAND_IN, Exhibit, Rule, Topic, papers
from blockid.experiments.registry import get_table
from blockid.papers import content_style, icm
from blockid.papers.content_style.agreement import beside_baselines
from blockid.papers.icm import ranking
from blockid.papers.icm.claims import ABLATION, ACTIONS
from blockid.papers.icm.plans import UNLABELLED
from blockid.paths import project_root
from blockid.results import published
from blockid.theory import checks

PAPERS = list(papers().values())
TABLES = [table.table for paper in PAPERS for table in paper.tables]
CLAIMS = [claim for paper in PAPERS for claim in paper.claims]


@functools.cache
def load(name):
    return get_table(name).load("laptop")


def passing():
    """Results in which every check is sound. The checks have tests of their own."""
    return {n: SimpleNamespace(check=c, ok=True) for n, c in checks.all_checks().items()}


@functools.cache
def sections():
    return board.sections(load, passing())


def lines():
    return [line for section in sections().values() for line in section.lines]


def text(path):
    return (project_root() / path).read_text("utf-8")


def anchors(path):
    page = re.sub(r"(?m)^# ?", "", text(path)) if path.endswith(".py") else text(path)
    headings = map(make_id, re.findall(r"(?m)^#{2,} (.+)", page))
    return {*headings, *re.findall(r":label: (\S+)", page), *re.findall(r"(?m)^\((\S+)\)=", page)}


def test_exactly_the_lines_on_barlow_twins_name_the_ramp_of_its_weight():
    ramped = {line.chapter for line in lines() if "high first weight" in line.grounds}
    assert ramped == {"barlow_twins"}


def test_each_package_offers_its_paper():
    assert PAPERS[:2] == [content_style.PAPER, icm.PAPER]
    assert not hasattr(icm, "OTHER")


def test_every_published_table_and_every_check_is_on_the_board():
    for paper in PAPERS:
        assert {table.table for table in paper.tables} == set(paper.published["table"])
    assert set(TABLES) == set(published.cells()["table"])
    groups = {group for paper in PAPERS for theorem in paper.theorems for group in theorem.checks}
    assert groups == {check.result for check in checks.all_checks().values()}


@pytest.mark.parametrize("name", TABLES)
def test_every_published_cell_has_a_shipped_counterpart(name):
    result = load(name)
    cells = result.frame.dropna(subset="published_mean")
    assert len(cells) == len(published.cells(name))
    assert cells[cells["seeds"] == 0].empty
    assert not result.missing


def test_table_1_has_three_seeds_in_every_cell():
    assert set(load("content-style/table-1").frame["seeds"]) == {3}


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.statement[:60])
def test_every_claim_finds_its_cells_and_misses_them_when_they_are_gone(claim):
    assert assessment.assess(claim, load).seeds
    results = [load(name) for name in claim.tables]
    value = claim.read(results, [result.grid() * float("nan") for result in results])
    assert value != value


def test_no_line_is_decided_on_one_seed_a_stand_in_or_another_method():
    decided = [x for x in lines() if x.status in ("holds", "differs") and x.evidence != "proof"]
    assert decided
    for line in decided:
        assert line.seeds >= 2 and STAND_IN not in line.data and line.evidence != "another method"
        # A table with such cells can still differ, by a claim that reads none of them.
        by_its_claim = line.status == "differs" and line.reason.startswith("a claim that")
        assert by_its_claim or "lower bound" not in line.detail
    assert all(x.reason for x in lines() if x.status in ("inconclusive", "not tested"))


def test_nothing_holds_once_the_cells_are_lower_bounds_or_one_seed():
    def changed(change):
        @functools.cache
        def reload(name):
            return replace(load(name), observations=change(load(name).observations))

        found = status.table_lines(reload) + status.claim_lines("Numerical data", reload)
        return {line.status for line in found}

    assert "holds" in changed(list)
    undecided = {"inconclusive", "not tested"}
    assert changed(lambda seen: [o._replace(lower_bound=True) for o in seen]) <= undecided
    assert changed(lambda seen: [o for o in seen if o.seed == 0]) <= undecided


@pytest.mark.parametrize(
    ("table", "changes", "evidence", "data"),
    [
        ("content-style/section-5.1", {"whiten": True}, "assisted", "the paper's simulation"),
        ("content-style/section-5.1", {"whiten": False}, "smaller", "the paper's simulation"),
        ("content-style/table-6", {"guide_size": 8, "source": "official"}, "assisted", "real"),
        ("content-style/table-12", {"views": "da:colour"}, "assisted", STAND_IN),
        ("content-style/table-12", {"views": "da:colour", "grey_until": 0}, "smaller", STAND_IN),
        ("content-style/table-12", {"views": "da:crop-small"}, "smaller", STAND_IN),
        ("mechanisms/count", {"warm_steps": 1}, "another method", "real"),
        ("mechanisms/count", {"warm_steps": 0, "dataset": "glyphs"}, "smaller", STAND_IN),
    ],
)
def test_the_grade_and_the_data_follow_a_records_settings(table, changes, evidence, data):
    record = load(table).records[0]
    record = record.model_copy(update={"config": record.config | changes})
    basis = papers()[table.partition("/")[0]].bases[record.experiment](record)
    assert basis[:2] == (evidence, data)


def test_renders_are_named_by_their_scene():
    record, basis = load("content-style/table-6").records[0], content_style.PAPER.bases
    old, new = (basis["causal3dident"](record.model_copy(update={"revision": r})) for r in (1, 2))
    assert "official" not in old.data and "official" in new.data


def test_a_theorem_holds_only_on_its_own_checks():
    results = {n: r for n, r in passing().items() if r.check.result == "ICM Lemma 3"}
    (line,) = (line for line in status.theorem_lines(results) if line.status != "not tested")
    assert (line.item[:7], line.status, line.seeds) == ("Lemma 3", "holds", None)
    assert "/icm_theory.html#" in board.Section([line])._repr_html_()
    next(iter(results.values())).ok = False
    assert "differs" in {line.status for line in status.theorem_lines(results)}


@pytest.mark.parametrize(
    ("loaded", "address"),
    [((), '"darmois.ipynb"'), (("blockid.book.notices",), '"../notebooks/darmois.html"')],
)
def test_a_line_links_to_a_notebook_in_jupyter_and_to_a_page_in_the_book(
    loaded, address, monkeypatch
):
    shell = SimpleNamespace(extension_manager=SimpleNamespace(loaded=loaded))
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    line = status.Line("A claim.", "darmois", "holds", "proof")
    assert f"href={address}" in board.Section([line])._repr_html_()


def test_a_third_paper_is_judged_by_its_own_rule_and_its_text_stays_text(monkeypatch):
    table = "content-style/table-5"
    third = replace(
        content_style.PAPER,
        name="third",
        title="<b>Third</b>",
        theorems=[],
        figures=[],
        tables=[Exhibit("Table 1", "third#one", table)],
        topics=[
            Topic("Other", "", [Claim("A <script>.", (table,), "one", lambda t: 1, main=True)])
        ],
        rule=Rule("Never.", lambda cells: False, lambda result, load: "By its own rule."),
    )
    for module in (board, status):
        monkeypatch.setattr(module, "papers", lambda: {"third": third})
    found = board.sections(load, {})
    (line,) = found["Tables"].lines
    assert (line.paper, line.status, line.detail) == ("third", "differs", "By its own rule.")
    page = board.main_claims(found).html + board.picture(found).html + found["Other"]._repr_html_()
    assert "&lt;b&gt;Third" in page and "<script>" not in page


def test_each_line_stands_alone_and_our_own_tests_say_so():
    items = [(line.paper, line.item) for line in lines()]
    assert len(set(items)) == len(items)
    for line in lines():
        assert not re.search(r"\b(da|lt):|\w[/_]\w", line.item + line.detail)
        assert not re.match(r"(It|That|This|They)\b", line.item)
        assert line.ours == line.item.endswith("(our own test)")
    assert all(1 <= sum(x.main for x in lines() if x.paper == name) <= 6 for name in papers())


def test_every_part_of_both_appendices_has_a_line():
    parts = {"content-style": "C.1 C.2 C.3", "mechanisms": "B.1 B.2 B.3 B.4 B.5 C.1 C.2 C.3"}
    for name, wanted in parts.items():
        items = " ".join(line.item for line in lines() if line.paper == name and line.topic)
        assert set(re.findall(r"\(appendix (\w\.\d)\)", items)) == set(wanted.split())


def test_each_line_links_to_a_section_and_an_erratum_that_exist():
    broken = {
        (path, anchor)
        for line in lines()
        for path, anchor in [
            (f"notebooks/{line.chapter}.py", line.section),
            *[("book/errata.md", line.erratum)] * bool(line.erratum),
        ]
        if anchor not in anchors(path)
    }
    assert not broken


def test_the_errata_correct_the_results_that_the_board_corrects_and_no_others():
    parts = re.split(r"(?m)^#{2,} (.+)", text("book/errata.md"))[1:]
    rows = {
        make_id(heading): " ".join(re.findall(r"(?m)^\| ([^|]+)\|", body))
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    }
    for paper in PAPERS:
        corrected = {theorem.erratum for theorem in paper.theorems if theorem.correction}
        for theorem in paper.theorems:
            number = theorem.name.partition(":")[0]
            if theorem.correction:
                assert number in rows[theorem.erratum]
            elif theorem.erratum not in corrected:
                assert not any(number in rows[anchor] for anchor in corrected)


def test_the_command_prints_the_lines_of_the_page(monkeypatch, capsys):
    found = sections()
    monkeypatch.setattr(board, "sections", lambda *_: found)
    monkeypatch.setattr(checks, "run_checks", dict)
    assert cli.main(["scoreboard", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    keys = ["paper", "item", "status", "evidence", "data", "seeds"]
    assert printed == [{key: getattr(line, key) for key in keys} for line in lines()]
    assert all((line["seeds"] is None) == (line["evidence"] == "proof") for line in printed)
    assert cli.main(["scoreboard"]) == 0
    out = capsys.readouterr().out
    assert all(f"{line.status}: {line.item}\n" in out for line in lines())
    assert cli.main(["scoreboard", "--profile", "laptp"]) == 2
    assert "laptop" in capsys.readouterr().err


def test_without_records_nothing_empirical_is_tested(monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    found = board.sections(functools.cache(lambda name: get_table(name).load("laptop")), {})
    assert {line.status for section in found.values() for line in section.lines} == {"not tested"}


def test_the_readme_counts_the_claims_of_the_board():
    for paper in PAPERS:
        own = [x.status for x in lines() if x.paper == paper.name and x.topic and not x.ours]
        counts = [own.count(status) for status in typing.get_args(assessment.Standing)]
        assert " | ".join(map(str, ["| " + paper.authors, *counts])) + " |" in text("README.md")


def test_the_readme_gives_the_rules_figures_beside_both_baselines():
    readme, table = text("README.md"), load("content-style/table-6")
    found = beside_baselines(table, load)
    assert len(found) == 3
    for name, one in found.items():
        assert f"| {name} | {one.mean_error:.2f} | {one.far} of {one.cells} |" in readme
    assert ("Our cells are close enough" in readme) == found["ours"].holds
    (line,) = (x for x in lines() if x.paper == "content-style" and x.item.startswith("Table 6:"))
    assert ("does not meet that rule" in readme) == (line.status != "holds")


def test_the_readme_says_of_icm_what_its_records_do():
    own, neutral = (
        list(ranking.standings(load(f"mechanisms/{name}"), UNLABELLED).values())
        for name in ("shifted", "shifted-pixel")
    )
    large = [x for (x,) in ranking.leads(load("mechanisms/paper-shifted"), UNLABELLED).values()]
    readme = " ".join(text("README.md").split())
    assert "under none of the paper's shifts and only two of our five" in readme
    assert "it beats them under most shifts, in one seed" in readme
    assert own and "ahead" not in own and (neutral.count("ahead"), len(neutral)) == (2, 5)
    assert sum(lead >= 0.01 for lead in large) > len(large) / 2
    found = [assessment.assess(claim, load).status for claim in (ABLATION[0], ACTIONS)]
    assert found == ["holds", "differs"]
    assert not any(line.evidence == "another method" for line in lines())


def test_the_front_page_pastes_in_the_panels_that_the_scoreboard_shows():
    panels = [board.main_claims(sections()), board.picture(sections())]
    assert re.findall(r"{glue:any} (\S+)", text("book/introduction.md")) == [p.name for p in panels]
    assert panels[1].html.count(" title=") == sum(
        not line.ours and line not in sections()["Figures"].lines for line in lines()
    )
    assert all(paper.title in panels[0].html for paper in PAPERS)
