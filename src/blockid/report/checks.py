"""Showing proof checks in a chapter: each measurement, its bound and its negative control."""

from dataclasses import dataclass

from jinja2 import Environment

from blockid.theory.checks import CheckResult, run_checks

__all__ = ["CheckReport", "verify"]


@dataclass(frozen=True, repr=False)
class CheckReport:
    """Results of checks by name. It shows itself as the last expression of a cell."""

    results: dict[str, CheckResult]

    def case(self, check: str, measurement: str) -> float:
        """A value measured where the statement should hold."""
        return self.results[check].case[measurement].value

    def control(self, check: str, measurement: str) -> float:
        """The same value, measured on the negative control."""
        return self.results[check].control[measurement].value

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {_verdict(result)}" for name, result in self.results.items())

    def _repr_html_(self) -> str:
        return _REPORT.render(results=self.results, verdict=_verdict)


def verify(*names: str, seed: int = 0) -> CheckReport:
    """Run the named checks of ``blockid verify``."""
    return CheckReport(run_checks(names, seed))


def _verdict(result: CheckResult) -> str:
    case = "passed" if result.passed else "FAILED"
    control = "failed as it should" if result.control_failed else "WRONGLY PASSED"
    return f"{case}; the control {control}"


_REPORT = Environment(autoescape=True, trim_blocks=True).from_string("""\
{% macro cell(m) %}
<td style="white-space: nowrap">{{ "%.3g" | format(m.value) }} {{ "✓" if m.holds else "✗" }}</td>
{% endmacro %}
{% for name, result in results.items() %}
<p class="blockid-title"><strong>{{ result.check.statement }}</strong></p>
<div class="blockid-table" style="overflow-x: auto" tabindex="0">
<table class="dataframe table">
<thead><tr><th></th><th scope="col">required</th><th scope="col">measured</th>
<th scope="col">control</th></tr></thead>
<tbody>
{% for label, m in result.case.items() %}
<tr><th scope="row" style="white-space: normal">{{ label }}{{ " ◎" if m.aimed }}</th>
<td style="white-space: normal">{{ m.requirement }}</td>
{{ cell(m) }}{{ cell(result.control[label]) }}</tr>
{% endfor %}
</tbody></table></div>
<p class="blockid-notes">{{ result.check.control_in_full }}
{% if result.case.values() | selectattr("aimed") | list %}
It has to break the bounds marked ◎.
{% endif %}
The check {{ verdict(result) }}.
<code>blockid verify {{ name }} --seed {{ result.seed }} --details</code></p>
{% endfor %}
""")
