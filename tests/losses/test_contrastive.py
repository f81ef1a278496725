import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from blockid.errors import UserError
from blockid.losses import _tiles, alignment, barlow_twins, info_nce, nt_xent
from blockid.losses.reference import broadcast_info_nce
from blockid.losses.variance import vicreg

LOSSES = [alignment, barlow_twins, info_nce, nt_xent]


def draw(count=300, size=5, *, spread=1.0, offset=0.0, noise=0.3, extra=0, dtype=torch.float32):
    """Pairs in clusters that lie `spread` apart, so that close negatives exist at any spread."""
    generator = torch.Generator().manual_seed(count + size)
    centres = offset + spread * torch.randn(7, size, generator=generator, dtype=dtype)

    def around(rows):
        return centres[torch.arange(rows) % 7] + torch.randn(rows, size, generator=generator)

    z = around(count)
    codes = [z, z + noise * torch.randn(count, size, generator=generator)]
    return [*codes, around(extra)] if extra else codes


def value_and_gradients(loss, codes, temperature):
    codes = [code.detach().requires_grad_() for code in codes]
    value = loss(codes[0], codes[1], temperature, negatives=codes[2] if codes[2:] else None)
    return value.detach(), torch.cat(torch.autograd.grad(3 * value, codes))


def assert_matches_formula(codes, temperature=1.0, tolerance=1e-4):
    value, gradient = value_and_gradients(info_nce, codes, temperature)
    exact = [code.double() for code in codes]
    true_value, true_gradient = value_and_gradients(broadcast_info_nce, exact, temperature)
    assert value.dtype == gradient.dtype == codes[0].dtype
    assert float(value) == pytest.approx(float(true_value), rel=tolerance, abs=tolerance)
    assert (gradient - true_gradient).abs().max() <= tolerance * true_gradient.abs().max() + 1e-9


def test_the_reference_is_the_formula_written_with_loops():
    z, z_tilde, negatives = draw(4, 2, extra=3, dtype=torch.float64)

    def weight(u, v):
        return math.exp(-(math.dist(u.tolist(), v.tolist()) ** 2) / 2)

    def loss(i, candidates):
        return -math.log(weight(z[i], z_tilde[i]) / sum(weight(z[i], v) for v in candidates))

    in_batch = sum(loss(i, z_tilde) for i in range(4)) / 4
    separate = sum(loss(i, [z_tilde[i], *negatives]) for i in range(4)) / 4 - math.log(4)
    assert float(broadcast_info_nce(z, z_tilde, 2)) == pytest.approx(in_batch)
    assert float(broadcast_info_nce(z, z_tilde, 2, negatives=negatives)) == pytest.approx(separate)


@pytest.mark.parametrize("extra", [0, 170])
@pytest.mark.parametrize(
    "case",
    [
        {},
        {"offset": 1e4},
        {"spread": 100.0},
        {"spread": 1e5},
        {"noise": 3.0},
        {"noise": 30.0},
        {"size": 1},
        {"size": 130, "count": 60, "noise": 1.3},
        {"count": 2},
        # Wider float32 codes take matrix products instead of the compiled loops.
        {"size": 17, "noise": 1.3, "offset": 1e4},
        {"size": 17, "noise": 1.3, "spread": 100.0},
        {"size": 17, "noise": 1.3, "spread": 1e5},
    ],
    ids=str,
)
def test_info_nce_matches_the_formula(case, extra, monkeypatch):
    monkeypatch.setattr(_tiles, "_CPU_TILE_BYTES", 50_000)  # several tiles and a ragged last one
    assert_matches_formula(draw(**case, extra=extra))
    assert_matches_formula(draw(**case, extra=extra, dtype=torch.float64), 0.3, tolerance=1e-8)


def test_the_spread_out_case_defeats_float32_products(monkeypatch):
    monkeypatch.setitem(_tiles._REACH, torch.float32, math.inf)
    with pytest.raises(AssertionError):
        assert_matches_formula(draw(size=17, noise=1.3, spread=100.0))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    count=st.integers(2, 50),
    size=st.integers(1, 12),
    extra=st.integers(0, 20),
    spread=st.floats(0, 1e3),
    temperature=st.floats(0.1, 50),
)
def test_info_nce_matches_the_formula_for_any_shape(count, size, extra, spread, temperature):
    codes = draw(count, size, spread=spread, extra=extra, dtype=torch.float64)
    assert_matches_formula(codes, temperature, tolerance=1e-7)


