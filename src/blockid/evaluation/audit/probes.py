"""The audit's probes: fit on one part of the rows, predict the rest.

They differ from the paper's in two ways, because an embedding may have any width. The linear probe
has a ridge, chosen on a quarter of the training rows. The kernel's widths scale with the dimension.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from blockid.evaluation.audit.sheet import Array
from blockid.evaluation.kernel_ridge import kernel_predict, search
from blockid.evaluation.logistic import logistic_predict

__all__ = ["KERNEL_ROWS", "MOST_DIMENSIONS", "TEST_ROWS", "Probes", "Split"]

TEST_ROWS = 10_000
KERNEL_ROWS = 5_000
MOST_DIMENSIONS = 2_048
_ALPHAS = (10.0, 1.0, 0.1, 0.01, 0.001)
_GAMMAS_TIMES_WIDTH = (0.1, 0.5, 2.5, 12.0, 60.0)
_RIDGES_PER_ROW = np.logspace(-9, 5, 29)
_BLOCK_VALUES = 4_000_000


@dataclass(frozen=True)
class Split:
    """Row numbers to fit on and to score on, each in random order."""

    train: Array
    test: Array

    @classmethod
    def of(cls, shuffled: Array) -> "Split":
        """Hold out a third of the rows, or ``TEST_ROWS`` if that is fewer."""
        held_out = min(len(shuffled) // 3, TEST_ROWS)
        return cls(shuffled[held_out:], shuffled[:held_out])

    @property
    def sample(self) -> Array:
        """The training rows of the probes that cannot afford them all."""
        return self.train[:KERNEL_ROWS]


def _ridge_path(moments: Array, width: int) -> tuple[Array, Array]:
    """Slopes and intercepts at every ridge, from the Gram matrix of ``[1, x, y]``."""
    rows = moments[0, 0]
    mean = moments[0, 1:] / rows
    covariance = moments[1:, 1:] / rows - np.outer(mean, mean)
    spectrum, axes = np.linalg.eigh(covariance[:width, :width])
    shrinkage = 1 / (spectrum.clip(0) + _RIDGES_PER_ROW[:, None])
    slopes = axes @ (shrinkage[:, :, None] * (axes.T @ covariance[:width, width:]))
    return slopes, mean[width:] - mean[:width] @ slopes


class Probes:
    """Linear and kernel probes from one set of inputs, which ``take`` gives by row number."""

    def __init__(self, take: Callable[[Array], Array], split: Split, device: torch.device) -> None:
        self.take, self.split, self.device = take, split, device
        sample = take(split.sample[:MOST_DIMENSIONS])
        self.width = sample.shape[1]
        self.mean, deviation = sample.mean(0), sample.std(0)
        self.scale = np.where(deviation > 1e-9, deviation, 1.0)
        # Wide inputs are projected onto the span of these rows: no loss if they are all there are.
        wide = self.width > len(sample)
        self.basis = np.linalg.qr(((sample - self.mean) / self.scale).T)[0] if wide else None

    def _inputs(self, rows: Array) -> Array:
        blocks = []
        for part in self._blocks(rows):
            block = (self.take(part) - self.mean) / self.scale
            blocks.append(block if self.basis is None else block @ self.basis)
        return np.concatenate(blocks)

    def _blocks(self, rows: Array) -> list[Array]:
        return np.array_split(rows, len(rows) * self.width // _BLOCK_VALUES + 1)

    @cached_property
    def _sample_and_test(self) -> tuple[torch.Tensor, torch.Tensor]:
        sample, test = (self._inputs(rows) for rows in (self.split.sample, self.split.test))
        return torch.from_numpy(sample).to(self.device), torch.from_numpy(test).to(self.device)

    def _moments(self, rows: Array, targets: Array) -> Array:
        blocks = (
            np.column_stack([np.ones(len(part)), self._inputs(part), targets[part]])
            for part in self._blocks(np.sort(rows))
        )
        return np.asarray(sum(block.T @ block for block in blocks))

    def linear(self, targets: Array) -> Array:
        """Ridge regression of all rows' ``targets``, fitted on every training row."""
        train = self.split.train
        validation, rest = np.split(train, [min(len(train) // 4 + 1, TEST_ROWS)])
        x, x_test = self._inputs(validation), self._sample_and_test[1].cpu().numpy()
        moments = self._moments(rest, targets)
        slopes, intercepts = _ridge_path(moments, x.shape[1])
        errors = [
            np.square(x @ slope + intercept - targets[validation]).mean(0)
            for slope, intercept in zip(slopes, intercepts, strict=True)
        ]
        best = np.argmin(errors, axis=0), np.arange(targets.shape[1])
        slopes, intercepts = _ridge_path(moments + self._moments(validation, targets), x.shape[1])
        return np.asarray(x_test @ slopes.transpose(0, 2, 1)[best].T + intercepts[best])

    def logistic(self, labels: Array) -> Array:
        """Logistic regression of the sample's ``labels``."""
        known, codes = np.unique(labels, return_inverse=True)
        x, x_test = self._sample_and_test
        found = logistic_predict(x, torch.from_numpy(codes).to(self.device), x_test, len(known))
        return np.asarray(known[found.cpu().numpy()])

    def kernel(self, blocks: Sequence[Array]) -> list[Array]:
        """Kernel ridge regression of blocks of the sample's targets, each tuned by itself."""
        x, x_test = self._sample_and_test
        targets, sizes = np.hstack(blocks), [block.shape[1] for block in blocks]
        mean = targets.mean(0)
        y = torch.from_numpy(targets - mean).to(self.device)
        gammas = [gamma / self.width for gamma in _GAMMAS_TIMES_WIDTH]
        choices = search(x, y, blocks=sizes, alphas=_ALPHAS, gammas=gammas)
        predicted = kernel_predict(x, y, x_test, choices).cpu().numpy() + mean
        return np.split(predicted, np.cumsum(sizes)[:-1], axis=1)
