"""Settings of the numerical experiment."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from blockid.config import Config, Plugin, Precision
from blockid.data.numerical import BLOCKS, PROCESSES, Block, Dependence
from blockid.errors import UserError

__all__ = ["NumericalConfig"]


class NumericalConfig(Config):
    """Settings of the numerical experiment. The defaults are those of appendix D."""

    #: A row of the table in section 5.1. The next three settings override its switches.
    process: Literal["all-change", "some-change", "statistical", "causal"] = "some-change"
    change_probability: float | None = Field(default=None, ge=0, le=1)
    statistical: bool | None = None
    causal: bool | None = None
    #: The covariances that statistical dependence applies to.
    dependent_blocks: tuple[Block, ...] = BLOCKS
    #: A factor on the last content coordinate. A small one makes the content thin.
    last_content_scale: PositiveFloat = 1.0
    #: A factor on the style's own noise and on its change.
    style_scale: PositiveFloat = 1.0
    content_size: PositiveInt = 5
    style_size: PositiveInt = 5
    mixing_layers: PositiveInt = 3
    #: A mixing layer's condition number is at most the ``condition_rank``-th best of these draws.
    condition_draws: PositiveInt = 24_975
    condition_rank: PositiveInt = 1

    #: Size of the code; by default that of the content.
    output_size: PositiveInt | None = None
    hidden: tuple[PositiveInt, ...] = (100, 500, 500, 500, 500, 100)
    whiten: bool = False

    steps: NonNegativeInt = 300_000
    batch_size: int = Field(default=6_144, ge=2)
    #: ``muon`` updates the hidden layers with Muon, and the rest with Adam.
    optimiser: Literal["adam", "muon"] = "adam"
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["constant", "cosine"] = "constant"
    temperature: PositiveFloat = 1.0
    #: The other pairs' second views, as in the appendix, or a separate batch, as in the code.
    negatives: Literal["in-batch", "separate"] = "in-batch"
    precision: Precision = "auto"

    fit_rows: int = Field(default=20_480, ge=12)
    test_rows: int = Field(default=40_960, ge=12)
    #: Whether to score the untrained encoder and the reverse regression too.
    controls: bool = True
    #: How many test latents and their codes to attach to the record, for drawing.
    kept_rows: NonNegativeInt = 0

    #: ``encoder(input_size, output_size)`` returns a module; a module is taken as it is.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)`` returns a scalar.
    loss: Plugin = None
    #: ``augmentation(x, generator)`` is applied to the observations of both views.
    augmentation: Plugin = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.condition_rank > self.condition_draws:
            raise UserError("condition_rank must be at most condition_draws")
        if self.loss is not None and self.negatives == "separate":
            raise UserError("a plug-in loss sees only the pairs, so negatives must be 'in-batch'")
        return self

    @property
    def dependence(self) -> Dependence:
        """The switches of ``process``, with any that were set by name."""
        chosen = {name: getattr(self, name) for name in Dependence._fields}
        return PROCESSES[self.process]._replace(
            **{k: v for k, v in chosen.items() if v is not None}
        )
