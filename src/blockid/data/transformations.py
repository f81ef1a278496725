r"""Latent transformations: the second view of a scene shows it with some latents redrawn.

Each changed latent is redrawn from a normal with :math:`\sigma = 1`, centred on its old value and
truncated to [-1, 1]. Its children do not respond, so this is not a counterfactual.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blockid.data.cache import cached
from blockid.data.imageset import ImageSet
from blockid.errors import UserError

__all__ = ["Redraw", "render_partners"]


class Redraw:
    """Redraws ``columns`` of given rows of ``latents``, by inverting the distribution function."""

    def __init__(
        self, latents: NDArray[np.float32], columns: Sequence[int], device: torch.device
    ) -> None:
        z = torch.tensor(latents, dtype=torch.float32)
        # Outside the columns both bounds are zero, and so is the step that is drawn between them.
        changed = torch.zeros_like(z[0]).index_fill_(0, torch.tensor(list(columns)), 1)
        low, high = (changed * torch.erf((end - z) / math.sqrt(2)) for end in (-1, 1))
        self._table = torch.stack([z, low, high], dim=1).to(device)

    def __call__(self, rows: Tensor, generator: torch.Generator) -> Tensor:
        z, low, high = self._table[rows].unbind(1)
        draw = torch.rand(z.shape, generator=generator, device=z.device, dtype=z.dtype)
        return z.add(low.lerp(high, draw).erfinv_(), alpha=math.sqrt(2)).clamp_(-1, 1).contiguous()


def render_partners(
    images: ImageSet, columns: Sequence[int], partners: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Cached second views and their latents; row ``j`` is a partner of image ``j % n``."""
    renderer = images.renderer
    if renderer is None:
        raise UserError(
            f"Exact matching needs our renders of Causal3DIdent, not {images.label}: a second view "
            'in another style would give itself away. Use matching="nearest".'
        )
    rows = torch.arange(len(images)).repeat(partners)
    redraw = Redraw(images.factors, columns, torch.device("cpu"))
    scenes = hashlib.sha256(images.factors.tobytes() + images.classes.tobytes()).hexdigest()[:16]
    changed = "".join(map(str, sorted(columns)))

    pictures, latents, _, _ = cached(
        f"partners-{renderer.key}-{scenes}-columns{changed}",
        len(rows),
        lambda: renderer.scenes(
            np.tile(images.classes, partners),
            redraw(rows, torch.Generator().manual_seed(0)).numpy(),
        ),
    )
    return pictures, latents
