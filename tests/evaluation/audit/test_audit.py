import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from blockid import audit
from blockid.cli import main
from blockid.evaluation.audit import probes
from blockid.paths import project_root

ROWS = 360
RNG = np.random.default_rng(0)
SIZE, HUE, NOISE = RNG.normal(size=(3, ROWS))
SHAPE = RNG.integers(3, size=ROWS)
FACTORS = pd.DataFrame(
    {
        "size": SIZE,
        "shape": np.array(["NA", "cow", "hare"])[SHAPE],
        "light": SIZE + 0.7 * NOISE,
        "hue": HUE,
    }
)
CONTENT = ["size", "shape"]
IDEAL = np.column_stack([np.tanh(SIZE), SHAPE])


@pytest.fixture(scope="module")
def ideal():
    return audit(IDEAL, FACTORS, CONTENT)


def test_an_ideal_code_is_identified_and_dependence_is_no_leak(ideal):
    assert ideal.to_frame()["verdict"].tolist() == ["kept", "kept", "partial", "discarded"]
    light = ideal.factors["light"]
    assert light.ceiling == pytest.approx(1 / 1.49, abs=0.12)
    assert light.interval[0] < light.score < light.interval[1]
    assert light.leaks is False
    assert ideal.block.verdict == "identified"
    for finding in ideal.factors.values():
        assert finding.shuffled < finding.chance + 0.1


@pytest.mark.parametrize(
    ("code", "keeps_all", "keeps_only", "reason"),
    [
        (np.column_stack([IDEAL, HUE]), True, False, "ceiling: hue"),
        (np.column_stack([IDEAL, NOISE]), True, False, "ceiling: light"),
        (np.column_stack([IDEAL, RNG.normal(size=ROWS)]), True, False, "too little"),
        (IDEAL[:, :1], False, True, "not kept: shape"),
        (np.ones((ROWS, 2)), False, None, "not kept: size, shape"),
    ],
)
def test_each_way_to_miss_the_block_is_told_apart(code, keeps_all, keeps_only, reason):
    block = audit(code, FACTORS, CONTENT).block
    assert (block.verdict, block.keeps_all, block.keeps_only) == (
        "not identified",
        keeps_all,
        keeps_only,
    )
    assert reason in block.reason


def test_the_kernel_finds_what_a_line_cannot():
    finding = audit(SIZE, {"square": SIZE**2}).factors["square"]
    assert finding.linear < 0.1 < 0.9 < finding.kernel


@pytest.mark.parametrize(("rows", "width"), [(12, 1), (30, 2), (60, 40), (150, 100), (150, 3000)])
def test_noise_is_never_kept(rows, width):
    rng = np.random.default_rng(rows)
    factors = {f"real{k}": rng.standard_t(3, size=rows) for k in range(6)}
    factors |= {f"flag{k}": rng.random(rows) < share for k, share in enumerate([0.5, 0.5, 0.9])}
    verdicts = set(audit(rng.normal(size=(rows, width)), factors).to_frame()["verdict"])
    assert verdicts <= {"discarded", "undefined"}


def test_wide_embeddings_keep_their_signal_and_blocks_change_nothing(monkeypatch):
    wide = SIZE[:, None] * RNG.normal(size=600) + 3 * RNG.normal(size=(ROWS, 600))
    whole = audit(wide, {"size": SIZE}).factors["size"]
    monkeypatch.setattr(probes, "_BLOCK_VALUES", 20_000)
    assert whole.verdict == "kept"
    assert audit(wide, {"size": SIZE}).factors["size"].linear == pytest.approx(whole.linear)


def test_units_and_row_order_do_not_matter(ideal):
    order = np.argsort(HUE)
    factors = FACTORS.iloc[:, ::-1].assign(
        size=1e200 * SIZE, hue=1e-200 * HUE, light=FACTORS["light"] + 1e6
    )
    other = audit((IDEAL * [1e-20, 1e200])[order], factors.iloc[order], CONTENT)
    pd.testing.assert_frame_equal(other.to_frame()[::-1], ideal.to_frame(), atol=1e-4)


