"""A program or notebook written against release 0.1.0 (commit a982bf2) keeps working.

`interface.json` is frozen. The interface may grow; nothing in that file may go or change.
"""

import importlib
import json
from pathlib import Path

import pytest

from blockid import cli, paths
from blockid.book.chapters import find_chapters
from blockid.experiments.registry import get_experiment, get_table
from tests.release.interface import accepts, breaks, commands, describe

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


@pytest.mark.parametrize("path", RELEASED["modules"])
def test_a_module_keeps_its_names_and_their_signatures(path):
    if path.endswith("cuda"):
        pytest.importorskip("triton")
    importlib.import_module(path)
    names = RELEASED["modules"][path]
    module = __import__(path, fromlist=list(names))  # as `from path import name` does
    broken = {name: breaks(getattr(module, name), released) for name, released in names.items()}
    assert not {name: how for name, how in broken.items() if how}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments(command):
    found, released = commands(cli.build_parser())[command], RELEASED["commands"][command]
    for name, old in released.items():
        new = found[name]
        assert new["nargs"] == old["nargs"] or (old["nargs"], new["nargs"]) == (None, "?"), name
        assert new["choices"] is None or set(old["choices"]) <= set(new["choices"]), name
    for name, new in found.items():
        assert not new["required"] or released[name]["required"], name


@pytest.mark.parametrize("name", RELEASED["settings"])
def test_an_experiment_keeps_its_settings_and_profiles(name):
    for profile in ("smoke", "laptop", "paper"):
        settings = get_experiment(name).configure(profile).model_dump()
        assert set(RELEASED["settings"][name]) <= set(settings)


def test_every_table_keeps_its_name():
    assert all(get_table(name).title for name in RELEASED["tables"])


@pytest.mark.parametrize("name", RELEASED["chapters"])
def test_a_chapter_keeps_its_parameters(name):
    (chapter,) = find_chapters(paths.project_root(), [name])
    assert set(RELEASED["chapters"][name]) <= {p.name for p in chapter.parameters()}


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("/x a b= :c= **rest", True),
        ("y a= b= d= c= :e= **more", True),
        ("/x b= a= :c= **rest", False),
        ("/x a :b= :c= **rest", False),
        ("/x a b :c= **rest", False),
        ("/x a b= :c= :d **rest", False),
        ("/x a b= **rest", False),
        ("/x a b= :c=", False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(new, kept):
    assert accepts(new, "/x a b= :c= **rest") == kept


def test_the_pin_notices_a_lost_method_and_a_renamed_argument():
    from blockid.training.loop import History, Loop

    assert not breaks(Loop, describe(Loop))
    assert breaks(Loop, {"log": "self values"})
    assert breaks(History, {"log": "self points"})
