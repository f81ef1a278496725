import errno

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from blockid.cli import main
from blockid.data import rendered
from blockid.data.causal3dident import CLASSES, FACTORS
from blockid.data.images import load_images
from blockid.render import render


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(rendered, "_STATISTICS_ROWS", 7)
    common = ["render", "--out", str(tmp_path / "set"), "--per-class", "10", "--size", "16"]
    return lambda *options: main([*common, *options])


def test_the_official_loader_reads_back_what_was_rendered(run, tmp_path, capsys):
    assert run() == 0
    assert "70 training and 35 test" in capsys.readouterr().out
    root = tmp_path / "set"
    assert sorted(p.name for p in root.iterdir()) == ["testset", "trainset"]
    assert (root / "trainset/images_6/09.png").is_file()
    raw = np.load(root / "trainset/raw_latents_2.npy")
    assert raw.dtype == np.float32
    assert np.allclose(np.load(root / "trainset/latents_2.npy") / raw, [2] * 3 + [np.pi / 2] * 7)

    back = load_images("causal3dident", source="official", root=root, size=16)
    direct = load_images("causal3dident", size=16, count=70)
    assert (back.label, back.mean) == (direct.label, direct.mean)
    here, there = (np.argsort(images.classes, kind="stable") for images in (back, direct))
    assert np.array_equal(back.images[here], direct.images[there])
    assert np.array_equal(back.factors[here], direct.factors[there])


def test_the_csv_names_each_image_with_the_latents_that_draw_it(run, tmp_path):
    meshes = tmp_path / "meshes"
    meshes.mkdir()
    (meshes / "cow.obj").write_text("v 0 0 0\nv 3 0 0\nv 0 3 1\nf 1 2 3\n")
    assert run("--meshes", str(meshes), "--mesh-frame", "scene") == 0
    for name, count in (("trainset", 70), ("testset", 35)):
        folder = tmp_path / "set" / name
        table = pd.read_csv(folder / "latents.csv")
        assert list(table) == ["file", "class", *FACTORS] and len(table) == count
        classes, latents = table["class"].map(CLASSES.index), table[list(FACTORS)]
        drawn = render(classes, latents, 16, meshes=meshes, mesh_frame="scene")
        saved = [np.asarray(Image.open(folder / file)) for file in table["file"]]
        assert np.array_equal(saved, drawn.permute(0, 2, 3, 1))


def test_an_existing_set_is_kept(run, tmp_path, capsys):
    (tmp_path / "set/testset").mkdir(parents=True)
    assert run() == 2
    assert "already exists" in capsys.readouterr().err
    assert [p.name for p in (tmp_path / "set").iterdir()] == ["testset"]


@pytest.mark.parametrize(
    "options",
    [
        ("--size", "0"),
        ("--per-class", "0"),
        ("--seed", "-1"),
        ("--meshes", "absent"),
        ("--mesh-frame", "scene"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, tmp_path, capsys, options):
    assert run(*options) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "set").exists()


def test_a_full_disk_leaves_no_set(run, tmp_path, capsys, monkeypatch):
    save = Image.Image.save

    def until_full(image, path, **options):
        if "testset" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(image, path, **options)

    monkeypatch.setattr(Image.Image, "save", until_full)
    assert run() == 2
    assert "No space left" in capsys.readouterr().err
    assert list((tmp_path / "set").iterdir()) == []
