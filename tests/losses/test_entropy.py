import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from blockid.errors import UserError
from blockid.losses.entropy import align_max_ent, cube_entropy


def uniform(*shape, seed=0):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


def reflected_entropy(codes, bandwidth):
    """The same estimate from a sum of Gaussians at each code's mirror images."""
    images = torch.stack([2 * k + sign * codes for k in range(-4, 5) for sign in (1, -1)])
    gaps = codes[:, None, None] - images  # (anchor, image, neighbour, coordinate)
    kernel = torch.distributions.Normal(0, codes.new_tensor(bandwidth)).log_prob(gaps).exp()
    return -kernel.sum(1).prod(-1).mean(1).log().mean()


@given(dim=st.integers(1, 4), bandwidth=st.floats(0.01, 1), seed=st.integers(0, 1000))
def test_the_series_equals_reflected_gaussians(dim, bandwidth, seed):
    codes = uniform(20, dim, seed=seed).requires_grad_()
    ours, reference = cube_entropy(codes, bandwidth), reflected_entropy(codes, bandwidth)
    torch.testing.assert_close(ours, reference, atol=1e-6, rtol=0)
    gradients = [torch.autograd.grad(value, codes)[0] for value in (ours, reference)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (2, 5)])
def test_recovers_the_entropy_of_beta_laws(shape):
    law = stats.beta(*shape)
    codes = torch.from_numpy(law.ppf((torch.arange(1000) + 0.5) / 1000))[:, None]
    assert cube_entropy(codes, 0.02) == pytest.approx(law.entropy(), abs=0.01)


def test_the_objective_prefers_aligned_uniform_codes():
    codes, others = uniform(2, 500, 2)
    best = align_max_ent(codes, codes, bandwidth=0.1)
    assert best.alignment == 0 and best.loss == pytest.approx(0, abs=0.05)
    assert align_max_ent(0 * codes, 0 * codes, bandwidth=0.1).loss > 2
    loose = align_max_ent(codes, others, alignment_weight=3, bandwidth=0.1)
    assert loose.loss == pytest.approx(3 * loose.alignment - best.entropy)


def test_keeps_full_precision_under_autocast():
    codes = uniform(64, 2).float()
    with torch.autocast("cpu"):
        inside = cube_entropy(codes)
    assert torch.equal(inside, cube_entropy(codes))


@pytest.mark.parametrize("setting", [{"bandwidth": 0}, {"bandwidth": 2}, {"alignment_weight": -1}])
def test_bad_settings(setting):
    with pytest.raises(UserError, match=next(iter(setting))):
        align_max_ent(uniform(4, 2), uniform(4, 2), **setting)
