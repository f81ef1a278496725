"""Decide what each column is: a dimension, a factor, or an identifier that is left out."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np

from blockid.errors import UserError, unknown
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.sheet import Array, Sheet, quoted

__all__ = [
    "Factor",
    "choose_dimensions",
    "choose_factors",
    "find",
    "is_constant",
    "is_identifier",
    "refuse_non_finite",
]

MOST_FACTORS = 200
MOST_CLASSES = 1000
_SAVED_INDEX = re.compile(r"|unnamed: ?\d+(\.\d+)?|level_\d+|__index_level_\d+__", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(.*[ _.-])?(ids?|idx|index|uid|uuid)|row|key|sample|file(name)?|path|#")
_LABEL = re.compile(r"(.*[ _.-])?(labels?|class(es)?|category|target|split|fold|cluster|group)")


@dataclass(frozen=True)
class Factor:
    """A known factor: real ``values``, or indices into ``classes``.

    ``undefined`` says why it cannot be scored, if so.
    """

    name: str
    values: Array
    classes: tuple[str, ...] = ()
    undefined: str = ""

    @property
    def kind(self) -> Literal["continuous", "categorical"]:
        return "categorical" if self.classes else "continuous"


def find(sheet: Sheet, name: str | int) -> int:
    """The position of a column, given its name in any letter case, or its position."""
    wanted = numbers.clean(str(name))
    for spell in (str, str.casefold):
        matches = [j for j, found in enumerate(sheet.names) if spell(found) == spell(wanted)]
        if len(matches) > 1:
            raise UserError(
                f"{sheet.source} has several columns named {quoted(name)}. Rename them."
            )
        if matches:
            return matches[0]
    if isinstance(name, int) and 0 <= name < len(sheet.names):
        return name
    choices = [quoted(found)[1:-1] for found in sheet.names[:40] if found]
    raise unknown(f"column of {sheet.source}:", name, choices)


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
        return values.dtype != np.float64 or not _is_whole(values)
    return most - least < 1e-12 * size


def _is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return all(np.array_equal(part, np.round(part)) for part in (values[:64], values))


def _is_distinct(values: Array) -> bool:
    return all(len(set(part.tolist())) == len(part) for part in (values[:256], values))


def _is_counter(values: Array) -> bool:
    if not (_is_whole(values) and _is_distinct(values)):
        return False
    return int(values.max()) - int(values.min()) == len(values) - 1


def is_identifier(sheet: Sheet, column: int) -> bool:
    """Whether a column names its rows, rather than measuring anything."""
    name, values = sheet.names[column], sheet.columns[column]
    if name in sheet.index:
        return True
    if values.dtype == object:
        return _bad_number(values) is None and _is_distinct(values)
    if _SAVED_INDEX.fullmatch(name):
        return _is_whole(values)
    return bool(_IDENTIFIER.fullmatch(name.lower())) and _is_whole(values) and _is_distinct(values)


def _bad_number(text: Array) -> int | None:
    """In a text column that is empty or mostly numbers, the first row that spoils it."""
    if not any(text):
        return 0
    sample = [cell for cell in text[:: len(text) // 500 + 1] if not numbers.is_missing(cell)]
    if 2 * sum(map(numbers.resembles_number, sample)) <= len(sample):
        return None
    if all(cell.isdigit() for cell in text):
        return None  # identifiers too long for an integer
    rows = range(len(text))
    return next((i for i in rows if numbers.parse(text[i : i + 1], ".") is None), 0)


def _refuse_bad_number(sheet: Sheet, column: int, fix: str) -> None:
    if (row := _bad_number(sheet.columns[column])) is not None:
        cell = sheet.columns[column][row]
        problem = f"{quoted(cell)} is not a plain number" if cell else "the value is missing"
        raise UserError(f"{sheet.place(row, column)}: {problem}. {fix}")


def refuse_non_finite(sheet: Sheet, column: int) -> None:
    """Name the first NaN or infinity of a numeric column."""
    values = sheet.columns[column]
    if len(rows := np.flatnonzero(~np.isfinite(values))):
        raise UserError(
            f"{sheet.place(int(rows[0]), column)}: {values[rows[0]]} is not finite ({len(rows):,} "
            "such in this column). Correct the value, or remove the row from both inputs."
        )


def _announce(sheet: Sheet, groups: dict[str, list[int]]) -> None:
    for message, columns in groups.items():
        listing = ", ".join(sheet.column_name(j) for j in columns[:8])
        more = f" and {len(columns) - 8:,} more" if len(columns) > 8 else ""
        sheet.notes.append(f"{sheet.source}: {message}: {listing}{more}.")


def choose_dimensions(sheet: Sheet, factors: Sheet, key: int | None) -> list[int]:
    """The columns that make up the embedding. Any doubt is recorded in the sheet's notes."""
    groups: dict[str, list[int]] = defaultdict(list)
    candidates = [j for j in range(len(sheet.names)) if j != key]
    numeric = [j for j in candidates if sheet.columns[j].dtype != object]
    sample = slice(None, None, len(sheet) // 2000 + 1)
    whole = {j for j in numeric if _is_whole(sheet.columns[j][sample])}
    mostly_real = 2 * len(whole) <= len(numeric)
    # Default names such as 0 or x1 may coincide; so may all names, if factors audit themselves.
    shared = {name for name in factors.names if not name.isdigit()}
    shared = set() if all(sheet.names[j] in shared for j in numeric) else shared
    chosen = []
    for j in candidates:
        name, values = sheet.names[j], sheet.columns[j]
        if values.dtype == object and name not in sheet.index and not _is_named_as_label(name):
            _refuse_bad_number(sheet, j, "Correct it, or remove the row from both inputs.")
        if values.dtype == object or name in sheet.index | sheet.extras:
            groups["left out of the embedding, as text, an index or labels"].append(j)
        elif j in whole and (
            _is_named_as_label(name) or (len(numeric) > 1 and _is_counter(values))
        ):
            groups["left out of the embedding, as an index, identifier or label"].append(j)
        elif name in shared and _same_values(values, factors.columns[factors.names.index(name)]):
            groups["left out of the embedding, as a copy of a factor"].append(j)
        else:
            chosen.append(j)
            if j in whole and mostly_real and values.min() < values.max():
                groups["used in the embedding, though whole numbers may be labels"].append(j)
    _announce(sheet, groups)
    if not chosen:
        raise UserError(f"{sheet.source} has no column of numbers that could be an embedding.")
    return chosen


def _is_named_as_label(name: str) -> bool:
    return any(p.fullmatch(name.lower()) for p in (_SAVED_INDEX, _IDENTIFIER, _LABEL))


def _same_values(first: Array, second: Array) -> bool:
    if second.dtype == object or len(first) != len(second):
        return False
    return bool(np.allclose(np.sort(first * 1.0), np.sort(second * 1.0), rtol=1e-6, atol=0))


def _categorical(sheet: Sheet, column: int) -> Factor:
    name, values = sheet.names[column], sheet.columns[column]
    if values.dtype == object and len(empty := np.flatnonzero(values == "")):
        hint = " pandas reads the label NA as missing, unless given keep_default_na=False."
        raise UserError(
            f"{sheet.place(int(empty[0]), column)}: the label is missing. Fill it in."
            + (hint if sheet.lines is None else "")
        )
    if values.dtype.kind == "f" and _is_whole(values) and np.abs(values).max() < 2.0**53:
        values = values.astype(np.int64)
    found, codes = np.unique(values, return_inverse=True)
    classes = tuple(map(str, found))
    loose = {c: unicodedata.normalize("NFKC", c).casefold().rstrip(".") for c in classes}
    spellings = Counter(loose.values())
    if alike := [label for label in classes if spellings[loose[label]] > 1]:
        listing = ", ".join(map(quoted, alike[:4]))
        sheet.notes.append(f"{quoted(name)} has labels that look alike but count apart: {listing}.")
    if len(classes) == 1:
        return Factor(name, codes, classes, "it has one class")
    if len(classes) > min(MOST_CLASSES, len(values) / 2):
        return Factor(name, codes, classes, f"it has too many classes ({len(classes):,})")
    counts = np.bincount(codes)
    if counts.min() < 5:
        rare = quoted(classes[counts.argmin()])
        sheet.notes.append(f"{quoted(name)} has rare classes: {rare} has {counts.min()} row(s).")
    return Factor(name, codes, classes)


def choose_factors(
    sheet: Sheet, key: int | None, categorical: set[int], content: set[int]
) -> dict[int, Factor]:
    """The factors, by column. Text is categorical; numbers are so only if declared."""
    if len(sheet.names) > MOST_FACTORS + 1:
        raise UserError(
            f"{sheet.source} has {len(sheet.names):,} columns; the limit is {MOST_FACTORS} "
            "factors. The embeddings come first and the factors second."
        )
    groups: dict[str, list[int]] = defaultdict(list)
    factors = {}
    for j, (name, values) in enumerate(zip(sheet.names, sheet.columns, strict=True)):
        if j == key:
            continue
        if j not in categorical | content and is_identifier(sheet, j):
            groups["left out of the factors, as an index or identifier"].append(j)
            continue
        if not name or sheet.names.count(name) > 1:
            problem = f"shares its name {quoted(name)} with another" if name else "has no name"
            raise UserError(f"{sheet.source}: column {j + 1} {problem}. Give each factor its own.")
        declared = j in categorical or name in sheet.labels
        if values.dtype != object:
            refuse_non_finite(sheet, j)
        elif not declared:
            _refuse_bad_number(sheet, j, "Correct it, or list the column in --categorical.")
        if declared or values.dtype.kind in "Ob":
            factors[j] = _categorical(sheet, j)
        elif is_constant(values):
            factors[j] = Factor(
                name, values, undefined="it is constant, or varies only by rounding"
            )
        else:
            factors[j] = Factor(name, values.astype(np.float64))
            if _is_whole(values) and 2 < len(np.unique(values)) <= min(20, len(values) // 5):
                groups["scored as quantities (for classes, use --categorical)"].append(j)
    _announce(sheet, groups)
    if not factors:
        raise UserError(f"{sheet.source} has no factors, only identifiers.")
    return factors
