"""Numerical and symbolic checks of each step of the proofs, each with a negative control.

A check is evidence, not proof. It makes the same measurements twice: on a case where its statement
should hold, and on a control where an ingredient has been removed. The case must meet every bound,
and the control must break at least one.

>>> result = run_check("helix")
>>> result.passed, result.control_failed
(True, True)
"""

from collections.abc import Iterable

from blockid.errors import unknown
from blockid.theory.checks import (
    counterexamples,
    darmois,
    generative,
    invariance,
    maximum_entropy,
    mechanisms,
)
from blockid.theory.checks.core import Check, CheckResult

__all__ = ["CHECKS", "CheckResult", "run_check", "run_checks"]

#: Every check by name, in the order of the book.
CHECKS: dict[str, Check] = {
    check.name: check
    for module in (invariance, generative, darmois, maximum_entropy, counterexamples, mechanisms)
    for check in vars(module).values()
    if isinstance(check, Check)
}


def run_check(name: str, seed: int = 0) -> CheckResult:
    """Run one check and its control."""
    return run_checks([name], seed)[name]


def run_checks(names: Iterable[str] | None = None, seed: int = 0) -> dict[str, CheckResult]:
    """Run the named checks, by default all, and return their results by name."""
    chosen = list(CHECKS if names is None else names)
    for name in chosen:
        if name not in CHECKS:
            raise unknown("check", name, CHECKS)
    return {name: CHECKS[name].run(seed) for name in chosen}
