"""Data on which a plain probe gives a confident wrong answer."""

import numpy as np
import pandas as pd
import pytest

from blockid import audit
from blockid.evaluation.audit.probes import Split

ROWS = 480


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def warns(report, text):
    return any(text in warning for warning in report.warnings)


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_views_of_one_object_teach_nothing_about_another(rng, jitter):
    objects = np.arange(ROWS) // 4
    codes = rng.normal(size=(ROWS, 8))[objects] + jitter * rng.normal(size=(ROWS, 8))
    factors = {"price": rng.normal(size=ROWS)[objects], "first": np.tanh(codes[:, 0])}
    naive = audit(codes, factors)
    assert naive.factors["price"].score > 0.75
    assert warns(naive, "--group")
    report = audit(codes, {**factors, "object": objects}, group="object")
    assert report.to_frame()["verdict"].to_dict() == {"price": "discarded", "first": "kept"}
    assert (report.held_out_groups, report.warnings) == (40, [])


@pytest.mark.parametrize("width", [1, 2, 30])
def test_independent_rows_raise_no_warning(rng, width):
    codes = rng.normal(size=(240, width)).round(4)
    assert audit(codes, {"hue": rng.normal(size=240)}).warnings == []


def test_no_group_is_on_both_sides_and_tuning_sees_whole_groups(rng):
    groups = rng.integers(30, size=40_000)
    split = Split.of(rng.permutation(len(groups)), groups)
    assert not set(groups[split.train]) & set(groups[split.test])
    assert np.count_nonzero(np.diff(groups[split.sample])) == 19


def test_rows_and_groups_may_be_reordered_and_renamed(rng):
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=["z0", "z1", "hue"])
    frame["object"] = np.arange(120) // 3
    other = frame.assign(object=frame["object"].map("thing {}".format)).sample(
        frac=1, random_state=0
    )
    first, second = (audit(f, embedding="z*", group="object").to_frame() for f in (frame, other))
    pd.testing.assert_frame_equal(first, second)


def test_rare_classes_count(rng):
    kind = rng.choice(6, ROWS, p=[0.42, 0.42, 0.04, 0.04, 0.04, 0.04])
    codes = (kind == 1) + 0.01 * rng.normal(size=ROWS)
    report = audit(codes, {"kind": kind}, "kind", categorical="kind")
    assert report.factors["kind"].score > 0.75
    assert report.factors["kind"].skill == pytest.approx(0.2, abs=0.1)
    assert (report.factors["kind"].verdict, report.block.verdict) == ("partial", "not identified")


def test_one_lost_class_in_ten_is_noticed(rng):
    kind = rng.integers(10, size=ROWS)
    verdicts = []
    for held in (kind, np.minimum(kind, 8)):
        codes = np.eye(10)[held] + 0.01 * rng.normal(size=(ROWS, 10))
        report = audit(codes, {"kind": kind}, "kind", categorical="kind")
        verdicts.append((report.factors["kind"].verdict, report.block.verdict))
    assert verdicts == [("kept", "identified"), ("partial", "not identified")]
    assert set(report.factors["kind"].missed) <= {"8", "9"}


def test_a_rare_class_can_be_partly_kept_at_chance_accuracy(rng):
    rare = rng.random(1200) < 0.05
    finding = audit(rng.normal(size=1200) + 1.5 * rare, {"rare": rare}).factors["rare"]
    assert finding.score == pytest.approx(finding.chance, abs=0.02)
    assert finding.verdict == "partial"
    assert finding.skill_interval[0] < 0.547 < finding.skill_interval[1]  # 2 Φ(0.75) - 1


def test_the_names_of_classes_do_not_matter(rng):
    kind = rng.permutation(240) % 4
    codes = np.eye(4)[kind] + 0.5 * rng.normal(size=(240, 4))
    first, second = (audit(codes, {"k": np.array(list(n))[kind]}) for n in ("abcd", "zbya"))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())


@pytest.fixture
def world(rng):
    factors = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS)})
    codes = np.tanh(factors.to_numpy() @ rng.normal(scale=0.5, size=(2, 60)))
    return codes, factors.assign(u=rng.random(ROWS))


def test_sparse_dead_and_weak_units_are_no_evidence_against_the_block(rng, world):
    codes, factors = world
    content, noise = factors[["a", "b"]].to_numpy(), rng.normal(size=codes.shape)
    sparse = np.maximum(content @ rng.normal(size=(2, 30)) - 3, 0)
    report = audit(np.hstack([content, sparse]), factors, "a,b")
    assert report.block.verdict == "identified"
    assert not warns(report, "--group")
    report = audit(np.hstack([codes[:, :2], 1e-4 * noise]), factors, "a,b")
    assert report.block.verdict == "undefined"
    assert warns(report, "inactive")
    codes[:, :2] = 0
    assert audit(codes + 0.03 * noise, factors, "a,b").block.verdict == "identified"


@pytest.mark.parametrize(
    ("turns", "rotated", "verdicts"),
    [(0.9, False, {"kept"}), (3, False, {"partial"}), (3, True, {"partial", "discarded"})],
)
def test_style_in_two_of_many_dimensions_is_found(rng, world, turns, rotated, verdicts):
    codes, factors = world
    phase = 2 * np.pi * turns * factors["u"]
    codes = np.column_stack([codes, 0.5 * np.cos(phase), 0.5 * np.sin(phase)])
    codes = codes @ np.linalg.qr(rng.normal(size=(62, 62)))[0] if rotated else codes
    report = audit(codes, factors, "a,b")
    assert report.block.reverse > 0.9
    assert (report.block.verdict, report.factors["u"].leaks) == ("not identified", True)
    assert report.factors["u"].verdict in verdicts
    assert audit(codes, factors[["a", "b"]], "a,b").block.verdict == "not identified"


def test_too_few_rows_for_the_width_discard_nothing(rng):
    codes = rng.normal(size=(150, 1500))
    finding = audit(codes, {"sum": codes.sum(1)}).factors["sum"]
    assert finding.score < 0.15
    assert finding.verdict == "undefined"


def test_missing_and_extreme_values(rng):
    size, hue = rng.normal(size=(2, 240))
    codes, gaps = np.column_stack([np.tanh(size), size**3]), np.arange(240) % 20 == 0
    factors = {
        "size": np.where(gaps, np.nan, size),
        "big": np.where(gaps[::-1], "", np.where(size > 0, "yes", "no")),
        "hue": np.where(gaps[::-1], np.nan, hue),
        "coded": np.where(gaps, -999, size),
        "none": np.full(240, np.nan),
    }
    report = audit(codes, factors, "size")
    verdicts = report.to_frame()["verdict"].tolist()
    assert verdicts == ["kept", "kept", "discarded", "undefined", "undefined"]
    assert report.block.verdict != "not identified"
    codes[gaps] = -999
    assert warns(audit(codes, {"size": size}), "extreme values")
