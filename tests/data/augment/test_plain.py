"""The plain version against torchvision: the same parameters, and the same arithmetic."""

import itertools

import pytest
import torch
from scipy.stats import ks_2samp
from torchvision import transforms
from torchvision.transforms import functional as tv

from blockid.data.augment import plan as p
from blockid.data.augment.plain import apply_plan

EVERYTHING = p.Augmentations(rotation=True, min_area=0.08, colour=True)


def draw(n, recipe=EVERYTHING, side=64, paired=True):
    draws = torch.rand(p.DRAWS, n, generator=torch.Generator().manual_seed(0))
    return p.make_plan(draws, recipe, side, torch.tensor(recipe.min_area or 1.0), paired)


def with_torchvision(image, row, size):
    turns, top, left, height, width, flip, grey = row[: p.AMOUNTS].int().tolist()
    x = tv.rotate(image / 255, 90 * turns)
    bicubic = transforms.InterpolationMode.BICUBIC
    x = tv.resized_crop(x, top, left, height, width, [size, size], bicubic, antialias=True)
    x = (tv.hflip(x) if flip else x).clamp(0, 1)
    steps = (tv.adjust_brightness, tv.adjust_contrast, tv.adjust_saturation, tv.adjust_hue)
    for step in row[p.PLACES :].argsort().tolist():
        if row[p.PLACES + step] >= 0:
            x = steps[step](x, float(row[p.AMOUNTS + step]))
    return tv.rgb_to_grayscale(x, 3) if grey else x


@pytest.mark.parametrize("size", [24, 17, 9, 32])
def test_images_match_torchvision(noise_images, size):
    images, plan = torch.tensor(noise_images(48, 24).images), draw(48, side=24)
    plan[:24, p.PLACES :] = torch.tensor(list(itertools.permutations(range(4))))
    expected = torch.stack(
        [with_torchvision(*pair, size) for pair in zip(images, plan, strict=True)]
    )
    assert torch.allclose(apply_plan(images, plan, size, EVERYTHING), expected, atol=1e-4)
    plan[:, p.PLACES :] = plan[:, p.PLACES :].flip(1)
    assert not torch.allclose(apply_plan(images, plan, size, EVERYTHING), expected, atol=1e-2)


@pytest.mark.parametrize("least", [0.08, 0.8])
def test_crops_are_distributed_as_torchvisions(least):
    image = torch.empty(3, 64, 64)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        choose = transforms.RandomResizedCrop.get_params
        theirs = torch.tensor([choose(image, (least, 1), (3 / 4, 4 / 3)) for _ in range(2000)])

    def least_p_value(min_area):
        ours = draw(20_000, p.Augmentations(min_area=min_area))[:, p.TOP : p.WIDTH + 1]
        a, b = (
            torch.column_stack([x, x[:, 2] * x[:, 3], x[:, 2] / x[:, 3]]) for x in (ours, theirs)
        )
        return ks_2samp(a, b, method="asymp").pvalue.min()

    assert least_p_value(least) > 0.005
    assert least_p_value(least + 0.08) < 1e-4


def test_the_other_parameters_are_the_papers():
    plan = draw(48_000)
    jittered = plan[:, p.PLACES] >= 0
    rates = [x.float().mean() for x in (plan[:, p.FLIP], jittered, plan[jittered, p.GREY])]
    assert rates == pytest.approx([0.5, 0.8, 0.2], abs=0.01)
    amounts = plan[:, p.AMOUNTS : p.PLACES]
    assert amounts.amin(0).tolist() == pytest.approx([0.2, 0.2, 0.2, -0.2], abs=1e-3)
    assert amounts.amax(0).tolist() == pytest.approx([1.8, 1.8, 1.8, 0.2], abs=1e-3)
    assert (torch.corrcoef(amounts.T) - torch.eye(4)).abs().max() < 0.02
    _, orders = plan[jittered, p.PLACES :].unique(dim=0, return_counts=True)
    assert len(orders) == 24 and orders.min() > 0.85 * orders.max()
    pairs, counts = plan[:, p.TURNS].view(2, -1).T.unique(dim=0, return_counts=True)
    assert len(pairs) == 12 and (pairs[:, 0] != pairs[:, 1]).all()
    assert counts.min() > 0.85 * counts.max()
