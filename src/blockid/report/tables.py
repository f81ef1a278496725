"""A table as text, Markdown, LaTeX, CSV or HTML, always with ours beside the paper's."""

import html
import math
import re
from typing import Any, NamedTuple

from tabulate import tabulate

from blockid.errors import unknown
from blockid.experiments.tables import TableResult
from blockid.results.comparison import COLUMNS
from blockid.results.formatting import latex

__all__ = ["format_table", "html_table"]


class _Line(NamedTuple):
    row: str
    source: str
    cells: list[str]


def _number(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding zero turns -0.0 into 0.0


def _cell(mean: float, std: float, digits: int, lower_bound: bool = False) -> str:
    if math.isnan(mean):
        return "–"
    spread = "" if math.isnan(std) else f" ± {_number(std, digits)}"
    return ("≥ " if lower_bound else "") + _number(mean, digits) + spread


def _layout(result: TableResult) -> tuple[list[str], list[_Line]]:
    """The columns, and for each row a line of ours and, if there is one, a published line."""
    frame = result.frame
    columns = list(frame["column"].unique())
    published = frame["published_mean"].dropna()
    digits = 2 if published.round(2).equals(published) else 4
    lines = []
    for row, group in frame.groupby("row", sort=False):
        cells: list[Any] = list(group.set_index("column").reindex(columns).itertuples())
        low, high = int(group["seeds"].min()), int(group["seeds"].max())
        seeds = f"{low}–{high}" if low < high else str(high)
        source = f"ours, {seeds} seed{'s' * (high > 1)}" if high else "ours, not run"
        ours = [_cell(c.mean, c.std, digits, c.lower_bound is True) for c in cells]
        lines.append(_Line(str(row), source, ours))
        if group["published_mean"].notna().any():
            theirs = [_cell(c.published_mean, c.published_std, digits) for c in cells]
            lines.append(_Line("", "published", theirs))
    return columns, lines


def _notes(result: TableResult) -> list[str]:
    notes = result.warnings()
    if result.frame["std"].notna().any():
        notes.append("± is a standard deviation over seeds, and over the axes that a cell pools.")
    if result.frame["lower_bound"].any():
        notes.append("≥ marks a mean that includes a lower bound.")
    return notes


def format_table(result: TableResult, format: str = "text") -> str:
    """Write a table as ``text``, ``markdown``, ``latex`` or ``csv``."""
    if format == "csv":
        return str(
            result.frame[COLUMNS].to_csv(index=False, float_format="%.6g", lineterminator="\n")
        )
    columns, lines = _layout(result)
    rows = [["", "", *columns], *([line.row, line.source, *line.cells] for line in lines)]
    heading = f"{result.table.name} ({result.profile}): {result.table.title}"
    if format == "latex":
        rows = [[latex(cell) for cell in row] for row in rows]
        body = tabulate(rows, "firstrow", "latex_raw", disable_numparse=True)
        return "\n".join([*(f"% {text}" for text in (heading, *_notes(result))), body]) + "\n"
    if format == "markdown":
        rows = [[re.sub(r"([\\|*`<\[])", r"\\\1", cell) for cell in row] for row in rows]
    elif format != "text":
        raise unknown("format", format, ["text", "csv", "latex", "markdown"])
    style = "simple" if format == "text" else "pipe"
    body = tabulate(rows, "firstrow", style, disable_numparse=True)
    return "\n\n".join(filter(None, [heading, body, "\n".join(_notes(result))])) + "\n"


def html_table(result: TableResult) -> str:
    """The table with its caption and warnings, as the book shows it."""
    columns, lines = _layout(result)
    escape = html.escape
    head = "".join(f'<th scope="col">{escape(name.replace("_", " "))}</th>' for name in columns)
    body = "".join(
        f'<tr class="{"blockid-ours" if line.row else "blockid-published"}">'
        f'<th scope="row">{escape(line.row)}</th><td>{escape(line.source)}</td>'
        + "".join(f"<td>{escape(cell)}</td>" for cell in line.cells)
        + "</tr>"
        for line in lines
    )
    notes = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(" ".join(_notes(result))))
    return (
        f'<p class="blockid-title"><strong>{escape(result.table.title)}</strong></p>'
        '<div class="blockid-table" style="overflow-x: auto" tabindex="0">'
        '<table class="dataframe table" style="white-space: nowrap">'
        f"<thead><tr><th></th><th></th>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f'<p class="blockid-notes">{notes}</p>'
    )
