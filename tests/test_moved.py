import importlib

import pytest

from blockid._moved import MODULES, NAMES


def load(name):
    return importlib.import_module(f"blockid.{name}")


@pytest.mark.parametrize("old", [old for old, new in MODULES.items() if new])
def test_an_old_path_is_the_moved_module_itself(old):
    assert load(old) is load(MODULES[old])
    assert load(old).__spec__.name == f"blockid.{MODULES[old]}"


def test_a_moved_package_takes_its_modules_along_without_a_second_copy():
    assert load("experiments.images.config") is load("papers.content_style.images.config")


def test_modules_can_be_taken_from_a_package_that_was_dissolved():
    from blockid.experiments.mechanisms import settings
    from blockid.report.figures import panels

    assert settings is load("papers.icm.experiments.settings")
    assert panels is load("report.panels")


@pytest.mark.parametrize(("module", "old"), [(m, old) for m in NAMES for old in NAMES[m]])
def test_an_old_name_is_the_renamed_object(module, old):
    place, _, name = NAMES[module][old].partition(":")
    assert getattr(load(module), old) is getattr(load(place), name)


@pytest.mark.parametrize("name", ["experiments.images.absent", "report.figures.absent", "absent"])
def test_what_never_existed_is_still_missing(name):
    with pytest.raises(ModuleNotFoundError):
        load(name)
    assert not hasattr(load("book.chapters"), "Absent")
