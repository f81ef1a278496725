"""InfoNCE's sums for narrow float32 codes, as vectorised loops over the negatives.

Codes are subtracted directly, so the result is accurate however widely they are spread. See
:mod:`blockid.losses._tiles` for the notation.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from blockid.jit import cached_jit

__all__ = ["contrast_sums"]

Floats = NDArray[np.float32]

# Sums may be reordered, but a NaN must survive, so that divergence is noticed.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}}
_FAR = np.float32(3e38)
_LEAST_EXPONENT = np.float32(-75)  # subnormal numbers are slow on many CPUs
# Taylor's series of 2^x, highest power first: within float32 rounding for |x| <= 1/2.
_SERIES = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(6, -1, -1))


@intrinsic
def _float_from_bits(typing_context: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), emit


@cached_jit(inline="always", **_OPTIONS)
def _exp2(x: np.float32) -> np.float32:
    """2^x for x <= 0, in arithmetic that vectorises, which the C library's does not."""
    x = _LEAST_EXPONENT if x < _LEAST_EXPONENT else x
    whole = np.rint(x)
    value = np.float32(0)
    for coefficient in _SERIES:
        value = value * (x - whole) + coefficient
    return value * _float_from_bits(np.int32((np.int32(whole) + 127) << 23))


@cached_jit(error_model="numpy", **_OPTIONS)
def contrast_sums(
    z: Floats, columns: Floats, positive: Floats, temperature: float, in_batch: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """The four parts of a ``Contrast``. The negatives, in and out, are columns: ``(d, M)``."""
    size, count = columns.shape
    losses, confusion = np.empty_like(positive), np.empty_like(positive)
    anchor_push, negative_push = np.empty_like(z), np.zeros_like(columns)
    row = np.empty(count, np.float32)  # one anchor's squared distances, then its weights
    bits = row.view(np.int32)  # non-negative floats are ordered as their bits are
    to_bits = np.float32(1 / (temperature * math.log(2)))

    for i in range(len(z)):
        row[:] = 0
        for k in range(size):
            anchor, column = z[i, k], columns[k]
            for j in range(count):
                row[j] += (anchor - column[j]) * (anchor - column[j])
        if in_batch:
            row[i] = _FAR
        least = bits[0]
        for j in range(count):
            least = min(least, bits[j])
        nearest = min(positive[i], _float_from_bits(least))

        mass = np.float32(0)
        for j in range(count):
            weight = _exp2((nearest - row[j]) * to_bits)
            row[j] = weight
            mass += weight
        shift = (np.float64(positive[i]) - nearest) / temperature
        share = np.float32(1 / (mass + math.exp(-shift)))
        losses[i] = shift + math.log1p(mass + math.expm1(-shift))
        confusion[i] = mass * share

        for k in range(size):
            anchor, column, push = z[i, k], columns[k], negative_push[k]
            total = np.float32(0)
            for j in range(count):
                force = row[j] * (anchor - column[j])
                total += force
                push[j] -= force * share
            anchor_push[i, k] = total * share
    return losses, confusion, anchor_push, negative_push
