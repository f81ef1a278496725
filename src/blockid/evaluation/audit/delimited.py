"""CSV, TSV and their dialects: find the encoding and the separator, then split the lines."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from blockid.errors import UserError
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.grid import HEAD_ROWS, Row, sheet_from_rows
from blockid.evaluation.audit.sheet import MOST_ROWS, Sheet

__all__ = ["MOST_TEXT_BYTES", "read_delimited"]

MOST_TEXT_BYTES = 2_000_000_000
_NO_SEPARATOR = "\x1f"  # never occurs, so that each line is one cell
_SEPARATORS = ("\t", ";", "|", " ", ",")  # the first wins a tie, as with decimal commas
_MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _encoding(path: Path) -> str:
    """Find the encoding, and refuse a file that is too large or is not text."""
    if (size := path.stat().st_size) > MOST_TEXT_BYTES:
        raise UserError(
            f"{path} has {size / 1e9:.1f} GB; the limit for text is {MOST_TEXT_BYTES / 1e9:g} GB. "
            "Save it as NPY or Parquet, or audit a random sample of the rows."
        )
    with path.open("rb") as file:
        start = file.read(4096)
        for mark, encoding in _MARKED_ENCODINGS.items():
            if start.startswith(mark):
                return encoding
        if 10 * sum(byte < 9 for byte in start) > len(start):
            raise UserError(
                f"{path} is not text. Use NPY, NPZ, safetensors, Parquet, xlsx or UTF-8 CSV."
            )
        file.seek(0)
        decoder, encoding, lines = codecs.getincrementaldecoder("utf-8")(), "utf-8-sig", 0
        while block := file.read(1 << 22):
            lines += block.count(b"\n")
            if lines > MOST_ROWS + HEAD_ROWS:
                raise UserError(
                    f"{path} has more lines than the limit of {MOST_ROWS:,} rows. "
                    "Audit a random sample of the rows."
                )
            try:
                decoder.decode(block)
            except UnicodeDecodeError:
                encoding = "cp1252"
    return encoding


def _split(lines: Iterable[str], separator: str, source: str = "") -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if source:
            raise UserError(f"{source}, line {line}: {error}. Is a quotation mark open?") from error


def _separator(head: list[str]) -> str:
    """Choose the separator under which the most cells are numbers."""
    if declared := re.fullmatch(r'"?sep=(.)"?', head[0].rstrip("\r\n")):
        return declared[1]
    lines = [line for line in head if line.strip()]
    body = lines[len(lines) // 2 :][:10]
    if body and all(map(numbers.is_number, body)):
        # One column, unless commas part whole numbers: 3,14 may be either.
        if "," in lines[0] and all("," in line for line in body):
            fraction = (re.search(r"-0,|,0\d|\.", line) for line in lines)
            if not numbers.is_number(lines[0]) or not any(fraction):
                return ","
        return _NO_SEPARATOR
    merits: dict[str, tuple[int, int]] = {}
    for separator in _SEPARATORS:
        rows = [cells for _, cells in _split(body, separator)]
        if not rows or Counter(map(len, rows)).most_common(1)[0][0] == 1:
            continue
        cells = [cell for row in rows for cell in row]
        found = [cell for cell in cells if numbers.is_number(cell) and not cell.endswith(",")]
        if separator != " " or len(found) == len(cells):
            merits[separator] = (len(found), int(not found and separator in lines[0]))
        elif 2 * len(found) > len(cells) or not all(map(str.isdigit, found)):
            merits[separator] = (len(found), -1)  # spaces also occur in labels, such as "class 1"
    return max(merits, key=merits.__getitem__, default=_NO_SEPARATOR)


def read_delimited(path: Path, decimal: str | None) -> Sheet:
    """Read a text table."""
    source, encoding = str(path), _encoding(path)
    with path.open(encoding=encoding, errors="replace") as file:
        head = list(islice(file, HEAD_ROWS))
        if not head:
            raise UserError(f"{source} is empty.")
        separator = _separator(head)
        rows = _split(chain(head, file), separator, source)
        if head[0].lstrip('"').startswith("sep="):
            next(rows)
        sheet = sheet_from_rows(source, rows, decimal, usual_mark=None if separator == ";" else ".")
    if encoding == "cp1252":
        sheet.notes.append(f"{source} is not UTF-8, so its text was read as Windows-1252.")
    return sheet
