"""Keep a data set's pixels where the views are made, with one copy for each device."""

from __future__ import annotations

import warnings
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blockid.errors import MachineWarning

__all__ = ["Store"]

_SHARE_OF_MEMORY = 0.7  # the rest is left for the network
_BYTES_PER_COPY = 1 << 26

_copies: WeakValueDictionary[tuple[object, ...], Tensor] = WeakValueDictionary()


class Store:
    """Serves rows of uint8 ``images`` to ``device``: from a copy there, or else from the host.

    ``resident=None`` makes the copy if it fits. The CPU reads the array itself.
    """

    def __init__(
        self, images: NDArray[np.uint8], device: torch.device, resident: bool | None = None
    ) -> None:
        self._images, self._device = images, device
        self._copy: Tensor | None = None
        if device.type == "cpu" or resident is False:
            return
        # The address names the array for as long as its stores keep it, and their copy, alive.
        key = (images.ctypes.data, images.shape, images.strides, device)
        self._copy = _copies.get(key)
        if self._copy is None and (resident or images.nbytes < _SHARE_OF_MEMORY * _free(device)):
            self._copy = _copies[key] = _upload(images, device)
        if self._copy is None:
            warnings.warn(
                f"{images.nbytes / 1e9:.1f} GB of images do not fit on {device}; "
                "each batch is read from the host instead, which is slower",
                MachineWarning,
                stacklevel=2,
            )

    @property
    def resident(self) -> bool:
        """Whether rows are served without waiting for the host."""
        return self._copy is not None or self._device.type == "cpu"

    def locate(self, rows: Tensor) -> tuple[Tensor | NDArray[np.uint8], Tensor]:
        """Images on the device, and where ``rows`` lie among them."""
        if self._copy is not None:
            return self._copy, rows
        if self._device.type == "cpu" and self._images.flags.c_contiguous:
            return self._images, rows
        return self.gather(rows), torch.arange(len(rows), device=self._device)

    def gather(self, rows: Tensor) -> Tensor:
        """A copy of ``images[rows]`` on the device."""
        if self._copy is not None:
            return self._copy[rows]
        chosen = np.ascontiguousarray(self._images[rows.cpu().numpy()])
        return torch.from_numpy(chosen).to(self._device)


def _free(device: torch.device) -> float:
    if device.type == "cuda":
        spare = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + spare
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return torch.inf


def _upload(images: NDArray[np.uint8], device: torch.device) -> Tensor:
    copy = torch.empty(images.shape, dtype=torch.uint8, device=device)
    step = max(1, _BYTES_PER_COPY // images[0].nbytes)
    for start in range(0, len(images), step):
        copy[start : start + step] = torch.from_numpy(np.array(images[start : start + step]))
    return copy
