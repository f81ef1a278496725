"""What the papers contain, as flat lists across them. Each paper's ``PAPER`` is the source."""

from typing import NamedTuple

from blockid.experiments.paper import papers

__all__ = ["CLAIMS", "FIGURES", "PAPER_COSTS", "TABLES", "THEOREMS"]


class _Theorem(NamedTuple):
    name: str
    chapter: str
    checks: tuple[str, ...]
    correction: str


class _Figure(NamedTuple):
    name: str
    chapter: str
    table: str | None


def _chapter(place: str) -> str:
    return place.partition("#")[0]


_PAPERS = papers().values()

THEOREMS = [
    _Theorem(theorem.name, _chapter(theorem.place), theorem.checks, theorem.correction)
    for paper in _PAPERS
    for theorem in paper.theorems
]
#: Each published table and its chapter.
TABLES = {table.table: _chapter(table.place) for paper in _PAPERS for table in paper.tables}
FIGURES = [_Figure(f.name, _chapter(f.place), f.table) for p in _PAPERS for f in p.figures]
#: By topic, its claims and the chapter of the first.
CLAIMS = {
    topic.name: (topic.claims, _chapter(topic.claims[0].place))
    for paper in _PAPERS
    for topic in paper.topics
    if topic.claims
}
PAPER_COSTS = {name: cost for paper in _PAPERS for name, cost in paper.costs.items()}
