"""The evidence lower bound, and the adaptive averaging of Ada-GVAE (Locatello et al., 2020)."""

import torch
import torch.nn.functional as F
from torch import Tensor

__all__ = ["average_shared", "elbo_terms"]


def elbo_terms(
    logits: Tensor, images: Tensor, mean: Tensor, log_variance: Tensor
) -> dict[str, Tensor]:
    """The terms of the β-VAE loss ``reconstruction + β · kl``, in nats per image.

    ``reconstruction`` is the binary cross-entropy summed over pixels, and ``kl`` the divergence of
    ``N(mean, exp(log_variance))`` from ``N(0, I)``.
    """
    reconstruction = F.binary_cross_entropy_with_logits(logits, images, reduction="sum")
    kl = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()
    return {"reconstruction": reconstruction / len(images), "kl": kl / len(images)}


def average_shared(mean: Tensor, log_variance: Tensor) -> tuple[Tensor, Tensor]:
    """Give both images of a pair one posterior in the dimensions they seem to share.

    The arguments and results have shape ``(2, pairs, size)``. Dimension ``j`` counts as shared if
    ``δ_j = KL(q₁ⱼ ‖ q₂ⱼ)`` is below the midpoint of that pair's least and greatest ``δ``. There
    both posteriors take the average mean and the average variance (not log-variance).
    """
    with torch.no_grad():
        log_ratio = log_variance[0] - log_variance[1]
        gap = (mean[0] - mean[1]).square() * (-log_variance[1]).exp()
        divergence = 0.5 * (log_ratio.exp() + gap - 1 - log_ratio)
        least, greatest = divergence.aminmax(dim=1, keepdim=True)
        shared = divergence < (least + greatest) / 2
    return (
        torch.where(shared, mean.mean(dim=0), mean),
        torch.where(shared, log_variance.exp().mean(dim=0).log(), log_variance),
    )
