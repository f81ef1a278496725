"""Load an image data set: our renders, or the official files."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from blockid.data import causal3dident, mpi3d, official
from blockid.data.cache import adopt, cached
from blockid.data.imageset import ImageSet
from blockid.data.rendered import COUNTS, SPLITS, Renderer
from blockid.errors import UserError, unknown
from blockid.limits import IMAGES

__all__ = ["ImageSet", "identify", "identify_present", "load_images"]

_FACTORS = {"causal3dident": causal3dident.FACTORS, "mpi3d": mpi3d.FACTORS}
_READERS: dict[str, Any] = {"causal3dident": official, "mpi3d": mpi3d}
_SOURCES = ("rendered", "official")
_SIZES = range(8, 225)


def load_images(
    name: str,
    split: str = "train",
    *,
    source: str = "rendered",
    size: int = 64,
    count: int | None = None,
    root: str | Path | None = None,
    download: bool = True,
    meshes: str | Path | None = None,
    mesh_frame: str = "fitted",
    wrap_hues: bool = False,
    device: str | torch.device = "cpu",
) -> ImageSet:
    """Render or decode a split once, cache it under ``BLOCKID_HOME``, and memory-map it.

    Args:
        name: ``"causal3dident"`` or ``"mpi3d"``.
        split: ``"train"``, ``"validation"`` or ``"test"``. They share no image.
        source: ``"rendered"`` or ``"official"``. For MPI3D our renders are only a stand-in.
            Neither source ever falls back to the other.
        size: The side of an image, from 8 to 224 pixels.
        count: Take only this many leading rows, which are a fair sample. By default a rendered
            split has 252,000, 25,200 or 25,200 rows, and an official one is whole.
        root: The folder with the official files, if not under ``BLOCKID_DATA``.
        download: Whether missing official files may be downloaded to ``BLOCKID_DATA``.
        meshes: A folder of meshes to replace the shapes of rendered Causal3DIdent.
        mesh_frame: ``"scene"`` keeps their axes, size and pivot; see :func:`blockid.render.render`.
        wrap_hues: Let its negative hues wrap around, which the official generator does not.
        device: Where to render.
    """
    for kind, value, choices in (
        ("data set", name, _FACTORS),
        ("split", split, SPLITS),
        ("source", source, _SOURCES),
    ):
        if value not in choices:
            raise unknown(kind, value, choices)
    if not isinstance(size, int | np.integer) or size not in _SIZES:
        raise UserError(f"size must be a whole number from 8 to 224; got {size!r}")
    if count is not None and (not isinstance(count, int | np.integer) or not 1 <= count <= IMAGES):
        raise UserError(f"count must be a whole number from 1 to {IMAGES:,}; got {count!r}")
    reshaped = meshes is not None or mesh_frame != "fitted"
    if (reshaped or wrap_hues) and (name, source) != ("causal3dident", "rendered"):
        raise UserError("meshes and wrap_hues apply only to rendered Causal3DIdent; drop them")
    if root is not None and source != "official":
        raise UserError('root names official files; pass source="official" with it')

    size, count, renderer, label = int(size), count and int(count), None, None
    if source == "official":
        path = _locate(name, split, None if root is None else Path(root).expanduser(), download)
        digest, label, _ = _READERS[name].identify(path)
        key, build = f"{digest}-{size}px", partial(_READERS[name].read, path, split, size, count)
        released = f"{name}-{source}-{official.fingerprint(path)}-{size}px-{split}"
        adopt(released, f"{name}-{source}-{key}-{split}", path)
    else:
        count = count or COUNTS[split]
        shapes = None if meshes is None else Path(meshes).expanduser().resolve()
        settings = Renderer(size, shapes, wrap_hues, str(device), mesh_frame)
        key = settings.key
        if name == "mpi3d":
            build = partial(mpi3d.standin, split, size, count, str(device))
        else:
            renderer, build = settings, partial(settings.split, split, count)

    images, factors, classes, about = cached(f"{name}-{source}-{key}-{split}", count, build)
    mean, std = tuple(about["mean"]), tuple(about["std"])
    return ImageSet(
        images,
        factors,
        classes,
        _FACTORS[name],
        label or about["label"],
        mean,
        std,
        renderer=renderer,
    )


def identify(name: str, split: str) -> official.Identity:
    """What the files of a split under ``BLOCKID_DATA`` hold. Missing ones are downloaded."""
    identity: official.Identity = _READERS[name].identify(_locate(name, split, None, True))
    return identity


def identify_present(name: str, split: str) -> official.Identity | None:
    """As :func:`identify`, but ``None`` if the files are missing."""
    return identify(name, split) if _READERS[name].present(split) else None


def _locate(name: str, split: str, root: Path | None, download: bool) -> Path:
    if name == "mpi3d":
        return mpi3d.locate(root, download)
    return official.locate(split, root, download)
