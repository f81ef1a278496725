"""Writing files so that a crash never leaves half of one, and noticing when they change."""

import hashlib
import os
import shutil
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from blockid.errors import MachineWarning

__all__ = ["atomic_path", "locked", "scratch_folder", "set_aside", "stamp", "statuses", "tidy"]


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Hold the lock file ``path``, and remove it afterwards.

    Without ``wait``, a lock that is taken raises ``filelock.Timeout``.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            # Removed while held: a waiter that then locks the old file notices, and starts again.
            with suppress(OSError):  # Windows refuses, and filelock removes it there
                path.unlink()


@contextmanager
def scratch_folder(parent: Path, name: str) -> Iterator[Path]:
    """Yield the empty folder ``.NAME.partial``, under the lock ``.NAME.lock``, and remove both."""
    scratch = parent / f".{name}.partial"
    with locked(scratch.with_suffix(".lock")):
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed process left
        try:
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def tidy(folder: Path) -> None:
    """Remove the locks and partial folders that killed processes left in a folder of ours."""
    for left in [*folder.glob("*.lock"), *folder.glob(".*.partial")]:
        with suppress(Timeout, OSError), locked(left.with_suffix(".lock"), wait=False):
            shutil.rmtree(left.with_suffix(".partial"), ignore_errors=True)


def set_aside(path: Path, reason: object) -> None:
    """Rename a damaged file so that it is kept but never read again, and warn."""
    target = path.with_name(f"{path.name}.damaged-{uuid.uuid4().hex[:8]}")
    try:
        path.replace(target)
    except FileNotFoundError:
        return  # another process found it first
    message = f"{path} is damaged ({reason}); it was set aside as {target.name}."
    warnings.warn(message, MachineWarning, stacklevel=2)


def statuses(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The name and status of a file, or of every file below a folder, in a fixed order."""
    if path.is_file():
        yield str(path), path.stat()
    for folder, subfolders, names in os.walk(path, followlinks=True):
        subfolders.sort()
        for name in sorted(names):
            with suppress(FileNotFoundError):  # a broken link
                yield (file := os.path.join(folder, name)), os.stat(file)


def stamp(path: Path) -> str:
    """A short name that changes whenever a file, or any below a folder, is written or replaced."""
    facts = hashlib.sha256()
    for name, status in statuses(path.resolve()):
        facts.update(ascii((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return facts.hexdigest()[:16]
