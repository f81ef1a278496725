"""Where a training step's time goes, and how little it could take."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import harness

__all__ = ["arithmetic", "peak", "products_alone", "shares"]

_PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")
_PARTS = {
    "dense products": ("aten::mm", "aten::addmm"),
    "convolutions' products": ("aten::bmm", "convolution"),
    "convolutions' changes of basis": ("_Spread", "_Gather", "col2im", "im2col"),
    "Adam": ("adam",),
    "normalisation": ("norm",),
}


def peak(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second in a product of two large square matrices."""
    side = 1024 if device.type == "cpu" else 8192
    a, b = torch.randn(2, side, side, device=device).to(dtype)
    return 2 * side**3 / harness.measure(lambda: a @ b, device, repeats=9)


def arithmetic(step: Callable[[], object]) -> int:
    """The floating-point operations in the products and convolutions that ``step`` executes."""
    with FlopCounterMode(display=False) as counter:
        step()
    return counter.get_total_flops()


def products_alone(step: Callable[[], object]) -> Callable[[], None]:
    """Record the matrix products and convolutions of one step; the result repeats only those."""
    calls = []

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            if op.overloadpacket.__name__ in _PRODUCTS:
                calls.append((op, args, kwargs or {}))
            return op(*args, **kwargs or {})

    with Recorder():
        step()

    @torch.no_grad()
    def replay() -> None:
        for op, args, kwargs in calls:
            op(*args, **kwargs)

    return replay


def shares(step: Callable[[], object]) -> dict[str, float]:
    """The percentage of a step's processor time in each kind of operation."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        harness.timed(step)
    times: Counter[str] = Counter()
    for event in profile.key_averages():
        parts = (part for part, names in _PARTS.items() if any(n in event.key for n in names))
        times[next(parts, "everything else")] += event.self_cpu_time_total
    return {part: 100 * time / times.total() for part, time in times.most_common()}
