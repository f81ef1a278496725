"""The arithmetic that networks use on a device, and its name in a record."""

import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch

from blockid.config import Precision
from blockid.devices import resolve_device

__all__ = [
    "autocast",
    "describe",
    "network_dtype",
    "processor_name",
    "resolve_device",
    "tensor_float",
]


def network_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """bfloat16 where the hardware computes in it natively, otherwise float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and precision == "auto" else torch.float32


def autocast(device: torch.device, precision: Precision = "auto") -> AbstractContextManager[object]:
    """Run a network in :func:`network_dtype`. Losses and regressions belong outside."""
    if network_dtype(device, precision) == torch.float32:
        return nullcontext()
    # The cache of cast weights would outlive a CUDA graph's capture.
    return torch.autocast(device.type, dtype=torch.bfloat16, cache_enabled=False)


@contextmanager
def tensor_float(precision: Precision = "auto") -> Iterator[None]:
    """Let a GPU multiply float32 matrices on its tensor cores, at ten bits of mantissa."""
    before = torch.backends.cuda.matmul.allow_tf32
    torch.backends.cuda.matmul.allow_tf32 = precision == "auto"
    try:
        yield
    finally:
        torch.backends.cuda.matmul.allow_tf32 = before


def processor_name() -> str:
    """The CPU's model, or failing that its architecture."""
    if (cpuinfo := Path("/proc/cpuinfo")).is_file():
        for line in cpuinfo.read_text().splitlines():
            if "model name" in line:
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def describe(device: torch.device) -> str:
    """Name the hardware, for a record."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = processor_name()
    if device.type == "mps":
        return f"{name} (MPS)"
    threads = torch.get_num_threads()
    return f"{name}, {threads} thread{'s' * (threads > 1)}"
