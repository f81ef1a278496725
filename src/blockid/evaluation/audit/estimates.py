"""Scores of held-out predictions, with intervals that treat groups as the independent units.

``units`` gives each row the number of its group, counting from zero.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from blockid.evaluation.audit.sheet import Array

__all__ = ["Estimate", "accuracy", "attainable", "explained_shares", "missed_classes", "r2"]

# Each probe gets a 97.5% interval, so that the interval of the better one covers 95%.
_TAIL = 0.0125


class Estimate(NamedTuple):
    """A score and the ends of its interval."""

    value: float
    lower: float
    upper: float

    def above(self, chance: float) -> "Estimate":
        """The share of the way from chance to one."""
        return Estimate(*((end - chance) / (1 - chance) for end in self))


def _variance(influence: Array, units: Array) -> tuple[float, float]:
    """A statistic's cluster-robust variance, from each row's influence, and its t quantile."""
    sums = np.bincount(units, influence)
    freedom = max(len(np.unique(units)) - 1, 1)
    return float(sums @ sums) * (1 + 1 / freedom), float(stats.t.isf(_TAIL, freedom))


def r2(truth: Array, predicted: Array, units: Array) -> Estimate:
    r"""$R^2$, with the delta method's interval for $\log(1 - R^2)$."""
    errors, squares = np.square(truth - predicted) + 1e-30, np.square(truth - truth.mean()) + 1e-30
    ratio = float(errors.mean() / max(squares.mean(), 1e-12))
    variance, quantile = _variance(errors / errors.sum() - squares / squares.sum(), units)
    reach = float(np.exp(quantile * np.sqrt(variance)))
    return Estimate(1 - ratio, 1 - ratio * reach, 1 - ratio / reach)


def _groups_by_class(classes: Array, units: Array) -> Array:
    return np.bincount(np.unique(np.column_stack([classes, units]), axis=0)[:, 0])


def accuracy(hits: Array, units: Array, classes: Array | None = None) -> Estimate:
    """The share of ``hits`` or, given each row's true class, its mean over the classes.

    The interval is Wilson's, for as many independent rows as would give the same variance.
    """
    strata = np.unique(0 * units if classes is None else classes, return_inverse=True)[1]
    sizes = np.bincount(strata)
    recalls = np.bincount(strata, hits) / sizes
    share = float(recalls.mean())
    variance, z = _variance((hits - recalls[strata]) / (sizes[strata] * len(sizes)), units)
    rows, groups = (
        len(sizes) ** 2 / np.sum(1 / n) for n in (sizes, _groups_by_class(strata, units))
    )
    # One made-up group of hits and one of misses keep a perfect score from looking certain.
    smooth = (share * groups + 1) / (groups + 2)
    n = min(rows, smooth * (1 - smooth) / (variance + 1 / (groups + 2) ** 2))
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return Estimate(share, max(float(centre - reach), 0.0), min(float(centre + reach), 1.0))


def missed_classes(hits: Array, units: Array, classes: Array, least: float) -> Array:
    """The classes that are recognised less often than ``least``, and clearly less than the rest."""
    present, strata = np.unique(classes, return_inverse=True)
    recalls, groups = (
        np.bincount(strata, hits) / np.bincount(strata),
        _groups_by_class(strata, units),
    )
    others = ((recalls.sum() - recalls) / (len(present) - 1)).clip(least, 0.95)
    luck = stats.binom.cdf(np.round(recalls * groups), groups, others)
    return np.asarray(present[(recalls < least) & (luck < _TAIL / len(present))])


def attainable(score: float, crowding: float) -> float:
    r"""The true $R^2$ at which the best ridge regression reaches only ``score``.

    With ``crowding`` $= d / n$ independent dimensions for each training row, the true value
    $\rho$ and the score $s$ satisfy $\rho (\rho - s) = s (1 - s) \, d / n$ as both grow.

    >>> round(attainable(0.5, 0.0), 2), round(attainable(0.5, 1.0), 2)
    (0.5, 0.81)
    """
    score = min(max(score, 0.0), 1.0)
    return min(float(score + np.sqrt(score**2 + 4 * score * (1 - score) * crowding)) / 2, 1.0)


def explained_shares(x: Array, values: Array, discrete: bool, units: Array) -> Array:
    """The share of each column's variance that a factor explains, or zero if that could be luck.

    This is the correlation ratio over classes or quantiles, so it sees a function of any shape.
    """
    if not x.size:
        return np.zeros(x.shape[1])
    if not discrete:
        edges = np.linspace(0, 1, min(max(len(x) // 12, 2), 16) + 1)[1:-1]
        values = np.searchsorted(np.quantile(values, edges), values)
    bins = np.unique(values, return_inverse=True)[1]
    sizes, count = np.bincount(bins), int(_groups_by_class(bins, units).sum())
    if not 1 < len(sizes) < count:
        return np.zeros(x.shape[1])
    x = x - x.mean(0)
    sums = np.eye(len(sizes))[bins].T @ x
    shares = (1 / sizes) @ np.square(sums) / (np.square(x).sum(0) + 1e-300)
    luck = stats.beta.isf(1e-3 / x.shape[1], (len(sizes) - 1) / 2, (count - len(sizes)) / 2)
    return np.where(shares > luck, 1 - (1 - shares) * (count - 1) / (count - len(sizes)), 0.0)
