"""What a chapter calls: its parameters, its runs, and showing results with their provenance."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from blockid.config import validate
from blockid.experiments.base import Experiment
from blockid.experiments.registry import get_table
from blockid.experiments.tables import TableResult
from blockid.report import prose, style
from blockid.report.guard import Guard
from blockid.report.parameters import CommonParameters, check_injected, injected
from blockid.report.progress import redirect_progress
from blockid.report.provenance import command_for, provenance_html
from blockid.report.scraps import RunsScrap
from blockid.report.tables import downloads, format_table, html_table
from blockid.results.record import Record
from blockid.training.device import resolve_device

__all__ = ["Chapter", "start"]

Source = Record | TableResult

_SHARPNESS = 1.5  # image pixels to a page pixel, for dense screens


def start(namespace: Mapping[str, Any]) -> "Chapter":
    """Validate a notebook's parameters, given its ``globals()``, and begin a new execution."""
    prose.forget()
    check_injected(namespace)
    given = {name: namespace[name] for name in CommonParameters.model_fields if name in namespace}
    style.apply()
    redirect_progress()
    chapter = Chapter(validate(CommonParameters, given), injected(namespace))
    prose.offer({prose.EXECUTION: _describe(chapter, namespace)})
    return chapter


def _describe(chapter: "Chapter", namespace: Mapping[str, Any]) -> str:
    profile = f"profile {chapter.profile}"
    if chapter.profile == "smoke":
        profile += " (too short for its numbers to mean anything)"
    own = [name for name in injected(namespace) if name not in CommonParameters.model_fields]
    changes = [f"{name} = {namespace.get(name)!r}" for name in own]
    return ", ".join([profile, f"seed {chapter.seed}", *changes, f"on {chapter.device.type}"])


def _has_sentences(frame: pd.DataFrame) -> bool:
    return any(isinstance(cell, str) and len(cell) > 40 for cell in frame.to_numpy().ravel())


class Chapter:
    """A running notebook, with its validated ``profile``, ``seed``, ``device``, ``recompute``."""

    def __init__(self, parameters: CommonParameters, passed: Sequence[str] = ()) -> None:
        self.profile, self.seed = parameters.profile, parameters.seed
        self.device = resolve_device(parameters.device)
        self.recompute = parameters.recompute
        self._tables: dict[str, TableResult] = {}
        self._scrap = RunsScrap()
        self._guard = Guard(self.profile, passed)

    def run(
        self, experiment: Experiment[Any], short: Mapping[str, Any] | None = None, **changes: Any
    ) -> Record:
        """A live run at the chapter's profile, seed and device.

        Args:
            experiment: What to run.
            short: Settings that make the run brief. They apply at ``laptop`` only.
            changes: Settings from the notebook's parameters; ``None`` leaves one unchanged.
        """
        settings = {"seed": self.seed, **((short or {}) if self.profile == "laptop" else {})}
        settings |= {name: value for name, value in changes.items() if value is not None}
        config = experiment.configure(self.profile, **settings)
        record = experiment.run(config, self.device, self.recompute)
        self._scrap.add([record])
        return record

    def load(self, name: str) -> TableResult:
        """A table from records. Only ``smoke`` trains the missing runs; others would take hours."""
        if name not in self._tables:
            train = self.profile == "smoke"
            self._tables[name] = get_table(name).load(self.profile, train=train, device=self.device)
        return self._tables[name]

    def table(self, name: str) -> None:
        """Show a table, ours beside the paper's, with its provenance and downloads."""
        result = self.load(name)
        markup = html_table(result) + self._provenance([result], downloads(result))
        display({"text/html": markup, "text/plain": format_table(result)}, raw=True)

    def frame(self, frame: pd.DataFrame, records: Iterable[Source] = (), digits: int = 2) -> None:
        """Show a data frame, with the provenance of the records or tables that it comes from."""
        markup = frame.to_html(
            classes="table blockid-prose" if _has_sentences(frame) else "table",
            border=0,
            na_rep="–",
            index=not isinstance(frame.index, pd.RangeIndex),
            float_format=lambda value: f"{round(value, digits) + 0.0:.{digits}f}",
        )
        markup = f'<div class="blockid-table" style="overflow-x: auto" tabindex="0">{markup}</div>'
        if sources := list(records):
            markup += self._provenance(sources)
        display({"text/html": markup, "text/plain": frame.to_string()}, raw=True)

    def figure(self, figure: Figure, records: Iterable[Source] = ()) -> None:
        """Show a figure, with the provenance of the records or tables that it comes from."""
        picture = io.BytesIO()
        figure.savefig(picture, format="png", bbox_inches="tight", dpi=_SHARPNESS * figure.dpi)
        plt.close(figure)
        size = {"image/png": {"width": round(Image.open(picture).width / _SHARPNESS)}}
        display(
            {"image/png": picture.getvalue(), "text/plain": "<Figure>"}, raw=True, metadata=size
        )
        self.provenance(records)

    def provenance(self, records: Iterable[Source] = ()) -> None:
        """Show where the output above comes from."""
        display({"text/html": self._provenance(list(records))}, raw=True)

    def glue(self, **values: Any) -> None:
        """Offer numbers or text to the prose, as in ``{glue:text}`name:.2f```."""
        texts = {}
        for name, value in values.items():
            value = value.item() if getattr(value, "ndim", None) == 0 else value
            value = float("nan") if value is None else value
            texts[name] = value if isinstance(value, str) else repr(value)
        prose.offer(texts)

    def sentence(self, text: str, supported: object) -> str:
        """A verdict to glue. If unsupported, it fails the book's build, or else is withdrawn."""
        return self._guard.sentence(text, supported)

    def guard(self, statements: Mapping[str, object]) -> None:
        """The same for typed prose and captions, which a notice withdraws."""
        self._guard.check(statements)

    def _keep_live(self, sources: Iterable[Source]) -> None:
        """Add to the scrap those records that no table has supplied."""
        stored = {id(record) for table in self._tables.values() for record in table.records}
        self._scrap.add(s for s in sources if isinstance(s, Record) and id(s) not in stored)

    def _provenance(
        self, sources: Sequence[Source], downloads: Mapping[str, tuple[str, str]] | None = None
    ) -> str:
        self._keep_live(sources)
        if not sources:
            live = f"Computed in this notebook · profile {self.profile} · seed {self.seed}"
            return f'<p class="blockid-provenance">{live}</p>'
        tables = [source for source in sources if isinstance(source, TableResult)]
        records = [source for source in sources if isinstance(source, Record)]
        commands = [command_for(record) for record in records]
        if tables:
            names = " ".join(result.table.name for result in tables)
            commands.append(f"blockid sweep {names} --profile {self.profile} --recompute")
        records += [record for result in tables for record in result.records]
        distinct = list({record.key: record for record in records}.values())
        return provenance_html(self.profile, distinct, commands, downloads)
