import shutil
import sys

import numpy as np
import pytest
import torch

from blockid.data.images import load_images
from blockid.errors import UserError
from blockid.render import meshes_digest, render
from blockid.render.causal3dident import build_scene
from blockid.render.user_meshes import load_meshes

trimesh = pytest.importorskip("trimesh")

LATENTS = np.full((2, 10), 0.2)
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def egg():
    return trimesh.creation.icosphere(2).apply_scale([1, 2, 1])


def picture(folder, mesh, name="hare.obj"):
    folder.mkdir()
    mesh.export(folder / name)
    return render([1], LATENTS[:1], meshes=folder).float()


def test_a_file_replaces_its_own_class_only(tmp_path):
    egg().export(tmp_path / "Hare.obj")
    replaced, built_in = render([0, 1], LATENTS, meshes=str(tmp_path)), render([0, 1], LATENTS)
    assert torch.equal(replaced[0], built_in[0])
    assert not torch.equal(replaced[1], built_in[1])


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_a_mesh_is_stood_up_centred_and_scaled(tmp_path, scale):
    egg().apply_translation([5, -3, 2]).apply_scale(scale).export(tmp_path / "teapot.ply")
    vertices = load_meshes(tmp_path)[0].vertices
    assert vertices.max(axis=0) == pytest.approx([1.25, 1.25, 2.5], abs=1e-3)
    assert vertices.min(axis=0) == pytest.approx([-1.25, -1.25, -2.5], abs=1e-3)


def test_the_scene_frame_keeps_axes_size_and_pivot(tmp_path):
    egg().apply_translation([0.5, 1, -0.25]).export(tmp_path / "teapot.ply")
    mesh = load_meshes(tmp_path, "scene")[0]
    assert mesh.vertices.min(axis=0) == pytest.approx([-0.5, -1, -1.25], abs=1e-3)
    assert mesh.vertices.max(axis=0) == pytest.approx([1.5, 3, 0.75], abs=1e-3)
    scene = build_scene(mesh, 0, torch.zeros(1, 10))
    assert scene.ground_height == pytest.approx(-4, abs=1e-3)

    def column(turn, frame):
        latents = [[0, 0, 0, 0, 0, turn, 0, 0, 1, 1]]
        red, green, _ = render([0], latents, meshes=tmp_path, mesh_frame=frame)[0].int()
        return (red > 2 * green).nonzero()[:, 1].float().mean() - 31.5

    assert column(0, "scene") > 3 and column(-1, "scene") < -1  # It swings about the origin.
    assert abs(column(0, "fitted")) < 1


def test_a_mesh_that_reaches_the_camera_is_refused(tmp_path):
    egg().apply_scale(100).export(tmp_path / "hare.obj")
    with pytest.raises(UserError, match="hare mesh reaches the camera: it is 400 units"):
        render([0, 1], LATENTS, meshes=tmp_path, mesh_frame="scene")


def test_each_frame_has_its_own_cache_entry(tmp_path):
    egg().export(tmp_path / "hare.obj")
    fitted, scene = (
        load_images("causal3dident", size=16, count=7, meshes=tmp_path, mesh_frame=frame)
        for frame in ("fitted", "scene")
    )
    assert np.array_equal((fitted.images != scene.images).any(axis=(1, 2, 3)), scene.classes == 1)
    drawn = render(scene.classes, scene.factors, 16, meshes=tmp_path, mesh_frame="scene")
    assert np.array_equal(scene.images, drawn)


@pytest.mark.parametrize("suffix", ["ply", "stl", "off", "glb"])
def test_every_format_gives_the_same_picture(tmp_path, suffix):
    other = picture(tmp_path / "b", egg(), f"hare.{suffix}")
    assert (picture(tmp_path / "a", egg()) - other).abs().mean() < 0.02


@pytest.mark.parametrize("flipped", [slice(None), slice(None, None, 2)], ids=["all", "half"])
def test_winding_does_not_matter(tmp_path, flipped):
    faces = np.array(egg().faces)
    faces[flipped] = faces[flipped, ::-1]
    wrong = trimesh.Trimesh(egg().vertices, faces, process=False)
    assert (picture(tmp_path / "a", egg()) - picture(tmp_path / "b", wrong)).abs().mean() < 0.1


@pytest.mark.parametrize("sides", [(3, 1, 2), (3, 2, 1)])
def test_an_open_surface_is_lit_from_either_side(tmp_path, sides):
    (tmp_path / "hare.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 0 1\nf {} {} {}\n".format(*sides))
    red, green, _ = render([1], [[0] * 8 + [1, 1]], meshes=tmp_path)[0]
    assert ((red > 2 * green.int()) & (red > 100)).sum() > 100


def test_a_cube_of_twelve_triangles_casts_the_shadow_of_a_fine_one(tmp_path):
    cube = trimesh.creation.box([1, 0.3, 1])
    coarse = picture(tmp_path / "a", cube)
    fine = picture(tmp_path / "b", cube.subdivide().subdivide().subdivide().subdivide())
    assert (coarse - fine).abs().mean() < 0.5


def test_an_edited_file_is_read_again(tmp_path):
    egg().export(tmp_path / "hare.obj")
    before = render([1], LATENTS[:1], meshes=tmp_path)
    trimesh.creation.box().export(tmp_path / "hare.obj")
    assert not torch.equal(render([1], LATENTS[:1], meshes=tmp_path), before)


def test_the_digest_follows_content_and_class_but_not_location(tmp_path):
    first, second = tmp_path / "a", tmp_path / "b"
    first.mkdir()
    (first / "cow.obj").write_text(TRIANGLE)
    shutil.copytree(first, second)
    (second / "README.md").write_text("credits")
    digest = meshes_digest(first)
    assert meshes_digest(second) == digest
    (second / "cow.obj").rename(second / "head.obj")
    (first / "cow.obj").write_text(TRIANGLE.replace("v 1", "v 2"))
    assert len({digest, meshes_digest(first), meshes_digest(second)}) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cow.obj", b""),
        ("cow.obj", b"<html>Not found</html>"),
        ("cow.obj", bytes(range(256))),
        ("cow.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\n"),
        ("cow.obj", TRIANGLE.replace("2 3", "2 9").encode()),
        ("cow.obj", TRIANGLE.replace("v 1", "v nan").encode()),
        ("cow.obj", TRIANGLE.replace("0 1 0", "2 0 0").encode()),
        ("cow.off", b"OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 7\n"),
        ("cow.ply", b"ply\nformat binary_little_endian 1.0\nelement vertex 9\n"),
        ("cow.glb", b"glTF"),
    ],
)
def test_a_broken_mesh_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*export it again"):
        render([0], LATENTS[:1], meshes=tmp_path)


def test_an_unusable_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot open"):
        meshes_digest(tmp_path / "missing")
    (tmp_path / "bunny.obj").write_text(TRIANGLE)
    with pytest.raises(UserError, match="holds no mesh"):
        load_meshes(tmp_path)
    (tmp_path / "hare.obj").mkdir()
    with pytest.raises(UserError, match="cannot read"):
        load_meshes(tmp_path)
    (tmp_path / "hare.ply").touch()
    with pytest.raises(UserError, match="keep one"):
        load_meshes(tmp_path)


def test_missing_trimesh_is_explained(tmp_path, monkeypatch):
    (tmp_path / "cow.obj").write_text(TRIANGLE)
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(UserError, match="pip install trimesh"):
        load_meshes(tmp_path)
