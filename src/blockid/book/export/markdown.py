"""Rewrites MyST as the Markdown, HTML and TeX that every Jupyter front end understands.

JupyterLab strips style sheets and ids from Markdown. Boxes therefore carry their own inline style,
and a link leads to the heading above its target. Markup that is not known here is left as it is.
"""

from __future__ import annotations

import posixpath
import re
from urllib.parse import quote

from blockid.book.export import citations
from blockid.book.export.labels import Labels
from blockid.book.export.myst import INLINE, Block, parse, split_target
from blockid.report.prose import slot

__all__ = ["PageWriter", "folded"]

_BLUE, _ORANGE, _GREEN, _GREY = "0, 114, 178", "230, 159, 0", "0, 158, 115", "127, 127, 127"
_COLOURS = {"prf:definition": _ORANGE, "prf:assumption": _ORANGE, "prf:proof": _GREY}
_COLOURS |= dict.fromkeys(("exercise", "exercise-start"), _GREEN)
_ADMONITIONS = {"note", "tip", "hint", "important", "warning", "caution", "seealso", "admonition"}


def folded(title: str, body: str) -> str:
    """A box that shows only its title until it is clicked."""
    summary = f'<summary style="cursor: pointer"><strong>{title}</strong></summary>'
    return f"<details {_style(_GREY)}>\n{summary}\n\n{body}\n\n</details>"


def _style(colour: str) -> str:
    return (
        f'style="border-left: 4px solid rgb({colour}); background-color: rgba({colour}, 0.08); '
        'padding: 0.6em 1em; margin: 1em 0"'
    )


