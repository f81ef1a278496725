import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.models.convnets import Stem, _Average, _less_mean_colour, small_trunk


def images(side=16, seed=0):
    return torch.randn(4, 3, side, side, generator=torch.Generator().manual_seed(seed))


@given(st.integers(16, 40), st.sampled_from([torch.contiguous_format, torch.channels_last]))
def test_centring_by_rows_equals_the_plain_formula(side, layout):
    x = images(side).contiguous(memory_format=layout) + 3
    torch.testing.assert_close(_less_mean_colour(x), x - x.mean((2, 3), keepdim=True))


@pytest.mark.parametrize(("paths", "blind"), [("outline", True), ("both", False), ("plain", False)])
def test_only_the_outline_path_ignores_tint_and_contrast(paths, blind):
    stem, x = Stem(8, 16, paths).eval(), images()
    tinted = 2 * x + torch.tensor([1.0, -0.5, 0.3])[:, None, None]
    assert torch.allclose(stem(x), stem(tinted), atol=1e-3) == blind


@pytest.mark.parametrize("side", [16, 17, 18, 19])
def test_the_two_paths_have_one_size_at_any_side(side):
    assert small_trunk((4, 8, 8, 12))(images(side)).shape == (4, 12)


def test_the_average_equals_pytorchs_pooling():
    pooled = torch.nn.AdaptiveAvgPool2d(1)(images())
    torch.testing.assert_close(_Average()(images()), pooled)
    assert not torch.allclose(_Average()(images()[:, :, 1:]), pooled, atol=1e-3)
