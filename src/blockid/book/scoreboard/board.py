"""The scoreboard as a page shows it."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from jinja2 import Environment

from blockid.book.scoreboard import inventory, status
from blockid.book.scoreboard.status import Line, Status
from blockid.experiments.claims import Loader
from blockid.theory.checks import CheckResult

__all__ = ["Section", "sections", "summary"]

# The mark backs the colour.
_MARKS: dict[Status, tuple[str, str]] = {
    "holds": ("✓", "success"),
    "holds with a correction": ("✎", "info"),
    "differs": ("✗", "danger"),
    "redrawn": ("◆", "text-base"),
    "stand-in data": ("◇", "text-base"),
    "not run": ("–", "text-muted"),
}


@dataclass(frozen=True, repr=False)
class Section:
    """Lines of the scoreboard. It shows itself as the last expression of a cell."""

    lines: list[Line]

    def __repr__(self) -> str:
        return "\n".join(f"{line.status}: {line.item} ({line.evidence})" for line in self.lines)

    def _repr_html_(self) -> str:
        costs = any(line.cost for line in self.lines)
        return _TABLE.render(lines=self.lines, marks=_MARKS, costs=costs)


def sections(load: Loader, checks: Mapping[str, CheckResult]) -> dict[str, Section]:
    """The whole scoreboard: theorems, tables, figures, and then the claims of each topic."""
    found = {
        "Theorems": status.theorem_lines(checks),
        "Tables": status.table_lines(load),
        "Figures": status.figure_lines(load),
    }
    found |= {topic: status.claim_lines(topic, load) for topic in inventory.CLAIMS}
    return {name: Section(lines) for name, lines in found.items()}


def summary(board: Mapping[str, Section]) -> pd.DataFrame:
    """How many lines of each section have each status."""
    counts = {
        f"Claims: {name}" if name in inventory.CLAIMS else name: {
            state: sum(line.status == state for line in section.lines)
            for state in typing.get_args(Status)
        }
        for name, section in board.items()
    }
    return pd.DataFrame.from_dict(counts, orient="index")


_TABLE = Environment(autoescape=True, trim_blocks=True).from_string("""\
{% set cell = "white-space: normal; text-align: left; min-width: 7em" %}
<div class="blockid-table" style="overflow-x: auto" tabindex="0">
<table class="dataframe table">
<thead><tr>
{% for heading in ["Item", "Status", "Evidence"] + ["One run"] * costs %}
<th scope="col" style="{{ cell }}">{{ heading }}</th>
{% endfor %}
</tr></thead>
<tbody>
{% for line in lines %}
{% set mark, colour = marks[line.status] %}
<tr><td style="{{ cell }}"><a href="{{ line.chapter }}.html">{{ line.item }}</a></td>
<td style="{{ cell }}"><b style="color: var(--pst-color-{{ colour }})">{{ mark }}</b>&nbsp;\
{{ line.status }}</td>
<td style="{{ cell }}">{{ line.evidence }}</td>
{% if costs %}<td style="{{ cell }}">{{ line.cost }}</td>{% endif %}</tr>
{% endfor %}
</tbody></table></div>
""")
