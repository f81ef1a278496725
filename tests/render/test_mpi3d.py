from itertools import product

import numpy as np
import pytest
import torch

from blockid.errors import UserError
from blockid.render import render_mpi3d_standin

LEVELS = [6, 6, 2, 3, 3, 40, 40]


@pytest.mark.parametrize("factor", range(7))
def test_all_levels_of_a_factor_look_different(factor):
    factors = np.tile([2, 1, 0, 1, 0, 12, 20], (LEVELS[factor], 1))
    factors[:, factor] = np.arange(LEVELS[factor])
    images = render_mpi3d_standin(factors)
    assert images.dtype == torch.uint8 and images.shape[1:] == (3, 64, 64)
    assert torch.pdist(images.flatten(1).float(), p=float("inf")).min() > 20


def test_the_object_is_visible_at_every_extreme_of_arm_and_camera():
    rows = list(product([2], range(6), range(2), range(3), [1], [0, 20, 39], [0, 39]))
    red, green, _ = render_mpi3d_standin(rows).int().unbind(1)
    assert (red - green > 40).sum(dim=(1, 2)).min() >= 15


@pytest.mark.parametrize(
    ("height", "mean"), [(0, [43, 47, 46]), (1, [33, 39, 37]), (2, [26, 34, 28])]
)
def test_each_camera_has_the_mean_colour_of_its_photographs(height, mean):
    images = render_mpi3d_standin([[2, 0, 1, height, 0, 0, step] for step in range(8, 16)])
    assert images.float().mean(dim=(0, 2, 3)).tolist() == pytest.approx(mean, abs=1.5)


@pytest.mark.parametrize(("shape", "size", "pixels"), [(0, 0, 31), (0, 1, 66), (1, 1, 161)])
def test_the_object_covers_as_much_as_in_the_photographs(shape, size, pixels):
    red, green, _ = render_mpi3d_standin([[2, shape, size, 1, 0, 0, 12]])[0].int()
    assert (red - green > 40).sum() == pytest.approx(pixels, abs=14)


def test_noise_differs_between_rows_but_not_between_calls():
    rows = np.random.default_rng(0).integers(0, LEVELS, (70, 7))
    rows[:, 3] = 1
    images = render_mpi3d_standin(rows, 32)
    assert torch.equal(images[-3:], render_mpi3d_standin(rows[-3:], 32))
    corner = images[:, :, -3:, :3].float()
    assert 1 < corner.std(dim=0).mean() < 2


def test_no_rows_give_no_images():
    assert render_mpi3d_standin(np.zeros((0, 7))).shape == (0, 3, 64, 64)


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ([0] * 7, r"shape \(n, 7\)"),
        ([[0] * 6], r"shape \(n, 7\)"),
        ([[0, 0, 2, 0, 0, 0, 0]], "object size must be whole numbers from 0 to 1"),
        ([[0, 0, 0, 0, 0, 0.5, 0]], "horizontal axis"),
        ([[0, 0, 0, 0, 0, 0, -1]], "vertical axis"),
    ],
)
def test_bad_factors_are_refused(factors, message):
    with pytest.raises(UserError, match=message):
        render_mpi3d_standin(factors)
