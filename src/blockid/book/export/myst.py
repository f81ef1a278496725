"""Splits a page's MyST Markdown into the blocks that the export numbers and rewrites."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from nbformat import NotebookNode

__all__ = ["INLINE", "Block", "cell_blocks", "parse", "split_target"]

#: The parts of running text that are not plain Markdown. Code is matched so that it is skipped.
INLINE = re.compile(
    r"\{(?P<role>[\w:-]+)\}`(?P<content>[^`]+)`"
    r"|(?P<ticks>`+).+?(?P=ticks)"
    r"|\$\$(?P<display>.+?)\$\$(?:[ \t]*\((?P<label>[\w:.-]+)\))?"
    r"|(?<!\\)\$(?P<maths>[^$]+)\$"
    r"|\[(?P<text>[^\[\]]*)\]\((?P<file>[\w./-]+)\.(?:md|ipynb)(?:#(?P<fragment>[\w-]+))?\)",
    re.DOTALL,
)
_BLOCK = re.compile(
    r"^(?P<fence>`{3,}|:{3,})(?:\{(?P<name>[\w:-]+)\})?(?P<argument>[^\n]*)\n"
    r"(?P<options>(?::[\w-]+:[^\n]*\n)*)(?P<body>.*?)^(?P=fence)[ \t]*$"
    r"|^(?P<heading>#{1,6} [^\n]+)"
    r"|^\((?P<target>[\w:.-]+)\)=[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n(?![ \t]|[-*+] |\d+\. )")  # a list stays in one piece


@dataclass(frozen=True)
class Block:
    """A ``heading``, a ``target``, some ``text``, fenced ``code``, or a directive by its name."""

    kind: str
    body: str = ""
    argument: str = ""
    options: tuple[tuple[str, str], ...] = ()
    source: str = ""

    @property
    def label(self) -> str:
        options = dict(self.options)
        return options.get("label") or options.get("name", "")


def parse(source: str) -> Iterator[Block]:
    """The top-level blocks of ``source``. A directive's body is left to be parsed in turn.

    >>> [block.kind for block in parse("# Title\\nText.\\n\\n```{note}\\nMind.\\n```")]
    ['heading', 'text', 'note']
    """
    done = 0
    for match in _BLOCK.finditer(source):
        yield from _paragraphs(source[done : match.start()])
        done = match.end()
        if match["name"]:
            options = tuple(re.findall(r"(?m)^:([\w-]+):[ \t]*(.*?)[ \t]*$", match["options"]))
            body, argument = match["body"].strip("\n"), match["argument"].strip()
            yield Block(match["name"], body, argument, options, match[0])
        elif match["target"]:
            yield Block("target", match["target"])
        else:
            yield Block("heading" if match["heading"] else "code", match[0])
    yield from _paragraphs(source[done:])


def cell_blocks(cell: NotebookNode) -> Iterator[Block]:
    """The blocks of a Markdown cell, or the captioned figure that a code cell draws."""
    if cell.cell_type == "markdown":
        yield from parse(cell.source)
    elif figure := cell.metadata.get("mystnb", {}).get("figure"):
        yield Block("figure", figure.get("caption", ""), "", (("name", figure.get("name", "")),))


def split_target(content: str) -> tuple[str, str]:
    """The text, if it has one, and the target of a role.

    >>> split_target("two views <view>"), split_target("view")
    (('two views', 'view'), ('', 'view'))
    """
    content = " ".join(content.split())
    match = re.fullmatch(r"(.+?) ?<([^<>]+)>", content)
    return (match[1], match[2]) if match else ("", content)


def _paragraphs(source: str) -> Iterator[Block]:
    parts = _PARAGRAPH_BREAK.split(source)
    return (Block("text", part.strip("\n")) for part in parts if part.strip())
