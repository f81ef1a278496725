"""A record is returned only for the data files and the upstream runs that made it."""

import dataclasses
import os
import shutil
import warnings

import numpy as np
import pytest
from PIL import Image

from blockid.config import Config
from blockid.data import official
from blockid.data.images import load_images
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.inputs import OfficialImages, Upstream
from blockid.experiments.registry import experiments, get_experiment
from blockid.experiments.tables import Job, Table, from_each
from blockid.results import store

PROFILES = {"smoke": {}, "laptop": {}, "paper": {}}


class Official(Config):
    source: str = "official"


def brightness(config, context):
    images = load_images("causal3dident", source="official", size=8)
    return Outcome({"red": images.images[:, 0].mean()}, details={"data": images.label})


PIXELS = Experiment("red", 1, Official, PROFILES, brightness)
PIXELS = dataclasses.replace(PIXELS, inputs=lambda _: [OfficialImages("causal3dident", "train")])


@pytest.fixture
def place(tmp_path, monkeypatch):
    """Point BLOCKID_DATA at a folder whose seven images pass for the whole official set."""
    monkeypatch.setitem(official._PER_CLASS, "trainset", 1)

    def place(name, red=None, side=224):
        monkeypatch.setenv("BLOCKID_DATA", str(tmp_path / name))
        folder = tmp_path / name / "causal3dident/trainset"
        for k in range(7) if red is not None else ():
            (folder / f"images_{k}").mkdir(parents=True, exist_ok=True)
            picture = Image.new("RGB", (side, side), (red, 0, 0))
            picture.save(folder / f"images_{k}/0.png", compress_level=0)
            np.save(folder / f"raw_latents_{k}.npy", np.zeros((1, 10)))
        return folder

    return place


def test_other_files_give_another_record_and_the_first_is_kept(place):
    place("one", 10)
    first = PIXELS.run(Official(), "cpu")
    place("two", 20)
    assert PIXELS.lookup(Official()) is None
    assert (first.scores, PIXELS.run(Official(), "cpu").scores) == ({"red": 10}, {"red": 20})
    place("one")
    assert PIXELS.lookup(Official()) == first
    place("a copy elsewhere", 10)
    assert PIXELS.lookup(Official()) == first


