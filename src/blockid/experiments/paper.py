"""What a paper offers to the book: the ``PAPER`` of its module ``papers/NAME/paper.py``."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

from blockid.discovery import paper_modules
from blockid.experiments.claims import Claim, Loader, Untested
from blockid.experiments.tables import TableResult
from blockid.results import published
from blockid.results.record import Record

__all__ = [
    "STAND_IN",
    "Basis",
    "Evidence",
    "Exhibit",
    "Paper",
    "Rule",
    "Theorem",
    "Topic",
    "papers",
]

#: The grades of evidence, from the strongest to the weakest.
Evidence = Literal["paper's settings", "smaller", "assisted", "another method"]
STAND_IN = "stand-in"


class Basis(NamedTuple):
    """What runs are evidence of. ``aid`` names what they have that the paper lacks."""

    evidence: Evidence
    data: str
    aid: str = ""


class Theorem(NamedTuple):
    """A formal result.

    Attributes:
        name: Its number and what it says.
        place: Where the book proves it, as ``chapter#anchor``.
        checks: The groups of ``blockid verify`` that test it.
        correction: What has to change, if it does not hold as printed.
        erratum: The anchor of the section of the errata that concerns it.
        main: Whether it is among the few that the scoreboard opens with.
        ours: Whether it is a result of our own, which the paper does not state.
    """

    name: str
    place: str
    checks: tuple[str, ...]
    correction: str = ""
    erratum: str = ""
    main: bool = False
    ours: bool = False


class Exhibit(NamedTuple):
    """A table or figure of the paper.

    Attributes:
        name: Its number and what it shows.
        place: Where ours is, as ``chapter#anchor``.
        table: The name of our table, or of the one whose runs our figure is drawn from.
        claims: Those that the paper draws from it, besides any that read it last.
        erratum: The anchor of the section of the errata that concerns it.
    """

    name: str
    place: str
    table: str | None = None
    claims: Sequence[Claim] = ()
    erratum: str = ""


class Topic(NamedTuple):
    """The claims about one experiment. ``about`` explains the terms that they use."""

    name: str
    about: str
    claims: Sequence[Claim]
    untested: Sequence[Untested] = ()


class Rule(NamedTuple):
    """When our table agrees with a published one.

    Attributes:
        text: The rule in words.
        agrees: Judges one seed's cells, laid out as by ``side_by_side``. None is a lower bound.
        describe: The figures that the rule rests on, in a sentence or two.
    """

    text: str
    agrees: Callable[[pd.DataFrame], bool]
    describe: Callable[[TableResult, Loader], str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Paper:
    """Everything that a paper states, and how to judge our runs against it. It sets no status.

    Args:
        name: What the names of its tables start with.
        title: Its published title.
        authors: Its authors and venue, in brief.
        claim: What it claims, in its own terms, for a reader who knows none of them.
        theorems: Its formal results.
        tables: Its tables of results.
        figures: Its figures, and its tables of definitions.
        topics: Its empirical claims.
        rule: Its rule of agreement.
        bases: By experiment, what a reduced run is evidence of.
        costs: By experiment, the published cost of one run.
    """

    name: str
    title: str
    authors: str
    claim: str
    theorems: Sequence[Theorem] = ()
    tables: Sequence[Exhibit] = ()
    figures: Sequence[Exhibit] = ()
    topics: Sequence[Topic] = ()
    rule: Rule
    bases: Mapping[str, Callable[[Record], Basis]]
    costs: Mapping[str, str] = field(default_factory=dict)

    @property
    def claims(self) -> list[Claim]:
        """The claims of all topics."""
        return [claim for topic in self.topics for claim in topic.claims]

    def drawn_from(self, table: Exhibit) -> list[Claim]:
        """The claims that the paper itself draws from one of its tables."""
        last = (claim for claim in self.claims if claim.tables[-1] == table.table)
        return [claim for claim in (*last, *table.claims) if not claim.ours]

    @property
    def published(self) -> pd.DataFrame:
        """The cells of its ``published.csv``."""
        cells = published.cells()
        return cells[cells["table"].str.startswith(f"{self.name}/")]


@functools.cache
def papers() -> dict[str, Paper]:
    """Every paper, by name."""
    return {module.PAPER.name: module.PAPER for module in paper_modules("paper")}
