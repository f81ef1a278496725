"""A Sphinx extension that links the package's objects to listings of their source.

A reference such as ``{py:func}`blockid.theory.x.y``` leads to the API page if the object is there,
and otherwise to its line in a listing. A name that does not exist is a broken reference.
"""

from __future__ import annotations

import inspect
import pydoc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx import addnodes
from sphinx.application import Sphinx

__all__ = ["definition", "setup"]


def setup(app: Sphinx) -> dict[str, bool]:
    listings = _Listings()
    app.connect("missing-reference", listings.resolve)
    app.connect("doctree-resolved", listings.link_signatures)
    app.connect("html-collect-pages", listings.pages)
    return {"parallel_read_safe": True, "parallel_write_safe": False}


class _Listings:
    def __init__(self) -> None:
        self._linked: dict[str, Path] = {}

    def resolve(
        self, app: Sphinx, env: object, node: nodes.Element, content: nodes.Element
    ) -> nodes.reference | None:
        if node.get("refdomain") != "py":
            return None
        page = node.get("refdoc", "")
        name = node["reftarget"]
        # In a docstring, a name may be relative to its class or module.
        for scope in ([], ["py:module", "py:class"], ["py:module"]):
            full = ".".join([*filter(None, map(node.get, scope)), name])
            if link := self._link(app, page, full, content):
                return link
        return None

    def link_signatures(self, app: Sphinx, doctree: nodes.document, page: str) -> None:
        for signature in doctree.findall(addnodes.desc_signature):
            name = f"{signature.get('module')}.{signature.get('fullname')}"
            label = nodes.inline("", "[source]", classes=["viewcode-link"])
            if link := self._link(app, page, name, label):
                signature += link

    def pages(self, app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
        for module, path in sorted(self._linked.items()):
            code = highlight(path.read_text("utf-8"), PythonLexer(), HtmlFormatter(linespans="L"))
            body = f'<h1>{module}</h1><div class="listing">{code}</div>'
            yield f"source/{module}", {"title": module, "body": body}, "page.html"

    def _link(
        self, app: Sphinx, page: str, name: str, content: nodes.Element
    ) -> nodes.reference | None:
        if not (found := definition(name)):
            return None
        module, path, line = found
        self._linked[module] = path
        uri = f"{app.builder.get_relative_uri(page, f'source/{module}')}#L-{line}"
        return nodes.reference("", "", content, internal=True, refuri=uri, reftitle=name)


def definition(name: str) -> tuple[str, Path, int] | None:
    """Module, file and line of a dotted name. A constant is located at the top of its owner."""
    if name.partition(".")[0] != "blockid":
        return None
    target: Any = pydoc.locate(name)
    owner, _, attribute = name.rpartition(".")
    if target is None:  # fields of data classes and models exist only as annotations
        classes = getattr(pydoc.locate(owner), "__mro__", ())
        declared = any(attribute in inspect.get_annotations(base) for base in classes)
        return definition(owner) if declared else None
    try:
        target = inspect.unwrap(getattr(target, "fget", target))
        line = inspect.getsourcelines(target)[1]
    except (OSError, TypeError):
        return definition(owner)
    module = inspect.getmodule(target)
    if module is None or module.__file__ is None or not module.__name__.startswith("blockid"):
        return definition(owner)
    return module.__name__, Path(module.__file__), max(line, 1)
