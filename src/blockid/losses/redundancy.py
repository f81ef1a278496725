"""Redundancy reduction: agreement between views without any negatives."""

import math

import torch
from torch import Tensor

from blockid.errors import UserError
from blockid.losses._codes import check_pairs, full_precision, promote

__all__ = ["barlow_twins"]

_VARIANCE_FLOOR = 1e-12


def barlow_twins(z: Tensor, z_tilde: Tensor, redundancy_weight: float | Tensor = 0.0051) -> Tensor:
    r"""The Barlow Twins loss (Zbontar et al., 2021).

    With :math:`C_{ij}` the correlation, over the batch, between coordinate :math:`i` of ``z`` and
    coordinate :math:`j` of ``z_tilde``,

    .. math:: \sum_i (1 - C_{ii})^2 + \lambda \sum_{i \ne j} C_{ij}^2.

    The original standardises with batch normalisation, which adds :math:`10^{-5}` to each
    variance. Here the variance is only kept above :math:`10^{-12}`, so the loss does not depend on
    the codes' units, and a constant coordinate still has correlation zero.

    Args:
        z: Codes of the first views, of shape ``(K, d)``.
        z_tilde: Codes of the second views, row for row.
        redundancy_weight: :math:`\lambda`. A scalar tensor on the codes' device lets a schedule
            change it.

    >>> z = torch.tensor([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])
    >>> barlow_twins(z, z)
    tensor(0.)
    """
    check_pairs(z, z_tilde, at_least=2)
    if not isinstance(redundancy_weight, Tensor) and not 0 <= redundancy_weight < math.inf:
        raise UserError(f"redundancy_weight must be finite and at least 0, got {redundancy_weight}")
    with full_precision(z.device):
        views = torch.stack(promote(z, z_tilde))
        variance, mean = torch.var_mean(views, dim=1, correction=0, keepdim=True)
        first, second = (views - mean) * variance.clamp_min(_VARIANCE_FLOOR).rsqrt()
        correlation = first.T @ second / len(z)
        identity = torch.eye(z.shape[1], dtype=views.dtype, device=z.device)
        weights = redundancy_weight + (1 - redundancy_weight) * identity
        return (weights * (correlation - identity).square()).sum()
