"""Find a data file, or download it: resumably, with a checksum, from a mirror if one is set.

``BLOCKID_MIRROR`` is the address (or path) of a folder laid out like ``BLOCKID_DATA``. When it is
set, no other host is contacted. This is written by hand because pooch cannot resume, and the
largest file has 12 GB.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import BinaryIO
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

from tqdm import tqdm

from blockid.errors import UserError
from blockid.files import locked
from blockid.paths import data_dir

__all__ = ["fetch", "verify"]

_CHUNK = 1 << 20
_ATTEMPTS = 3  # in a row without progress
_PAUSE_SECONDS = 0.5
_TIMEOUT_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 120
_BUSY = (408, 429)  # the client errors that pass with time


def fetch(
    name: str,
    url: str,
    checksum: str | None = None,
    *,
    check: Callable[[Path], object] | None = None,
    download: bool = True,
) -> Path:
    """Return the verified file ``name``, downloading it from ``url`` if it is missing.

    Args:
        name: The file's path in ``BLOCKID_DATA`` and in the mirror, such as ``"mnist/labels.gz"``.
        url: Where it comes from when no mirror is set.
        checksum: Its digest, as in ``"md5:..."`` or ``"sha256:..."``.
        check: Raises :class:`~blockid.errors.UserError` if a fresh download is not what it should
            be; for files without a published checksum.
        download: Whether a missing file may be downloaded.

    A file gets its name only once it is complete and verified. An interrupted download stays
    beside it as ``NAME.part``, and the next call continues it. No other reply overwrites it.
    """
    path = data_dir() / name
    if path.is_file():
        verify(path, checksum)
        return path
    source = _address(name, url)
    by_hand = f"Put the file at {path}, or set BLOCKID_DATA or BLOCKID_MIRROR."
    if not download:
        raise UserError(f"{path.name} is missing; it comes from {source}. {by_hand}")
    part = path.with_name(f"{path.name}.part")
    try:
        with locked(path.with_name(f".{path.name}.lock")):
            if not path.is_file():  # another process may have fetched it while we waited
                _download(source, part)
                _accept(part, path, source, checksum, check)
    except (OSError, HTTPException) as error:
        cause = error.reason if type(error) is URLError else error
        kept = " Run again to resume." if _length(part) else ""
        raise UserError(f"Could not download {source}: {cause}.{kept} {by_hand}") from error
    return path


def verify(path: Path, checksum: str | None) -> None:
    """Raise unless the file has this ``"algorithm:digest"``. The file is left as it is."""
    if mismatch := _mismatch(path, checksum):
        raise UserError(f"{path} is damaged or another file: {mismatch}. Remove it and run again.")


def _mismatch(path: Path, checksum: str | None) -> str | None:
    if checksum is None:
        return None
    algorithm, expected = checksum.lower().split(":")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    found = digest.hexdigest()
    return None if found == expected else f"its {algorithm} checksum is {found}, not {expected}"


def _address(name: str, url: str) -> str:
    mirror = os.environ.get("BLOCKID_MIRROR")
    if not mirror:
        return url
    if "://" not in mirror:
        mirror = Path(mirror).expanduser().resolve().as_uri()
    return f"{mirror.rstrip('/')}/{quote(name)}"


def _length(part: Path) -> int:
    return part.stat().st_size if part.is_file() else 0


def _accept(
    part: Path,
    path: Path,
    source: str,
    checksum: str | None,
    check: Callable[[Path], object] | None,
) -> None:
    try:
        if mismatch := _mismatch(part, checksum):
            raise UserError(f"{mismatch}.")
        if check is not None:
            check(part)
    except UserError as error:
        part.unlink()
        raise UserError(f"The download from {source} was discarded: {error}") from error
    part.replace(path)


def _download(source: str, part: Path) -> None:
    """Complete ``part``, trying again for as long as each attempt gets further."""
    failures, furthest = 0, _length(part)
    while True:
        try:
            return _continue(source, part)
        except (URLError, HTTPException, ConnectionError, TimeoutError) as error:
            failures = 0 if _length(part) > furthest else failures + 1
            furthest = max(furthest, _length(part))
            if failures == _ATTEMPTS:
                raise
            time.sleep(_pause(error, failures))


def _pause(error: Exception, failures: int) -> float:
    """Seconds until the next attempt. Raises if there is no point in one."""
    if not isinstance(error, HTTPError):
        return _PAUSE_SECONDS * failures
    if error.code < 500 and error.code not in _BUSY:
        raise error
    asked = error.headers.get("Retry-After", "").strip()
    if asked.isdecimal():
        seconds = float(asked)
    elif date := parsedate_tz(asked):
        seconds = max(mktime_tz(date) - time.time(), 0)
    else:
        return _PAUSE_SECONDS * failures * (10 if error.code == 429 else 1)
    if seconds > _LONGEST_PAUSE_SECONDS:
        raise OSError(f"the server is busy, and asks for a pause of {seconds / 60:.0f} minutes")
    return seconds


def _continue(source: str, part: Path) -> None:
    have = _length(part)
    headers = {"User-Agent": "blockid"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        response = urlopen(Request(source, headers=headers), timeout=_TIMEOUT_SECONDS)
    except HTTPError as error:
        error.close()
        if error.code == 416 and have:  # nothing is left to send; the checks decide
            return
        raise
    with response:
        if response.headers.get_content_type() == "text/html":
            raise OSError("the reply is a web page, such as a login or a quota notice")
        start = have if response.status == 206 else 0  # some servers always send the whole file
        promised = response.headers.get("Content-Length")
        total = start + int(promised) if promised else None
        if start < have:
            _pass_over(response, part, total)
        bar = tqdm(desc=part.stem, initial=have, total=total, unit="B", unit_scale=True, delay=2)
        with bar, part.open("ab") as file:
            while chunk := response.read1(_CHUNK):
                file.write(chunk)
                bar.update(len(chunk))
    if total is not None and _length(part) < total:
        raise IncompleteRead(b"", total - _length(part))


def _pass_over(response: BinaryIO, part: Path, total: int | None) -> None:
    """Read as much of the reply as ``part`` holds, and raise unless the two are the same."""
    other = OSError(f"the reply does not continue {part}; remove that if the source has changed")
    if total is not None and total < _length(part):
        raise other
    with part.open("rb") as file:
        while kept := file.read(_CHUNK):
            sent = response.read(len(kept))
            if not kept.startswith(sent):
                raise other
            if len(sent) < len(kept):
                raise IncompleteRead(b"")
