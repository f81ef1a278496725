"""Several runs in the threads of one process, taking turns.

A small network leaves most of a GPU idle, so runs on separate CUDA streams overlap well. PyTorch's
global generator and CUDA graph capture are not safe between threads, though. A run therefore holds
the *turn* while it calls PyTorch, and gives it up only to wait.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

__all__ = ["released", "turn"]

_TURN = threading.Lock()
_THREAD = threading.local()


@contextmanager
def turn(device: torch.device) -> Iterator[None]:
    """Hold the turn, on this thread's own CUDA stream. It may be nested."""
    if getattr(_THREAD, "holding", False):
        yield
        return
    with _TURN, ExitStack() as stack:
        _THREAD.holding = True
        stack.callback(setattr, _THREAD, "holding", False)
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
    if not getattr(_THREAD, "holding", False):
        yield
        return
    _THREAD.holding = False
    _TURN.release()
    try:
        yield
    finally:
        _TURN.acquire()
        _THREAD.holding = True
