"""Numerical and symbolic checks of each step of the proofs, each with a negative control.

A check is evidence, not proof. It makes the same measurements twice: on a case where its statement
should hold, and on a control where one assumption has been removed. The case must meet every bound,
and the control must break those that it aims at.

>>> result = run_check("helix")
>>> result.passed, result.control_failed
(True, True)
"""

import functools
from collections.abc import Iterable

from blockid.discovery import paper_modules
from blockid.errors import unknown
from blockid.theory.checks.core import Check, CheckResult

__all__ = ["CheckResult", "all_checks", "run_check", "run_checks"]


@functools.cache
def all_checks() -> dict[str, Check]:
    """The ``CHECKS`` of every paper's module ``checks`` by name, in the order of the book."""
    return {check.name: check for module in paper_modules("checks") for check in module.CHECKS}


def __getattr__(name: str) -> dict[str, Check]:
    # Gathered on first use, because the papers' checks import this package.
    if name != "CHECKS":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return all_checks()


def run_check(name: str, seed: int = 0) -> CheckResult:
    """Run one check and its control."""
    return run_checks([name], seed)[name]


def run_checks(names: Iterable[str] | None = None, seed: int = 0) -> dict[str, CheckResult]:
    """Run the named checks, by default all, and return their results by name."""
    checks = all_checks()
    chosen = list(checks if names is None else names)
    for name in chosen:
        if name not in checks:
            raise unknown("check", name, checks)
    return {name: checks[name].run(seed) for name in chosen}
