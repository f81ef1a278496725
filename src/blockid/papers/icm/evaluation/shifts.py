"""Accuracy under environment shift: train a classifier in one range of a score, test outside it.

A score ``s`` is cut into signed *bands* of width 0.1: band 3 holds ``0.2 < s ≤ 0.3``, band −3 its
mirror image. From these comes each image's *level*, the number of bands between it and the
training range. Level 0 is the training range itself.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

__all__ = [
    "BANDS",
    "BAND_WIDTH",
    "Curve",
    "Distance",
    "accuracy_curve",
    "assign_coordinates",
    "correlations",
    "standardise",
    "to_bands",
    "tree_predictions",
]

BAND_WIDTH = 0.1
BANDS = 30
_PREDICTION_ROWS = 5000  # the trees copy their input to float64

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def standardise(values: Floats, train: NDArray[np.bool_], groups: Integers | None = None) -> Floats:
    """Centre and scale ``values`` within each group, by the statistics of the ``train`` rows."""
    groups = np.zeros(len(values), np.int64) if groups is None else groups
    scores = np.zeros(len(values))
    for group in np.unique(groups[train]):
        members = groups == group
        known = values[members & train]
        scores[members] = (values[members] - known.mean()) / (known.std() or 1.0)
    return scores


def to_bands(scores: ArrayLike) -> NDArray[np.int8]:
    """The signed band of each score. Everything beyond the last band is put in ``±(BANDS + 1)``.

    >>> to_bands([-0.25, 0.0, 0.1, 0.11, 9.0]).tolist()
    [-3, 0, 1, 2, 31]
    """
    steps = np.ceil(np.round(np.abs(scores) / BAND_WIDTH, 9))
    return np.asarray(np.sign(scores) * np.minimum(steps, BANDS + 1), dtype=np.int8)


def correlations(coordinates: Floats, measures: Floats) -> Floats:
    """Pearson's r of each coordinate (rows) with each measure (columns); 0 for a constant."""

    def unit(columns: Floats) -> Floats:
        centred = columns - columns.mean(axis=0)
        return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12))

    return unit(coordinates).T @ unit(measures)


def assign_coordinates(strength: Floats) -> list[int]:
    """A different coordinate (row) for each shift (column), with the greatest total strength."""
    return [int(row) for row in linear_sum_assignment(strength.T, maximize=True)[1]]


def tree_predictions(
    train: NDArray[Any], labels: Integers, test: NDArray[Any], rounds: int, seed: int
) -> Integers:
    """Fit gradient-boosted trees, with the same settings for every representation, and predict.

    The paper names neither its library nor its settings. Constant features are dropped.
    """
    varying = (train != train[:1]).any(axis=0)
    if not varying.any() or len(np.unique(labels)) < 2:
        return np.full(len(test), np.bincount(labels, minlength=1).argmax())
    trees = HistGradientBoostingClassifier(
        max_iter=rounds,
        learning_rate=0.2,
        max_leaf_nodes=15,
        max_bins=63,
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )
    with threadpool_limits(1, user_api="openmp"):
        trees.fit(train[:, varying], labels)
        chunks = np.array_split(test, -(-len(test) // _PREDICTION_ROWS))
        return np.concatenate([trees.predict(chunk[:, varying]) for chunk in chunks])


class Distance(NamedTuple):
    """A shift distance. ``lower_bound`` says that the bands ran out before accuracy had fallen."""

    value: float
    lower_bound: bool


@dataclass(frozen=True)
class Curve:
    """Test images and correct predictions, counted by level (rows) and class (columns)."""

    total: Integers
    correct: Integers

    def __add__(self, other: "Curve") -> "Curve":
        return Curve(self.total + other.total, self.correct + other.correct)

    @property
    def counts(self) -> Integers:
        """The number of images at each level."""
        return np.asarray(self.total.sum(axis=1))

    @property
    def accuracy(self) -> Floats:
        """The accuracy at each level, NaN where it is empty. ``accuracy[0]`` is ``a₀``."""
        return _ratio(self.correct.sum(axis=1), self.counts)

    @property
    def balanced_accuracy(self) -> Floats:
        """The mean recall of the classes present, which a drifting class mix does not move."""
        recall = self.correct / np.maximum(self.total, 1)
        return _ratio(recall.sum(axis=1), (self.total > 0).sum(axis=1))

    def interval(self, z: float = 1.96) -> tuple[Floats, Floats]:
        """Wilson's interval for the accuracy at each level: 95% by default."""
        n, p = np.maximum(self.counts, 1), self.accuracy
        centre = p + z**2 / (2 * n)
        half = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
        return (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)

    def last_usable(self, minimum: int) -> int:
        """The last level before the first that has fewer than ``minimum`` images."""
        return int(np.cumprod(self.counts[1:] >= minimum).sum())

    def distance(self, drop: float, minimum: int) -> Distance:
        """How far the test band moves before accuracy is at most ``(1 − drop) · a₀``.

        That is the distance from the edge of the training range to the outer edge of the first
        such band. A curve that never gets there counts at its last usable band, as a lower bound.
        """
        last = self.last_usable(minimum)
        threshold = (1 - drop) * self.accuracy[0] + 1e-12
        fallen = np.flatnonzero(self.accuracy[1 : last + 1] <= threshold)
        level = int(fallen[0]) + 1 if len(fallen) else last
        return Distance(round(level * BAND_WIDTH, 9), lower_bound=not len(fallen))

    def shifted_accuracy(self, minimum: int) -> float:
        """The mean accuracy of the usable levels outside the training range; NaN without any."""
        last = self.last_usable(minimum)
        return float(self.accuracy[1 : last + 1].mean()) if last else float("nan")


def _ratio(above: Floats | Integers, below: Integers) -> Floats:
    return np.where(below > 0, above / np.maximum(below, 1), np.nan)


def accuracy_curve(
    levels: Integers, labels: Integers, predictions: Integers, last: int, classes: int
) -> Curve:
    """Count the test images at levels 0 to ``last``. Images at other levels are left out."""
    kept = (levels >= 0) & (levels <= last)
    total, correct = np.zeros((2, last + 1, classes), dtype=np.int64)
    np.add.at(total, (levels[kept], labels[kept]), 1)
    np.add.at(correct, (levels[kept], labels[kept]), (predictions == labels)[kept])
    return Curve(total, correct)
