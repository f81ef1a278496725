"""The reverse regression: is the embedding a function of the content alone?

What the content's probe leaves unexplained is either foreign to the content or was too hard to
learn. It counts as foreign only if it is spread over most rows and does not shrink as rows are
added. Otherwise the probes cannot tell.
"""

from dataclasses import dataclass, replace

import numpy as np

from blockid.evaluation.audit.doubts import FAINT
from blockid.evaluation.audit.findings import ONLY_CONTENT
from blockid.evaluation.audit.inputs import Embedding
from blockid.evaluation.audit.probes import MOST_DIMENSIONS, Probes
from blockid.evaluation.audit.sheet import Array

__all__ = ["REVERSE_ROWS", "Reverse", "regress"]

REVERSE_ROWS = 2_000  # held out
_TUNED_DIMENSIONS = 64
_UNEXPLAINED = 0.5  # of a dimension's variance
_FOREIGN = 0.3  # of a dimension's variance, at the least
_ACTIVE_ROWS = 15  # held-out rows' worth of variance; a dimension with fewer is sparse
_DIRECTIONS = 3
_GROUPS = 30  # held out, before one dimension can count against the block


@dataclass(frozen=True)
class Reverse:
    """``r2`` is a mean over dimensions; ``residuals`` are those of the unexplained ones."""

    r2: float
    only_content: bool | None
    reason: str
    residuals: Array


def _lasting(residuals: Array, early: Array, groups: int) -> Array:
    """A lower bound on the mean square that no number of rows would remove."""
    error = np.square(residuals).mean(0)
    limit = error - np.maximum(np.square(early).mean(0) - error, 0)
    typical = np.square(np.median(np.abs(residuals), axis=0) / 0.6745)  # equal, for normal noise
    return np.asarray(np.minimum(limit, typical).clip(0) / (1 + 2 * np.sqrt(2 / groups)))


def _residuals(probes: Probes, sample: Array, test: Array) -> tuple[Array, Array]:
    """Held-out residuals after all of the sample, and after a quarter of it."""
    choice = probes.tune([sample[:, :: sample.shape[1] // _TUNED_DIMENSIONS + 1]])[0]
    choices = [choice] * sample.shape[1]
    return test - probes.fit(sample, choices), test - probes.fit(
        sample, choices, len(sample) // 4 + 1
    )


def regress(probes: Probes, embedding: Embedding, rng: np.random.Generator) -> Reverse:
    """Predict the embedding from the content, which is what ``probes`` take."""
    split = probes.split
    chosen = np.sort(rng.permutation(len(embedding.dimensions))[:MOST_DIMENSIONS])
    dimensions = [embedding.dimensions[k] for k in chosen]
    part = replace(
        embedding,
        dimensions=dimensions,
        centre=embedding.centre[chosen],
        radius=embedding.radius[chosen],
    )
    x = part.take(np.concatenate([split.sample, split.test]))
    deviation = x.std(0).clip(1e-9)
    x -= x.mean(0)
    x /= deviation
    spread = deviation * part.radius / part.radius.max()
    names = [embedding.sheet.column_name(j) for j in dimensions]

    # A sparse dimension shows too little to be judged, so all such are judged as one.
    kurtosis = np.square(np.square(x)).mean(0)
    sparse = kurtosis > max(len(split.test) / _ACTIVE_ROWS, 6)
    if sparse.any():
        pooled = np.sqrt(np.abs(x[:, sparse] - np.median(x[:, sparse], axis=0))).sum(1)
        x = np.column_stack([x[:, ~sparse], (pooled - pooled.mean()) / (pooled.std() or 1.0)])
        spread = np.append(spread[~sparse], spread[sparse].max())
        names = [name for name, rare in zip(names, sparse, strict=True) if not rare]
        names.append(f"{sparse.sum():,} rarely active dimension(s)")
    sample, test = np.split(x, [len(split.sample)])
    residuals, early = _residuals(probes, sample, test)
    hard = np.square(residuals).mean(0) > _UNEXPLAINED
    if hard.any() and not hard.all():  # they may need other settings than the rest
        residuals[:, hard], early[:, hard] = _residuals(probes, sample[:, hard], test[:, hard])

    groups = len(np.unique(split.units(split.test)))
    errors, lasting = np.square(residuals).mean(0), _lasting(residuals, early, groups)
    hard = errors > _UNEXPLAINED
    faint = hard & (spread < FAINT * spread[~hard].max(initial=0))
    noise = np.sqrt(errors) * spread  # a weak dimension is mostly the noise that all of them share
    weak = hard & ~faint & (noise <= 2 * (np.median(noise[~hard]) if (~hard).any() else 0))
    hard &= ~weak
    certain = ~faint
    certain[-1] &= not sparse.any()
    r2 = float(1 - errors[~faint].mean() / max(test[:, ~faint].var(0).mean(), 1e-12))

    # Something foreign may be spread thinly over many dimensions: find it in half of the rows.
    half, strong = len(test) // 2, certain & ~weak
    axes = np.linalg.svd(residuals[:half, strong], full_matrices=False)[2][:_DIRECTIONS].T
    along, along_early, whole = (m[:, strong] @ axes for m in (residuals, early, test))
    thin = _lasting(along[half:], early=along_early[half:], groups=max(groups // 2, 1))
    mixed = thin > _FOREIGN * np.maximum(whole[half:].var(0), 1)
    unexplained = np.column_stack(
        [residuals[:, hard], along[:, along.var(0) > 0.25 * whole.var(0)]]
    )

    def listing(mask: Array) -> str:
        found = [name for name, hit in zip(names, mask, strict=True) if hit]
        return ", ".join(found[:4]) + (f" and {len(found) - 4:,} more" if len(found) > 4 else "")

    only: bool | None = False
    if 2 * groups >= _GROUPS and certain.any() and lasting[certain].mean() > 1 - ONLY_CONTENT:
        reason = f"The content explains too little of the embedding (R² {r2:.2f})."
    elif groups >= _GROUPS and (foreign := hard & certain & (lasting > _FOREIGN)).any():
        reason = f"The content does not explain {listing(foreign)}."
    elif groups >= _GROUPS and mixed.any():
        reason = "The content does not explain one direction of the embedding."
    elif (hard & ~faint).any() or mixed.any() or r2 < ONLY_CONTENT:
        what = listing(hard & ~faint) or f"the rest of the embedding (R² {r2:.2f})"
        only, reason = None, f"More rows are needed to tell whether the content explains {what}."
    elif faint.any():
        advice = "If they are dead, leave them out with --embedding."
        only, reason = None, f"The content explains all but the inactive {listing(faint)}. {advice}"
    else:
        only, reason = True, ""
    return Reverse(r2, only, reason, unexplained)
