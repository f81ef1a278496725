"""What a record says about the software that made it."""

import functools
import platform
import subprocess
from importlib import metadata

import blockid
from blockid import paths

__all__ = ["commit", "versions"]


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

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(root), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    try:
        changed = git("status", "--porcelain", "src")
        return git("rev-parse", "--short=12", "HEAD") + ("+changes" if changed else "")
    except (OSError, subprocess.CalledProcessError):
        return None
