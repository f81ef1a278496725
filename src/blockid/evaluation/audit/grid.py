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


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _mostly_numbers(cells: Iterable[str]) -> bool:
    present = [cell for cell in cells if not numbers.is_missing(cell)]
    found = sum(numbers.resembles_number(c) or bool(numbers.VECTOR.fullmatch(c)) for c in present)
    return 2 * found > len(present)


def _is_data(cells: list[str], numeric: list[int], body: list[list[str]]) -> bool:
    if len(cells) != len(body[0]):
        return len(cells) > 1 and 2 * sum(map(numbers.is_number, cells[1:])) >= len(cells)
    digits = [j for j in numeric if numbers.is_number(cells[j])]
    found = [cells[j].strip() for j in digits]
    if found and any(found == [str(k + first) for k in range(len(found))] for first in (0, 1)):
        # The header 0, 1, 2, ... that pandas gives to an array, unless such rows are usual.
        whole = all(row[j].strip().lstrip("-").isdigit() for row in body for j in digits)
        gaps = [j for j in numeric if numbers.is_missing(cells[j])]
        return whole and len(found) <= 3 and len(digits + gaps) == len(numeric) and cells[0] != ""
    if all(cells[j][:1].isdigit() for j in numeric):  # a slip such as 1.5x, beside a usual label
        labels = set(range(len(cells))) - set(numeric)
        if any(cells[j] == row[j] for j in labels for row in body):
            return True
    return _mostly_numbers(cells[j] for j in numeric)


def _layout(source: str, head: list[Row]) -> tuple[list[str] | None, int, int]:
    """Find the header's cells, the number of rows before the data, and the table's width."""
    rows = [cells for _, cells in head]
    width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    body = [cells for cells in rows[len(rows) // 2 :] if len(cells) == width][:9]
    used = [j for j in range(width) if any(cells[j].strip() for cells in body)]
    numeric = [j for j in used if _mostly_numbers(cells[j] for cells in body)]
    full = [
        k
        for k, cells in enumerate(rows)
        if len(_filled(cells)) >= max(len(used) - 1, 1)
        and (len(cells) == width - 1 or (len(cells) >= width and cells[used[-1]].strip()))
    ]
    if numeric:
        start = next((k for k, c in enumerate(rows) if _is_data(c, numeric, body)), len(rows))
        worded = [k for k in full if k < start and len(rows[k]) == width]
        worded = [k for k in worded if not all(numbers.is_missing(rows[k][j]) for j in numeric)]
        if worded and all(len(cells) == width for cells in rows[worded[-1] : start]):
            start = worded[-1] + 1  # the rows between lack all their numbers
    else:  # only text, so the first full row has to be the header
        start = next((k for k in full if len(rows[k]) == width), 0) + 1
        if width == 1 and len(head) > 2 and head[0][0] + 1 < head[1][0] == head[2][0] - 1:
            start = 2  # a blank line sets a title apart
    line, cells = head[start - 1]
    title = len(_filled(cells)) == 1 < len(used) and (cells[0].strip() or len(used) > 2)
    if start == 0 or title:
        return None, start, width
    if len(cells) not in (width - 1, width) and _filled(cells[width:] or cells):
        raise UserError(
            f"{source}, line {line}: the header has {len(cells)} cells, but the rows below have "
            f"{width}. Give every column one name."
        )
    if start - 2 in full and head[start - 2][0] == line - 1 and len(rows[start - 2]) == width > 1:
        raise UserError(
            f"{source}: lines {line - 1} and {line} could both be the header. "
            "Keep one row of column names, and delete any row of units or groups."
        )
    if len(cells) < width:  # R names no cell above its row names; others end rows with a separator
        cells = ["", *cells] if used[-1] == width - 1 else [*cells, ""]
    return [numbers.clean(cell) for cell in cells[:width]], start, width


def _full_rows(source: str, rows: Iterable[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """Refuse ragged lines. Lone remarks may follow the table, and comments may be anywhere."""
    remark: Row | None = None
    for line, cells in rows:
        if len(cells) == 1 < width and not numbers.resembles_number(cells[0]):
            remark = remark or (None if cells[0].startswith("#") else (line, cells))
        elif remark or len(cells) < width or any(map(str.strip, cells[width:])):
            line, cells = remark or (line, cells)
            raise UserError(
                f"{source}, line {line} is ragged: it has {len(cells)} cells where the table has "
                f"{width}, so column {min(len(cells), width) + 1} is "
                f"{'missing' if len(cells) < width else 'extra'}. Complete the row, or quote any "
                "value that contains the separator."
            )
        else:
            yield line, cells[:width]
    if remark:
        notes.append(f"{source}: skipped the footnote {quoted(remark[1][0])} on line {remark[0]}.")


def _joined(parts: list[Array]) -> Array:
    values = np.concatenate(parts)
    if len({part.dtype == object for part in parts}) == 1:
        return values
    return numbers.column(np.array([str(value) for value in values], dtype=object), ".")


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
    titles = [quoted(_filled(cells)[0]) for _, cells in head[: start - (names is not None)]]
    notes = [f"{source}: skipped {len(titles)} title line(s), from {t}." for t in titles[:1]]
    data = _full_rows(source, chain(head[start:], rows), width, notes)
    lines: list[int] = []
    parts: list[list[Array]] = [[] for _ in range(width)]
    while chunk := list(islice(data, _CHUNK_CELLS // width + HEAD_ROWS)):
        cells = ((line, cell) for line, row in chunk for cell in row)
        decimal = decimal or numbers.decimal_mark(source, cells, usual_mark)
        lines += [line for line, _ in chunk]
        check_shape(source, len(lines), width, MOST_CELLS)
        for j, text in enumerate(np.array([row for _, row in chunk], dtype=object).T):
            parts[j].append(numbers.column(text, decimal))
    if not lines:
        raise UserError(f"{source} has a header but no rows of data.")
    columns = [_joined(parts.pop(0)) for _ in range(width)]
    for values in columns:
        if str(values[-1]).lower().rstrip("s:") == "total" and values[-1] not in values[:-1]:
            raise UserError(f"{source}, line {lines[-1]} is a row of totals. Delete it.")
    kept = [j for j, c in enumerate(columns) if c.dtype != object or any(c) or (names and names[j])]
    names = [names[j] for j in kept] if names else [str(k) for k in range(len(kept))]
    return Sheet(source, names, [columns[j] for j in kept], np.array(lines), notes=notes)
