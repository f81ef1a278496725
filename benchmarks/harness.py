"""Time a baseline and our version in one run, and keep the result.

A benchmark builds a :class:`Report`, adds rows to it and saves it::

    report = Report("info_nce", "InfoNCE", "Forward and backward at K = 6,144.")
    report.compare("broadcast", baseline=measure(slow), ours=measure(fast), target=20)
    report.limit("extra memory", ours=extra_memory(fast), unit="MB", at_most=1000)
    report.save()

The result is ``results/NAME.json``, or ``results/NAME-cuda.json`` from a GPU. It holds ``title``,
``method``, ``hardware``, ``command`` and ``rows``. Each row has ``case``, ``unit``, ``baseline``,
``ours``, ``ratio``, ``target`` (as text) and ``met``, with null wherever one does not apply.
"""

import argparse
import json
import os
import shlex
import statistics
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import psutil
import torch
from threadpoolctl import threadpool_limits

from blockid.errors import UserError
from blockid.training.device import processor_name, resolve_device

__all__ = ["Report", "extra_memory", "hardware", "measure", "parser", "timed"]

RESULTS = Path(__file__).parent / "results"
Device = str | torch.device
T = TypeVar("T")


def parser(description: str | None) -> argparse.ArgumentParser:
    """Start an argument parser whose ``--device`` is a GPU where there is one."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--device", default="auto", type=_device, help="cpu, cuda, mps or auto")
    return result


def _device(name: str) -> torch.device:
    try:
        return resolve_device(name)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def timed(function: Callable[[], T], device: Device = "cpu") -> tuple[float, T]:
    """Call ``function`` once; return the seconds it took and its result.

    On a CPU this is processor time with one thread, which other work on the machine barely
    changes. On a GPU it is wall time between two synchronisations.
    """
    device = torch.device(device)
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
        start = time.perf_counter()
        result = function()
        torch.accelerator.synchronize(device)
        return time.perf_counter() - start, result
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            start = time.process_time()
            result = function()
            return time.process_time() - start, result
    finally:
        torch.set_num_threads(threads)


def measure(
    function: Callable[[], object],
    device: Device = "cpu",
    *,
    repeats: int = 5,
    warmup: int = 1,
    calls: int = 1,
) -> float:
    """Median seconds a call, over ``repeats`` timings of ``calls`` consecutive calls each."""

    def block() -> None:
        for _ in range(calls):
            function()

    for _ in range(warmup):
        timed(function, device)
    return statistics.median(timed(block, device)[0] for _ in range(repeats)) / calls


def extra_memory(function: Callable[[], object], device: Device = "cpu") -> float:
    """Megabytes by which a call raises memory use at its peak.

    CUDA reports the peak exactly. Elsewhere resident memory is sampled every two milliseconds,
    so call this before other work leaves freed memory in the process for ``function`` to reuse.
    """
    device = torch.device(device)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        function()
        return (torch.cuda.max_memory_allocated(device) - before) / 1e6
    process, finished = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.002):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        timed(function, device)
    finally:
        finished.set()
        watcher.join()
    return float(max(samples) - samples[0]) / 1e6


def hardware(device: Device = "cpu") -> str:
    """Name the processor that does the work, and the PyTorch version."""
    device = torch.device(device)
    name = processor_name()
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    elif device.type != "cpu":
        name = f"{device.type} on {name}"
    else:
        name += f" ({torch.backends.cpu.get_cpu_capability()}, {os.cpu_count()} cores)"
    return f"{name}, PyTorch {torch.__version__}"


@dataclass
class Report:
    """The rows of one benchmark. ``method`` says in a few sentences what was measured and how."""

    name: str
    title: str
    method: str
    device: Device = "cpu"
    rows: list[dict[str, Any]] = field(default_factory=list)

    def compare(
        self,
        case: str,
        *,
        baseline: float,
        ours: float,
        target: float | None = None,
        unit: str = "s",
    ) -> None:
        """Add two costs. ``target`` is the least acceptable ratio of ``baseline`` to ``ours``."""
        ratio = baseline / ours
        goal = None if target is None else (f"≥ {target:g}×", ratio >= target)
        self._add(case, unit, baseline, ours, ratio, goal)

    def limit(
        self,
        case: str,
        *,
        ours: float,
        unit: str = "",
        at_most: float | None = None,
        at_least: float | None = None,
        baseline: float | None = None,
    ) -> None:
        """Add a figure that has no ratio, such as memory, an error or a rate, and its bound."""
        goal = None
        if at_most is not None:
            goal = f"≤ {at_most:g} {unit}".strip(), ours <= at_most
        elif at_least is not None:
            goal = f"≥ {at_least:g} {unit}".strip(), ours >= at_least
        self._add(case, unit, baseline, ours, None, goal)

    def _add(
        self,
        case: str,
        unit: str,
        baseline: float | None,
        ours: float,
        ratio: float | None,
        goal: tuple[str, bool] | None,
    ) -> None:
        figures = {"baseline": baseline, "ours": ours, "ratio": ratio}
        rounded = {key: None if x is None else float(f"{x:.4g}") for key, x in figures.items()}
        target, met = (None, None) if goal is None else (goal[0], bool(goal[1]))
        self.rows.append({"case": case, "unit": unit, **rounded, "target": target, "met": met})
        shown = ", ".join(f"{key} {x:g}" for key, x in rounded.items() if x is not None)
        verdict = "" if goal is None else f"; target {target}: {'met' if met else 'MISSED'}"
        print(f"{case} [{unit or '-'}]: {shown}{verdict}", flush=True)

    def save(self) -> Path:
        """Write the JSON file into ``results/``, or into ``BLOCKID_BENCHMARKS`` if that is set."""
        kind = torch.device(self.device).type
        folder = Path(os.environ.get("BLOCKID_BENCHMARKS", RESULTS))
        path = folder / (f"{self.name}.json" if kind == "cpu" else f"{self.name}-{kind}.json")
        content = {
            "title": self.title,
            "method": " ".join(self.method.split()),
            "hardware": hardware(self.device),
            "command": shlex.join(["python", "-m", f"benchmarks.{self.name}", *sys.argv[1:]]),
            "rows": self.rows,
        }
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        print(f"saved {path}")
        return path
