import pytest

from blockid.report.guard import Guard, UnsupportedError

SENTENCE = "Ours is <b>ahead</b>."
BUILD = Guard("laptop", ["profile", "device"])


def test_the_build_keeps_a_supported_sentence_and_shows_no_notice(capsys):
    assert BUILD.sentence(SENTENCE, True) == SENTENCE
    BUILD.check({SENTENCE: True})
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("supported", [False, float("nan") > 0])
def test_the_build_fails_on_an_unsupported_sentence_and_names_it(supported):
    with pytest.raises(UnsupportedError, match="ahead"):
        BUILD.sentence(SENTENCE, supported)
    with pytest.raises(UnsupportedError, match="ahead"):
        BUILD.check({"Fine.": True, SENTENCE: supported})


@pytest.mark.parametrize(
    "guard",
    [Guard("paper", ["profile"]), Guard("laptop", ["profile", "seed"]), Guard("laptop")],
    ids=["another profile", "a changed parameter", "by hand"],
)
def test_any_other_run_withdraws_the_sentence_and_goes_on(guard, capsys):
    assert guard.sentence(SENTENCE, True) == SENTENCE
    assert guard.sentence(SENTENCE, False).startswith("[This run does not support")
    guard.check({"Fine.": True, SENTENCE: False})
    notice = capsys.readouterr().out
    assert "<li>Ours is &lt;b&gt;ahead" in notice and "Fine" not in notice


def test_without_the_shipped_records_the_build_goes_on(monkeypatch):
    monkeypatch.setenv("BLOCKID_SHIPPED", "0")
    assert "does not support" in BUILD.sentence(SENTENCE, False)


def test_smoke_numbers_support_nothing():
    assert "does not support" in Guard("smoke", ["profile"]).sentence(SENTENCE, True)
