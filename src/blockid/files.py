"""Writing files so that a crash never leaves half of one."""

import os
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

__all__ = ["atomic_path", "set_aside"]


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


def set_aside(path: Path, reason: object) -> None:
    """Rename a damaged file so that it is kept but never read again, and warn."""
    target = path.with_name(f"{path.name}.damaged-{uuid.uuid4().hex[:8]}")
    try:
        path.replace(target)
    except FileNotFoundError:
        return  # another process found it first
    warnings.warn(f"{path} is damaged ({reason}); it was set aside as {target.name}.", stacklevel=2)
