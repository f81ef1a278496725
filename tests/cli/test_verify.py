import io
import json
import math
import sys

import pytest

from blockid.cli import main
from blockid.theory import checks
from blockid.theory.checks.core import at_most


def register(monkeypatch, case, control):
    def measure(trial):
        return [at_most("error", control if trial.broken else case, 1)]

    only = checks.Check("example", "Lemma", "ψ is small.", "It is broken.", measure)
    monkeypatch.setattr(checks, "all_checks", lambda: {"example": only})


def test_json_has_the_documented_fields(capsys):
    assert main(["verify", "helix", "squaring", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == [
        {
            "name": name,
            "statement": checks.all_checks()[name].statement,
            "passed": True,
            "control_failed": True,
        }
        for name in ("helix", "squaring")
    ]


@pytest.mark.parametrize(
    ("case", "control", "status", "verdict"),
    [(0, 2, 0, "ok"), (2, 2, 1, "FAILED"), (0, 0, 1, "CONTROL PASSED")],
)
def test_exit_status(monkeypatch, capsys, case, control, status, verdict):
    register(monkeypatch, case, control)
    assert main(["verify"]) == status
    output = capsys.readouterr().out
    assert f"{verdict}  example" in output
    assert ("required at most 1" in output) == bool(status)
    assert main(["verify", "--json"]) == status


def test_details_are_strict_json(monkeypatch, capsys):
    register(monkeypatch, math.nan, 2)
    assert main(["verify", "--json", "--details", "--seed", "3"]) == 1
    (entry,) = json.loads(capsys.readouterr().out)
    assert entry["seed"] == 3
    assert entry["measurements"] == [
        {
            "name": "error",
            "required": "at most 1",
            "value": None,
            "control_value": 2,
            "aimed": False,
        }
    ]


def test_output_survives_an_ascii_stream(monkeypatch):
    register(monkeypatch, 0, 2)
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    assert main(["verify"]) == 0
    assert "ψ is small.".encode() in stream.buffer.getvalue()


@pytest.mark.parametrize(("argv", "hint"), [(["helx"], "helix"), (["--seed", "-1"], "--seed")])
def test_mistakes_exit_with_one_line(capsys, argv, hint):
    assert main(["verify", *argv]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert hint in line
