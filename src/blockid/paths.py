"""Where blockid keeps its files."""

import os
from pathlib import Path

import platformdirs

__all__ = ["data_dir", "home", "project_root", "records_dir"]


def home() -> Path:
    """The user's checkpoints and caches: ``BLOCKID_HOME``, or the platform's cache folder."""
    chosen = os.environ.get("BLOCKID_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("blockid")


def records_dir() -> Path:
    """The user's records: under ``BLOCKID_HOME``, or in the platform's data folder."""
    chosen = os.environ.get("BLOCKID_HOME")
    return (home() if chosen else platformdirs.user_data_path("blockid")) / "records"


def data_dir() -> Path:
    """Where data sets are found or downloaded: ``BLOCKID_DATA``, or ``data`` under the home."""
    chosen = os.environ.get("BLOCKID_DATA")
    return Path(chosen).expanduser() if chosen else home() / "data"


def project_root() -> Path:
    """The folder with the book's sources and shipped records: the checkout, or a wheel's copy."""
    package = Path(__file__).resolve().parent
    bundled = package / "_project"
    return bundled if bundled.is_dir() else package.parents[1]