def test_info_nce_has_second_derivatives_and_a_learnable_temperature():
    inputs = [*draw(5, 2, dtype=torch.float64), torch.tensor(0.7, dtype=torch.float64)]
    assert float(info_nce(*inputs)) == pytest.approx(float(info_nce(*inputs[:2], 0.7)))
    inputs = [value.requires_grad_() for value in inputs]
    assert torch.autograd.gradcheck(info_nce, inputs)
    assert torch.autograd.gradgradcheck(info_nce, inputs)
    assert torch.autograd.gradgradcheck(lambda z: info_nce(z, z), inputs[:1])


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("view", [0, 1])
def test_a_diverged_code_gives_a_loss_that_is_not_finite(bad, view):
    codes = draw(20)
    codes[view][3, 1] = bad
    assert not info_nce(*codes).isfinite()


def test_nt_xent_matches_the_formula():
    codes = [code.requires_grad_() for code in draw(6, 3, dtype=torch.float64)]
    views = torch.cat(codes)

    def weight(i, j):
        return torch.exp(torch.cosine_similarity(views[i], views[j], dim=0) / 0.4)

    expected = sum(
        -torch.log(weight(i, (i + 6) % 12) / sum(weight(i, j) for j in range(12) if j != i))
        for i in range(12)
    )
    found = 12 * nt_xent(*codes, torch.tensor(0.4, dtype=torch.float64))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(v, codes) for v in (found, expected)))


def test_barlow_twins_matches_the_formula_in_any_units():
    z, z_tilde = draw(50, 4, dtype=torch.float64)
    correlation = torch.corrcoef(torch.cat([z, z_tilde], 1).T)[:4, 4:]
    diagonal = correlation.diagonal()
    redundancy = correlation.square().sum() - diagonal.square().sum()
    expected = (1 - diagonal).square().sum() + 0.051 * redundancy
    torch.testing.assert_close(barlow_twins(z, z_tilde, 0.051), expected)
    torch.testing.assert_close(barlow_twins(z * 1e-3 + 5, z_tilde * 1e3, 0.051), expected)


def test_barlow_twins_charges_one_for_each_collapsed_coordinate():
    z = torch.ones(10, 3, requires_grad=True)
    loss = barlow_twins(z, z)
    assert loss.item() == pytest.approx(3)
    assert torch.autograd.grad(loss, z)[0].isfinite().all()


@pytest.mark.parametrize("loss", LOSSES)
def test_losses_keep_full_precision_under_autocast(loss):
    z, z_tilde = (code.bfloat16() for code in draw(64))
    with torch.autocast("cpu", dtype=torch.bfloat16):
        found = loss(z, z_tilde)
    torch.testing.assert_close(found, loss(z.double(), z_tilde.double()).float())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda z: info_nce(z[:1], z[:1]), "batch of 1"),
        (lambda z: nt_xent(z[:1], z[:1]), "batch of 1"),
        (lambda z: barlow_twins(z[:1], z[:1]), "batch of 1"),
        (lambda z: alignment(z, z[:1]), "one row for each pair"),
        (lambda z: info_nce(z[0], z[0]), "shape"),
        (lambda z: info_nce(z, z, 0), "temperature"),
        (lambda z: nt_xent(z, z, math.nan), "temperature"),
        (lambda z: nt_xent(z, z, z), "scalar"),
        (lambda z: info_nce(z, z, negatives=z[:, :2]), "negatives"),
        (lambda z: info_nce(z, z, negatives=z[:0]), "negatives"),
        (lambda z: barlow_twins(z, z, -1), "redundancy_weight"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call(torch.ones(4, 3))


@given(st.integers(2, 4), st.integers(2, 6), st.floats(0.05, 2))
def test_more_views_average_simclrs_loss_over_each_images_pairs(count, images, temperature):
    views = torch.randn(count, images, 3, generator=torch.Generator().manual_seed(images))
    unit = torch.nn.functional.normalize(views, dim=2)
    losses = []
    for first, second in itertools.permutations(range(count), 2):
        for image in range(images):
            others = unit[:, torch.arange(images) != image].flatten(0, 1)
            logits = torch.cat([unit[second, image, None], others]) @ unit[first, image]
            losses.append(-(logits / temperature).log_softmax(0)[0])
    found = nt_xent(*views[:2], temperature, further=views[2:].unbind())
    assert found.item() == pytest.approx(torch.stack(losses).mean().item(), rel=1e-4, abs=1e-5)


def test_each_term_of_vicreg_answers_its_own_fault():
    z = torch.tensor([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
    assert vicreg(z, z + 2).item() == pytest.approx(25 * 2**2)
    assert vicreg(0 * z, 0 * z).item() == pytest.approx(25 * (1 - 0.01))
    assert vicreg(z[:, [0, 0]], z[:, [0, 0]]).item() == pytest.approx(2 * (4 / 3) ** 2)
