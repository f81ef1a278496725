import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special, stats

from blockid.errors import UserError
from blockid.theory.darmois import (
    GaussianDarmois,
    LearnedDarmois,
    MixtureDarmois,
    QuadratureDarmois,
)
from blockid.theory.measures import jacobian, uniformity_p_value

seeds = st.integers(0, 2**32 - 1)
dims = st.integers(1, 10)


def random_covariance(rng, dim):
    basis, _ = np.linalg.qr(rng.normal(size=(dim, dim)))
    return (basis * 10 ** rng.uniform(-2, 2, dim)) @ basis.T


def random_map(seed, dim, components):
    """A map in a random order, with SciPy's log-density. No components means a plain Gaussian."""
    rng = np.random.default_rng(seed)
    count, order = max(components, 1), rng.permutation(dim).tolist()
    weights, means = rng.uniform(0.1, 1, count), 3 * rng.normal(size=(count, dim))
    covariances = [random_covariance(rng, dim) for _ in range(count)]

    def log_density(c):
        each = [
            stats.multivariate_normal(m, s).logpdf(c)
            for m, s in zip(means, covariances, strict=True)
        ]
        return torch.from_numpy(special.logsumexp(each, 0, (weights / weights.sum())[:, None]))

    if components:
        return MixtureDarmois(weights, means, covariances, order=order), log_density
    return GaussianDarmois(covariances[0], means[0], order=order), log_density


def assert_triangular_with_its_log_det(d, c):
    derivative = jacobian(d, c)[:, d.order][:, :, d.order]
    diagonal = derivative.diagonal(dim1=1, dim2=2)
    assert (derivative.triu(1) == 0).all()
    torch.testing.assert_close(diagonal.log().sum(1), d.log_det(c))


def assert_finite_in_the_tails(d):
    signs = torch.randn(20, d.dim, generator=torch.Generator().manual_seed(0)).sign()
    far = torch.cat([distance * signs for distance in (40, 1e4, 1e12)])
    assert ((d(far) >= 0) & (d(far) <= 1)).all()
    assert d.log_det(far).isfinite().all()
    assert d.inverse((signs + 1) / 2).isfinite().all()


@pytest.mark.parametrize("components", [0, 1, 4])
@given(seed=seeds, dim=dims)
@example(seed=0, dim=1)
@example(seed=0, dim=10)
def test_closed_forms(components, seed, dim):
    d, log_density = random_map(seed, dim, components)
    c = d.sample(4000, torch.Generator().manual_seed(seed))
    u, few = d(c), c[:50]
    torch.testing.assert_close(d.inverse(u[:50]), few, atol=1e-6, rtol=0)
    torch.testing.assert_close(d.log_det(few), log_density(few.numpy()))
    assert_triangular_with_its_log_det(d, few)
    assert uniformity_p_value(u[:, d.order[-8:]]) > 1e-6
    assert stats.kstest(u.flatten(), "uniform").pvalue > 1e-6
    assert_finite_in_the_tails(d)


def test_the_lower_tail_keeps_its_precision():
    for d in (GaussianDarmois([[1]]), MixtureDarmois([1, 1], [[0], [3]], [[[1]], [[1]]])):
        assert d.inverse(d([[-30.0]])).item() == pytest.approx(-30)


def test_a_component_of_zero_weight_is_ignored():
    d = MixtureDarmois([2, 0], [[0, 0], [5, 5]], [np.eye(2)] * 2)
    c = torch.tensor([[0.3, -1.0], [4.0, 1.0]], dtype=torch.float64)
    torch.testing.assert_close(d(c), GaussianDarmois(np.eye(2))(c))
    torch.testing.assert_close(d.inverse(d(c)), c)


