"""Settings of an image experiment."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from blockid.config import Choice, Config, Plugin, Precision
from blockid.data.images import ImageSet, load_images
from blockid.data.views import changed_factors
from blockid.errors import UserError, unknown
from blockid.experiments.inputs import OfficialImages
from blockid.models.convnets import StemPaths
from blockid.papers.content_style.images.objectives import OBJECTIVES, PLUGGED_IN, Method
from blockid.training.optimisers import geometric_ramp

__all__ = ["ImageConfig", "TrainingConfig"]


class TrainingConfig(Config):
    """How an image encoder is trained, on any images. The defaults are those of appendix D."""

    data_set: ClassVar[str]

    #: A :ref:`kind of view <kinds-of-view>`, such as ``lt:hues`` or ``da:crop-small+colour``; or
    #: ``original``. An ``lt:`` kind needs Causal3DIdent.
    views: str = "da:crop-small+colour"
    #: Side of the stored images, in pixels.
    image_size: int = Field(default=224, ge=16, le=224)
    #: Side of the views that the network sees; by default ``image_size``.
    view_size: int | None = Field(default=None, ge=16, le=224)

    #: The :term:`trunk`: ``resnet18``, the four convolutions of ``locatello``, or our ``small``
    #: one.
    network: Literal["resnet18", "locatello", "small"] = "resnet18"
    #: Channels of each convolution of the ``small`` network.
    widths: tuple[PositiveInt, ...] = Field(default=(16, 32, 64, 64, 128), min_length=2)
    #: The paths through the ``small`` network's first two layers. ``outline`` sees an image less
    #: its mean colour, ``both`` adds a linear path for colour, and ``plain`` sees it as it is.
    stem: StemPaths = "both"
    #: Width of the layer between the trunk and the output, which is scored too.
    intermediate_size: PositiveInt = 100
    #: Size of the code. ``supervised`` ignores it, and has an output for each factor and class.
    output_size: PositiveInt = 8

    #: ``simclr``, ``barlow-twins``, ``vicreg``, ``simsiam``, ``byol``, ``supervised``, or an
    #: :class:`~blockid.training.objective.Objective` of your own.
    objective: Choice = "simclr"
    #: Augmented views of each image in a batch. An ``lt:`` kind takes more pairs instead.
    views_per_image: int = Field(default=2, ge=2, le=4)
    #: The $\tau$ by which ``simclr`` divides cosines between codes.
    temperature: PositiveFloat = 1.0
    #: The $\lambda$ by which ``barlow-twins`` weighs correlations between different coordinates.
    redundancy_weight: NonNegativeFloat = 0.0051
    #: The share of the teacher's weights that a step of ``byol`` leaves in place.
    teacher_momentum: float = Field(default=0.99, ge=0, le=1)
    #: Width of the :term:`guide head`, a second, discarded head that the same objective trains on
    #: the trunk; 0 for none.
    guide_size: NonNegativeInt = 0
    #: The guide's own temperature under ``simclr``.
    guide_temperature: PositiveFloat = 0.1
    #: The guide's weight in the loss falls evenly from one, and is zero from this share of the run.
    guide_until: PositiveFloat = 0.3
    #: If set, ``temperature`` is reached by a ramp from this value.
    initial_temperature: PositiveFloat | None = None
    #: If set, ``redundancy_weight`` is reached by a ramp from this value.
    initial_redundancy_weight: PositiveFloat | None = None
    #: If set, the least share of an image that ``crop-small`` keeps ramps from this value to 0.08.
    initial_crop_area: float | None = Field(default=None, gt=0, le=1)
    #: The share of the run at which those ramps end. They move by equal ratios.
    ramp: float = Field(default=0.5, gt=0, le=1)
    #: The share of the ramp for which the initial values are held before they move.
    hold: float = Field(default=0.0, ge=0, lt=1)
    #: Until this share of the run, colour distortion turns every view grey, not one in five.
    grey_until: float = Field(default=0.0, ge=0, lt=1)

    #: Training steps; 0 scores the untrained encoder.
    steps: NonNegativeInt = 200_000
    #: Images in a batch, each with all its views.
    batch_size: int = Field(default=512, ge=2)
    #: ``adam``; or ``muon``, which takes the trunk's kernels and matrices, and leaves the rest to
    #: Adam.
    optimiser: Literal["adam", "muon"] = "adam"
    #: The learning rate, or under ``cosine`` its peak.
    learning_rate: PositiveFloat = 1e-4
    #: ``constant``; or ``cosine``, which rises for 5% of the run and then falls to zero.
    schedule: Literal["constant", "cosine"] = "constant"
    #: Decoupled weight decay, as in AdamW, on all trained parameters.
    weight_decay: NonNegativeFloat = 0.0
    #: ``auto`` computes in bfloat16 where the hardware does so natively; ``float32`` never does.
    precision: Precision = "auto"

    #: The images that are scored: ``test``, or ``validation`` to settle a recipe. Of your own
    #: images, ``validation`` holds out some of the training groups.
    split: Literal["test", "validation"] = "test"
    #: How many times to score the output during training, for the record's curves.
    probes: NonNegativeInt = 0

    #: ``encoder()`` returns a module that maps images to features, in place of the trunk.
    encoder: Plugin = None
    #: ``loss(z, z_tilde)`` returns a scalar, in place of the self-supervised objective.
    loss: Plugin = None
    #: A torchvision transform, or ``augmentation(images, generator)`` of floats in [0, 1].
    augmentation: Plugin = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.objective not in OBJECTIVES and "objective" not in self.plugin_names():
            raise unknown("objective", self.objective, [*OBJECTIVES, "module:Class"])
        method = self.method
        if (self.loss or self.guide_size) and not (method.compares_codes or method.labelled):
            raise UserError(f"{self.objective} has its own loss: set loss=none and guide_size=0")
        if self.initial_redundancy_weight is not None and not self.redundancy_weight:
            raise UserError(
                "the ramp is geometric and cannot end at redundancy_weight=0: "
                "set initial_redundancy_weight=none"
            )
        changes_latents = bool(changed_factors(self.views))
        if changes_latents and self.data_set != "causal3dident":
            raise UserError(f"{self.views} needs the latents of Causal3DIdent; choose a da: view")
        if method.labelled and (changes_latents or self.loss or self.probes):
            raise UserError("supervised training takes no lt: view, plug-in loss or probes")
        return self

    @property
    def method(self) -> Method:
        """What ``objective`` stands for."""
        return OBJECTIVES.get(self.objective, PLUGGED_IN)

    def idle_settings(self) -> set[str]:
        used = {
            ("widths", "stem"): self.network == "small",
            ("temperature", "initial_temperature"): self.objective == "simclr",
            ("redundancy_weight", "initial_redundancy_weight"): self.objective == "barlow-twins",
        }
        return {name for names, in_use in used.items() if not in_use for name in names}

    def ramp_between(self, first: float, last: float) -> Callable[[float], float]:
        """A setting's value as a function of the run's progress."""
        return geometric_ramp(first, last, self.ramp, self.hold * self.ramp)

    @property
    def views_that_run(self) -> str:
        """The views in words: a plug-in replaces a ``da:`` kind, and follows an ``lt:`` kind."""
        if self.augmentation is None:
            return self.views
        return f"{self.views}, then " * bool(changed_factors(self.views)) + self.augmentation

    @property
    def view_options(self) -> dict[str, Any]:
        """Further arguments of :func:`~blockid.data.views.make_views`."""
        return {}

    @property
    def scores_class(self) -> bool:
        """Whether the object's class is a factor of its own. In MPI3D it is the shape."""
        return self.data_set == "causal3dident"


