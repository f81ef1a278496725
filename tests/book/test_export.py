import ast
import re
import subprocess
import sys

import nbformat
import pytest

from blockid import cli
from blockid.book.chapters import find_chapters
from blockid.book.export.notebooks import Exporter, export_notebooks
from blockid.errors import UserError
from blockid.paths import project_root

CHAPTERS = find_chapters(project_root())
RAW = re.compile(
    r"\{[\w:-]+\}`[^`]*`|(?:```|:::)\{[\w:-]+\}|\$\$ *\(|\]\([\w./-]+\.md|(?m:^\(.*\)=$)"
)

THEORY = r"""# Theory

## A `first` result

```{prf:lemma} Small
:label: small
For $x \in \R$, {term}`codes <code>` obey

$$
\E x = 0 \Rightarrow y
$$ (eq-zero)
```
"""
GLOSSARY = """# Glossary

```{glossary}
code
  What an {term}`encoder` gives,
  written $z$.

encoder
  A network.
```
"""
EXERCISE = """a = 1

# %% [markdown]
# ```{exercise} Guess
# :label: guess
# How many?
# ```
# ```{solution-start} guess
# :class: dropdown
# ```
# The secret.

# %%
print(6 * 7)

# %% [markdown]
# Still secret.
# ```{solution-end}
# ```
# ```{solution} guess
# A second secret.
# ```
# Public.
"""


@pytest.fixture(scope="module")
def exports():
    """Every chapter of the book, with and without its solutions."""
    exporter = Exporter(project_root())
    sources = {chapter: chapter.notebook() for chapter in CHAPTERS}
    return {
        (chapter.name, solutions): exporter.convert(chapter.page, source, solutions=solutions)
        for chapter, source in sources.items()
        for solutions in (True, False)
    }


def text_of(notebook):
    """What a reader sees of the prose before anything has run."""
    return "\n\n".join(
        cell.outputs[0].data["text/markdown"] if cell.get("outputs") else cell.source
        for cell in notebook.cells
        if cell.cell_type == "markdown" or cell.outputs
    )


def code_of(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")


def export(project, tmp_path, **options):
    (path,) = export_notebooks(find_chapters(project.root, ["demo"]), tmp_path, **options)
    return nbformat.read(path, 4)


def commented(text):
    return text.replace("\n", "\n# ")


@pytest.mark.parametrize("name", [chapter.name for chapter in CHAPTERS])
def test_every_role_and_directive_of_a_chapter_is_rendered(exports, name):
    nbformat.validate(exports[name, True])
    assert RAW.findall(text_of(exports[name, True])) == []


def test_what_is_not_rendered_is_noticed(project, tmp_path):
    unknown = ["{kbd}`Ctrl`", "{eq}`nowhere`", "```{margin}", "{glue:text}`a.ipynb::b:`"]
    project.chapter("demo", prose=commented("\n\n".join(unknown).replace("n}", "n}\n```")))
    assert RAW.findall(text_of(export(project, tmp_path))) == unknown


def test_no_chapter_needs_its_solutions(exports, tmp_path):
    for chapter in CHAPTERS:
        whole, cut = exports[chapter.name, True], exports[chapter.name, False]
        assert "<strong>Solution" not in text_of(cut) and "fold_output" not in code_of(cut)
        lost = keywords(code_of(whole)) - keywords(code_of(cut))
        assert not lost & set(re.findall(r"⟦(\w+):", code_of(cut))), chapter.name
        (tmp_path / f"{chapter.name}.py").write_text(code_of(cut), "utf-8")
    undefined = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", tmp_path]
    assert subprocess.run(undefined, cwd=tmp_path).returncode == 0


def keywords(code):
    return {node.arg for node in ast.walk(ast.parse(code)) if isinstance(node, ast.keyword)}


def test_references_get_the_books_numbers_and_lead_to_headings(project, tmp_path):
    project.page("glossary", GLOSSARY)
    project.page("errata", "# Errata\n\n(slip)=\n## A slip\n\n```{prf:lemma}\nFirst.\n```\n")
    project.chapter("theory", prose=commented(THEORY))
    links = "{prf:ref}`small` {eq}`eq-zero` {doc}`theory` {ref}`slip` {cite:t}`wang2022` `$\\R$`"
    project.chapter("demo", prose=links)
    text = text_of(export(project, tmp_path, address="https://example.org/book/"))
    assert "[Lemma B](theory.ipynb#A-first-result) [(1)](theory.ipynb#A-first-result)" in text
    assert "[Theory](theory.ipynb) [A slip](https://example.org/book/book/errata.html#slip)" in text
    assert "[Wang *et al.* &#91;2022&#93;](#References" in text and "- Xiaoyang Wang, " in text
    assert "`$\\R$`" in text


def test_a_box_has_its_title_number_macros_and_terms(project, tmp_path):
    project.page("glossary", GLOSSARY)
    project.chapter("demo", prose=commented(THEORY + "\n{doc}`../book/glossary`"))
    text = text_of(export(project, tmp_path))
    assert "**Lemma A** (Small)\n\nFor $x \\in \\mathbb{R}$, [codes](#Terms" in text
    assert "$$\n\\mathbb{E} x = 0 \\Rightarrow y \\tag{1}\n$$" in text
    assert "- **code**: What an encoder gives, written $z$." in text
    assert '<abbr title="In the book: Glossary">Glossary</abbr>' in text


def test_solutions_are_folded_or_left_out(project, tmp_path):
    project.chapter("demo", EXERCISE)
    whole = export(project, tmp_path)
    visible = re.sub(r"(?s)<details.*?</details>", "", text_of(whole))
    assert text_of(whole).count("secret") == 3 and "Solution to Exercise 1" in text_of(whole)
    assert "secret" not in visible and "How many?" in visible and "Public." in visible
    (cell,) = (cell for cell in whole.cells if "6 * 7" in cell.source)
    assert cell.metadata.jupyter.source_hidden

    cut = export(project, tmp_path / "students", solutions=False)
    assert not re.search(r"secret|6 \* 7", nbformat.writes(cut))
    assert "How many?" in text_of(cut) and "Public." in text_of(cut)


def test_the_command_makes_a_copy_for_students(tmp_path):
    assert cli.main(["notebooks", f"--out={tmp_path}", "--only=darmois", "--no-solutions"]) == 0
    text = (tmp_path / "darmois.ipynb").read_text("utf-8")
    assert "**Exercise" in text and "Solution" not in text


def test_an_address_must_be_one(project, tmp_path):
    project.chapter("demo")
    with pytest.raises(UserError, match="must be a URL"):
        export(project, tmp_path, address="_build/html")


def test_the_text_quotes_the_execution_and_nothing_before_it(project, tmp_path):
    code = (
        "from blockid.report import prose\nprose.offer({'twice': repr(2 * seed), 'word': '<b>'})\n"
    )
    opening = 'Twice """the""" seed is {glue:text}`twice:.1f`, {glue:text}`word:`.'
    project.chapter("demo", code + EXERCISE, opening)
    assert "seed is <mark>not yet run</mark>" in text_of(export(project, tmp_path))
    command = [sys.executable, "-m", "papermill", "demo.ipynb", "out.ipynb", "-p", "seed", "7"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    first, *_, last = (output.data for cell in cells for output in cell.get("outputs", ()))
    assert first["text/markdown"].startswith('Twice """the""" seed is 14.0, &#60;b&#62;.')
    assert re.fullmatch(r"(?s)<details><summary.*>42\n</pre></details>", last["text/html"])
