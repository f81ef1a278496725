r"""Gaussian kernel ridge regression with a cross-validated grid, at a fraction of the cost.

A plain search factorises a kernel matrix for every ridge $\alpha$, width $\gamma$ and fold. Here:

1. **Screen.** Nyström features score the whole grid on three folds, with one Gram matrix for
   each $\gamma$ and fold. Where the variance that they miss is small beside $\alpha$, that score
   is as good as exact. Up to ``RANK`` rows this is always so.
2. **Run-off.** Low rank under-scores narrow kernels and hides overfitting. So each $\gamma$ that
   comes near the lead, by its screening score or by a nearest-neighbour fit, is solved exactly,
   from the largest $\alpha$ down until the score stops rising. The run-off uses as many of the
   three folds as hold out ``RUN_OFF_ROWS`` rows, and all candidates are compared on those.
3. **Final fit** on all rows, by the solver that gave the winner its score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blockid.evaluation.kernel_solvers import (
    Nystroem,
    exact_predict,
    gram_matrix,
    local_predict,
    ridge_solve,
)

__all__ = ["ALPHAS", "FOLDS", "GAMMAS", "Choice", "column_r2", "kernel_predict", "search"]

#: The grid of von Kügelgen et al. (2021), appendix D. Their code has 0.01 in place of 0.0001.
ALPHAS = (1.0, 0.1, 0.001, 0.0001)
GAMMAS = (0.01, 0.22, 4.64, 100.0)
FOLDS = 3
RANK = 512
RUN_OFF_ROWS = 1024

_MISSED_PER_ALPHA = 0.02  # low rank suffices if it misses less variance than this times alpha
_MARGIN = 0.15  # a width this far behind the lead is left out of the run-off
_NO_SIGNAL = 0.01  # as is one that scores less than this
_LEAST_GAIN = 5e-4


@dataclass(frozen=True)
class Choice:
    """A point of the grid, and whether it needs the exact solver."""

    gamma: float
    alpha: float
    exact: bool


def column_r2(y: Tensor, predicted: Tensor) -> Tensor:
    """Return $R^2$ for each column of ``y``, and zero for a constant one.

    ``predicted`` may have leading batch dimensions.
    """
    variance = y.var(0, correction=0)
    error = (predicted - y).square().mean(-2)
    return torch.where(variance > 1e-20, 1 - error / variance, 0.0)


def _folds(rows: int) -> list[slice]:
    """Contiguous folds, the same as scikit-learn's ``KFold``."""
    edges = [fold * (rows // FOLDS) + min(fold, rows % FOLDS) for fold in range(FOLDS + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _without(values: Tensor, fold: slice) -> Tensor:
    return torch.cat([values[: fold.start], values[fold.stop :]])


def _screen(x: Tensor, y: Tensor, gamma: float, alphas: list[float]) -> tuple[Tensor, Tensor]:
    """Return low-rank scores (alphas, folds, targets) and the mean kernel variance missed."""
    features = Nystroem(x, gamma, RANK).features(x)
    folds = _folds(len(x))
    grams = torch.stack([gram_matrix(features[fold]) for fold in folds])
    moments = torch.stack([features[fold].mT @ y[fold] for fold in folds])
    missed = 1 - grams.sum(0).trace() / len(x)
    grams, moments = grams.sum(0) - grams, moments.sum(0) - moments
    weights = torch.stack([ridge_solve(grams, moments, alpha) for alpha in alphas], dim=1)
    scores = [column_r2(y[f], features[f] @ w) for f, w in zip(folds, weights, strict=True)]
    return torch.stack(scores, dim=1), missed


def _contenders(estimates: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the (gamma, block) pairs whose exact score might win."""
    lead = estimates.max(0)
    margin = np.minimum(_MARGIN, 1 - lead)
    return np.asarray((estimates >= lead - margin) & (estimates > _NO_SIGNAL))


def _rising(
    before: NDArray[np.float64], now: NDArray[np.float64], among: NDArray[np.bool_]
) -> bool:
    return bool(np.any((now - before)[among] > _LEAST_GAIN))


def _exact_score(x: Tensor, y: Tensor, fold: slice, gamma: float, alpha: float) -> Tensor:
    predicted = exact_predict(_without(x, fold), _without(y, fold), x[fold], gamma, alpha)
    return column_r2(y[fold], predicted)


def search(
    x: Tensor,
    y: Tensor,
    *,
    blocks: Sequence[int],
    alphas: Sequence[float] = ALPHAS,
    gammas: Sequence[float] = GAMMAS,
) -> list[Choice]:
    """Choose a point of the grid for each column of ``y``.

    ``blocks`` gives the sizes of the runs of columns that share a choice, by their mean score.
    """
    alphas, gammas = sorted(alphas, reverse=True), list(gammas)

    def pooled(scores: Tensor) -> NDArray[np.float64]:
        parts = np.split(scores.cpu().numpy(), np.cumsum(blocks)[:-1], axis=-1)
        return np.stack([part.mean(-1) for part in parts], axis=-1)

    screened, missed = zip(*(_screen(x, y, gamma, alphas) for gamma in gammas), strict=True)
    by_fold = pooled(torch.stack(screened))  # (gammas, alphas, folds, blocks)
    scores = by_fold.mean(2)
    exact = torch.stack(missed).cpu().numpy()[:, None] > _MISSED_PER_ALPHA * np.array(alphas)

    if exact.any():
        folds = _folds(len(x))[: math.ceil(FOLDS * RUN_OFF_ROWS / len(x))]
        sample = slice(0, min(folds[0].stop, 512))
        local = local_predict(_without(x, folds[0]), _without(y, folds[0]), x[sample], gammas)
        estimates = np.maximum(scores.max(1), pooled(column_r2(y[sample], local)))
        if (exact.any(1) & _contenders(estimates).any(1)).any():
            scores = by_fold[:, :, : len(folds)].mean(2)
        # The most promising width goes first: its exact score may put others out of reach.
        for g in np.argsort(-estimates.mean(1), kind="stable"):
            contending = _contenders(estimates)[g]
            exact[g] &= contending.any()
            scores[g, exact[g]] = -np.inf
            for a in np.flatnonzero(exact[g]):
                if a >= 2 and not _rising(scores[g, a - 2], scores[g, a - 1], contending):
                    break
                solved = [_exact_score(x, y, fold, gammas[g], alphas[a]) for fold in folds]
                scores[g, a] = pooled(torch.stack(solved).mean(0))
            estimates[g] = np.maximum(estimates[g], scores[g].max(0))

    winners = [divmod(int(best), len(alphas)) for best in scores.reshape(exact.size, -1).argmax(0)]
    choices = [Choice(gammas[g], alphas[a], bool(exact[g, a])) for g, a in winners]
    return [choice for choice, size in zip(choices, blocks, strict=True) for _ in range(size)]


def kernel_predict(x: Tensor, y: Tensor, x_new: Tensor, choices: Sequence[Choice]) -> Tensor:
    """Fit column ``j`` of ``y`` with ``choices[j]`` and predict it at ``x_new``.

    Columns with the same choice share one factorisation.
    """
    predictions = {}
    for choice in set(choices):
        if choice.exact:
            predictions[choice] = exact_predict(x, y, x_new, choice.gamma, choice.alpha)
        else:
            predictions[choice] = Nystroem(x, choice.gamma, RANK).predict(x, y, x_new, choice.alpha)
    return torch.stack([predictions[choice][:, j] for j, choice in enumerate(choices)], dim=1)