def test_embeddings_of_the_same_samples_are_scored_on_the_same_rows(ideal):
    ceilings = [audit(HUE, FACTORS, CONTENT, seed=seed).factors["light"].ceiling for seed in (0, 1)]
    assert ceilings[0] == pytest.approx(ideal.factors["light"].ceiling)
    assert ceilings[1] != pytest.approx(ideal.factors["light"].ceiling)


def test_intervals_cover_the_true_score():
    rng = np.random.default_rng(1)
    factors = {str(k): SIZE + rng.normal(size=ROWS) for k in range(20)}
    frame = audit(SIZE, factors).to_frame()
    assert ((frame["lower"] < 0.5) & (frame["upper"] > 0.5)).mean() >= 0.85
    assert (frame["upper"] - frame["lower"]).median() < 0.45


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_every_format():
    markup, formula, tex = '"><script>x</script>', "=1+1", r"[a] \input{x}_50%"
    labels = np.array(["<img src=x>", "b"])[SHAPE[:60] % 2]
    factors = {markup: SIZE[:60], formula: labels, tex: HUE[:60], "\x1b[31m": np.ones(60)}
    report = audit(IDEAL[:60], factors, content=[markup, tex])
    page = Page(report.to_html())
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}
    assert markup in page.text
    assert Page(report._repr_html_()).tags == {"iframe"}
    names = [row["factor"] for row in csv.DictReader(io.StringIO(report.to_csv()))]
    assert names[:3] == [markup, "'=1+1", tex]
    assert r"{[}a{]} \textbackslash{}input\{x\}\_50\%" in report.to_latex()
    assert "\x1b" not in str(report)


def test_the_command(tmp_path, capsys, monkeypatch, ideal):
    monkeypatch.chdir(tmp_path)
    np.save("z.npy", IDEAL)
    FACTORS.assign(fixed=0.3).to_csv("f.csv", sep=";", decimal=",")
    command = ["audit", "z.npy", "f.csv", "--content", "size,shape"]
    assert main([*command, "--json", "--html", "out/report.html"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["rows"] == ROWS
    assert printed["factors"].pop("fixed")["score"] is None
    assert printed["factors"] == json.loads(ideal.to_json())["factors"]
    assert "Content block: identified" in (tmp_path / "out/report.html").read_text("utf-8")

    pd.DataFrame(IDEAL).add_prefix("z").join(FACTORS).to_csv("both.csv", index=False)
    assert main(["audit", "both.csv", "--embedding", "z*", *command[3:], "--json"]) == 0
    scores = [
        finding["score"] for finding in json.loads(capsys.readouterr().out)["factors"].values()
    ]
    assert scores == pytest.approx(ideal.to_frame()["score"].tolist())
    assert main(["audit", "z.npy", "--seed", "1", "f.csv", "--format", "csv"]) == 0
    capsys.readouterr()

    for mistake in (["--html", "f.csv"], ["--html", "out"], ["--id", "x"], ["--seed", "-1"]):
        assert main([*command, *mistake]) == 2
        assert capsys.readouterr().err.count("\n") == 1
    assert (tmp_path / "f.csv").read_text().startswith(";size")


@pytest.mark.gpu
def test_a_gpu_gives_the_same_verdicts(ideal):
    on_gpu = audit(IDEAL, FACTORS, CONTENT, device="cuda")
    pd.testing.assert_frame_equal(on_gpu.to_frame(), ideal.to_frame(), atol=0.02)


def test_the_manual_shows_what_its_example_writes_and_prints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (project_root() / "book/manual/audit.md").read_text("utf-8")
    code, start, report = re.findall(r"(?ms)^```(?:python|text)\n(.*?)^```", page)
    exec(code, {})
    assert (tmp_path / "both.csv").read_text().startswith(start)
    printed, number = capsys.readouterr().out, r"-?\d\.\d\d"
    assert re.sub(number, "", printed).split() == re.sub(number, "", report).split()
    found, shown = ([float(n) for n in re.findall(number, text)] for text in (printed, report))
    assert found == pytest.approx(shown, abs=0.011)
