"""The manual's page of settings."""

import re
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from mdit_py_plugins.deflist import deflist_plugin

from blockid.book.extension import _fill_markers
from blockid.book.settings import _explanation
from blockid.experiments.registry import experiments
from blockid.papers.icm.experiments.icm import ICMConfig
from blockid.paths import project_root


@pytest.fixture(scope="module")
def entries():
    """For each experiment, the page's settings with their meanings and lines of values."""
    root = project_root()
    source = [(root / "book/manual/settings.md").read_text("utf-8")]
    _fill_markers(SimpleNamespace(config=SimpleNamespace(blockid_root=root)), "settings", source)
    soup = BeautifulSoup(MarkdownIt().use(deflist_plugin).render(source[0]), "html.parser")
    found = {name: [] for name in experiments()}
    for term in soup("dt"):
        heading, body = term.find_previous(["h2", "h3"]).text, term.find_next("dd")
        setting, _, value = term.text.partition(" = ")
        values = [value] if value else [line.text for line in body("li")]
        for name in found if heading == "Every experiment" else heading.split(", "):
            found[name].append((setting, (body.p or body).text.strip(), values))
    return found


@pytest.mark.parametrize("name", experiments())
def test_every_setting_is_listed_once_with_a_meaning(entries, name):
    listed = [setting for setting, _, _ in entries[name]]
    assert sorted(listed) == sorted(experiments()[name].config.model_fields)
    for setting, meaning, _ in entries[name]:
        assert meaning and not re.search(r":\w+:", meaning), setting


def test_values_name_the_experiments_only_where_they_differ(entries):
    values = {setting: lines for setting, _, lines in entries["icm"]}
    assert values["grey_encoder"] == ["true"]
    assert values["critic_speed"] == ["0.5 at laptop, 1.0 at paper"]
    assert values["reference"] == [
        "icm: own",
        "vae, pixels: laptop at laptop, paper at paper",
    ]


def test_a_field_without_a_comment_is_refused():
    class Longer(ICMConfig):
        patience: int = 3

    Longer.__module__ = ICMConfig.__module__  # a test's module cannot be imported by its name
    with pytest.raises(ValueError, match=r"Longer\.patience has no meaning"):
        _explanation(Longer, "patience")
