"""The book's Sphinx extension: generated parts of pages, and the buttons above each chapter."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from blockid import plugins
from blockid.book import generated
from blockid.book.repository import Repository
from blockid.book.settings import setting_sections
from blockid.book.stage import listed_chapters

__all__ = ["setup"]

_MARKER = re.compile(r"^<!-- generated: (.+) -->$", re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("sphinx.ext.autodoc")
    app.add_config_value("blockid_root", "", "env")
    app.add_config_value("blockid_repository", [], "html")
    app.add_config_value("blockid_parser", "", "env")
    app.connect("autodoc-process-docstring", _dollars_to_maths)
    app.connect("source-read", _fill_markers)
    app.connect("html-page-context", _add_chapter_buttons, priority=600)  # after the theme's
    return {"parallel_read_safe": True}


def _fill_markers(app: Sphinx, page: str, source: list[str]) -> None:
    root = Path(app.config.blockid_root)

    def fill(marker: re.Match[str]) -> str:
        match marker[1].split():
            case ["parameters"]:
                return generated.parameter_sections(listed_chapters(root))
            case ["benchmarks"]:
                return generated.benchmark_sections(root / "benchmarks" / "results")
            case ["options", command]:
                return generated.option_table(plugins.load(app.config.blockid_parser)(), command)
            case ["settings", *names]:
                return setting_sections(names)
        raise ValueError(f"{page}: nothing generates {marker[1]!r}")

    source[0] = _MARKER.sub(fill, source[0])


def _dollars_to_maths(
    app: Sphinx, kind: str, name: str, target: object, options: object, lines: list[str]
) -> None:
    """Let a docstring write inline maths between dollar signs, as the chapters do."""
    lines[:] = re.sub(r"\$([^$`]+)\$", r":math:`\1`", "\n".join(lines)).split("\n")


def _add_chapter_buttons(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    if not page.startswith("notebooks/"):
        return
    source = f"{page}.py"
    download = Path(app.outdir, "_sources", source)
    download.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(Path(app.srcdir, source), download)

    buttons = context["header_buttons"]
    downloads = next(group for group in buttons if group.get("label") == "download-buttons")
    url = context["pathto"](f"_sources/{source}", 1)
    downloads["buttons"].insert(1, _link(url, ".py", "Download the Jupytext source", "code"))
    if app.config.blockid_repository:
        repository = Repository(*app.config.blockid_repository)
        buttons[:0] = [
            _link(repository.binder_url(source), "", "Run on Binder", "rocket"),
            _link(repository.source_url(source), "", "Read the source on GitHub", "file-code"),
        ]


def _link(url: str, text: str, tooltip: str, icon: str) -> dict[str, str]:
    return {
        "type": "link",
        "url": url,
        "text": text,
        "tooltip": tooltip,
        "icon": f"fas fa-{icon}",
        "label": f"{icon}-button",
    }
