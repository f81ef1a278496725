"""The executed notebooks that a built book offers, as nbconvert and JupyterLab show them.

BLOCKID_SITE=_build/html pytest -m site tests/book
"""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from blockid.paths import project_root

SITE = Path(os.environ.get("BLOCKID_SITE", "no site")).resolve()
FOLDER = SITE / "_sources/notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))
INSPECT = Path(__file__).with_name("inspect_notebook.js").read_text("utf-8")
MATHJAX = f"""<script>MathJax = {{tex: {{inlineMath: [["$", "$"]]}}}}</script>
<script src="{SITE.as_uri()}/_static/mathjax/tex-chtml.js"></script></head>"""

pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif("BLOCKID_SITE" not in os.environ, reason="BLOCKID_SITE names no built book"),
]


@pytest.fixture(scope="module")
def to_html():
    exporter = pytest.importorskip("nbconvert").HTMLExporter()
    return lambda notebook: exporter.from_notebook_node(notebook)[0]


@pytest.fixture(scope="module")
def converted(to_html):
    return {name: to_html(nbformat.read(FOLDER / f"{name}.ipynb", 4)) for name in NAMES}


@pytest.fixture
def tab(browser):
    with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
        page.set_default_timeout(120_000)
        yield page


@pytest.fixture
def show(tab, tmp_path):
    """Opens nbconvert's page with the book's MathJax, in place of its own scripts."""

    def open_page(html):
        offline = re.sub(r"(?s)<script\b.*?</script>", "", html)
        page = tmp_path / "notebook.html"
        page.write_text(offline.replace("</head>", MATHJAX, 1), "utf-8")
        tab.goto(page.as_uri())
        tab.evaluate("MathJax.startup.promise")

    return open_page


@pytest.mark.parametrize("name", NAMES)
def test_every_chapter_reads_in_nbconvert(tab, show, converted, name):
    show(converted[name])
    assert tab.evaluate(INSPECT) == []
    assert "prose.show" not in tab.inner_text("body")
    parameters = tab.locator(".celltag_parameters pre")
    folded = parameters.bounding_box()["height"]
    parameters.click()
    assert parameters.bounding_box()["height"] > 2 * folded


def test_every_link_between_notebooks_leads_to_a_heading(converted):
    pages = {name: BeautifulSoup(html, "html.parser") for name, html in converted.items()}
    ids = {name: {unquote(tag["id"]) for tag in page(id=True)} for name, page in pages.items()}
    for name, page in pages.items():
        for link in page.select(".jp-RenderedMarkdown a[href]:not([href^=http])"):
            url = urlsplit(link["href"])
            target = Path(url.path).stem or name
            assert (project_root() / f"notebooks/{target}.py").exists(), (name, link)
            if url.fragment and target in ids:  # a preview lacks the other chapters
                assert unquote(url.fragment) in ids[target], (name, link)


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_has_the_books_numbers_and_values(converted, name):
    book = BeautifulSoup(
        (SITE / f"notebooks/{name}.html").read_text("utf-8"), "html.parser"
    ).article
    page = BeautifulSoup(converted[name], "html.parser")
    parts = page.select(".jp-RenderedMarkdown")
    text = " ".join(" ".join(part.text for part in parts).split())
    marks = [tag.text.strip() for tag in book.select(".caption-number")]
    kinds = "|".join(re.escape(mark.split()[0]) for mark in marks) or "no kind"
    titles = [tag.text for part in parts for tag in part.select("p > strong:first-child")]
    assert [title for title in titles if re.fullmatch(rf"({kinds}) \w+", title)] == marks
    equations = [re.search(r"\d+", tag.text)[0] for tag in book.select(".eqno")]
    assert re.findall(r"\\tag\{(\d+)\}", text) == equations
    values = [words(tag.text) for tag in book.select(".pasted-text")]
    assert [value for value in values if value not in words(text)] == []


def words(text):
    """Text less its punctuation, since Sphinx curls quotes and joins dashes."""
    return " ".join(re.findall(r"\w+", text))


@pytest.mark.parametrize("name", NAMES)
def test_scrapbook_reads_the_live_runs(name):
    path = FOLDER / f"{name}.ipynb"
    runs = pytest.importorskip("scrapbook").read_notebook(str(path)).scraps["runs"].data
    assert all(run["scores"] for run in runs if run["status"] == "ok")
    if re.search(r"\b(chapter|EXPERIMENT)\.run\(", path.read_text("utf-8")):
        assert runs


def test_the_checks_notice_each_fault(tab, show, to_html):
    faults = [
        r"$x^^2$ $\R$ {glue:text}`a:.2f` <mark>not yet run</mark>",
        "$$" + " + ".join("x" * 99) + "$$",
        "<details open><summary>Solution</summary></details>",
    ]
    stderr = nbformat.v4.new_output("stream", name="stderr", text=" ")
    cells = [*map(nbformat.v4.new_markdown_cell, faults)]
    cells.append(nbformat.v4.new_code_cell(outputs=[stderr]))
    show(to_html(nbformat.v4.new_notebook(cells=cells)))
    assert {problem.partition(":")[0] for problem in tab.evaluate(INSPECT)} == {
        *("TeX error", "undefined macro", "raw markup", "missing value", "clipped formula"),
        *("open solution", "standard error"),
    }


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that serves the notebooks, draws every cell and runs none."""
    pytest.importorskip("jupyterlab")
    settings = tmp_path / "lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    (tmp_path / "chapters").mkdir()
    for name in NAMES:  # copies, since JupyterLab writes beside a notebook
        (tmp_path / f"chapters/{name}.ipynb").write_bytes((FOLDER / f"{name}.ipynb").read_bytes())
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    env = os.environ | dict.fromkeys(folders, str(tmp_path)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--core-mode", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--LabApp.notebook_starts_kernel=False"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path / "chapters", env=env) as server:
        try:
            while not list(tmp_path.glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            url = json.loads((tmp_path / f"jpserver-{server.pid}.json").read_text())["url"]
            yield lambda name: f"{url}doc/tree/{name}.ipynb?token={token}"
        finally:
            server.kill()


def test_a_chapter_survives_jupyterlabs_sanitiser(tab, lab):
    """The chapter with the most boxes, untrusted, as papermill or a download leaves it."""
    counts = {
        n: (FOLDER / f"{n}.ipynb").read_text("utf-8").count("border-left: 4px") for n in NAMES
    }
    name = max(counts, key=counts.get)
    tab.goto(lab(name))
    tab.wait_for_selector(".jp-Notebook h2:has-text('References')", state="attached")
    tab.wait_for_function(
        "![...document.querySelectorAll('.jp-RenderedMarkdown')].some(e => /\\$/.test(e.innerText))"
    )
    assert tab.evaluate(INSPECT) == []
    assert tab.locator(".jp-RenderedMarkdown :is(div, details)[style*=border-left]").count() > 2
    assert tab.locator(".jp-InputPlaceholder").count() > 2
    assert not tab.get_by_text("prose.show").first.is_visible()
