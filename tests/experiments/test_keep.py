import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from blockid import cli
from blockid.config import Config
from blockid.errors import MachineWarning, UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.keep import Kept


@pytest.fixture
def runs():
    return []


@pytest.fixture
def experiment(runs):
    def compute(config, context):
        runs.append(config.seed)
        encoder, x = torch.nn.Linear(1, 2), torch.arange(4.0)[:, None]
        factors = {"x": np.array([-1, 0.1, np.nan, 3]), "@kind": ["a,b", "=c", "", "-2"]}
        kept = Kept(encoder, {"output": encoder(x)}, factors)
        return Outcome({"run": len(runs)}, kept=lambda: kept)

    return Experiment("line", 1, Config, {"smoke": {}}, compute, keeps=True)


def test_the_files_belong_to_the_record_that_is_returned(experiment, runs, tmp_path):
    config, folder = experiment.configure("smoke"), tmp_path / "a/b"
    experiment.run(config)
    with pytest.warns(MachineWarning, match="computed again"):
        record = experiment.run(config, keep=folder)
    assert json.loads((folder / "kept.json").read_text())["scores"] == record.scores == {"run": 2}
    weights = load_file(folder / "encoder.safetensors")
    np.testing.assert_array_equal(np.load(folder / "embeddings.npy")[0], weights["bias"])
    lines = (folder / "factors.csv").read_text().splitlines()
    assert lines == ["x,'@kind", '-1.0,"a,b"', "0.1,'=c", ",", "3.0,-2"]

    assert experiment.run(config, keep=folder) == record == experiment.run(config)
    assert len(runs) == 2
    for change in ((folder / "embeddings.npy").unlink, lambda: experiment.run(config, "cpu", True)):
        change()
        with pytest.warns(MachineWarning):
            assert experiment.run(config, keep=folder).scores == {"run": len(runs)}
        assert json.loads((folder / "kept.json").read_text())["scores"] == {"run": len(runs)}


def test_another_runs_files_are_replaced_only_on_request(experiment, runs, tmp_path):
    experiment.run(experiment.configure("smoke"), keep=tmp_path)
    before, other = np.load(tmp_path / "embeddings.npy"), experiment.configure("smoke", seed=1)
    with pytest.raises(UserError, match=r"another run.*--recompute"):
        experiment.run(other, keep=tmp_path)
    assert runs == [0]
    experiment.run(other, recompute=True, keep=tmp_path)
    assert not np.array_equal(np.load(tmp_path / "embeddings.npy"), before)


@pytest.mark.parametrize("name", ["factors.csv", "kept.json"])
def test_a_users_file_is_never_overwritten(name, experiment, runs, tmp_path):
    (tmp_path / name).write_text("mine")
    for folder, message in ((tmp_path, "would overwrite"), (tmp_path / name / "x", "writable")):
        with pytest.raises(UserError, match=message):
            experiment.run(experiment.configure("smoke"), recompute=True, keep=folder)
    assert not runs and (tmp_path / name).read_text() == "mine"


def test_an_experiment_with_nothing_to_keep_says_so_before_it_trains(experiment, runs, tmp_path):
    with pytest.raises(UserError, match="line does not export an encoder"):
        replace(experiment, keeps=False).run(experiment.configure("smoke"), keep=tmp_path)
    assert not runs


@pytest.mark.parametrize(
    ("name", "changes", "factor"),
    [
        ("numerical", "controls=false", "content_0"),
        ("causal3dident", "views=da:crop-small", "background_hue"),
        ("mpi3d", "objective=supervised steps=60 views=original", "background_colour"),
        ("icm", "shifts= steps=1 warm_steps=30 train_size=400", "class"),
        ("vae", "shifts= steps=60 train_size=400", "class"),
    ],
)
def test_what_an_experiment_keeps_is_ready_for_an_audit(name, changes, factor, tmp_path, capsys):
    settings = [word for change in changes.split() for word in ("--set", change)]
    assert cli.main(["run", name, "--profile", "smoke", *settings, "--keep", str(tmp_path)]) == 0
    command = shlex.split(capsys.readouterr().err.partition("with: blockid")[2].splitlines()[0])
    assert cli.main([*command, "--json"]) == 0
    finding = json.loads(capsys.readouterr().out)["factors"][factor]
    assert finding["score"] > finding["shuffled"] + 0.2  # so the rows are in step
    assert finding["kind"] == ("categorical" if factor == "class" else "continuous")
    assert load_file(tmp_path / "encoder.safetensors")
