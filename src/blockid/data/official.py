"""Read and write the layout of the official Causal3DIdent files (Zenodo record 4784282).

For each class ``k``, ``trainset/`` and ``testset/`` hold ``raw_latents_k.npy``, ``latents_k.npy``
and ``images_k/``, in which row ``j`` is the PNG named ``j``. The archives are read as streams and
never unpacked. There is no official validation set: the last fifth of ``testset`` serves as one.
"""

from __future__ import annotations

import csv
import gzip
import hashlib
import io
import json
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from blockid.data.cache import Batch, Contents
from blockid.data.causal3dident import CLASSES, FACTORS
from blockid.data.download import fetch, verify
from blockid.errors import UserError
from blockid.files import atomic_path, stamp
from blockid.paths import data_dir, home

__all__ = [
    "FOLDERS",
    "STATISTICS",
    "Identity",
    "fingerprint",
    "identify",
    "locate",
    "present",
    "read",
    "resize",
    "write",
]

FOLDERS = {"train": "trainset", "validation": "testset", "test": "testset"}

_URL = "https://zenodo.org/records/4784282/files/{}"
_CHECKSUMS = {
    "trainset.tar.gz": "md5:acd98fda30eee75856dbbc7c54a27e45",
    "testset.tar.gz": "md5:c5d9d32d3737e241a2b12b968275fcb8",
}
_PER_CLASS = {"trainset": 36_000, "testset": 3_600}
#: The channel means and deviations with which the paper standardises the official images.
STATISTICS = {"mean": [0.4327, 0.2689, 0.2839], "std": [0.1201, 0.1457, 0.1082]}
_MARKER = "blockid.json"  # says that a folder holds our renders
_SIGNATURE = "rendered by blockid"  # says so in each PNG, in case the marker is left behind
_SIDE = 224
_IMAGE = re.compile(r"(?:^|/)images_(\d+)/(\d+)\.png$")
_LATENTS = re.compile(r"(?:^|/)raw_latents_(\d+)\.npy$")
_SCENE_UNITS = np.array([2] * 3 + [np.pi / 2] * 7, dtype=np.float32)


class Identity(NamedTuple):
    """What some files hold, wherever they lie and however they are packed."""

    digest: str
    label: str
    #: Whether they are the paper's data, as far as can be told.
    official: bool


def present(split: str, root: Path | None = None) -> Path | None:
    """The folder or archive that holds a split, if there is one."""
    folder = (root or data_dir() / "causal3dident") / FOLDERS[split]
    if folder.is_dir():
        return folder
    return archive if (archive := folder.with_suffix(".tar.gz")).is_file() else None


def locate(split: str, root: Path | None, download: bool) -> Path:
    """The folder or archive that holds a split. Only the default ``root`` is downloaded to."""
    if path := present(split, root):
        return path
    name = FOLDERS[split]
    archive = f"{name}.tar.gz"
    if root is not None:
        raise UserError(f"{root} holds neither {name}/ nor {archive}. Name the folder that does.")
    url, checksum = _URL.format(archive), _CHECKSUMS[archive]
    return fetch(f"causal3dident/{archive}", url, checksum, download=download)


def fingerprint(path: Path) -> str:
    """The name under which release 0.1.0 caches a file's images, or a folder's."""
    entries = sorted(path.iterdir()) if path.is_dir() else [path]
    facts = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in entries]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def identify(path: Path) -> Identity:
    """Check a folder or archive, and say what it holds."""
    about = _surveyed(path)[1]
    return Identity(about["digest"], about["label"], about["official"])


