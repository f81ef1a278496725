"""What every loss asks of its arguments. Only shapes are inspected, so a GPU never waits."""

import math

import torch
from torch import Tensor

from blockid.devices import full_precision
from blockid.errors import UserError

__all__ = ["check_pairs", "check_temperature", "full_precision", "promote"]


def check_pairs(z: Tensor, z_tilde: Tensor, *, at_least: int) -> None:
    """Refuse codes that are not two ``(K, d)`` tensors with ``K >= at_least``."""
    if z.ndim != 2 or z.shape != z_tilde.shape or z.shape[1] == 0:
        raise UserError(
            "z and z_tilde must both have shape (pairs, code size), with one row for each pair; "
            f"got {tuple(z.shape)} and {tuple(z_tilde.shape)}"
        )
    if len(z) < at_least:
        raise UserError(
            f"a batch of {len(z)} is too small for this loss; give it {at_least} or more pairs"
        )


def check_temperature(temperature: float | Tensor) -> None:
    """Refuse a number that is not positive and finite, or a tensor of several values."""
    if isinstance(temperature, Tensor):
        if temperature.ndim != 0:
            raise UserError(f"temperature must be a scalar, got shape {tuple(temperature.shape)}")
    elif not 0 < temperature < math.inf:
        raise UserError(f"temperature must be positive and finite, got {temperature}")


def promote(*codes: Tensor) -> list[Tensor]:
    """Cast to one type: float64 if any of the codes has it, otherwise float32."""
    double = any(code.dtype == torch.float64 for code in codes)
    return [code.to(torch.float64 if double else torch.float32) for code in codes]
