"""Checking a caller's arrays and sharing the pictures out among threads or GPU batches."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from blockid.devices import resolve_device
from blockid.errors import UserError
from blockid.render.mesh import Mesh
from blockid.render.scene import Scene

__all__ = ["as_numbers", "check_device", "check_indices", "check_size", "draw_groups"]

MAX_SIZE = 1024
CPU_BATCH = 512
#: Samples and triangles that one GPU batch may hold; each costs about 200 bytes at the peak.
GPU_ELEMENTS = 2**23


def as_numbers(name: str, values: ArrayLike | Tensor) -> NDArray[np.float64]:
    """Copy an array, tensor or nested list of finite numbers to the host."""
    if isinstance(values, Tensor):
        values = values.detach().cpu().double().numpy()
    try:
        numbers = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} must be a rectangular array of numbers") from error
    if not np.isfinite(numbers).all():
        raise UserError(f"{name} holds NaN or infinity; remove those rows")
    return numbers


def check_indices(name: str, values: NDArray[np.float64], count: int) -> None:
    """Require whole numbers from 0 to ``count - 1``."""
    wrong = (values != values.round()) | (values < 0) | (values >= count)
    if wrong.any():
        raise UserError(
            f"{name} must be whole numbers from 0 to {count - 1}, not {values[wrong][0]:g}"
        )


def check_size(size: int) -> int:
    """Require a usable image side."""
    if isinstance(size, bool) or not isinstance(size, Integral) or not 1 <= size <= MAX_SIZE:
        raise UserError(f"size must be a whole number from 1 to {MAX_SIZE}, not {size!r}")
    return int(size)


def check_device(device: str | torch.device) -> torch.device:
    """Require a device that this machine has; ``"auto"`` takes the best."""
    return resolve_device(device)


def draw_groups(
    groups: NDArray[np.float64],
    rows: NDArray[np.float64],
    mesh_of: Callable[[int], Mesh],
    scene_of: Callable[[Mesh, int, Tensor], Scene],
    size: int,
    device: torch.device,
) -> Tensor:
    """Draw one picture for each of ``rows``, in batches that share a group and so a mesh.

    The CPU runs the compiled rasteriser on ``torch.get_num_threads()`` threads. Other devices run
    the tensor one.
    """
    on_cpu = device.type == "cpu"
    if on_cpu:
        from blockid.render.compiled import draw
    else:
        from blockid.render.reference import draw

    threads = torch.get_num_threads() if on_cpu else 1
    batches = []
    for group in map(int, np.unique(groups)):
        mesh, members = mesh_of(group), np.flatnonzero(groups == group)
        if on_cpu:
            step = min(CPU_BATCH, -(-len(rows) // threads))
        else:
            step = max(1, GPU_ELEMENTS // (4 * size**2 + len(mesh.faces)))
        batches += [(mesh, group, members[i : i + step]) for i in range(0, len(members), step)]

    images = torch.empty((len(rows), 3, size, size), dtype=torch.uint8, device=device)

    def fill(batch: tuple[Mesh, int, NDArray[np.intp]]) -> None:
        mesh, group, members = batch
        values = torch.tensor(rows[members], dtype=torch.float32, device=device)
        with torch.autocast(device.type, enabled=False):
            drawn = draw(scene_of(mesh, group, values), size)
        if on_cpu:
            images.numpy()[members] = drawn.numpy()
        else:
            images[torch.tensor(members, device=device)] = drawn

    if threads == 1 or len(batches) == 1:
        for batch in batches:
            fill(batch)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, batches))
    return images
