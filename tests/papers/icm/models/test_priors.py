import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.papers.icm.models.priors import DegeneratePrior, NonDegeneratePrior

sizes = st.tuples(st.integers(2, 15), st.integers(1, 3), st.integers(1, 5))


def draw(prior, n):
    return prior.sample(n, torch.Generator().manual_seed(0))


@given(sizes)
def test_exactly_the_named_block_is_non_zero(size):
    mechanisms, block, _ = size
    prior = DegeneratePrior(*size)
    z = draw(prior, 50)
    assert z.joined().shape == (50, prior.size)
    assert torch.equal(z.mechanism.sum(dim=1), torch.ones(50))
    support = z.generating.reshape(50, mechanisms, block) != 0
    assert torch.equal(support, z.mechanism.bool()[:, :, None].expand_as(support))


def test_the_degenerate_prior_has_equal_weights_and_independent_parts_of_spread_three_quarters():
    prior = DegeneratePrior(4, 2, 3)
    z = draw(prior, 40_000)
    free = torch.cat([prior.own_block(z.generating, z.mechanism.argmax(1)), z.transforming], 1)
    torch.testing.assert_close(z.mechanism.mean(0), torch.full((4,), 0.25), atol=0.01, rtol=0)
    torch.testing.assert_close(free.T.cov(), 0.75**2 * torch.eye(5), atol=0.02, rtol=0)


def test_the_ablation_has_the_papers_means_and_spread_and_no_zeros():
    z = draw(NonDegeneratePrior(3, 1, 2), 30_000)
    assert z.generating.shape == (30_000, 1)
    assert (z.generating != 0).all()
    for k, mean in enumerate((-1, 0, 1)):
        values = z.generating[z.mechanism[:, k] == 1]
        assert values.mean() == pytest.approx(mean, abs=0.02)
        assert values.std() == pytest.approx(0.5, abs=0.02)


@given(st.sampled_from([DegeneratePrior, NonDegeneratePrior]), sizes)
def test_standard_block_inverts_place(kind, size):
    prior = kind(*size)
    one_hot = draw(prior, 20).mechanism
    noise = torch.linspace(-2, 2, 20 * prior.block_size).reshape(20, -1)
    found = prior.standard_block(prior.place(one_hot, noise), one_hot.argmax(dim=1))
    torch.testing.assert_close(found, noise)
