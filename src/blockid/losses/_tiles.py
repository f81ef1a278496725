r"""InfoNCE's sums over negatives, a few anchors at a time.

Write :math:`a_i = \|z_i - \tilde z_i\|^2` and :math:`d_{ij} = \|z_i - n_j\|^2`. Anchor :math:`i`
loses :math:`\ell_i = \log(1 + \sum_j e^{(a_i - d_{ij})/\tau})`, and negative :math:`j` receives the
probability :math:`p_{ij} = e^{(a_i - d_{ij})/\tau - \ell_i}`. The gradient needs only sums of
:math:`p_{ij}`, so a tile of the :math:`K \times M` matrix is used up while it is still in the
cache, and the whole matrix never exists.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

__all__ = ["Contrast", "contrast_by_differences", "contrast_on_cpu"]

_CPU_TILE_BYTES = 3 << 18
_ACCELERATOR_TILE_BYTES = 1 << 27
_MIN_TILE_ROWS = 16
# Expanding |u - v|^2 into |u|^2 - 2 u.v + |v|^2 errs by about eps * |u|^2. These are the largest
# values of |u|^2 / temperature for which that stays near 3e-5 and 1e-9.
_REACH = {torch.float32: 256.0, torch.float64: 4e6}
# Exponents up to this size can be summed in float32 without first subtracting their maximum.
_SAFE_EXPONENT = 50.0


class Contrast(NamedTuple):
    """The sums over negatives that make up InfoNCE and its gradient."""

    losses: Tensor  # (K,)    l_i
    confusion: Tensor  # (K,)    sum_j p_ij, the probability of picking a negative
    anchor_push: Tensor  # (K, d)  sum_j p_ij (z_i - n_j)
    negative_push: Tensor  # (M, d)  sum_i p_ij (n_j - z_i)


def contrast_on_cpu(
    z: Tensor, negatives: Tensor, positive: Tensor, temperature: float, in_batch: bool
) -> Contrast:
    """Use the cheapest arithmetic that is accurate for these codes.

    ``positive`` holds :math:`a_i`. With ``in_batch``, row :math:`i` of ``negatives`` is the
    partner of anchor :math:`i` and is left out of its sum.
    """
    centre = z.mean(0)
    reach = max(float((x - centre).square().sum(1).max()) for x in (z, negatives)) / temperature
    for dtype in (z.dtype, torch.float64):
        if reach <= _REACH[dtype]:
            origin, unit = centre.to(dtype), math.sqrt(temperature)
            losses, confusion, anchor_push, negative_push = _contrast_by_products(
                (z.to(dtype) - origin) / unit,
                (negatives.to(dtype) - origin) / unit,
                positive.to(dtype) / temperature,
                in_batch,
            )
            sums = losses, confusion, anchor_push * unit, negative_push * unit
            return Contrast(*(part.to(z.dtype) for part in sums))
    return contrast_by_differences(z, negatives, positive, temperature, in_batch)


def _contrast_by_products(
    z: Tensor, negatives: Tensor, positive: Tensor, in_batch: bool
) -> Contrast:
    """Three thin matrix products a tile, for centred codes and a temperature of one."""
    count, size = z.shape
    z_one = torch.cat([z, z.new_ones(count, 1)], 1)
    # left @ right = positive - |z - n|^2 in bits, because exp2 is much the faster exponential.
    left = torch.cat([2 * z, (positive - z.square().sum(1))[:, None], z.new_ones(count, 1)], 1)
    left /= math.log(2)
    right = torch.cat(
        [negatives.T, z.new_ones(1, len(negatives)), -negatives.square().sum(1)[None]]
    )
    negatives_one = right[: size + 1]

    could_overflow = float(positive.max()) > _SAFE_EXPONENT
    floor = 0.6 * math.log2(torch.finfo(z.dtype).tiny)  # subnormal numbers are slow on many CPUs
    shift = z.new_zeros(count, 1)
    partner_weight = z.new_ones(count, 1)
    row_sums = torch.empty_like(z_one)
    column_sums = z.new_zeros(size + 1, len(negatives))
    step = max(_MIN_TILE_ROWS, size, _CPU_TILE_BYTES // (len(negatives) * z.element_size()))
    buffer = z.new_empty(min(step, count), len(negatives))

    for start in range(0, count, step):
        rows = slice(start, start + step)
        tile = torch.mm(left[rows], right, out=buffer[: min(step, count - start)])
        if in_batch:
            tile.diagonal(start).fill_(-math.inf)
        if could_overflow:
            largest = tile.amax(1, keepdim=True).clamp_min_(0)
            tile -= largest
            shift[rows], partner_weight[rows] = largest * math.log(2), torch.exp2(-largest)
        tile.clamp_min_(floor).exp2_()
        row_sums[rows] = sums = (negatives_one @ tile.T).T
        column_sums.addmm_((z_one[rows] / (sums[:, size:] + partner_weight[rows])).T, tile)

    mass = row_sums[:, size:]
    total = mass + partner_weight
    return Contrast(
        losses=(shift + torch.log1p(mass + torch.expm1(-shift)))[:, 0],
        confusion=(mass / total)[:, 0],
        anchor_push=(mass * z - row_sums[:, :size]) / total,
        negative_push=column_sums[size, :, None] * negatives - column_sums[:size].T,
    )


def contrast_by_differences(
    z: Tensor, negatives: Tensor, positive: Tensor, temperature: float, in_batch: bool
) -> Contrast:
    """Subtract codes directly: accurate at any spread, on any device, and never synchronises."""
    budget = _CPU_TILE_BYTES if z.device.type == "cpu" else _ACCELERATOR_TILE_BYTES
    step = max(1, budget // (negatives.numel() * z.element_size()))
    out = Contrast(
        torch.empty_like(positive),
        torch.empty_like(positive),
        torch.empty_like(z),
        torch.zeros_like(negatives),
    )
    columns = negatives.T.contiguous()
    for start in range(0, len(z), step):
        rows = slice(start, start + step)
        differences = z[rows, :, None] - columns  # (rows, d, M)
        distances = differences.square().sum(1)
        if in_batch:
            distances.diagonal(start).fill_(math.inf)
        nearest = torch.minimum(distances.amin(1), positive[rows])
        weights = torch.exp((nearest[:, None] - distances) / temperature)
        shift = (positive[rows] - nearest) / temperature
        mass = weights.sum(1)
        total = mass + torch.exp(-shift)
        differences *= (weights / total[:, None])[:, None]
        out.losses[rows] = shift + torch.log1p(mass + torch.expm1(-shift))
        out.confusion[rows] = mass / total
        out.anchor_push[rows] = differences.sum(2)
        out.negative_push.sub_(differences.sum(0).T)
    return out
