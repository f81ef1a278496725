import importlib.util
import time

import pytest
import torch

from benchmarks import gpu, paper_runs
from benchmarks.gpu import Stage
from blockid.experiments.registry import tables
from blockid.sweep.plan import grid, plan

SLEEP = ["-c", "import time; time.sleep(600)"]
DEAF = ["-c", "import signal, time; signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)"]


def exits(status):
    return ["-c", f"raise SystemExit({status})"]


@pytest.mark.parametrize(
    ("first", "seconds", "status", "outcomes"),
    [
        (Stage("a", exits(0), vital=True), 600, 0, "a: done\nb: done"),
        (Stage("a", exits(3)), 600, 1, "a: FAILED with status 3\nb: done"),
        (Stage("a", exits(3), vital=True), 600, 1, "a: FAILED with status 3\nb: not started"),
        (Stage("a", DEAF), 1, 1, "a: out of time\nb: not started"),
        (Stage("a", exits(0)), 0, 1, "a: out of time\nb: not started"),
        (Stage("a", SLEEP, resumes=True), 1, 0, "run again to go on\nb: not started"),
    ],
)
def test_stages_go_on_until_the_tests_fail_or_time_is_up(
    first, seconds, status, outcomes, monkeypatch, capsys
):
    monkeypatch.setattr(gpu, "GRACE_SECONDS", 0.2)
    assert gpu.work_through([first, Stage("b", exits(0))], time.monotonic() + seconds) == status
    assert capsys.readouterr().out.strip().endswith(outcomes)


def test_the_tests_come_first_and_the_runs_last(monkeypatch):
    given = []
    monkeypatch.setattr(gpu, "work_through", lambda *arguments: given.extend(arguments))
    gpu.main(["--device", "cpu", "--minutes", "90"])
    (tests, *others), deadline = given
    assert tests.vital and tests.arguments[-2:] == ["-m", "gpu"]
    assert all(importlib.util.find_spec(stage.arguments[1]) for stage in others)
    assert others[-1].resumes and others[-1].arguments[-2:] == ["--profile", "paper"]
    assert (deadline - time.monotonic()) / 60 == pytest.approx(90, abs=5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("", "no GPU"), ("--minutes 0", "above 0"), ("--minutes nan", "nan"), ("--device x", "mps")],
)
def test_a_hopeless_start_is_refused(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        gpu.main(arguments.split())
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_every_run_is_listed_once_and_the_main_claims_first():
    jobs = paper_runs.in_order_of_value("paper")
    keys = [job.experiment.key(job.config) for job in jobs]
    assert sorted(keys) == sorted(j.experiment.key(j.config) for j in plan(tables(), "paper"))
    start = [(job.experiment.name, job.config.seed) for job in jobs[:5]]
    assert start == [("numerical", 0)] * 4 + [("icm", 0)]


def test_each_record_is_stored_as_its_run_ends_and_a_failure_stops_no_other(monkeypatch, capsys):
    first, broken, third, last = grid("numerical", {"seed": range(4)}, "smoke", steps=2)
    experiment, trained = first.experiment, []
    run = type(experiment).run

    def faulty(self, config, device):
        trained.append(config.seed)
        if config in (broken.config, last.config):
            raise RuntimeError("out of\nmemory") if config == broken.config else KeyboardInterrupt
        return run(self, config, device)

    monkeypatch.setattr(type(experiment), "run", faulty)
    with pytest.raises(KeyboardInterrupt):
        paper_runs.train([first, broken, third, last], torch.device("cpu"))
    assert experiment.lookup(first.config) and experiment.lookup(third.config)
    assert "numerical seed=1 failed: out of memory\n" in capsys.readouterr().out
    assert paper_runs.train([first, broken, third], torch.device("cpu")) == 1
    assert trained == [0, 1, 2, 3, 1]
