"""bfloat16 in compiled code, and one tile of a matrix product in AVX512-BF16's registers.

The instruction ``vdpbf16ps`` multiplies pairs of bfloat16 numbers and adds them to float32 sums.
No compiler emits it for plain loops, so the tile is written in LLVM's own language. A *word* is
such a pair, held as one ``uint32``.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

__all__ = ["LANES", "ROWS", "is_fastest", "rounded", "tile", "widened"]

#: A tile has this many rows, and two or three vectors of this many columns: up to 24 registers.
ROWS, LANES = 8, 16

# llvmlite has no bfloat16, but LLVM takes these instructions' arguments as integers too.
_SUMS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ROUNDED, _MASK = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(ir.IntType(1), LANES)


@njit(inline="always")  # type: ignore[untyped-decorator]
def widened(half: np.uint16) -> np.float32:
    """The number that a bfloat16's bits stand for."""
    return np.uint32(half << 16).view(np.float32)


@njit(inline="always")  # type: ignore[untyped-decorator]
def rounded(value: np.float32) -> np.uint16:
    """The bits of the nearest bfloat16, with ties to even."""
    word = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(word + 0x7FFF + ((word >> 16) & 1)) >> 16)


@functools.cache
def is_fastest() -> bool:
    """Whether numba may use the instruction, and there is no matrix unit to outrun it."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return "+avx512bf16" in features and "+amx-bf16" not in features


@intrinsic  # type: ignore[untyped-decorator]
def tile(
    _: Any, vectors: Any, a: Any, b: Any, out: Any, starts: Any, steps: Any, columns: Any
) -> Any:
    """``out[r, c] = Σ a[i + r · a_row + k · a_step] · b[j + k · b_step + c]``, without checks.

    The sum is over ``k < depth`` and the rows ``(i, j)`` of ``starts``, where ``steps`` is
    ``(depth, a_row, a_step, b_step, out_row)``. The arrays are flat. A float32 ``out`` is added
    to. One of ``uint16`` gets the first ``columns`` of the result, rounded to bfloat16.
    """
    if not isinstance(vectors, types.IntegerLiteral):
        return None
    cells = [(r, v) for r in range(ROWS) for v in range(vectors.literal_value)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = zip(signature.args[1:5], values[1:5], strict=True)
        left, right, target, pairs = (context.make_array(t)(context, builder, v) for t, v in arrays)
        depth, a_row, a_step, b_step, out_row = cgutils.unpack_tuple(builder, values[5])
        number = depth.type

        def at(pointer: Any, count: Any, step: Any, kind: Any = None) -> Any:
            count, step = (number(n) if isinstance(n, int) else n for n in (count, step))
            moved = builder.gep(pointer, [builder.mul(count, step)])
            return builder.bitcast(moved, kind.as_pointer()) if kind else moved

        def call(name: str, result: Any, *inputs: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in inputs])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), inputs)

        sums = {cell: cgutils.alloca_once_value(builder, _SUMS(None)) for cell in cells}
        with cgutils.for_range(builder, builder.extract_value(pairs.shape, 0)) as term:
            pair = at(pairs.data, term.index, 2)
            first = at(left.data, builder.load(pair), 1)
            second = at(right.data, builder.load(at(pair, 1, 1)), 1)
            with cgutils.for_range(builder, depth) as k:
                line = at(second, k.index, b_step)
                for r, v in cells:
                    word = builder.load(at(at(first, k.index, a_step), r, a_row))
                    one = builder.insert_element(_WORDS(None), word, number(0))
                    spread = builder.shuffle_vector(one, one, _WORDS(None))
                    words = builder.load(at(line, v, LANES, _WORDS), align=4)
                    factors = builder.load(sums[r, v]), spread, words
                    total = call("llvm.x86.avx512bf16.dpbf16ps.512", _SUMS, *factors)
                    builder.store(total, sums[r, v])

        for r, v in cells:
            total, row = builder.load(sums[r, v]), at(target.data, r, out_row)
            if out.dtype == types.float32:
                place = at(row, v, LANES, _SUMS)
                builder.store(builder.fadd(total, builder.load(place, align=4)), place, align=4)
                continue
            bits = builder.sub(builder.shl(number(1), values[6]), number(1))
            mask = builder.trunc(builder.lshr(bits, number(v * LANES)), ir.IntType(LANES))
            rounded = call("llvm.x86.avx512bf16.cvtneps2bf16.512", _ROUNDED, total)
            where = at(row, v, LANES, _ROUNDED), ir.IntType(32)(2), builder.bitcast(mask, _MASK)
            call("llvm.masked.store.v16i16.p0", ir.VoidType(), rounded, *where)

    return types.void(vectors, a, b, out, starts, steps, columns), generate
