import csv
import io
import json
import shlex
import subprocess
import sys

import pytest

from blockid.cli import main
from blockid.papers.content_style.experiments.numerical import EXPERIMENT
from blockid.report.provenance import command_for


def test_help_does_not_import_torch():
    code = "import sys, blockid.cli as c; c.build_parser(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_run_appears_in_its_table(capsys):
    assert (
        main(["run", "numerical", "--profile", "smoke", "--set", "process=causal", "--json"]) == 0
    )
    scores = json.loads(capsys.readouterr().out)["scores"]
    assert main(["table", "content-style/table-5", "--profile", "smoke", "--format", "csv"]) == 0
    output = capsys.readouterr()
    header = "table,row,column,mean,std,seeds,published_mean,published_std,lower_bound\n"
    assert output.out.startswith(header)
    cells = {(c["row"], c["column"]): c for c in csv.DictReader(io.StringIO(output.out))}
    assert float(cells["causal", "style"]["mean"]) == scores["style_linear"]
    assert cells["causal", "style"]["published_mean"] == "0.78"
    assert (cells["all-change", "style"]["mean"], cells["all-change", "style"]["seeds"]) == (
        "",
        "0",
    )
    assert "have no record" in output.err


def test_the_command_shown_under_a_figure_recomputes_its_record(capsys):
    config = EXPERIMENT.configure("smoke", seed=3, hidden=(8, 4), whiten=False, output_size=2)
    record = EXPERIMENT.run(config)
    assert main([*shlex.split(command_for(record))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["key"] == record.key


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run numericl", "Did you mean 'numerical'"),
        ("run numerical --set stepz=3", "Did you mean 'steps'"),
        ("run numerical --set steps", "KEY=VALUE"),
        ("run numerical --set batch_size=1", "batch_size"),
        ("run numerical --set style_size=-2", "style_size"),
        ("run numerical --seed 1 --set seed=2", "disagree"),
        ("run numerical --seed x", "--seed"),
        ("run numerical --device cuda:99", "not available"),
        ("run mpi3d --set views=lt:hues", "Causal3DIdent"),
        ("table content-style/table-55", "Did you mean 'content-style/table-5'"),
        ("table --profile fast", "Unknown profile"),
        ("frobnicate", "invalid choice"),
    ],
)
def test_a_mistake_is_one_line_and_status_two(command, cause, capsys):
    assert main(command.split()) == 2
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err
