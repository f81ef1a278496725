"""What a check is: measurements with bounds, made on a case and again on a negative control."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from blockid.theory.measures import SIGNIFICANCE, uniformity_p_value
from blockid.training.seeding import make_generator

__all__ = [
    "SAMPLES",
    "Check",
    "CheckResult",
    "Measurement",
    "Trial",
    "aim",
    "at_least",
    "at_most",
    "check",
    "checks_in",
    "near",
    "negligible",
    "uniform",
]

SAMPLES = 100_000


@dataclass(frozen=True)
class Measurement:
    """A number, and the closed interval in which a statement says that it lies."""

    name: str
    value: float
    low: float = -math.inf
    high: float = math.inf
    #: Whether the negative control has to break this bound.
    aimed: bool = False

    @property
    def holds(self) -> bool:
        """Whether the value is in the interval."""
        return self.low <= self.value <= self.high

    @property
    def broken(self) -> bool:
        """Whether the value is outside the interval. A NaN is neither inside nor outside."""
        return self.value < self.low or self.value > self.high

    @property
    def requirement(self) -> str:
        """The interval, in words."""
        if self.low == self.high:
            return f"exactly {self.low:g}"
        if self.low == -math.inf:
            return f"at most {self.high:g}"
        if self.high == math.inf:
            return f"at least {self.low:g}"
        return f"{self.low:.6g} to {self.high:.6g}"


def aim(measurement: Measurement) -> Measurement:
    """Mark a bound as one that the negative control has to break."""
    return replace(measurement, aimed=True)


def at_most(name: str, value: Tensor | float, bound: float) -> Measurement:
    """Require ``value <= bound``."""
    return Measurement(name, float(value), high=bound)


def at_least(name: str, value: Tensor | float, bound: float) -> Measurement:
    """Require ``value >= bound``."""
    return Measurement(name, float(value), low=bound)


def near(name: str, value: Tensor | float, target: float, tolerance: float = 0.0) -> Measurement:
    """Require ``abs(value - target) <= tolerance``."""
    return Measurement(name, float(value), target - tolerance, target + tolerance)


def negligible(name: str, errors: Tensor, bound: float = 1e-9) -> Measurement:
    """Require every entry of ``errors`` to be within ``bound`` of zero."""
    return at_most(name, errors.abs().max(), bound)


def uniform(codes: Tensor, name: str = "uniformity p-value") -> Measurement:
    """Require that a test of uniformity on the unit cube does not reject ``codes``."""
    return at_least(name, uniformity_p_value(codes), SIGNIFICANCE)


@dataclass(frozen=True)
class Trial:
    """One side of a check. Both sides start from the same random draws."""

    seed: int
    generator: torch.Generator
    #: Whether this is the negative control.
    broken: bool


Measure = Callable[[Trial], Iterable[Measurement]]


@dataclass(frozen=True)
class Check:
    """A step of a proof that can be tested.

    Attributes:
        name: Its name on the command line.
        result: The result that it belongs to, such as ``"Theorem 4.4"``.
        statement: What is checked.
        control: What the negative control changes.
        measure: Makes the measurements of one side.
        removes: The one assumption that the control takes away, such as ``"condition (iii)"``.
    """

    name: str
    result: str
    statement: str
    control: str
    measure: Measure
    removes: str = ""

    @property
    def control_in_full(self) -> str:
        """What the control removes, and how."""
        if not self.removes:
            return f"Control: {self.control}"
        return f"The control removes {self.removes}. {self.control}"

    def run(self, seed: int = 0) -> "CheckResult":
        """Measure the case and the control, on the CPU."""
        case, control = (
            {m.name: m for m in self.measure(Trial(seed, make_generator(seed, self.name), broken))}
            for broken in (False, True)
        )
        return CheckResult(self, seed, case, control)


def check(
    result: str, statement: str, *, control: str, removes: str = ""
) -> Callable[[Measure], Check]:
    """Turn a function that yields measurements into a check of the same name."""

    def wrap(measure: Measure) -> Check:
        name = measure.__name__.replace("_", "-")
        return Check(name, result, statement, control, measure, removes)

    return wrap


def checks_in(namespace: Mapping[str, object]) -> list[Check]:
    """The checks among a module's globals, in the order of their definition."""
    return [value for value in namespace.values() if isinstance(value, Check)]


@dataclass(frozen=True)
class CheckResult:
    """The measurements of a check's case and of its control, by name."""

    check: Check
    seed: int
    case: dict[str, Measurement]
    control: dict[str, Measurement]

    @property
    def passed(self) -> bool:
        """Whether the case meets every bound."""
        return bool(self.case) and all(m.holds for m in self.case.values())

    @property
    def control_failed(self) -> bool:
        """Whether the control breaks every bound that it aims at, or any if it names none."""
        aimed = [m.broken for m in self.control.values() if m.aimed]
        return all(aimed) if aimed else any(m.broken for m in self.control.values())

    @property
    def ok(self) -> bool:
        """Whether the case passed and the control failed."""
        return self.passed and self.control_failed

    def to_dict(self, details: bool = False) -> dict[str, Any]:
        """The verdicts as JSON values; ``details`` adds the measurements behind them."""
        summary: dict[str, Any] = {
            "name": self.check.name,
            "statement": self.check.statement,
            "passed": self.passed,
            "control_failed": self.control_failed,
        }
        if not details:
            return summary
        measurements = [
            {
                "name": name,
                "required": measurement.requirement,
                "value": _finite_or_none(measurement.value),
                "control_value": _finite_or_none(self.control[name].value),
                "aimed": measurement.aimed,
            }
            for name, measurement in self.case.items()
        ]
        return summary | {
            "result": self.check.result,
            "control": self.check.control,
            "removes": self.check.removes,
            "seed": self.seed,
            "measurements": measurements,
        }


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