def read(path: Path, split: str, size: int, count: int | None) -> Contents:
    """Check the folder or archive, and return a split with the classes taking turns."""
    latents, about = _surveyed(path)
    per_class = len(latents)
    boundary = per_class - per_class // 5
    start, stop = {"test": (0, boundary), "validation": (boundary, per_class)}.get(
        split, (0, per_class)
    )
    rows = range(start * len(CLASSES), stop * len(CLASSES))
    if (count or 1) > len(rows):
        raise UserError(f"The {split} split of {path} has only {len(rows):,} images; lower count.")
    rows = rows[:count]
    factors = latents.reshape(-1, len(FACTORS))[rows.start : rows.stop]
    return Contents(factors, np.array(rows) % len(CLASSES), size, _decode(path, rows, size), about)


def write(folder: Path, contents: Contents) -> None:
    """Make a folder such as ``trainset/`` from scenes, equally many of each class.

    Beyond the official layout, ``latents.csv`` gives each image's file, class and raw latents.
    """
    numbers = np.empty(len(contents.classes), np.int64)
    for k in range(len(CLASSES)):
        members = contents.classes == k
        numbers[members] = np.arange(members.sum())
        (folder / f"images_{k}").mkdir(parents=True)
        np.save(folder / f"raw_latents_{k}.npy", contents.factors[members])
        np.save(folder / f"latents_{k}.npy", contents.factors[members] * _SCENE_UNITS)
    # Five digits for the official training set, four for the test set.
    digits = len(str(numbers.max() + 1))
    names = [
        f"images_{k}/{number:0{digits}}.png"
        for k, number in zip(contents.classes, numbers, strict=True)
    ]
    signed = PngInfo()
    signed.add_text("Software", _SIGNATURE)
    for rows, images in contents.progress():
        for row, image in zip(rows, images, strict=True):
            picture = Image.fromarray(image.transpose(1, 2, 0))
            picture.save(folder / names[row], compress_level=3, pnginfo=signed)
    with (folder / "latents.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["file", "class", *FACTORS])
        for name, k, latents in zip(names, contents.classes, contents.factors, strict=True):
            table.writerow([name, CLASSES[k], *latents])
    (folder / _MARKER).write_text(json.dumps(contents.about))


def resize(image: Image.Image, size: int) -> NDArray[np.uint8]:
    """A picture as RGB ``(3, size, size)``."""
    resized = image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC)
    return np.asarray(resized).transpose(2, 0, 1)


