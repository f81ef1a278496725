"""A table as text, Markdown, LaTeX, CSV or HTML, always with ours beside the paper's."""

import html
import itertools
import math
import re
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

#: Columns that fit the book's page: with ± beside each mean, and with it underneath.
_ROOMY, _MOST = 7, 12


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


def _layout(frame: pd.DataFrame) -> tuple[list[str], list[_Line]]:
    """The columns, and for each row a line of ours and, if there is one, a published line."""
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
        lines.append(_Line(str(row), source, ours, [c.mean for c in cells]))
        if group["published_mean"].notna().any():
            theirs = [_cell(c.published_mean, c.published_std, digits) for c in cells]
            lines.append(_Line("", "published", theirs, [c.published_mean for c in cells]))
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
        return _csv(result.frame[COLUMNS])
    columns, lines = _layout(result.frame)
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


def html_table(result: TableResult) -> str:
    """The table with its heading and warnings. It needs no style sheet, so Jupyter shows it too."""
    frame = result.frame
    turned = frame["column"].nunique() > max(_MOST, frame["row"].nunique())
    if turned:
        frame = frame.rename(columns={"row": "column", "column": "row"})
    columns, lines = _layout(frame)
    names = [plain_name(name).replace("_", " ").rpartition(":") for name in columns]
    groups = [(group, len(list(run))) for group, run in itertools.groupby(n[0] for n in names)]
    sources = {line.source for line in lines if line.row}
    return _TABLE.render(
        heading=plain_title(result.table.name),
        title=result.table.title,
        groups=groups if any(group for group, _ in groups) else [],
        columns=[name[2].strip().replace("+", " + ") for name in names],
        crowded=len(columns) > _ROOMY,
        corner=sources.pop() if len(sources) == 1 else "",
        lines=lines,
        darkest=max([1.0, *frame[["mean", "published_mean"]].max().dropna()]),
        plain_name=plain_name,
        notes=re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(" ".join(_notes(result)))),
    )


# Jupyter drops the style element of a notebook that is not trusted, so the shading is inline.
_TABLE = Environment(autoescape=True, trim_blocks=True).from_string("""\
<style>
.blockid-table .blockid-results { border-collapse: collapse; table-layout: auto; margin: 0; }
.blockid-table .blockid-results tbody tr { background: none; }
.blockid-table .blockid-results :is(th, td) { padding: 0.2em 0.4em; border: 0; line-height: 1.25; }
.blockid-table .blockid-results th { white-space: normal; }
.blockid-table .blockid-results td { white-space: nowrap; }
.blockid-table .blockid-results thead th { font-size: 0.88em; }
.blockid-table .blockid-results [scope="colgroup"] { border-bottom: 1px solid #8888; }
.blockid-table .blockid-results .blockid-ours { border-top: 1px solid #8888; }
.blockid-table .blockid-results small { font-size: 0.82em; font-weight: normal; }
.blockid-table .blockid-results code { padding: 0; border: 0; background: none; color: inherit; }
.blockid-table .blockid-results tr > :first-child {
  position: sticky; left: 0; min-width: 7.5em;
  background: var(--pst-color-background, var(--jp-layout-color0, Canvas));
}
</style>
<p class="blockid-title"><strong>{{ heading or title }}</strong>
{% if heading %}<br><small>{{ title }}</small>{% endif %}</p>
<div class="blockid-table" style="overflow-x: auto" tabindex="0">
<table class="dataframe table blockid-results tex2jax_ignore mathjax_ignore">
<thead>
{% if groups %}
<tr><td></td>
{% for group, span in groups %}
{% if group %}
<th scope="colgroup" colspan="{{ span }}" style="text-align: center">{{ group }}</th>
{% else %}
<td colspan="{{ span }}"></td>
{% endif %}
{% endfor %}
</tr>
{% endif %}
<tr><td style="text-align: left"><small>{{ corner }}</small></td>
{% for name in columns %}
<th scope="col" style="text-align: center">{{ name }}</th>
{% endfor %}
</tr></thead>
<tbody>
{% for line in lines %}
{% if line.row %}
{% set name = plain_name(line.row) %}
<tr class="blockid-ours"><th scope="row" style="text-align: left">{{ name }}
{% if name.lower() != line.row.lower() %}
<br><small><code>{{ line.row | e | replace("+", "+<wbr>" | safe) }}</code></small>
{% endif %}
{% if not corner %}<br><small>{{ line.source }}</small>{% endif %}</th>
{% else %}
<tr class="blockid-published" style="font-style: italic">
<th scope="row" style="text-align: right"><small>{{ line.source }}</small></th>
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
