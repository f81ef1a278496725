"""Colours: the generator's hue rule and the sRGB curve."""

import torch
from torch import Tensor

__all__ = ["hue_to_rgb", "to_srgb_bytes"]


def hue_to_rgb(raw: Tensor, saturation: float, *, wrap: bool = False) -> Tensor:
    """Linear RGB, shape ``(..., 3)``, of a raw hue latent $r$, which is $r/4$ turns at value 1.

    The 3DIdent generator passes negative hues to `colorsys.hsv_to_rgb`, which rounds the sector
    towards zero instead of down. With saturation $q$ the result is

    - $(1, 1 - q, 1 + q(1.5|r| - 1))$ for $r \\le -2/3$,
    - $(1, 1 - q + 1.5qr, 1 - q)$ for $|r| < 2/3$,
    - $(1 - q(1.5r - 1), 1, 1 - q)$ for $r \\ge 2/3$.

    The colour jumps at $r = -2/3$, and since a negative channel is clipped to zero, all fully
    saturated hues in $(-2/3, 0]$ are the same red. With ``wrap``, negative hues go round the
    colour wheel instead, which makes the map continuous and injective.

    >>> hue_to_rgb(torch.tensor(-0.5), 1.0).tolist()
    [1.0, 0.0, 0.0]
    >>> hue_to_rgb(torch.tensor(-0.5), 1.0, wrap=True).tolist()
    [1.0, 0.0, 0.75]
    """
    sector = 1.5 * raw
    if wrap:
        red = (2 - sector.abs()).clamp(max=1)
        green = sector.clamp(0, 1)
        blue = (-sector).clamp(0, 1)
    else:
        jumped = sector <= -1
        red = (2 - sector).clamp(max=1)
        green = torch.where(jumped, 0.0, sector.clamp(max=1))
        blue = torch.where(jumped, -sector, 0.0)
    pure = torch.stack([red, green, blue], dim=-1)
    return (1 - saturation + saturation * pure).clamp(min=0)


def to_srgb_bytes(linear: Tensor) -> Tensor:
    """Clip linear light to $[0, 1]$ and encode it as 8-bit sRGB."""
    linear = linear.clamp(0, 1)
    encoded = torch.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (255 * encoded).round().to(torch.uint8)
