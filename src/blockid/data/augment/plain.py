"""Apply a plan with ordinary tensor operations: the reference for the fused kernels.

The arithmetic is torchvision's for float tensors, with the anti-aliased bicubic filter that it
shares with Pillow. The paper's code works on Pillow images, and so rounds to 8 bits after each
step; we do not round.
"""

from __future__ import annotations

import torch
from torch import Tensor

from blockid.data.augment import plan as p

__all__ = ["apply_plan"]


def apply_plan(images: Tensor, plan: Tensor, size: int, recipe: p.Augmentations) -> Tensor:
    """Turn uint8 ``images`` ``(n, 3, s, s)`` into floats ``(n, 3, size, size)`` in [0, 1]."""
    with torch.autocast("cuda" if images.is_cuda else "cpu", enabled=False):
        x = images.float() / 255
        column = plan.T[:, :, None, None, None]  # broadcasts against the images
        if recipe.rotation:
            upright = x
            for turns in (1, 2, 3):
                x = torch.where(column[p.TURNS] == turns, upright.rot90(turns, (2, 3)), x)
        if recipe.min_area is not None or size != x.shape[-1]:
            down = _resampler(plan[:, p.TOP], plan[:, p.HEIGHT], x.shape[-1], size)
            across = _resampler(plan[:, p.LEFT], plan[:, p.WIDTH], x.shape[-1], size)
            x = (down[:, None] @ x @ across.mT[:, None]).clamp(0, 1)
            x = torch.where(column[p.FLIP] == 1, x.flip(3), x)
        if recipe.colour:
            for place in range(4):
                for step, adjust in enumerate((_brightness, _contrast, _saturation, _hue)):
                    adjusted = adjust(x, column[p.AMOUNTS + step]).clamp(0, 1)
                    x = torch.where(column[p.PLACES + step] == place, adjusted, x)
            x = torch.where(column[p.GREY] == 1, _grey(x), x)
        return x


def _resampler(start: Tensor, length: Tensor, side: int, size: int) -> Tensor:
    """Matrices ``(n, size, side)`` that resize ``length`` pixels from ``start`` to ``size``."""
    start, length = start[:, None, None], length[:, None, None]
    scale = length / size
    centre = (torch.arange(size, device=start.device)[:, None] + 0.5) * scale
    source = torch.arange(side, device=start.device) + 0.5 - start
    t = (source - centre).abs() / scale.clamp(min=1)
    weights = torch.where(t < 1, (1.5 * t - 2.5) * t * t + 1, ((2.5 - 0.5 * t) * t - 4) * t + 2)
    weights = weights * ((t < 2) & (source > 0) & (source < length))
    return weights / weights.sum(2, keepdim=True)


def _grey(x: Tensor) -> Tensor:
    red, green, blue = x.split(1, dim=1)
    return p.LUMA[0] * red + p.LUMA[1] * green + p.LUMA[2] * blue


def _brightness(x: Tensor, factor: Tensor) -> Tensor:
    return factor * x


def _contrast(x: Tensor, factor: Tensor) -> Tensor:
    return factor * x + (1 - factor) * _grey(x).mean((2, 3), keepdim=True)


def _saturation(x: Tensor, factor: Tensor) -> Tensor:
    return factor * x + (1 - factor) * _grey(x)


def _hue(x: Tensor, shift: Tensor) -> Tensor:
    """Add ``shift`` turns to the HSV hue, which is measured here in sixths of a turn."""
    red, green, blue = x.split(1, dim=1)
    value = x.amax(1, keepdim=True)
    chroma = value - x.amin(1, keepdim=True)
    others = torch.where(green == value, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = torch.where(red == value, green - blue, others) / chroma.clamp(min=1e-12) + 6 * shift
    k = torch.cat([hue + 5, hue + 3, hue + 1], dim=1) % 6
    return value - chroma * torch.minimum(k, 4 - k).clamp(0, 1)
