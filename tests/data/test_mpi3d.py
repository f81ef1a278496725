"""A small file in the layout of mpi3d_real.npz, with a shorter grid of factors."""

import tracemalloc

import numpy as np
import pytest

from blockid.data import mpi3d, rendered
from blockid.data.images import load_images
from blockid.errors import UserError
from blockid.paths import data_dir

pytestmark = pytest.mark.usefixtures("mirror")
SIZES = (2, 3, 2, 1, 2, 4, 5)


@pytest.fixture
def file(tmp_path, monkeypatch):
    """Each image spells out its factors in its first row."""
    monkeypatch.setitem(mpi3d._VARIANTS, SIZES, "small grid")
    images = np.full((480, 64, 64, 3), 30, np.uint8)
    images[:, 0, :7, 1] = list(np.ndindex(SIZES))
    np.savez(tmp_path / "mpi3d_real.npz", images=images)
    return tmp_path / "mpi3d_real.npz"


def load(root, split="train", **options):
    return load_images("mpi3d", split, source="official", root=root, **options)


def entries(home):
    return [path for path in (home / "images").glob("*") if path.is_dir()]


def test_the_splits_cover_the_file_with_the_right_factors(file):
    sets = [load(file.parent, split) for split in ("train", "validation", "test")]
    for images in sets:
        assert np.array_equal(images.images[:, 1, 0, :7], images.factors)
    factors = np.concatenate([images.factors for images in sets])
    assert len(factors) == len(np.unique(factors, axis=0)) == 480
    assert load(file, size=32, count=3).images.shape == (3, 3, 32, 32)


def test_the_file_is_never_whole_in_memory(file, monkeypatch):
    monkeypatch.setattr(mpi3d, "_ROWS_PER_READ", 8)
    monkeypatch.setattr(rendered, "_STATISTICS_ROWS", 8)
    tracemalloc.start()
    load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < file.stat().st_size / 4


def flip_a_bit(data):
    return data[:-9000] + bytes([data[-9000] ^ 1]) + data[-8999:]


def test_a_download_is_checked_by_its_crc(file, mirror):
    mirror.files["mpi3d/mpi3d_real.npz"] = flip_a_bit(file.read_bytes())
    with pytest.raises(UserError, match=r"discarded.*CRC"):
        load(None)
    assert not list(data_dir().glob("mpi3d/mpi3d*"))
    np.savez_compressed(file, images=np.load(file)["images"])
    mirror.files["mpi3d/mpi3d_real.npz"] = file.read_bytes()
    assert len(load(None, "test")) == 48


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:100_000]), "truncated"),
        (lambda file: file.write_bytes(flip_a_bit(file.read_bytes())), "CRC"),
        (lambda file: np.savez(file, images=np.zeros((9, 64, 64, 3), "u1")), "9 rows.*1,036,800"),
        (lambda file: np.savez(file, images=np.zeros((480, 8, 8, 3), "u1")), "64, 64, 3"),
        (lambda file: np.savez(file, images=np.array([{}])), "object"),
        (lambda file: np.savez(file, imgs=np.zeros(1)), "no array named"),
    ],
)
def test_damage_is_named_and_leaves_no_cache(file, home, damage, message):
    damage(file)
    with pytest.raises(UserError, match=message):
        load(file, count=1)
    assert entries(home) == []


@pytest.mark.parametrize(
    ("first", "rest", "message"),
    [(0, 0, "black"), (30, 0, "mean colour"), (200, 200, "mean colour"), (30, 30, None)],
)
def test_pictures_unlike_the_real_ones_are_refused(file, home, monkeypatch, first, rest, message):
    monkeypatch.setattr(mpi3d, "SIZES", SIZES)
    images = np.full((480, 64, 64, 3), rest, np.uint8)
    images[:40] = first
    np.savez(file, images=images)
    if message is None:
        assert len(load(file, count=1)) == 1
    else:
        with pytest.raises(UserError, match=message):
            load(file, count=1)
        assert entries(home) == []


def test_other_pixels_have_another_digest_and_compression_does_not(file):
    before, images = mpi3d.identify(file), np.load(file)["images"]
    np.savez_compressed(file, images=images)
    assert mpi3d.identify(file) == before
    images[-1, -1] = 7
    np.savez(file, images=images)
    assert mpi3d.identify(file).digest != before.digest
