"""Apply a plan on the CPU, one image at a time so that every step works in cache.

Each inner loop runs over contiguous float32 values without branches, so that it vectorises. That
is why resampling blends whole rows in both directions, with a transposition in between.
"""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import torch
from numpy import float32 as f32
from numpy.typing import NDArray
from torch import Tensor

from blockid.data.augment import plan as p
from blockid.jit import cached_jit

__all__ = ["apply_plan"]

Array = NDArray[Any]
_OPTIONS = {"fastmath": True, "error_model": "numpy"}
# Only the entry point is called from Python; wrappers for the rest would slow the compilation.
_compiled = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)


def apply_plan(
    images: Array, rows: Tensor, plan: Tensor, size: int, affine: Tensor, recipe: p.Augmentations
) -> Tensor:
    """Augment ``images[rows]``, scale and shift by ``affine`` ``(2, 3)``; channels come last."""
    # NumPy asks for huge pages; faulting in small ones would take as long as the arithmetic.
    out = torch.from_numpy(np.empty((len(rows), size, size, 3), np.float32))
    resample = recipe.min_area is not None or size != images.shape[-1]
    flat = images.reshape(len(images), 3, -1).view()
    flat.flags.writeable = False  # one compiled signature serves maps and arrays alike

    def work(rows: Tensor, plan: Tensor, out: Tensor) -> None:
        views = out.flatten(1).numpy()
        _augment(flat, rows.numpy(), plan.numpy(), affine.numpy(), resample, views)

    threads = min(torch.get_num_threads(), len(rows) // 32)
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, rows.chunk(threads), plan.chunk(threads), out.chunk(threads)))
    else:
        work(rows, plan, out)
    return out.permute(0, 3, 1, 2)