@given(seed=seeds, dim=st.integers(1, 4))
def test_quadrature_is_exact_for_its_own_interpolant(seed, dim):
    rng = np.random.default_rng(seed)
    bounds = np.sort(rng.normal(size=(dim, 2))) + np.array([0, 0.5])
    order = rng.permutation(dim).tolist()
    d = QuadratureDarmois(lambda c: rng.uniform(0.1, 2, len(c)), bounds, 5, order=order)
    u = torch.from_numpy(rng.uniform(size=(30, dim)))
    c = d.inverse(u)
    torch.testing.assert_close(d(c), u)
    assert_triangular_with_its_log_det(d, c)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_quadrature_matches_the_closed_form(order):
    covariance = np.array([[1, 0.5, -0.3], [0.5, 2, 0.2], [-0.3, 0.2, 0.5]])
    exact = GaussianDarmois(covariance, order=order)
    density = stats.multivariate_normal(cov=covariance).pdf
    d = QuadratureDarmois(lambda c: 7 * density(c), [(-5, 5), (-7, 7), (-4, 4)], 81, order=order)
    c = exact.sample(200, torch.Generator().manual_seed(0))
    torch.testing.assert_close(d(c), exact(c), atol=5e-3, rtol=0)
    torch.testing.assert_close(d.log_det(c), exact.log_det(c), atol=0.1, rtol=0)
    assert_finite_in_the_tails(d)


def test_quadrature_copes_with_zeros():
    d = QuadratureDarmois(lambda c: np.hypot(*c.T) < 1, [(-2, 2), (-2, 2)])
    u = torch.rand(500, 2, generator=torch.Generator().manual_seed(0))
    assert d.inverse(u).norm(dim=1).max() < 1.03
    assert (d.log_det([[1.5, 1.5], [3.0, 0.0]]) < -500).all()
    assert_finite_in_the_tails(d)


@pytest.mark.parametrize("dim", [1, 3, 10])
def test_a_learned_map_is_valid_however_short_its_training(dim):
    pytest.importorskip("zuko")
    c = 50 + 20 * torch.randn(200, dim, generator=torch.Generator().manual_seed(0)).double()
    state = torch.get_rng_state()
    d, again = (LearnedDarmois(c, steps=3, order=range(dim)[::-1]) for _ in range(2))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.equal(d(c), again(c))
    torch.testing.assert_close(d.inverse(d(c)), c)
    assert_triangular_with_its_log_det(d, c)
    assert_finite_in_the_tails(d)


def ones(c):
    return np.ones(len(c))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: GaussianDarmois([[1, 2], [2, 1]]), "not positive definite"),
        (lambda: GaussianDarmois([[1, 1], [1, 1]]), "not positive definite"),
        (lambda: GaussianDarmois([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: GaussianDarmois([1, 2]), "square"),
        (lambda: GaussianDarmois([[1, 0], [1]]), "rectangular"),
        (lambda: GaussianDarmois([[np.nan]]), "finite"),
        (lambda: GaussianDarmois(np.eye(2), [0]), "mean must have shape"),
        (lambda: GaussianDarmois(np.eye(2), order=[0, 0]), "order"),
        (lambda: GaussianDarmois(np.eye(2))([0, 0]), r"shape \(N, 2\)"),
        (lambda: GaussianDarmois(np.eye(2)).inverse([[0.5, 1.5]]), "between 0 and 1"),
        (lambda: MixtureDarmois([1, 1], [[0], [1]], [[[1]], [[-1]]]), "covariance 1 is not pos"),
        (lambda: MixtureDarmois([2, -1], [[0], [1]], [[[1]], [[1]]]), "negative"),
        (lambda: MixtureDarmois([1], [[0], [1]], [[[1]], [[1]]]), "weights of shape"),
        (lambda: QuadratureDarmois(lambda c: c[:, 0], [(-1, 1)]), "density is negative"),
        (lambda: QuadratureDarmois(lambda c: 0 * ones(c), [(0, 1)]), "zero on the whole grid"),
        (lambda: QuadratureDarmois(lambda c: np.inf * ones(c), [(0, 1)]), "finite"),
        (lambda: QuadratureDarmois(lambda c: 1.0, [(0, 1)]), "one value per point"),
        (lambda: QuadratureDarmois(ones, [(0, 1)] * 10), "too large.*points=4"),
        (lambda: QuadratureDarmois(ones, [(0, 1)], 1), "at least 2"),
        (lambda: QuadratureDarmois(ones, [(1, 0)]), "low < high"),
        (lambda: LearnedDarmois(np.ones((5, 2))), "constant"),
        (lambda: LearnedDarmois([1, 2, 3]), "shape"),
        (lambda: LearnedDarmois(np.eye(3), components=0), "components"),
    ],
)
def test_bad_input(mistake, message):
    with pytest.raises(UserError, match=message):
        mistake()
