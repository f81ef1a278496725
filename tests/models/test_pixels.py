import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from blockid.models import _bfloat, pixels
from blockid.models.convnets import Stem
from tests.models.test_patches import error

pytestmark = pytest.mark.skipif(not _bfloat.is_fastest(), reason="needs AVX512-BF16 without AMX")

SHAPES = {
    "count": st.sampled_from([8, 11, 40]),
    "sides": st.tuples(*[st.sampled_from([4, 6, 16, 18])] * 2),
    "outputs": st.sampled_from([8, 24, 56]),
    "layout": st.sampled_from([torch.contiguous_format, torch.channels_last]),
}


def tinted(count, sides, layout=torch.channels_last):
    generator = torch.Generator().manual_seed(1)
    x, tints = (torch.randn(count, 3, *s, generator=generator) for s in (sides, (1, 1)))
    return (x + tints).bfloat16().contiguous(memory_format=layout)


def convolution_error(x, centre, outputs=8):
    def plain(weight):
        return F.conv2d(x.float() - centre, weight, None, 2, 1)

    return error(lambda weight: pixels.centred_conv2d(x, weight), plain, (outputs, 3, 4, 4))


@given(**SHAPES)
def test_the_centred_convolution_equals_pytorchs(count, sides, outputs, layout):
    x = tinted(count, sides, layout)
    assert convolution_error(x, x.float().mean((2, 3), keepdim=True), outputs) < 0.005


def test_a_convolution_without_centring_would_be_noticed():
    assert convolution_error(tinted(8, (8, 8)), 0) > 0.3


@given(**SHAPES, first=st.integers(0, 1))
def test_the_linear_map_reads_every_fourth_pixel_from_the_second(
    count, sides, outputs, layout, first
):
    x = tinted(count, sides, layout)
    sampled = x.roll((1 - first, 1 - first), (2, 3))[:, :, 1::4, 1::4].float()

    def plain(weight):
        return F.conv2d(sampled, weight[..., None, None])

    found = error(lambda weight: pixels.sampled_linear(x, weight), plain, (outputs, 3))
    assert found < 0.003 if first == 1 else found > 0.3


@pytest.mark.parametrize("paths", ["both", "outline", "plain"])
def test_a_stem_gives_the_same_maps_when_its_images_want_a_gradient(paths, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    stem, x = Stem(8, 16, paths), tinted(8, (16, 16))
    tracked = x.clone().requires_grad_()
    second = stem.layers[3].weight
    assert pixels.suits(x, second) and not pixels.suits(tracked, second)
    with torch.autocast("cpu", torch.bfloat16):
        ours, plain = stem(x).float(), stem(tracked).float()
    assert (ours - plain).norm() < 0.02 * plain.norm()
    assert torch.autograd.grad(plain.sum(), tracked)[0].any()


@pytest.mark.parametrize(("sides", "width"), [((15, 16), 8), ((16, 15), 8), ((16, 16), 12)])
def test_sizes_that_leave_a_tile_unfilled_are_left_to_pytorch(sides, width, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    assert not pixels.suits(tinted(8, sides), torch.empty(8, width, 3, 3))
