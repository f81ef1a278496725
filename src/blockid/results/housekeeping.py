"""Freeing the space of what can be made again in minutes. Records and checkpoints cannot."""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from blockid import paths
from blockid.files import statuses, tidy
from blockid.results import store

__all__ = ["clean", "size"]

# BLOCKID_HOME may hold the user's own files too, so only names that we write are removed.
_CACHES = {
    "images": r".+-\d+px-.+-(\d+|all)(\.damaged-\w{8})?",
    "morphometry": r"\w+-\d+-[0-9a-f]{16}\.npy",
    "surveys": r"[0-9a-f]{16}(-md5)?\.npz",
}
_SCRATCH = r"\..+\.[0-9a-f]{8}\.\w+"
_SCRATCH_SECONDS = 3600  # a younger one may still be written to


def size(path: Path) -> int:
    """The bytes in a file or below a folder."""
    return sum(status.st_size for _, status in statuses(path))


def clean() -> int:
    """Remove the caches, and what killed processes left. Return the bytes that were freed."""
    home = paths.home()
    folders = [*(home / name for name in _CACHES), home / "checkpoints"]
    freed = sum(map(size, home.glob("images/.*.partial")))
    for folder in folders:
        tidy(folder)
    freed -= sum(map(size, home.glob("images/.*.partial")))
    for path in list(_removable(home, folders)):
        freed += size(path)
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    return freed


def _removable(home: Path, folders: list[Path]) -> Iterator[Path]:
    for name, pattern in _CACHES.items():
        yield from (p for p in (home / name).glob("[!.]*") if re.fullmatch(pattern, p.name))
    for folder in (*folders, store.user_store()):
        for path in folder.rglob(".*"):
            if re.fullmatch(_SCRATCH, path.name) and _is_old(path):
                yield path


def _is_old(path: Path) -> bool:
    return any(time.time() - status.st_mtime > _SCRATCH_SECONDS for _, status in statuses(path))
