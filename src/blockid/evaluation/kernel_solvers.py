r"""Three ways to fit Gaussian kernel ridge regression: exact, low-rank and local.

Each approximates $\hat y(u) = k(u, X)(K + \alpha I)^{-1} Y$ with
$k(u, v) = \exp(-\gamma \lVert u - v \rVert^2)$. Inputs are standardised float64 tensors.
"""

import torch
from scipy.linalg import lapack
from torch import Tensor

__all__ = ["Nystroem", "exact_predict", "gram_matrix", "local_predict", "ridge_solve"]

# Kernel values stop at exp(-30): smaller ones breed subnormal numbers, which stall a CPU.
_LEAST_EXPONENT = -30.0
_JITTER = 1e-8
_CPU_ROWS = 96
_NEIGHBOURS = 32


def _left(u: Tensor) -> Tensor:
    """Extend rows so that ``_left(u) @ _right(v, gamma).mT`` is the kernel's exponent."""
    norms = u.square().sum(-1, keepdim=True)
    return torch.cat([u, norms, torch.ones_like(norms)], dim=-1)


def _right(v: Tensor, gamma: float) -> Tensor:
    norms = v.square().sum(-1, keepdim=True)
    return gamma * torch.cat([2 * v, -torch.ones_like(norms), -norms], dim=-1)


def _exp_(exponent: Tensor) -> Tensor:
    return exponent.clamp_(_LEAST_EXPONENT, 0).exp_()


def _kernel(u: Tensor, v: Tensor, gamma: float) -> Tensor:
    return _exp_(_left(u) @ _right(v, gamma).mT)


def _kernel_times(u: Tensor, v: Tensor, gamma: float, weights: Tensor) -> Tensor:
    """``_kernel(u, v, gamma) @ weights``, in blocks of rows that a CPU keeps in its cache."""
    right, parts = _right(v, gamma), _left(u).split(_CPU_ROWS if u.is_cpu else 8192)
    return torch.cat([_exp_(part @ right.mT) @ weights for part in parts])


def _cholesky_solve(factor: Tensor, right: Tensor) -> Tensor:
    half = torch.linalg.solve_triangular(factor, right, upper=False)
    solution: Tensor = torch.linalg.solve_triangular(factor.mT, half, upper=True)
    return solution


def gram_matrix(features: Tensor) -> Tensor:
    """``features.mT @ features``. NumPy exploits the symmetry, which halves the work on a CPU."""
    if features.is_cpu:
        array = features.numpy()
        return torch.from_numpy(array.T @ array)
    return features.mT @ features


def ridge_solve(gram: Tensor, right: Tensor, alpha: float) -> Tensor:
    """Solve ``(gram + alpha I) w = right``, batched, without waiting for the device."""
    shifted = gram.clone()
    shifted.diagonal(dim1=-2, dim2=-1).add_(alpha)
    return _cholesky_solve(torch.linalg.cholesky_ex(shifted).L, right)


def _dual_weights_on_cpu(x: Tensor, y: Tensor, gamma: float, alpha: float) -> Tensor:
    """Fill one triangle of the kernel matrix and factorise it in place.

    Single precision halves time and memory, and its rounding error is far below the ridge
    unless that is tiny. Double precision takes over then, or if the factorisation fails.
    """
    dtypes = (torch.float32, torch.float64) if alpha >= 1e-4 else (torch.float64,)
    left, right = _left(x), _right(x, gamma)
    for dtype in dtypes:
        matrix = torch.empty(len(x), len(x), dtype=dtype)
        for start in range(0, len(x), _CPU_ROWS):
            rows = slice(start, start + _CPU_ROWS)
            matrix[rows, start:] = _exp_((left[rows] @ right[start:].mT).to(dtype))
        matrix.diagonal().fill_(1 + alpha)
        solve = lapack.sposv if dtype == torch.float32 else lapack.dposv
        weights, info = solve(matrix.numpy().T, y.to(dtype).numpy(), lower=1, overwrite_a=1)[1:]
        del matrix
        if info == 0:
            return torch.from_numpy(weights).double()
    raise torch.linalg.LinAlgError(f"the kernel matrix is singular at alpha={alpha:g}")


def exact_predict(x: Tensor, y: Tensor, x_new: Tensor, gamma: float, alpha: float) -> Tensor:
    """Fit on all of ``(x, y)`` and predict at ``x_new``: one $n^3/3$ factorisation."""
    if x.is_cpu:
        weights = _dual_weights_on_cpu(x, y, gamma, alpha)
    else:
        weights = ridge_solve(_kernel(x, x, gamma), y, alpha)
    return _kernel_times(x_new, x, gamma, weights)


def local_predict(x: Tensor, y: Tensor, x_new: Tensor, gammas: list[float]) -> Tensor:
    """Predict each new row from its nearest neighbours alone; shape (gammas, rows, targets).

    This is close to the exact fit for a narrow kernel, which is where low rank fails.
    """
    nearest = (_left(x_new) @ _right(x, 1.0).mT).topk(min(_NEIGHBOURS, len(x))).indices
    near_x, near_y = x[nearest], y[nearest]
    right = _right(near_x, 1.0).mT
    among, towards = _left(near_x) @ right, _left(x_new[:, None]) @ right
    predictions = []
    for gamma in gammas:
        weights = ridge_solve(_exp_(gamma * among), near_y, alpha=0.1)
        predictions.append((_exp_(gamma * towards) @ weights)[:, 0])
    return torch.stack(predictions)


class Nystroem:
    r"""Features $\phi$ with $\phi(u)^\top\phi(v) \approx k(u, v)$, from evenly spaced rows.

    Ridge regression on them is exact when every training row is a landmark.
    """

    def __init__(self, x: Tensor, gamma: float, rank: int) -> None:
        rank = min(rank, len(x))
        self.gamma = gamma
        self.landmarks = x[torch.arange(rank, device=x.device) * len(x) // rank]
        gram = _kernel(self.landmarks, self.landmarks, gamma)
        gram.diagonal().fill_(1 + _JITTER)
        self.factor = torch.linalg.cholesky_ex(gram).L

    def features(self, x: Tensor) -> Tensor:
        """Return $\\phi(x)$, of shape (rows, rank)."""
        similarity = _kernel(x, self.landmarks, self.gamma)
        features: Tensor = torch.linalg.solve_triangular(self.factor, similarity.mT, upper=False)
        return features.mT

    def predict(self, x: Tensor, y: Tensor, x_new: Tensor, alpha: float) -> Tensor:
        """Fit on all of ``(x, y)`` and predict at ``x_new``."""
        features = self.features(x)
        weights = ridge_solve(gram_matrix(features), features.mT @ y, alpha)
        dual = torch.linalg.solve_triangular(self.factor.mT, weights, upper=True)
        return _kernel_times(x_new, self.landmarks, self.gamma, dual)
