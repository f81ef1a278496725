"""Make and apply a plan with Triton: one kernel for the plan, and one or two for the images.

Contrast blends with the image's mean grey, which no single tile knows. So the first image kernel
gathers, resamples and runs the colour steps up to contrast, and leaves each tile's sum; the second
runs the rest. Without colour distortion the first kernel finishes the job.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs

import torch
import triton
import triton.language as tl
from torch import Tensor

from blockid.data.augment import plan as p

__all__ = ["apply_plan", "make_plan"]

# A kernel may read only those globals that are marked as constants.
TURNS, TOP, LEFT, FLIP, GREY = map(tl.constexpr, (p.TURNS, p.TOP, p.LEFT, p.FLIP, p.GREY))
HEIGHT, WIDTH, COLUMNS = map(tl.constexpr, (p.HEIGHT, p.WIDTH, p.COLUMNS))
AMOUNTS, PLACES, ATTEMPTS = map(tl.constexpr, (p.AMOUNTS, p.PLACES, p.ATTEMPTS))
BRIGHTNESS, CONTRAST = map(tl.constexpr, (p.BRIGHTNESS, p.CONTRAST))
SATURATION, HUE = map(tl.constexpr, (p.SATURATION, p.HUE))
U_AREA, U_RATIO, U_TURNS = map(tl.constexpr, (p.U_AREA, p.U_RATIO, p.U_TURNS))
U_TOP, U_LEFT, U_FLIP = map(tl.constexpr, (p.U_TOP, p.U_LEFT, p.U_FLIP))
U_AMOUNTS, U_ORDER = map(tl.constexpr, (p.U_AMOUNTS, p.U_ORDER))
U_JITTER, U_GREY = map(tl.constexpr, (p.U_JITTER, p.U_GREY))
P_JITTER, P_GREY, LOG_RATIO = map(tl.constexpr, (p.P_JITTER, p.P_GREY, p.LOG_RATIO))
FACTOR_RANGE, HUE_RANGE = map(tl.constexpr, (p.FACTOR_RANGE, p.HUE_RANGE))
LUMA_R, LUMA_G, LUMA_B = map(tl.constexpr, p.LUMA)

_PLANS, _PIXELS = 128, 256  # per program


def make_plan(
    draws: Tensor, recipe: p.Augmentations, side: int, min_area: Tensor, paired: bool
) -> Tensor:
    """The same as :func:`.plan.make_plan`, in one launch."""
    n = draws.shape[1]
    plan = draws.new_empty(n, p.COLUMNS)
    with torch.cuda.device_of(draws):
        _plan_kernel[(triton.cdiv(n, _PLANS),)](
            draws,
            min_area,
            plan,
            n,
            n // 2 if paired else n,
            SIDE=side,
            ROTATION=recipe.rotation,
            CROP=recipe.min_area is not None,
            COLOUR=recipe.colour,
            BLOCK=_PLANS,
        )
    return plan


def apply_plan(
    images: Tensor,
    rows: Tensor,
    plan: Tensor,
    size: int,
    affine: Tensor,
    recipe: p.Augmentations,
    dtype: torch.dtype,
) -> Tensor:
    """Augment ``images[rows]``, scale and shift by ``affine`` ``(2, 3)``; channels come last."""
    n, side = len(rows), images.shape[-1]
    tiles = triton.cdiv(size * size, _PIXELS)
    resample = recipe.min_area is not None or size != side
    out = plan.new_empty((n, size, size, 3), dtype=dtype)
    partial = plan.new_empty((n, 3, size, size) if recipe.colour else 1)
    sums = plan.new_empty((n, tiles))
    with torch.cuda.device_of(images):
        _resample_kernel[(n, tiles)](
            images,
            rows,
            plan,
            affine,
            partial,
            sums,
            out,
            SIDE=side,
            SIZE=size,
            TAPS=max(4, triton.cdiv(4 * side, size)) if resample else 0,
            COLOUR=recipe.colour,
            TILES=tiles,
            BLOCK=_PIXELS,
        )
        if recipe.colour:
            _finish_kernel[(n, tiles)](
                partial,
                sums,
                plan,
                affine,
                out,
                SIZE=size,
                TILES=tiles,
                PADDED_TILES=max(2, triton.next_power_of_2(tiles)),
                BLOCK=_PIXELS,
            )
    return out.permute(0, 3, 1, 2)


@triton.jit
def _below(limit, draw):
    return tl.minimum(tl.floor(draw * limit), limit - 1.0)


@triton.jit(do_not_specialize=["n", "firsts"])
def _plan_kernel(
    draws,
    min_area,
    plan,
    n,
    firsts,
    SIDE: tl.constexpr,
    ROTATION: tl.constexpr,
    CROP: tl.constexpr,
    COLOUR: tl.constexpr,
    BLOCK: tl.constexpr,
):
    # Spare lanes repeat the last image, so nothing needs a mask.
    i = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), n - 1)
    u, row = draws + i, plan + i * COLUMNS
    zero = tl.zeros([BLOCK], tl.float32)

    turns = zero
    if ROTATION:
        second = i >= firsts
        turns = _below(4.0, tl.load(u + n * U_TURNS - tl.where(second, firsts, 0)))
        further = turns + 1.0 + _below(3.0, tl.load(u + n * U_TURNS))
        turns = tl.where(second, tl.where(further < 4.0, further, further - 4.0), turns)
    tl.store(row + TURNS, turns)

    height, width, flip = zero + SIDE, zero + SIDE, zero
    if CROP:
        least = tl.load(min_area)
        for later in tl.static_range(ATTEMPTS):  # backwards, so the first that fits wins
            attempt = u + n * (ATTEMPTS - 1 - later)
            area = least + (1.0 - least) * tl.load(attempt + n * U_AREA)
            ratio = tl.exp((2.0 * tl.load(attempt + n * U_RATIO) - 1.0) * LOG_RATIO)
            h = tl.floor(tl.sqrt(area / ratio) * SIDE + 0.5)
            w = tl.floor(tl.sqrt(area * ratio) * SIDE + 0.5)
            fits = (h >= 1.0) & (h <= SIDE) & (w >= 1.0) & (w <= SIDE)
            height, width = tl.where(fits, h, height), tl.where(fits, w, width)
        flip = tl.where(tl.load(u + n * U_FLIP) < 0.5, 1.0, 0.0)
    tl.store(row + TOP, _below(1.0 - height + SIDE, tl.load(u + n * U_TOP)))
    tl.store(row + LEFT, _below(1.0 - width + SIDE, tl.load(u + n * U_LEFT)))
    tl.store(row + HEIGHT, height)
    tl.store(row + WIDTH, width)
    tl.store(row + FLIP, flip)

    for step in tl.static_range(4):
        amount, place = zero, zero - 1.0
        if COLOUR:
            signed = 2.0 * tl.load(u + n * (U_AMOUNTS + step)) - 1.0
            amount = signed * HUE_RANGE if step == HUE else 1.0 + signed * FACTOR_RANGE
            key = tl.load(u + n * (U_ORDER + step))
            rank = zero
            for other in tl.static_range(4):
                rival = tl.load(u + n * (U_ORDER + other))
                rank += tl.where(rival <= key if other < step else rival < key, 1.0, 0.0)
            place = tl.where(tl.load(u + n * U_JITTER) < P_JITTER, rank, place)
        tl.store(row + AMOUNTS + step, amount)
        tl.store(row + PLACES + step, place)
    grey = zero
    if COLOUR:
        grey = tl.where(tl.load(u + n * U_GREY) < P_GREY, 1.0, 0.0)
    tl.store(row + GREY, grey)


@triton.jit
def _tap(o, length, tap, SIZE: tl.constexpr):
    """One source pixel of output pixel ``o``, and its bicubic weight before normalising."""
    scale = length * (1.0 / SIZE)
    spread = tl.maximum(scale, 1.0)
    centre = (o.to(tl.float32) + 0.5) * scale
    source = tl.maximum(tl.floor(centre - 2.0 * spread + 0.5), 0.0) + tap
    t = tl.abs(source + 0.5 - centre) * (1.0 / spread)
    weight = tl.where(t < 1.0, (1.5 * t - 2.5) * t * t + 1.0, ((2.5 - 0.5 * t) * t - 4.0) * t + 2.0)
    weight = tl.where((t < 2.0) & (source < length), weight, 0.0)
    return tl.minimum(source, length - 1.0).to(tl.int32), weight


@triton.jit
def _clip(x):
    return tl.minimum(tl.maximum(x, 0.0), 1.0)


@triton.jit
def _grey(r, g, b):
    return r * LUMA_R + g * LUMA_G + b * LUMA_B


@triton.jit
def _blend(r, g, b, factor, other):
    rest = (1.0 - factor) * other
    return _clip(factor * r + rest), _clip(factor * g + rest), _clip(factor * b + rest)


@triton.jit
def _ramp(k):
    k = k - 6.0 * tl.floor(k * (1.0 / 6.0))
    return _clip(tl.minimum(k, 4.0 - k))


@triton.jit
def _jitter(r, g, b, row, after, before):
    """Run the colour steps, other than contrast, whose places lie strictly between the two."""
    for place in tl.static_range(4):
        due = (after < place) & (before > place)
        if due & (tl.load(row + PLACES + BRIGHTNESS) == place):
            r, g, b = _blend(r, g, b, tl.load(row + AMOUNTS + BRIGHTNESS), 0.0)
        if due & (tl.load(row + PLACES + SATURATION) == place):
            r, g, b = _blend(r, g, b, tl.load(row + AMOUNTS + SATURATION), _grey(r, g, b))
        if due & (tl.load(row + PLACES + HUE) == place):
            r, g, b = _shift_hue(r, g, b, tl.load(row + AMOUNTS + HUE))
    return r, g, b


@triton.jit
def _shift_hue(r, g, b, shift):
    value = tl.maximum(r, tl.maximum(g, b))
    chroma = value - tl.minimum(r, tl.minimum(g, b))
    others = tl.where(g == value, b - r + 2.0 * chroma, r - g + 4.0 * chroma)
    hue = tl.where(r == value, g - b, others) / tl.maximum(chroma, 1e-12) + 6.0 * shift
    return (
        value - chroma * _ramp(hue + 5.0),
        value - chroma * _ramp(hue + 3.0),
        value - chroma * _ramp(hue + 1.0),
    )


@triton.jit
def _write(r, g, b, affine, target, live):
    tl.store(target, r * tl.load(affine) + tl.load(affine + 3), mask=live)
    tl.store(target + 1, g * tl.load(affine + 1) + tl.load(affine + 4), mask=live)
    tl.store(target + 2, b * tl.load(affine + 2) + tl.load(affine + 5), mask=live)


@triton.jit
def _resample_kernel(
    images,
    rows,
    plan,
    affine,
    partial,
    sums,
    out,
    SIDE: tl.constexpr,
    SIZE: tl.constexpr,
    TAPS: tl.constexpr,
    COLOUR: tl.constexpr,
    TILES: tl.constexpr,
    BLOCK: tl.constexpr,
):
    i, tile = tl.program_id(0).to(tl.int64), tl.program_id(1)
    row = plan + i * COLUMNS
    height, width = tl.load(row + HEIGHT), tl.load(row + WIDTH)

    # Where the turned and cropped view starts in the stored image, and its two strides.
    turns = tl.load(row + TURNS).to(tl.int32)
    odd, sign = turns % 2 == 1, tl.where(turns < 2, 1, -1)
    down, across = sign * tl.where(odd, -1, SIDE), sign * tl.where(odd, SIDE, 1)
    origin = (tl.maximum(-down, 0) + tl.maximum(-across, 0)) * (SIDE - 1)
    origin += tl.load(row + TOP).to(tl.int32) * down + tl.load(row + LEFT).to(tl.int32) * across
    image = images + tl.load(rows + i) * (3 * SIDE * SIDE) + origin

    # Neighbouring threads follow the stored image's rows, however it is turned.
    lane = tile * BLOCK + tl.arange(0, BLOCK)
    live = lane < SIZE * SIZE
    lane = tl.where(live, lane, 0)
    y, x = tl.where(odd, lane % SIZE, lane // SIZE), tl.where(odd, lane // SIZE, lane % SIZE)
    pixel = y * SIZE + tl.where(tl.load(row + FLIP) == 1.0, SIZE - 1 - x, x)

    if TAPS == 0:
        at = image + (y * down + x * across)
        r = tl.load(at).to(tl.float32)
        g = tl.load(at + SIDE * SIDE).to(tl.float32)
        b = tl.load(at + 2 * SIDE * SIDE).to(tl.float32)
        total = tl.full([BLOCK], 1.0, tl.float32)
    else:
        total = tl.zeros([BLOCK], tl.float32)
        r, g, b = total, total, total
        for tap_y in range(TAPS):
            source_y, weight_y = _tap(y, height, tap_y, SIZE)
            for tap_x in tl.static_range(TAPS):
                source_x, weight_x = _tap(x, width, tap_x, SIZE)
                at, weight = image + (source_y * down + source_x * across), weight_y * weight_x
                r += weight * tl.load(at).to(tl.float32)
                g += weight * tl.load(at + SIDE * SIDE).to(tl.float32)
                b += weight * tl.load(at + 2 * SIDE * SIDE).to(tl.float32)
                total += weight
    unit = 1.0 / (255.0 * total)
    r, g, b = _clip(r * unit), _clip(g * unit), _clip(b * unit)

    if COLOUR:
        r, g, b = _jitter(
            r, g, b, row, tl.full([], -1, tl.float32), tl.load(row + PLACES + CONTRAST)
        )
        tl.store(sums + i * TILES + tile, tl.sum(tl.where(live, _grey(r, g, b), 0.0), 0))
        target = partial + i * (3 * SIZE * SIZE) + pixel
        tl.store(target, r, mask=live)
        tl.store(target + SIZE * SIZE, g, mask=live)
        tl.store(target + 2 * SIZE * SIZE, b, mask=live)
    else:
        _write(r, g, b, affine, out + (i * (SIZE * SIZE) + pixel) * 3, live)


@triton.jit
def _finish_kernel(
    partial,
    sums,
    plan,
    affine,
    out,
    SIZE: tl.constexpr,
    TILES: tl.constexpr,
    PADDED_TILES: tl.constexpr,
    BLOCK: tl.constexpr,
):
    i = tl.program_id(0).to(tl.int64)
    row = plan + i * COLUMNS
    pixel = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    live = pixel < SIZE * SIZE
    source = partial + i * (3 * SIZE * SIZE) + pixel
    r = tl.load(source, mask=live, other=0.0)
    g = tl.load(source + SIZE * SIZE, mask=live, other=0.0)
    b = tl.load(source + 2 * SIZE * SIZE, mask=live, other=0.0)

    tiles = tl.arange(0, PADDED_TILES)
    mean = tl.sum(tl.load(sums + i * TILES + tiles, mask=tiles < TILES, other=0.0), 0) / (
        SIZE * SIZE
    )
    place = tl.load(row + PLACES + CONTRAST)
    r, g, b = _blend(r, g, b, tl.where(place < 0.0, 1.0, tl.load(row + AMOUNTS + CONTRAST)), mean)
    r, g, b = _jitter(r, g, b, row, place, tl.full([], 4, tl.float32))
    r, g, b = _blend(r, g, b, 1.0 - tl.load(row + GREY), _grey(r, g, b))
    _write(r, g, b, affine, out + (i * (SIZE * SIZE) + pixel) * 3, live)
