"""The book's own pages: nothing is left out, and the commands that they show work."""

import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from blockid import cli
from blockid.book.chapters import find_chapters
from blockid.book.generated import COMMON_PARAMETERS
from blockid.book.stage import listed_pages
from blockid.paths import project_root

ROOT = project_root()
SOURCES = sorted([*ROOT.glob("book/**/*.md"), *ROOT.glob("notebooks/*.py")])


def blocks(path):
    """The shell examples of a page, each a list of commands split into words."""
    text = path.read_text("utf-8")
    if path.suffix == ".py":
        text = re.sub(r"(?m)^# ?", "", text)
    for block in re.findall(r"(?ms)^```(?:bash|sh|shell)\n(.*?)^```", text):
        lines = block.replace("\\\n", " ").splitlines()
        yield [words for line in lines if (words := shlex.split(line, comments=True))]


EXAMPLES = [
    pytest.param(block, id=" ".join(block[-1][:2]))
    for page in ("commands", "notebooks")
    for block in blocks(ROOT / f"book/manual/{page}.md")
]


@pytest.mark.parametrize("block", EXAMPLES)
def test_the_manuals_examples_run(block, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BLOCKID_HOME", str(tmp_path / "home"))
    for program, *arguments in block:
        if program == "blockid":
            assert cli.main(arguments) == 0
        else:
            module = [] if program == "python" else ["-m", program]
            subprocess.run([sys.executable, *module, *arguments], check=True)


def test_the_manuals_grid_collects_a_run_for_each_value(tmp_path, monkeypatch):
    pytest.importorskip("scrapbook")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BLOCKID_HOME", str(tmp_path / "home"))
    assert cli.main(["notebooks", "--out", "chapters", "--only", "numerical"]) == 0
    page = (ROOT / "book/manual/notebooks.md").read_text("utf-8")
    (example,) = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    exec(example, found := {})
    assert set(found["grid"]["config.temperature"]) == {0.1, 1, 10}


@pytest.mark.parametrize("path", [ROOT / "README.md", *SOURCES], ids=lambda path: path.name)
def test_every_other_command_shown_is_well_formed(path):
    for words in (words for block in blocks(path) for words in block):
        while words and re.match(r"[A-Z_]+=", words[0]):
            words = words[1:]
        if words and Path(words[0]).name == "blockid" and "--help" not in words:
            end = next((i for i, word in enumerate(words) if word in ("|", ">", "&&", "&")), None)
            assert cli.build_parser().parse_args(words[1:end]).handler


def test_every_command_has_its_section():
    page = (ROOT / "book/manual/commands.md").read_text("utf-8")
    commands = {found.name for found in pkgutil.iter_modules(cli.__path__) if found.name[0] != "_"}
    assert set(re.findall(r"generated: options (\w+)", page)) == commands


def test_every_page_is_in_the_table_of_contents():
    pages = {path.relative_to(ROOT).with_suffix("").as_posix() for path in SOURCES}
    assert set(listed_pages(ROOT)) == pages


@pytest.mark.parametrize("chapter", find_chapters(ROOT), ids=lambda chapter: chapter.name)
def test_every_chapter_has_the_common_parameters_and_explains_its_own(chapter):
    meanings = {parameter.name: parameter.meaning for parameter in chapter.parameters()}
    assert set(COMMON_PARAMETERS) <= set(meanings)
    assert [name for name, meaning in meanings.items() if not meaning] == []
