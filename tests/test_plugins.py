import functools
import sys

import pytest
import torch
from torch import nn

from blockid import plugins
from blockid.errors import UserError
from blockid.papers.content_style.experiments import causal3dident, numerical

SOURCE = """
import torch
from torch import nn

WIDTH = {width}

def encoder(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.Tanh(), nn.Linear(WIDTH, outputs))

def trunk():
    return nn.Sequential(nn.Conv2d(3, WIDTH, 4, 4), nn.ReLU())

def loss(z, z_tilde):
    return (z - z_tilde).abs().mean() - z.std(0).clamp(max=1).mean()

def noise(x, generator):
    return x + 0.05 * torch.randn(x.shape, generator=generator, device=x.device)
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(width):
        (tmp_path / "mine.py").write_text(SOURCE.format(width=width))
        sys.modules.pop("mine", None)

    write(8)
    yield write
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(("module", "encoder"), [(numerical, "encoder"), (causal3dident, "trunk")])
def test_each_plug_in_changes_the_run(write_module, module, encoder):
    experiment = module.EXPERIMENT
    choices = [
        {},
        {"encoder": f"mine:{encoder}"},
        {"loss": "mine:loss"},
        {"augmentation": "mine:noise"},
    ]
    records = [experiment.run(experiment.configure("smoke", **c), "cpu") for c in choices]
    assert len({record.curves["loss"][0] for record in records}) == len(choices)


@pytest.mark.parametrize(
    ("name", "text", "fix"),
    [
        ("mine.py:encoder", "", "write mine:encoder"),
        ("mine:encodre", "", "something that the module defines"),
        ("absent.part:f", "", "on PYTHONPATH"),
        ("faulty:f", "import absent", "Install that module"),
        ("faulty:f", "def f(:", "line 1.*Correct that"),
        ("faulty:f", "None.f", "Correct that"),
    ],
)
def test_a_plug_in_that_does_not_load_gets_its_own_fix(write_module, tmp_path, name, text, fix):
    (tmp_path / "faulty.py").write_text(text)
    with pytest.raises(UserError, match=fix):
        plugins.load(name)


def test_editing_a_plug_in_changes_the_key(write_module):
    config = numerical.EXPERIMENT.configure("smoke", encoder="mine:encoder")
    before = numerical.EXPERIMENT.key(config)
    write_module(8)
    assert numerical.EXPERIMENT.key(config) == before
    write_module(16)
    assert numerical.EXPERIMENT.key(config) != before


def test_objects_are_told_apart_by_what_they_capture():
    def scaled(factor):
        return lambda z, z_tilde: factor * (z - z_tilde).square().mean()

    assert plugins.name_of(scaled(1)) == plugins.name_of(scaled(1))
    assert plugins.name_of(scaled(1)) != plugins.name_of(scaled(2))
    assert plugins.name_of(functools.partial(scaled, 1)) != plugins.name_of(
        functools.partial(scaled, 2)
    )
    assert plugins.name_of(nn.Linear(2, 2)) != plugins.name_of(nn.Linear(2, 2))


def test_a_module_passed_from_python_is_trained_as_a_copy():
    network = nn.Linear(10, 5)
    weight = network.weight.detach().clone()
    config = numerical.EXPERIMENT.configure("smoke", encoder=network)
    record = numerical.EXPERIMENT.run(config, "cpu")
    assert record.scores["content"] != record.scores["untrained_content"]
    assert torch.equal(network.weight, weight)
    assert numerical.EXPERIMENT.lookup(config) == record


def test_a_factory_that_gives_no_network_is_refused():
    config = numerical.EXPERIMENT.configure("smoke", encoder=lambda inputs, outputs: 3)
    with pytest.raises(UserError, match=r"torch\.nn\.Module"):
        numerical.EXPERIMENT.run(config, "cpu")
