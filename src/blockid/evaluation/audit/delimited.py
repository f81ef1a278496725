"""CSV, TSV and their dialects: find the separator, then split the lines."""

import csv
import gzip
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import charset_normalizer

from blockid.errors import UserError
from blockid.evaluation.audit import numbers
from blockid.evaluation.audit.grid import HEAD_ROWS, Row, sheet_from_rows
from blockid.evaluation.audit.memory import sheet_from_object
from blockid.evaluation.audit.sheet import Sheet

__all__ = ["MOST_TEXT_BYTES", "read_delimited"]

MOST_TEXT_BYTES = 2_000_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NO_SEPARATOR = "\x1f"  # never occurs, so that each line is one cell
_SEPARATORS = ("\t", ";", "|", " ", ",")  # the first wins a tie, as with decimal commas


def _open_text(path: Path) -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        raw = file.read(MOST_TEXT_BYTES + 1) if path.stat().st_size <= MOST_TEXT_BYTES else None
    if raw is None or len(raw) > MOST_TEXT_BYTES:
        raise UserError(f"{path} is above the limit for text, 2 GB. Save it as NPY or Parquet.")
    text = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or str(text)[:100].count("\0") > 10:
        raise UserError(f"{path} is not text. Use NPY, NPZ, safetensors, Parquet, xlsx or CSV.")
    return opener(path, "rt", encoding=text.encoding)


def _split(lines: Iterable[str], separator: str, source: str = "") -> Iterator[Row]:
    """pandas cannot do this part: it pads a short line in silence, and keeps no line numbers."""
    lines = ("" if line.startswith("# ") else line for line in lines)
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
    """Choose the separator under which the most lines are as wide, and the most cells numbers."""
    text = re.sub(r"(?m)^# .*|(?<=\[)[^\]]*", "", "".join(head))  # without comments and vectors
    lines = [line for line in text.split("\n") if line.strip()] or [""]
    body = lines[len(lines) // 2 :][:10]
    if all(map(numbers.is_number, body)):  # one column, unless commas part whole numbers
        fractions = numbers.is_number(lines[0]) and re.search(r"-0,|,0\d|\.", text)
        return "," if all("," in n for n in [lines[0], *body]) and not fractions else _NO_SEPARATOR
    merits = {}
    for separator in _SEPARATORS:
        cells = [cell for _, row in _split(body, separator) for cell in row]
        found = [cell for cell in cells if numbers.is_number(cell) and not cell.endswith(",")]
        widths = Counter(len(row) for _, row in _split(lines, separator))
        width, agreeing = max(widths.items(), key=lambda item: item[1], default=(0, 0))
        labels = separator == " " and 2 * len(found) <= len(cells) and all(map(str.isdigit, found))
        if width > 1 and not labels:  # spaces also occur in labels, such as "class 1"
            merits[separator] = (agreeing, len(found))
    return max(merits, key=merits.__getitem__, default=_NO_SEPARATOR)


def _uncomment_header(head: list[str], separator: str) -> None:
    """``np.savetxt`` writes its header as a comment, with any separator."""
    count = len(list(takewhile(lambda line: line.startswith("# "), head)))
    rows = [cells for _, cells in _split(head, separator) if cells]
    numeric = [any(map(numbers.is_number, row)) for row in rows]
    if count and rows and numeric[0] == any(numeric):  # no other header follows
        comment = head[count - 1][2:].strip()
        for names in (comment.split(separator), re.split(r"[,;\s]+", comment)):
            if len(names) == len(rows[0]):
                head[count - 1] = separator.join(names) + "\n"


def read_delimited(path: Path, decimal: str | None) -> Sheet:
    """Read a text table, word2vec's text format or JSON Lines."""
    source = str(path)
    with _open_text(path) as file:
        head = [line.lstrip("\ufeff") for line in islice(file, HEAD_ROWS)]
        if len(head) < 2:
            raise UserError(f"{source} is empty, or has no rows of data.")
        if head[0].startswith('{"') or {".jsonl", ".ndjson"} & set(path.suffixes):
            import pandas as pd

            records = [json.loads(line) for line in chain(head, file) if line.strip()]
            nested = isinstance(records[0], dict)
            return sheet_from_object(source, pd.json_normalize(records) if nested else records)
        size = re.fullmatch(r"(\d+) (\d+)\s*", head[0])
        if size and 2 < int(size[2]) + 1 == len(words := head[1].rstrip().split(" ")):
            names = ["id", *(f"z{k}" for k in range(len(words) - 1))]
            cells = chain([names], (line.rstrip().split(" ") for line in chain(head[1:], file)))
            return sheet_from_rows(source, enumerate(cells, 1), ".", ".")
        declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0])
        separator = declared[1] if declared else _separator(head)
        _uncomment_header(head, separator)
        rows = islice(_split(chain(head, file), separator, source), bool(declared), None)
        return sheet_from_rows(source, rows, decimal, None if separator == ";" else ".")
