"""Several runs in the threads of one process, taking turns.

A small network leaves most of a GPU idle, so runs on separate CUDA streams overlap well. PyTorch's
global generator and CUDA graph capture are not safe between threads, though. A run therefore holds
the *turn* while it calls PyTorch, and gives it up only to wait.

The switches for TF32 are global too, and cuDNN's is on by default. They are off during a turn, so
that float32 means float32 in backward passes and probes, and the caller's between turns.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from blockid.training.device import tensor_float

__all__ = ["released", "turn"]

_TURN = threading.Lock()
_THREAD = threading.local()


@contextmanager
def turn(device: torch.device) -> Iterator[None]:
    """Hold the turn, on this thread's own CUDA stream. It may be nested."""
    if getattr(_THREAD, "held", None):
        yield
        return
    _take()
    with ExitStack() as stack:
        stack.callback(_give_up)
        if device.type == "cuda":
            streams = _THREAD.__dict__.setdefault("streams", {})
            if device not in streams:
                streams[device] = torch.cuda.Stream(device)
            streams[device].wait_stream(torch.cuda.current_stream(device))
            stack.enter_context(torch.cuda.device(device))
            stack.enter_context(torch.cuda.stream(streams[device]))
            stack.callback(streams[device].synchronize)
        yield


@contextmanager
def released() -> Iterator[None]:
    """Let other threads run during a wait, or during work that does not call PyTorch."""
    if not getattr(_THREAD, "held", None):
        yield
        return
    _give_up()
    try:
        yield
    finally:
        _take()


def _take() -> None:
    with ExitStack() as held:
        held.enter_context(_TURN)
        held.enter_context(tensor_float("float32"))
        _THREAD.held = held.pop_all()


def _give_up() -> None:
    if held := _THREAD.__dict__.pop("held", None):  # an interrupt can strike while it is released
        held.close()
