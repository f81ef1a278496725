"""Small files in the layout of the official Causal3DIdent archives, written without our writer."""

import dataclasses
import hashlib
import io
import shutil
import tarfile
import time

import numpy as np
import pytest
from PIL import Image

from blockid.data import official
from blockid.data.cache import cached
from blockid.data.images import load_images
from blockid.errors import UserError
from blockid.paths import data_dir

pytestmark = pytest.mark.usefixtures("mirror")
PER_CLASS = 5


@pytest.fixture
def root(tmp_path):
    """Each image's red is its class and its green its number; so are its first two latents."""
    for name, digits, blue in (("trainset", 5, 0), ("testset", 4, 200)):
        for k in range(7):
            (tmp_path / name / f"images_{k}").mkdir(parents=True)
            raw = np.zeros((PER_CLASS, 10), np.float32)
            raw[:, 0], raw[:, 1] = k / 10, np.arange(PER_CLASS) / 10
            np.save(tmp_path / name / f"raw_latents_{k}.npy", raw)
            np.save(tmp_path / name / f"latents_{k}.npy", 2 * raw)
            for j in range(PER_CLASS):
                image = Image.new("RGBA", (20, 20), (k, j, blue, 255))
                image.save(tmp_path / name / f"images_{k}/{j:0{digits}}.png")
    return tmp_path


def pack(root, name="trainset"):
    """Replace a folder by an archive of it, with the files in no useful order."""
    files = sorted(p for p in (root / name).rglob("*") if p.is_file())
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for i in np.random.default_rng(0).permutation(len(files)):
            archive.add(files[i], files[i].relative_to(root))
    shutil.rmtree(root / name)
    (root / f"{name}.tar.gz").write_bytes(data.getvalue())
    return data.getvalue()


def load(root, split="train", **options):
    return load_images("causal3dident", split, source="official", size=16, root=root, **options)


def entries(home):
    return [path for path in (home / "images").glob("*") if path.is_dir()]


@pytest.mark.parametrize("packed", [False, True])
def test_each_image_meets_its_row(root, packed):
    if packed:
        pack(root), pack(root, "testset")
    assert load(root, count=7).classes.tolist() == list(range(7))
    sets = [load(root, split) for split in ("train", "validation", "test")]
    assert [len(images) for images in sets] == [35, 7, 28]
    colours = np.concatenate([images.images[:, :, 0, 0] for images in sets])
    assert len(np.unique(colours, axis=0)) == 70
    assert np.array_equal(colours[:, 0], np.concatenate([images.classes for images in sets]))
    assert np.allclose(colours[:, :2] / 10, np.concatenate([s.factors[:, :2] for s in sets]))
    assert sets[0].mean == (0.4327, 0.2689, 0.2839) and "official layout" in sets[0].label


def test_changed_files_are_read_again(root):
    load(root)
    np.save(root / "trainset/raw_latents_0.npy", np.ones((PER_CLASS, 10)))
    assert load(root).factors[0, 0] == 1


def test_the_archive_is_downloaded_resumed_and_checked(root, mirror, monkeypatch, home):
    data = mirror.files["causal3dident/trainset.tar.gz"] = pack(root)
    with pytest.raises(UserError, match="acd98fda30eee75856dbbc7c54a27e45"):
        load(None)
    assert entries(home) == [] and not list(data_dir().glob("*/trainset*"))

    checksum = f"md5:{hashlib.md5(data).hexdigest()}"
    monkeypatch.setitem(official._CHECKSUMS, "trainset.tar.gz", checksum)
    monkeypatch.setitem(official._PER_CLASS, "trainset", PER_CLASS)
    mirror.cuts = [1000]
    assert load(None).label == "Causal3DIdent (official images)"
    assert mirror.requests[-1][1] == "bytes=1000-"

    (data_dir() / "causal3dident/trainset.tar.gz").write_bytes(data[:-1])
    with pytest.raises(UserError, match="checksum"):
        load(None)


@pytest.mark.parametrize("name", ["causal3dident", "mpi3d"])
def test_missing_files_never_fall_back_to_renders(name, home, tmp_path):
    for options in ({}, {"download": False}, {"root": tmp_path}):
        with pytest.raises(UserError, match=r"trainset\.tar\.gz|mpi3d_real\.npz"):
            load_images(name, source="official", **options)
    assert entries(home) == []


def cut(root, keep):
    data = pack(root)
    (root / "trainset.tar.gz").write_bytes(data[: keep(len(data))])


def shorten_class(root):
    (root / "trainset/images_2/00004.png").unlink()
    np.save(root / "trainset/raw_latents_2.npy", np.zeros((4, 10)))


def save(root, array):
    np.save(root / "trainset/raw_latents_1.npy", array)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: cut(root, lambda n: n // 2), "truncated"),
        (lambda root: cut(root, lambda n: n - 4), "truncated"),
        (lambda root: cut(root, lambda n: 0), "truncated"),
        (lambda root: shutil.rmtree(root / "trainset/images_3"), r"lacks class 3 \(cow\)"),
        (lambda root: (root / "trainset/raw_latents_6.npy").unlink(), "lacks class 6"),
        (lambda root: (root / "trainset/images_2/00001.png").unlink(), "5 rows.* 4 images"),
        (shorten_class, "unequal counts"),
        (lambda root: (root / "trainset/images_2/00001.png").write_text("x"), r"00001\.png"),
        (lambda root: save(root, np.full((5, 10), 1.5)), "raw latents"),
        (lambda root: save(root, np.zeros((5, 9))), "ten columns"),
        (lambda root: save(root, np.array([{}])), "not an array of numbers"),
        (lambda root: (root / "trainset/blockid.json").write_text("[]"), "damaged"),
    ],
)
def test_damage_is_named_and_leaves_no_cache(root, home, damage, message):
    damage(root)
    with pytest.raises(UserError, match=message):
        load(root)
    assert entries(home) == []


def test_too_large_a_count_is_refused(root):
    load(root, "test")
    with pytest.raises(UserError, match="only 28"):
        load(root, "test", count=29)


def test_an_overwritten_picture_is_read_again(root):
    load(root)
    Image.new("RGB", (20, 20), (99, 0, 0)).save(root / "trainset/images_0/00000.png")
    assert load(root).images[0, 0, 0, 0] == 99


def test_packing_changes_no_digest(root):
    unpacked = official.identify(root / "trainset")
    pack(root)
    assert official.identify(root / "trainset.tar.gz") == unpacked
    assert official.identify(root / "testset").digest != unpacked.digest


@pytest.mark.parametrize("overwritten", [False, True])
def test_the_cache_of_the_release_serves_unless_the_files_are_newer(root, home, overwritten):
    folder = root / "trainset"
    released = f"causal3dident-official-{official.fingerprint(folder)}-16px-train"
    contents = official.read(folder, "train", 16, None)
    cached(released, None, lambda: dataclasses.replace(contents, classes=contents.classes + 10))
    if overwritten:
        time.sleep(0.02)
        Image.new("RGB", (20, 20)).save(folder / "images_1/00000.png")
    assert load(root).classes[0] == (0 if overwritten else 10)
    assert not list(home.glob("images/.*"))
