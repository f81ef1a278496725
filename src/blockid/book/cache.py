"""Executed chapters, kept until something that they could have read changes."""

from __future__ import annotations

import hashlib
import os
import sys
import uuid
from collections.abc import Collection, Iterable
from importlib.metadata import distributions
from pathlib import Path

from nbformat import NotebookNode

import blockid
from blockid import paths
from blockid.book.chapters import ChapterSource, write_notebook
from blockid.files import stamp
from blockid.results import store

__all__ = ["ChapterCache"]


class ChapterCache:
    """The executed notebooks of one profile.

    A notebook's key covers its source, the package, the shipped records, the installed libraries
    and the ``BLOCKID_*`` settings. The user's own records cannot be part of the key, because the
    chapters' live runs add to them. They are noted when a build ends instead (``seal``), and the
    cache is emptied if they differ when the next one starts.

    A chapter in ``changed`` runs with other parameters. It gets a key that nothing matches, since a
    parameter can name a plug-in or a file whose contents no key would cover.
    """

    def __init__(
        self,
        folder: Path,
        root: Path,
        *,
        reads_user_store: bool,
        changed: Collection[ChapterSource] = (),
    ) -> None:
        self._folder = folder
        self._reads_user_store = reads_user_store
        self._seal = folder / "user-store"
        self._shared = _shared_inputs(root)
        self._keys = {chapter: uuid.uuid4().hex for chapter in changed}
        folder.mkdir(parents=True, exist_ok=True)
        if not self._seal.exists() or self._seal.read_text() != self._user_store():
            for stale in folder.glob("*.ipynb"):
                stale.unlink()

    def path(self, chapter: ChapterSource) -> Path:
        """Where the executed chapter lies. The file exists only if it is up to date."""
        if chapter not in self._keys:  # fixed on first sight: an edit mid-build counts next time
            self._keys[chapter] = _digest([self._shared, chapter.source.read_text("utf-8")])
        return self._folder / f"{chapter.name}.{self._keys[chapter]}.ipynb"

    def put(self, chapter: ChapterSource, notebook: NotebookNode) -> None:
        for stale in self._folder.glob(f"{chapter.name}.*.ipynb"):
            stale.unlink()
        write_notebook(notebook, self.path(chapter))

    def seal(self) -> None:
        """Note the user's records as the chapters left them."""
        self._seal.write_text(self._user_store())

    def _user_store(self) -> str:
        if not self._reads_user_store:
            return ""
        own = (folder for folder in store.stores() if folder != store.shipped_store())
        records = (path for folder in own for path in folder.rglob("*.json"))
        return _digest([*_contents(records), stamp(paths.data_dir())])


def _shared_inputs(root: Path) -> str:
    package = Path(blockid.__file__).parent
    unread = {"_project", "cli"}  # no chapter imports these
    files = [
        path for path in package.rglob("*") if path.relative_to(package).parts[0] not in unread
    ]
    files += [*root.glob("results/**/*"), *root.glob("benchmarks/results/*")]
    libraries = sorted(f"{library.name} {library.version}" for library in distributions())
    settings = sorted(f"{k}={v}" for k, v in os.environ.items() if k.startswith("BLOCKID_"))
    return _digest([sys.version, *libraries, *settings, *_contents(files)])


def _contents(files: Iterable[Path]) -> list[str]:
    return [
        f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}"
        for path in sorted(files)
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    ]


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]
