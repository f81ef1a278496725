"""MPI3D-real (Gondal et al., 2019), and a rendered stand-in with the same seven factors.

The file holds one photograph for every combination of factors, with the last factor changing
fastest. The paper states no split, so a fixed shuffle deals the rows out to our three.
"""

from __future__ import annotations

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from blockid.data.cache import Batch, Contents
from blockid.data.download import fetch
from blockid.data.official import Identity, resize
from blockid.data.rendered import COUNTS, describe, in_batches
from blockid.errors import UserError
from blockid.paths import data_dir

__all__ = ["FACTORS", "SIZES", "identify", "locate", "present", "read", "standin"]

FACTORS = (
    "object_colour",
    "object_shape",
    "object_size",
    "camera_height",
    "background_colour",
    "horizontal_axis",
    "vertical_axis",
)
#: How many values each factor takes.
SIZES = (6, 6, 2, 3, 3, 40, 40)

_VARIANTS: dict[tuple[int, ...], str] = {
    SIZES: "MPI3D-real (official photographs)",
    (4, 4, 2, 3, 3, 40, 40): "MPI3D with four shapes and colours (not the paper's variant)",
}
_STANDIN = "MPI3D-like rendered stand-in (not the real photographs)"
_FILE = "mpi3d_real.npz"
_URL = f"https://huggingface.co/datasets/waleedgondal/mpi3d/resolve/main/{_FILE}"
_IMAGE = (64, 64, 3)
_ROWS_PER_READ = 512
# The mean colour of the authors' published samples. They are few, hence the wide factor.
_COLOUR = np.array([29, 40, 32])
_COLOUR_FACTOR = 3


def present(split: str = "train", root: Path | None = None) -> Path | None:
    """The archive, which holds every split, if it is there. ``root`` may be the file itself."""
    path = root if root and root.is_file() else (root or data_dir() / "mpi3d") / _FILE
    return path if path.is_file() else None


def locate(root: Path | None, download: bool) -> Path:
    """The archive in ``root``, which may also be the file itself."""
    if path := present(root=root):
        return path
    if root is not None:
        raise UserError(
            f"{root / _FILE} does not exist. Name the file, or the folder that holds it."
        )
    return fetch(f"mpi3d/{_FILE}", _URL, check=_check, download=download)


def identify(path: Path) -> Identity:
    """Check the start of an archive. Its digest is the pixels' CRC, which reading verifies."""
    with _stream(path) as (file, sizes):
        first = np.frombuffer(file.read(_ROWS_PER_READ * math.prod(_IMAGE)), np.uint8)
    if first.mean() < 1:
        raise UserError(f"{path} holds black pictures, not MPI3D. Download or copy it again.")
    with zipfile.ZipFile(path) as archive:
        crc = archive.getinfo("images.npy").CRC
    return Identity(f"{crc:08x}x{math.prod(sizes)}", _VARIANTS[sizes], sizes == SIZES)


def read(path: Path, split: str, size: int, count: int | None) -> Contents:
    """A split of the archive, which is streamed to its end so that its CRC is checked."""
    with _stream(path) as (_, sizes):
        rows = _rows(sizes, split, count)
    about = describe(_VARIANTS[sizes], lambda n: _pick(path, _rows(sizes, "train", None)[:n], size))
    colour = 255 * np.array(about["mean"])
    low, high = _COLOUR / _COLOUR_FACTOR, _COLOUR * _COLOUR_FACTOR
    if sizes == SIZES and ((colour < low) | (colour > high)).any():
        raise UserError(
            f"{path} has the mean colour {colour.round().astype(int).tolist()}, and MPI3D-real "
            f"about {_COLOUR.tolist()}. Use the authors' {_FILE}."
        )
    factors = _factors(rows, sizes)
    return Contents(factors, factors[:, 1], size, _select(path, rows, size), about)


def standin(split: str, size: int, count: int | None, device: str) -> Contents:
    """A split of the stand-in; by default as many rows as Causal3DIdent has."""
    from blockid.render import render_mpi3d_standin

    def draw(factors: NDArray[np.int64]) -> NDArray[np.uint8]:
        return render_mpi3d_standin(factors, size, device).cpu().numpy()

    factors = _factors(_rows(SIZES, split, count or COUNTS[split]), SIZES)
    about = describe(_STANDIN, lambda n: draw(_factors(_rows(SIZES, "train", n), SIZES)))
    batches = in_batches(len(factors), size, lambda at: draw(factors[at]))
    return Contents(factors, factors[:, 1], size, batches, about)


def _rows(sizes: tuple[int, ...], split: str, count: int | None) -> NDArray[np.int64]:
    order = np.random.default_rng(0).permutation(math.prod(sizes))
    held = min(COUNTS["test"], len(order) // 10)
    rows = {"test": order[:held], "validation": order[held : 2 * held]}.get(
        split, order[2 * held :]
    )
    if (count or 1) > len(rows):
        raise UserError(f"The {split} split of MPI3D has only {len(rows):,} images; lower count.")
    return rows[:count]


def _factors(rows: NDArray[np.int64], sizes: tuple[int, ...]) -> NDArray[np.int64]:
    return np.stack(np.unravel_index(rows, sizes), axis=1)


@contextmanager
def _stream(path: Path) -> Iterator[tuple[IO[bytes], tuple[int, ...]]]:
    """The array's bytes, just past its header, and the factor sizes that its length implies."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("images.npy") as file:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(file)
            if shape[1:] != _IMAGE or dtype != np.uint8 or fortran_order:
                raise UserError(
                    f"{path} holds {dtype} {shape}; MPI3D is uint8 (rows, 64, 64, 3) in C order."
                )
            known = {math.prod(sizes): sizes for sizes in _VARIANTS}
            if shape[0] not in known:
                raise UserError(
                    f"{path} has {shape[0]:,} rows, so its factors are unknown. "
                    f"Use a whole MPI3D file, with {' or '.join(f'{n:,}' for n in known)} rows."
                )
            if archive.getinfo("images.npy").file_size != file.tell() + math.prod(shape):
                raise EOFError("its length does not match its shape")
            yield file, known[shape[0]]
    except UserError:
        raise
    except KeyError as error:
        raise UserError(f"{path} has no array named 'images', so it is not MPI3D.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError) as error:
        raise UserError(
            f"{path} is truncated or damaged ({error}). Download or copy it again."
        ) from error


def _select(path: Path, rows: NDArray[np.int64], size: int) -> Iterator[Batch]:
    with _stream(path) as (file, sizes):
        places = np.full(math.prod(sizes), -1)
        places[rows] = np.arange(len(rows))
        for start in range(0, len(places), _ROWS_PER_READ):
            here = places[start : start + _ROWS_PER_READ]
            data = np.frombuffer(file.read(len(here) * math.prod(_IMAGE)), np.uint8)
            images = data.reshape(len(here), *_IMAGE)[here >= 0]
            if size == _IMAGE[0]:
                yield here[here >= 0], images.transpose(0, 3, 1, 2)
            else:
                yield here[here >= 0], np.array([resize(Image.fromarray(x), size) for x in images])


def _pick(path: Path, rows: NDArray[np.int64], size: int) -> NDArray[np.uint8]:
    return np.concatenate([images for _, images in _select(path, rows, size) if len(images)])


def _check(path: Path) -> None:
    """No checksum is published, so a download is judged by its shape and the zip's own CRC."""
    with _stream(path) as (file, _):
        while file.read(1 << 24):
            pass
