"""A user's grid as a table, in every format. The records are made up, so nothing is trained."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from matplotlib.text import Text
from PIL import Image

from blockid.cli import main
from blockid.experiments.registry import get_table
from blockid.report.heat_map import heat_map
from blockid.report.provenance import provenance_html
from blockid.report.tables import format_table
from blockid.results import published, store
from blockid.results.record import Record
from blockid.sweep.plan import read_grid
from blockid.sweep.table import load_grid

IMAGES = {
    "experiment": "causal3dident",
    "set": {"steps": 7},
    "grid": {"objective": ["vicreg", "byol"], "views": ["lt:hues", "da:colour"], "seed": [0, 1]},
}
ODD = ["=1+1", r"$\x$ 5% & {a}_b^#~", "two\n\nlines", "__α__|<i>"]
OWN_EXPERIMENT = f"""
from blockid.config import Config
from blockid.experiments.base import Experiment, Outcome

class Settings(Config):
    note: str = ""
    mean: float = 0.0

def compute(config, context):
    return Outcome({{name: config.mean + config.seed for name in {ODD!r}}} | {{"text": "word"}})

EXPERIMENT = Experiment("odd", 1, Settings, dict(smoke={{}}, laptop={{}}, paper={{}}), compute)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def invent(job, scores, status="ok", **details):
    experiment, config, _ = job
    record = Record(
        experiment=experiment.name,
        revision=experiment.revision,
        key=experiment.key(config),
        config=config.model_dump(mode="json"),
        seed=config.seed,
        status=status,
        scores=scores,
        details=details,
        curves={},
        versions={},
        commit=None,
        inputs={},
        wall_seconds=1,
        cpu_seconds=1,
        device="cpu",
        hardware="none",
    )
    store.save(record)
    return record


@pytest.fixture
def images():
    """VICReg has both seeds. Of BYOL's four runs one collapsed, two diverged and one is missing."""
    fates = {("lt:hues", 0): "collapsed", ("lt:hues", 1): None}
    for job in read_grid(IMAGES).jobs():
        c = job.config
        status = "ok" if c.objective == "vicreg" else fates.get((c.views, c.seed), "diverged")
        scores = {"output": {"object_hue": 0.1, "class": 0.5 + 0.2 * c.seed}}
        if status:
            invent(job, {} if status == "diverged" else scores, status, data="our renders")
    Path("my grid.yaml").write_text(yaml.safe_dump(IMAGES, sort_keys=False))
    return "my grid.yaml"


@pytest.fixture
def odd():
    Path("odd_experiment.py").write_text(OWN_EXPERIMENT, "utf-8")
    grid = {"note": ODD, "mean": [0.25], "seed": [0, 1]}
    return load_grid({"experiment": "odd_experiment:EXPERIMENT", "grid": grid}, train=True)


def test_each_kind_of_view_has_the_users_rows_then_ours_then_the_published(images):
    result, ours = load_grid(images), get_table("content-style/table-6").load()
    assert list(result.grid().columns) == ["class", "object_hue"]
    assert list(result.grid().index) == [
        row
        for views in ("lt:hues", "da:colour")
        for row in (
            *(f"objective={o} views={views}" for o in ("vicreg", "byol")),
            f"simclr: {views}",
        )
    ]
    cells = result.frame.set_index(["row", "column"])
    yours = cells.loc["objective=vicreg views=lt:hues", "class"]
    assert (yours["mean"], yours["std"]) == pytest.approx((0.6, 0.02**0.5))
    assert (yours["seeds"], yours["whose"], yours["config.views"]) == (2, "yours", "lt:hues")
    simclr = cells.loc["simclr: da:colour", "class"]
    assert simclr["mean"] == ours.mean("da:colour", "class")
    assert simclr["published_mean"] == published.value(ours.table.name, "da:colour", "class")
    assert cells[cells["whose"] == "yours"]["published_mean"].isna().all()


def test_runs_that_failed_or_are_missing_keep_their_row_and_are_counted(images):
    lines = [" ".join(line.split()) for line in format_table(load_grid(images)).splitlines()]
    assert "objective=byol views=lt:hues yours, 1 seed, 1 collapsed, 1 missing 0.50 0.10" in lines
    assert "objective=byol views=da:colour yours, 2 diverged – –" in lines
    runs = load_grid(images).by_run()
    counts = {"ok": 4, "diverged": 2, "collapsed": 1, "missing": 1}
    assert runs["status"].value_counts().to_dict() == counts
    assert runs.query("status == 'ok' and `config.seed` == 1")["scores.output.class"].eq(0.7).all()


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv", "heatmap"])
def test_every_format_keeps_the_caveats(images, format, capsys):
    if format == "heatmap":
        text = " ".join(found.get_text() for found in heat_map(load_grid(images)).findobj(Text))
    else:
        assert main(["table", images, "--format", format]) == 0
        text = capsys.readouterr().out
    text = " ".join(text.split())
    for words in (
        "with steps=7",
        "Data: our renders",
        "1 of 8 runs have no record",
        "blockid sweep 'my grid.yaml' --profile laptop",
        "Diverged, and left out",
        "Reduced runs",
        "differ from all of yours in",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("file", "kind"), [("a.CSV", "csv"), ("a.tex", "latex"), ("a.md", "markdown"), ("a", "text")]
)
def test_a_file_gets_the_format_of_its_suffix_unless_another_is_named(images, capsys, file, kind):
    for options, expected in ([], kind), (["--format", "text"], "text"):
        assert main(["table", images, *options, "--out", file]) == 0
        capsys.readouterr()
        assert main(["table", images, "--format", expected]) == 0
        assert Path(file).read_text("utf-8") == capsys.readouterr().out


