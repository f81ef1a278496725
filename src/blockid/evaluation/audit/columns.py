"""Decide what each column is: a dimension, a factor, or an identifier that is left out."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

import numpy as np

from blockid.errors import UserError, unknown
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.sheet import Array, Sheet, quoted

__all__ = ["Factor", "choose_dimensions", "choose_factors", "find", "is_constant", "is_identifier"]
__all__ += ["is_distinct", "is_whole", "matching", "refuse_non_finite"]

MOST_FACTORS = 200
MOST_CLASSES = 1000
_SAVED_INDEX = re.compile(r"|unnamed: ?\d+(\.\d+)?|level_\d+|__index_level_\d+__", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(.*[ _.-])?(ids?|idx|index|uid|uuid)|row|key|sample|file(name)?|path|#")
_LABEL = re.compile(r"(.*[ _.-])?(labels?|class(es)?|category|target|split|fold|cluster|group)")


@dataclass(frozen=True)
class Factor:
    """A known factor: real ``values``, or indices into ``classes``; NaN or -1 where missing.

    ``undefined`` says why it cannot be scored, if so.
    """

    name: str
    values: Array
    classes: tuple[str, ...] = ()
    undefined: str = ""

    @property
    def kind(self) -> Literal["continuous", "categorical"]:
        return "categorical" if self.classes else "continuous"

    @property
    def known(self) -> Array:
        return self.values >= 0 if self.classes else ~np.isnan(self.values)


def find(sheet: Sheet, name: str | int) -> int:
    """The position of a column, given its name in any letter case, or its position."""
    wanted = numbers.clean(str(name))
    for spell in (str, str.casefold):
        matches = [j for j, found in enumerate(sheet.names) if spell(found) == spell(wanted)]
        if len(matches) > 1:
            raise UserError(f"{sheet.source} has several columns {quoted(name)}. Rename them.")
        if matches:
            return matches[0]
    if isinstance(name, int) and 0 <= name < len(sheet.names):
        return name
    choices = [quoted(found)[1:-1] for found in sheet.names[:40] if found]
    raise unknown(f"column of {sheet.source}:", name, choices)


def matching(sheet: Sheet, pattern: str | int) -> list[int]:
    """The columns that a name, a shell pattern or the name of a column of vectors stands for."""
    text = str(pattern).strip()
    vector = re.compile(rf"{re.escape(text)}_\d+")
    found = [j for j, n in enumerate(sheet.names) if fnmatchcase(n, text) or vector.fullmatch(n)]
    return found or [find(sheet, pattern)]


def is_constant(values: Array) -> bool:
    """Whether numbers are all the same but for rounding error, whatever their unit."""
    least, most = float(values.min()), float(values.max())
    size = max(abs(least), abs(most))
    if values.dtype.kind != "f" or least == most:
        return least == most
    if size < 1e-14 and not np.any(values.astype(np.float64) * 2.0**62 % 1):
        return True  # what is left of a - a: a few multiples of the spacing of doubles near one
    # Single precision leaves a few neighbouring values, also after a trip through a text file.
    if most - least < 1e-6 * size and len(np.unique(values)) <= 9:
        return values.dtype != np.float64 or not is_whole(values)
    return most - least < 1e-12 * size


def is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return all(np.array_equal(part, np.round(part)) for part in (values[:64], values))


def is_distinct(values: Array) -> bool:
    """Whether text or whole numbers never repeat, as identifiers do not."""
    parts = (values[:256], values)
    exact = values.dtype == object or is_whole(values)
    return exact and all(len(set(part.tolist())) == len(part) for part in parts)


def is_identifier(sheet: Sheet, column: int) -> bool:
    """Whether a column names its rows, rather than measuring anything."""
    name, values = sheet.names[column], sheet.columns[column]
    if name in sheet.index or (_SAVED_INDEX.fullmatch(name) and is_whole(values)):
        return True
    if values.dtype == object:
        return _bad_number(values) is None and is_distinct(values)
    return bool(_IDENTIFIER.fullmatch(name.lower())) and is_distinct(values)


def _bad_number(text: Array) -> int | None:
    """In a text column that is mostly numbers, the first row that spoils it."""
    sample = [cell for cell in text[:: len(text) // 500 + 1] if not numbers.is_missing(cell)]
    if 2 * sum(map(numbers.resembles_number, sample)) <= len(sample) or all(map(str.isdigit, text)):
        return None  # digits alone are identifiers that are too long for an integer
    present = (i for i, cell in enumerate(text) if not numbers.is_missing(cell))
    return next((i for i in present if numbers.parse(text[i : i + 1], ".") is None), 0)


def refuse_non_finite(sheet: Sheet, column: int, fix: str = "Correct it, or drop the row.") -> None:
    """Name the first cell of a column that is not a finite number."""
    values = sheet.columns[column]
    rows = (
        [_bad_number(values) or 0] if values.dtype == object else np.where(~np.isfinite(values))[0]
    )
    if len(rows):
        place, cell = sheet.place(int(rows[0]), column), quoted(values[rows[0]])
        raise UserError(f"{place}: {cell} is not a plain, finite number. {fix}")


def choose_dimensions(sheet: Sheet, factors: Sheet, key: int | None) -> list[int]:
    """The columns that make up the embedding. Any doubt is recorded in the sheet's notes."""
    numeric = [j for j, values in enumerate(sheet.columns) if values.dtype != object and j != key]
    whole = {j for j in numeric if is_whole(sheet.columns[j][:: len(sheet) // 2000 + 1])}
    chosen, dropped = [], []
    for j, (name, values) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        label = any(
            pattern.fullmatch(name.lower()) for pattern in (_SAVED_INDEX, _IDENTIFIER, _LABEL)
        )
        aside = j == key or name in sheet.index or name in sheet.extras
        if values.dtype == object and not (label or aside) and _bad_number(values) is not None:
            refuse_non_finite(sheet, j)
        if j in whole and len(numeric) > 1 and is_distinct(values):  # a counter of the rows
            label |= int(values.max()) - int(values.min()) == len(values) - 1
        if not (aside or values.dtype == object or (j in whole and label)):
            chosen.append(j)
        elif j != key:
            dropped.append(j)
    sheet.note("left out of the embedding, as text, an index or labels", dropped)
    if 2 * len(whole) <= len(numeric):
        varying = [j for j in chosen if j in whole and not is_constant(sheet.columns[j])]
        sheet.note("used in the embedding, though whole numbers may be labels", varying)
    if not chosen:
        raise UserError(f"{sheet.source} has no column of numbers that could be an embedding.")
    return chosen


def _categorical(name: str, values: Array) -> Factor:
    known = values != "" if values.dtype == object else ~np.isnan(values)
    present, codes = values[known], np.full(len(values), -1)
    if present.dtype.kind == "f" and is_whole(present) and np.abs(present).max(initial=0) < 2.0**53:
        present = present.astype(np.int64)
    found, codes[known] = np.unique(present, return_inverse=True)
    classes = tuple(map(str, found)) or ("",)
    if len(classes) > min(MOST_CLASSES, max(len(present) / 2, 1)):
        return Factor(name, codes, classes, f"it has too many classes ({len(classes):,})")
    return Factor(name, codes, classes, "it has one class" if len(classes) == 1 else "")


def choose_factors(
    sheet: Sheet,
    key: int | None,
    categorical: set[int],
    content: set[int],
    skip: Collection[int] = (),
) -> dict[int, Factor]:
    """The factors, by column. Text is categorical; numbers are so only if declared."""
    candidates = sorted(set(range(len(sheet.names))) - {key, *skip})
    if len(candidates) > MOST_FACTORS + 1:
        raise UserError(
            f"{sheet.source} has {len(candidates):,} columns; the limit is {MOST_FACTORS} "
            "factors. The embeddings come first and the factors second."
        )
    dropped = [j for j in candidates if j not in categorical | content and is_identifier(sheet, j)]
    sheet.note("left out of the factors, as an index or identifier", dropped)
    factors = {}
    for j in (j for j in candidates if j not in dropped):
        name, values = sheet.names[j], sheet.columns[j]
        if not name or sheet.names.count(name) > 1:
            problem = f"shares its name {quoted(name)} with another" if name else "has no name"
            raise UserError(f"{sheet.source}: column {j + 1} {problem}. Give each factor its own.")
        declared = j in categorical or name in sheet.labels
        if values.dtype != object and np.isinf(values).any():
            refuse_non_finite(sheet, j, "Leave a value empty if it is unknown.")
        if values.dtype == object and not declared and _bad_number(values) is not None:
            refuse_non_finite(sheet, j, "Correct it, or list the column in --categorical.")
        if declared or values.dtype.kind in "Ob":
            factors[j] = _categorical(name, values)
        else:
            present = values[~np.isnan(values)]
            flat = not len(present) or is_constant(present)
            reason = "it is constant, or varies only by rounding" if flat else ""
            factors[j] = Factor(name, values.astype(np.float64), undefined=reason)
    if not factors:
        raise UserError(f"{sheet.source} has no factors, only identifiers.")
    return factors
