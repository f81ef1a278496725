"""Lays out the folder that Jupyter Book reads, so that a build never writes beside the sources."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode

from blockid.book.chapters import ChapterSource, write_notebook
from blockid.book.folding import fold_plumbing
from blockid.book.repository import find_repository
from blockid.book.toolchain import BuildError

__all__ = ["listed_chapters", "listed_pages", "stage"]

_SMOKE_BANNER = (
    "Built with the smoke profile: the runs are too short for their numbers to mean anything."
)


def listed_pages(root: Path) -> list[str]:
    """Every page of ``_toc.yml`` in reading order, without suffix. A missing one is an error."""
    pages = list(_pages(_read_yaml(root / "_toc.yml")))
    missing = [page for page in pages if not _source(root, page).is_file()]
    if missing:
        raise BuildError(
            "\n".join(
                f"_toc.yml lists {page}, but {_source(Path(), page).as_posix()} does not exist"
                for page in missing
            )
        )
    return pages


def listed_chapters(root: Path) -> list[ChapterSource]:
    """The pages of ``_toc.yml`` that are notebooks."""
    sources = (_source(root, page) for page in listed_pages(root))
    return [ChapterSource(source) for source in sources if source.suffix == ".py"]


def stage(
    root: Path,
    folder: Path,
    executed: Mapping[ChapterSource, Path],
    *,
    profile: str,
    only: Sequence[str] = (),
    parameters: Mapping[str, str] | None = None,
) -> None:
    """Fill ``folder`` with the pages, the executed chapters and the completed configuration.

    With ``only``, the table of contents lists just those pages. A banner names any changed
    ``parameters``.
    """
    shutil.rmtree(folder, ignore_errors=True)
    # copyfile leaves permissions behind: an installed package may be read-only.
    sources = [*root.glob("book/**/*"), *root.glob("benchmarks/results/*.png")]
    for source in filter(Path.is_file, sources):
        target = folder / source.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    for chapter, path in executed.items():
        notebook = nbformat.read(path, 4)
        fold_plumbing(notebook)
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            cell.outputs = list(filter(_is_for_readers, cell.outputs))
        notebook.cells = [part for cell in notebook.cells for part in _split_after_figure(cell)]
        write_notebook(notebook, folder / f"{chapter.page}.ipynb")
        shutil.copyfile(chapter.source, folder / f"{chapter.page}.py")

    toc = _read_yaml(root / "_toc.yml")
    if only:
        (folder / "index.md").write_text("# Preview\n\n```{tableofcontents}\n```\n")
        extras = [page for page in ("book/bibliography",) if _source(root, page).exists()]
        entries = [{"file": page} for page in dict.fromkeys([*only, *extras])]
        toc = {"format": "jb-book", "root": "index", "chapters": entries}
    config = _config(root, profile, parameters or {})
    for name, content in (("_toc.yml", toc), ("_config.yml", config)):
        (folder / name).write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")


def _is_for_readers(output: NotebookNode) -> bool:
    """False for a scrap that holds data for programs, such as ``runs``."""
    return not output.get("metadata", {}).get("scrapbook", {}).get("data")


def _split_after_figure(cell: NotebookNode) -> list[NotebookNode]:
    """Move what follows a captioned figure, such as its provenance, to a cell with hidden input.

    MyST-NB would otherwise repeat the caption under every output.
    """
    if "figure" not in cell.metadata.get("mystnb", {}) or len(cell.get("outputs", ())) < 2:
        return [cell]
    shown = [
        output
        for output in cell.outputs
        if "data" in output and "scrapbook" not in output.metadata  # neither printed nor glued
    ]
    rest = nbformat.v4.new_code_cell("# Notes on the figure above.", id=f"{cell.id}-rest")
    rest.metadata["tags"] = ["remove-input"]
    rest.outputs = [output for output in cell.outputs if not shown or output is not shown[0]]
    cell.outputs = shown[:1]
    return [cell, rest]


def _config(root: Path, profile: str, parameters: Mapping[str, str]) -> dict[str, Any]:
    config = _read_yaml(root / "_config.yml")
    sphinx, html = config["sphinx"]["config"], config["html"]
    sphinx["blockid_root"] = str(root)
    config["bibtex_bibfiles"] = sorted(
        path.relative_to(root).as_posix() for path in root.glob("book/bibliography/*.bib")
    )
    banner = [_SMOKE_BANNER] if profile == "smoke" else []
    if changes := ", ".join(f"{name} = {value}" for name, value in parameters.items()):
        banner.append(f"Built with {escape(changes)}. The text was written for the defaults.")
    if banner:
        html["announcement"] = " ".join(banner)
    if repository := find_repository(root):
        config["repository"] = {"url": repository.url, "branch": repository.commit}
        html["use_repository_button"] = True
        sphinx["blockid_repository"] = [repository.slug, repository.commit]
    return config


def _source(root: Path, page: str) -> Path:
    return root / f"{page}.{'py' if page.startswith('notebooks/') else 'md'}"


def _pages(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [value] if key in ("root", "file") else _pages(value)
    elif isinstance(node, list):
        for item in node:
            yield from _pages(item)


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(path.read_text("utf-8"))
    except (OSError, yaml.YAMLError) as error:
        raise BuildError(f"cannot read {path.name}: {error}") from error
