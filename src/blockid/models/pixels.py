"""An encoder's first layers for :mod:`.direct`, whose tiles three colours would not fill.

A 4×4 kernel of stride 2 is a 2×2 kernel on blocks of 2×2 pixels, whose 12 numbers nearly fill two
tiles' rows. The results equal PyTorch's up to rounding. No gradient reaches the images.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy import float32 as f32
from torch import Tensor

from blockid.jit import cached_jit
from blockid.models import direct
from blockid.models._bfloat import ROWS, rounded, widened
from blockid.models.patches import Bits, bits, empty_maps

__all__ = ["centred_conv2d", "sampled_linear", "suits"]


def suits(images: Tensor, second: Tensor) -> bool:
    """Whether these images suit a stem whose second layer, which has both widths, is ``second``."""
    if not images.is_cpu or images.dtype != torch.bfloat16 or images.requires_grad:
        return False
    _, channels, rows, columns = images.shape
    return channels == 3 and not (rows % 2 or columns % 2) and direct.suits(images, second)


def centred_conv2d(images: Tensor, weight: Tensor) -> Tensor:
    """``F.conv2d`` of size 4, stride 2 and padding 1, on each image less its mean colour."""
    count, _, rows, columns = images.shape
    blocks = empty_maps(count, 2 * ROWS, rows // 2 + 1, columns // 2 + 1)
    _cut(bits(images.movedim(1, -1).flatten(2)), bits(blocks.movedim(1, -1)))
    # (output, block's row, block's column, row in the block, its two pixels' colours)
    taps = weight.movedim(1, -1).reshape(-1, 2, 2, 2, 6).transpose(2, 3)
    return direct.conv2d(blocks, F.pad(taps, (0, ROWS - 6)).flatten(3).movedim(-1, 1), 1, 0)


def sampled_linear(images: Tensor, weight: Tensor) -> Tensor:
    """A linear map of the colours of ``images[:, :, 1::4, 1::4]``."""
    padded = empty_maps(len(images), ROWS, *images[:, :, 1::4, 1::4].shape[2:]).zero_()
    _sample(bits(images.movedim(1, -1)), bits(padded.movedim(1, -1)))
    return direct.conv2d(padded, F.pad(weight, (0, ROWS - 3))[..., None, None], 1, 0)


@cached_jit()
def _cut(images: Bits, blocks: Bits) -> None:
    """Each row of a block is copied as four words. The last, a neighbour's, meets zero weights."""
    count, rows, length = images.shape
    canvas, means = np.zeros((rows + 2, length + 8), np.uint16), np.empty(length, f32)
    source, target = canvas.view(np.uint32), blocks.view(np.uint32)
    for n in range(count):
        means[:] = 0
        for y in range(rows):
            for c in range(length):
                means[c] += widened(images[n, y, c])
        for colour in range(3):
            means[colour::3] = means[colour::3].mean() / rows
        for y in range(rows):
            for c in range(length):
                canvas[y + 1, c + 3] = rounded(widened(images[n, y, c]) - means[c])
        for y in range(rows + 2):
            for j in range(blocks.shape[2]):
                for word in range(4):
                    target[n, y // 2, j, y % 2 * 4 + word] = source[y, 3 * j + word]


@cached_jit()
def _sample(images: Bits, out: Bits) -> None:
    for n in range(len(out)):
        for i in range(out.shape[1]):
            line, target = images[n, 4 * i + 1, 1::4], out[n, i]
            for j in range(len(target)):
                for colour in range(3):
                    target[j, colour] = line[j, colour]
