"""A table as text, Markdown, LaTeX, CSV or HTML, always with ours beside the paper's."""

import html
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment
from tabulate import tabulate

from blockid.errors import unknown
from blockid.experiments.tables import TableResult
from blockid.report.names import plain_name, plain_title
from blockid.results.comparison import COLUMNS
from blockid.results.formatting import booktabs

__all__ = ["downloads", "format_table", "html_table"]

#: How many columns fit the book's page. Past the first, a row's name moves above its cells and
#: each ± under its mean. Past the second, the table is turned.
_ROOMY, _MOST = 6, 12


class _Line(NamedTuple):
    row: str
    source: str
    cells: list[str]
    means: list[float]


def _number(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding zero turns -0.0 into 0.0


def _cell(mean: float, std: float, digits: int, lower_bound: bool = False) -> str:
    if math.isnan(mean):
        return "–"
    spread = "" if math.isnan(std) else f" ± {_number(std, digits)}"
    return ("≥ " if lower_bound else "") + _number(mean, digits) + spread


def _lines(frame: pd.DataFrame, columns: list[str]) -> list[_Line]:
    """For each row a line of ours and, if there is one, a published line."""
    published = frame["published_mean"].dropna()
    digits = 2 if published.round(2).equals(published) else 4
    lines = []
    for row, group in frame.groupby("row", sort=False):
        cells: list[Any] = list(group.set_index("column").reindex(columns).itertuples())
        low, high = int(group["seeds"].min()), int(group["seeds"].max())
        seeds = f"{low}–{high}" if low < high else str(high)
        source = f"ours, {seeds} seed{'s' * (high > 1)}" if high else "ours, not run"
        ours = [_cell(c.mean, c.std, digits, c.lower_bound is True) for c in cells]
        lines.append(_Line(str(row), source, ours, [c.mean for c in cells]))
        if group["published_mean"].notna().any():
            theirs = [_cell(c.published_mean, c.published_std, digits) for c in cells]
            lines.append(_Line("", "published", theirs, [c.published_mean for c in cells]))
    return lines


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
        return _csv(result.frame[COLUMNS])
    columns = list(result.frame["column"].unique())
    lines = _lines(result.frame, columns)
    rows = [["", "", *columns], *([line.row, line.source, *line.cells] for line in lines)]
    heading = f"{result.table.name} ({result.profile}): {result.table.title}"
    if format == "latex":
        comments = "\n".join([heading, *_notes(result), r"Needs \usepackage{booktabs}."])
        return "".join(f"% {line}\n" for line in comments.splitlines()) + booktabs(rows, labels=2)
    if format == "markdown":
        rows = [[re.sub(r"([\\|*`<\[])", r"\\\1", cell) for cell in row] for row in rows]
    elif format != "text":
        raise unknown("format", format, ["text", "csv", "latex", "markdown"])
    style = "simple" if format == "text" else "pipe"
    body = tabulate(rows, "firstrow", style, disable_numparse=True)
    return "\n\n".join(filter(None, [heading, body, "\n".join(_notes(result))])) + "\n"


def _csv(frame: pd.DataFrame) -> str:
    return frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def downloads(result: TableResult) -> dict[str, tuple[str, str]]:
    """By label, a file name and its text. A file travels alone, so it has profile and caveats."""
    stem = result.table.name.replace("/", "-")
    frame = result.frame.assign(profile=result.profile, caveats=" ".join(result.warnings()))
    return {
        "CSV": (f"{stem}.csv", _csv(frame[[*COLUMNS[:-1], "profile", "caveats", COLUMNS[-1]]])),
        "LaTeX": (f"{stem}.tex", format_table(result, "latex")),
    }


def _column_groups(columns: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
    """Each group's heading, and its columns' short names. A lone column's heading is empty."""
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for column in columns:
        heading, _, name = plain_name(column).replace("_", " ").rpartition(":")
        members = groups.setdefault((heading, "" if heading else column), {})
        members[column] = name.strip().replace("+", " + ")
    return [(heading, members) for (heading, _), members in groups.items()]


def html_table(result: TableResult) -> str:
    """The table with its heading and warnings. It needs no style sheet, so Jupyter shows it too."""
    frame = result.frame
    turned = frame["column"].nunique() > max(_MOST, frame["row"].nunique())
    if turned:
        frame = frame.rename(columns={"row": "column", "column": "row"})
    groups = _column_groups(frame["column"].unique())
    columns = [column for _, members in groups for column in members]
    lines = _lines(frame, columns)
    sources = {line.source for line in lines if line.row}
    return _TABLE.render(
        heading=plain_title(result.table.name),
        title=result.table.title,
        groups=groups,
        width=len(columns) + 1,
        crowded=len(columns) > _ROOMY,
        corner=sources.pop() if len(sources) == 1 else "",
        lines=lines,
        turned=turned,
        darkest=max([1.0, *frame[["mean", "published_mean"]].max().dropna()]),
        plain_name=plain_name,
        notes=re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(" ".join(_notes(result)))),
    )


# Jupyter drops the style element of a notebook that is not trusted, so the shading is inline.
_TABLE = Environment(autoescape=True, trim_blocks=True).from_string("""\
<style>
.blockid-table .blockid-results { border-collapse: collapse; table-layout: auto; margin: 0; }
.blockid-table .blockid-results :is(th, td) { padding: 0.2em 0.3em; border: 0; line-height: 1.25; }
.blockid-table .blockid-results th { white-space: normal; }
.blockid-table .blockid-results td { white-space: nowrap; }
.blockid-table .blockid-results [scope="col"] { font-size: 0.85em; font-weight: normal; }
.blockid-table .blockid-results [scope="colgroup"] { border-bottom: 1px solid #8888; }
.blockid-table .blockid-results .blockid-row { border-top: 1px solid #8888; }
.blockid-table .blockid-results small { font-size: 0.82em; font-weight: normal; }
.blockid-table .blockid-results code { padding: 0; border: 0; background: none; color: inherit; }
.blockid-table .blockid-results tr > :first-child {
  position: sticky; left: 0;
  background: var(--pst-color-background, var(--jp-layout-color0, Canvas));
}
.blockid-table .blockid-results [scope="rowgroup"] > span {
  position: sticky; left: 0.3em; display: inline-block; max-width: 85vw;
}
</style>
<p class="blockid-title"><strong>{{ heading or title }}</strong>
{% if heading %}<br><small>{{ title }}</small>{% endif %}</p>
<div class="blockid-table" style="overflow-x: auto" tabindex="0">
<table class="dataframe table blockid-results tex2jax_ignore mathjax_ignore">
<thead>
{% if groups | map("first") | select | list %}
<tr style="background: none"><td></td>
{% for group, members in groups %}
{% if group %}
<th scope="colgroup" colspan="{{ members | length }}" style="text-align: center">{{ group }}</th>
{% else %}
<td></td>
{% endif %}
{% endfor %}
</tr>
{% endif %}
<tr style="background: none">
<td style="text-align: left; white-space: normal"><small>{{ corner }}</small></td>
{% for _, members in groups %}
{% for name in members.values() %}
<th scope="col" style="text-align: center">{{ name }}</th>
{% endfor %}
{% endfor %}
</tr></thead>
{% macro label(line) %}
{% set name = plain_name(line.row) %}
{{ name }}
{% if name.lower() != line.row.lower() and not turned %}
<small><code>{{ line.row }}</code></small>
{% endif %}
{% if not corner %}<small style="white-space: nowrap">{{ line.source }}</small>{% endif %}
{% endmacro %}
{% for line in lines %}
{% if line.row %}
{{ "</tbody>" | safe if not loop.first }}<tbody class="blockid-row">
{% endif %}
{% if line.row and crowded %}
<tr style="background: none"><th scope="rowgroup" colspan="{{ width }}" style="text-align: left">
<span>{{ label(line) }}</span></th></tr>
{% endif %}
<tr style="background: none{{ "; font-style: italic" if not line.row }}">
{% if line.row and not crowded %}
<th scope="row" style="text-align: left">{{ label(line) }}</th>
{% else %}
<th scope="row" style="text-align: right"><small>{{ line.source.split(",")[0] }}</small></th>
{% endif %}
{% for cell in line.cells %}
{% set mean, plus_minus, spread = cell.partition("± ") %}
{% set shade = 0.45 * line.means[loop.index0] / darkest %}
<td style="text-align: center
{%- if shade > 0 %}; background-color: rgba(0, 114, 178, {{ "%.2f" % shade }}){% endif %}">
{{- mean }}{% if spread %}{{ "<br>" | safe if crowded }}<small>±{{ spread }}</small>{% endif %}</td>
{% endfor %}
</tr>
{% endfor %}
</tbody></table></div>
<p class="blockid-notes"><small>{{ notes | safe }}</small></p>
""")
