import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score

from blockid.evaluation.audit import estimates

GROUPS = np.arange(400) // 10


def coverage(estimate, truth):
    rng = np.random.default_rng(0)
    return np.mean([e.lower <= truth <= e.upper for e in (estimate(rng) for _ in range(200))])


@pytest.mark.parametrize(("units", "covers"), [(GROUPS, True), (np.arange(400), False)])
def test_intervals_cover_only_if_they_count_groups(units, covers):
    def r2(rng):
        signal, noise = rng.normal(size=(2, 40))[:, GROUPS]
        return estimates.r2(signal + noise, signal, units)

    def balanced(rng):
        rare = np.arange(40) < 8
        hits = rng.random(40) < np.where(rare, 0.5, 0.9)
        return estimates.accuracy(hits[GROUPS], units, rare[GROUPS])

    assert (coverage(r2, 0.5) > 0.93) == covers
    assert (coverage(balanced, 0.7) > 0.93) == covers


def test_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth, guess = rng.choice(3, size=(2, 400), p=[0.8, 0.15, 0.05])
    assert estimates.r2(truth, guess, GROUPS).value == pytest.approx(r2_score(truth, guess))
    balanced = estimates.accuracy(truth == guess, GROUPS, truth).value
    assert balanced == pytest.approx(balanced_accuracy_score(truth, guess))


def test_the_allowance_restores_what_the_best_ridge_loses():
    rng = np.random.default_rng(0)
    rows, width, true = 400, 400, 0.6
    x, weights = (
        rng.normal(size=(rows, width)),
        rng.normal(size=(width, 30)) * np.sqrt(true / width),
    )
    y = x @ weights + np.sqrt(1 - true) * rng.normal(size=(rows, 30))
    fitted = np.linalg.solve(x.T @ x + width * (1 - true) / true * np.eye(width), x.T @ y)
    score = true - np.square(fitted - weights).sum(0).mean()
    assert score < true - 0.2
    assert estimates.attainable(score, width / rows) == pytest.approx(true, abs=0.03)


def test_a_share_is_explained_only_beyond_luck():
    rng = np.random.default_rng(0)
    u = rng.random(400)
    x = np.column_stack([np.cos(20 * u), rng.normal(size=(400, 200))])
    shares = estimates.explained_shares(x, u, False, np.arange(400))
    assert shares[0] > 0.8
    assert not shares[1:].any()
