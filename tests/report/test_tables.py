import pytest

from blockid.errors import UserError
from blockid.experiments.registry import tables
from blockid.experiments.tables import Table
from blockid.report.parameters import check_injected
from blockid.report.tables import format_table, html_table
from blockid.results.comparison import Observation
from blockid.results.formatting import latex

ODD_NAME = r"<b>a_1 | 5% \x"


@pytest.fixture
def result():
    seen = [Observation("causal", "style", seed, value) for seed, value in enumerate([0.5, 0.7])]
    seen += [Observation(ODD_NAME, "style", 0, -0.001, lower_bound=True)]
    return Table("content-style/section-5.1", "Title", lambda _: [], lambda _: seen).load()


def test_ours_stands_above_the_published_line(result):
    lines = [" ".join(line.split()) for line in format_table(result).splitlines()]
    ours = lines.index("causal ours, 0–2 seeds – 0.60 ± 0.14")
    assert lines[ours + 1] == "published 0.99 ± 0.01 0.80 ± 0.08"
    assert lines[ours + 2].endswith("≥ 0.00")


def test_names_stay_text_in_every_format(result):
    assert r"&lt;b&gt;a_1 | 5% \x" in html_table(result)
    assert r"\<b>a_1 \| 5% \\x" in format_table(result, "markdown")
    assert r"a\_1 \textbar{} 5\% \textbackslash{}x" in format_table(result, "latex")
    assert ODD_NAME in format_table(result, "csv")


def test_every_row_of_the_book_has_a_name_that_pdflatex_accepts():
    rows = {job.row for table in tables().values() for job in table.plan("laptop")}
    assert not all(map(str.isascii, rows))
    assert [row for row in rows if not latex(row).isascii()] == []


def test_a_parameter_that_papermill_injects_must_be_declared():
    declared = "seed = 0\nsteps: int = 5  # how long"
    check_injected({"In": ["", declared, "# Parameters\nsteps = 3\n", "start(globals())"]})
    with pytest.raises(UserError, match="Did you mean 'steps'"):
        check_injected({"In": ["", declared, "# Parameters\nstesp = 3\n", "start(globals())"]})
