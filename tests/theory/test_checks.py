import math

import pytest

from blockid.errors import UserError
from blockid.theory.checks import all_checks, run_check
from blockid.theory.checks.core import Check, aim, at_least, at_most, near


@pytest.mark.parametrize("name", all_checks())
def test_check_passes_and_its_control_fails(name):
    if name == "darmois-learned":
        pytest.importorskip("zuko")
    result = run_check(name)
    assert result.passed, result.case
    assert result.control_failed, result.control
    assert result.case.keys() == result.control.keys()
    # One assumption is removed, so the bounds that do not rest on it must survive.
    aimed = {label for label, m in result.control.items() if m.aimed}
    assert result.check.removes and aimed
    assert {label for label, m in result.control.items() if not m.holds} == aimed


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("psi-is-positive", "P(ψ > 0)"),
        ("frozen-style-leaks", "style R²"),
        ("frozen-style-leaks", "objective"),
        ("twofold-wrap", "best R² of c₂"),
        ("nonlinear-ica", "d1: weaker rank correlation with a source"),
    ],
)
def test_measurements_that_released_notebooks_read_keep_their_names(name, label):
    assert label in run_check(name).case


def test_checks_of_one_result_are_adjacent():
    results = [check.result for check in all_checks().values()]
    assert results == sorted(results, key=results.index)
    assert len(results) >= 24


def test_the_seed_decides_the_samples():
    first, again, other = (run_check("psi-is-positive", seed).case for seed in (1, 1, 2))
    assert first == again != other


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(UserError, match="twofold-wrap"):
        run_check("twofold_wrap")


@pytest.mark.parametrize(
    ("case", "control", "verdicts"),
    [
        (0, 2, (True, True)),
        (2, 2, (False, True)),
        (0, 0, (True, False)),
        (math.nan, math.nan, (False, False)),
    ],
)
def test_verdicts(case, control, verdicts):
    def measure(trial):
        return [at_most("error", control if trial.broken else case, 1)]

    result = Check("example", "Lemma", "It holds.", "It is broken.", measure).run()
    assert (result.passed, result.control_failed) == verdicts
    assert result.ok == all(verdicts)


@pytest.mark.parametrize(
    ("control", "failed"),
    [((2, 2, 0), True), ((2, 2, 2), True), ((0, 0, 2), False), ((2, 0, 2), False),
     ((2, math.nan, 2), False)],
)  # fmt: skip
def test_a_control_must_break_every_bound_that_it_aims_at(control, failed):
    def measure(trial):
        a, b, other = control if trial.broken else (0, 0, 0)
        return [aim(at_most("a", a, 1)), aim(at_most("b", b, 1)), at_most("other", other, 1)]

    result = Check("example", "Lemma", "It holds.", "It is broken.", measure).run()
    assert result.passed and result.control_failed == failed


def test_a_check_that_measures_nothing_does_not_pass():
    assert not Check("empty", "Lemma", "It holds.", "None.", lambda trial: []).run().passed


def test_requirements_in_words():
    measurements = [at_most("a", 0, 1), at_least("a", 0, 1), near("a", 0, 3), near("a", 0, 1, 0.5)]
    assert [m.requirement for m in measurements] == [
        "at most 1",
        "at least 1",
        "exactly 3",
        "0.5 to 1.5",
    ]
