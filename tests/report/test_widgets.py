import matplotlib.pyplot as plt
import numpy as np
import pytest

from blockid.errors import UserError
from blockid.report.widgets import Select, Slider, chooser


def test_every_combination_is_drawn_once_and_its_figure_closed():
    calls, open_before = [], plt.get_fignums()

    def draw(*values):
        calls.append(values)
        return plt.figure(figsize=(1, 1))

    result = chooser(draw, Select("a", "xy"), Slider("b", [1, 2], start=2), alt="Blank.")
    assert calls == [("x", 1), ("x", 2), ("y", 1), ("y", 2)]
    assert result.alt == "Blank. a: x; b: 2."
    assert plt.get_fignums() == open_before


def test_channels_first_and_float_frames_give_the_same_picture():
    pixels = np.random.default_rng(0).integers(256, size=(5, 7, 3), dtype=np.uint8)
    for frame in (pixels, pixels.transpose(2, 0, 1), pixels / 255):
        still = chooser(lambda _, frame=frame: frame, Select("a", [0]), alt="Noise.").still
        np.testing.assert_array_equal(still, pixels)


def test_text_stays_text():
    markup = "<b onclick='x'>"
    html = chooser(lambda _: np.eye(2), Select(markup, [markup]), alt=markup, caption=markup).html
    assert "<b " not in html


def test_a_start_is_found_despite_rounding():
    slider = Slider("t", np.arange(-0.3, 0.31, 0.1), start=0)
    assert slider.texts[slider.start] == "0"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Slider("t", []),
        lambda: Slider("t", [1, 2], start=3),
        lambda: chooser(lambda _: None, Slider("t", [1]), alt=""),
        lambda: chooser(lambda _: np.eye(2), Slider("t", range(1000)), alt=""),
    ],
)
def test_mistakes_are_refused(make):
    with pytest.raises(UserError):
        make()