@cached_jit(**_OPTIONS)
def _augment(
    images: Array, rows: Array, plan: Array, affine: Array, resample: bool, out: Array
) -> None:
    side, size = round(math.sqrt(images.shape[2])), round(math.sqrt(out.shape[1] // 3))
    taps = 4 * ((side + size - 1) // size)
    crop = np.zeros((side + taps, side), np.float32)
    columns = np.zeros((size, side), np.float32)
    lines = np.zeros((side + taps, size), np.float32)
    first = np.zeros((2, size), np.int64)
    weights = np.zeros((2, taps, size), np.float32)
    planes = np.zeros((3, size, size), np.float32)
    pixels = planes.reshape((3, size * size))
    red, green, blue = pixels[0], pixels[1], pixels[2]

    for i in range(len(rows)):
        image, step = images[rows[i]], plan[i]
        origin, down, across = _window(step, side)
        height, width = int(step[p.HEIGHT]), int(step[p.WIDTH])
        if resample:
            taps_across = _filter(width, first[0], weights[0])
            taps_down = _filter(height, first[1], weights[1])
        for c in range(3):
            if resample:
                _read(image[c], origin, across, down, width, height, crop)
                _blend(crop, first[0], weights[0], taps_across, height, columns)
                _transpose(columns, height, lines)
                _blend(lines, first[1], weights[1], taps_down, size, planes[c])
            else:
                _read(image[c], origin, down, across, side, side, planes[c])
            _rescale(pixels[c], f32(1 / 255), f32(0))
        _distort(red, green, blue, step)
        _write(red, green, blue, affine, out[i])


@_compiled
def _window(step: Array, side: int) -> tuple[int, int, int]:
    """Where the turned, cropped and flipped view starts in the image, and its two strides."""
    origin, down, across = 0, side, 1
    for _ in range(int(step[p.TURNS])):
        origin, down, across = origin + (side - 1) * across, -across, down
    origin += int(step[p.TOP]) * down + int(step[p.LEFT]) * across
    if step[p.FLIP]:
        origin, across = origin + (int(step[p.WIDTH]) - 1) * across, -across
    return origin, down, across


@_compiled
def _read(
    plane: Array, origin: int, outer: int, inner: int, count: int, length: int, out: Array
) -> None:
    # Unsigned indices spare numba's test for negative ones.
    for i in range(count):
        start = origin + i * outer
        for j in range(length):
            out[i, j] = plane[np.uint64(start + j * inner)]


@_compiled
def _filter(length: int, first: Array, weights: Array) -> int:
    """Fill in each output pixel's first source pixel and weights; return how many taps are used."""
    size = len(first)
    scale = f32(length / size)
    spread = max(scale, f32(1))
    taps = 4 * ((length + size - 1) // size)
    total = np.zeros(size, np.float32)
    for o in range(size):
        first[o] = max(int((o + 0.5) * scale - 2 * spread + 0.5), 0)
    for tap in range(taps):
        for o in range(size):
            source = f32(first[o] + tap) + f32(0.5)
            t = abs(source - (f32(o) + f32(0.5)) * scale) / spread
            near = (f32(1.5) * t - f32(2.5)) * t * t + f32(1)
            far = ((f32(2.5) - f32(0.5) * t) * t - f32(4)) * t + f32(2)
            weight = near if t < f32(1) else far
            weights[tap, o] = weight if (t < f32(2)) & (source < f32(length)) else f32(0)
            total[o] += weights[tap, o]
    for tap in range(taps):
        for o in range(size):
            weights[tap, o] /= total[o]
    return taps


@_compiled
def _blend(lines: Array, first: Array, weights: Array, taps: int, length: int, out: Array) -> None:
    """Make each line of ``out`` a weighted sum of consecutive ``lines``, four at a time."""
    for tap in range(0, taps, 4):
        keep = f32(tap > 0)
        for o in range(len(first)):
            k = first[o] + tap
            a, b = weights[tap, o], weights[tap + 1, o]
            c, d = weights[tap + 2, o], weights[tap + 3, o]
            for j in range(length):
                blend = a * lines[k, j] + b * lines[k + 1, j]
                blend += c * lines[k + 2, j] + d * lines[k + 3, j]
                out[o, j] = keep * out[o, j] + blend


@_compiled
def _transpose(source: Array, count: int, out: Array) -> None:
    for i in range(count):
        for j in range(out.shape[1]):
            out[i, j] = source[j, i]


@_compiled
def _clip(x: f32) -> f32:
    return min(max(x, f32(0)), f32(1))


@_compiled
def _grey(r: f32, g: f32, b: f32) -> f32:
    return f32(p.LUMA[0]) * r + f32(p.LUMA[1]) * g + f32(p.LUMA[2]) * b


@_compiled
def _rescale(plane: Array, factor: f32, offset: f32) -> None:
    for j in range(len(plane)):
        plane[j] = _clip(factor * plane[j] + offset)


@_compiled
def _distort(red: Array, green: Array, blue: Array, step: Array) -> None:
    for place in range(4):
        for kind in range(4):
            if step[p.PLACES + kind] != place:
                continue
            amount = step[p.AMOUNTS + kind]
            if kind == p.SATURATION:
                _saturate(red, green, blue, amount)
            elif kind == p.HUE:
                _shift_hue(red, green, blue, amount)
            else:
                mean = _mean_grey(red, green, blue) if kind == p.CONTRAST else f32(0)
                for plane in (red, green, blue):
                    _rescale(plane, amount, (f32(1) - amount) * mean)
    if step[p.GREY]:
        _saturate(red, green, blue, f32(0))


@_compiled
def _mean_grey(red: Array, green: Array, blue: Array) -> f32:
    total = f32(0)
    for j in range(len(red)):
        total += _grey(red[j], green[j], blue[j])
    return total / f32(len(red))


@_compiled
def _saturate(red: Array, green: Array, blue: Array, factor: f32) -> None:
    for j in range(len(red)):
        r, g, b = red[j], green[j], blue[j]
        grey = (f32(1) - factor) * _grey(r, g, b)
        red[j] = _clip(factor * r + grey)
        green[j] = _clip(factor * g + grey)
        blue[j] = _clip(factor * b + grey)


@_compiled
def _ramp(k: f32) -> f32:
    k -= f32(6) * np.floor(k * f32(1 / 6))
    return _clip(min(k, f32(4) - k))


@_compiled
def _shift_hue(red: Array, green: Array, blue: Array, shift: f32) -> None:
    for j in range(len(red)):
        r, g, b = red[j], green[j], blue[j]
        value = max(r, max(g, b))
        chroma = value - min(r, min(g, b))
        others = b - r + f32(2) * chroma if g == value else r - g + f32(4) * chroma
        hue = (g - b if r == value else others) / max(chroma, f32(1e-12)) + f32(6) * shift
        red[j] = value - chroma * _ramp(hue + f32(5))
        green[j] = value - chroma * _ramp(hue + f32(3))
        blue[j] = value - chroma * _ramp(hue + f32(1))


@_compiled
def _write(red: Array, green: Array, blue: Array, affine: Array, out: Array) -> None:
    scale_r, scale_g, scale_b = affine[0, 0], affine[0, 1], affine[0, 2]
    shift_r, shift_g, shift_b = affine[1, 0], affine[1, 1], affine[1, 2]
    for j in range(len(red)):
        out[3 * j] = scale_r * red[j] + shift_r
        out[3 * j + 1] = scale_g * green[j] + shift_g
        out[3 * j + 2] = scale_b * blue[j] + shift_b
