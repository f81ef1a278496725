"""Choose the fastest implementation that agrees with the plain one on this machine."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from blockid.data.augment import plain
from blockid.data.augment.plan import DRAWS, Augmentations, make_plan
from blockid.errors import MachineWarning

__all__ = ["Augmenter", "Backend", "tuned_backend"]

Backend = Literal["plain", "numba", "triton"]
#: uint8 images ``(n, 3, s, s)``: an array or memory map on the CPU, a tensor elsewhere.
Pixels = Tensor | NDArray[Any]


def tuned_backend(device: torch.device) -> Backend:
    """The hand-tuned implementation for ``device``, if there is one."""
    backends: dict[str, Backend] = {"cpu": "numba", "cuda": "triton"}
    return backends.get(device.type, "plain")


class Augmenter:
    """Turn stored images of ``side`` pixels into standardised views of ``size`` pixels.

    With ``tuned``, the fused kernels are compiled and compared with the plain version here, before
    any CUDA graph is captured. If they fail or disagree, the plain version runs, with a warning.
    """

    def __init__(
        self,
        recipe: Augmentations,
        side: int,
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
        device: torch.device,
        dtype: torch.dtype = torch.float32,
        tuned: bool = True,
    ) -> None:
        self.recipe, self.side, self.size = recipe, side, size
        self.device, self.dtype = device, dtype
        affine = np.array([np.reciprocal(std), -np.divide(mean, std)], dtype=np.float32)
        self._affine = torch.from_numpy(affine).to(device)
        self._min_area = torch.tensor(recipe.min_area or 1.0, dtype=torch.float32, device=device)
        self.backend = tuned_backend(device) if tuned else "plain"
        if self.backend != "plain":
            try:
                self.check()
            except Exception as error:  # a missing compiler, an unsupported card, a wrong result
                warnings.warn(
                    f"the {self.backend} augmentation kernels failed ({error}); "
                    "using the slower plain version",
                    MachineWarning,
                    stacklevel=2,
                )
                self.backend = "plain"

    def draw(
        self, n: int, generator: torch.Generator, paired: bool, min_area: Tensor | None = None
    ) -> Tensor:
        """A random plan for ``n`` images."""
        draws = torch.rand(DRAWS, n, generator=generator, device=self.device, dtype=torch.float32)
        return self.plan(draws, paired, min_area)

    def plan(self, draws: Tensor, paired: bool = False, min_area: Tensor | None = None) -> Tensor:
        """The plan for given uniform ``draws``."""
        least = self._min_area if min_area is None else min_area.to(self._min_area)
        if self.backend == "triton":
            from blockid.data.augment import cuda

            return cuda.make_plan(draws, self.recipe, self.side, least, paired)
        return make_plan(draws, self.recipe, self.side, least, paired)

    def apply(self, images: Pixels, rows: Tensor, plan: Tensor) -> Tensor:
        """The standardised, channels-last views of ``images[rows]`` under ``plan``."""
        if self.backend == "numba":
            from blockid.data.augment import cpu

            pixels = np.asarray(images)
            views = cpu.apply_plan(pixels, rows, plan, self.size, self._affine, self.recipe)
            return views.to(self.dtype)
        if self.backend == "triton":
            from blockid.data.augment import cuda

            assert isinstance(images, Tensor)
            return cuda.apply_plan(
                images, rows, plan, self.size, self._affine, self.recipe, self.dtype
            )
        chosen = images[rows] if isinstance(images, Tensor) else torch.tensor(images[rows.numpy()])
        return self.standardise(plain.apply_plan(chosen, plan, self.size, self.recipe))

    def standardise(self, images: Tensor) -> Tensor:
        """Standardise float images in [0, 1], and give them the views' type and layout."""
        scale, shift = self._affine[:, :, None, None]
        views = torch.addcmul(shift, images, scale).to(self.dtype)
        return views.contiguous(memory_format=torch.channels_last)

    def check(self) -> None:
        """Raise unless this backend plans and augments random images as the plain version does."""
        generator = torch.Generator().manual_seed(0)
        n = 8 if self.device.type == "cpu" else 32
        shape = (n, 3, self.side, self.side)
        images = torch.randint(256, shape, generator=generator, dtype=torch.uint8)
        draws = torch.rand(DRAWS, n, generator=generator, dtype=torch.float32)
        rows = torch.randperm(n, generator=generator)
        plan = make_plan(draws, self.recipe, self.side, self._min_area.cpu(), paired=True)

        ours = self.plan(draws.to(self.device), paired=True).cpu()
        # Rounding may tip the odd crop by one pixel.
        if (~torch.isclose(ours, plan, atol=1e-5)).any(dim=1).sum() > 1:
            raise ArithmeticError("their parameters differ from the plain version's")
        views = self.apply(images.to(self.device), rows.to(self.device), plan.to(self.device))
        expected = plain.apply_plan(images[rows], plan, self.size, self.recipe)
        expected = self.standardise(expected.to(self.device)).float()
        slack = 1e-3 * float(self._affine[0].max())  # a quarter of a grey level
        if not torch.allclose(views.float(), expected, 2 * torch.finfo(self.dtype).eps, slack):
            raise ArithmeticError("their images differ from the plain version's")
