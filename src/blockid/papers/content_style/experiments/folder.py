"""What will these views make an encoder keep of my images? Train without labels, then audit."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from blockid.data.imageset import ImageSet
from blockid.data.pictures import Fit, squares
from blockid.errors import UserError
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.keep import Kept
from blockid.papers.content_style.images.config import TrainingConfig
from blockid.papers.content_style.images.learner import Learner
from blockid.papers.content_style.images.scoring import encode, input_of, status_of, what_ran
from blockid.papers.content_style.photographs import findings
from blockid.papers.content_style.photographs.settings import AS_TEXT, CollectionConfig, OwnImages
from blockid.training.loop import Context

__all__ = ["EXPERIMENT", "FolderConfig"]

_STATISTICS_ROWS = 1_000
_DARK = 0.02


class FolderConfig(TrainingConfig, CollectionConfig):
    """Settings of a run on a user's images."""

    data_set: ClassVar[str] = "folder"

    images: Annotated[str | None, AS_TEXT] = None
    #: How a picture becomes a square of ``image_size`` pixels: ``crop`` takes the centre, ``pad``
    #: adds black bars, and ``stretch`` distorts.
    fit: Fit = "crop"

    @model_validator(mode="after")
    def _has_no_labels(self) -> Self:
        if self.method.labelled:
            raise UserError(f"folder trains without labels; {self.objective} needs them")
        return self


def _training_set(pixels: NDArray[np.uint8], label: str) -> ImageSet:
    """Images without factors, so that training cannot see them."""
    sample = pixels[:: len(pixels) // _STATISTICS_ROWS + 1]
    moments = np.mean([[x.mean((1, 2)), np.square(x).mean((1, 2))] for x in map(_unit, sample)], 0)
    mean, std = moments[0], np.sqrt((moments[1] - moments[0] ** 2).clip(1 / 255**2))
    factors, classes = np.zeros((len(pixels), 0), np.float32), np.zeros(len(pixels), np.int64)
    return ImageSet(pixels, factors, classes, (), label, tuple(mean.tolist()), tuple(std.tolist()))


def _unit(image: NDArray[np.uint8]) -> NDArray[np.float64]:
    return image / 255


def _compute(config: FolderConfig, context: Context) -> Outcome:
    data, device = config.collection(), context.device
    parts = config.parts(data)
    pixels = squares(
        data.pictures, data.pictures_digest, parts.order, config.image_size, config.fit
    )
    training = _training_set(pixels[: parts.training], config.label)
    learner, pixels = Learner(config, training, device), pixels[: len(parts.used)]

    def probe() -> dict[str, float]:
        codes = encode(learner, pixels)["output"].nan_to_num(0, 0, 0).cpu().numpy()
        found = findings.audit_codes(codes, data, parts, config.seed, device).factors
        return {f"score/{n}": math.nan if f.score is None else f.score for n, f in found.items()}

    history = learner.train(context, probe)
    layers = encode(learner, pixels)
    status = status_of(learner, layers["output"], history)
    codes = {layer: values.cpu().numpy() for layer, values in layers.items()}
    audited = {} if status == "diverged" else codes
    scores, details = findings.recorded(
        {n: findings.audit_codes(c, data, parts, config.seed, device) for n, c in audited.items()}
    )
    details |= what_ran(learner) | findings.describe_data(config.label, data, parts)
    if max(training.std) < _DARK:
        details["warnings"] = [*data.notes, _FLAT]

    def kept() -> Kept:
        return replace(findings.kept(learner.encoder, codes, data, parts), about=input_of(learner))

    return Outcome(scores, history.curves, details, status=status, kept=kept)


_FLAT = "The images have hardly any contrast. If they use only part of 16 bits, rescale them."

#: Settled on ETH-80's validation objects, with seed 1000.
_LAPTOP: dict[str, Any] = {
    "image_size": 64,
    "view_size": 32,
    "network": "small",
    "widths": (16, 32, 64, 64, 128),
    "output_size": 9,
    "temperature": 0.2,
    "steps": 1_200,
    "batch_size": 128,
    "optimiser": "muon",
    "learning_rate": 2e-2,
    "schedule": "cosine",
    "weight_decay": 0.05,
}
_SMOKE = {
    "dataset": "scenes",
    "image_size": 16,
    "view_size": None,
    "widths": (8, 16),
    "intermediate_size": 16,
    "temperature": 0.2,
    "steps": 4,
    "batch_size": 16,
    "precision": "float32",
}

EXPERIMENT = Experiment(
    name="folder",
    revision=1,
    config=FolderConfig,
    profiles={"smoke": _LAPTOP | _SMOKE, "laptop": _LAPTOP, "paper": {"output_size": 9}},
    compute=_compute,
    inputs=lambda config: [OwnImages(config)],
    keeps=True,
    summary=findings.summary,
)
