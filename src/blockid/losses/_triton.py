"""The sums of ``_tiles`` as Triton kernels: linear memory, no atomics, no synchronisation.

Codes are subtracted directly, so neither their offset nor their spread costs accuracy. They are
passed as ``(d, K)`` arrays, and a block of them is a tuple of one vector per coordinate. Every cell
of a tile keeps its own running sums in registers; threads exchange nothing until the loop ends.
"""

# Triton compiles these functions from their source and reads their annotations.
# mypy: disable-error-code="no-untyped-def, untyped-decorator, assignment, var-annotated, misc"
# ruff: noqa: RUF005

import math

import torch
import triton
import triton.language as tl
from torch import Tensor

from blockid.losses._tiles import Contrast

__all__ = ["contrast_fused"]

_ROWS = 16
_COLUMNS = 64


@triton.jit
def _load_codes(pointer, index, count, size: tl.constexpr):
    codes = ()
    for k in tl.static_range(size):
        codes = codes + (tl.load(pointer + k * count + index, mask=index < count, other=0.0),)
    return codes


@triton.jit
def _squared_distances(x, y, size: tl.constexpr):
    total = (x[0] - y[0]) * (x[0] - y[0])
    for k in tl.static_range(1, size):
        total = tl.fma(x[k] - y[k], x[k] - y[k], total)
    return total


@triton.jit(do_not_specialize=["n_rows", "n_columns", "in_batch"])
def _mass_kernel(
    z_pointer,
    negatives_pointer,
    positive_pointer,
    nearest_pointer,
    mass_pointer,
    n_rows,
    n_columns,
    in_batch,
    rate,
    size: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
):
    """For each anchor, its least distance r and the sum over negatives of 2^(rate (r - d))."""
    index = tl.program_id(0) * tile_rows + tl.arange(0, tile_rows)
    rows = index[:, None]
    partner = tl.where(in_batch != 0, rows, -1)
    z = _load_codes(z_pointer, rows, n_rows, size)
    mass = tl.zeros((tile_rows, tile_columns), tl.float32)
    nearest = mass + tl.load(positive_pointer + rows, mask=rows < n_rows, other=0.0)
    for start in range(0, n_columns, tile_columns):
        columns = start + tl.arange(0, tile_columns)[None, :]
        negatives = _load_codes(negatives_pointer, columns, n_columns, size)
        counted = (columns < n_columns) & (columns != partner)
        distance = tl.where(counted, _squared_distances(z, negatives, size), float("inf"))
        # One exponential serves both cases: a new minimum rescales the sum, any other adds to it.
        ratio = tl.exp2(-rate * tl.abs(distance - nearest))
        mass = tl.where(distance < nearest, mass * ratio + 1.0, mass + ratio)
        nearest = tl.minimum(nearest, distance)
    least = tl.min(nearest, axis=1)
    total = tl.sum(mass * tl.exp2(rate * (least[:, None] - nearest)), axis=1)
    tl.store(nearest_pointer + index, least, mask=index < n_rows)
    tl.store(mass_pointer + index, total, mask=index < n_rows)


@triton.jit(do_not_specialize=["n_rows", "n_columns", "in_batch"])
def _push_kernel(
    x_pointer,
    y_pointer,
    nearest_pointer,
    scale_pointer,
    out_pointer,
    n_rows,
    n_columns,
    in_batch,
    rate,
    rows_are_anchors: tl.constexpr,
    size: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
):
    """For each x, the sum over y of p (x - y), where p = scale 2^(rate (nearest - d))."""
    index = tl.program_id(0) * tile_rows + tl.arange(0, tile_rows)
    rows = index[:, None]
    partner = tl.where(in_batch != 0, rows, -1)
    x = _load_codes(x_pointer, rows, n_rows, size)
    if rows_are_anchors:
        row_nearest = tl.load(nearest_pointer + rows, mask=rows < n_rows, other=0.0)
        row_scale = tl.load(scale_pointer + rows, mask=rows < n_rows, other=0.0)
    sums = ()
    for _ in tl.static_range(size):
        sums = sums + (tl.zeros((tile_rows, tile_columns), tl.float32),)
    for start in range(0, n_columns, tile_columns):
        columns = start + tl.arange(0, tile_columns)[None, :]
        y = _load_codes(y_pointer, columns, n_columns, size)
        if rows_are_anchors:
            nearest = row_nearest
            scale = row_scale
        else:
            nearest = tl.load(nearest_pointer + columns, mask=columns < n_columns, other=0.0)
            scale = tl.load(scale_pointer + columns, mask=columns < n_columns, other=0.0)
        weight = scale * tl.exp2(rate * (nearest - _squared_distances(x, y, size)))
        weight = tl.where((columns < n_columns) & (columns != partner), weight, 0.0)
        updated = ()
        for k in tl.static_range(size):
            updated = updated + (sums[k] + weight * (x[k] - y[k]),)
        sums = updated
    for k in tl.static_range(size):
        tl.store(out_pointer + index * size + k, tl.sum(sums[k], axis=1), mask=index < n_rows)


def contrast_fused(
    z: Tensor, negatives: Tensor, positive: Tensor, temperature: float, in_batch: bool
) -> Contrast:
    """Compute the sums for float32 codes in three launches on the current stream."""
    anchors, others = z.T.contiguous(), negatives.T.contiguous()
    shape = {"size": z.shape[1], "tile_rows": _ROWS, "tile_columns": _COLUMNS}
    settings = int(in_batch), math.log2(math.e) / temperature

    nearest, mass = torch.empty_like(positive), torch.empty_like(positive)
    _mass_kernel[(triton.cdiv(len(z), _ROWS),)](
        anchors, others, positive, nearest, mass, len(z), len(negatives), *settings, **shape
    )
    shift = (positive - nearest) / temperature
    excess = mass + torch.expm1(-shift)
    scale = torch.reciprocal(1 + excess)

    def push(x: Tensor, y: Tensor, rows_are_anchors: bool) -> Tensor:
        n_rows, n_columns = x.shape[1], y.shape[1]
        out = x.new_empty(n_rows, len(x))
        _push_kernel[(triton.cdiv(n_rows, _ROWS),)](
            x, y, nearest, scale, out, n_rows, n_columns, *settings, rows_are_anchors, **shape
        )
        return out

    return Contrast(
        losses=shift + torch.log1p(excess),
        confusion=mass * scale,
        anchor_push=push(anchors, others, True),
        negative_push=push(others, anchors, False),
    )
