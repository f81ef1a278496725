import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Normal, kl_divergence

from blockid.papers.icm.losses.vae import average_shared, elbo_terms


def test_ada_gvae_averages_means_and_variances_below_the_midpoint():
    # The divergences are 0.5, (1/3 − 1 + ln 3)/2 = 0.216 and 8, so the threshold is 4.108.
    mean = torch.tensor([[[0.0, 2.0, 0.0]], [[1.0, 2.0, 4.0]]])
    variance = torch.tensor([[[1.0, 1.0, 1.0]], [[1.0, 3.0, 1.0]]])
    new_mean, new_log_variance = average_shared(mean, variance.log())
    assert new_mean[:, 0].tolist() == [[0.5, 2.0, 0.0], [0.5, 2.0, 4.0]]
    torch.testing.assert_close(new_log_variance.exp()[:, 0], torch.tensor([[1.0, 2.0, 1.0]] * 2))


@given(st.integers(0, 1000))
def test_each_pair_has_its_own_threshold_on_the_divergence_of_first_from_second(seed):
    mean, log_variance = torch.randn(2, 2, 5, 6, generator=torch.Generator().manual_seed(seed))
    new_mean, _ = average_shared(mean, log_variance)
    for pair in range(5):
        first, second = (Normal(mean[i, pair], (log_variance[i, pair] / 2).exp()) for i in (0, 1))
        delta = kl_divergence(first, second)
        shared = delta < (delta.min() + delta.max()) / 2
        assert torch.equal(new_mean[0, pair] == new_mean[1, pair], shared)


def test_the_bound_sums_over_pixels_and_dimensions_and_averages_over_images():
    mean, log_variance = torch.tensor([[1.0, 0.0]] * 3), torch.tensor([[0.0, math.log(4)]] * 3)
    terms = elbo_terms(torch.zeros(3, 1, 2, 5), torch.ones(3, 1, 2, 5), mean, log_variance)
    assert terms["reconstruction"].item() == pytest.approx(10 * math.log(2))
    assert terms["kl"].item() == pytest.approx(0.5 + (4 - 1 - math.log(4)) / 2)
