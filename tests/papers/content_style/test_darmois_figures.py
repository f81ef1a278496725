import numpy as np
import pytest
import torch

from blockid.errors import UserError
from blockid.papers.content_style.figures import darmois
from blockid.theory.darmois import GaussianDarmois, QuadratureDarmois

BOX = [[10.0, 20.0], [-0.3, -0.1]]


def far_away(order=None):
    return QuadratureDarmois(lambda c: np.exp(-((c[:, 0] - 12) ** 2)), BOX, 51, order=order)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_grid_is_framed_by_the_density_s_own_box(order):
    (ax,) = darmois.quantile_grids({"own": far_away(order)}).axes
    assert [list(ax.get_xlim()), list(ax.get_ylim())] == BOX
    columns = ax.images[0].get_array().sum(axis=0)
    assert columns.argmax() / len(columns) == pytest.approx(0.2, abs=0.02)


def test_a_distant_sample_starts_inside_the_picture():
    d = far_away()
    samples = d.inverse(torch.rand(100, 2, generator=torch.Generator().manual_seed(0)))
    first = darmois.steps(d, samples).axes[0]
    points = first.collections[-1].get_offsets()
    assert 0 <= points.min() < points.max() <= 1
    assert [label.get_text() for label in first.get_xticklabels()] == ["10", "20"]


def test_a_closed_form_is_bounded_by_its_tails():
    bounds = GaussianDarmois([[4, 0], [0, 1]], [100, 0]).bounds
    np.testing.assert_allclose(bounds, [[94, 106], [-3, 3]], atol=0.8)


def test_three_coordinates_are_refused():
    with pytest.raises(UserError, match="two coordinates"):
        darmois.jacobian_entries(GaussianDarmois(np.eye(3)))
