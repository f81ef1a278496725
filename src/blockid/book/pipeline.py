"""The whole build: execute the chapters, stage them with the other pages, and typeset strictly."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

import nbformat
from filelock import Timeout

from blockid import paths
from blockid.book.cache import ChapterCache
from blockid.book.chapters import ChapterSource, find_chapters, write_notebook
from blockid.book.execute import execute
from blockid.book.export.notebooks import Exporter
from blockid.book.stage import listed_chapters, stage
from blockid.book.toolchain import BuildError, without_colour
from blockid.config import check_profile
from blockid.errors import UserError, unknown
from blockid.files import locked

__all__ = ["build"]

_COMPLAINT = re.compile(r"\b(WARNING|ERROR|CRITICAL)\b")
# In a preview, these may point at a page that was left out.
_LINK_TO_ANOTHER_PAGE = re.compile(
    r"undefined label|unknown document|term not in glossary|equation not found|"
    r"label '.*' not found|myst\.xref_missing|(std|prf):\w+ reference target not found|"
    r"[Gg]lue reference .*not found"
)


def build(
    root: Path,
    out: Path,
    *,
    profile: str = "laptop",
    only: Sequence[str] = (),
    jobs: int | None = None,
    device: str = "cpu",
    parameters: Mapping[str, str] | None = None,
) -> Path:
    """Build the project at ``root`` into ``out/html`` and return the path of the front page.

    ``only`` names chapters (``numerical``) or other pages (``book/glossary.md``) to preview on
    their own. The chapters' live runs take place on ``device``, and ``parameters`` go to every
    chapter that has them. A failed build raises ``BuildError`` and leaves the previous site alone.
    """
    parameters = dict(parameters or {})
    profile, device = parameters.pop("profile", profile), parameters.pop("device", device)
    check_profile(profile)
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs must be at least 1, not {jobs}")
    chapters, preview = _select(root, only)
    changes = _share_out(parameters, chapters)
    if device != "cpu":  # chosen once for all chapters, and only this needs PyTorch
        from blockid.devices import resolve_device

        device = str(resolve_device(device))
    out = out.expanduser().resolve()
    site, work = out / "html", out / ".blockid"
    if site.exists() and not (site / ".buildinfo").exists() and _holds_something(site):
        raise UserError(f"{site} exists and is not a built book; move it or choose another --out")
    lock = ExitStack()
    try:
        lock.enter_context(locked(work / "lock", wait=False))
    except Timeout:
        raise UserError(
            f"another build is writing to {out}; wait or choose another --out"
        ) from None
    except OSError as error:
        raise UserError(f"cannot write to {out} ({error.strerror}); choose another --out") from None

    with lock:
        kept = work / profile / device.partition(":")[0]
        cache = ChapterCache(kept, root, reads_user_store=profile != "smoke", changed=changes)
        _execute_stale(chapters, cache, profile, device, changes, jobs or _default_jobs())
        executed = {chapter: cache.path(chapter) for chapter in chapters}
        stage(root, work / "stage", executed, profile=profile, only=preview, parameters=parameters)
        _say("typesetting")
        html = _typeset(work / "stage", work / "sphinx", preview=bool(preview))
        _offer_downloads(Exporter(root, chapters, preview=preview), html, executed)
        if site.exists():
            site.rename(work / "sphinx" / "previous")
        html.rename(site)
        shutil.rmtree(work / "sphinx")
    return site / "index.html"


def _select(root: Path, only: Sequence[str]) -> tuple[list[ChapterSource], list[str]]:
    """The chapters to execute and, for a preview, the pages to show."""
    if not only:
        return listed_chapters(root), []
    pages = [name for name in only if name.endswith(".md")]
    known = [path.relative_to(root).as_posix() for path in root.glob("book/**/*.md")]
    for page in pages:
        if page not in known:
            raise unknown("page", page, known)
    names = [name for name in only if name not in pages]
    chapters = find_chapters(root, names) if names else []
    return chapters, [c.page for c in chapters] + [page.removesuffix(".md") for page in pages]


def _share_out(
    parameters: Mapping[str, str], chapters: list[ChapterSource]
) -> dict[ChapterSource, dict[str, str]]:
    """For each chapter that has some of ``parameters``, those that it has."""
    if not parameters:
        return {}
    declared = {chapter: {p.name for p in chapter.parameters()} for chapter in chapters}
    known = sorted({name for names in declared.values() for name in names})
    for name in parameters:
        if name not in known:
            raise unknown("parameter", name, known)
    return {
        chapter: {name: value for name, value in parameters.items() if name in names}
        for chapter, names in declared.items()
        if not names.isdisjoint(parameters)
    }


def _execute_stale(
    chapters: list[ChapterSource],
    cache: ChapterCache,
    profile: str,
    device: str,
    changes: Mapping[ChapterSource, Mapping[str, str]],
    jobs: int,
) -> None:
    stale = [chapter for chapter in chapters if not cache.path(chapter).exists()]
    _say(f"{len(stale)} chapters to execute at {profile}, {len(chapters) - len(stale)} unchanged")
    if stale:  # builds the font cache now, so that the kernels do not each build it
        import matplotlib.font_manager  # noqa: F401

    failures = []
    notices: set[str] = set()
    with tempfile.TemporaryDirectory(prefix="blockid-home-") as empty:
        # Kernels run in folders of their own, where a relative path would mean something else.
        environment = {"BLOCKID_DATA": str(paths.data_dir().resolve())}
        if os.environ.get("BLOCKID_HOME"):  # setting it would move the records to the cache
            environment["BLOCKID_HOME"] = str(paths.home().resolve())
        if profile == "smoke":
            environment = {"BLOCKID_HOME": empty, "BLOCKID_SHIPPED": "0"}
            environment["BLOCKID_DATA"] = str(Path(empty, "data"))
        if changes:  # a plug-in may lie in the working folder
            search = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), "."]
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, filter(None, search)))

        def run(chapter: ChapterSource) -> None:
            start = time.monotonic()
            notebook = execute(chapter, profile, environment, device, changes.get(chapter))
            notices.update(notebook.metadata.pop("notices", ()))
            cache.put(chapter, notebook)
            _say(f"  {chapter.name}: {time.monotonic() - start:.0f} s")

        pool = ThreadPoolExecutor(jobs)
        try:
            futures = {pool.submit(run, chapter): chapter for chapter in stale}
            for future in as_completed(futures):
                try:
                    future.result()
                except BuildError as error:
                    _say(f"  {futures[future].name}: failed")
                    failures.append(str(error))
        finally:
            pool.shutdown(cancel_futures=True)
            cache.seal()
    for notice in sorted(notices):
        _say(f"note on this machine: {notice}")
    if failures:
        raise BuildError("\n\n".join(sorted(failures)))


def _typeset(source: Path, out: Path, *, preview: bool) -> Path:
    """Run Jupyter Book from nothing, since Sphinx repeats no warning about an unchanged page."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(source), "--path-output", str(out), "--nitpick", "--quiet"]
    if not preview:
        command += ["--warningiserror", "--keep-going"]
    process = subprocess.run(command, cwd=source, capture_output=True, text=True, errors="replace")
    lines = without_colour(process.stderr).replace(f"{source}{os.sep}", "").splitlines()
    if preview:
        lines = [line for line in lines if not _LINK_TO_ANOTHER_PAGE.search(line)]
    if process.returncode != 0 or any(_COMPLAINT.search(line) for line in lines):
        # Jupyter Book ends every failure with a traceback of its own that says nothing new.
        report, _, traceback = "\n".join(lines).partition("Traceback (most recent call last):")
        raise BuildError(report.strip() or traceback.strip() or process.stdout.strip())
    return out / "_build" / "html"


def _offer_downloads(
    exporter: Exporter, html: Path, executed: Mapping[ChapterSource, Path]
) -> None:
    """Replace the MyST notebooks behind the download buttons with ones that read in Jupyter."""
    for chapter, path in executed.items():
        notebook = exporter.convert(chapter.page, nbformat.read(path, 4))
        write_notebook(notebook, html / "_sources" / f"{chapter.page}.ipynb")


def _holds_something(path: Path) -> bool:
    return not path.is_dir() or any(path.iterdir())


def _default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)  # each kernel holds its own copy of PyTorch


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
