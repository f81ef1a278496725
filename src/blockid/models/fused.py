"""A normalisation and its ReLU in one go, for one core that trains in bfloat16.

Each pass reads the maps twice and writes them once. The results equal PyTorch's up to rounding.
"""

from typing import Any

import numpy as np
import torch
from numpy import float32 as f32
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from blockid.jit import cached_jit
from blockid.models._bfloat import rounded, widened
from blockid.models.patches import Bits, bits, empty_maps

__all__ = ["Sequential"]

Floats = NDArray[f32]
_OPTIONS = {"fastmath": {"contract"}, "error_model": "numpy"}


class Sequential(nn.Sequential):
    """PyTorch's own, but a ``BatchNorm2d`` or a ``GroupNorm`` of one group joins its ReLU."""

    def forward(self, input: Tensor) -> Tensor:
        return self.resume(input, 0)

    def resume(self, x: Tensor, first: int) -> Tensor:
        """Apply the layers from number ``first`` on."""
        waiting = list(self)[first:]
        while waiting:
            layer = waiting.pop(0)
            fast = x.is_cpu and x.dtype == torch.bfloat16 and torch.get_num_threads() == 1
            if fast and waiting and isinstance(waiting[0], nn.ReLU) and _joins(layer):
                x, waiting = _Rectified.apply(x, layer.weight, layer.bias, layer), waiting[1:]
            else:
                x = layer(x)
        return x


def _joins(layer: nn.Module) -> bool:
    by_image = isinstance(layer, nn.GroupNorm) and layer.num_groups == 1
    return layer.training and (by_image or isinstance(layer, nn.BatchNorm2d))


class _Rectified(torch.autograd.Function):
    """The kernels see ``(groups, lines, width · channels)``: long lines vectorise well."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor, bias: Tensor, layer: Any) -> Tensor:
        count, channels, _, width = maps.shape
        by_image, ctx.eps = isinstance(layer, nn.GroupNorm), f32(layer.eps)
        groups, ctx.period = (count, 1) if by_image else (1, channels)
        affine = torch.stack([weight, bias]).repeat(1, width)
        out, moments = empty_maps(*maps.shape), torch.zeros(groups, 2, width * channels)
        arrays = _lines(maps, groups), _lines(out, groups), affine.numpy(), moments.numpy()
        _forward(*arrays, ctx.period, ctx.eps)
        ctx.save_for_backward(maps, affine, moments)
        if not by_image:
            (mean, variance), size = moments[0, :, :channels], maps.numel() / channels
            layer.running_mean.lerp_(mean, layer.momentum)
            layer.running_var.lerp_(variance * (size / (size - 1)), layer.momentum)
            layer.num_batches_tracked += 1
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        maps, affine, moments = ctx.saved_tensors
        for_maps, for_affine = empty_maps(*maps.shape), torch.zeros_like(affine)
        x, given, out = (_lines(one, len(moments)) for one in (maps, gradient, for_maps))
        arrays = x, given, out, affine.numpy(), for_affine.numpy(), moments.numpy()
        _backward(*arrays, ctx.period, ctx.eps)
        return for_maps, *for_affine.view(2, -1, maps.shape[1]).sum(1), None


def _lines(maps: Tensor, groups: int) -> Bits:
    return bits(maps.permute(0, 2, 3, 1)).reshape(groups, -1, maps.shape[1] * maps.shape[3])


@cached_jit(fastmath={"reassoc"}, error_model="numpy")
def _pool(sums: Floats, period: int, lines: int) -> None:
    """Turn sums down the columns into means over all the columns that share their statistics."""
    share = f32(period / (lines * len(sums)))
    if period == 1:  # one long sum, which vectorises
        total = f32(0)
        for c in range(len(sums)):
            total += sums[c]
        sums.fill(total * share)
        return
    for first in range(period):
        total = f32(0)
        for c in range(np.uint64(len(sums) // period)):
            total += sums[np.uint64(first + c * period)]
        for c in range(np.uint64(len(sums) // period)):
            sums[np.uint64(first + c * period)] = total * share


@cached_jit(**_OPTIONS)
def _forward(x: Bits, out: Bits, affine: Floats, moments: Floats, period: int, eps: f32) -> None:
    groups, lines, length = x.shape
    scale, shift = np.empty(length, f32), np.empty(length, f32)
    for g in range(groups):
        mean, variance = moments[g, 0], moments[g, 1]
        for i in range(lines):
            for c in range(length):
                value = widened(x[g, i, c])
                mean[c] += value
                variance[c] += value * value
        _pool(mean, period, lines)
        _pool(variance, period, lines)
        for c in range(length):
            variance[c] = abs(variance[c] - mean[c] * mean[c])
            scale[c] = affine[0, c] / np.sqrt(variance[c] + eps)
            shift[c] = affine[1, c] - scale[c] * mean[c]
        for i in range(lines):
            for c in range(length):
                value = scale[c] * widened(x[g, i, c]) + shift[c]
                out[g, i, c] = rounded(f32(0) if value <= 0 else value)


@cached_jit(**_OPTIONS)
def _backward(
    x: Bits,
    gradient: Bits,
    out: Bits,
    affine: Floats,
    for_affine: Floats,
    moments: Floats,
    period: int,
    eps: f32,
) -> None:
    groups, lines, length = x.shape
    scale, shift = np.empty(length, f32), np.empty(length, f32)
    along, total = np.empty(length, f32), np.empty(length, f32)
    for g in range(groups):
        mean, variance = moments[g, 0], moments[g, 1]
        for c in range(length):
            scale[c] = affine[0, c] / np.sqrt(variance[c] + eps)
            shift[c] = affine[1, c] - scale[c] * mean[c]
            along[c] = total[c] = 0
        for i in range(lines):
            for c in range(length):
                value, arriving = widened(x[g, i, c]), widened(gradient[g, i, c])
                passed = f32(0) if scale[c] * value + shift[c] <= 0 else arriving
                along[c] += passed * (value - mean[c])
                total[c] += passed
        for c in range(length):
            for_affine[0, c] += along[c] / np.sqrt(variance[c] + eps)
            for_affine[1, c] += total[c]
        for c in range(length):
            along[c] *= scale[c] / (variance[c] + eps)
            total[c] *= scale[c]
        _pool(along, period, lines)
        _pool(total, period, lines)
        for i in range(lines):
            for c in range(length):
                value, arriving = widened(x[g, i, c]), widened(gradient[g, i, c])
                passed = f32(0) if scale[c] * value + shift[c] <= 0 else arriving
                out[g, i, c] = rounded(scale[c] * passed - along[c] * (value - mean[c]) - total[c])
