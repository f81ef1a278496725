import numpy as np
import pytest

from blockid.papers.icm.data.glyphs import draw_glyphs, sample_glyphs
from blockid.papers.icm.evaluation import morphometry


def bar(width, shear=0, value=255):
    """A stroke 16 pixels high, whose top lies ``shear`` pixels a row further right."""
    image = np.zeros((1, 28, 28), np.uint8)
    for row in range(6, 22):
        left = 10 + shear * (14 - row)
        image[0, row, left : left + width] = value
    return image


@pytest.mark.parametrize("width", [2, 4, 6])
def test_a_bar_measures_its_width(width):
    assert morphometry.thickness(bar(width))[0] == pytest.approx(width, abs=0.3)
    assert morphometry.width(bar(width))[0] == pytest.approx(width, abs=0.3)


def test_shear_is_slant_and_not_width():
    assert morphometry.slant(bar(4))[0] == pytest.approx(0, abs=1e-9)
    assert morphometry.slant(bar(4, shear=1))[0] == pytest.approx(np.pi / 4)
    assert morphometry.width(bar(4, shear=1))[0] == pytest.approx(morphometry.width(bar(4))[0])


def test_darkness_ignores_the_background():
    images = np.concatenate([bar(2, value=51), bar(9, value=51), bar(2)])
    assert morphometry.darkness(images) == pytest.approx([-0.2, -0.2, -1])


@pytest.mark.parametrize("name", morphometry.MEASURES)
def test_a_blank_image_measures_zero(name):
    assert morphometry.MEASURES[name](np.zeros((1, 28, 28), np.uint8)).tolist() == [0]


@pytest.mark.parametrize(("name", "factor", "other"), [("thickness", 1, 2), ("slant", 2, 1)])
def test_measures_follow_the_true_factors_of_rings(name, factor, other):
    _, factors = sample_glyphs(100)
    values = morphometry.MEASURES[name](draw_glyphs(np.zeros(100, int), factors)[:, 0])
    assert np.corrcoef(values, factors[:, factor])[0, 1] > 0.95
    assert abs(np.corrcoef(values, factors[:, other])[0, 1]) < 0.3


def test_the_cache_is_keyed_by_content_and_survives_damage(home):
    first = morphometry.measure("width", bar(2))
    (path,) = (home / "morphometry").iterdir()
    path.write_bytes(b"damaged")
    assert morphometry.measure("width", bar(2)) == first
    assert morphometry.measure("width", bar(6)) > first + 3
