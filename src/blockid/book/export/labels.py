"""What the chapters refer to across the book, numbered as Sphinx numbers it."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from pybtex.database import Entry, parse_file

from blockid.book.chapters import ChapterSource
from blockid.book.export.myst import INLINE, Block, cell_blocks, parse
from blockid.book.numbering import letters
from blockid.book.stage import listed_pages

__all__ = ["Labels", "Target"]

_COUNTED = {"exercise": "Exercise", "exercise-start": "Exercise", "figure": "Fig."}


@dataclass(frozen=True)
class Target:
    """A labelled place: its page, the heading above it, and what a link to it says."""

    page: str
    heading: str
    text: str


class Labels:
    """The labels, titles, terms, references and TeX macros of the project at ``root``.

    Chapters in ``extra`` that the table of contents lacks are numbered after its last page. The
    pages of a ``preview`` are numbered first, since Sphinx sees no others.
    """

    def __init__(
        self, root: Path, extra: Sequence[ChapterSource] = (), preview: Sequence[str] = ()
    ) -> None:
        self.targets: dict[str, Target] = {}
        self.titles: dict[str, str] = {}
        #: By lower-case name: the term as the glossary spells it, and its definition.
        self.terms: dict[str, tuple[str, str]] = {}
        #: Such as "Theorem A" or "Fig. 3", by page and block.
        self.marks: dict[tuple[str, Block], str] = {}
        self.references: dict[str, Entry] = {}
        for path in sorted(root.glob("book/bibliography/*.bib")):
            self.references.update(parse_file(path).entries)
        sphinx = yaml.safe_load((root / "_config.yml").read_text("utf-8"))["sphinx"]["config"]
        self.macros: dict[str, str] = sphinx["mathjax3_config"]["tex"]["macros"]

        self._counts: Counter[str] = Counter()
        chapters = {chapter.page: chapter for chapter in extra}
        for page in dict.fromkeys([*preview, *listed_pages(root), *chapters]):
            if page.startswith("notebooks/"):
                cells = chapters.get(page, ChapterSource(root / f"{page}.py")).notebook().cells
                self._read(page, (block for cell in cells for block in cell_blocks(cell)))
            else:
                self._read(page, parse((root / f"{page}.md").read_text("utf-8")))

    def _read(self, page: str, blocks: Iterable[Block]) -> None:
        heading, pending = "", ""
        for block in _with_nested(blocks):
            text = block.argument
            if block.kind == "heading":
                text = block.body.lstrip("#").strip()
                self.titles.setdefault(page, text)
                heading = heading if re.search(r"[${]", text) else text  # no anchor to rely on
            elif block.kind == "glossary":
                for names, body in re.findall(r"(?m)((?:^\S.*\n)+)((?:^(?: .*)?\n?)+)", block.body):
                    definition = " ".join(textwrap.dedent(body).split())
                    self.terms |= {name.lower(): (name, definition) for name in names.splitlines()}
            elif block.kind == "text":
                for label in filter(None, (m["label"] for m in INLINE.finditer(block.body))):
                    self.targets[label] = Target(page, heading, f"({self._count('equation')})")
            elif mark := self._mark(block):
                self.marks[page, block] = text = mark
            for label in filter(None, (block.label, pending)):
                self.targets[label] = Target(page, heading, text)
            pending = block.body if block.kind == "target" else ""

    def _mark(self, block: Block) -> str:
        if "nonumber" in dict(block.options) or block.kind == "prf:proof":
            return ""
        if block.kind.startswith("prf:"):
            return f"{block.kind.removeprefix('prf:').title()} {letters(self._count(block.kind))}"
        name = _COUNTED.get(block.kind)
        return f"{name} {self._count(name)}" if name else ""

    def _count(self, kind: str) -> int:
        self._counts[kind] += 1
        return self._counts[kind]


def _with_nested(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if block.source and block.kind not in ("glossary", "eval-rst", "code-block"):
            yield from _with_nested(parse(block.body))
