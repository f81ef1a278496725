import pytest
import yaml
from filelock import FileLock

from blockid.book import pipeline
from blockid.book.pipeline import build
from blockid.book.toolchain import BuildError
from blockid.errors import UserError

CAPTIONED = """
# %% mystnb={"figure": {"caption": "The finding.", "name": "fig-a"}}
for text in ("picture", "provenance"):
    display({"text/html": f"<i>{text}</i>"}, raw=True)
"""


@pytest.fixture
def executed(monkeypatch, tmp_path):
    """Replaces the kernels and Sphinx, and lists the chapters that a build asks to have run."""
    calls = []

    def execute(chapter, profile, environment, device, parameters):
        calls.append((chapter.name, environment, parameters))
        if "raise" in chapter.source.read_text():
            raise BuildError(f"{chapter.name} broke")
        return chapter.notebook()

    def typeset(source, out, preview):
        (out / "html").mkdir(parents=True)
        (out / "html/.buildinfo").touch()
        return out / "html"

    (tmp_path / "package").mkdir()
    monkeypatch.setattr("blockid.__file__", str(tmp_path / "package/__init__.py"))
    monkeypatch.setattr(pipeline, "execute", execute)
    monkeypatch.setattr(pipeline, "_typeset", typeset)
    return calls


def rerun(project, executed, **options):
    executed.clear()
    build(project.root, project.root / "out", **options)
    return sorted(name for name, *_ in executed)


def test_a_book_builds_and_a_broken_reference_then_fails_without_harming_it(project, tmp_path):
    prose = "{cite:t}`wang2022` and {py:func}`blockid.errors.unknown`, {prf:ref}`second`."
    boxes = "```{prf:lemma}\nOne.\n```\n\n```{prf:lemma}\n:label: second\nTwo.\n```\n"
    project.page("theory", f"# Theory\n\n{boxes}")
    project.chapter("demo", f"print(6 * 7)\n{CAPTIONED}", prose=prose)
    before = sorted(project.root.rglob("*"))
    site = build(project.root, tmp_path / "out").parent
    page = (site / "notebooks/demo.html").read_text()
    assert "42" in page and "Wang" in page
    assert ">Lemma B</a>" in page and ">Lemma B <" in (site / "book/theory.html").read_text()
    assert page.index("<i>picture") < page.rindex("The finding.") < page.index("<i>provenance")
    assert "../source/blockid.errors.html#L-" in page
    assert (site / "source/blockid.errors.html").exists()
    assert (site / "index.html").exists()
    assert (site / "_sources/notebooks/demo.ipynb").exists()
    assert (site / "_sources/notebooks/demo.py").exists()
    assert sorted(project.root.rglob("*")) == before

    links = "{ref}`nowhere`, {prf:ref}`no-theorem`, {py:func}`blockid.errors.gone`"
    project.page("other", f"# Other\n\n{links}\n")
    with pytest.raises(BuildError, match=r"book/other.md:3.*nowhere") as failure:
        build(project.root, tmp_path / "out")
    assert "no-theorem" in str(failure.value) and "errors.gone" in str(failure.value)
    assert (site / "notebooks/demo.html").read_text() == page


def test_a_preview_excuses_only_links_to_other_pages(project, tmp_path):
    links = "{ref}`a` {doc}`b` {prf:ref}`c` {eq}`d` {numref}`e` {term}`f` [g](h.md)"
    project.page("other", f"# Other\n\n{links} {{cite:p}}`nobody1999`\n")
    with pytest.raises(BuildError) as failure:
        build(project.root, tmp_path / "out", only=["book/other.md"])
    (complaint,) = str(failure.value).splitlines()
    assert "nobody1999" in complaint


def test_a_missing_page_is_named_before_anything_runs(project, executed):
    project.chapter("one")
    project.list("notebooks/absent")
    with pytest.raises(BuildError, match=r"notebooks/absent\.py does not exist"):
        rerun(project, executed)
    assert not executed


