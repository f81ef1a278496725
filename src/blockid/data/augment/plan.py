"""The parameters of the paper's augmentations (Appendix D), drawn for a whole batch at once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

__all__ = ["COLUMNS", "DRAWS", "Augmentations", "make_plan"]

# The columns of a plan. The four colour steps are brightness, contrast, saturation and hue: each
# has an amount, and a place in the order (0 to 3, or -1 if the image is not jittered).
TURNS, TOP, LEFT, HEIGHT, WIDTH, FLIP, GREY = range(7)
AMOUNTS, PLACES, COLUMNS = 7, 11, 15
BRIGHTNESS, CONTRAST, SATURATION, HUE = range(4)

# The rows of the uniform draws behind a plan. Like torchvision, a crop has ten attempts to fit.
ATTEMPTS = 10
U_AREA, U_RATIO, U_AMOUNTS, U_ORDER = 0, 10, 20, 24
U_TURNS, U_TOP, U_LEFT, U_FLIP, U_JITTER, U_GREY, DRAWS = range(28, 35)

LOG_RATIO = math.log(4 / 3)
P_JITTER, P_GREY = 0.8, 0.2
FACTOR_RANGE, HUE_RANGE = 0.8, 0.2
LUMA = (0.2989, 0.587, 0.114)


@dataclass(frozen=True)
class Augmentations:
    """Which steps run. They run in the order of these fields."""

    #: Turn by a multiple of 90°; the two views of a pair get different multiples.
    rotation: bool = False
    #: The least area fraction of a random crop, which includes a random flip; None for no crop.
    min_area: float | None = None
    #: Jitter the colours with probability 0.8, then drop them with probability 0.2.
    colour: bool = False


def make_plan(
    draws: Tensor, recipe: Augmentations, side: int, min_area: Tensor, paired: bool
) -> Tensor:
    """Turn uniform ``draws`` ``(DRAWS, n)`` into a plan ``(n, COLUMNS)`` for square images.

    If ``paired``, images ``i`` and ``i + n/2`` are two views of one scene.
    """
    plan = draws.new_zeros(COLUMNS, draws.shape[1])
    plan[HEIGHT : WIDTH + 1].fill_(side)
    plan[PLACES:].fill_(-1)
    if recipe.rotation:
        plan[TURNS] = _turns(draws[U_TURNS], paired)
    if recipe.min_area is not None:
        height, width = _crop_shape(draws, side, min_area)
        plan[HEIGHT], plan[WIDTH] = height, width
        plan[TOP] = _below(side - height + 1, draws[U_TOP])
        plan[LEFT] = _below(side - width + 1, draws[U_LEFT])
        plan[FLIP] = draws[U_FLIP] < 0.5
    if recipe.colour:
        signed = 2 * draws[U_AMOUNTS : U_AMOUNTS + 4] - 1
        plan[AMOUNTS : AMOUNTS + HUE] = 1 + FACTOR_RANGE * signed[:HUE]
        plan[AMOUNTS + HUE] = HUE_RANGE * signed[HUE]
        places = draws[U_ORDER : U_ORDER + 4].argsort(dim=0, stable=True).argsort(dim=0)
        plan[PLACES:] = torch.where(draws[U_JITTER] < P_JITTER, places, -1)
        plan[GREY] = draws[U_GREY] < P_GREY
    return plan.T.contiguous()


def _below(limit: Tensor | int, draw: Tensor) -> Tensor:
    """A uniform whole number in [0, limit)."""
    return (draw * limit).floor().clamp(max=limit - 1)


def _turns(draw: Tensor, paired: bool) -> Tensor:
    if not paired:
        return _below(4, draw)
    first, second = draw.chunk(2)
    turns = _below(4, first)
    return torch.cat([turns, (turns + 1 + _below(3, second)) % 4])


def _crop_shape(draws: Tensor, side: int, min_area: Tensor) -> tuple[Tensor, Tensor]:
    """The height and width of the first attempt that fits, or else of the whole image."""
    area = min_area + (1 - min_area) * draws[U_AREA : U_AREA + ATTEMPTS]
    ratio = torch.exp((2 * draws[U_RATIO : U_RATIO + ATTEMPTS] - 1) * LOG_RATIO)
    heights = (side * (area / ratio).sqrt() + 0.5).floor()
    widths = (side * (area * ratio).sqrt() + 0.5).floor()
    fits = (heights >= 1) & (heights <= side) & (widths >= 1) & (widths <= side)
    first = fits & (fits.cumsum(0) == 1)
    whole = side * ~fits.any(0)
    return torch.where(first, heights, 0).sum(0) + whole, torch.where(first, widths, 0).sum(
        0
    ) + whole
