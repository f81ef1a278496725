import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.data.mixing import Mixing
from blockid.data.numerical import PROCESSES, LatentProcess
from blockid.evaluation import r2_scores
from blockid.models.mlp import Whitening


def draw(name, count=40_000):
    process = LatentProcess(3, 4, PROCESSES[name], np.random.default_rng(0))
    generator = torch.Generator().manual_seed(0)
    z = process.sample(count, generator)
    return process, z, process.change_style(z, generator)


@given(size=st.integers(2, 12), layers=st.integers(1, 4), seed=st.integers(0, 1000))
def test_the_mixing_inverts_and_respects_its_threshold(size, layers, seed):
    mixing = Mixing(size, np.random.default_rng(seed), layers, draws=100, rank=5).double()
    z = torch.randn(50, size, generator=torch.Generator().manual_seed(seed)).double()
    torch.testing.assert_close(mixing.inverse(mixing(z)), z)
    assert (torch.linalg.cond(mixing.weights) <= mixing.threshold * 1.0001).all()
    assert np.allclose(mixing.weights.norm(dim=1), 1)
    assert torch.allclose(mixing(-z), -mixing(z)) == (layers == 1)  # linear only with one layer


@pytest.mark.parametrize("name", PROCESSES)
def test_samples_have_the_stated_law(name):
    process, z, z_tilde = draw(name)
    covariance = process.covariance()
    assert (z.T.cov() - covariance).norm() < 0.03 * covariance.norm()
    assert torch.equal(covariance, torch.eye(7)) == (not PROCESSES[name].statistical)
    assert covariance[3:, :3].any() == PROCESSES[name].causal
    assert torch.equal(z[:, :3], z_tilde[:, :3])
    changed = (z[:, 3:] != z_tilde[:, 3:]).float().mean()
    assert changed == pytest.approx(PROCESSES[name].change_probability, abs=0.01)


@pytest.mark.parametrize("name", ["statistical", "causal"])
def test_the_style_ceiling_is_what_regression_on_content_finds(name):
    process, z, _ = draw(name)
    fit, test = z.chunk(2)
    found = r2_scores(fit[:, :3], fit[:, 3:], test[:, :3], test[:, 3:], "linear")
    assert found == pytest.approx(process.style_ceiling().numpy(), abs=0.02)
    assert (found.mean() > 0.2) == (name == "causal")


def test_the_content_is_uncorrelated_along_its_principal_axes():
    process, z, _ = draw("causal")
    axes, spreads = process.content_axes()
    content, expected = z[:, :3].double(), spreads.square().diag()
    assert ((content @ axes).T.cov() - expected).norm() < 0.03 * expected.norm()
    assert (content.T.cov() - expected).norm() > 0.3 * expected.norm()
    assert spreads.tolist() == sorted(spreads.tolist(), reverse=True)


def test_whitening_gives_identity_covariance():
    _, z, _ = draw("causal")
    assert (Whitening(z)(z).T.cov() - torch.eye(7)).abs().max() < 1e-3
    assert (z.T.cov() - torch.eye(7)).abs().max() > 1
