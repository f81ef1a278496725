"""Numbers as people write them: with either decimal mark, and with groups of thousands."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit.sheet import Array, quoted

__all__ = ["clean", "decimal_mark", "is_missing", "is_number", "parse", "resembles_number"]

_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "?", "#n/a", "<na>"}
_NON_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECORATED = re.compile(r"[(\[]?\s*[-+$€£<>~]*\s*\d[\d.,' ]*(e[-+]?\d+)?\s*[-%°$€£)\]]?")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    plain = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}([{group} ']\d{{3}})+([{mark}]\d*)?"
    return re.compile(rf"[+-]?({plain}|{grouped})")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def clean(cell: str) -> str:
    """Drop padding, and give accented letters one spelling."""
    return unicodedata.normalize("NFC", cell).strip().strip("\0\ufeff\u200b")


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


def _strictly(cell: str, mark: str) -> float:
    cell = _plain(cell)
    if not (_NUMBER[mark].fullmatch(cell) or _NON_FINITE.fullmatch(cell)):
        raise ValueError(cell)
    return float(re.sub(rf"[^\w+\-{mark}]", "", cell).replace(",", "."))


def parse(cells: Array, mark: str) -> Array | None:
    """Convert a column of text to numbers, or return ``None`` if any cell is not one.

    Whole numbers stay integers, so that long identifiers keep every digit.
    """
    joined = "\n".join(cells)
    if "_" in joined:  # Python reads 1_2 as twelve
        return None
    if not re.search(r"[^\d\s+-]", joined):
        try:
            return cells.astype(np.int64)
        except OverflowError:
            return None
        except ValueError:
            pass
    try:
        if mark == "." or "." not in joined:
            plain = joined.replace(mark, ".").split("\n")
            return np.array(plain, dtype=np.float64).reshape(len(cells))
    except ValueError:
        pass
    try:
        return np.array([_strictly(cell, mark) for cell in cells])
    except ValueError:
        return None
