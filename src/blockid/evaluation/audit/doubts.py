"""Signs that scores may not mean what they seem to. Each becomes a warning."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from blockid.evaluation.audit.columns import Factor, is_whole
from blockid.evaluation.audit.sheet import Array, quoted

if TYPE_CHECKING:
    from blockid.evaluation.audit.inputs import Embedding

__all__ = [
    "FAINT",
    "about_dimensions",
    "about_factors",
    "about_repeats",
    "copies_of_factors",
    "extremes",
]

#: A dimension is inactive if its spread is below this share of the widest one's.
FAINT = 0.01


def _step(values: Array) -> float:
    """The unit to which values were rounded, if they are not so few as to be codes of classes."""
    distinct = np.unique(values)
    return float(np.diff(distinct).min()) if len(distinct) > 4 else 0.0


def _copies(x: Array, raw: Array, factor: Factor, values: Array) -> Array:
    """Which columns of ``x`` repeat a factor: rescaled, rounded, or as a code of its classes."""
    if factor.classes:
        first = np.unique(values, return_index=True, return_inverse=True)
        return np.asarray((x == x[first[1][first[2]]]).all(0) & (x.std(0) > 1e-9))
    y = values / (np.abs(values).max() or 1.0)
    shared = np.square((y - y.mean()) @ x / len(y) / np.maximum(y.std() * x.std(0), 1e-12))
    found = shared > 0.9999
    for j in np.flatnonzero(shared > 0.8):
        found[j] |= np.abs(raw[:, j] - values).max() <= 0.501 * (_step(raw[:, j]) + _step(values))
    return np.asarray(found)


def copies_of_factors(embedding: "Embedding", factors: list[Factor], drop: bool) -> list[int]:
    """The columns to leave out because they are factors, and a note on any that may be.

    A true code can equal a factor too. So a copy is left out only if its name gives it away, by
    being a factor's or by standing apart from the numbered dimensions.
    """
    sheet, dimensions = embedding.sheet, embedding.dimensions
    copies: dict[int, Factor] = {}
    for factor in (factor for factor in factors if dimensions and not factor.undefined):
        rows = np.flatnonzero(factor.known)
        x = embedding.take(rows := rows[:: len(rows) // 400 + 1])
        found = _copies(x, x * embedding.radius + embedding.centre, factor, factor.values[rows])
        copies |= {dimensions[j]: factor for j in np.flatnonzero(found)}
    stems = {j: re.sub(r"\d+$", "#", sheet.names[j]) for j in dimensions}
    family = {stem for j, stem in stems.items() if j not in copies} or set(stems.values())
    numbered = {stem for stem in family if stem.endswith("#")}
    apart = [
        j
        for j, factor in copies.items()
        if (numbered and stems[j] not in numbered)
        or (len(copies) < len(dimensions) and sheet.names[j] == factor.name and stems[j] != "#")
    ]
    apart = apart if drop else []
    sheet.note("left out of the embedding, as a copy of a factor", apart)
    used = [j for j in copies if j not in apart and not copies[j].classes]
    names = ", ".join(dict.fromkeys(quoted(copies[j].name) for j in used[:8]))
    fix = "if that is an oversight, choose the dimensions with --embedding"
    sheet.note(
        f"used in the embedding, though equal to {names} but for scale or rounding; {fix}", used
    )
    return apart


def extremes(values: Array) -> Array:
    """Values that lie far from all the rest and are few, or few distinct ones, as -999 is."""
    values = np.sort(values[~np.isnan(values)] / 2)
    gap = int(np.diff(values).argmax()) + 1
    for far, rest in ((values[:gap], values[gap:]), (values[gap:], values[:gap])):
        few = len(far) <= 0.02 * len(values) or len(np.unique(far)) <= 3
        spread = np.subtract(*np.quantile(rest, [0.98, 0.02]))
        if few and len(np.unique(rest)) > 3 and values[gap] - values[gap - 1] > 3 * spread > 0:
            return np.asarray(2 * far)
    return values[:0]


def about_factors(factors: list[Factor]) -> Iterator[str]:
    """Missing and extreme values, doubtful kinds, doubtful labels, and few rows."""
    quantities = []
    for factor in factors:
        name, values = quoted(factor.name), factor.values[factor.known]
        if missing := len(factor.values) - len(values):
            hint = " (pandas reads the label NA as missing, unless given keep_default_na=False)"
            yield (
                f"{name} is missing in {missing:,} row(s), and is scored on the others"
                f"{hint if factor.classes else ''}."
            )
        if factor.undefined:
            yield f"{name} is undefined: {factor.undefined}."
        elif factor.classes:
            loose = [
                unicodedata.normalize("NFKC", c).casefold().rstrip(".") for c in factor.classes
            ]
            spellings, counts = Counter(loose), np.bincount(values, minlength=len(loose))
            if alike := [
                c for c, key in zip(factor.classes, loose, strict=True) if spellings[key] > 1
            ]:
                listing = ", ".join(map(quoted, alike[:4]))
                yield f"{name} has labels that look alike but count apart: {listing}."
            if counts.min() < 5:
                rare = f"{quoted(factor.classes[counts.argmin()])} has {counts.min()} row(s)"
                yield f"{name} has rare classes, which the verdict may leave out: {rare}."
        elif len(values) > 1:
            counts = np.unique(values, return_counts=True)[1]
            most = min(1000, len(values) // 2) if is_whole(values) else min(50, len(values) // 5)
            if 2 < len(counts) <= most or (len(counts) == 2 and 4 * counts.min() < counts.max()):
                quantities.append(name)
            if len(far := extremes(values)):
                yield (
                    f"{name} has {len(far):,} extreme value(s), such as {far[0]:g}, which dominate "
                    "its R². If they stand for missing values, leave those cells empty."
                )
    if quantities:
        yield f"Scored as quantities (for classes, use --categorical): {', '.join(quantities)}."
    if (rows := len(factors[0].values)) < 200:
        yield (
            f"Small sample: with only {rows} rows, intervals are wide and the probes may miss what "
            "the embedding holds. Use a few thousand."
        )


def about_dimensions(embedding: "Embedding", rows: Array) -> list[str]:
    """Inactive dimensions, and extreme values, both of which standardising distorts."""
    x, sheet = embedding.take(rows), replace(embedding.sheet, notes=[])
    spread, (low, high) = x.std(0) * embedding.radius, np.quantile(x, [0.25, 0.75], axis=0)
    faint = (spread < FAINT * spread.max(initial=0)) & (low < high)
    for message, found in (
        (
            "inactive, with under a hundredth of the widest spread, and scaled up like the rest",
            faint,
        ),
        (
            "has extreme values, which may stand for missing ones",
            (low < high) & (high - low < 0.01),
        ),
    ):
        sheet.note(message, [j for j, hit in zip(embedding.dimensions, found, strict=False) if hit])
    return sheet.notes


def about_repeats(train: Array, test: Array) -> list[str]:
    r"""Whether held-out rows have copies or near-copies among the training rows.

    Where points are spread smoothly in $m$ dimensions, the distances $d_k$ to the nearest ones
    make $m k \log(d_{k+1} / d_k)$ standard exponential. Views of one object leave a far wider gap.
    """
    mean, scale = train.mean(0), train.std(0).clip(1e-3)
    train, test = (train - mean) / scale, (test - mean) / scale
    squares = np.square(test).sum(1)[:, None] + np.square(train).sum(1) - 2 * test @ train.T
    near = np.sort(squares, axis=1)[:, : min(max(len(train) // 20, 8), 256)].clip(1e-11)
    gaps = np.diff(np.log(near), axis=1) / 2
    spacings = gaps * np.arange(1, near.shape[1])
    typical = np.median(spacings[spacings > 1e-6]) / np.log(2) if spacings.max() > 1e-6 else 1.0
    close = np.mean(((spacings > 12 * typical) & (gaps > np.log(1.3))).any(1))
    equal = np.mean(near[:, 0] <= 1e-11)
    # Rounding makes equal values in one dimension.
    if close <= 0.1 and equal <= (0.02 if train.shape[1] > 1 else 0.6):
        return []
    return [
        f"At least {max(close, equal):.0%} of the held-out embeddings are duplicates or "
        "near-duplicates of training ones. That is natural for a discrete code, but if samples are "
        "repeated, as views of one object or frames of one video are, scores are too high: name "
        "the column that ties them with --group."
    ]
