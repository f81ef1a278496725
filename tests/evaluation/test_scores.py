import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from blockid.errors import UserError
from blockid.evaluation import class_accuracy, kernel_ridge, r2_scores
from blockid.evaluation.logistic import logistic_logits


def waves(rows, dims, frequency, noise=0.1, targets=2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2 * rows, dims))
    y = np.sin(frequency * x @ rng.normal(size=(dims, targets)) + 1)
    y += noise * rng.normal(size=y.shape)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def grid_search(x, y, x_test, y_test):
    inputs, targets = StandardScaler().fit(x), StandardScaler().fit(y)
    grid = {"alpha": kernel_ridge.ALPHAS, "gamma": kernel_ridge.GAMMAS}
    model = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=3)
    model.fit(inputs.transform(x), targets.transform(y))
    predicted = model.predict(inputs.transform(x_test))
    return r2_score(targets.transform(y_test), predicted, multioutput="raw_values")


def test_small_problems_equal_the_grid_search():
    data = waves(151, 3, 1.0)
    np.testing.assert_allclose(r2_scores(*data), grid_search(*data), atol=1e-4)


@pytest.mark.parametrize(
    ("dims", "frequency", "rough"), [(5, 0.3, False), (5, 0.8, True), (2, 6.0, True)]
)
def test_the_run_off_recovers_what_low_rank_loses(monkeypatch, dims, frequency, rough):
    data = waves(450, dims, frequency)
    monkeypatch.setattr(kernel_ridge, "RANK", 40)
    expected = grid_search(*data).mean()
    assert r2_scores(*data).mean() == pytest.approx(expected, abs=0.01)
    monkeypatch.setattr(kernel_ridge, "_MISSED_PER_ALPHA", np.inf)  # control: low rank alone
    assert (r2_scores(*data).mean() < expected - 0.01) == rough


def test_per_target_equals_separate_searches():
    x, smooth, x_test, smooth_test = waves(150, 2, 0.3, targets=1)
    _, rough, _, rough_test = waves(150, 2, 5.0, targets=1)
    y, y_test = np.hstack([smooth, rough]), np.hstack([smooth_test, rough_test])
    separate = [r2_scores(x, y[:, j], x_test, y_test[:, j])[0] for j in range(2)]
    np.testing.assert_allclose(r2_scores(x, y, x_test, y_test, per_target=True), separate)
    assert not np.allclose(r2_scores(x, y, x_test, y_test), separate, atol=0.005)


def test_linear_is_least_squares_even_with_a_repeated_column():
    x, y, x_test, y_test = waves(100, 4, 0.3)
    expected = r2_score(
        y_test, LinearRegression().fit(x, y).predict(x_test), multioutput="raw_values"
    )
    columns = [0, 1, 2, 3, 3]
    scores = r2_scores(x[:, columns], y, x_test[:, columns], y_test, method="linear")
    np.testing.assert_allclose(scores, expected, atol=1e-7)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(-12, 12), st.floats(-1e3, 1e3), st.sampled_from(["kernel", "linear"]))
def test_units_do_not_matter(exponent, offset, method):
    data = waves(60, 2, 1.0)
    rescaled = [(part + offset) * 10.0**exponent for part in data]
    np.testing.assert_allclose(r2_scores(*rescaled, method), r2_scores(*data, method), atol=1e-5)


@pytest.mark.parametrize("method", ["kernel", "linear"])
def test_collapsed_codes_and_constant_targets_score_nothing(method):
    x, y, x_test, y_test = waves(600, 2, 1.0)
    assert np.abs(r2_scores(0 * x + 0.1, y, 0 * x_test + 0.1, y_test, method)).max() < 0.02
    assert r2_scores(x, 0 * y + 0.1, x_test, 0 * y_test + 0.1, method).tolist() == [0, 0]


def test_mistakes_are_named():
    x, y, x_test, y_test = waves(20, 2, 1.0)
    with pytest.raises(UserError, match="kernel"):
        r2_scores(x, y, x_test, y_test, "kernal")
    with pytest.raises(UserError, match="20 rows but its targets have 19"):
        r2_scores(x, y[1:], x_test, y_test)
    with pytest.raises(UserError, match="alphas"):
        r2_scores(x, y, x_test, y_test, alphas=[0])
    x[3, 1] = np.nan
    with pytest.raises(UserError, match=r"x_train\[3, 1\] is nan"):
        r2_scores(x, y, x_test, y_test)


def test_class_accuracy_is_high_for_signal_and_chance_for_noise():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 800, 4))
    labels = np.array(list("abcd"))[x.argmax(1)]
    assert class_accuracy(x[:400], labels[:400], x[400:], labels[400:]) > 0.93
    assert class_accuracy(noise[:400], labels[:400], noise[400:], labels[400:]) < 0.33


@pytest.mark.parametrize("classes", [2, 7])
def test_logits_give_scikit_learns_probabilities(classes):
    x, noise, x_new = torch.from_numpy(np.random.default_rng(0).normal(size=(3, 80, 9)))
    labels = (x + 0.3 * noise)[:, :classes].argmax(1)
    expected = LogisticRegression().fit(x.numpy(), labels.numpy()).predict_proba(x_new.numpy())
    np.testing.assert_allclose(logistic_logits(x, labels, x_new, classes).softmax(1), expected)


@pytest.mark.gpu
def test_a_gpu_gives_the_same_scores():
    x, y, x_test, y_test = data = waves(3200, 9, 0.5, targets=4)
    for options in ({"per_target": True}, {}, {"method": "linear"}):
        on_gpu = r2_scores(*data, device="cuda", **options)
        np.testing.assert_allclose(on_gpu, r2_scores(*data, **options), atol=2e-3)
    labelled = (x, y.argmax(1), x_test, y_test.argmax(1))
    on_gpu = class_accuracy(*labelled, device="cuda")
    assert on_gpu == pytest.approx(class_accuracy(*labelled), abs=5e-3)
