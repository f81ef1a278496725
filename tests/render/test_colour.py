import colorsys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from blockid.render.colour import hue_to_rgb, to_srgb_bytes

hues = st.floats(-1, 1).filter(lambda raw: abs(raw + 2 / 3) > 1e-9)
saturations = st.sampled_from([1.0, 0.8, 0.6])


@given(hues, saturations)
def test_default_rule_is_colorsys_on_an_unwrapped_hue(raw, saturation):
    expected = [max(value, 0) for value in colorsys.hsv_to_rgb(raw / 4, saturation, 1)]
    colour = hue_to_rgb(torch.tensor(raw, dtype=torch.float64), saturation)
    assert colour.tolist() == pytest.approx(expected, abs=1e-9)


@given(hues, saturations)
def test_wrapped_rule_is_the_colour_wheel(raw, saturation):
    colour = hue_to_rgb(torch.tensor(raw, dtype=torch.float64), saturation, wrap=True)
    expected = colorsys.hsv_to_rgb(raw / 4 % 1, saturation, 1)
    assert colour.tolist() == pytest.approx(expected, abs=1e-9)


def test_only_the_default_rule_jumps_and_merges_hues():
    raw = torch.linspace(-1, 1, 200)
    default = hue_to_rgb(raw, 1.0).diff(dim=0).norm(dim=1)
    wrapped = hue_to_rgb(raw, 1.0, wrap=True).diff(dim=0).norm(dim=1)
    assert default.max() > 0.9 and default.min() == 0
    assert wrapped.max() < 0.02 and wrapped.min() > 0.005


def test_srgb_curve_at_known_points():
    linear = torch.tensor([-1, 0, 0.001, 0.18, 0.5, 1, 7])
    assert to_srgb_bytes(linear).tolist() == [0, 0, 3, 118, 188, 255, 255]
