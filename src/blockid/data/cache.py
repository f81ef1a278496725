"""Images on disk: written once under a lock, then memory-mapped by every process.

An entry is a folder with ``images.npy``, ``factors.npy``, ``classes.npy`` and ``about.json``. It
is built under another name and renamed when complete, so a crash leaves nothing that looks whole.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from blockid.errors import UserError
from blockid.files import scratch_folder, set_aside, statuses, tidy
from blockid.paths import home

__all__ = ["Batch", "Contents", "adopt", "cached", "open_images"]

#: Some rows' numbers, and their uint8 images ``(n, 3, size, size)``.
Batch = tuple[Iterable[int], NDArray[np.uint8]]
Entry = tuple[NDArray[np.uint8], NDArray[np.float32], NDArray[np.int64], dict[str, Any]]

_maps: WeakValueDictionary[tuple[Path, int, int, int], NDArray[np.uint8]] = WeakValueDictionary()


@dataclass(frozen=True)
class Contents:
    """What goes into an entry. The batches are read once, and may come in any order."""

    factors: NDArray[Any]
    classes: NDArray[Any]
    size: int
    batches: Iterable[Batch]
    about: dict[str, Any]

    def progress(self) -> Iterator[Batch]:
        """The batches, with a progress bar if they take a while."""
        with tqdm(total=len(self.factors), unit=" images", delay=10, leave=False) as bar:
            for rows, images in self.batches:
                yield rows, images
                bar.update(len(images))


def cached(stem: str, count: int | None, build: Callable[[], Contents]) -> Entry:
    """The first ``count`` rows (None: all) of the sequence named ``stem``, built if need be."""
    root = home() / "images"
    if entry := _find(root, stem, count):
        return entry
    folder = root / f"{stem}-{count or 'all'}"
    try:
        tidy(root)
        with scratch_folder(root, folder.name) as scratch:
            if entry := _find(root, stem, count):  # another process built it while we waited
                return entry
            _write(scratch, build())
            scratch.rename(folder)
    except OSError as error:
        raise UserError(
            f"Could not cache images in {root}: {error}. "
            "Free some space, or set BLOCKID_HOME to another folder."
        ) from error
    return _read(folder)


def adopt(old_stem: str, stem: str, source: Path) -> None:
    """Rename the entries of ``old_stem`` that were made after the last change to ``source``."""
    for folder in (home() / "images").glob(f"{old_stem}-*"):
        with suppress(OSError):
            changed = max(max(s.st_mtime_ns, s.st_ctime_ns) for _, s in statuses(source))
            if changed <= (folder / "about.json").stat().st_mtime_ns:
                folder.rename(folder.with_name(stem + folder.name.removeprefix(old_stem)))


def open_images(path: Path) -> NDArray[np.uint8]:
    """Map a file of images. A process maps it once, so its users can tell that they share it."""
    status = path.stat()
    key = (path, status.st_ino, status.st_mtime_ns, status.st_size)
    if (images := _maps.get(key)) is None:
        images = _maps[key] = np.load(path, mmap_mode="r")
    return images


def _find(root: Path, stem: str, count: int | None) -> Entry | None:
    for folder in sorted(root.glob(f"{stem}-*")):
        rows = folder.name.removeprefix(f"{stem}-")
        if rows == "all" or (count and rows.isdigit() and int(rows) >= count):
            try:
                images, factors, classes, about = _read(folder)
            except (FileNotFoundError, ValueError, EOFError) as error:
                set_aside(folder, error)
                continue
            if len(images) >= (count or 0):
                return images[:count], factors[:count], classes[:count], about
    return None


def _read(folder: Path) -> Entry:
    images = open_images(folder / "images.npy")
    factors, classes = np.load(folder / "factors.npy"), np.load(folder / "classes.npy")
    return images, factors, classes, json.loads((folder / "about.json").read_text())


def _write(folder: Path, contents: Contents) -> None:
    shape = (len(contents.factors), 3, contents.size, contents.size)
    stride = 3 * contents.size**2
    needed, free = shape[0] * stride, shutil.disk_usage(folder).free
    if needed > free:
        raise OSError(f"they need {needed / 1e9:.1f} GB and the disk has {free / 1e9:.1f} GB free")
    # Through a memory map, a full disk would kill the process instead of raising an error.
    with (folder / "images.npy").open("wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        for rows, images in contents.progress():
            for row, image in zip(rows, images, strict=True):
                file.seek(start + int(row) * stride)
                file.write(image.tobytes())
        file.flush()
        os.fsync(file.fileno())
    np.save(folder / "factors.npy", contents.factors.astype(np.float32))
    np.save(folder / "classes.npy", contents.classes.astype(np.int64))
    (folder / "about.json").write_text(json.dumps(contents.about))
