"""Citations and references in the book's author and year style."""

from __future__ import annotations

from collections.abc import Sequence

from pybtex.backends.html import Backend
from pybtex.database import Entry
from pybtex.richtext import Text
from pybtex.style.formatting.plain import Style

__all__ = ["citation", "reference", "title"]


def citation(entries: Sequence[Entry], *, in_sentence: bool) -> str:
    """Markdown for "Wang *et al.* [2022]" in a sentence, or else for "[Wang *et al.*, 2022]"."""
    pairs = [(_authors(entry), entry.fields["year"]) for entry in entries]
    if in_sentence:
        return ", ".join(f"{authors} &#91;{year}&#93;" for authors, year in pairs)
    return "&#91;" + ", ".join(f"{authors}, {year}" for authors, year in pairs) + "&#93;"


def reference(entry: Entry) -> str:
    """The entry as the bibliography prints it, in HTML on one line."""
    return " ".join(Style().format_entry("", entry).text.render(Backend()).split())


def title(entry: Entry) -> str:
    return _plain(entry.fields["title"])


def _authors(entry: Entry) -> str:
    names = [_plain(" ".join(p.prelast_names + p.last_names)) for p in entry.persons["author"]]
    return f"{names[0]} *et al.*" if len(names) > 2 else " and ".join(names)


def _plain(latex: str) -> str:
    return str(Text.from_latex(latex))
