"""Arrays, tensors and DataFrames as sheets."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.sheet import Array, Sheet, check_shape

__all__ = ["sheet_from_array", "sheet_from_columns", "sheet_from_object"]


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    return numbers.clean(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


def _column(source: str, values: Array) -> Array:
    """Keep numbers as they are, and turn anything else into numbers or clean text."""
    if values.dtype.kind == "c":
        raise UserError(
            f"{source} holds complex numbers. Give real and imaginary parts as columns."
        )
    if values.dtype.kind in "biuf":
        return values
    text = np.array([_text(value) for value in values], dtype=object)
    parsed = numbers.parse(text, ".") if len(text) else None
    return text if parsed is None else parsed


def _as_array(source: str, values: Any) -> Array:
    if hasattr(values, "detach"):  # a tensor, perhaps on a GPU or in a type that NumPy lacks
        values = values.detach().cpu()
        values = (
            values.float()
            if "bfloat" in str(values.dtype) or "float8" in str(values.dtype)
            else values
        )
    if hasattr(values, "toarray"):  # a sparse matrix
        check_shape(source, *values.shape)
        values = values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise UserError(f"{source} is not a rectangular array: {error}") from error


def sheet_from_array(source: str, values: Any) -> Sheet:
    """Name the columns 0, 1, 2, ..., or by the fields of a structured array."""
    array = _as_array(source, values)
    if array.dtype.names:
        return sheet_from_columns(source, {name: array[name] for name in array.dtype.names})
    if array.ndim == 0 or array.size == 0:
        raise UserError(f"{source} holds no table: its shape is {array.shape}.")
    if sum(size > 1 for size in array.shape[1:]) > 1:
        raise UserError(
            f"{source} has shape {array.shape}, not (rows, columns). Pool or flatten the last axes."
        )
    array = array.reshape(len(array), -1)
    check_shape(source, *array.shape)
    names = [str(j) for j in range(array.shape[1])]
    columns = [_column(source, column) for column in array.T]
    return Sheet(source, names, columns, matrix=array if array.dtype.kind in "biuf" else None)


def sheet_from_columns(source: str, named: Mapping[Any, Any]) -> Sheet:
    """Set arrays side by side. The columns of a matrix ``z`` are named ``z_0``, ``z_1``, ..."""
    sheet = Sheet(source, [], [])
    for key, values in named.items():
        part = sheet_from_array(f"{source}:{key}", values)
        if sheet.columns and len(part) != len(sheet):
            raise UserError(
                f"{source}: {key!r} has {len(part):,} rows but {next(iter(named))!r} has "
                f"{len(sheet):,}. Keep only arrays with one row a sample."
            )
        single = len(part.names) == 1
        sheet.names += [str(key)] if single else [f"{key}_{name}" for name in part.names]
        sheet.columns += part.columns
    check_shape(source, len(sheet), len(sheet.names))
    return sheet


def _sheet_from_frame(source: str, frame: Any) -> Sheet:
    import pandas as pd

    check_shape(source, *frame.shape)
    sheet = Sheet(source, [], [])
    parts = list(frame.items())
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        for level, key in enumerate(frame.index.names):
            key = "" if key is None or key in frame.columns else key
            parts.insert(level, (key, frame.index.get_level_values(level)))
            sheet.index.add(str(key))
    for key, series in parts:
        name, values = numbers.clean(str(key)), series.to_numpy()
        if values.dtype == object and len(values) and isinstance(values[0], list | np.ndarray):
            vectors = sheet_from_columns(source, {name: list(values)})  # one vector a cell
            sheet.names += vectors.names
            sheet.columns += vectors.columns
            continue
        if values.dtype == object:
            values = series.to_numpy(dtype=object, na_value=None)
        if isinstance(series.dtype, pd.CategoricalDtype):
            sheet.labels.add(name)
        sheet.names.append(name)
        sheet.columns.append(_column(source, values))
    return sheet


def sheet_from_object(source: str, data: Any) -> Sheet:
    """Accept a DataFrame, a Series, a mapping of columns, a tensor or anything array-like."""
    if hasattr(data, "to_pandas"):  # Arrow or Polars
        data = data.to_pandas()
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.Series | pandas.DataFrame):
        return _sheet_from_frame(source, pandas.DataFrame(data))
    if isinstance(data, Mapping):
        return sheet_from_columns(source, data)
    return sheet_from_array(source, data)
