"""The papers' probes: how well a representation predicts a factor on rows it was not fitted on."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from blockid.devices import is_limited, resolve_device
from blockid.errors import UserError, unknown
from blockid.evaluation.kernel_ridge import ALPHAS, FOLDS, GAMMAS, column_r2, kernel_predict, search
from blockid.evaluation.kernel_solvers import ridge_solve
from blockid.evaluation.logistic import logistic_predict

__all__ = ["class_accuracy", "float64_device", "r2_scores"]


def float64_device(device: str | torch.device) -> torch.device:
    """The device asked for, or the CPU in place of an Apple GPU, which lacks double precision."""
    resolved = resolve_device(device)
    return torch.device("cpu") if is_limited(resolved) else resolved


def _matrix(name: str, values: ArrayLike | Tensor, device: torch.device) -> Tensor:
    if not isinstance(values, Tensor):
        try:
            values = torch.from_numpy(np.array(values, dtype=np.float64, order="C"))
        except (TypeError, ValueError) as error:
            raise UserError(f"{name} must be an array of numbers: {error}") from error
    matrix = values.detach().to(device).double()
    if matrix.ndim not in (1, 2) or matrix.numel() == 0:
        raise UserError(f"{name} must have shape (rows, columns), not {tuple(matrix.shape)}")
    matrix = matrix.reshape(len(matrix), -1)
    if not matrix.isfinite().all():
        row, column = (~matrix.isfinite()).nonzero()[0].tolist()
        raise UserError(f"{name}[{row}, {column}] is {matrix[row, column]}; values must be finite")
    return matrix


def _standardised(
    name: str, train: ArrayLike | Tensor, test: ArrayLike | Tensor, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Scale both sets by the training set's statistics. A constant column becomes zero."""
    train, test = _matrix(f"{name}_train", train, device), _matrix(f"{name}_test", test, device)
    if train.shape[1] != test.shape[1]:
        raise UserError(
            f"{name}_train has {train.shape[1]} columns but {name}_test has {test.shape[1]}"
        )
    deviation, mean = torch.std_mean(train, 0, correction=0)
    scale = torch.where(deviation > 1e-13 * mean.abs(), 1 / deviation, 0.0)
    return (train - mean) * scale, (test - mean) * scale


def _check_rows(split: str, inputs: int, targets: int, least: int) -> None:
    if inputs != targets:
        raise UserError(f"x_{split} has {inputs} rows but its targets have {targets}")
    if inputs < least:
        raise UserError(f"x_{split} has {inputs} rows; the probe needs at least {least}")


def r2_scores(
    x_train: ArrayLike | Tensor,
    y_train: ArrayLike | Tensor,
    x_test: ArrayLike | Tensor,
    y_test: ArrayLike | Tensor,
    method: str = "kernel",
    *,
    device: str | torch.device = "cpu",
    per_target: bool = False,
    alphas: Sequence[float] = ALPHAS,
    gammas: Sequence[float] = GAMMAS,
) -> NDArray[np.float64]:
    r"""Regress ``y`` on ``x`` and return the test $R^2$ of each column of ``y``.

    Inputs and targets are standardised with the training set's statistics, as in appendix D of
    von Kügelgen et al. (2021). A constant target scores zero.

    Args:
        x_train: Inputs to fit on, (rows, columns). Arrays and tensors are both accepted.
        y_train: Their targets, (rows, targets) or (rows,).
        x_test: Inputs to score on.
        y_test: Their targets.
        method: ``"linear"`` for least squares with an intercept, or ``"kernel"`` for ridge
            regression with the kernel $\exp(-\gamma \lVert u - v \rVert^2)$. Three-fold
            cross-validation picks $\alpha$ and $\gamma$; :mod:`blockid.evaluation.kernel_ridge`
            says where it takes short cuts. Folds are contiguous, so shuffle sorted rows first.
        device: Where to compute.
        per_target: Choose $\alpha$ and $\gamma$ for each column, as the paper does for images.
            Otherwise one choice serves the block, as in its numerical experiment.
        alphas: Ridge strengths to try.
        gammas: Kernel widths to try.

    Example:
        >>> x = np.random.default_rng(0).uniform(-1, 1, (400, 1))
        >>> r2_scores(x[:200], x[:200] ** 2, x[200:], x[200:] ** 2).round(2)
        array([1.])
    """
    if method not in ("kernel", "linear"):
        raise unknown("method", method, ["kernel", "linear"])
    for name, grid in (("alphas", alphas), ("gammas", gammas)):
        if len(grid) == 0 or not all(0 < value < math.inf for value in grid):
            raise UserError(f"{name} must be one or more positive numbers, not {grid!r}")
    device = float64_device(device)
    x, x_new = _standardised("x", x_train, x_test, device)
    y, y_new = _standardised("y", y_train, y_test, device)
    _check_rows("train", len(x), len(y), least=FOLDS if method == "kernel" else 2)
    _check_rows("test", len(x_new), len(y_new), least=2)
    if method == "linear":
        # The vanishing ridge picks the shortest solution when columns are collinear.
        predicted = x_new @ ridge_solve(x.mT @ x, x.mT @ y, alpha=1e-11 * len(x))
    else:
        blocks = [1] * y.shape[1] if per_target else [y.shape[1]]
        choices = search(x, y, blocks=blocks, alphas=alphas, gammas=gammas)
        predicted = kernel_predict(x, y, x_new, choices)
    return column_r2(y_new, predicted).cpu().numpy()


def _labels(name: str, labels: ArrayLike | Tensor) -> NDArray[np.generic]:
    array = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
    if array.ndim != 1:
        raise UserError(f"{name} must hold one label a row, not have shape {array.shape}")
    return array


def class_accuracy(
    x_train: ArrayLike | Tensor,
    labels_train: ArrayLike | Tensor,
    x_test: ArrayLike | Tensor,
    labels_test: ArrayLike | Tensor,
    *,
    device: str | torch.device = "cpu",
) -> float:
    """Return the test accuracy of multinomial logistic regression on standardised inputs.

    The penalty is $L_2$ with $C = 1$. This is the "class" column of the paper's image tables,
    whose captions call it $R^2$. Labels are numbers or text.
    """
    device = float64_device(device)
    x, x_new = _standardised("x", x_train, x_test, device)
    known, codes = np.unique(_labels("labels_train", labels_train), return_inverse=True)
    truth = _labels("labels_test", labels_test)
    _check_rows("train", len(x), len(codes), least=2)
    _check_rows("test", len(x_new), len(truth), least=1)
    predicted = logistic_predict(x, torch.as_tensor(codes, device=device), x_new, len(known))
    return float(np.mean(known[predicted.cpu().numpy()] == truth))