def test_the_command_writes_a_picture_and_a_csv(images, capsys):
    assert main(["table", images, "--format", "heatmap", "--out", "new/a.PNG"]) == 0
    assert min(Image.open("new/a.PNG").size) > 400
    assert "have no record" in capsys.readouterr().err
    assert main(["table", images, "--format", "csv", "--columns", "*_hue", "--out", "a.csv"]) == 0
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert list(rows[0])[-1] == "lower_bound"
    assert {row["column"] for row in rows} == {"object_hue"}


def test_a_grid_with_no_record_still_shows_what_it_will_be_compared_with():
    result = load_grid({"experiment": "numerical", "set": {"steps": 3}, "grid": {"seed": [0]}})
    assert list(result.frame["whose"].unique()) == ["yours", "blockid laptop"]
    assert "yours, 1 missing" in format_table(result)
    alone = load_grid({"experiment": "flows", "set": {"steps": 3}, "grid": {}})
    assert all("have no record" in format_table(alone, kind) for kind in ("text", "latex"))


def test_one_run_spelt_twice_counts_once():
    grid = {"experiment": "numerical", "grid": {"temperature": ["1e-3", 0.001], "seed": [5, 5]}}
    invent(read_grid(grid).jobs()[0], {"content": 0.5, "style": 0.25, "other": 3})
    yours = load_grid(grid).frame.query("whose == 'yours'")
    assert list(yours["seeds"]) == [1, 1] and yours["std"].isna().all()
    assert list(load_grid(grid, beside="none").grid().loc["temperature=0.001"]) == [0.5, 0.25, 3]


def test_a_grid_of_the_second_paper_is_read_as_its_table_4_is():
    grid = {"experiment": "vae", "grid": {"method": ["vae"], "seed": [0, 1, 2]}}
    result, ours = load_grid(grid), get_table("mechanisms/table-4").load()
    column = "mnist:rotation"
    assert (
        result.mean("method=vae", column) == ours.mean("vae", column) == result.mean("vae", column)
    )
    assert result.grid("published_mean").loc["icm", column] == 0.6


def test_what_really_ran_is_named_wherever_the_record_is_shown(capsys):
    plugged = {"loss": "torch.nn.functional:mse_loss", "augmentation": "torch:clone"}
    grid = {"experiment": "causal3dident", "set": plugged, "grid": {"views": ["da:colour"]}}
    ran = {"objective": plugged["loss"], "views": plugged["augmentation"]}
    record = invent(read_grid(grid).jobs()[0], {"output": {"class": 0.5}}, **ran)
    row = load_grid(grid).grid().index[0]
    assert row == "objective=torch.nn.functional:mse_loss views=da:colour (ran torch:clone)"
    shown = [provenance_html("laptop", [record], [])]
    for command in (["list"], ["show", record.key]):
        assert main(["records", *command]) == 0
        shown.append(capsys.readouterr().out.partition("settings")[0])
    assert all(name in text for text in shown for name in ran.values())
    released = record.model_copy(update={"details": {}})  # it noted neither
    assert released.what_ran == {"objective": plugged["loss"], "augmentation": "torch:clone"}


def test_a_users_text_stays_text(odd):
    assert odd.grid().shape == (4, 4) and (odd.grid() == 0.75).all(axis=None)
    rows = list(csv.DictReader(io.StringIO(format_table(odd, "csv"))))
    assert rows[0]["column"] == rows[0]["config.note"] == "'=1+1"
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert r"\_\_α\_\_\|\<i>" in format_table(odd, "markdown")
    assert r"note=two\n\nlines" in format_table(odd)
    heat_map(odd).savefig(io.BytesIO())  # as a formula, $\x$ would be an error


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(odd, images):
    body = "".join(format_table(result, "latex") for result in (odd, load_grid(images)))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("t.tex").write_text(f"{start}\n{body}\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-draftmode", "t.tex"]
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "heatmap"], "needs --out"),
        (["--format", "heatmap", "--out", "a.txt"], "ending in .png"),
        (["--out", "a.png"], "Add --format heatmap"),
        (["--out", "my grid.yaml"], "overwrite a grid"),
        (["--out", "."], "Cannot write"),
        (["--columns", "clas"], "Did you mean 'class'"),
        (["--beside", "content-style/table-5"], "no runs of causal3dident"),
        (["--beside", "content-style/table-8"], "lack the scores"),
        (["--profile", "fast"], "Unknown profile"),
    ],
)
def test_a_mistake_is_one_line(images, arguments, cause, capsys):
    assert main(["table", images, *arguments]) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err
