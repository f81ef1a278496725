"""Optimisers and schedules whose step stays on the device."""

import math
from collections.abc import Callable, Iterable
from typing import Literal

import torch
from torch import Tensor

from blockid.training.muon import Muon

__all__ = ["adam", "adam_and_muon", "geometric_ramp", "learning_rate_schedule", "warm_up_and_decay"]


def adam(
    parameters: Iterable[Tensor],
    learning_rate: float | Tensor,
    betas: tuple[float, float] = (0.9, 0.999),
    weight_decay: float = 0.0,
    decoupled: bool = False,
) -> torch.optim.Adam:
    """Fused Adam that a CUDA graph can replay. ``decoupled`` weight decay makes it AdamW."""
    parameters = list(parameters)
    optimiser = torch.optim.Adam(
        parameters,
        learning_rate,
        betas,
        weight_decay=weight_decay,
        decoupled_weight_decay=decoupled,
        fused=True,  # unfused, it reads a scheduled rate back from the device for every parameter
        capturable=parameters[0].is_cuda,
    )
    optimiser.register_load_state_dict_post_hook(_follow_parameters)
    return optimiser


def _follow_parameters(optimiser: torch.optim.Optimizer) -> None:
    """Give loaded state its parameter's device and layout, as the fused kernels assume."""
    for parameter, state in optimiser.state.items():
        state["step"] = state["step"].to(parameter.device)
        for name in ("exp_avg", "exp_avg_sq"):
            state[name] = torch.empty_like(parameter).copy_(state[name])


def adam_and_muon(
    parameters: Iterable[Tensor],
    hidden: Iterable[Tensor],
    learning_rate: Tensor,
    weight_decay: float = 0.0,
    dtype: torch.dtype = torch.float32,
) -> dict[str, torch.optim.Optimizer]:
    """Muon for the matrices and kernels among ``hidden``, and AdamW for all other parameters."""
    matrices = [weight for weight in hidden if weight.ndim > 1]
    others = [p for p in parameters if all(p is not matrix for matrix in matrices)]
    chosen: dict[str, torch.optim.Optimizer] = {
        "adam": adam(others, learning_rate, weight_decay=weight_decay, decoupled=True)
    }
    if matrices:
        chosen["muon"] = Muon(matrices, learning_rate, weight_decay, dtype)
    return chosen


def warm_up_and_decay(peak: float, warm_up: float = 0.05) -> Callable[[float], float]:
    """Rise linearly to ``peak`` over the share ``warm_up`` of a run, then fall along a cosine."""

    def rate(progress: float) -> float:
        if progress < warm_up:
            return peak * progress / warm_up
        return peak * (1 + math.cos(math.pi * (progress - warm_up) / (1 - warm_up))) / 2

    return rate


def learning_rate_schedule(
    kind: Literal["constant", "cosine"], peak: float
) -> Callable[[float], float]:
    """The learning rate as a function of progress: ``peak``, or :func:`warm_up_and_decay`."""
    return warm_up_and_decay(peak) if kind == "cosine" else lambda _: peak


def geometric_ramp(
    first: float, last: float, end: float = 1.0, start: float = 0.0
) -> Callable[[float], float]:
    """Hold ``first`` until ``start``, move by equal ratios, and hold ``last`` from ``end``.

    >>> ramp = geometric_ramp(1, 4, end=0.75, start=0.25)
    >>> [ramp(progress) for progress in (0, 0.25, 0.5, 0.75, 1)]
    [1.0, 1.0, 2.0, 4.0, 4.0]
    """

    def value(progress: float) -> float:
        return first * math.pow(last / first, min(max(progress - start, 0) / (end - start), 1.0))

    return value
