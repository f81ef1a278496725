import pytest

from blockid.errors import UserError
from blockid.papers.content_style.experiments.numerical import EXPERIMENT


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("whiten", "false", False),
        ("whiten", "True", True),
        ("learning_rate", "1e-3", 0.001),
        ("steps", "1e3", 1000),
        ("steps", "500", 500),
        ("output_size", "None", None),
        ("hidden", "64, 32", (64, 32)),
        ("hidden", "[64, 32]", (64, 32)),
        ("hidden", 64, (64,)),
    ],
)
def test_text_is_read_as_the_type_of_its_setting(name, text, value):
    assert getattr(EXPERIMENT.configure("laptop", **{name: text}), name) == value


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stpes": 5}, "Did you mean 'steps'"),
        ({"content_size": -1}, "content_size=-1: it must be greater than 0"),
        ({"batch_size": 1}, "batch_size=1: it must be greater than or equal to 2"),
        ({"steps": 2.5}, "steps=2.5"),
        ({"steps": True}, "not a yes-or-no setting"),
        ({"temperature": "nan"}, "temperature"),
        ({"process": "casual"}, "'causal'"),
        ({"condition_rank": 10**6}, "at most condition_draws"),
        ({"encoder": "no_such_module:net"}, "Cannot load"),
        ({"encoder": "net"}, "module:callable"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(changes, message):
    with pytest.raises(UserError, match=message) as error:
        EXPERIMENT.configure("laptop", **changes)
    assert "\n" not in str(error.value)


def test_an_unknown_profile_suggests_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'paper'"):
        EXPERIMENT.configure("papr")
