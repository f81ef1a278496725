import sys

import numpy as np
import pytest
import torch
from torch import nn

from blockid.errors import UserError
from blockid.papers.content_style.experiments.pretrained import EXPERIMENT, TABLES, layer_embeddings


def test_layers_are_read_before_in_place_activations_and_the_network_is_left_alone():
    network = nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(16, 5), nn.ReLU(inplace=True)
    )
    images = torch.randn(10, 3, 4, 4)
    found = layer_embeddings(network, images.split(4), ["0", "3", "output"])
    assert network.training
    assert network[1].num_batches_tracked == 0
    with torch.no_grad():
        np.testing.assert_allclose(found["0"], network[0](images).mean((2, 3)), atol=1e-6)
        np.testing.assert_allclose(found["3"], network.eval()[:4](images), atol=1e-6)
    np.testing.assert_array_equal(found["output"], found["3"].clip(0))
    with pytest.raises(UserError, match="Unknown layer 'outpt'"):
        layer_embeddings(network, [images], ["outpt"])


def test_a_users_network_is_audited(tmp_path, monkeypatch):
    (tmp_path / "mean_colour.py").write_text(
        "from torch import nn\ndef build():\n    return nn.AdaptiveAvgPool2d(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = EXPERIMENT.configure("smoke", network="mean_colour:build", layers=(), images=240)
    findings = EXPERIMENT.run(config, "cpu").details["layers"]["output"]["factors"]
    assert findings["background_hue"]["verdict"] == "kept"
    assert findings["rotation_psi"]["verdict"] == "discarded"


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"blockid\[pretrained\]"):
        EXPERIMENT.run(EXPERIMENT.configure("smoke", model="dinov2"), "cpu")


def test_smoke_needs_no_download():
    assert not {job.row for job in TABLES[0].plan("smoke")} & {"resnet18", "dinov2"}
    assert {job.row for job in TABLES[0].plan("laptop")} >= {"resnet18", "dinov2"}
