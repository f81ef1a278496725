"""Replaying a training step as a CUDA graph, which removes Python from the loop."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from blockid.errors import MachineWarning
from blockid.training import sharing

__all__ = ["GraphedStep", "Step", "new_graph"]

#: One whole optimisation step. It returns its loss terms by name, as tensors on the device.
Step = Callable[[], dict[str, Tensor]]

# Libraries allocate workspaces, compile kernels and check themselves during their first calls.
_EAGER_STEPS = 3


class GraphedStep:
    """Run the first steps as they are, then capture one and replay it.

    The eager steps double as a check: if the last of them makes the host wait for the device, the
    step cannot be captured, and it stays eager with a warning. Call it inside
    :func:`blockid.training.sharing.turn`.
    """

    def __init__(self, step: Step, generator: torch.Generator) -> None:
        self._step = step
        self._generator = generator
        self._calls = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._terms: dict[str, Tensor] = {}

    def __call__(self, repeats: int) -> dict[str, Tensor]:
        """Take ``repeats`` steps, wait for them, and return the terms of the last."""
        for _ in range(repeats):
            self._calls += 1
            if self._graph is not None:
                self._graph.replay()
            elif self._calls == _EAGER_STEPS:
                self._check_and_capture()
            else:
                self._terms = self._step()
        done = torch.cuda.current_stream().record_event()
        with sharing.released():
            done.synchronize()
        return self._terms

    def _check_and_capture(self) -> None:
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                terms = self._step()
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        self._terms = terms
        waits = [w for w in caught if "called a synchronizing" in str(w.message)]
        if waits:
            _warn_eager(f"it waits for the GPU at {waits[0].filename}:{waits[0].lineno}")
            return
        graph = new_graph(self._generator)
        try:
            # This first frees the memory that the eager steps left cached, which a graph cannot
            # use. Other threads may be waiting on their own events, which the default mode forbids.
            stream = torch.cuda.current_stream()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                replayed = self._step()
        except RuntimeError as error:
            _warn_eager(f"its capture failed: {error}")
            return
        for name, value in terms.items():
            replayed[name].copy_(value)  # capturing computes nothing
        self._graph, self._terms = graph, replayed


def new_graph(generator: torch.Generator) -> torch.cuda.CUDAGraph:
    """An empty graph whose every replay takes fresh draws from ``generator``."""
    graph = torch.cuda.CUDAGraph()
    if torch.__version__ < "2.14":  # later versions find it themselves, and complain of the call
        graph.register_generator_state(generator)
    return graph


def _warn_eager(reason: str) -> None:
    message = f"The step runs without a CUDA graph, more slowly; {reason}."
    warnings.warn(message, MachineWarning, stacklevel=3)
