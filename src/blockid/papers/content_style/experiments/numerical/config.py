"""Settings of the numerical experiment."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from blockid.config import Choice
from blockid.data.numerical import BLOCKS, PROCESSES, Block, Dependence
from blockid.data.process import process_arguments
from blockid.errors import UserError, unknown
from blockid.training.simulation import SimulationConfig

__all__ = ["NumericalConfig"]

_OF_FIXED_COVARIANCES = ("dependent_blocks", "last_content_scale", "style_scale")
#: The settings that only describe a process.
_OF_THE_PROCESS = (
    *Dependence._fields,
    *_OF_FIXED_COVARIANCES,
    "covariances",
    "content_size",
    "style_size",
    "mixing_layers",
)


class NumericalConfig(SimulationConfig):
    """Settings of the numerical experiment. The defaults are those of appendix D."""

    #: A row of the table in section 5.1: ``all-change``, ``some-change``, ``statistical`` or
    #: ``causal``. Or a :class:`~blockid.data.process.Process` of your own.
    process: Choice = "some-change"
    #: The chance that each style coordinate changes in the second view; by default the process's.
    change_probability: float | None = Field(default=None, ge=0, le=1)
    #: Whether the covariances are Wishart draws, not identities; by default as in the process.
    statistical: bool | None = None
    #: Whether the style's mean is $a + Bc$ for content $c$, not zero; by default as in the process.
    causal: bool | None = None
    #: ``separate`` draws, as in the appendix. The authors' code had them, with $a$ and $B$,
    #: ``redrawn`` for every batch until January 2022. Since then the style's is ``shared`` with the
    #: content.
    covariances: Literal["separate", "shared", "redrawn"] = "separate"
    #: The covariances that ``statistical`` applies to: of the ``content``, of the ``style``'s own
    #: noise, and of its ``change``.
    dependent_blocks: tuple[Block, ...] = BLOCKS
    #: A factor on the last content coordinate. A small one makes the content thin in that
    #: direction.
    last_content_scale: PositiveFloat = 1.0
    #: A factor on the style's own noise and on its change.
    style_scale: PositiveFloat = 1.0
    #: Coordinates of the content.
    content_size: PositiveInt = 5
    #: Coordinates of the style.
    style_size: PositiveInt = 5

    #: ``in-batch`` takes the other pairs' second views, as in the appendix. ``separate`` draws a
    #: batch of its own, as in the authors' code.
    negatives: Literal["in-batch", "separate"] = "in-batch"
    #: Whether to score the untrained encoder and the reverse regression too.
    controls: bool = True
    #: How many test latents and their codes to attach to the record, for drawing.
    kept_rows: NonNegativeInt = 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.loss is not None and self.negatives == "separate":
            raise UserError("a plug-in loss sees only the pairs, so negatives must be 'in-batch'")
        if "process" not in self.plugin_names():
            if self.process not in PROCESSES:
                raise unknown("process", self.process, [*PROCESSES, "module:callable"])
        elif "config" not in process_arguments(self.process) and (
            name := self._first_changed(_OF_THE_PROCESS)
        ):
            raise UserError(
                f"the process {self.process!r} would ignore {name}. Drop that setting, or "
                "give the process an argument named config"
            )
        if self.covariances == "shared" and self.content_size != self.style_size:
            raise UserError("covariances='shared' needs content_size and style_size to be equal")
        if self.covariances == "redrawn" and (name := self._first_changed(_OF_FIXED_COVARIANCES)):
            raise UserError(f"covariances='redrawn' would ignore {name}. Drop one of the two")
        return self

    def _first_changed(self, names: tuple[str, ...]) -> str | None:
        fields = type(self).model_fields
        return next((name for name in names if getattr(self, name) != fields[name].default), None)

    @property
    def dependence(self) -> Dependence:
        """The switches of ``process``, with any that were set by name.

        A process of your own starts from those of ``some-change``.
        """
        chosen = {name: getattr(self, name) for name in Dependence._fields}
        return PROCESSES.get(self.process, PROCESSES["some-change"])._replace(
            **{k: v for k, v in chosen.items() if v is not None}
        )
