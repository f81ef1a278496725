"""From rows of text cells, as a delimited file or a workbook holds them, to a sheet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from blockid.errors import UserError
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.sheet import Array, Sheet, check_shape, quoted

__all__ = ["HEAD_ROWS", "MOST_CELLS", "Row", "sheet_from_rows"]

Row = tuple[int, list[str]]  # line number, cells
HEAD_ROWS = 100
MOST_CELLS = 250_000_000
_CHUNK_CELLS = 1_000_000


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _numeric_columns(body: list[list[str]]) -> list[int]:
    """The columns in which most cells of some typical rows are numbers."""
    return [
        j
        for j, cells in enumerate(zip(*body, strict=True))
        if 2 * sum(map(numbers.resembles_number, cells)) > len(cells)
    ]


def _counts_columns(cells: list[str], numeric: list[int], body: list[list[str]]) -> bool:
    """Whether a row is the header 0, 1, 2, ... that pandas gives to an array."""
    digits = [j for j in numeric if numbers.is_number(cells[j])]
    found = [cells[j].strip() for j in digits]
    if not any(found == [str(k + first) for k in range(len(found))] for first in (0, 1)):
        return False
    whole = all(row[j].strip().lstrip("-").isdigit() for row in body for j in digits)
    return not whole or len(found) > 3 or len(digits) < len(numeric) or not cells[0].strip()


def _is_data(cells: list[str], numeric: list[int], body: list[list[str]]) -> bool:
    present = [cells[j] for j in numeric if j < len(cells) and not numbers.is_missing(cells[j])]
    found = sum(map(numbers.resembles_number, present))
    if len(cells) != len(body[0]):
        return len(cells) > 1 and 2 * sum(map(numbers.is_number, cells[1:])) >= len(cells)
    labels = (j for j, cell in enumerate(cells) if j not in numeric and cell.strip())
    if any(cells[j] == row[j] for j in labels for row in body):
        return True
    if not present:
        return all(cells[j].strip() for j in numeric)
    return 2 * found > len(present) and not _counts_columns(cells, numeric, body)


def _layout(source: str, head: list[Row]) -> tuple[list[str] | None, int, int]:
    """Find the header's cells, the number of rows before the data, and the table's width."""
    tail = [cells for _, cells in head[len(head) // 2 :]]
    width = Counter(map(len, tail)).most_common(1)[0][0]
    body = [cells for cells in tail if len(cells) == width][:9]
    used = [j for j in range(width) if any(cells[j].strip() for cells in body)]

    def names_the_columns(cells: list[str]) -> bool:
        if len(cells) not in (width - 1, width):
            return False
        return len(_filled(cells)) >= max(len(used) - 1, 1) and (
            len(cells) < width or bool(cells[used[-1]].strip())
        )

    if numeric := _numeric_columns(body):
        data = (k for k, (_, cells) in enumerate(head) if _is_data(cells, numeric, body))
        start = next(data, len(head))
    else:  # only text, so the first full row has to be the header
        full = (k for k, (_, c) in enumerate(head) if len(c) == width and names_the_columns(c))
        start = next(full, 0) + 1
        lines = [line for line, _ in head[:3]]
        if width == 1 and len(lines) == 3 and lines[0] + 1 < lines[1] == lines[2] - 1:
            start = 2  # a blank line sets a title apart
    if start == 0:
        return None, 0, width
    line, cells = head[start - 1]
    if len(_filled(cells)) == 1 and len(used) > 1 and (cells[0].strip() or len(used) > 2):
        return None, start, width  # a title above a table without a header
    if len(cells) not in (width - 1, width) and _filled(cells[width:] or cells):
        raise UserError(
            f"{source}, line {line}: the header has {len(cells)} cells, but the rows below have "
            f"{width}. Give every column one name."
        )
    above = head[start - 2][1] if start > 1 and head[start - 2][0] == line - 1 else []
    if len(above) == width and len(_filled(above)) > 1 and names_the_columns(above):
        raise UserError(
            f"{source}: lines {head[start - 2][0]} and {line} could both be the header. "
            "Keep one row of column names, and delete any row of units or groups."
        )
    if len(cells) < width:  # R names no cell above its row names; others end rows with a separator
        cells = ["", *cells] if used[-1] == width - 1 else [*cells, ""]
    return (
        [numbers.clean(cells[0].removeprefix("# ")), *map(numbers.clean, cells[1:width])],
        start,
        width,
    )


def _full_rows(source: str, rows: Iterable[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """Refuse ragged lines. Lone remarks may follow the table, and comments may be anywhere."""
    remark: Row | None = None
    for line, cells in rows:
        if len(cells) > width and not _filled(cells[width:]):
            cells = cells[:width]
        if len(cells) == 1 < width and not numbers.resembles_number(cells[0]):
            if not cells[0].startswith("#"):
                remark = remark or (line, cells)
            continue
        if remark or len(cells) != width:
            line, cells = remark or (line, cells)
            raise UserError(
                f"{source}, line {line} is ragged: it has {len(cells)} cells where the table has "
                f"{width}, so column {min(len(cells), width) + 1} is "
                f"{'missing' if len(cells) < width else 'extra'}. Complete the row, or quote any "
                "value that contains the separator."
            )
        yield line, cells
    if remark:
        notes.append(
            f"{source}: skipped {quoted(remark[1][0])} on line {remark[0]}, below the table."
        )


def _column(cells: Array, mark: str) -> Array:
    parsed = numbers.parse(cells, mark)
    return np.array([numbers.clean(c) for c in cells], dtype=object) if parsed is None else parsed


def _joined(parts: list[Array]) -> Array:
    if any(part.dtype == object for part in parts):
        parts = [
            part.astype(str).astype(object) if part.dtype != object else part for part in parts
        ]
    return np.concatenate(parts)


def sheet_from_rows(
    source: str, rows: Iterable[Row], decimal: str | None, usual_mark: str | None
) -> Sheet:
    """Skip titles and blank lines, find the header, and convert the columns that hold numbers.

    ``decimal`` is the mark that the user states. ``usual_mark`` decides doubtful cases otherwise.
    """
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, HEAD_ROWS))
    if len(head) < 2:
        raise UserError(f"{source} has no rows of data.")
    names, start, width = _layout(source, head)
    notes = []
    if titles := head[: start - (names is not None)]:
        notes.append(
            f"{source}: skipped {len(titles)} title line(s) above the table, starting with "
            f"{quoted(_filled(titles[0][1])[0])}."
        )
    data = _full_rows(source, chain(head[start:], rows), width, notes)
    lines: list[int] = []
    parts: list[list[Array]] = [[] for _ in range(width)]
    while chunk := list(islice(data, _CHUNK_CELLS // width + HEAD_ROWS)):
        if decimal is None:
            cells = ((line, cell) for line, row in chunk for cell in row)
            decimal = numbers.decimal_mark(source, cells, usual_mark)
        lines += [line for line, _ in chunk]
        check_shape(source, len(lines), width, MOST_CELLS)
        for column, text in zip(
            parts, np.array([row for _, row in chunk], dtype=object).T, strict=True
        ):
            column.append(_column(text, decimal))
    if not lines:
        raise UserError(f"{source} has a header but no rows of data.")
    columns = [_joined(parts.pop(0)) for _ in range(width)]
    for values in columns:
        if str(values[-1]).lower().rstrip("s:") == "total" and values[-1] not in values[:-1]:
            raise UserError(f"{source}, line {lines[-1]} is a row of totals. Delete it.")
    blank = [c.dtype == object and not any(c) for c in columns]
    kept = [j for j in range(width) if not blank[j] or (names and names[j])]
    if gaps := [j + 1 for j in range(kept[0], kept[-1]) if blank[j] and j not in kept]:
        notes.append(
            f"{source}: skipped {len(gaps)} empty column(s), starting with number {gaps[0]}."
        )
    names = [names[j] for j in kept] if names else [str(k) for k in range(len(kept))]
    return Sheet(source, names, [columns[j] for j in kept], np.array(lines), notes=notes)
