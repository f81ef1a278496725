"""The book letters its boxed statements, so that a theorem with a number is always a paper's.

Each kind (theorem, lemma, example and so on) runs from A through the book, in reading order.
"""

from string import ascii_uppercase
from typing import Any

__all__ = ["letters", "setup"]


def letters(number: int) -> str:
    """The mark of the ``number``-th statement of its kind.

    >>> [letters(number) for number in (1, 4, 26, 27, 53)]
    ['A', 'D', 'Z', 'AA', 'BA']
    """
    before, last = divmod(number - 1, len(ascii_uppercase))
    return (letters(before) if before else "") + ascii_uppercase[last]


def setup(app: Any) -> dict[str, bool]:
    """As a Sphinx extension, letter the statements once Sphinx has counted them."""
    app.connect("env-get-updated", _letter_statements, priority=600)
    return {"parallel_read_safe": True}


def _letter_statements(app: Any, env: Any) -> list[str]:
    kinds = env.get_domain("prf").directives
    for page in env.toc_fignumbers.values():
        for kind in page.keys() & kinds.keys():
            page[kind] = {label: (letters(number[-1]),) for label, number in page[kind].items()}
    return []
