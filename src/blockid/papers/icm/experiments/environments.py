"""Cutting a data set into environments, and testing a representation across them."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed
from numpy.typing import NDArray
from torch import Tensor

from blockid.papers.icm.data.labelled import LabelledImages
from blockid.papers.icm.evaluation import morphometry, shifts
from blockid.papers.icm.evaluation.shifts import Curve
from blockid.papers.icm.experiments.settings import SHIFTS, ShiftSettings, is_latent, sides
from blockid.papers.icm.training.recipe import as_float
from blockid.results.record import Record
from blockid.training.seeding import derive_seed
from blockid.training.sharing import released

__all__ = ["MINIMUM_BAND", "Bands", "Environments", "encode_all", "latent_bands", "stored_curve"]

#: A band with fewer test images, and every band beyond it, is not used.
MINIMUM_BAND = 30

#: The signed band of every image of a data set, by shift.
Bands = Mapping[str, NDArray[np.int8]]

_MEASURES = {
    "mnist": ("thickness", "width", "slant"),
    "fashion-mnist": ("darkness", "width"),
    "sprites": (),
    "glyphs": ("thickness", "slant"),
}
_STYLE_CLASSES = {"mnist": (4, 9), "glyphs": (1, 2)}
_ENCODING_BATCH = 500


@torch.no_grad()
def encode_all(
    encode: Callable[[Tensor], Tensor], images: NDArray[np.uint8], device: torch.device
) -> NDArray[np.float32]:
    """Apply an encoder to byte images in batches, at full precision."""
    batches = torch.from_numpy(images).split(_ENCODING_BATCH)
    return torch.cat([encode(as_float(batch.to(device))) for batch in batches]).cpu().numpy()


def _pixel_score(dataset: str, data: LabelledImages, name: str) -> NDArray[np.float64]:
    """A measure, standardised within each class. Glyphs have their true factors instead."""
    with released():
        known = dataset == "glyphs"
        values = data.factors[name] if known else morphometry.measure(name, data.images[:, 0])
    return shifts.standardise(values, data.train, data.labels)


def latent_bands(
    dataset: str, data: LabelledImages, own: NDArray[np.float32], shared: NDArray[np.float32]
) -> tuple[Bands, dict[str, Any]]:
    """The paper's shifts, cut on an ICM encoder's own block ``ẑ_G`` and on its ``ẑ_T``.

    The paper picks each shift's coordinate by looking at traversals. Here each gets a different
    coordinate of ``ẑ_T``, by correlation with the measures it is named after on training images.
    Also returns those correlations, with a row for every coordinate, and the choices.
    """
    names = _MEASURES[dataset]
    if not names:
        return {}, {}
    measures = np.stack([_pixel_score(dataset, data, name) for name in names], axis=1)
    coordinates = np.hstack([own, shared]).astype(np.float64)
    correlation = shifts.correlations(coordinates[data.train], measures[data.train])
    details: dict[str, Any] = {"measures": names, "correlations": correlation}

    bands = {}
    if dataset in _STYLE_CLASSES:
        chosen = np.isin(data.labels, _STYLE_CLASSES[dataset])
        bands["style"] = shifts.to_bands(np.where(chosen, own[:, 0], 0))
    targets = {
        shift: [names.index(part.replace("rotation", "slant")) for part in rest.split("+")]
        for shift in SHIFTS[dataset]
        if (rest := shift.removeprefix("latent:")) != shift
    }
    if shared.shape[1] >= len(targets):
        of_shared = correlation[own.shape[1] :]
        strength = np.stack([np.abs(of_shared[:, t]).mean(axis=1) for t in targets.values()], 1)
        details["coordinates"] = dict(
            zip(targets, shifts.assign_coordinates(strength), strict=True)
        )
        for shift, index in details["coordinates"].items():
            sign = -1.0 if of_shared[index, targets[shift][0]] < 0 else 1.0
            score = shifts.standardise(sign * shared[:, index].astype(np.float64), data.train)
            bands[shift] = shifts.to_bands(score)
    return bands, details


@dataclass(frozen=True, eq=False)
class Environments:
    """A run's shifts on its data. ``latent`` holds the bands of those cut on an ICM encoder."""

    settings: ShiftSettings
    data: LabelledImages
    latent: Bands

    @property
    def scored(self) -> NDArray[np.bool_]:
        """The images on which the run is scored."""
        return self.data.test if self.settings.split == "test" else self.data.validation

    def bands(self, shift: str) -> NDArray[np.int8]:
        """Every image's signed band. For ``colour``, how many unseen variants it wears."""
        if is_latent(shift):
            return self.latent[shift]
        if shift == "colour":
            return self.data.factors["late_variants"].astype(np.int8)
        name = shift.removeprefix("pixel:")
        return shifts.to_bands(_pixel_score(self.settings.dataset, self.data, name))

    def levels(self, shift: str, side: str) -> tuple[NDArray[np.int64], int]:
        """Every image's number of bands from the training range, and the last that is tested."""
        bands = self.bands(shift).astype(np.int64)
        if shift == "colour":
            return bands, 4
        if shift == "style":
            inner = round(self.settings.style_range / shifts.BAND_WIDTH)
            return (np.abs(bands) - inner).clip(min=0), shifts.BANDS - inner
        return (bands if side == "low" else -bands).clip(min=0), shifts.BANDS

    def training_rows(self) -> NDArray[np.int64]:
        """The images that the representation may learn from."""
        allowed = self.data.train
        if self.settings.restrict is not None:
            allowed = allowed & (
                self.levels(self.settings.shifts[0], self.settings.restrict)[0] == 0
            )
        return np.flatnonzero(allowed)

    def evaluate(self, codes: NDArray[Any]) -> tuple[dict[str, float], dict[str, NDArray[Any]]]:
        """Fit trees to ``codes`` in each training range, and count their answers in every band.

        Returns two scores for each shift, averaged over its sides: the accuracy ``in_range`` and
        the mean accuracy of the usable bands outside it, ``shifted``. Also returns the counts, for
        :func:`stored_curve`. ``joblib.parallel_config`` spreads the fits over several cores.
        """
        settings, labels = self.settings, self.data.labels
        cuts = {
            (shift, side): self._cut(shift, side)
            for shift in settings.shifts
            for side in ([settings.restrict] if settings.restrict else sides(shift))
        }
        seed, fit = derive_seed(settings.seed, "trees") % 2**32, delayed(shifts.tree_predictions)
        with released():
            predictions = Parallel()(
                fit(codes[train], labels[train], codes[test], settings.tree_rounds, seed)
                for train, test in cuts.values()
            )
        curves: dict[str, list[Curve]] = {shift: [] for shift in settings.shifts}
        arrays = {}
        for ((shift, side), (_, test)), predicted in zip(cuts.items(), predictions, strict=True):
            levels, last = self.levels(shift, side)
            curve = shifts.accuracy_curve(
                levels[test], labels[test], predicted, last, self.data.classes
            )
            curves[shift].append(curve)
            arrays[f"curve/{shift}/{side}"] = np.array([curve.total, curve.correct], np.uint16)
        scores = {}
        for shift, found in curves.items():
            scores[f"{shift}/in_range"] = float(np.mean([c.accuracy[0] for c in found]))
            shifted = [c.shifted_accuracy(MINIMUM_BAND) for c in found]
            scores[f"{shift}/shifted"] = float(np.mean(shifted))
        return scores, arrays

    def _cut(self, shift: str, side: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows that train and test one classifier. They depend on no representation."""
        data, settings = self.data, self.settings
        eligible = np.ones(len(data.labels), bool)
        if shift == "style":
            eligible = np.isin(data.labels, _STYLE_CLASSES[settings.dataset])
        inside = eligible & data.train & ~data.validation & (self.levels(shift, side)[0] == 0)
        rng = np.random.default_rng(derive_seed(settings.seed, f"{shift}/{side}"))
        train = rng.permutation(np.flatnonzero(inside))[: settings.tree_images]
        return train, np.flatnonzero(eligible & self.scored)


def stored_curve(record: Record, shift: str, side: str) -> Curve:
    """The counts that a record holds for one side of a shift."""
    with np.load(io.BytesIO(record.files["curves.npz"])) as archive:
        return Curve(*archive[f"curve/{shift}/{side}"].astype(np.int64))
