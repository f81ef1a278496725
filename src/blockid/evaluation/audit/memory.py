"""Arrays, tensors and DataFrames as sheets."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.sheet import Array, Sheet, check_shape

__all__ = ["sheet_from_array", "sheet_from_columns", "sheet_from_object", "unpack_vectors"]

_POOLING = {3: "tokens, as in x.mean(1)", 4: "positions, as in x.mean((2, 3)) for (n, c, h, w)"}


def _column(source: str, values: Array) -> Array:
    """Keep numbers as they are, and turn anything else into numbers or clean text."""
    if values.dtype.kind == "c":
        raise UserError(f"{source} holds complex numbers. Give their parts as columns.")
    if values.dtype.kind in "biuf":
        return values
    cells = values.astype(str) if values.dtype.kind == "S" else values
    text = ["" if cell is None or str(cell) == "nan" else str(cell) for cell in cells]
    return numbers.column(np.array(text, dtype=object), ".")


def sheet_from_array(source: str, values: Any) -> Sheet:
    """Name the columns 0, 1, 2, ..., or by the fields of a structured array."""
    if hasattr(values, "detach"):  # a tensor, perhaps on a GPU or in a type that NumPy lacks
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
    if hasattr(values, "toarray"):  # a sparse matrix
        check_shape(source, *values.shape)
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} is not a rectangular array: {error}") from error
    if array.dtype.names:
        return sheet_from_columns(source, {name: array[name] for name in array.dtype.names})
    if array.ndim == 0 or array.size == 0:
        raise UserError(f"{source} holds no table: its shape is {array.shape}.")
    if sum(size > 1 for size in array.shape[1:]) > 1:
        raise UserError(
            f"{source} has shape {array.shape}, not (rows, columns). Pool it over its "
            f"{_POOLING.get(array.ndim, 'last axes')}, or flatten it: x.reshape(len(x), -1)."
        )
    array = array.reshape(len(array), -1)
    check_shape(source, *array.shape)
    names, columns = list(map(str, range(array.shape[1]))), [_column(source, c) for c in array.T]
    return Sheet(source, names, columns, matrix=array if array.dtype.kind in "biuf" else None)


def _side_by_side(source: str, named: list[tuple[Any, Any]]) -> Sheet:
    sheet, vectors = Sheet(source, [], []), set()
    for key, values in named:
        name, part = numbers.clean(str(key)), sheet_from_array(f"{source}:{key}", values)
        if sheet.columns and len(part) != len(sheet):
            raise UserError(
                f"{source}: {key!r} has {len(part):,} rows but {named[0][0]!r} has "
                f"{len(sheet):,}. Keep only arrays with one row a sample."
            )
        names = [name] if len(part.names) == 1 else [f"{name}_{k}" for k in part.names]
        vectors |= set(names) - {name}
        sheet.names += names
        sheet.columns += part.columns
    sheet.extras = set(sheet.names) - vectors if vectors else set()
    check_shape(source, len(sheet), len(sheet.names))
    return sheet


def sheet_from_columns(source: str, named: Mapping[Any, Any]) -> Sheet:
    """Set arrays side by side. The columns of a matrix ``z`` are named ``z_0``, ``z_1``, ..."""
    return _side_by_side(source, list(named.items()))


def sheet_from_object(source: str, data: Any) -> Sheet:
    """Accept a DataFrame, a Series, a mapping of columns, a tensor or anything array-like."""
    data = data.to_pandas() if hasattr(data, "to_pandas") else data  # Arrow or Polars
    if not ((pd := sys.modules.get("pandas")) and isinstance(data, pd.Series | pd.DataFrame)):
        return (sheet_from_columns if isinstance(data, Mapping) else sheet_from_array)(source, data)
    frame, index = pd.DataFrame(data), []
    check_shape(source, *frame.shape)
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        for level, key in enumerate(frame.index.names):
            key = "" if key is None or key in frame.columns else key
            index.append((key, frame.index.get_level_values(level)))
    named = []
    for key, series in [*index, *frame.items()]:
        if (values := series.to_numpy()).dtype == object:
            values = series.to_numpy(dtype=object, na_value=None)
        named.append((key, list(values) if len(values) and np.ndim(values[0]) else values))
    sheet = _side_by_side(source, named)
    sheet.index = {numbers.clean(str(key)) for key, _ in index}
    sheet.labels = {numbers.clean(str(key)) for key in frame.select_dtypes("category")}
    return sheet


def unpack_vectors(sheet: Sheet) -> Sheet:
    """Give a column to each entry of the vectors that a text column holds, such as ``[1, 2]``."""
    named = list(zip(sheet.names, sheet.columns, strict=True))
    for j, (name, cells) in enumerate(named):
        if not any(numbers.VECTOR.fullmatch(str(cell)) for cell in cells[:3]):
            continue
        vectors = [numbers.vector(cell) for cell in cells]
        for row, vector in enumerate(vectors):
            if not 0 < len(vector) == len(vectors[0]):
                raise UserError(
                    f"{sheet.place(row, j)}: the vector is cut short, missing or of another "
                    "length. Save every vector in full, as with .tolist()."
                )
        named[j] = name, np.array(vectors)
    if all(values.ndim == 1 for _, values in named):
        return sheet
    wide = _side_by_side(sheet.source, named)
    return replace(sheet, names=wide.names, columns=wide.columns, extras=wide.extras)
