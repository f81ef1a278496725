"""A reader may open a chapter at a profile for which nothing has been computed yet."""

from pathlib import Path

import matplotlib as mpl
import pytest

from blockid.book.chapters import find_chapters
from blockid.experiments.registry import get_table
from blockid.report import notebook

CHAPTERS = [
    chapter
    for chapter in find_chapters(Path(__file__).parents[2])
    if "chapter.load(" in chapter.source.read_text("utf-8")
]


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_a_chapter_runs_to_its_end_without_its_tables_records(chapter, monkeypatch):
    loaded = {}

    def load(_, name):
        if name not in loaded:
            loaded[name] = get_table(name).load("paper")
        return loaded[name]

    monkeypatch.setattr(notebook.Chapter, "load", load)
    monkeypatch.setattr(notebook, "display", lambda *_, **__: None)
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    namespace = {}
    with mpl.rc_context():
        for cell in chapter.notebook().cells:
            if cell.cell_type == "code":
                exec(compile(cell.source, f"{chapter.name}, {cell.id}", "exec"), namespace)
            if "parameters" in cell.metadata.get("tags", ()):
                namespace["profile"] = "smoke"  # or the live runs would take hours
    assert any(table.missing for table in loaded.values())
