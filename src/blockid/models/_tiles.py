"""Compiled changes of basis between feature maps and the points of :mod:`.winograd`.

Maps are ``(n, side, side, channels)``. They are cut into square tiles of blocks, a block being
``stride × stride`` pixels read as one long row of channels. ``matrix`` acts along both axes of each
tile. It is a tuple of rows, so that its shape is known to the compiler, which unrolls the sums.
"""

import numpy as np
from numpy.typing import NDArray

from blockid.jit import cached_jit

__all__ = ["Matrix", "gather", "spread"]

Matrix = tuple[tuple[np.float32, ...], ...]
Floats = NDArray[np.float32]


@cached_jit(fastmath=True)
def spread(
    maps: Floats, values: Floats, matrix: Matrix, tiles: int, step: int, stride: int, padding: int
) -> None:
    """Fill ``values`` ``(points, points, n · tiles², stride² · channels)`` from ``maps``."""
    count, side, _, channels = maps.shape
    length, width = len(matrix[0]), values.shape[3]
    tile = np.empty((length, length, width), np.float32)
    phases = tile.reshape(length, length, stride, stride, channels)
    half = np.empty((length, width), np.float32)
    for row in range(count * tiles * tiles):
        image = row // (tiles * tiles)
        top = row // tiles % tiles * step * stride - padding
        left = row % tiles * step * stride - padding
        for y in range(length * stride):
            i, a = divmod(y, stride)
            for x in range(length * stride):
                j, b = divmod(x, stride)
                if 0 <= top + y < side and 0 <= left + x < side:
                    for c in range(channels):
                        phases[i, j, a, b, c] = maps[image, top + y, left + x, c]
                else:
                    for c in range(channels):
                        phases[i, j, a, b, c] = 0
        for p in range(len(matrix)):
            weights = matrix[p]
            for j in range(length):
                for c in range(width):
                    total = np.float32(0)
                    for i in range(length):
                        total += weights[i] * tile[i, j, c]
                    half[j, c] = total
            for q in range(len(matrix)):
                weights = matrix[q]
                for c in range(width):
                    total = np.float32(0)
                    for j in range(length):
                        total += weights[j] * half[j, c]
                    values[p, q, row, c] = total


@cached_jit(fastmath=True)
def gather(
    maps: Floats, values: Floats, matrix: Matrix, tiles: int, step: int, stride: int, padding: int
) -> None:
    """Fill ``maps`` by the adjoint of :func:`spread`, whose matrix is here given transposed."""
    count, side, _, channels = maps.shape
    length, points, width = len(matrix), len(matrix[0]), values.shape[3]
    half = np.empty((length, points, width), np.float32)
    block = np.empty(width, np.float32)
    phases = block.reshape(stride, stride, channels)
    for row in range(count * tiles * tiles):
        image, place = divmod(row, tiles * tiles)
        top = place // tiles * step * stride - padding
        left = place % tiles * step * stride - padding
        if place == 0:
            maps[image] = 0
        for q in range(points):
            for i in range(length):
                weights = matrix[i]
                for c in range(width):
                    total = np.float32(0)
                    for p in range(points):
                        total += weights[p] * values[p, q, row, c]
                    half[i, q, c] = total
        for i in range(length):
            for j in range(length):
                weights = matrix[j]
                for c in range(width):
                    total = np.float32(0)
                    for q in range(points):
                        total += weights[q] * half[i, q, c]
                    block[c] = total
                for a in range(stride):
                    for b in range(stride):
                        y, x = top + i * stride + a, left + j * stride + b
                        if 0 <= y < side and 0 <= x < side:
                            for c in range(channels):
                                maps[image, y, x, c] += phases[a, b, c]
