"""Finding and saving records: the user's store first, then those shipped with the book."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blockid import paths
from blockid.errors import MachineWarning, UserError
from blockid.files import atomic_path, set_aside
from blockid.results.record import FORMAT_VERSION, Record, digest

__all__ = [
    "DamagedRecordError",
    "Stored",
    "candidates",
    "everything",
    "find",
    "gather",
    "read",
    "save",
    "shipped_store",
    "stores",
    "user_store",
]


class DamagedRecordError(Exception):
    """A file that is not the record that was written."""


class Stored(NamedTuple):
    """A record, with the file that holds it."""

    record: Record
    path: Path
    #: Whether it comes with the book, and is not the user's own.
    shipped: bool


def user_store() -> Path:
    """The folder that receives new records."""
    return paths.records_dir()


def shipped_store() -> Path:
    """The folder of the records that the book shows."""
    return paths.project_root() / "results"


def stores() -> list[Path]:
    """The folders to search, in order. ``BLOCKID_SHIPPED=0`` hides ours."""
    own = dict.fromkeys([user_store(), _cache_store()])
    return [*own] if os.environ.get("BLOCKID_SHIPPED") == "0" else [*own, shipped_store()]


def _cache_store() -> Path:
    """Where release 0.1.0 stores records. With ``BLOCKID_HOME`` it is the user's store."""
    return paths.home() / "records"


def save(record: Record, store: Path | None = None) -> Path:
    """Write a record atomically, by default to the user's store, and return its path.

    It replaces a record of the same key and inputs. One made from other inputs is kept beside it.
    """
    path = (store or user_store()) / record.experiment / f"{record.key}.json"
    try:
        if record.inputs:
            with suppress(FileNotFoundError, DamagedRecordError):
                if (earlier := read(path)).inputs != record.inputs:
                    _write(earlier, _beside(path, earlier))
        _write(record, path)
    except OSError as error:
        raise UserError(
            f"Cannot save the record in {path.parent} ({error.strerror}). Free some space, or set "
            "BLOCKID_HOME to a writable folder."
        ) from error
    return path


def _beside(path: Path, record: Record) -> Path:
    """Sorted by name, a record that names no inputs comes after those that do."""
    inputs = "unnamed" if record.inputs is None else digest(record.inputs)[:8]
    return path.with_name(f"{record.key}.{inputs}.json")


def _write(record: Record, path: Path) -> None:
    # Attachments are named by content and written first, so a reader never sees a mixture of runs.
    for name, content in record.files.items():
        with atomic_path(_attachment(path, name, digest(content))) as scratch:
            scratch.write_bytes(content)
    with atomic_path(path) as scratch:
        scratch.write_text(record.to_json(), encoding="utf-8")


def read(path: Path) -> Record:
    """Read one record with its attachments, and verify their checksums."""
    try:
        body = json.loads(path.read_bytes())
        version = body["format_version"]
        if version <= FORMAT_VERSION:
            if body.pop("checksum") != digest(body):
                raise ValueError("its checksum does not match")
            files = {name: _read_attachment(path, name, d) for name, d in body["files"].items()}
            return Record.model_validate(body | {"files": files})
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedRecordError(str(error).splitlines()[0]) from error
    raise UserError(
        f"{path} has format version {version}, and this blockid reads up to {FORMAT_VERSION}. "
        "Upgrade blockid, or point BLOCKID_HOME to another folder."
    )


def find(experiment: str, key: str) -> Record | None:
    """The first sound record with this key, whatever its inputs."""
    return next((found.record for found in candidates(experiment, key)), None)


def candidates(experiment: str, key: str) -> Iterator[Stored]:
    """Every sound record with this key, the user's before the shipped."""
    for store in stores():
        yield from _sound(store / experiment / f"{key}.json")
        for path in sorted((store / experiment).glob(f"{key}.*.json")):
            yield from _sound(path)


def everything(key_start: str = "") -> Iterator[Stored]:
    """Every sound record of any experiment and revision whose key starts like this."""
    for store in stores():
        for path in sorted(store.glob("*/[!.]*.json"), key=_latest_first):
            if path.name.startswith(key_start):
                try:
                    yield from _sound(path)
                except UserError as newer:
                    warnings.warn(str(newer), MachineWarning, stacklevel=2)


def gather() -> int:
    """Move the records in the platform's cache folder to the user's store, and count them."""
    if _cache_store().resolve() == user_store().resolve():
        return 0
    moved = 0
    for record, path, _ in everything():
        if path.parent.parent == _cache_store():
            target = user_store() / record.experiment / path.name
            _write(record, _beside(target, record) if target.exists() else target)
            path.unlink()
            if not any(path.parent.glob(f"{record.key}.*json*")):
                for attachment in path.parent.glob(f"{record.key}.*"):
                    attachment.unlink()
            moved += 1
    return moved


def _sound(path: Path) -> Iterator[Stored]:
    """The record in a file, unless it is absent or damaged."""
    if not path.is_file():
        return
    shipped = path.parent.parent == shipped_store()
    try:
        record = read(path)
        if (record.experiment, record.key) != (path.parent.name, _key(path)):
            raise DamagedRecordError("it holds another run")
    except DamagedRecordError as reason:
        if shipped:
            warnings.warn(f"{path} is damaged ({reason}) and was skipped.", stacklevel=2)
        else:
            set_aside(path, reason)
    else:
        yield Stored(record, path, shipped)


def _latest_first(path: Path) -> tuple[Path, str, int, str]:
    return path.parent, _key(path), len(path.suffixes), path.name


def _key(path: Path) -> str:
    return path.name.partition(".")[0]


def _attachment(record_path: Path, name: str, checksum: str) -> Path:
    return record_path.with_name(f"{_key(record_path)}.{checksum[:8]}.{name}")


def _read_attachment(record_path: Path, name: str, checksum: str) -> bytes:
    path = _attachment(record_path, name, checksum)
    if not path.is_file() or digest(content := path.read_bytes()) != checksum:
        raise ValueError(f"its attachment {path.name} is missing or altered")
    return content
