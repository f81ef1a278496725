import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from blockid.papers.icm.evaluation import shifts
from blockid.papers.icm.evaluation.clusters import cluster_scores, clusters_in_use
from blockid.papers.icm.evaluation.separation import grouped_r2
from blockid.papers.icm.evaluation.shifts import Curve


def curve(correct, total=None):
    return Curve(np.array(total or [100] * len(correct))[:, None], np.array(correct)[:, None])


def test_the_distance_is_the_outer_edge_of_the_first_band_at_or_below_the_relative_drop():
    falling = curve([80, 79, 72, 75, 60])
    assert falling.distance(0.1, 30) == (0.2, False)
    assert falling.distance(0.2, 30) == (0.4, False)
    assert falling.distance(0.4, 30) == (0.4, True)


def test_a_small_band_ends_the_curve():
    gapped = curve([90, 90, 0, 0], [100, 100, 29, 100])
    assert gapped.distance(0.1, 30) == (0.1, True)
    assert gapped.distance(0.1, 29) == (0.2, False)
    assert gapped.shifted_accuracy(30) == 0.9


@given(st.lists(st.integers(0, 100), min_size=2, max_size=31))
def test_a_larger_drop_is_never_nearer(correct):
    distances = [curve(correct).distance(drop, 30).value for drop in (0.1, 0.2, 0.4)]
    assert distances == sorted(distances)


def test_counts_and_balanced_accuracy():
    levels, labels = np.array([0, 1, 1, 1, 1, 3]), np.array([0, 0, 0, 0, 1, 1])
    found = shifts.accuracy_curve(levels, labels, np.zeros(6, int), last=2, classes=3)
    assert found.counts.tolist() == [1, 4, 0]
    np.testing.assert_equal(found.accuracy, [1, 0.75, np.nan])
    np.testing.assert_equal(found.balanced_accuracy, [1, 0.5, np.nan])


def test_the_interval_is_wilsons():
    expected = binomtest(27, 30).proportion_ci(method="wilson")
    assert np.ravel(curve([27], [30]).interval()) == pytest.approx(tuple(expected), abs=1e-4)


def test_scores_are_standardised_within_class_by_training_rows_alone():
    values, groups = np.array([0.0, 2, 5, 10, 30, 0]), np.array([0, 0, 0, 1, 1, 1])
    train = np.array([True, True, False] * 2)
    assert shifts.standardise(values, train, groups).tolist() == [-1, 1, 4, -1, 1, -2]


def test_two_shifts_never_take_the_same_coordinate():
    assert shifts.assign_coordinates(np.array([[0.1, 0.2], [0.9, 0.8], [0.7, 0.1]])) == [2, 1]


def test_trees_ignore_a_shift_along_an_axis_and_not_a_rotated_one():
    signal, score = np.random.default_rng(0).standard_normal((2, 2000))
    label, train, test = (signal > 0).astype(int), score <= 0, score > 1.5
    aligned, rotated = (
        np.mean(
            shifts.tree_predictions(code[train], label[train], code[test], 10, 0) == label[test]
        )
        for code in (np.c_[signal, score], np.c_[signal + score, signal - score])
    )
    assert aligned > 0.95
    assert rotated < 0.85


def test_a_constant_code_predicts_the_commonest_class():
    found = shifts.tree_predictions(np.ones((3, 2)), np.array([2, 2, 0]), np.ones((2, 2)), 5, 0)
    assert found.tolist() == [2, 2]


def test_one_big_cluster_scores_at_chance():
    clusters = np.zeros(40, int)
    scores = cluster_scores(clusters, np.arange(40) % 4)
    assert scores == {"purity": 0.25, "matched_accuracy": 0.25, "nmi": 0}
    assert clusters_in_use(clusters, 4) == 1


def test_a_factor_stored_differently_by_each_mechanism_is_found_only_within_mechanisms():
    factors, groups = np.random.default_rng(0).standard_normal((600, 2)), np.arange(600) % 2
    codes = (factors[:, 0] * (2 * groups - 1))[:, None]
    assert grouped_r2(codes, factors, groups) == pytest.approx([1, 0], abs=0.06)
    assert grouped_r2(codes, factors, 0 * groups)[0] < 0.05
