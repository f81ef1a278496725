"""Open an audit's input, whatever its format. Nothing here unpickles or executes a file."""

import gzip
import importlib
import math
import os
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from blockid.errors import UserError, unknown
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.delimited import read_delimited
from blockid.evaluation.audit.grid import sheet_from_rows
from blockid.evaluation.audit.memory import sheet_from_array, sheet_from_columns, sheet_from_object
from blockid.evaluation.audit.sheet import Sheet, check_shape

__all__ = ["MOST_WORKBOOK_BYTES", "read"]

MOST_WORKBOOK_BYTES = 500_000_000  # unpacked
_PICKLES = {".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".joblib"}
_UNSUPPORTED = {".xls", ".ods", ".json", ".h5", ".hdf5", ".mat", ".feather"}


def _pickle_refusal(source: object) -> UserError:
    return UserError(
        f"{source} holds pickled Python objects, and loading those can run code. Save plain "
        "numbers or strings as NPY, NPZ, safetensors, Parquet or CSV."
    )


def _optional(module: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(f"Reading {path} needs {module}: pip install 'blockid[tables]'.") from error


def _npy_shape(source: object, file: IO[bytes]) -> tuple[int, ...]:
    old = np.lib.format.read_magic(file) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise _pickle_refusal(source)
    return shape


def _read_npy(path: Path, opener: Any) -> Sheet:
    with opener(path, "rb") as file:
        shape = _npy_shape(path, file)
        check_shape(str(path), math.prod(shape[:1]), math.prod(shape[1:]))
        file.seek(0)
        array = np.load(path, mmap_mode="r") if opener is open else np.load(file)
    return sheet_from_array(str(path), array)


def _from_named_arrays(
    path: Path, part: str | None, shapes: dict[str, tuple[int, ...]], load: Callable[[str], Any]
) -> Sheet:
    """Read the array asked for, or else the only matrix with any vectors beside it."""
    if part is not None and part not in shapes:
        raise unknown(f"array in {path}:", part, shapes)
    keys = [part] if part else [key for key, shape in shapes.items() if shape]
    matrices = [key for key in keys if math.prod(shapes[key][1:]) > 1]
    if not keys:
        raise UserError(f"{path} holds no arrays.")
    if len(matrices) > 1 or len({shapes[key][:1] for key in keys}) > 1:
        listing = ", ".join(f"{key!r} {shapes[key]}" for key in keys[:10])
        raise UserError(
            f"{path} holds several arrays: {listing}. "
            f"Choose one, as in {path}:{(matrices or keys)[0]}."
        )
    width = sum(math.prod(shapes[key][1:]) for key in keys)
    check_shape(str(path), math.prod(shapes[keys[0]][:1]), width)
    if len(keys) == 1 and matrices:
        return sheet_from_array(str(path), load(keys[0]))
    return sheet_from_columns(str(path), {key: load(key) for key in keys})


def _read_npz(path: Path, part: str | None) -> Sheet:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(arrays, ())
        for key in {part} & set(shapes) if part else shapes:
            shapes[key] = _npy_shape(f"{path}:{key}", arrays.zip.open(f"{key}.npy"))
        return _from_named_arrays(path, part, shapes, arrays.__getitem__)


def _read_safetensors(path: Path, part: str | None) -> Sheet:
    safetensors = _optional("safetensors", path)
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            keys = file.keys()
            shapes = {key: tuple(file.get_slice(key).get_shape()) for key in keys}
            return _from_named_arrays(path, part, shapes, file.get_tensor)
    except safetensors.SafetensorError as error:
        raise ValueError(error) from error


def _read_parquet(path: Path) -> Sheet:
    with _optional("pyarrow.parquet", path).ParquetFile(path) as file:
        groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
        values = sum(g.column(j).num_values for g in groups for j in range(g.num_columns))
        rows = file.metadata.num_rows
        check_shape(str(path), rows, values // max(rows, 1))
        return sheet_from_object(str(path), file.read())


def _read_workbook(path: Path, part: str | None, decimal: str | None) -> Sheet:
    import pandas as pd

    _optional("openpyxl", path)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles
        book = pd.read_excel(file, None, header=None, dtype=object, keep_default_na=False)
    if part is not None and part not in book:
        raise unknown(f"sheet in {path}:", part, map(str, book))
    tables = [name for name, cells in book.items() if (cells != "").any(axis=1).sum() >= 10]
    if part is None and len(tables) > 1:
        raise UserError(
            f"{path} has tables on several sheets: {', '.join(map(repr, tables))}. "
            f"Choose one, as in {path}:{tables[0]}."
        )
    rows = list(enumerate(book[part or (tables or list(book))[0]].to_numpy(), start=1))
    typed = ((line, cell) for line, row in rows for cell in row if isinstance(cell, str))
    mark = decimal or numbers.decimal_mark(str(path), typed, default=".")

    def text(value: object) -> str:  # with an exponent, 1.234 cannot be taken for thousands
        return f"{value:.16e}".replace(".", mark) if isinstance(value, float) else str(value)

    return sheet_from_rows(str(path), ((n, [*map(text, row)]) for n, row in rows), mark, mark)


def _read_file(path: Path, part: str | None, decimal: str | None) -> Sheet:
    """Trust a file's first bytes above its suffix."""
    suffix = path.suffix.lower()
    opener: Any = gzip.open if suffix == ".gz" else open
    with opener(path, "rb") as file:
        magic = file.read(9)
    members = {}
    if magic.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            members = {member.filename: member.file_size for member in archive.infolist()}
    if suffix == ".safetensors" and magic.endswith(b"{"):
        return _read_safetensors(path, part)
    if suffix in _PICKLES or magic.startswith(b"\x80") or any(m.endswith(".pkl") for m in members):
        raise _pickle_refusal(path)
    if "xl/workbook.xml" in members:
        if sum(members.values()) > MOST_WORKBOOK_BYTES:
            raise UserError(f"{path} unpacks to over 500 MB, the limit. Save it as CSV or Parquet.")
        return _read_workbook(path, part, decimal)
    if members and all(member.endswith(".npy") for member in members):
        return _read_npz(path, part)
    if part is not None:
        raise UserError(f"{path} holds one table, so leave out ':{part}'.")
    if magic.startswith(b"\x93NUMPY"):
        return _read_npy(path, opener)
    if magic.startswith(b"PAR1"):
        return _read_parquet(path)
    if suffix in (".npy", ".npz", ".safetensors", ".parquet", ".xlsx"):
        raise ValueError(f"it is {'not in' if magic else 'empty, not in'} the {suffix[1:]} format")
    if members or suffix in _UNSUPPORTED:
        raise UserError(f"{path} is not in a known format. Use NPY, Parquet, CSV or JSON Lines.")
    return read_delimited(path, decimal)


def read(data: Any, role: str, decimal: str | None = None) -> Sheet:
    """Read a path, or wrap data that is in memory and call it ``role`` in messages.

    ``FILE:NAME`` picks one array of an NPZ or safetensors file, or one sheet of a workbook.
    """
    if decimal not in (None, ".", ","):
        raise UserError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if not isinstance(data, str | os.PathLike):
        return sheet_from_object(role, data)
    path, part = Path(data).expanduser(), None
    try:
        stem, _, name = str(path).rpartition(":")
        if not path.exists() and Path(stem).is_file():
            path, part = Path(stem), name
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is a folder or a pipe. Give the {role} as a file.")
        return _read_file(path, part, decimal)
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, EOFError, KeyError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{path} is damaged or incomplete: {cause}. Save it again.") from error
