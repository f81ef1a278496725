"""Plain words for the code names of tables, rows and columns, from each paper's ``names`` module.

Such a module has two mappings. ``TITLES`` gives a table its heading. ``NAMES`` replaces a code name
wherever it stands as a word; in a column's name, what precedes a colon heads a group of columns.
"""

import functools
import re

from blockid.discovery import paper_modules

__all__ = ["plain_name", "plain_title"]


@functools.cache
def _merged(mapping: str) -> dict[str, str]:
    return {k: v for paper in paper_modules("names") for k, v in getattr(paper, mapping).items()}


def plain_name(text: str) -> str:
    """``text`` with the code names in it spelt out.

    >>> plain_name("da:crop-small+colour"), plain_name("mnist: icm"), plain_name("my_icm")
    ('small crops + colour distortion', 'MNIST: ICM', 'my_icm')
    """
    names = _merged("NAMES")
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w+-])({known})(?![\w+-])", lambda found: names[found[0]], text)


def plain_title(table: str) -> str | None:
    """The heading of a table, with the paper's number if it has one.

    >>> plain_title("content-style/table-6")
    "The paper's Table 6: what each kind of view keeps, factor by factor"
    """
    return _merged("TITLES").get(table)
