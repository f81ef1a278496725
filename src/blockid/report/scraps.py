"""The records of a notebook's live runs, kept in one output that scrapbook can read."""

import uuid
from collections.abc import Iterable

from IPython import get_ipython
from IPython.display import display

from blockid.results.record import Record

__all__ = ["SCRAP", "RunsScrap"]

#: The media type of the output.
SCRAP = "application/scrapbook.scrap.json+json"


class RunsScrap:
    """The scrap ``runs``. It appears in the cell that makes it, and is redrawn as it grows."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, str], Record] = {}
        self._display_id = uuid.uuid4().hex
        self._publish(update=False)

    def add(self, records: Iterable[Record]) -> None:
        new = {(record.experiment, record.key): record for record in records}
        if any(self._records.get(key) is not record for key, record in new.items()):
            self._records |= new
            self._publish(update=True)

    def _publish(self, *, update: bool) -> None:
        if get_ipython() is None:
            return
        runs = [record.model_dump(mode="json") for record in self._records.values()]
        display(
            {
                SCRAP: {"name": "runs", "data": runs, "encoder": "json", "version": 1},
                "text/plain": f"Live runs in the scrap 'runs': {len(runs)}",
            },
            raw=True,
            metadata={"scrapbook": {"name": "runs", "data": True, "display": False}},
            transient={"display_id": self._display_id},
            update=update,
        )
