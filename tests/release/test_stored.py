"""What release 0.1.0 stored still opens. `home/` is frozen, as that release wrote it."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from blockid.data.cache import cached
from blockid.experiments.registry import get_experiment, get_table
from blockid.results import store
from blockid.results.record import digest

KILLED = json.loads(Path(__file__).with_name("interface.json").read_text())["killed_runs"]


def test_a_record_opens_whole(released_home):
    (path,) = released_home.glob("records/numerical/*.json")
    record, written = store.find("numerical", path.stem), json.loads(path.read_text())
    for name in written.keys() - {"files", "checksum"}:
        assert getattr(record, name) == written[name]
    assert record.arrays()["codes"].shape == (4, 5)
    numerical = get_experiment("numerical")
    found = numerical.lookup(numerical.configure("paper", **record.config))
    assert found == (record if numerical.revision == record.revision else None)


@pytest.mark.parametrize("name", KILLED)
def test_a_killed_run_resumes(name, released_home, monkeypatch):
    from blockid.training import checkpoint

    run, experiment, saved_at = KILLED[name], get_experiment(name), []
    if experiment.revision > 1:
        pytest.skip("a later revision gives other results, so it starts afresh")
    monkeypatch.setenv("BLOCKID_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(checkpoint, "save", lambda _, __, done: saved_at.append(done["done"]))
    record = experiment.run(experiment.configure("paper", **run["config"]), "cpu")
    assert saved_at[0] == run["killed_after"] + 1
    for curve in run["curves"].keys() - {"purity"}:
        assert record.curves[curve] == pytest.approx(run["curves"][curve], rel=5e-3, abs=2e-3)


def test_the_paper_run_of_icm_keeps_the_key_that_names_its_checkpoints():
    icm = get_experiment("icm")
    assert icm.key(icm.configure("paper")) == "0303d3a8ad46d656"


def test_a_baseline_on_the_released_reference_is_returned_until_it_is_superseded(released_home):
    (path,) = released_home.glob("records/vae/*.json")
    vae, record = get_experiment("vae"), store.find("vae", path.stem)
    config = vae.configure("paper", **record.config)
    assert config.reference == "laptop" and config.needs_latents
    with pytest.warns(UserWarning, match="reference run of release 0.1.0"):
        assert vae.run(config, "cpu") == record
    store.save(record.model_copy(update={"inputs": {"icm/another": "bands"}}))
    assert vae.lookup(config) is None


@pytest.mark.parametrize(("restrict", "resumed"), [(None, True), ("low", False)])
def test_a_run_does_not_resume_on_the_images_of_another_reference(restrict, resumed, home):
    def killed(config, context):
        raise KeyboardInterrupt(context.checkpoints.exists())

    vae = dataclasses.replace(get_experiment("vae"), compute=killed)
    config = vae.configure("laptop", steps=1, shifts="latent:thickness", restrict=restrict)
    (home / "checkpoints" / f"vae-{vae.key(config)}" / "state").mkdir(parents=True)
    with pytest.raises(KeyboardInterrupt, match=str(resumed)):
        vae.run(config, "cpu")


def test_the_paper_runs_of_the_baselines_keep_their_keys():
    jobs = get_table("mechanisms/table-4").plan("paper")
    assert digest(sorted(job.experiment.key(job.config) for job in jobs)) == "7250661f4aaa62a9"


def test_cached_images_open_without_being_built(released_home):
    (folder,) = released_home.glob("images/*-3")
    images, factors, classes, about = cached(folder.name.removesuffix("-3"), 2, pytest.fail)
    assert np.array_equal(images, np.load(folder / "images.npy")[:2]) and images.any()
    assert (factors.shape, classes.shape) == ((2, 7), (2,))
    assert "stand-in" in about["label"]
