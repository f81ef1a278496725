import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

CHAPTER = """\
# %% [markdown]
# # {title}
# {prose}

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed: int = 0  # seed of the run, #1 is fine too

# %%
{code}
"""


class Project:
    """A book of a few lines with the real configuration."""

    def __init__(self, root):
        self.root = root
        self.pages = []
        (root / "notebooks").mkdir(parents=True)
        for name in ("_static", "bibliography"):
            shutil.copytree(ROOT / "book" / name, root / "book" / name)
        shutil.copy(ROOT / "_config.yml", root)
        (root / "book/front.md").write_text("# Front\n")
        self.page("bibliography", (ROOT / "book/bibliography.md").read_text())

    def chapter(self, name, code="1 + 1", prose=""):
        text = CHAPTER.format(title=name.title(), prose=prose, code=code)
        (self.root / f"notebooks/{name}.py").write_text(text)
        self.list(f"notebooks/{name}")

    def page(self, name, text):
        (self.root / f"book/{name}.md").write_text(text)
        self.list(f"book/{name}")

    def list(self, page):
        self.pages += [page] * (page not in self.pages)
        entries = "".join(f"  - file: {page}\n" for page in self.pages)
        (self.root / "_toc.yml").write_text(
            f"format: jb-book\nroot: book/front\nchapters:\n{entries}"
        )


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("BLOCKID_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("BLOCKID_DATA", raising=False)
    return Project(tmp_path / "a project")


@pytest.fixture(scope="session")
def browser():
    executable = next(
        filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None
    )
    if executable is None:
        pytest.skip("Chromium is not on PATH, so no page was opened in a browser")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)
