import contextlib
import io
import sys

from blockid.cli import main


def test_output_is_utf_8_whatever_the_platforms_encoding(monkeypatch):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert main(["table"]) == 0
    assert "λ" in text.getvalue()  # which cp1252 lacks
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "cp1252", newline=""))
    assert main(["table"]) == 0
    assert written.getvalue().decode("utf-8") == text.getvalue()
