from dataclasses import replace

import numpy as np
import pytest
import torch

from blockid.data.causal3dident import sample_latents
from blockid.data.official import STATISTICS
from blockid.errors import UserError
from blockid.render import REVISION, batches, causal3dident, compiled, render, render_mpi3d_standin
from blockid.render.material import Material
from blockid.render.shapes import SIDES, procedural_mesh


def statistics(images):
    values = images.numpy() / 255
    return [*values.mean(axis=(0, 2, 3)), *values.std(axis=(0, 2, 3))]


def test_channels_match_the_official_images_only_with_the_generators_hues_and_material(monkeypatch):
    classes, latents = sample_latents(1400, seed=0)
    official = pytest.approx(STATISTICS["mean"] + STATISTICS["std"], abs=0.01)
    assert statistics(render(classes, latents, 48)) == official
    assert statistics(render(classes, latents, 24, wrap_hues=True)) != official
    monkeypatch.setattr(causal3dident, "MATERIAL", Material())
    assert statistics(render(classes, latents, 24)) != official


def test_the_ground_has_the_colours_that_blender_gives_it():
    """Down the right edge of the generator's picture of a teapot 4.44 long, clear of shadows."""
    latents = [[0.219, -0.33, 0.135, -0.378, 0.678, 0.608, 0.119, 0.22, -0.131, 0.893]]
    blender = torch.tensor(
        [[71, 79, 51], [91, 101, 66], [98, 109, 71], [101, 113, 73], [102, 113, 73]]
    )
    mesh = procedural_mesh(0).fitted(4.44)
    scene = causal3dident.build_scene(mesh, 0, torch.tensor(latents), size=224)

    def error(scene):
        return (compiled.draw(scene, 224)[0, :, 5::50, 215].T - blender).abs().max()

    assert error(scene) <= 1 and error(replace(scene, material=Material())) > 15


def test_a_portrait_shows_the_whole_shape():
    for label in range(7):
        red, _, blue = causal3dident.portrait(label, 48).int()
        shape = red - blue > 30
        assert shape.sum() == shape[1:-1, 1:-1].sum() > 150


@pytest.mark.parametrize("position", [(0, 0, 0), (0.8, 0, 0), (0, 0.8, 0), (-0.5, -0.7, 0.9)])
def test_the_object_appears_where_the_pinhole_camera_puts_it(position):
    red, green, _ = render([0], [[*position, 0, 0, 0, 0, 0, 1, 1]], 96)[0]
    rows, columns = (red > 2 * green.int()).nonzero().float().T + 0.5
    x, y, z = 2 * np.array(position) + [0, 0, SIDES[0] / 2]
    scale = 48 * 7 / 5 / ((16 - x - z) / 2**0.5)
    assert columns.mean() == pytest.approx(48 + scale * y, abs=1.5)
    assert rows.mean() == pytest.approx(48 - scale * (z - x) / 2**0.5, abs=2)


def test_every_latent_changes_the_image():
    latents = np.full((11, 10), 0.2)
    latents[1:] += 0.3 * np.eye(10)
    images = render([1] * 11, latents).int()
    assert ((images[1:] - images[0]).abs() > 8).sum(dim=(1, 2, 3)).min() > 30


def test_a_small_image_is_a_large_one_averaged():
    classes, latents = sample_latents(7, seed=1)
    large = torch.nn.functional.avg_pool2d(render(classes, latents, 224).float(), 4)
    small = render(classes, latents, 56).float()
    assert (large - small).abs().mean() < 1.5 < (large - small.roll(1, 3)).abs().mean()


def test_an_image_depends_on_neither_its_batch_nor_the_threads(monkeypatch):
    classes, latents = sample_latents(40, seed=2)
    alone = torch.cat([render(classes[i : i + 1], latents[i : i + 1], 24) for i in range(40)])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(batches, "CPU_BATCH", 4)
    assert torch.equal(render(classes, latents, 24), alone)


def test_arrays_tensors_and_lists_give_the_same_bytes_even_under_autocast():
    classes, latents = sample_latents(5, seed=3)
    expected = render(classes, latents, 20)
    assert expected.dtype == torch.uint8 and expected.shape == (5, 3, 20, 20)
    assert torch.equal(render(classes.tolist(), latents.tolist(), np.int64(20)), expected)
    assert torch.equal(render(classes[::-1], latents[::-1], 20), expected.flip(0))
    with torch.autocast("cpu"):
        tensors = torch.tensor(classes), torch.tensor(latents, requires_grad=True)
        assert torch.equal(render(*tensors, 20), expected)


def test_no_rows_give_no_images():
    assert render([], np.zeros((0, 10))).shape == (0, 3, 64, 64)


def test_pixels_change_only_with_the_revision():
    """If this fails after a deliberate change, raise REVISION and update both lists."""
    latents = np.sin(np.arange(70.0)).reshape(7, 10)
    factors = np.arange(1, 7)[:, None] * [1, 1, 1, 1, 2, 7, 11] % [6, 6, 2, 3, 3, 40, 40]

    def contrast(images):
        return images.double().diff(dim=3).square().mean(dim=(1, 2, 3)).sqrt().tolist()

    assert REVISION == 3
    objects = [8.37, 9.36, 16.09, 9.99, 12.39, 13.18, 9.7]
    rigs = [5.33, 7.2, 6.61, 4.36, 6.55, 8.15]
    assert contrast(render(range(7), latents)) == pytest.approx(objects, rel=0.005)
    assert contrast(render_mpi3d_standin(factors)) == pytest.approx(rigs, rel=0.005)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": [7]}, "from 0 to 6, not 7"),
        ({"classes": [-1]}, "from 0 to 6, not -1"),
        ({"classes": [0.5]}, "whole numbers"),
        ({"classes": ["hare"]}, "array of numbers"),
        ({"classes": [0, 1]}, "shapes"),
        ({"classes": 0}, "shapes"),
        ({"latents": np.zeros((1, 9))}, "shapes"),
        ({"latents": np.full((1, 10), np.nan)}, "NaN"),
        ({"latents": np.full((1, 10), 1.5)}, "raw_latents"),
        ({"mesh_frame": "world"}, "mesh frame"),
        ({"mesh_frame": "scene"}, "name their folder"),
        ({"size": 0}, "size must"),
        ({"size": 64.0}, "size must"),
        ({"size": 10**6}, "size must"),
        ({"device": "gpu"}, "Unknown device"),
        ({"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(UserError, match=message):
        render(**{"classes": [0], "latents": np.zeros((1, 10)), **changes})


@pytest.mark.gpu
def test_the_gpu_draws_what_the_cpu_draws():
    from blockid.render import mpi3d, reference

    # The plain rasteriser stands for the CPU, which spares this test the compilation.
    latents = torch.tensor(sample_latents(4, seed=0)[1]).float()
    factors = torch.tensor([[2.0, 1, 1, 0, 2, 5, 30], [4, 1, 0, 2, 1, 33, 8]])
    scenes = [
        causal3dident.build_scene(procedural_mesh(2), 2, latents),
        mpi3d.build_scene(mpi3d.rig_mesh(1), 1, factors),
    ]
    expected = torch.cat([reference.draw(scene, 64) for scene in scenes])
    mpi3d.photograph(expected[4:], factors)
    images = [render([2] * 4, latents, device="cuda"), render_mpi3d_standin(factors, device="cuda")]
    assert all(batch.is_cuda for batch in images)
    assert ((torch.cat(images).cpu().int() - expected.int()).abs() > 1).float().mean() < 0.002
