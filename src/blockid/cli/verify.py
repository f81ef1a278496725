"""``blockid verify``: the numerical checks of the proofs."""

import argparse
import json
from typing import TYPE_CHECKING

from blockid.errors import UserError, unknown

if TYPE_CHECKING:
    from blockid.theory.checks import CheckResult

HELP = "check each step of the proofs numerically, each against a negative control"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="CHECK", help="checks to run (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="seed of every sample (default: 0)")
    parser.add_argument("--json", action="store_true", help="print the verdicts as a JSON list")
    parser.add_argument("--details", action="store_true", help="add the measurements and bounds")


def main(args: argparse.Namespace) -> int:
    """Return 1 if a check fails or a negative control passes."""
    if not 0 <= args.seed < 2**63:
        raise UserError(f"--seed must lie between 0 and 2**63 - 1, not {args.seed}")

    from blockid.theory.checks import all_checks

    checks = all_checks()
    for name in args.names:
        if name not in checks:
            raise unknown("check", name, checks)
    results: list[CheckResult] = []
    for name in dict.fromkeys(args.names or checks):
        result = checks[name].run(args.seed)
        if not args.json:
            if not results or results[-1].check.result != result.check.result:
                print(result.check.result)
            print(_describe(result, args.details or not result.ok), flush=True)
        results.append(result)

    if args.json:
        print(json.dumps([result.to_dict(args.details) for result in results], indent=1))
    else:
        passed = sum(result.passed for result in results)
        caught = sum(result.control_failed for result in results)
        print(
            f"\n{passed} of {len(results)} checks passed, and {caught} of {len(results)} negative "
            f"controls failed as they should (seed {args.seed})."
        )
    return 0 if all(result.ok for result in results) else 1


def _describe(result: "CheckResult", details: bool) -> str:
    verdict = "ok" if result.ok else "CONTROL PASSED" if result.passed else "FAILED"
    lines = [f"  {verdict}  {result.check.name}: {result.check.statement}"]
    if details:
        lines.append(f"      {result.check.control_in_full}")
        lines += [
            f"      {name}: {case.value:.4g} (required {case.requirement}; "
            f"control {result.control[name].value:.4g}{', aimed at' if case.aimed else ''})"
            for name, case in result.case.items()
        ]
    return "\n".join(lines)
