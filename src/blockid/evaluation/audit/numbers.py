"""Numbers as people write them: with either decimal mark, and with groups of thousands."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit.sheet import Array, quoted

__all__ = ["clean", "decimal_mark", "is_missing", "is_number", "parse", "resembles_number"]
__all__ += ["VECTOR", "column", "vector"]

_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "<na>"}
_NON_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECORATED = re.compile(r"[(\[]?\s*[-+$€£<>~]*\s*\d[\d.,' ]*(e[-+]?\d+)?\s*[-%°$€£)\]]?")
#: Numbers in brackets, as Python, NumPy, PyTorch and databases print them, or three or more bare.
VECTOR = re.compile(
    r"(?s)\w*[(\[{\s]+[-+.]*\d[\d.e+-]*[,;\s][^a-df-z]*\d[.\s]*[)\]}].*|\[np\.float.*"
    r"|-?\d+\.[\de+-]+([,;|\s]+-?\d[\d.e+-]*){2,}"
)


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    plain = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{group} ']\d{{3}})+([{mark}]\d*)?"
    return re.compile(rf"[+-]?({plain}|{grouped})")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def clean(cell: str) -> str:
    """Drop padding, and give accented letters and spaces one spelling."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip().strip("\0\ufeff\u200b")


def _plain(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFKC", clean(cell)).replace("\N{MINUS SIGN}", "-")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or holds a usual stand-in for a missing number."""
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    cell = _plain(cell)
    return any(pattern.fullmatch(cell) for pattern in (*_NUMBER.values(), _NON_FINITE))


def resembles_number(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a sign in brackets, a currency or a percent sign."""
    return is_number(cell) or bool(_DECORATED.fullmatch(_plain(cell)))


def decimal_mark(source: str, cells: Iterable[tuple[int, str]], default: str | None) -> str:
    """Infer the decimal mark from (line, cell) pairs.

    ``1,234`` and ``1.234`` prove nothing. If no other cell decides, they take ``default``.
    """
    proof: dict[str, tuple[int, str]] = {}
    doubts: list[tuple[int, str]] = []
    for line, raw in cells:
        if "," not in raw and ("." not in raw or "." in proof):
            continue
        cell = _plain(raw)
        if _EITHER_MARK.fullmatch(cell):
            doubts.append((line, cell))
        else:
            for mark in (mark for mark, number in _NUMBER.items() if number.fullmatch(cell)):
                proof.setdefault(mark, (line, cell))
    fix = "Use one mark throughout, or state it with --decimal."
    if len(proof) == 2:
        found = " and ".join(f"{quoted(cell)} on line {line}" for line, cell in proof.values())
        raise UserError(f"{source} mixes decimal points and decimal commas: {found}. {fix}")
    if proof:
        return next(iter(proof))
    for line, cell in doubts:
        if default is None or default not in cell:
            raise UserError(
                f"{source}, line {line}: {quoted(cell)} is ambiguous, since its mark may start "
                "decimals or separate thousands. State the decimal mark with --decimal."
            )
    return default or "."


def parse(cells: Array, mark: str) -> Array | None:
    """Convert a column of text to numbers, or return ``None`` if any cell is not one.

    Whole numbers stay integers, so that long identifiers keep every digit.
    """
    joined = "\n".join(cells)
    if "_" in joined:  # Python reads 1_2 as twelve
        return None
    with suppress(ValueError):
        try:
            return cells.astype(np.int64)
        except OverflowError:
            return None
    if mark == "." or "." not in joined:
        with suppress(ValueError):
            return np.array(joined.replace(mark, ".").split("\n"), float).reshape(len(cells))
    plain = [_plain(cell) for cell in cells]
    if not all(_NUMBER[mark].fullmatch(c) or _NON_FINITE.fullmatch(c) for c in plain):
        return None
    return np.array([float(re.sub(rf"[^\w+\-{mark}]", "", c).replace(",", ".")) for c in plain])


def column(cells: Array, mark: str) -> Array:
    """Numbers, with NaN for any that are missing, or else clean text."""
    parsed = parse(cells, mark)
    if parsed is None and not all(missing := [is_missing(cell) for cell in cells]):
        parsed = parse(np.where(missing, "nan", cells), mark)
    return np.array([clean(cell) for cell in cells], dtype=object) if parsed is None else parsed


def vector(cell: str) -> Array:
    """The numbers in a cell that matches ``VECTOR``; none if it is anything else."""
    inner = re.sub(r"np\.float\d+|^\w*\(|,\s*\w+=.*", "", cell)
    found = parse(np.array(re.findall(r"[^][(){},;|\s]+", inner), dtype=object), ".")
    return np.zeros(0) if found is None else found
