"""Exact nearest-neighbour search among the latents of one class.

In ten dimensions a tree prunes little, so every version compares a query with its whole class.
The paper's code searches approximately.
"""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blockid.data.augment.augmenter import tuned_backend
from blockid.errors import MachineWarning, UserError
from blockid.jit import cached_jit

__all__ = ["Neighbours"]

_TILE = 512  # ten columns of this many points stay in a core's first cache
_FAR = 1e3  # pads the classes to one length, and is nobody's neighbour
_COLUMNS = 10


class Neighbours:
    """An index of ``latents`` ``(n, 10)`` by ``classes`` ``(n,)``, held on ``device``."""

    def __init__(
        self,
        classes: NDArray[np.int64],
        latents: NDArray[np.float32],
        device: torch.device,
        tuned: bool = True,
    ) -> None:
        _, groups, counts = np.unique(classes, return_inverse=True, return_counts=True)
        if counts.min() < 2:
            raise UserError("matching needs at least two images of every class; use more images")
        length = -(-counts.max() // _TILE) * _TILE
        points = np.full((len(counts), _COLUMNS, length), _FAR, np.float32)
        members = np.full((len(counts), length), -1, np.int64)
        for group, count in enumerate(counts):
            members[group, :count] = np.flatnonzero(groups == group)
            points[group, :, :count] = latents[members[group, :count]].T
        self._groups = torch.from_numpy(groups.astype(np.int64)).to(device)
        self._points = torch.from_numpy(points).to(device)
        self._members = torch.from_numpy(members).to(device)
        self.backend = tuned_backend(device) if tuned else "plain"
        if self.backend != "plain":
            try:
                self._check(torch.tensor(latents))
            except Exception as error:  # a missing compiler, an unsupported card, a wrong result
                warnings.warn(
                    f"the {self.backend} neighbour search failed ({error}); "
                    "using the slower plain version",
                    MachineWarning,
                    stacklevel=2,
                )
                self.backend = "plain"

    def nearest(self, rows: Tensor, targets: Tensor) -> Tensor:
        """For each of ``rows``, the other row of its class that lies closest to its target."""
        index = (self._points, self._members, self._groups)
        if self.backend == "numba":
            found = _search(*(part.numpy() for part in (*index, rows, targets)))
            return torch.from_numpy(found)
        if self.backend == "triton":
            from blockid.data.neighbours_cuda import search

            return search(*index, rows, targets)
        return self._plain(rows, targets)

    def _plain(self, rows: Tensor, targets: Tensor) -> Tensor:
        groups = self._groups[rows]
        members = self._members[groups]
        distances = torch.where(members == rows[:, None], torch.inf, 0.0)
        for column in range(_COLUMNS):
            distances += (self._points[groups, column] - targets[:, column, None]).square()
        return members.gather(1, distances.argmin(1, keepdim=True))[:, 0]

    def _check(self, latents: Tensor) -> None:
        generator = torch.Generator().manual_seed(0)
        rows = torch.randint(len(latents), (16,), generator=generator)
        targets = latents[rows] + torch.randn(16, _COLUMNS, generator=generator) / 4
        queries = rows.to(self._points.device), targets.to(self._points.device)
        ours, plain = (
            (latents[search(*queries).cpu()] - targets).norm(dim=1)
            for search in (self.nearest, self._plain)
        )
        if not torch.allclose(ours, plain, atol=1e-5):
            raise ArithmeticError("its neighbours differ from the plain version's")


Array = NDArray[Any]


@cached_jit(fastmath=True)
def _search(points: Array, members: Array, groups: Array, rows: Array, targets: Array) -> Array:
    best = np.full(len(rows), np.float32(_FAR))
    found = rows.copy()
    tile = np.empty((_COLUMNS, _TILE), np.float32)
    distances = np.empty(_TILE, np.float32)
    for group in range(len(points)):
        queries = [q for q in range(len(rows)) if groups[rows[q]] == group]
        for start in range(0, points.shape[2], _TILE):
            for column in range(_COLUMNS):
                for j in range(_TILE):
                    tile[column, j] = points[group, column, np.uint64(start + j)]
            for q in queries:
                # Counting the closer points vectorises; finding them does not, but is rarely due.
                if _measure(tile, targets[q], best[q], distances):
                    for j in range(_TILE):
                        if distances[j] < best[q] and members[group, start + j] != rows[q]:
                            best[q], found[q] = distances[j], members[group, start + j]
    return found


@cached_jit(fastmath=True)
def _measure(tile: Array, target: Array, best: np.float32, distances: Array) -> bool:
    """Fill in the squared distances from ``target``; is any of them below ``best``?"""
    closer = False
    for j in range(_TILE):
        distance = np.float32(0)
        for column in range(_COLUMNS):
            offset = tile[column, j] - target[column]
            distance += offset * offset
        distances[j] = distance
        closer |= bool(distance < best)
    return closer