class PageWriter:
    """Writes the blocks of one page, and remembers the terms and works that they mention.

    ``address`` is where the built book is served. Without it, a page that is not a chapter is
    named but not linked.
    """

    def __init__(self, labels: Labels, page: str, address: str | None = None) -> None:
        self._labels, self._page, self._address = labels, page, address
        self._terms: set[str] = set()
        self._cited: set[str] = set()

    def block(self, block: Block) -> str:
        kind, mark = block.kind, self._labels.marks.get((self._page, block))
        if kind in ("text", "heading"):
            return self.inline(block.body)
        if kind in ("code", "target"):
            return block.body if kind == "code" else ""
        if kind == "figure" and not block.argument:
            return f"**{mark}** {self.inline(block.body)}"
        known = {"solution", "dropdown", *_COLOURS, *_ADMONITIONS}
        if kind not in known and not kind.startswith("prf:"):
            return block.source
        body = "\n\n".join(map(self.block, parse(block.body)))
        if kind == "solution":
            return folded(self.solution_title(block), body)
        argument = self.inline(block.argument)
        if kind in ("admonition", "dropdown"):
            name, argument = argument, ""
        else:
            name = mark or kind.removeprefix("prf:").title().replace("Seealso", "See also")
        if "dropdown" in (kind, *dict(block.options).get("class", "").split()):
            return folded(name, f"*{argument}*\n\n{body}" if argument else body)
        title = f"**{name}** ({argument})" if argument else f"**{name}**"
        return f"<div {_style(_COLOURS.get(kind, _BLUE))}>\n\n{title}\n\n{body}\n\n</div>"

    def solution_title(self, block: Block) -> str:
        exercise = self._labels.targets.get(block.argument)
        return f"Solution to {exercise.text}" if exercise else "Solution"

    def inline(self, text: str) -> str:
        return INLINE.sub(self._span, text)

    def appendix(self) -> str:
        """The definitions and references that the page's links lead to."""
        sections = []
        terms = [self._labels.terms[name] for name in sorted(self._terms)]
        if lines := [f"- **{term}**: {self._definition(text)}" for term, text in terms]:
            sections += ["## Terms", "\n".join(lines)]
        works = sorted(citations.reference(self._labels.references[key]) for key in self._cited)
        if works:
            sections += ["## References", "\n".join(f"- {work}" for work in works)]
        return "\n\n".join(sections)

    def _span(self, match: re.Match[str]) -> str:
        try:
            if match["role"]:
                return self._role(match["role"], match["content"]) or match[0]
            if match["file"]:
                page = self._resolve(match["file"])
                text = self.inline(match["text"]) or self._labels.titles[page]
                return self._link(text, page, fragment=match["fragment"] or "")
            if match["label"]:
                number = self._labels.targets[match["label"]].text.strip("()")
                return f"$$\n{self._expand(match['display']).strip()} \\tag{{{number}}}\n$$"
        except KeyError:  # a broken reference, which the book's build reports
            return match[0]
        return match[0] if match["ticks"] else self._expand(match[0])

    def _expand(self, tex: str) -> str:
        return re.sub(r"\\([A-Za-z]+|.)", lambda m: self._labels.macros.get(m[1], m[0]), tex)

    def _role(self, role: str, content: str) -> str | None:
        text, target = split_target(content)
        match role.split(":"):
            case ["glue", "text"] if "::" not in content:
                name, _, spec = content.partition(":")
                return slot(name, spec)
            case ["cite", "t" | "p" as form]:
                keys = [key.strip() for key in content.split(",")]
                entries = [self._labels.references[key] for key in keys]
                self._cited.update(keys)
                text = citations.citation(entries, in_sentence=form == "t")
                return f"[{text}](#References {_tooltip('; '.join(map(citations.title, entries)))})"
            case ["term"]:
                definition = self._definition(self._labels.terms[target.lower()][1], plain=True)
                self._terms.add(target.lower())
                return f"[{text or target}](#Terms {_tooltip(definition)})"
            case ["doc"]:
                page = self._resolve(target)
                return self._link(text or self.inline(self._labels.titles[page]), page)
            case ["prf", "ref"] | ["eq" | "ref" | "numref"]:
                found = self._labels.targets[target]
                text = text.replace("%s", found.text.rpartition(" ")[2]) or self.inline(found.text)
                fragment = f"equation-{target}" if role == "eq" else target
                return self._link(text, found.page, found.heading, fragment)
            case ["py", kind]:
                name = target.lstrip("~")
                short = name.rpartition(".")[2] if target.startswith("~") else name
                return self._code_link(text or short + "()" * (kind in ("func", "meth")), name)
        return None

    def _definition(self, text: str, *, plain: bool = False) -> str:
        """A glossary entry, whose own terms are not linked. A plain one stops before any TeX."""

        def unlink(match: re.Match[str]) -> str:
            if match["role"] == "term":
                return next(filter(None, split_target(match["content"])))
            return match[0]

        text = INLINE.sub(unlink, text)
        if plain:
            first, *rest = re.split(r"[${\[]", text, maxsplit=1)
            return re.sub(r"[*`]", "", first) + "…" * bool(rest)
        return PageWriter(self._labels, "book/glossary", self._address).inline(text)

    def _resolve(self, target: str) -> str:
        folder = posixpath.dirname(f"/{self._page}")
        return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")

    def _link(self, text: str, page: str, heading: str = "", fragment: str = "") -> str:
        if page.startswith("notebooks/"):
            anchor = quote(re.sub(r"[*`]", "", heading).replace(" ", "-"), safe="?:,'")
            file = "" if page == self._page and anchor else f"{posixpath.basename(page)}.ipynb"
            return f"[{text}]({file}{'#' * bool(anchor)}{anchor})"
        if self._address:
            return f"[{text}]({self._address}/{page}.html{'#' * bool(fragment)}{fragment})"
        tip = _tooltip(f"In the book: {self._labels.titles[page]}")
        return f"<abbr title={tip}>{text}</abbr>"

    def _code_link(self, text: str, name: str) -> str:
        if self._address:
            from blockid.book.listings import definition  # loads Sphinx, and the named module

            if found := definition(name):
                return f"[`{text}`]({self._address}/source/{found[0]}.html#L-{found[2]})"
        return f"<abbr title={_tooltip(name)}>`{text}`</abbr>"


def _tooltip(text: str) -> str:
    return '"' + text.replace('"', "'").replace("|", "&#124;") + '"'
