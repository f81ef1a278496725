import numpy as np
import pytest
import torch
from scipy import integrate, special

from blockid.losses import info_nce
from blockid.papers.content_style.theory.complex_erf import preimages
from blockid.papers.content_style.theory.counterexamples import (
    FOLD,
    PERIODIC,
    SQUARING,
    TWOFOLD,
    kinked_density,
)
from blockid.papers.content_style.theory.infonce import excess_loss
from blockid.papers.content_style.theory.invariance import monomial_names
from blockid.papers.content_style.theory.uniform_codes import zigzags
from blockid.papers.icm import theory as mechanisms
from blockid.theory import normal
from blockid.theory.measures import (
    collision_rate,
    histogram_entropy,
    jacobian,
    neighbour_r2,
    uniformity_p_value,
)


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("example", [PERIODIC, TWOFOLD, SQUARING, FOLD], ids=lambda e: e.name)
def test_samples_follow_the_stated_density(example, generator):
    c = example.sample(100_000, generator)
    axis = torch.linspace(-7, 7, 701, dtype=torch.float64)
    nodes = axis[:, None] if c.shape[1] == 1 else torch.cartesian_prod(axis, axis)
    mass = example.density(nodes) * 0.02 ** c.shape[1]
    assert mass.sum() == pytest.approx(1, abs=1e-4)
    for statistic in (torch.cos, torch.sin, lambda t: torch.cos(3 * t)):
        torch.testing.assert_close(mass @ statistic(nodes), statistic(c).mean(0), atol=0.01, rtol=0)


def test_the_fold_is_flat_where_it_turns():
    corners = torch.tensor([[1.0], [2.0], [3.0], [4.0]], dtype=torch.float64)
    torch.testing.assert_close(FOLD.encode(corners - 0.02), FOLD.encode(corners + 0.02))
    assert (FOLD.density(corners) == 0).all()


def test_the_kinked_density_is_normalised():
    c = torch.linspace(0.01, 7, 350, dtype=torch.float64)
    s = torch.linspace(-6, 6, 601, dtype=torch.float64).sinh() * 4
    marginal = integrate.trapezoid(kinked_density(c[:, None], s).numpy(), s.numpy())
    assert 2 * marginal.sum() * float(c[1] - c[0]) == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("h", mechanisms.SYMMETRIES.values())
def test_symmetries_preserve_volume_in_the_whole_space(h, generator):
    determinant = jacobian(h, normal.sample(100, 6, generator)).det()
    torch.testing.assert_close(determinant.abs(), torch.ones_like(determinant))


def test_the_swirl_is_a_diffeomorphism_that_keeps_the_normal_density(generator):
    z = normal.sample(5000, 6, generator)
    image = mechanisms.swirl(z)
    ratio = (normal.log_pdf(z) - normal.log_pdf(image)).sum(dim=1).exp()
    torch.testing.assert_close(jacobian(mechanisms.swirl, z).det(), ratio)
    assert (image - z).abs().max() > 0.5


def test_influences_have_their_exact_means(generator):
    z, label = mechanisms.sample_prior(50_000, generator)
    rotation, exchange = (
        mechanisms.block_influence(h, z[label == 0])[0, 2]
        for h in (mechanisms.rotation, mechanisms.exchange)
    )
    assert [rotation, exchange] == pytest.approx([2, (1 - np.exp(-2)) / 2], rel=0.03)


def test_newton_finds_the_tabulated_zeros_of_the_error_function():
    zeros = preimages(0, np.array([0.1, 0.2, 1.4 + 1.9j, 2.2 + 2.6j]))
    np.testing.assert_allclose(zeros, [0, *special.erf_zeros(2)], atol=1e-9)


def test_the_uniform_zigzags_of_two_pieces_are_two_lines_and_two_tents():
    slopes = zigzags(torch.tensor([0, 0.5, 1], dtype=torch.float64))
    assert sorted(slopes.tolist()) == [[-2, 2], [-1, -1], [1, 1], [2, -2]]


def test_neighbours_estimate_the_best_score(generator):
    signal, noise = normal.sample(20_000, 2, generator).T
    assert neighbour_r2(signal[:, None], signal + noise) == pytest.approx(0.5, abs=0.03)


def test_excess_loss_is_info_nce(generator):
    codes = torch.rand(50, 1, generator=generator)
    losses = [info_nce(batch, batch, 0.02) for batch in codes[:48].split(16)]
    assert excess_loss(codes, 16, 0.02) == pytest.approx(np.mean(losses) - np.log(16), abs=1e-5)


def test_collisions_tell_a_double_cover_from_a_bijection(generator):
    c = SQUARING.sample(5000, generator)
    assert collision_rate(SQUARING.encode(c), c) == pytest.approx(0.5, abs=0.05)
    assert collision_rate(normal.cdf(c), c) == 0
    assert collision_rate(torch.zeros_like(c), c) > 0.5


def test_uniformity_and_entropy_of_half_the_square(generator):
    u = torch.rand(20_000, 2, generator=generator)
    half = u * torch.tensor([0.5, 1])
    assert histogram_entropy(half) == pytest.approx(-np.log(2), abs=0.005)
    assert uniformity_p_value(half) < 1e-9 < uniformity_p_value(u)
    assert uniformity_p_value(u + 0.01) == 0


def test_monomial_names():
    names = monomial_names()
    assert len(set(names)) == 19
    assert {"c", "c^2s_1", "cs_1s_2", "s_2^3"} <= set(names)
