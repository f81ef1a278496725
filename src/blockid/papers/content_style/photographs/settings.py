"""The settings that name a user's images, and those images as the input of a run."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import BeforeValidator, Field, model_validator

from blockid import plugins
from blockid.config import Choice, Config
from blockid.errors import UserError, unknown
from blockid.experiments.inputs import once
from blockid.papers.content_style.photographs.collection import Collection, collect
from blockid.papers.content_style.photographs.data_sets import DATA_SETS, DataSet
from blockid.papers.content_style.photographs.split import Parts, split_rows
from blockid.results.store import Stored

__all__ = ["AS_TEXT", "CollectionConfig", "OwnImages"]

#: Lets a setting take a ``Path``.
AS_TEXT = BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)

_READING = ("file_column", "group", "categorical", "content", "decimal")


class CollectionConfig(Config):
    """Where the images and their factors come from, and how they are split."""

    #: A folder of images. With ``factors``, it replaces a built-in ``dataset``.
    images: Annotated[Any, AS_TEXT] = None
    #: A table with a row for each file in the folder ``images``, and a column for each factor.
    factors: Annotated[str | None, AS_TEXT] = None
    #: ``eth-80``, ``scenes``, or a callable that returns ``(images, factors)``.
    dataset: Choice = ""
    #: The column that names the files; by default, the one that does.
    file_column: str | None = None
    #: Images with the same value in this column stay on one side of the split.
    group: str | None = None
    #: Factors whose numbers stand for classes.
    categorical: tuple[str, ...] = ()
    #: Factors that the code should keep. They give the audit its ceilings and its verdict on the
    #: block.
    content: tuple[str, ...] = ()
    #: The table's decimal mark, a point or a comma; by default it is inferred.
    decimal: Literal[".", ","] | None = None
    #: The share of the groups, or else of the images, that is only ever scored.
    held_out: float = Field(default=0.3, gt=0, lt=1)
    #: The images of your own that are scored: ``test``, or ``validation``, which holds out some of
    #: the training groups and leaves the test groups unused.
    split: Literal["test", "validation"] = "test"

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        is_plugin = "dataset" in self.plugin_names()
        if self.dataset and not is_plugin and self.dataset not in DATA_SETS:
            raise unknown("dataset", self.dataset, [*DATA_SETS, "module:callable"])
        if isinstance(self.images, str) != (self.factors is not None):
            raise UserError("images=FOLDER and factors=FILE are needed together")
        if self.factors is not None and is_plugin:
            raise UserError("give images and factors, or a dataset, but not both")
        return self

    @property
    def data_set_entry(self) -> DataSet | None:
        """The data set that is named, if any."""
        if self.factors is not None:
            return DataSet(lambda: (self.images, self.factors), self.images)
        if "dataset" in self.plugin_names():
            return DataSet(lambda: plugins.load(self.dataset)(), self.dataset)
        return DATA_SETS.get(self.dataset)

    @property
    def label(self) -> str:
        """What to call the images in a record or a caption."""
        entry = self.data_set_entry
        return entry.label if entry else ""

    def collection(self) -> Collection:
        """The images and their factors, checked. A run reads them once."""
        entry = self.data_set_entry
        if entry is None:
            raise UserError(
                "Name the images: --set images=FOLDER --set factors=FILE, or --set dataset= one of "
                f"{', '.join(DATA_SETS)} or module:callable."
            )
        options = {name: getattr(self, name) for name in _READING}
        options["group"] = self.group or entry.group

        def read() -> Collection:
            pair = entry.load()
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise UserError(f"The data set {self.dataset!r} must return (images, factors).")
            return collect(*pair, **options)

        return once(repr((entry.label, self.factors, options)), read)

    def parts(self, data: Collection) -> Parts:
        """The rows to train on, and those that are held out."""
        return split_rows(data, self.held_out, self.split == "validation")


@dataclass(frozen=True)
class OwnImages:
    """The pictures and factors that a config names, as an input of its run."""

    config: CollectionConfig
    name: str = "images"

    def provide(self, device: torch.device) -> str:
        return self.config.collection().state

    def fits(self, found: Stored) -> bool:
        entry = self.config.data_set_entry
        if entry is not None and not entry.is_present():
            return found.shipped
        try:
            return (found.record.inputs or {}).get(self.name) == self.config.collection().state
        except UserError:  # a run reports it
            return False
