"""The one interface to every image data set."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from blockid.data.cache import open_images
from blockid.data.rendered import Renderer
from blockid.errors import UserError

__all__ = ["ImageSet"]


@dataclass(eq=False, repr=False)
class ImageSet(Dataset[tuple[Tensor, Tensor, int]]):
    """Images with the factors behind them. An item is ``(image, factors, class)``."""

    #: uint8, of shape ``(n, 3, size, size)``; a read-only memory map when loaded from the cache.
    images: NDArray[np.uint8]
    #: ``(n, k)``: the raw latents of Causal3DIdent, or the factor indices of MPI3D.
    factors: NDArray[np.float32]
    #: ``(n,)``: the object's class, which for MPI3D is its shape.
    classes: NDArray[np.int64]
    #: The names of the ``k`` columns.
    factor_names: tuple[str, ...]
    #: What the images are, for captions: our renders, a stand-in, or the official files.
    label: str
    #: Channel means and deviations on a scale of 0 to 1, the same for every split.
    mean: tuple[float, ...]
    std: tuple[float, ...]
    #: How to draw further scenes in the same style, if these are our renders of Causal3DIdent.
    renderer: Renderer | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        shape = self.images.shape
        if self.images.dtype != np.uint8 or len(shape) != 4 or shape[1:3] != (3, shape[3]):
            raise UserError(
                f"images must be uint8 of shape (n, 3, size, size); got {self.images.dtype} {shape}"
            )
        expected = (shape[0], len(self.factor_names))
        if self.factors.shape != expected or self.classes.shape != expected[:1] or not shape[0]:
            raise UserError(
                f"{shape[0]} images need factors {expected} and classes {expected[:1]}, with at "
                f"least one row; got {self.factors.shape} and {self.classes.shape}"
            )
        if len(self.mean) != 3 or len(self.std) != 3 or not min(self.std) > 0:
            raise UserError("mean and std need three values each, and std must be positive")

    @property
    def size(self) -> int:
        """The side of an image, in pixels."""
        return int(self.images.shape[-1])

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor, int]:
        image, factors = torch.tensor(self.images[row]), torch.tensor(self.factors[row])
        return image, factors, int(self.classes[row])

    def __repr__(self) -> str:
        return f"<ImageSet: {self.label}, {len(self):,} images of {self.size} pixels>"

    # A spawned DataLoader worker maps the file again instead of receiving a copy of it.
    def __getstate__(self) -> dict[str, Any]:
        if name := getattr(self.images, "filename", None):
            leading = open_images(Path(name))[: len(self)]
            if leading.__array_interface__ == self.images.__array_interface__:
                return vars(self) | {"images": Path(name)}
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["images"], Path):
            self.images = open_images(state["images"])[: len(self.factors)]
