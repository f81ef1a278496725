"""Contrastive losses: pull the two views of a pair together, push all other views apart."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from blockid.errors import UserError
from blockid.losses._codes import check_pairs, check_temperature, full_precision, promote
from blockid.losses._dispatch import contrast
from blockid.losses.reference import broadcast_info_nce

__all__ = ["alignment", "info_nce", "nt_xent"]


def alignment(z: Tensor, z_tilde: Tensor) -> Tensor:
    r"""Mean squared distance between paired codes, :math:`\frac1K\sum_i\|z_i - \tilde z_i\|^2`.

    This is the first term of equation 5 of von Kügelgen et al. (2021). A constant encoder
    minimises it, so it needs an invertible encoder or an entropy term beside it.

    >>> alignment(torch.zeros(4, 3), torch.ones(4, 3))
    tensor(3.)
    """
    check_pairs(z, z_tilde, at_least=1)
    z, z_tilde = promote(z, z_tilde)
    return (z - z_tilde).square().sum(1).mean()


def info_nce(
    z: Tensor,
    z_tilde: Tensor,
    temperature: float | Tensor = 1.0,
    *,
    negatives: Tensor | None = None,
) -> Tensor:
    r"""InfoNCE with squared Euclidean distance (von Kügelgen et al., 2021, equation 33).

    .. math::

        \frac1K \sum_i \Big[ \frac{\|z_i - \tilde z_i\|^2}{\tau}
        + \log \sum_j \exp\Big(-\frac{\|z_i - \tilde z_j\|^2}{\tau}\Big) \Big]

    The paper sums over :math:`i`; the mean keeps the scale independent of :math:`K`. Memory is
    linear in :math:`K` (quadratic only for second derivatives), and the arithmetic is float32 or
    better under autocast. On CUDA, codes of up to 16 dimensions use a Triton kernel that is
    deterministic and can be captured in a graph.

    Args:
        z: Codes of the first views, the anchors, of shape ``(K, d)``.
        z_tilde: Codes of the second views, row for row.
        temperature: :math:`\tau`, a positive number or a scalar tensor.
        negatives: Codes of a separate batch, of shape ``(M, d)``. This selects the form in the
            authors' released code: the inner sum runs over the anchor's own partner and these
            :math:`M` rows, and is divided by :math:`M + 1`. A collapsed encoder then scores zero
            instead of :math:`\log K`.

    Returns:
        The loss, a scalar.

    >>> collapsed = torch.zeros(8, 2)
    >>> round(info_nce(collapsed, collapsed).exp().item())
    8
    """
    check_pairs(z, z_tilde, at_least=2 if negatives is None else 1)
    check_temperature(temperature)
    if negatives is None:
        codes = promote(z, z_tilde)
    elif negatives.shape[1:] == z.shape[1:] and len(negatives) > 0:
        codes = promote(z, z_tilde, negatives)
    else:
        raise UserError(
            f"negatives must have shape (rows, {z.shape[1]}) with at least one row, "
            f"got {tuple(negatives.shape)}"
        )
    with full_precision(z.device):
        if isinstance(temperature, Tensor):
            centre = codes[0].detach().mean(0)
            codes = [(code - centre) * temperature.rsqrt() for code in codes]
            temperature = 1.0
        loss: Tensor = _InfoNCE.apply(float(temperature), *codes)  # type: ignore[no-untyped-call]
    return loss


class _InfoNCE(torch.autograd.Function):
    """The forward pass also finds the gradient, which the backward pass only has to scale."""

    @staticmethod
    def forward(ctx: Any, temperature: float, *codes: Tensor) -> Tensor:
        z, z_tilde, negatives = codes[0], codes[1], codes[-1]
        in_batch = len(codes) == 2
        gap = z - z_tilde
        sums = contrast(z, negatives, gap.square().sum(1), temperature, in_batch)
        pull = sums.confusion[:, None] * gap
        if in_batch:
            descents = [sums.anchor_push - pull, sums.negative_push + pull]
        else:
            descents = [sums.anchor_push - pull, pull, sums.negative_push]
        ctx.save_for_backward(*codes, *descents)
        ctx.temperature = temperature
        loss = sums.losses.mean()
        return loss if in_batch else loss - math.log(len(negatives) + 1)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        codes, descents = saved[: len(saved) // 2], saved[len(saved) // 2 :]
        if torch.is_grad_enabled():  # create_graph=True: the gradient must be differentiable too
            inputs = [code.clone().requires_grad_() for code in codes]
            negatives = inputs[2] if len(inputs) == 3 else None
            loss = broadcast_info_nce(inputs[0], inputs[1], ctx.temperature, negatives=negatives)
            return None, *torch.autograd.grad(loss, inputs, upstream, create_graph=True)
        scale = upstream * (-2 / (ctx.temperature * len(codes[0])))
        return None, *(scale * descent for descent in descents)


def nt_xent(
    z: Tensor, z_tilde: Tensor, temperature: float | Tensor = 1.0, *, further: Sequence[Tensor] = ()
) -> Tensor:
    r"""SimCLR's loss (Chen et al., 2020): each of :math:`2K` views must pick out its partner.

    With :math:`u_1, \dots, u_{2K}` the codes of both views scaled to unit length, and
    :math:`i'` the partner of view :math:`i`,

    .. math::

        -\frac1{2K} \sum_i \log
        \frac{\exp(u_i \cdot u_{i'} / \tau)}{\sum_{j \ne i} \exp(u_i \cdot u_j / \tau)}.

    Args:
        z: Codes of the first views, of shape ``(K, d)``.
        z_tilde: Codes of the second views, row for row.
        temperature: :math:`\tau`. A scalar tensor on the codes' device lets a schedule change it
            inside a captured CUDA graph.
        further: Codes of yet more views of the same images. The loss is then averaged over every
            pair of an image's views, and its other views are no negatives of that pair.

    >>> collapsed = torch.ones(8, 2)
    >>> round(nt_xent(collapsed, collapsed).exp().item())
    15
    """
    for other in (z_tilde, *further):
        check_pairs(z, other, at_least=2)
    check_temperature(temperature)
    count = 2 + len(further)
    with full_precision(z.device):
        views = functional.normalize(torch.cat(promote(z, z_tilde, *further)), dim=1)
        logits = ((views / temperature) @ views.T).view(count, len(z), count, len(z))
        same_image = torch.eye(len(z), dtype=torch.bool, device=z.device)[:, None]
        negatives = logits.masked_fill(same_image, -math.inf).logsumexp((2, 3))
        positives = logits.diagonal(dim1=1, dim2=3)  # by view, other view and image
        losses = functional.softplus(negatives[:, None] - positives).mean(2)
        return (losses.triu(1) + losses.tril(-1)).sum() / (count * (count - 1))
