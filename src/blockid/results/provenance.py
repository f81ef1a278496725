"""What a record says about the software that made it."""

import functools
import platform
import subprocess
from importlib import metadata
from pathlib import Path

import blockid
from blockid import paths

__all__ = ["commit", "git", "versions"]


@functools.cache
def versions() -> dict[str, str]:
    """Versions of Python, blockid and the numerical libraries."""
    libraries = {name: metadata.version(name) for name in ("torch", "numpy", "scikit-learn")}
    return {"python": platform.python_version(), "blockid": blockid.__version__, **libraries}


@functools.cache
def commit() -> str | None:
    """The checkout's commit, with ``+changes`` if ``src`` differs from it; else ``None``."""
    root = paths.project_root()
    if not (root / ".git").exists():
        return None
    head = git(root, "rev-parse", "--short=12", "HEAD")
    changed = git(root, "status", "--porcelain", "src")
    if head is None or changed is None:
        return None
    return head + ("+changes" if changed else "")


def git(root: Path, *arguments: str) -> str | None:
    """What a git command prints in the checkout at ``root``; ``None`` if it cannot run or fails."""
    command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
