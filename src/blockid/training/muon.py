"""Muon (Jordan et al., 2024): momentum, with each weight matrix's update made orthogonal.

``torch.optim.Muon`` takes neither convolutions nor a learning rate that lives on the device, and
our loop needs both.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

__all__ = ["Muon", "orthogonalise"]

# The published coefficients of the quintic iteration, which trade exactness for speed.
_A, _B, _C = 3.4445, -4.7750, 2.0315
_STEPS = 5


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring a matrix's singular values near one by Newton–Schulz steps, keeping its vectors."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(_STEPS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=_B, alpha=_C), x, beta=_A)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Nesterov momentum for weights with two or more axes.

    Updates are scaled to AdamW's usual size (Liu et al., 2025), so one learning rate serves both.

    Args:
        parameters: Matrices or convolution kernels.
        learning_rate: A scalar tensor on their device.
        weight_decay: Decoupled, as in AdamW.
        dtype: Precision of the orthogonalisation.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        learning_rate: Tensor,
        weight_decay: float = 0.0,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        settings = {"lr": learning_rate, "weight_decay": weight_decay, "momentum": 0.95}
        super().__init__(parameters, settings)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Update every weight that has a gradient."""
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            if not weights:
                continue
            for weight in weights:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - group["momentum"])
            directions = torch._foreach_lerp(gradients, momenta, group["momentum"])
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            for weight, direction in zip(weights, directions, strict=True):
                # With the input channels last, a channels-last kernel is a matrix without a copy.
                matrix = direction.movedim(1, -1).flatten(1).to(self._dtype)
                target = weight.movedim(1, -1)
                update = orthogonalise(matrix).reshape(target.shape)
                target.addcmul_(update, group["lr"], value=-0.2 * math.sqrt(max(matrix.shape)))
