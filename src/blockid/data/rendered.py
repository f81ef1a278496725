"""Our renders of Causal3DIdent, as contents for the cache or for the official layout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blockid.data.cache import Batch, Contents
from blockid.data.causal3dident import sample_latents

__all__ = ["COUNTS", "REVISION", "SPLITS", "Renderer", "describe", "in_batches"]

#: Raise this when a change alters which scenes a split holds; it is part of each cache key.
REVISION = 1

SPLITS = ("train", "validation", "test")
#: The official sets' sizes, with a validation set as large as the test set.
COUNTS = {"train": 252_000, "validation": 25_200, "test": 25_200}

_PIXELS_PER_BATCH = 2**24
_STATISTICS_ROWS = 448


@dataclass(frozen=True)
class Renderer:
    """The settings of :func:`blockid.render.render` for one data set."""

    size: int
    meshes: Path | None = None
    wrap_hues: bool = False
    device: str = "cpu"
    mesh_frame: str = "fitted"

    def __post_init__(self) -> None:
        from blockid.render.user_meshes import check_frame

        check_frame(self.mesh_frame, self.meshes)

    @property
    def key(self) -> str:
        """Names everything that the pictures depend on."""
        from blockid import render

        shapes = "own" if self.meshes is None else render.meshes_digest(self.meshes)[:16]
        if self.mesh_frame != "fitted":
            shapes += f".{self.mesh_frame}"
        hues = "wrapped" if self.wrap_hues else "plain"
        return f"r{REVISION}.{render.REVISION}-{shapes}-{hues}-{self.size}px"

    @property
    def label(self) -> str:
        """Says that these are not the official images."""
        shapes = "" if self.meshes is None else ", with the user's meshes"
        hues = ", with wrapped hues" if self.wrap_hues else ""
        return f"Causal3DIdent rendered by blockid{shapes}{hues} (not the official images)"

    def __call__(self, classes: NDArray[Any], latents: NDArray[Any]) -> NDArray[np.uint8]:
        from blockid.render import render

        images = render(
            classes,
            latents,
            self.size,
            self.device,
            meshes=self.meshes,
            mesh_frame=self.mesh_frame,
            wrap_hues=self.wrap_hues,
        )
        return images.cpu().numpy()

    def split(self, split: str, count: int, seed: int = 0) -> Contents:
        """The first ``count`` scenes of a split. Every split and seed has a stream of its own."""
        return self.scenes(*sample_latents(count, len(SPLITS) * seed + SPLITS.index(split)))

    def scenes(self, classes: NDArray[Any], latents: NDArray[Any]) -> Contents:
        """The given scenes, which are rendered as the batches are read."""
        about = describe(self.label, lambda n: self(*sample_latents(n)))
        batches = in_batches(len(classes), self.size, lambda at: self(classes[at], latents[at]))
        return Contents(latents, classes, self.size, batches, about)


def in_batches(
    count: int, size: int, draw: Callable[[slice], NDArray[np.uint8]]
) -> Iterator[Batch]:
    """Draw ``count`` images in slices that take bounded memory."""
    step = max(1, _PIXELS_PER_BATCH // size**2)
    for start in range(0, count, step):
        yield range(count)[start : start + step], draw(slice(start, start + step))


def describe(label: str, first: Callable[[int], NDArray[np.uint8]]) -> dict[str, Any]:
    """A label, with the channel statistics of the ``first`` few hundred training images."""
    images = first(_STATISTICS_ROWS)
    channels = [images[:, channel].astype(np.float32) / 255 for channel in range(3)]
    return {
        "label": label,
        "mean": [round(float(channel.mean()), 4) for channel in channels],
        "std": [max(round(float(channel.std()), 4), 1e-3) for channel in channels],
    }