def test_one_overwritten_picture_is_noticed_even_with_its_old_size_and_time(place):
    picture = place("one", 10) / "images_3/0.png"
    PIXELS.run(Official(), "cpu")
    before = picture.stat()
    Image.new("RGB", (224, 224), (17, 0, 0)).save(picture, compress_level=0)
    os.utime(picture, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert picture.stat().st_size == before.st_size
    assert PIXELS.run(Official(), "cpu").scores == {"red": 11}


def test_without_the_files_only_a_record_of_the_official_ones_is_found(place):
    place("mine", 10, side=16)
    with pytest.warns(UserWarning, match="no reproduction"):
        PIXELS.run(Official(), "cpu")
    place("empty")
    assert PIXELS.lookup(Official()) is None
    place("official", 10)
    record = PIXELS.run(Official(), "cpu")
    place("empty")
    assert PIXELS.lookup(Official()) == record


@pytest.mark.parametrize("marker", [True, False])
def test_our_renders_do_not_pass_for_official_images(place, marker):
    jobs = [Job(PIXELS, Official(), "row")]
    table = Table("t", "T", lambda _: jobs, from_each(lambda record: record.scores))
    folder = place("data", 10)
    honest = table.load("paper", train=True)
    assert not honest.table.stand_in("paper") and not honest.warnings()

    contents = official.read(folder, "train", 224, None)
    about = {"label": "Causal3DIdent rendered by blockid", **official.STATISTICS}
    contents = dataclasses.replace(contents, batches=list(contents.batches), about=about)
    shutil.rmtree(folder)
    official.write(folder, contents)
    if not marker:
        (folder / "blockid.json").unlink()
    with pytest.warns(UserWarning, match="no reproduction.*rendered by blockid"):
        result = table.load("paper", train=True)
    assert result.table.stand_in("paper")
    assert "1 of 1 runs read files that are not the official" in result.warnings()[0]


def test_a_released_record_is_found_with_a_warning_but_not_for_other_kinds_of_files(place):
    place("official", 10)
    store.save(PIXELS.measure(Official(), "cpu").model_copy(update={"inputs": None}))
    with pytest.warns(UserWarning, match="does not name its data"):
        assert PIXELS.run(Official(), "cpu").inputs is None
    place("mine", 10, side=16)
    assert PIXELS.lookup(Official()) is None


def test_checkpoints_are_resumed_only_with_the_same_files(place, home):
    def killed(config, context):
        folders.append((context.checkpoints, (context.checkpoints / "state").exists()))
        context.checkpoints.mkdir(exist_ok=True)
        (context.checkpoints / "state").touch()
        raise KeyboardInterrupt

    folders, released = [], home / "checkpoints" / f"red-{PIXELS.key(Official())}"
    released.mkdir(parents=True)
    (released / "state").touch()
    for red in (10, 20, 10):
        place("data", red)
        with pytest.raises(KeyboardInterrupt):
            dataclasses.replace(PIXELS, compute=killed).run(Official(), "cpu")
    assert [resumed for _, resumed in folders] == [True, False, True]


@pytest.mark.parametrize("name", experiments())
def test_every_experiment_declares_the_files_and_runs_that_it_reads(name):
    experiment = get_experiment(name)
    config = experiment.configure("paper")
    if name == "icm":
        config = config.replace(reference="paper", shifts="style", restrict="inner")
    kinds = {type(needed) for needed in experiment.inputs(config)}
    assert (OfficialImages in kinds) == (getattr(config, "source", None) == "official")
    assert (Upstream in kinds) == hasattr(config, "reference")


@pytest.fixture
def chain():
    """A run whose attachment differs every time, and one that reads it."""
    draws = iter(range(100))
    first = Experiment(
        "first", 1, Config, PROFILES, lambda *_: Outcome({}, files={"n": b"%d" % next(draws)})
    )

    def read(config, context):
        meanwhile(config)
        return Outcome({"n": int(Upstream(first, config, "n").record(context.device).files["n"])})

    def meanwhile(config):
        if config.seed == 1:
            store.save(first.measure(config, "cpu"))

    second = Experiment("second", 1, Config, PROFILES, read)
    return first, dataclasses.replace(second, inputs=lambda config: [Upstream(first, config, "n")])


def test_a_record_goes_with_the_upstream_run_that_it_read(chain):
    first, second = chain
    record = second.run(Config(), "cpu")
    assert second.lookup(Config()) == record
    first.run(Config(), "cpu", recompute=True)
    assert second.lookup(Config()) is None
    assert (record.scores, second.run(Config(), "cpu").scores) == ({"n": 0}, {"n": 1})

    revised = Upstream(dataclasses.replace(first, revision=2), Config(), "n")
    assert dataclasses.replace(second, inputs=lambda _: [revised]).lookup(Config()) is None


def test_an_upstream_run_replaced_meanwhile_is_not_read(chain):
    _, second = chain
    assert second.run(Config(seed=1), "cpu").scores == {"n": 0}
    assert second.lookup(Config(seed=1)) is None


def test_a_shipped_baseline_is_hidden_by_another_reference_run():
    vae = get_experiment("vae")
    config = vae.configure("laptop")
    (upstream,) = vae.inputs(config)
    reference = upstream.experiment.lookup(upstream.config)
    with warnings.catch_warnings(action="error"):
        shipped = vae.run(config, "cpu")
    store.save(reference.model_copy(update={"inputs": {}}))
    assert vae.lookup(config) == shipped
    store.save(reference.model_copy(update={"files": {"bands.npz": b"other"}}))
    assert vae.lookup(config) is None
