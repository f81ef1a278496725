import numpy as np

from blockid.report.widgets import Select, Slider, chooser

AWKWARD = "</script><b>'\"&"


def figure():
    return chooser(
        lambda name, level: np.full((4, 4), level),
        Select("Name", ["plain", AWKWARD]),
        Slider("Level", [0.0, 0.5, 1.0], start=0.5),
        alt=lambda name, level: f"{name} at {level}",
    ).html


def shown(page):
    return [image.get_attribute("alt") for image in page.locator("img:visible").all()]


def test_controls_choose_the_frame_of_their_own_figure(browser):
    with browser.new_page() as page:
        page.set_content(figure() * 2)
        page.get_by_label("Name").first.select_option(label=AWKWARD)
        page.get_by_role("slider").first.press("ArrowRight")
        assert shown(page) == [f"{AWKWARD} at 1.0", "plain at 0.5"]
        assert page.locator("output").all_inner_texts() == ["1", "0.5"]


def test_without_scripts_the_starting_frame_stands_alone(browser):
    with browser.new_page(java_script_enabled=False) as page:
        page.set_content(figure())
        assert shown(page) == ["plain at 0.5"]
        assert page.locator("select:visible, input:visible").count() == 0
