"""Pair each row of the embeddings with a row of the factors: by id, or by position."""

import re
import shlex
from itertools import product

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit import columns
from blockid.evaluation.audit.sheet import Array, Sheet, quoted

__all__ = ["by_id", "by_position", "labels"]


def labels(sheet: Sheet, column: int) -> list[str]:
    """A column of ids or groups as text, so that 7, 7.0 and "7" are the same."""
    values = sheet.columns[column].tolist()
    if missing := [row for row, value in enumerate(values) if value == "" or value != value]:
        raise UserError(f"{sheet.place(missing[0], column)}: the value is missing. Fill it in.")
    return [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]


def _stems(ids: list[str]) -> list[str]:
    """Ids without a folder, a suffix, leading zeros or capitals."""
    return [re.sub(r".*[/\\]|\.[a-z]\w{1,3}$", "", name.lower()).lstrip("0") for name in ids]


def by_id(embeddings: Sheet, factors: Sheet, keys: tuple[int, int]) -> tuple[Array, Array]:
    """The rows of each sheet whose ids both have."""
    sheets, ids = (embeddings, factors), [labels(embeddings, keys[0]), labels(factors, keys[1])]
    if not set(ids[0]) & set(ids[1]):
        ids = [_stems(names) for names in ids]
        embeddings.notes.append("No id is in both inputs, so folders and suffixes were ignored.")
    rows: list[dict[str, int]] = [{}, {}]
    for sheet, key, names, found in zip(sheets, keys, ids, rows, strict=True):
        for row, name in enumerate(names):
            if found.setdefault(name, row) != row:
                raise UserError(f"{sheet.place(row, key)}: the id {quoted(name)} occurs twice.")
    shared = [name for name in rows[0] if name in rows[1]]
    for sheet, other, names in zip(sheets, sheets[::-1], ids, strict=True):
        if lone := [name for name in names if name not in rows[0] or name not in rows[1]]:
            message = f"{len(lone):,} id(s), such as {quoted(lone[0])}, not in {other.source}"
            if not shared:
                raise UserError(f"{sheet.source} has only {message}. Give both the same ids.")
            sheet.notes.append(f"{sheet.source}: left out {message}.")
    return np.array([rows[0][n] for n in shared]), np.array([rows[1][n] for n in shared])


def _restore_rows(factors: Sheet, count: int) -> None:
    """Only the other input's length shows if a line of text or an empty line is a sample."""
    if factors.lines is None or len(factors) >= count:
        return
    named = list(zip(factors.names, factors.columns, strict=True))
    projector = len(named) == 1 and ".tsv" in factors.source and named[0][1].dtype == object
    if len(factors) + 1 == count and (projector or all(n in set(c) for n, c in named)):
        factors.names = [str(j) for j in range(len(named))]
        factors.columns = [np.insert(values, 0, name) for name, values in named]
        factors.lines = np.insert(factors.lines, 0, factors.lines[0] - 1)
        factors.notes.append(f"{factors.source}: read the first line as a sample, not a header.")
    elif (places := factors.lines - factors.lines[0])[-1] + 1 == count:
        for j, (_, values) in enumerate(named):
            text = values.dtype == object
            factors.columns[j] = np.full(count, "", object) if text else np.full(count, np.nan)
            factors.columns[j][places] = values
        factors.lines = factors.lines[0] + np.arange(count)


def _possible_ids(sheet: Sheet) -> dict[int, list[str]]:
    distinct = [j for j, values in enumerate(sheet.columns) if columns.is_distinct(values)]
    return {j: _stems(labels(sheet, j)) for j in distinct[:8] if "" not in set(sheet.columns[j])}


def by_position(embeddings: Sheet, factors: Sheet) -> None:
    """Without a join, the row counts must agree, and no identifier may contradict the order."""
    _restore_rows(factors, len(embeddings))
    if len(embeddings) != len(factors):
        raise UserError(
            f"{embeddings.source} has {len(embeddings):,} rows but {factors.source} has "
            f"{len(factors):,}. Give one row a sample in both, or join them with --id. A row of "
            "units, or a header of whole numbers, counts as a row."
        )
    ours, theirs = _possible_ids(embeddings), _possible_ids(factors)
    for j, k in product(ours, theirs):
        known = columns.is_identifier(embeddings, j), columns.is_identifier(factors, k)
        if not any(known) or ours[j] == theirs[k]:
            continue
        row = next(i for i in range(len(factors)) if ours[j][i] != theirs[k][i])
        difference = (
            f"{embeddings.place(row, j)} is {quoted(embeddings.columns[j][row])}, but "
            f"{factors.column_name(k)} of {factors.source} is {quoted(factors.columns[k][row])}."
        )
        names, shared = (embeddings.names[j], factors.names[k]), set(ours[j]) & set(theirs[k])
        if embeddings.columns[j].dtype == factors.columns[k].dtype == object:
            reordered = 2 * len(shared) > len(factors)
        elif ours[j] in theirs.values() or theirs[k] in ours.values():
            continue  # another column bears the order out
        else:  # numbers may be a saved index, or one count from 0 and another from 1
            reordered = all(names) and 2 * len(shared) > len(factors)
            reordered &= not np.array_equal(
                embeddings.columns[j].argsort(), factors.columns[k].argsort()
            )
        if reordered:
            option = f"--id {shlex.quote('='.join(dict.fromkeys(names)) or '=')}"
            raise UserError(f"{difference} The rows are in another order: join them with {option}.")
        if all(known):
            embeddings.notes.append(f"{difference} Rows were paired by position all the same.")
