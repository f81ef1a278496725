"""Convolutions as one matrix product of patches, for a CPU that computes in bfloat16.

oneDNN's own backward passes, above all strided ones, reach as little as a third of the speed of its
matrix products. These equal PyTorch's functions up to rounding.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from blockid.jit import cached_jit
from blockid.models._bfloat import rounded, widened

__all__ = ["Bits", "bits", "conv2d", "conv_transpose2d", "empty_maps"]

#: bfloat16, which NumPy lacks, as the upper half of a float32's bits.
Bits = NDArray[np.uint16]


def conv2d(maps: Tensor, weight: Tensor, stride: int, padding: int) -> Tensor:
    """``F.conv2d`` in bfloat16, for square kernels and without a bias."""
    grid = _Grid(maps.shape[2], maps.shape[3], weight.shape[-1], stride, padding)
    convolved: Tensor = _Convolve.apply(maps.bfloat16(), _matrix(weight), grid)
    return convolved


def conv_transpose2d(maps: Tensor, weight: Tensor, stride: int, padding: int, spare: int) -> Tensor:
    """``F.conv_transpose2d`` likewise; ``spare`` is its ``output_padding``."""
    size = weight.shape[-1]
    rows, columns = ((n - 1) * stride + size - 2 * padding + spare for n in maps.shape[2:])
    grid = _Grid(rows, columns, size, stride, padding)
    spread: Tensor = _Transposed.apply(maps.bfloat16(), _matrix(weight), grid)
    return spread


def _matrix(weight: Tensor) -> Tensor:
    return weight.bfloat16().permute(0, 2, 3, 1).flatten(1)


class _Grid(NamedTuple):
    """Where patches of ``size`` pixels lie on maps of ``rows × columns``."""

    rows: int
    columns: int
    size: int
    stride: int
    padding: int

    @property
    def places(self) -> list[int]:
        """How many patches fit down and across."""
        return [(n + 2 * self.padding - self.size) // self.stride + 1 for n in self[:2]]

    def cut(self, maps: Tensor) -> Tensor:
        """A row for each patch of each image."""
        patches = maps.new_empty(len(maps), *self.places, self.size**2 * maps.shape[1])
        _cut(bits(maps.permute(0, 2, 3, 1)), bits(patches), *self[2:])
        return patches.flatten(0, 2)

    def paste(self, patches: Tensor) -> Tensor:
        """The adjoint of :meth:`cut`: the sum of the patches, each in its place."""
        patches = patches.unflatten(0, (-1, *self.places))
        maps = empty_maps(len(patches), patches.shape[3] // self.size**2, *self[:2])
        _paste(bits(maps.permute(0, 2, 3, 1)), bits(patches), *self[2:])
        return maps

    def mix(self, patches: Tensor, matrix: Tensor) -> Tensor:
        """``patches @ matrix.T`` as maps. They are no view, so they may be changed in place."""
        down, across = self.places
        maps = empty_maps(len(patches) // (down * across), len(matrix), down, across)
        torch.mm(patches, matrix.T, out=_pixels(maps))
        return maps


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, matrix: Tensor, grid: _Grid) -> Tensor:
        ctx.grid, patches = grid, grid.cut(maps)
        ctx.save_for_backward(patches, matrix)
        return grid.mix(patches, matrix)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        (patches, matrix), pixels = ctx.saved_tensors, _pixels(gradient)
        for_maps = ctx.grid.paste(pixels @ matrix) if ctx.needs_input_grad[0] else None
        return for_maps, pixels.T @ patches if ctx.needs_input_grad[1] else None, None


class _Transposed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, matrix: Tensor, grid: _Grid) -> Tensor:
        ctx.grid = grid
        ctx.save_for_backward(maps, matrix)
        # oneDNN is four times as slow on a product that outgrows the cache.
        return torch.cat([grid.paste(_pixels(part) @ matrix) for part in maps.split(64)])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        (maps, matrix), patches = ctx.saved_tensors, ctx.grid.cut(gradient)
        for_maps = ctx.grid.mix(patches, matrix) if ctx.needs_input_grad[0] else None
        return for_maps, _pixels(maps).T @ patches if ctx.needs_input_grad[1] else None, None


def empty_maps(*shape: int) -> Tensor:
    """Maps of bfloat16, with channels last."""
    return torch.empty(shape, dtype=torch.bfloat16, memory_format=torch.channels_last)


def _pixels(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def bits(values: Tensor) -> Bits:
    """What compiled code reads and writes: the same memory, if it is contiguous."""
    return values.detach().contiguous().view(torch.uint16).numpy()


# Both loops index with unsigned numbers, which spares a test for negative ones and so vectorises.


@cached_jit()
def _cut(maps: Bits, patches: Bits, size: int, stride: int, padding: int) -> None:
    count, rows, columns, channels = maps.shape
    line, run = (columns + 2 * padding) * channels, np.uint64(size * channels)
    canvas = np.zeros((rows + 2 * padding) * line, np.uint16)
    source, target = maps.reshape(-1), patches.reshape(-1)
    read = written = np.uint64(0)
    for _ in range(count):
        for y in range(rows):
            start = np.uint64((y + padding) * line + padding * channels)
            for c in range(np.uint64(columns * channels)):
                canvas[start + c] = source[read + c]
            read += np.uint64(columns * channels)
        for i in range(patches.shape[1]):
            for j in range(patches.shape[2]):
                for y in range(size):
                    start = np.uint64((i * stride + y) * line + j * stride * channels)
                    for c in range(run):
                        target[written + c] = canvas[start + c]
                    written += run


@cached_jit()
def _paste(maps: Bits, patches: Bits, size: int, stride: int, padding: int) -> None:
    count, rows, columns, channels = maps.shape
    line, run = (columns + 2 * padding) * channels, np.uint64(size * channels)
    canvas = np.empty((rows + 2 * padding) * line, np.float32)
    source, target = patches.reshape(-1), maps.reshape(-1)
    read = written = np.uint64(0)
    for _ in range(count):
        canvas[:] = 0
        for i in range(patches.shape[1]):
            for j in range(patches.shape[2]):
                for y in range(size):
                    start = np.uint64((i * stride + y) * line + j * stride * channels)
                    for c in range(run):
                        canvas[start + c] += widened(source[read + c])
                    read += run
        for y in range(rows):
            start = np.uint64((y + padding) * line + padding * channels)
            for c in range(np.uint64(columns * channels)):
                target[written + c] = rounded(canvas[start + c])
            written += np.uint64(columns * channels)
