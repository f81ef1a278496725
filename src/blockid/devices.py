"""The one choice of device, and what each can do. A GPU counts once it has computed something."""

import contextlib
import functools
import os
import threading
import warnings
from collections.abc import Iterator

import torch

from blockid.errors import MachineWarning, UserError

__all__ = ["full_precision", "is_limited", "parse_device", "resolve_device", "resolve_devices"]

_KINDS = ("cuda", "mps", "cpu")  # best first
_UNLIMITED = ("cuda", "cpu")
_FAULTS = (RuntimeError, torch.cuda.DeferredCudaCallError)
_CHOOSING = threading.Lock()
#: What ``auto`` has given up on, and has said so.
_passed_over: set[str] = set()


def parse_device(name: str | torch.device) -> torch.device:
    """Read ``cpu``, ``cuda``, ``cuda:N`` or ``mps``, whether or not this machine has it."""
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = None
    if device is None or device.type not in _KINDS:
        raise UserError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    return device


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """Turn ``auto``, ``cpu``, ``cuda``, ``cuda:N`` or ``mps`` into a device that works.

    ``auto`` takes the best one, and warns once about each GPU that it passes over. A device that is
    asked for by name and does not work is a :class:`~blockid.errors.UserError`. The variable
    ``BLOCKID_DEVICE`` names a device to use in place of ``auto``.
    """
    name = _instead_of_auto(name)
    with _CHOOSING:
        if name == "auto":
            return next(device for kind in _KINDS for device in _working(kind))
        device = parse_device(name)
        count, complaint = _survey(device.type)
        try:
            if (device.index or 0) >= count:
                raise RuntimeError(complaint or f"PyTorch finds {count} of that kind")
            return _try(_devices(device.type)[0] if device.index is None else device)
        except _FAULTS as error:
            raise UserError(
                f"The device {str(name)!r} is not available: {_first_line(error)}. "
                "Use the device 'auto' or 'cpu'."
            ) from error


def resolve_devices(name: str = "auto") -> list[torch.device]:
    """As :func:`resolve_device`, but ``auto`` and ``cuda`` give every CUDA device that works."""
    first = resolve_device(name)
    if first.type != "cuda" or _instead_of_auto(name) not in ("auto", "cuda"):
        return [first]
    with _CHOOSING:
        return list(_working("cuda")) or [first]


def is_limited(device: torch.device) -> bool:
    """Whether a device, like Apple's GPU, lacks double precision and a sound channels-last."""
    return device.type not in _UNLIMITED


def full_precision(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """Suspend autocast, which would round products to three digits."""
    if torch.amp.is_autocast_available(device.type):
        return torch.autocast(device.type, enabled=False)
    return contextlib.nullcontext()


def _instead_of_auto(name: str | torch.device) -> str | torch.device:
    return (os.environ.get("BLOCKID_DEVICE") or name) if name == "auto" else name


def _working(kind: str) -> Iterator[torch.device]:
    if complaint := _survey(kind)[1]:
        _pass_over(kind, complaint)
    for device in _devices(kind):
        if str(device) not in _passed_over:
            try:
                yield _try(device)
            except _FAULTS as error:
                _pass_over(str(device), _first_line(error))


@functools.cache
def _survey(kind: str) -> tuple[int, str]:
    """How many devices of this kind PyTorch finds, and if none, what it has to say about that."""
    if kind != "cuda":
        return int(kind != "mps" or torch.backends.mps.is_available()), ""
    with warnings.catch_warnings(record=True, action="always") as caught:
        # The count alone would include cards whose driver is too old for this PyTorch.
        if torch.cuda.is_available():
            return torch.cuda.device_count(), ""
    return 0, _first_line(caught[0].message) if caught else ""


def _devices(kind: str) -> list[torch.device]:
    """The devices that PyTorch finds, starting with the one that the caller has selected."""
    count = _survey(kind)[0]
    if kind != "cuda":
        return [torch.device(kind)] * count
    first = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    return [torch.device(kind, (first + index) % count) for index in range(count)]


@functools.cache  # only a success is kept, so a card that was full can be asked for again
def _try(device: torch.device) -> torch.device:
    """Run a kernel. PyTorch also lists cards that its build has no code for, or that are full."""
    if device.type != "cpu":
        with warnings.catch_warnings(action="ignore"):  # the error says the same in one line
            torch.ones(2, device=device).sum().item()
    return device


def _pass_over(name: str, reason: str) -> None:
    if name not in _passed_over:
        _passed_over.add(name)
        warnings.warn(f"Not using {name}: {reason}.", MachineWarning, stacklevel=2)


def _first_line(problem: object) -> str:
    line = str(problem).strip().partition("\n")[0]
    return line.partition(" (Triggered internally")[0].rstrip(".")
