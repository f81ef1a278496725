import pytest
import torch

from blockid.errors import UserError
from blockid.papers.icm.models.icm import ICM
from blockid.papers.icm.models.networks import Critic
from blockid.papers.icm.models.priors import DegeneratePrior


def weight_shapes(network):
    return [tuple(p.shape) for p in network.parameters() if p.ndim > 1]


def test_the_default_networks_are_those_of_table_2():
    with torch.device("meta"):
        model, critic = ICM(DegeneratePrior(15, 1, 4), (1, 28, 28)), Critic((1, 28, 28))
    body = [(64, 1, 4, 4), (128, 64, 4, 4), (1024, 128 * 5 * 5)]
    assert weight_shapes(critic) == [*body, (1, 1024)]
    assert weight_shapes(model.encoder) == [*body, (34, 1024)]
    dense = [(1024, 34), (128 * 7 * 7, 1024)]
    assert weight_shapes(model.decoder) == [*dense, (128, 64, 4, 4), (64, 1, 4, 4)]


def test_the_default_networks_are_those_of_table_3():
    with torch.device("meta"):
        model, critic = ICM(DegeneratePrior(9, 1, 3), (3, 64, 64)), Critic((3, 64, 64))
    convolutions = [(64, 3, 4, 4), (64, 64, 4, 4), (128, 64, 4, 4)]
    assert weight_shapes(critic) == [*convolutions, (1024, 128 * 8 * 8), (1, 1024)]
    assert weight_shapes(model.decoder) == [(1024, 21), (128 * 8 * 8, 1024), *convolutions[::-1]]


def test_a_change_of_colour_at_equal_luma_moves_only_the_shared_block():
    generator = torch.Generator().manual_seed(0)
    model = ICM(DegeneratePrior(3, 1, 2), (3, 64, 64), 8, 16, generator)
    images = torch.rand(2, 3, 64, 64, generator=generator)
    tinted = images + torch.tensor([0.59, -0.30, 0.0])[:, None, None]
    before, after = model.encode(images), model.encode(tinted)
    changes = [(a - b).abs().max() / a.abs().max() for a, b in zip(before, after, strict=True)]
    assert max(changes[:2]) < 1e-4
    assert changes[2] > 0.05


def test_another_image_size_is_refused():
    with pytest.raises(UserError, match="28×28 or 64×64"):
        Critic((1, 32, 32))
