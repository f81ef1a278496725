import argparse
import json

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from blockid.book.chapters import find_chapters
from blockid.book.generated import benchmark_sections, option_table, parameter_sections


def rows(markdown):
    soup = BeautifulSoup(MarkdownIt().enable("table").render(markdown), "html.parser")
    return [[cell.text for cell in row("td")] for row in soup.select("tbody tr")]


def test_a_chapters_own_parameters_are_listed(project):
    project.chapter("demo")
    (chapter,) = find_chapters(project.root)
    source = chapter.source.read_text()
    chapter.source.write_text(source.replace("seed:", 'views = "a|b"  # <i> or *j*\nseed:'))
    assert rows(parameter_sections([chapter])) == [["views", '"a|b"', "<i> or *j*"]]


def test_options_are_listed_with_their_values():
    parser = argparse.ArgumentParser()
    command = parser.add_subparsers().add_parser("go")
    command.add_argument("names", nargs="+", metavar="NAME", help="where")
    command.add_argument("--by", choices=["sea", "air"], default="sea", help="not %(default)s")
    command.add_argument("--now", action="store_true", help="at once")
    assert rows(option_table(parser, "go")) == [
        ["NAME...", "where"],
        ["--by sea|air", "not sea"],
        ["--now", "at once"],
    ]


def test_a_missed_target_is_shown_and_counted(tmp_path):
    keys = ("case", "unit", "baseline", "ours", "ratio", "target", "met")
    results = [
        ("|x|", "s", 2.0, 0.5, 4.0, "≥ 5×", False),
        ("peak", "MB", None, 1234.5, None, None, None),
    ]
    report = dict.fromkeys(("title", "method", "hardware", "command"), "text")
    report["rows"] = [dict(zip(keys, result, strict=True)) for result in results]
    (tmp_path / "demo.json").write_text(json.dumps(report))
    page = benchmark_sections(tmp_path).replace("\N{NO-BREAK SPACE}", " ")
    assert page.startswith("0 of the 1 targets")
    assert rows(page) == [
        ["|x|", "2 s", "500 ms", "4×", "≥ 5×: missed"],
        ["peak", "", "1,234 MB", "", ""],
    ]
