"""Finding and saving records: the user's store first, then those shipped with the book."""

import json
import os
import warnings
from pathlib import Path

from blockid import paths
from blockid.errors import UserError
from blockid.files import atomic_path, set_aside
from blockid.results.record import FORMAT_VERSION, Record, digest

__all__ = ["DamagedRecordError", "find", "read", "save", "shipped_store", "user_store"]


class DamagedRecordError(Exception):
    """A file that is not the record that was written."""


def user_store() -> Path:
    """The folder that receives new records."""
    return paths.home() / "records"


def shipped_store() -> Path:
    """The folder of the records that the book shows."""
    return paths.project_root() / "results"


def save(record: Record, store: Path | None = None) -> Path:
    """Write a record atomically, by default to the user's store, and return its path."""
    path = (store or user_store()) / record.experiment / f"{record.key}.json"
    # Attachments are named by content and written first, so a reader never sees a mixture of runs.
    for name, content in record.files.items():
        with atomic_path(_attachment(path, name, digest(content))) as scratch:
            scratch.write_bytes(content)
    with atomic_path(path) as scratch:
        scratch.write_text(record.to_json(), encoding="utf-8")
    return path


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
    """The record with this key, if there is a sound one. ``BLOCKID_SHIPPED=0`` hides ours."""
    stores = [user_store()]
    if os.environ.get("BLOCKID_SHIPPED") != "0":
        stores.append(shipped_store())
    for store in stores:
        path = store / experiment / f"{key}.json"
        if not path.is_file():
            continue
        try:
            record = read(path)
            if (record.experiment, record.key) != (experiment, key):
                raise DamagedRecordError("it holds another run")
        except DamagedRecordError as reason:
            if store == user_store():
                set_aside(path, reason)
            else:
                warnings.warn(f"{path} is damaged ({reason}) and was skipped.", stacklevel=2)
        else:
            return record
    return None


def _attachment(record_path: Path, name: str, checksum: str) -> Path:
    return record_path.with_name(f"{record_path.stem}.{checksum[:8]}.{name}")


def _read_attachment(record_path: Path, name: str, checksum: str) -> bytes:
    path = _attachment(record_path, name, checksum)
    if not path.is_file() or digest(content := path.read_bytes()) != checksum:
        raise ValueError(f"its attachment {path.name} is missing or altered")
    return content
