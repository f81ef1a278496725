"""Entropy of codes in the unit cube, and the objective of Theorem 4.4 that is built on it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from blockid.errors import UserError
from blockid.losses._codes import full_precision, promote
from blockid.losses.contrastive import alignment

__all__ = ["AlignMaxEnt", "align_max_ent", "cube_entropy"]

_BANDWIDTHS = (0.005, 1.0)


class AlignMaxEnt(NamedTuple):
    """The objective with its two terms."""

    loss: Tensor
    alignment: Tensor
    entropy: Tensor


def cube_entropy(codes: Tensor, bandwidth: float = 0.05) -> Tensor:
    r"""Estimate the differential entropy, in nats, of ``(K, n)`` codes in the unit cube.

    The estimate is :math:`-\frac1K \sum_i \log \frac1K \sum_j k(y_i, y_j)`. The kernel :math:`k` is
    a Gaussian of standard deviation :math:`h` (``bandwidth``) reflected at the cube's faces. A
    plain Gaussian, as in InfoNCE, spills mass outside and so rewards codes that crowd the faces;
    the reflected one leaves the uniform density unchanged. In each coordinate it is the series

    .. math:: k(u, v) = 1 + 2 \sum_{m \ge 1} e^{-(\pi m h)^2 / 2} \cos(\pi m u) \cos(\pi m v),

    which costs one matrix product. Each code counts as its own neighbour. That keeps the estimate
    bounded, and biases it downwards unless :math:`K (h\sqrt{2\pi})^n \gg 1`, so it suits a few
    dimensions only. Codes outside the cube count as their reflections.
    """
    if codes.ndim != 2 or not codes.numel():
        raise UserError(f"codes must have shape (K, n), not {tuple(codes.shape)}")
    if not _BANDWIDTHS[0] <= bandwidth <= _BANDWIDTHS[1]:
        raise UserError(
            f"bandwidth must lie between {_BANDWIDTHS[0]} and {_BANDWIDTHS[1]}, not {bandwidth}"
        )
    (codes,) = promote(codes)
    with full_precision(codes.device):
        terms = math.ceil(2 / bandwidth)  # the next one is below 1e-8
        frequency = math.pi * torch.arange(1, terms + 1, device=codes.device, dtype=codes.dtype)
        amplitude = math.sqrt(2) * (-(frequency * bandwidth).square() / 4).exp()
        waves = amplitude * (codes.T[..., None] * frequency).cos()  # (n, K, terms)
        waves = torch.nn.functional.pad(waves, (1, 0), value=1.0)
        kernel = waves[0] @ waves[0].T
        for wave in waves[1:]:
            kernel = kernel * (wave @ wave.T)
        return -kernel.mean(dim=1).log().mean()


def align_max_ent(
    z: Tensor, z_tilde: Tensor, *, alignment_weight: float = 1.0, bandwidth: float = 0.05
) -> AlignMaxEnt:
    r"""Return :math:`\lambda\,\mathbb E\|g(x) - g(\tilde x)\|^2 - H(g(x))` for codes in the cube.

    With :math:`\lambda` (``alignment_weight``) equal to 1 this is Eq. 5 of von Kügelgen et al.,
    with :func:`cube_entropy` in place of :math:`H`. Both terms can vanish together, so the exact
    objective has the same minimisers for every positive weight.
    """
    if not 0 < alignment_weight < math.inf:
        raise UserError(f"alignment_weight must be positive and finite, not {alignment_weight}")
    distance, entropy = alignment(z, z_tilde), cube_entropy(z, bandwidth)
    return AlignMaxEnt(alignment_weight * distance - entropy, distance, entropy)
