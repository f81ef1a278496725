"""InfoNCE exactly as its formula reads: slow, quadratic in memory, and easy to check by eye."""

import math

import torch
from torch import Tensor

__all__ = ["broadcast_info_nce"]


def broadcast_info_nce(
    z: Tensor, z_tilde: Tensor, temperature: float = 1.0, *, negatives: Tensor | None = None
) -> Tensor:
    """Compute :func:`blockid.losses.info_nce` from the ``(K, K, d)`` array of all differences."""
    positive = (z - z_tilde).square().sum(-1) / temperature
    candidates = z_tilde if negatives is None else negatives
    distances = (z[:, None] - candidates[None]).square().sum(-1) / temperature
    if negatives is None:
        return (positive + torch.logsumexp(-distances, 1)).mean()
    distances = torch.cat([positive[:, None], distances], 1)
    return (positive + torch.logsumexp(-distances, 1)).mean() - math.log(len(negatives) + 1)
