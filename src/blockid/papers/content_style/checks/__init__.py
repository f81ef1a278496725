"""The checks of this paper's proofs."""

from blockid.papers.content_style.checks import (
    counterexamples,
    darmois,
    generative,
    invariance,
    maximum_entropy,
    repairs,
)
from blockid.theory.checks.core import checks_in

__all__ = ["CHECKS"]

#: In the order of the book.
CHECKS = [
    check
    for module in (invariance, generative, darmois, maximum_entropy, counterexamples, repairs)
    for check in checks_in(vars(module))
]
