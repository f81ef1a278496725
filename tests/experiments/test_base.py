import dataclasses
import errno
import json
import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch

from blockid.cli import main
from blockid.config import Config
from blockid.errors import UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.content_style.experiments.numerical import EXPERIMENT as NUMERICAL
from blockid.results import store
from blockid.training import checkpoint


class Dice(Config):
    sides: int = 6
    status: str = "ok"


def roll(config, context):
    roll.calls += 1
    return Outcome({"x": config.sides, "draw": torch.rand(())}, status=config.status)


@pytest.fixture
def dice():
    roll.calls = 0
    return Experiment("dice", 1, Dice, {"smoke": {}, "laptop": {}, "paper": {}}, roll)


def test_a_record_is_reused_only_for_the_same_config_and_revision(dice):
    first = dice.run(Dice())
    assert (dice.run(Dice(sides=6)), roll.calls) == (first, 1)
    assert dice.run(Dice(sides=8)).scores["x"] == 8
    assert dice.run(Dice(seed=1)).scores["draw"] != first.scores["draw"]
    assert dataclasses.replace(dice, revision=2).lookup(Dice()) is None
    assert (dice.run(Dice(), recompute=True).scores, roll.calls) == (first.scores, 4)


def test_a_new_field_keeps_records_valid_but_a_changed_default_does_not(dice):
    class Later(Dice):
        colour: str = "red"

    class Changed(Dice):
        sides: int = 20

    record = dice.run(Dice())
    assert dice.lookup(Later()) == record
    assert dice.lookup(Later(colour="blue")) is None
    assert dice.lookup(Changed()) is None


def test_a_damaged_record_is_recomputed(dice):
    record = dice.run(Dice())
    store.save(record).write_text("{")
    with pytest.warns(UserWarning, match=record.key):
        assert dice.run(Dice()).scores == record.scores
    assert roll.calls == 2


def test_a_table_names_missing_and_failed_runs(dice):
    configs = [Dice(sides=2), Dice(seed=1, sides=4, status="collapsed")]
    configs += [Dice(seed=2, sides=100, status="diverged"), Dice(seed=3)]
    for config in configs[:3]:
        dice.run(config)
    jobs = [Job(dice, config, "row") for config in configs]
    result = Table("t", "T", lambda _: jobs, from_each(lambda record: record.scores)).load()
    assert result.mean("row", "x") == 3
    missing, diverged, collapsed = result.warnings()
    assert "1 of 4 runs" in missing
    assert "Diverged" in diverged and "seed 2" in diverged
    assert "Collapsed" in collapsed and "seed 1" in collapsed


def test_a_diverged_run_has_no_scores():
    record = NUMERICAL.run(NUMERICAL.configure("smoke", learning_rate=1e30), "cpu")
    assert (record.status, record.scores) == ("diverged", {})


def test_a_killed_process_resumes_to_the_same_result(home, tmp_path):
    command = [sys.executable, "-m", "blockid", "run", "numerical", "--profile", "smoke"]
    command += ["--set", "steps=400", "--device", "cpu"]
    environment = os.environ | {"BLOCKID_CHECKPOINT_SECONDS": "0"}
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as process:
        while process.poll() is None and not list(home.glob("checkpoints/*/[!.]*.pt")):
            time.sleep(0.01)
        process.kill()
    config = NUMERICAL.configure("smoke", steps=400)
    assert NUMERICAL.lookup(config) is None
    assert list(home.glob("checkpoints/*/*.pt"))

    resumed = NUMERICAL.run(config, "cpu")
    assert not list(home.glob("checkpoints/*/*.pt"))
    whole = NUMERICAL.run(config, "cpu", recompute=True)
    assert (resumed.scores, resumed.curves) == (whole.scores, whole.curves)
    assert json.loads(resumed.to_json())["format_version"] == 1


def test_a_run_leaves_only_its_record_and_clears_abandoned_locks(home, monkeypatch):
    monkeypatch.setenv("BLOCKID_CHECKPOINT_SECONDS", "0")
    (home / "checkpoints").mkdir()
    (home / "checkpoints/icm-killed.lock").touch()
    record = NUMERICAL.run(NUMERICAL.configure("smoke", steps=2), "cpu")
    assert {path.name for path in home.glob("*/**/*")} == {"numerical", f"{record.key}.json"}


@pytest.mark.parametrize("writes", [0, 2, 4])
def test_a_full_disk_is_one_line_and_loses_nothing(writes, home, monkeypatch, capsys):
    """The disk fills at the first checkpoint, at a later one, or at the record."""
    space = iter(range(writes))

    def fsync(_):
        if next(space, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    config = NUMERICAL.configure("smoke", steps=4)
    whole = NUMERICAL.measure(config, "cpu")
    monkeypatch.setenv("BLOCKID_CHECKPOINT_SECONDS", "0")
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        assert main(["run", "numerical", "--profile=smoke", "--set=steps=4", "--device=cpu"]) == 2
    assert "No space left on device). Free" in capsys.readouterr().err.splitlines()[-1]
    left = [path.name for path in home.glob("checkpoints/**/*")]
    assert left == ([f"numerical-{whole.key}", "training-cpu.pt"] if writes else [])
    assert NUMERICAL.run(config, "cpu").scores == whole.scores


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_checkpoint_names_a_write_that_really_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "atomic_path", lambda _: nullcontext(Path("/dev/full")))
    with pytest.raises(UserError, match="No space left"):
        checkpoint.save(tmp_path / "state.pt", {"x": torch.zeros(10_000)}, {})


@pytest.mark.parametrize("text", ["5m", "-1", "nan"])
def test_a_bad_checkpoint_interval_is_named(text, dice, monkeypatch):
    monkeypatch.setenv("BLOCKID_CHECKPOINT_SECONDS", text)
    with pytest.raises(UserError, match=f"BLOCKID_CHECKPOINT_SECONDS='{text}'"):
        dice.run(Dice())