def _files(path: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each file's name, with a function that reads it until the next file is reached."""
    if path.is_dir():
        for file in [*path.glob("*.*"), *path.glob("images_*/*.png")]:
            yield file.relative_to(path).as_posix(), _guarded(path, file.read_bytes)
        return
    with _guarded(path, lambda: gzip.open(path))() as stream:
        with _guarded(path, lambda: tarfile.open(fileobj=stream, mode="r|"))() as archive:
            while member := _guarded(path, archive.next)():
                if member.isfile():
                    yield member.name, _guarded(path, archive.extractfile(member).read)
        # gzip checks its length and CRC only at the very end.
        while _guarded(path, lambda: stream.read(1 << 20))():
            pass


def _guarded(path: Path, action: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        try:
            return action()
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise UserError(
                f"{path} is truncated or unreadable ({error}). Download or copy it again."
            ) from error

    return run


def _surveyed(path: Path) -> tuple[NDArray[np.float32], dict[str, Any]]:
    """The survey reads every byte, so its findings are kept for as long as no file changes."""
    has_checksum = path.parent == data_dir() / "causal3dident" and path.is_file()
    kept = home() / "surveys" / f"{stamp(path)}{'-md5' * has_checksum}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(kept) as found:
        return found["latents"], json.loads(found["about"].item())
    if has_checksum:
        verify(path, _CHECKSUMS[path.name])
    latents, about = _survey(path)
    if has_checksum:
        about |= {"label": "Causal3DIdent (official images)", "official": True}
    with suppress(OSError), atomic_path(kept) as scratch:
        np.savez(scratch, latents=latents, about=json.dumps(about))
    return latents, about


def _survey(path: Path) -> tuple[NDArray[np.float32], dict[str, Any]]:
    """The latents ``(rows per class, 7, 10)``, once every row is known to have its image.

    Also returns the set's statistics, with the fields of its :class:`Identity`.
    """
    latents: dict[int, NDArray[np.float32]] = {}
    numbers: dict[int, list[int]] = {}
    pictures = []
    about, ours, full_size = None, False, True
    for name, contents in _files(path):
        if match := _IMAGE.search(name):
            k, number, png = int(match[1]), int(match[2]), contents()
            numbers.setdefault(k, []).append(number)
            pictures.append((k, number, hashlib.sha256(png).digest()))
            ours |= _SIGNATURE.encode() in png[:100]
            full_size &= png[16:24] == 2 * _SIDE.to_bytes(4)  # the header's width and height
        elif match := _LATENTS.search(name):
            latents[int(match[1])] = _parse_latents(contents(), f"{name} in {path}")
        elif Path(name).name == _MARKER:
            about = _parse_marker(contents(), f"{name} in {path}")
    for k, name in enumerate(CLASSES):
        if k not in latents or k not in numbers:
            missing = f"raw_latents_{k}.npy" if k not in latents else f"PNG files in images_{k}/"
            raise UserError(f"{path} lacks class {k} ({name}): it has no {missing}. Restore it.")
        if sorted(numbers[k]) != list(range(len(latents[k]))):
            raise UserError(
                f"In {path}, class {k} has {len(latents[k]):,} rows of latents and "
                f"{len(numbers[k]):,} images. Each row needs one image, numbered from 0."
            )
    counts = [len(latents[k]) for k in range(len(CLASSES))]
    if len(set(counts)) > 1:
        raise UserError(f"The classes in {path} have unequal counts, {counts}. Make them equal.")
    stacked = np.stack([latents[k] for k in range(len(CLASSES))], axis=1)

    whole = full_size and len(stacked) == _PER_CLASS.get(path.name.partition(".")[0])
    official = whole and not ours and about is None
    if about is None:
        origin = "official images" if official else "the user's files in the official layout"
        origin += ", by their layout and size alone" * official
        label = f"{_SIGNATURE} (not the official images)" if ours else f"({origin})"
        about = {"label": f"Causal3DIdent {label}", **STATISTICS}
    digest = hashlib.sha256(stacked.tobytes() + repr([about["mean"], about["std"]]).encode())
    digest.update(b"".join(picture for _, _, picture in sorted(pictures)))
    return stacked, about | {"digest": digest.hexdigest()[:16], "official": official}


def _parse_latents(data: bytes, where: str) -> NDArray[np.float32]:
    try:
        latents = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False).astype(np.float32)
    except (ValueError, TypeError, EOFError) as error:
        raise UserError(f"{where} is not an array of numbers ({error}). Restore it.") from error
    if latents.shape[1:] != (len(FACTORS),) or not (np.abs(latents) <= 1).all():
        raise UserError(f"{where} must hold raw latents: ten columns of values in [-1, 1].")
    return latents


def _parse_marker(data: bytes, where: str) -> dict[str, Any]:
    try:
        about = json.loads(data)
        statistics = {key: [float(value) for value in about[key]] for key in STATISTICS}
        return {"label": str(about["label"]), **statistics}
    except (ValueError, TypeError, KeyError) as error:
        raise UserError(f"{where} is damaged ({error!r}). Render the set again.") from error


def _decode(path: Path, rows: range, size: int) -> Iterator[Batch]:
    for name, contents in _files(path):
        match = _IMAGE.search(name)
        if not match or int(match[1]) >= len(CLASSES):
            continue
        row = int(match[2]) * len(CLASSES) + int(match[1])
        if row in rows:
            try:
                image = resize(Image.open(io.BytesIO(contents()), formats=["PNG"]), size)
            except (OSError, SyntaxError) as error:
                raise UserError(
                    f"{name} in {path} is not a whole PNG image. Restore it."
                ) from error
            yield [row - rows.start], image[None]