class ImageConfig(TrainingConfig):
    """Settings shared by the paper's two image data sets."""

    #: The ``official`` files, or images ``rendered`` by us, which for MPI3D are only a stand-in.
    source: Literal["official", "rendered"] = "official"
    #: How many training images; by default the whole split.
    train_images: int | None = Field(default=None, ge=14)
    #: The second view of an ``lt:`` kind: the ``nearest`` stored image of the class, as in the
    #: paper, or an ``exact`` render of the redrawn latents, which needs ``source=rendered``.
    matching: Literal["nearest", "exact"] = "nearest"
    #: Whether negative hues wrap around, so that every hue is distinct. Only for rendered
    #: Causal3DIdent.
    wrap_hues: bool = False
    #: Held-out images that a probe is fitted on.
    fit_rows: int = Field(default=10_240, ge=12)
    #: Further images that it is scored on; by default all that remain.
    test_rows: int | None = Field(default=None, ge=12)

    @model_validator(mode="after")
    def _renders_its_partners(self) -> Self:
        if self.matching == "exact" and self.source != "rendered":
            raise UserError("exact matching renders its second views, so it needs source=rendered")
        return self

    @property
    def view_options(self) -> dict[str, Any]:
        return {"matching": self.matching}

    def inputs(self) -> list[OfficialImages]:
        """The official files that a run reads."""
        splits = (self.split, "train") if self.source == "official" else ()
        return [OfficialImages(self.data_set, split) for split in splits]

    def load(self, split: str, count: int | None) -> ImageSet:
        """One split of this config's images."""
        return load_images(
            self.data_set,
            split,
            source=self.source,
            size=self.image_size,
            count=count,
            wrap_hues=self.wrap_hues,
        )
