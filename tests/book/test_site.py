"""Every page of a built book, opened at phone width as GitHub Pages would serve it.

BLOCKID_SITE=_build/html pytest -m site tests/book
"""

import functools
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

SITE = Path(os.environ.get("BLOCKID_SITE", "no site")).resolve()
PAGES = [
    path.relative_to(SITE).as_posix()
    for path in sorted(SITE.rglob("*.html"))
    if path.relative_to(SITE).parts[0] not in ("_static", "index.html")
]
INSPECT = Path(__file__).with_name("inspect_page.js").read_text()
PREFIX = "/someone/project"

pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif("BLOCKID_SITE" not in os.environ, reason="BLOCKID_SITE names no built book"),
]


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        inside = path.startswith(f"{PREFIX}/")
        return super().translate_path(path.removeprefix(PREFIX) if inside else "/outside")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=SITE)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        server.shutdown()


@pytest.fixture
def tab(browser, address):
    """A page whose ``complaints`` collect console errors and requests that fail or leave."""
    with browser.new_page(viewport={"width": 375, "height": 700}) as page:
        page.complaints = complaints = []

        def refuse(route):
            complaints.append(f"external request: {route.request.url}")
            route.abort()

        page.route(lambda url: not url.startswith(address.removesuffix(f"{PREFIX[1:]}/")), refuse)
        page.on("pageerror", lambda error: complaints.append(f"script error: {error}"))
        page.on("console", lambda m: m.type == "error" and complaints.append(f"console: {m.text}"))
        page.on("response", lambda r: r.status >= 400 and complaints.append(f"missing: {r.url}"))
        yield page


@functools.cache
def parse(path):
    soup = BeautifulSoup(path.read_text("utf-8"), "html.parser")
    return {tag["id"] for tag in soup(id=True)}, {tag["href"] for tag in soup("a", href=True)}


def broken_links(page, site):
    for link in sorted(parse(page)[1]):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if not (target.is_file() and target.is_relative_to(site)) or (
            url.fragment and unquote(url.fragment) not in parse(target)[0]
        ):
            yield link


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_somewhere(name):
    assert list(broken_links(SITE / name, SITE)) == []


@pytest.mark.parametrize("name", [name for name in PAGES if not name.startswith("source/")])
def test_every_page_is_sound_in_a_browser(tab, address, name):
    tab.goto(address + name)
    problems = tab.evaluate(INSPECT) + tab.complaints
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("notebooks/")])
def test_every_chapter_offers_an_executed_notebook(name):
    download = f"_sources/{name.removesuffix('.html')}.ipynb"
    assert f"../{download}" in parse(SITE / name)[1]
    notebook = nbformat.read(SITE / download, 4)
    nbformat.validate(notebook)
    kinds = {output.output_type for cell in notebook.cells for output in cell.get("outputs", ())}
    assert kinds and "error" not in kinds


def test_the_front_door_opens_and_search_finds_a_page(tab, address):
    tab.goto(address)
    tab.wait_for_selector("article h1")
    tab.goto(address + "search.html?q=bibliography")
    tab.click("#search-results a[href*='bibliography.html']")
    assert tab.inner_text("article h1").startswith("Bibliography")
    assert tab.complaints == []


def test_the_checks_notice_each_fault(tab, address, tmp_path):
    faulty = r"""<script src="_static/mathjax/tex-chtml.js"></script><article>
    <p class="math">\(x^^2\)</p><p class="math">\(\nomacro\)</p><p class="math">\({x\)</p>
    <p>$x$</p><img src="absent.png"><div class="output traceback">Oops</div>
    <p style="color: #eee">pale</p><table style="width: 900px"><tr><td>wide</table>
    <figure class="blockid-chooser"><input data-texts="[0, 1]" value="0"><img alt="a"></figure>
    <a href="absent.html"></a><a href="#absent"></a><a href="#here" id="here"></a>
    <script>undefinedFunction()</script></article>"""
    tab.route("**/faulty.html", lambda route: route.fulfill(body=faulty, content_type="text/html"))
    tab.goto(address + "faulty.html")
    found = {problem.partition(":")[0] for problem in tab.evaluate(INSPECT) + tab.complaints}
    assert found >= {
        *("TeX error", "undefined macro in", "unrendered TeX", "raw markup", "stored error"),
        *("broken image", "no alt text", "illegible in light", "missing", "script error"),
        *("the page scrolls sideways", "table cut off", "dead control"),
    }
    (tmp_path / "faulty.html").write_text(faulty)
    assert list(broken_links(tmp_path / "faulty.html", tmp_path)) == ["#absent", "absent.html"]
