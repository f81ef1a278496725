r"""Multinomial logistic regression with an $L_2$ penalty of strength $C = 1$.

scikit-learn fits it on the CPU wherever the inputs are, so every device gives the same classes.
"""

import warnings

import numpy as np
import torch
from torch import Tensor

__all__ = ["logistic_logits", "logistic_predict", "newton_predict"]


def logistic_logits(x: Tensor, labels: Tensor, x_new: Tensor, classes: int) -> Tensor:
    """Logits of shape (new rows, classes); ``labels`` take each value below ``classes``."""
    if classes == 1:
        return x_new.new_zeros(len(x_new), 1)

    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        # The held-out score judges the fit, whether or not the last digits have converged.
        warnings.simplefilter("ignore", UserWarning)
        model = LogisticRegression(C=1.0, max_iter=500).fit(x.cpu().numpy(), labels.cpu().numpy())
    logits = model.decision_function(x_new.cpu().numpy())
    if classes == 2:
        logits = np.column_stack([np.zeros_like(logits), logits])
    return torch.as_tensor(logits, device=x.device)


def logistic_predict(x: Tensor, labels: Tensor, x_new: Tensor, classes: int) -> Tensor:
    """Predict the class of each row of ``x_new``."""
    return logistic_logits(x, labels, x_new, classes).argmax(1)


#: Another name, which version 0.1 exports.
newton_predict = logistic_predict
