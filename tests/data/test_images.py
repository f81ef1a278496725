import errno
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from blockid import render
from blockid.data import cache, mpi3d, rendered
from blockid.data.causal3dident import sample_latents
from blockid.data.images import load_images
from blockid.errors import UserError

SPLITS = ("train", "validation", "test")


@pytest.fixture(autouse=True)
def few_statistics(monkeypatch):
    monkeypatch.setattr(rendered, "_STATISTICS_ROWS", 7)


def load(split="train", name="causal3dident", **options):
    return load_images(name, split, **{"size": 16, "count": 14} | options)


def entries(home):
    return [path for path in (home / "images").glob("*") if path.is_dir()]


def test_images_show_their_factors():
    images = load()
    assert isinstance(images.images, np.memmap) and not images.images.flags.writeable
    assert np.array_equal(images.images, render.render(images.classes, images.factors, 16))
    assert "not the official" in images.label
    pixels, factors, classes = next(iter(DataLoader(images, batch_size=5)))
    assert pixels.shape == (5, 3, 16, 16) and pixels.dtype == torch.uint8
    assert np.array_equal(factors, images.factors[:5])
    assert np.array_equal(classes, images.classes[:5])


def test_channel_means_are_near_the_official_ones():
    pixels = render.render(*sample_latents(350), 32).numpy() / 255
    assert pixels.mean(axis=(0, 2, 3)) == pytest.approx((0.4327, 0.2689, 0.2839), abs=0.05)


@pytest.mark.parametrize("name", ["causal3dident", "mpi3d"])
def test_splits_share_statistics_and_no_scene(name):
    sets = [load(split, name) for split in SPLITS]
    assert len(np.unique(np.concatenate([s.factors for s in sets]), axis=0)) == 42
    assert len({(s.mean, s.std) for s in sets}) == 1


def test_the_standin_says_what_it_is():
    images = load(name="mpi3d")
    assert "stand-in" in images.label and "not the real" in images.label
    assert images.factor_names == mpi3d.FACTORS and (images.factors < mpi3d.SIZES).all()
    drawn = render.render_mpi3d_standin(images.factors.astype(int), 16)
    assert np.array_equal(images.images, drawn)


def test_a_cache_serves_smaller_counts_but_no_other_settings(home, monkeypatch):
    whole, part = load(), load(count=9)
    assert len(entries(home)) == 1 and np.array_equal(part.images, whole.images[:9])
    assert np.array_equal(load(count=21).images[:14], whole.images)
    assert not np.array_equal(load(wrap_hues=True).images, whole.images)
    assert load(size=12).size == 12
    monkeypatch.setattr(render, "REVISION", render.REVISION + 1)
    load()
    assert len(entries(home)) == 5


def test_rivals_build_an_entry_once():
    builds = []

    def build():
        builds.append(time.sleep(0.05))
        batches = [([1, 0], np.arange(24, dtype=np.uint8).reshape(2, 3, 2, 2))]
        return cache.Contents(np.zeros((2, 1)), np.zeros(2), 2, batches, {})

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: cache.cached("x", 2, build), range(3)))
    assert len(builds) == 1
    assert [images[:, 0, 0, 0].tolist() for images, *_ in results] == [[12, 0]] * 3


def test_a_truncated_cache_is_set_aside_and_rebuilt(home):
    expected = np.array(load().images)
    file = entries(home)[0] / "images.npy"
    file.write_bytes(file.read_bytes()[:500])
    with pytest.warns(UserWarning, match="damaged"):
        assert np.array_equal(load().images, expected)


def test_too_little_space_is_reported_before_rendering(home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(UserError, match=r"need 0\.2 GB.*BLOCKID_HOME"):
        load(count=None)
    assert entries(home) == []


def test_a_disk_that_fills_leaves_nothing(home, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(cache.os, "fsync", full)
        load()
    assert entries(home) == []
    assert len(load()) == 14


def test_meshes_change_the_pictures_and_a_broken_one_leaves_nothing(home, tmp_path):
    pytest.importorskip("trimesh")
    (tmp_path / "cow.obj").write_text("not a mesh")
    with pytest.raises(UserError, match=r"cow\.obj"):
        load(meshes=tmp_path)
    assert entries(home) == []
    (tmp_path / "cow.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nf 1 2 3\n")
    own, theirs = load(), load(meshes=tmp_path)
    assert np.array_equal((own.images != theirs.images).any(axis=(1, 2, 3)), own.classes == 3)


def test_a_worker_receives_the_path_not_the_pixels():
    images = load()
    message = pickle.dumps(images)
    assert len(message) < images.images.nbytes / 4
    assert np.array_equal(pickle.loads(message).images, images.images)
    backwards = replace(images, images=images.images[::-1])
    assert np.array_equal(pickle.loads(pickle.dumps(backwards)).images, images.images[::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "mpi"}, "mpi3d"),
        ({"split": "val"}, "validation"),
        ({"source": "real"}, "official"),
        ({"size": 225}, "size"),
        ({"size": "64"}, "size"),
        ({"count": 0}, "count"),
        ({"root": "."}, "source"),
        ({"name": "mpi3d", "wrap_hues": True}, "only"),
        ({"name": "mpi3d", "split": "test", "count": 25_201}, "25,200"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(UserError, match=message):
        load(**options)


def test_a_set_of_ones_own_is_checked(noise_images):
    images = noise_images()
    for change in ({"images": images.images / 255}, {"classes": images.classes[1:]}, {"std": (1,)}):
        with pytest.raises(UserError):
            replace(images, **change)
