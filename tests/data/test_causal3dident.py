import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor

from blockid.data.causal3dident import (
    CLASSES,
    FACTORS,
    PARENTS,
    centres,
    counterfactual,
    r2_ceilings,
    sample_latents,
)
from blockid.errors import UserError
from blockid.render import CLASS_NAMES


@pytest.fixture(scope="module")
def sample():
    return sample_latents(252_000)


def test_classes_are_the_renderers():
    assert tuple(name.lower() for name in CLASS_NAMES) == CLASSES


def test_statistics_match_the_official_files(sample):
    classes, latents = sample
    z = {name: latents[classes == k] for k, name in enumerate(CLASSES)}
    assert {len(rows) for rows in z.values()} == {36_000}
    for name, sign in zip(CLASSES, (0, -1, -1, 1, 1, -1, 1), strict=True):
        assert np.corrcoef(z[name].T)[0, 6] == pytest.approx(0.766 * sign, abs=0.02)
    assert np.corrcoef(z["hare"].T)[7, 9] == pytest.approx(0.40, abs=0.02)
    assert np.corrcoef(z["dragon"].T)[7, 9] == pytest.approx(-0.40, abs=0.02)
    means = [z["hare"][:, 1], z["cow"][:, 1], z["armadillo"][:, 7], z["horse"][:, 7]]
    assert [m.mean() for m in means] == pytest.approx([-0.42, 0.41, 0.46, -0.48], abs=0.02)


def test_variables_are_truncated_not_clipped(sample):
    classes, latents = sample
    hue = latents[classes == CLASSES.index("armadillo"), 7]
    assert stats.kstest(hue, stats.truncnorm(-3.4, 0.6, 0.7, 0.5).cdf).pvalue > 0.01
    assert stats.kstest(hue, stats.truncnorm(-3.2, 0.8, 0.6, 0.5).cdf).pvalue < 1e-6
    assert stats.kstest(latents[:, 6], stats.uniform(-1, 2).cdf).pvalue > 0.01


def test_centres_are_those_of_the_tables():
    latents = np.zeros((7, 10))
    latents[:, [6, 8, 9]] = 1 / 3, 0.2, 0.6
    mu = centres(np.arange(7), latents)
    assert mu[:, 0] == pytest.approx([0, -0.5, -0.5, 0.5, 0.5, -0.5, 0.5])
    assert mu[:, 7] == pytest.approx([0, 0.4, -0.4, -0.35, 0.7, -0.7, 0.35])
    signs = ["".join("+" if x > 0 else "-" for x in row) for row in mu[:, 3:6]]
    assert signs == ["-++", "+-+", "++-", "+--", "-+-", "--+", "---"]


@given(st.integers(0, 60), st.integers(0, 60), st.integers(0, 2**32))
def test_a_larger_sample_extends_a_smaller_one(n, more, seed):
    small, large = sample_latents(n, seed), sample_latents(n + more, seed)
    assert small[0].shape == (n,) and small[1].shape == (n, 10)
    assert all(np.array_equal(a, b[:n]) for a, b in zip(small, large, strict=True))
    assert (np.abs(large[1]) <= 1).all()


@pytest.mark.parametrize("name", PARENTS)
def test_an_intervention_moves_exactly_the_children(name):
    classes, latents = sample_latents(140)
    do = {name: "hare" if name == "class" else 0.3}
    after = counterfactual(classes, latents, do)
    moved = {f for j, f in enumerate(FACTORS) if np.abs(after[1] - latents)[:, j].max() > 1e-4}
    assert moved - {name} == {child for child, parents in PARENTS.items() if name in parents}
    intervened = sample_latents(140, do=do)
    assert np.array_equal(after[0], intervened[0])
    assert np.allclose(after[1], intervened[1], atol=1e-4)


@given(st.floats(-1, 1), st.integers(0, 1000))
def test_undoing_a_counterfactual_restores_the_scene(value, seed):
    classes, latents = sample_latents(1, seed)
    other = counterfactual(classes, latents, {"spotlight_position": value, "class": "cow"})
    back = counterfactual(*other, {"spotlight_position": latents[0, 6], "class": classes[0]})
    assert np.allclose(back[1], latents, atol=1e-3)


def test_ceilings_given_the_class():
    expected = dict.fromkeys(FACTORS, 0.0) | dict.fromkeys(FACTORS[3:6], 0.28)
    expected |= {"class": 1.0, "object_y": 0.46, "object_hue": 0.31}
    assert r2_ceilings(["class"]) == pytest.approx(expected, abs=0.006)
    assert r2_ceilings([]) == pytest.approx(dict.fromkeys(FACTORS, 0) | {"class": 1 / 7}, abs=1e-6)


@pytest.mark.parametrize(
    ("content", "target"),
    [
        (["class", "object_x", "object_y"], "spotlight_position"),
        (["class", "object_hue"], "background_hue"),
        (["rotation_phi", "rotation_theta", "rotation_psi", "object_hue"], "object_y"),
    ],
)
def test_a_regression_on_the_true_content_reaches_its_ceiling(sample, content, target):
    table = np.column_stack(sample)[:60_000]
    names = ["class", *FACTORS]
    x, y = table[:, [names.index(name) for name in content]], table[:, names.index(target)]
    model = HistGradientBoostingRegressor(max_iter=60, random_state=0).fit(x[::2], y[::2])
    assert model.score(x[1::2], y[1::2]) == pytest.approx(r2_ceilings(content)[target], abs=0.015)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample_latents(-1), "n must"),
        (lambda: sample_latents(2.5), "n must"),
        (lambda: sample_latents(3, do={"object_hu": 0}), "object_hue"),
        (lambda: sample_latents(3, do={"object_hue": float("nan")}), r"\[-1, 1\]"),
        (lambda: sample_latents(3, do={"class": "rabbit"}), "hare"),
        (lambda: sample_latents(3, do={"class": 7}), "0 to 6"),
        (lambda: counterfactual([0], np.full((1, 10), 1.5), {}), "raw values"),
        (lambda: counterfactual([0, 1], np.zeros((1, 10)), {}), "expected"),
        (lambda: r2_ceilings(["hue"]), "hues"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call()
