"""However a plug-in reaches a helper, an edit gives a new key, and the new code runs under it."""

import importlib
import os
import subprocess
import sys
import warnings

import pytest

from blockid import plugins
from blockid.config import Config, Plugin
from blockid.experiments.base import Experiment, Outcome

WAYS = {
    "dotted": "import pkg.mod\ndef f(): return pkg.mod.VALUE",
    "inside a function": "def f():\n from pkg import mod\n return mod.VALUE",
    "through a helper": "import middle\ndef f(): return middle.get()",
    "relative": "from pkg import near\ndef f(): return near.get()",
    "static method": "from pkg.mod import get\nclass A:\n @staticmethod\n def g(): return get()\n"
    "def f(): return A.g()",
    "property": "from pkg.mod import get\nclass A:\n g = property(lambda _: get())\n"
    "def f(): return A().g",
    "by name": "import importlib\ndef f(): return importlib.import_module('pkg.mod').VALUE",
    "passed on": "from pkg.mod import get as f",
}
OTHERS = {
    "middle.py": "from pkg import mod\ndef get(): return mod.get()",
    "pkg/__init__.py": "",
    "pkg/near.py": "def get():\n from .mod import VALUE\n return VALUE",
}


class Plugged(Config):
    loss: Plugin = None


def call(config, context):
    return Outcome({"value": plugins.load(config.loss)()})


EXPERIMENT = Experiment("plugged", 1, Plugged, {}, call)


def run(plugin):
    return EXPERIMENT.run(Plugged(loss=plugin), "cpu")


def forget():
    for name in [name for name in sys.modules if name.split(".")[0] in ("mine", "middle", "pkg")]:
        del sys.modules[name]


@pytest.fixture(params=["cached bytecode", "none"])
def edit(request, tmp_path, monkeypatch):
    """Write the helper. Its size and time never change, which fools Python's bytecode cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", request.param == "none")
    (tmp_path / "pkg").mkdir()
    for name, text in OTHERS.items():
        (tmp_path / name).write_text(text)

    def edit(value, returned="VALUE"):
        (tmp_path / "pkg/mod.py").write_text(f"VALUE = {value}\ndef get(): return {returned}")
        os.utime(tmp_path / "pkg/mod.py", (1e9, 1e9))

    edit(1)
    yield edit
    forget()


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize("way", WAYS)
def test_an_edited_helper_trains_again_with_the_new_code(way, live, edit, tmp_path):
    (tmp_path / "mine.py").write_text(WAYS[way])
    records = []
    for value in (1, 1, 2, 1):
        edit(value)
        if not live:
            forget()
        records.append(run("mine:f"))
    assert [record.scores["value"] for record in records] == [1, 1, 2, 1]
    assert records[0].key == records[1].key == records[3].key != records[2].key


@pytest.mark.parametrize("way", WAYS)
def test_a_function_from_a_notebook_follows_its_helper(way, edit):
    records = []
    for value in (1, 22):
        forget()
        edit(value)
        exec(WAYS[way], cell := {"__name__": "notebook"})
        records.append(run(cell["f"]))
    assert [record.scores["value"] for record in records] == [1, 22]


def test_an_edited_static_method_in_a_notebook_changes_the_key():
    names = set()
    for value in (1, 2):
        exec(f"class A:\n @staticmethod\n def g(): return {value}", cell := {"__name__": "cell"})
        names.add(plugins.name_of(cell["A"]))
    assert len(names) == 2


@pytest.mark.parametrize("seen_before", [True, False])
def test_an_old_object_never_takes_the_key_of_the_new_code(seen_before, edit, tmp_path):
    (tmp_path / "mine.py").write_text(WAYS["through a helper"])
    old = importlib.import_module("mine").f
    if seen_before:
        run(old)
    edit(1, "VALUE + 1")
    with pytest.warns(UserWarning, match=r"mod\.py has changed since it was imported"):
        assert run(old).scores == {"value": 1}
    forget()
    with warnings.catch_warnings(action="error"):
        assert run(importlib.import_module("mine").f).scores == {"value": 2}


def test_a_module_that_was_imported_and_edited_before_its_first_use_is_imported_again(
    edit, tmp_path
):
    (tmp_path / "mine.py").write_text(WAYS["through a helper"])
    importlib.import_module("mine")
    edit(1, "VALUE + 1")
    assert run("mine:f").scores == {"value": 2}


def test_an_edit_during_a_run_does_not_reach_it(edit, tmp_path):
    def edited_meanwhile(config, context):
        edit(2)
        return call(config.replace(seed=0), context)

    (tmp_path / "mine.py").write_text(WAYS["dotted"])
    experiment = Experiment("plugged", 1, Plugged, {}, edited_meanwhile)
    assert experiment.run(Plugged(loss="mine:f"), "cpu").scores == {"value": 1}
    assert run("mine:f").scores == {"value": 2}


def test_looking_for_helpers_runs_none_and_another_process_agrees(edit, tmp_path):
    (tmp_path / "script.py").write_text("raise SystemExit('it ran')")
    (tmp_path / "mine.py").write_text(WAYS["relative"] + "\nif __name__ == '': import script")
    run("mine:f")
    code = "from blockid import plugins; print(plugins.source_digest('mine:f'))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == plugins.source_digest("mine:f")
