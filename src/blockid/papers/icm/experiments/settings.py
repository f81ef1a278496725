"""The data and shift settings of the ``icm``, ``vae`` and ``pixels`` experiments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from blockid.config import Config
from blockid.errors import unknown
from blockid.experiments.base import Experiment
from blockid.papers.icm.data.labelled import DatasetName

__all__ = ["SHIFTS", "DatasetExperiment", "ShiftSettings", "is_latent", "sides"]

#: The shifts of each data set. A ``latent:`` score is the coordinate of ICM's ``z_T`` that best
#: matches the named measures, as in the paper. A ``pixel:`` score is the measure itself.
SHIFTS = {
    "mnist": (
        "latent:thickness",
        "latent:width+rotation",
        "latent:rotation",
        "pixel:thickness",
        "pixel:width",
        "pixel:slant",
        "style",
    ),
    "fashion-mnist": ("latent:darkness+width", "pixel:darkness", "pixel:width"),
    "sprites": ("colour",),
    "glyphs": ("latent:thickness", "latent:rotation", "pixel:thickness", "pixel:slant", "style"),
}

_LAPTOP_IMAGES = {"mnist": 40_000, "fashion-mnist": 40_000, "sprites": 18_000, "glyphs": 4_000}


class ShiftSettings(Config):
    """Which images a representation learns from, and the shifts on which it is then tested."""

    #: ``mnist``, ``fashion-mnist``, ``sprites``, or our ``glyphs``, which need no download.
    dataset: DatasetName = "mnist"
    #: How many images to take from the start of the training set; by default all.
    train_size: int | None = Field(default=None, ge=100)
    #: The images that are scored: ``test``, or ``validation`` to settle a recipe.
    split: Literal["test", "validation"] = "test"
    #: The shifts under which gradient-boosted trees are fitted to the codes and tested.
    shifts: tuple[str, ...] = ()
    #: The profile of the ``icm`` run whose latents define the ``latent:`` shifts and ``style``.
    #: Only ``icm`` can use its ``own``.
    reference: Literal["own", "smoke", "laptop", "paper"] = "own"
    #: Confines the representation's training too, not only the trees', to one range of a single
    #: shift: ``low`` ($s \le 0$), ``high`` ($s \ge 0$), or ``inner`` for ``style`` and ``colour``.
    restrict: Literal["low", "high", "inner"] | None = None
    #: The largest $|s|$ in the training range of the shift ``style``.
    style_range: float = Field(default=1.0, gt=0, lt=3, multiple_of=0.1)
    #: Rounds of boosting.
    tree_rounds: int = Field(default=100, ge=1)
    #: The most images that the trees are fitted on; by default all in the training range.
    tree_images: int | None = Field(default=None, ge=2)

    @model_validator(mode="after")
    def _check_shifts(self) -> Self:
        for shift in self.shifts:
            if shift not in SHIFTS[self.dataset]:
                raise unknown(f"shift of {self.dataset}", shift, SHIFTS[self.dataset])
        if self.restrict is not None:
            if len(self.shifts) != 1:
                raise ValueError("restrict needs exactly one shift, as in shifts=pixel:thickness")
            if self.restrict not in (allowed := sides(self.shifts[0])):
                raise ValueError(f"{self.shifts[0]} takes restrict={' or '.join(allowed)}")
            if self.needs_latents and self.reference == "own":
                raise ValueError("a run cannot be restricted by its own latents: set reference")
        return self

    @property
    def needs_latents(self) -> bool:
        """Whether any shift is cut on the latents of an ICM run."""
        return any(map(is_latent, self.shifts))


def is_latent(shift: str) -> bool:
    """Whether a shift's score comes from an ICM encoder."""
    return shift == "style" or shift.startswith("latent:")


def sides(shift: str) -> tuple[str, ...]:
    """A shift's training ranges: ``low`` is ``s ≤ 0``, ``high`` is ``s ≥ 0``, or one ``inner``."""
    return ("inner",) if shift in ("style", "colour") else ("low", "high")


def shift_settings(profile: str, dataset: str) -> dict[str, Any]:
    """A profile's values of :class:`ShiftSettings`, which every representation shares."""
    sizes: dict[str, dict[str, Any]] = {
        "smoke": {"train_size": 1200, "tree_rounds": 2},
        "laptop": {"train_size": _LAPTOP_IMAGES[dataset], "tree_rounds": 25, "tree_images": 5_000},
        "paper": {},
    }
    return {"shifts": SHIFTS[dataset], **sizes[profile]}


ConfigT = TypeVar("ConfigT", bound=ShiftSettings)


@dataclass(frozen=True, eq=False, kw_only=True)
class DatasetExperiment(Experiment[ConfigT]):
    """An experiment whose profiles depend on the data set, and perhaps on the method.

    Args:
        adapt: From a profile's name and the values of the ``selectors``, the values that replace
            the profile's. The user's changes have the last word.
    """

    adapt: Callable[..., Mapping[str, Any]]
    selectors: tuple[str, ...] = ("dataset",)

    def configure(self, profile: str = "laptop", /, **changes: Any) -> ConfigT:
        chosen = {name: value for name, value in changes.items() if name in self.selectors}
        base = super().configure(profile, **chosen)
        adapted = self.adapt(profile, *(getattr(base, name) for name in self.selectors))
        values = {**shift_settings(profile, base.dataset), **adapted}
        return super().configure(profile, **{**values, **changes})
