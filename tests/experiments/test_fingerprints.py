"""A change that alters an experiment's results must raise its revision.

After raising one, or adding an experiment, store its fingerprint by running this file with
BLOCKID_NEW_FINGERPRINTS=1. A fingerprint is never replaced at the same revision.
"""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from blockid.experiments.registry import experiments
from blockid.papers.content_style.experiments import numerical
from blockid.papers.content_style.experiments.numerical import simulation

FOLDER = Path(__file__).with_name("fingerprints")
# Rounding differs between CPUs and grows in training. Scores also jump when it tips a probe's
# choice of parameters or a test image's class, so they get more room than losses.
TOLERANCE = {"curves": {"rel": 5e-3, "abs": 2e-3}, "scores": {"rel": 0.05, "abs": 0.05}}


def measure(experiment):
    record = experiment.run(experiment.configure("smoke", **experiment.fingerprint), "cpu")
    scores = pd.json_normalize(record.scores).iloc[0]
    return {
        "revision": experiment.revision,
        "curves": {
            f"{name}[{index}]": value
            for name, values in record.curves.items()
            for index, value in enumerate(values[:10])
        },
        "scores": {name: value for name, value in scores.items() if isinstance(value, float)},
    }


def matches(found, stored):
    return all(
        {name: found[part].get(name) for name in stored[part]}
        == pytest.approx(stored[part], **tolerance)
        for part, tolerance in TOLERANCE.items()
    )


@pytest.mark.parametrize("name", experiments())
def test_results_change_only_with_the_revision(name):
    found, path = measure(experiments()[name]), FOLDER / f"{name}.json"
    stored = json.loads(path.read_text()) if path.exists() else {"revision": 0}
    if os.environ.get("BLOCKID_NEW_FINGERPRINTS") and found["revision"] > stored["revision"]:
        path.write_text(json.dumps(stored := found, indent=1) + "\n")
    assert found["revision"] == stored["revision"], __doc__
    assert stored["curves"] or stored["scores"]
    assert matches(found, stored), f"{name} gives other results: raise its revision.\n{found}"


def test_the_guard_notices_a_slightly_different_loss(monkeypatch):
    loss = simulation.info_nce
    monkeypatch.setattr(simulation, "info_nce", lambda a, b, t, **k: loss(a, b, 1.2 * t, **k))
    stored = json.loads((FOLDER / "numerical.json").read_text())
    assert not matches(measure(numerical.EXPERIMENT), stored)
