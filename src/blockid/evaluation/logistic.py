r"""Multinomial logistic regression with an $L_2$ penalty of strength $C = 1$."""

import warnings

import torch
from torch import Tensor
from torch.nn import functional

from blockid.evaluation.kernel_solvers import ridge_solve

__all__ = ["logistic_predict", "newton_predict"]

_MOST_NEWTON_WEIGHTS = 2048


def newton_predict(x: Tensor, labels: Tensor, x_new: Tensor, classes: int) -> Tensor:
    """Fit by damped Newton steps, which are few and large and so suit a GPU."""
    x, x_new = (functional.pad(rows, (0, 1), value=1.0) for rows in (x, x_new))
    width = x.shape[1]
    targets = (labels[:, None] == torch.arange(classes, device=x.device)).to(x.dtype)
    # scikit-learn gives two classes one weight vector, which equals two at half the penalty.
    strength = 2.0 if classes == 2 else 1.0
    penalty = functional.pad(x.new_full((width - 1,), strength), (0, 1))  # free intercept
    lengths = 0.5 ** torch.arange(12, dtype=x.dtype, device=x.device)
    weights = x.new_zeros(classes, width)
    for _ in range(50):
        probabilities = (x @ weights.mT).softmax(1)
        gradient = (probabilities - targets).mT @ x + penalty * weights
        weighted = probabilities[:, :, None] * x[:, None]  # (rows, classes, width)
        flat = weighted.flatten(1)
        hessian = torch.block_diag(*(flat.mT @ x).split(width)) - flat.mT @ flat
        hessian.diagonal().add_(penalty.repeat(classes))
        step = ridge_solve(hessian, gradient.reshape(-1, 1), 1e-6).reshape(classes, width)
        trials = weights - lengths[:, None, None] * step
        losses = (penalty * trials.square()).sum((1, 2)) / 2
        losses -= ((x @ trials.mT).log_softmax(2) * targets).sum((1, 2))
        weights = trials.index_select(0, losses.argmin(keepdim=True))[0]
        if (gradient * step).sum() < 1e-4:
            break
    return (x_new @ weights.mT).argmax(1)


def logistic_predict(x: Tensor, labels: Tensor, x_new: Tensor, classes: int) -> Tensor:
    """Predict the class of each row of ``x_new``; ``labels`` take each value below ``classes``."""
    if classes == 1:
        return labels.new_zeros(len(x_new))
    if not x.is_cpu and classes * (x.shape[1] + 1) <= _MOST_NEWTON_WEIGHTS:
        return newton_predict(x, labels, x_new, classes)

    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        # The held-out score judges the fit, whether or not the last digits have converged.
        warnings.simplefilter("ignore", UserWarning)
        model = LogisticRegression(C=1.0, max_iter=500).fit(x.cpu().numpy(), labels.cpu().numpy())
    return torch.as_tensor(model.predict(x_new.cpu().numpy()), device=x.device)
