"""Read both inputs of an audit, check them, and pair their rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit import columns
from blockid.evaluation.audit.columns import Factor
from blockid.evaluation.audit.readers import read
from blockid.evaluation.audit.sheet import Array, Sheet, quoted

__all__ = ["Embedding", "Inputs", "Names", "prepare"]

Names = str | int | Iterable[str | int] | None
LEAST_ROWS = 10
FEW_ROWS = 200


@dataclass(frozen=True)
class Embedding:
    """The dimensions that vary, read in blocks so that a large file is never copied whole."""

    sheet: Sheet
    dimensions: list[int]
    centre: Array
    radius: Array

    def take(self, rows: Array) -> Array:
        """Some rows, with each dimension's range mapped to [-1, 1]."""
        if not self.dimensions:
            return np.zeros((len(rows), 1))
        block = self.sheet.take(rows, self.dimensions)
        block -= self.centre
        block /= self.radius
        return block


@dataclass(frozen=True)
class Inputs:
    """What an audit scores. Row ``i`` of each factor belongs to row ``i`` of the embedding."""

    embedding: Embedding
    width: int
    factors: list[Factor]
    content: list[str]
    sources: tuple[str, str]
    warnings: list[str]


def _ranges(sheet: Sheet, dimensions: list[int]) -> Iterator[tuple[float, float]]:
    if sheet.matrix is not None:  # one pass in the order of storage
        least, most = sheet.matrix.min(0), sheet.matrix.max(0)
        return ((float(least[j]), float(most[j])) for j in dimensions)
    return ((float(sheet.columns[j].min()), float(sheet.columns[j].max())) for j in dimensions)


def _embedding(sheet: Sheet, dimensions: list[int]) -> Embedding:
    varying = {}
    for j, (least, most) in zip(dimensions, _ranges(sheet, dimensions), strict=True):
        if not (np.isfinite(least) and np.isfinite(most)):
            columns.refuse_non_finite(sheet, j)
        narrow = most - least <= 1e-6 * abs(most) or max(-least, most) < 1e-14
        if least < most and not (narrow and columns.is_constant(sheet.columns[j])):
            varying[j] = (least / 2 + most / 2, most / 2 - least / 2)
    if not varying:
        sheet.notes.append(
            f"{sheet.source}: every row is the same, so the embedding has collapsed."
        )
    centre, radius = np.array(list(varying.values())).reshape(-1, 2).T
    return Embedding(sheet, list(varying), centre, radius)


def _row_of_each_id(sheet: Sheet, column: int) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, value in enumerate(sheet.columns[column].tolist()):
        if value == "" or value != value:
            raise UserError(f"{sheet.place(row, column)}: the id is missing. Fill it in.")
        name = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        if rows.setdefault(name, row) != row:
            raise UserError(
                f"{sheet.place(row, column)}: the id {quoted(name)} occurs twice. "
                "Give each row its own."
            )
    return rows


def _join(embeddings: Sheet, factors: Sheet, keys: tuple[int, int]) -> Array:
    """For each row of the embeddings, the row of the factors with the same id."""
    sheets = (embeddings, factors)
    ids = [_row_of_each_id(sheet, key) for sheet, key in zip(sheets, keys, strict=True)]
    for this, other in ((0, 1), (1, 0)):
        if lone := [name for name in ids[this] if name not in ids[other]]:
            raise UserError(
                f"{sheets[this].place(ids[this][lone[0]], keys[this])}: the id {quoted(lone[0])} "
                f"is not in {sheets[other].source} ({len(lone):,} such). Give both the same ids."
            )
    return np.array([ids[1][name] for name in ids[0]])


def _check_positions(embeddings: Sheet, factors: Sheet) -> None:
    """Without a join, the row counts must agree, and no identifier may contradict the order."""
    if len(embeddings) != len(factors):
        raise UserError(
            f"{embeddings.source} has {len(embeddings):,} rows but {factors.source} has "
            f"{len(factors):,}. Give one row a sample in both. A header of whole numbers counts "
            "as a row, so use names."
        )
    for k, name in enumerate(factors.names):
        if name not in embeddings.names or not columns.is_identifier(factors, k):
            continue
        j = embeddings.names.index(name)
        ours, theirs = embeddings.columns[j].tolist(), factors.columns[k].tolist()
        if ours == theirs or not columns.is_identifier(embeddings, j):
            continue
        row = next(i for i, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1])
        difference = (
            f"{embeddings.place(row, j)} is {quoted(ours[row])}, but in {factors.source} it is "
            f"{quoted(theirs[row])}."
        )
        if name and set(ours) == set(theirs):
            raise UserError(f"{difference} The rows are in another order: join them with --id.")
        embeddings.notes.append(f"{difference} Rows were paired by position all the same.")


def _positions(sheet: Sheet, names: Names) -> list[int]:
    if names is None:
        return []
    if isinstance(names, str):
        names = [names] if names in sheet.names else [n for n in names.split(",") if n.strip()]
    listed = names if isinstance(names, Iterable) else [names]
    return list(dict.fromkeys(columns.find(sheet, name) for name in listed))


def prepare(
    embeddings: Any,
    factors: Any,
    content: Names = None,
    categorical: Names = None,
    id: str | None = None,
    decimal: str | None = None,
) -> Inputs:
    """Do everything that can fail on bad input. The arguments are those of ``audit``."""
    known = read(factors, "factors", decimal)
    core, classes = _positions(known, content), _positions(known, categorical)
    codes = read(embeddings, "embeddings", decimal)
    for sheet in (codes, known):
        if len(sheet) < LEAST_ROWS:
            raise UserError(
                f"{sheet.source} has {len(sheet)} rows; an audit needs at least {LEAST_ROWS}."
            )
    keys = None if id is None else (columns.find(codes, id), columns.find(known, id))
    if keys and keys[1] in core + classes:
        raise UserError(f"{quoted(id)} is the id column, so it cannot also be a factor.")
    dimensions = columns.choose_dimensions(codes, known, keys[0] if keys else None)
    embedding = _embedding(codes, dimensions)
    chosen = columns.choose_factors(known, keys[1] if keys else None, set(classes), set(core))
    if keys:
        order = _join(codes, known, keys)
        chosen = {j: replace(factor, values=factor.values[order]) for j, factor in chosen.items()}
    else:
        _check_positions(codes, known)

    warnings = [*codes.notes, *known.notes]
    warnings += [
        f"{quoted(f.name)} is undefined: {f.undefined}." for f in chosen.values() if f.undefined
    ]
    if len(codes) < FEW_ROWS:
        warnings.append(
            f"Small sample: with only {len(codes)} rows, intervals are wide and the probes may "
            "miss what the embedding holds. Use a few thousand."
        )
    names = [known.names[j] for j in core]
    sources = (codes.source, known.source)
    return Inputs(embedding, len(dimensions), list(chosen.values()), names, sources, warnings)