def test_a_chapter_runs_again_only_when_something_it_reads_changes(project, executed, tmp_path):
    project.chapter("one")
    project.chapter("two")
    assert rerun(project, executed) == ["one", "two"]
    assert rerun(project, executed) == []
    project.chapter("two", "2 + 2")
    assert rerun(project, executed) == ["two"]
    assert rerun(project, executed, profile="paper") == ["one", "two"]
    assert rerun(project, executed) == []
    for store in (project.root / "results", tmp_path / "home/records"):
        store.mkdir(parents=True)
        (store / "run.json").write_text("{}")
        assert rerun(project, executed) == ["one", "two"]
        assert rerun(project, executed) == []


def test_a_chapter_is_remembered_for_each_kind_of_device(project, executed, monkeypatch):
    monkeypatch.setattr("blockid.devices.resolve_device", lambda name: "cuda:0")
    project.chapter("one")
    assert rerun(project, executed) == ["one"]
    assert rerun(project, executed, device="auto") == ["one"]
    assert rerun(project, executed, device="cuda") == rerun(project, executed) == []


def test_a_parameter_reaches_the_chapters_that_have_it_and_no_later_build(project, executed):
    project.chapter("one")
    project.chapter("two")
    source = project.root / "notebooks/two.py"
    source.write_text(source.read_text().replace("seed:", "steps = 1\nseed:"))
    rerun(project, executed, parameters={"seed": "3", "steps": "<5"})
    given = {name: parameters for name, _, parameters in executed}
    assert given == {"one": {"seed": "3"}, "two": {"seed": "3", "steps": "<5"}}
    config = yaml.safe_load((project.root / "out/.blockid/stage/_config.yml").read_text())
    assert "seed = 3, steps = &lt;5" in config["html"]["announcement"]
    assert rerun(project, executed) == ["one", "two"]
    assert rerun(project, executed, parameters={"steps": "5"}) == ["two"]


def test_a_change_to_the_package_runs_every_chapter(project, executed, tmp_path):
    module = tmp_path / "package/__init__.py"
    module.write_text("a = 1")
    project.chapter("one")
    rerun(project, executed)
    module.write_text("a = 2")
    assert rerun(project, executed) == ["one"]


def test_every_failure_is_reported_and_the_successes_are_kept(project, executed):
    for name in ("one", "three"):
        project.chapter(name, "raise")
    project.chapter("two")
    with pytest.raises(BuildError, match=r"one broke\s+three broke"):
        rerun(project, executed)
    for name in ("one", "three"):
        project.chapter(name)
    assert rerun(project, executed) == ["one", "three"]


def test_smoke_sees_no_stored_record(project, executed, tmp_path):
    project.chapter("one")
    rerun(project, executed, profile="smoke")
    ((_, environment, _),) = executed
    assert environment["BLOCKID_SHIPPED"] == "0"
    assert environment["BLOCKID_HOME"] != str(tmp_path / "home")


def test_chapters_store_their_records_where_the_commands_do(project, executed, monkeypatch):
    monkeypatch.delenv("BLOCKID_HOME")
    for kind in ("data", "cache"):
        monkeypatch.setattr(f"platformdirs.user_{kind}_path", lambda _: project.root / "platform")
    project.chapter("one")
    rerun(project, executed)
    ((_, environment, _),) = executed
    assert "BLOCKID_HOME" not in environment
    assert not (project.root / "out/.blockid/lock").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": "lapto"}, "laptop"),
        ({"only": ["onee"]}, "one"),
        ({"jobs": 0}, "at least 1"),
        ({"parameters": {"sead": "1"}}, "Did you mean 'seed'"),
        ({"device": "gpu"}, "Unknown device"),
        ({"device": "cuda:99"}, "not available"),
    ],
)
def test_a_bad_option_is_refused(project, executed, options, message):
    project.chapter("one")
    with pytest.raises(UserError, match=message):
        rerun(project, executed, **options)


def test_a_folder_that_is_not_a_book_is_never_replaced(project, executed):
    thesis = project.root / "out/html/thesis.html"
    thesis.parent.mkdir(parents=True)
    thesis.touch()
    with pytest.raises(UserError, match="not a built book"):
        rerun(project, executed)
    assert thesis.exists()


def test_two_builds_cannot_share_a_folder(project, executed):
    lock = FileLock(project.root / "out/.blockid/lock")
    with lock, pytest.raises(UserError, match="another build"):
        rerun(project, executed)
