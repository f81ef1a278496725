import numpy as np
import pytest
import torch

from blockid.data.causal3dident import sample_latents
from blockid.errors import UserError
from blockid.render import REVISION, batches, render, render_mpi3d_standin

OFFICIAL_MEANS = [0.4327, 0.2689, 0.2839]


def channel_means(images):
    return images.numpy().mean(axis=(0, 2, 3)) / 255


def test_channel_means_match_the_official_images_only_with_the_generators_hues():
    classes, latents = sample_latents(2100, seed=0)
    means = channel_means(render(classes, latents, 32))
    assert means == pytest.approx(OFFICIAL_MEANS, abs=0.015)
    wrapped = channel_means(render(classes, latents, 32, wrap_hues=True))
    assert wrapped != pytest.approx(OFFICIAL_MEANS, abs=0.015)


@pytest.mark.parametrize("position", [(0, 0, 0), (0.8, 0, 0), (0, 0.8, 0), (-0.5, -0.7, 0.9)])
def test_the_object_appears_where_the_pinhole_camera_puts_it(position):
    red, green, _ = render([0], [[*position, 0, 0, 0, 0, 0, 1, 1]], 96)[0]
    rows, columns = ((green == 0) & (red > 0)).nonzero().float().T + 0.5
    x, y, z = 2 * np.array(position) + [0, 0, 4.44 / 2]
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

    assert REVISION == 2
    objects = [8.18, 9.76, 14.25, 10.5, 12.44, 12.27, 9.47]
    rigs = [16.21, 13.91, 15.33, 14.79, 11.95, 16.3]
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
    from blockid.render import causal3dident, mpi3d, reference, shapes

    # The plain rasteriser stands for the CPU, which spares this test the compilation.
    latents = torch.tensor(sample_latents(4, seed=0)[1]).float()
    factors = torch.tensor([[2.0, 1, 1, 0, 2, 5, 30], [4, 1, 0, 2, 1, 33, 8]])
    scenes = [
        causal3dident.build_scene(shapes.procedural_mesh(2), 2, latents),
        mpi3d.build_scene(mpi3d.rig_mesh(1), 1, factors),
    ]
    expected = torch.cat([reference.draw(scene, 64) for scene in scenes])
    images = [render([2] * 4, latents, device="cuda"), render_mpi3d_standin(factors, device="cuda")]
    assert all(batch.is_cuda for batch in images)
    assert ((torch.cat(images).cpu().int() - expected.int()).abs() > 1).float().mean() < 0.002
