import contextlib
import io
import sys

import pytest

from blockid.cli import build_parser, main


def test_output_is_utf_8_whatever_the_platforms_encoding(monkeypatch):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(["table"]) == 0
    assert "λ" in text.getvalue()  # which cp1252 lacks
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", newline=""))
    assert main(["table"]) == 0
    assert written.getvalue().decode("utf-8") == text.getvalue()


@pytest.mark.parametrize(
    ("command", "option"), [("build", "only"), ("notebooks --out .", "only"), ("table", "columns")]
)
def test_an_option_given_twice_keeps_all_its_values(command, option):
    parser = build_parser()
    args = parser.parse_args(f"{command} --{option} a b --{option} c".split())
    assert getattr(args, option) == ["a", "b", "c"]
    assert getattr(parser.parse_args(command.split()), option) == []
