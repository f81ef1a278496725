"""The scoreboard in sections, as the pages and the command show it."""

import itertools
import typing
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader

from blockid.book.scoreboard import status
from blockid.book.scoreboard.status import Line, LineStatus
from blockid.experiments.claims import Loader
from blockid.experiments.paper import papers
from blockid.theory.checks import CheckResult

__all__ = ["Panel", "Section", "claims", "main_claims", "picture", "sections", "summary"]

# The mark backs the colour. White on each colour has a contrast of 4.5 or more.
_MARKS: dict[LineStatus, tuple[str, str]] = {
    "holds": ("✓", "#007A5A"),
    "holds with a correction": ("✎", "#0072B2"),
    "differs": ("✗", "#B84E00"),
    "inconclusive": ("?", "#8A5A9E"),
    "not tested": ("–", "#707070"),
}
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
)


def _render(macro: str, *arguments: Any) -> str:
    from IPython import get_ipython  # the command needs no notebook packages

    # Only the build's kernels load this extension. Any other has notebooks beside it, not pages.
    shell = get_ipython()
    in_jupyter = shell is not None and "blockid.book.notices" not in shell.extension_manager.loaded
    values = {"marks": _MARKS, "in_jupyter": in_jupyter}
    module = _TEMPLATES.get_template("board.html.j2").make_module(values)
    return str(getattr(module, macro)(*arguments))


@dataclass(frozen=True, repr=False)
class Section:
    """Lines of the scoreboard. It shows itself as the last expression of a cell."""

    lines: list[Line]

    def __repr__(self) -> str:
        return "\n".join(f"{line.status}: {line.item} [{line.grounds}]" for line in self.lines)

    def _repr_html_(self) -> str:
        groups = itertools.groupby(self.lines, lambda line: (line.paper, line.topic))
        return "".join(self._group(*key, list(lines)) for key, lines in groups)

    @staticmethod
    def _group(name: str, topic: str, lines: list[Line]) -> str:
        if (paper := papers().get(name)) is None:
            return _render("group", "", "", lines)
        about = {found.name: found.about for found in paper.topics}.get(topic, "")
        if any(line.item == table.name for line in lines for table in paper.tables):
            about = paper.rule.text
        return _render("group", ": ".join(filter(None, [paper.authors, topic])), about, lines)


class Panel(NamedTuple):
    """Markup that shows itself in a cell, and that the front page pastes in under its ``name``."""

    name: str
    html: str
    text: str

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        glued = {"scrapbook": {"name": self.name, "mime_prefix": ""}}
        return {"text/html": self.html, "text/plain": self.text}, glued


def sections(load: Loader, checks: Mapping[str, CheckResult]) -> dict[str, Section]:
    """The whole scoreboard: theorems, tables, figures, and then the claims of each topic."""
    found = {
        "Theorems": status.theorem_lines(checks),
        "Tables": status.table_lines(load),
        "Figures": status.figure_lines(load),
    }
    topics = dict.fromkeys(topic.name for paper in papers().values() for topic in paper.topics)
    found |= {topic: status.claim_lines(topic, load) for topic in topics}
    return {name: Section(lines) for name, lines in found.items()}


def claims(board: Mapping[str, Section]) -> Section:
    """The claims of every topic."""
    return Section([line for section in board.values() for line in section.lines if line.topic])


def main_claims(board: Mapping[str, Section]) -> Panel:
    """Each paper's title and claim, and how its few main claims fare."""
    main = [line for section in board.values() for line in section.lines if line.main]
    html = "".join(
        _render("verdict", paper, [line for line in main if line.paper == name])
        for name, paper in papers().items()
    )
    return Panel("main-claims", html, repr(Section(main)))


def picture(board: Mapping[str, Section]) -> Panel:
    """A tile for each theorem, table and claim of each paper. Our own tests are left out."""
    kinds = {"Theorems": board["Theorems"], "Tables": board["Tables"], "Claims": claims(board)}
    order, rows, text = list(_MARKS), {}, []
    for name, paper in papers().items():
        own = {
            kind: sorted(
                (line for line in section.lines if line.paper == name and not line.ours),
                key=lambda line: order.index(line.status),
            )
            for kind, section in kinds.items()
        }
        rows[paper.authors] = {kind: lines for kind, lines in own.items() if lines}
        for kind, lines in rows[paper.authors].items():
            counts = Counter(line.status for line in lines)
            tally = ", ".join(f"{state} {count}" for state, count in counts.items())
            text.append(f"{paper.authors}, {kind.lower()}: {tally}.")
    return Panel("picture", _render("tiles", rows, " ".join(text)), "\n".join(text))


def summary(board: Mapping[str, Section]) -> pd.DataFrame:
    """How many lines of each section have each status."""
    counts = {
        f"Claims: {name}" if any(line.topic for line in section.lines) else name: {
            state: sum(line.status == state for line in section.lines)
            for state in typing.get_args(LineStatus)
        }
        for name, section in board.items()
    }
    return pd.DataFrame.from_dict(counts, orient="index")
