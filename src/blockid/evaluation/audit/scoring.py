"""Run the probes of an audit and score their predictions."""

from dataclasses import replace

import numpy as np
import torch
from scipy.stats import binomtest

from blockid.evaluation.audit import findings
from blockid.evaluation.audit.columns import Factor, is_constant
from blockid.evaluation.audit.findings import BlockFinding, FactorFinding
from blockid.evaluation.audit.inputs import Embedding, Inputs
from blockid.evaluation.audit.page import Predictions
from blockid.evaluation.audit.probes import MOST_DIMENSIONS, Probes, Split
from blockid.evaluation.audit.report import AuditReport
from blockid.evaluation.audit.sheet import Array, quoted

__all__ = ["score"]

# Each probe gets a 97.5% interval, so that the interval of the better one covers 95%.
_CONFIDENCE = 0.975
_RESAMPLES = 1000
_REVERSE_DIMENSIONS = 256
_PLOTTED_ROWS = 300


def _split(inputs: Inputs, rng: np.random.Generator) -> Split:
    """Shuffle from an order that the factors fix, with ties broken by the embedding.

    So neither the order of a file's rows and columns nor its units matter, and two embeddings of
    the same samples are scored on the same rows.
    """
    sheet, everything = inputs.embedding.sheet, np.arange(len(inputs.embedding.sheet))
    factors = [factor for factor in inputs.factors if not factor.undefined]
    real = [_standardised(factor.values, everything) for factor in factors if not factor.classes]
    keys = [sheet.columns[j] for j in inputs.embedding.dimensions[:8]]
    keys += [factor.values for factor in factors if factor.classes]
    keys += [np.sum(real, axis=0)] if real else []
    return Split.of(rng.permutation(np.lexsort([everything, *keys])))


def _standardised(values: Array, train: Array) -> Array:
    values = values / np.abs(values).max()  # squares must not overflow, whatever the unit
    return np.asarray((values - values[train].mean()) / (values[train].std() or 1.0))


def _as_columns(factor: Factor, values: Array) -> Array:
    return np.eye(len(factor.classes))[values] if factor.classes else values[:, None]


def _predict(probes: Probes, factors: list[Factor]) -> list[tuple[Array, Array]]:
    """Each factor's linear and kernel predictions for the held-out rows."""
    if not factors:
        return []
    sample = probes.split.sample
    real = [factor.values for factor in factors if not factor.classes]
    linear = iter(probes.linear(np.column_stack(real)).T if real else ())
    kernel = probes.kernel([_as_columns(factor, factor.values[sample]) for factor in factors])
    return [
        (probes.logistic(factor.values[sample]), block.argmax(1))
        if factor.classes
        else (next(linear), block[:, 0])
        for factor, block in zip(factors, kernel, strict=True)
    ]


def _score(factor: Factor, truth: Array, predicted: Array) -> float:
    if factor.classes:
        return float(np.mean(truth == predicted))
    return float(1 - np.square(truth - predicted).mean() / max(truth.var(), 1e-12))


def _interval(factor: Factor, truth: Array, predicted: Array, seed: int) -> tuple[float, float]:
    """Wilson's interval for an accuracy; a percentile bootstrap for $R^2$."""
    if factor.classes:
        test = binomtest(int(np.sum(truth == predicted)), len(truth))
        lower, upper = test.proportion_ci(_CONFIDENCE, method="wilson")
    else:
        rng = np.random.default_rng(seed)
        draws = (rng.integers(len(truth), size=len(truth)) for _ in range(_RESAMPLES))
        scores = [_score(factor, truth[rows], predicted[rows]) for rows in draws]
        lower, upper = np.quantile(scores, [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2])
    return float(lower), float(upper)


def _best(factor: Factor, test: Array, predictions: tuple[Array, Array]) -> float:
    return max(_score(factor, factor.values[test], predicted) for predicted in predictions)


def _finding(
    factor: Factor, test: Array, predictions: tuple[Array, Array], seed: int
) -> FactorFinding:
    truth = factor.values[test]
    linear, kernel = (_score(factor, truth, predicted) for predicted in predictions)
    lower, upper = np.max([_interval(factor, truth, p, seed) for p in predictions], 0).tolist()
    chance = float(np.bincount(truth).max() / len(truth)) if factor.classes else 0.0
    best = max(linear, kernel)
    verdict = findings.judge_factor(best, lower, chance)
    if len(test) < findings.LEAST_TEST_ROWS:
        verdict = "undefined"
    reason = "too few rows are held out to tell" if verdict == "undefined" else None
    return FactorFinding(
        factor.kind, verdict, best, (lower, upper), linear, kernel, chance, reason=reason
    )


def _reverse(probes: Probes, embedding: Embedding, rng: np.random.Generator) -> float:
    """Mean held-out $R^2$ of the embedding's dimensions given the content."""
    chosen = np.sort(rng.permutation(len(embedding.dimensions))[:_REVERSE_DIMENSIONS])
    part = replace(
        embedding,
        dimensions=[embedding.dimensions[k] for k in chosen],
        centre=embedding.centre[chosen],
        radius=embedding.radius[chosen],
    )
    sample, test = part.take(probes.split.sample), part.take(probes.split.test)
    variance = np.concatenate([sample, test]).var(0).clip(1e-18)
    (predicted,) = probes.kernel([sample / np.sqrt(variance)])
    truth = test / np.sqrt(variance)
    return float(1 - np.square(truth - predicted).mean() / max(truth.var(0).mean(), 1e-12))


def _warnings(inputs: Inputs, split: Split) -> list[str]:
    embedding, warnings = inputs.embedding, []
    if min(len(embedding.dimensions), len(split.train)) > MOST_DIMENSIONS:
        warnings.append(
            f"The probes see {MOST_DIMENSIONS:,} directions of the {inputs.width:,} dimensions, "
            "so scores may be too low."
        )
    seen = {row.tobytes() for row in embedding.take(split.train[:1000])}
    repeats = np.mean([row.tobytes() in seen for row in embedding.take(split.test[:1000])])
    if embedding.dimensions and repeats > 0.02:
        warnings.append(
            f"At least {repeats:.0%} of the held-out embeddings equal a training one. That is "
            "natural for a discrete code, but if samples are repeated, scores are too high."
        )
    return warnings


def _with_ceiling(finding: FactorFinding, ceiling: float) -> FactorFinding:
    assert finding.score is not None and finding.interval is not None and finding.chance is not None
    leaks = findings.leaks(finding.score, finding.interval[0], max(ceiling, finding.chance))
    return replace(finding, ceiling=ceiling, leaks=leaks)


def _against_content(
    inputs: Inputs,
    factors: list[Factor],
    found: dict[str, FactorFinding],
    split: Split,
    rng: np.random.Generator,
    device: torch.device,
) -> BlockFinding:
    """Add roles and ceilings to ``found``, and judge the block."""
    for name, finding in found.items():
        found[name] = replace(finding, role="content" if name in inputs.content else "style")
    content = [factor for factor in factors if factor.name in inputs.content]
    style = [factor for factor in factors if factor.name not in inputs.content]
    if not content:
        return findings.judge_block(found, inputs.content, None)

    def take(rows: Array) -> Array:
        return np.hstack([_as_columns(factor, factor.values[rows]) for factor in content])

    probes = Probes(take, split, device)
    for factor, predicted in zip(style, _predict(probes, style), strict=True):
        found[factor.name] = _with_ceiling(found[factor.name], _best(factor, split.test, predicted))
    reverse = _reverse(probes, inputs.embedding, rng) if inputs.embedding.dimensions else None
    return findings.judge_block(found, inputs.content, reverse)


def score(inputs: Inputs, seed: int, device: torch.device) -> AuditReport:
    """Score every factor, its shuffled copy and, given content factors, the block."""
    rng = np.random.default_rng(seed)
    split = _split(inputs, rng)
    test, warnings = split.test, [*inputs.warnings, *_warnings(inputs, split)]
    found, factors = {}, []
    for factor in inputs.factors:
        reason = factor.undefined
        if not reason and is_constant(factor.values[test]):
            reason = "it hardly ever varies, and is constant on the held-out rows"
            warnings.append(f"{quoted(factor.name)} is undefined: {reason}.")
        found[factor.name] = FactorFinding(factor.kind, "undefined", reason=reason)
        if not reason:
            scaled = factor.values if factor.classes else _standardised(factor.values, split.train)
            factors.append(replace(factor, values=scaled))

    order = np.concatenate([test, split.train])
    shuffle = rng.permutation(order)[np.argsort(order)]
    shuffled = [replace(factor, values=factor.values[shuffle]) for factor in factors]
    predictions = _predict(Probes(inputs.embedding.take, split, device), factors + shuffled)
    plots = {}
    for k, factor in enumerate(factors):
        finding = _finding(factor, test, predictions[k], seed)
        control = _best(shuffled[k], test, predictions[len(factors) + k])
        found[factor.name] = replace(finding, shuffled=control)
        shown = slice(None if factor.classes else _PLOTTED_ROWS)
        best = predictions[k][finding.score != finding.linear]
        plots[factor.name] = Predictions(factor.values[test][shown], best[shown], factor.classes)

    block = _against_content(inputs, factors, found, split, rng, device) if inputs.content else None
    return AuditReport(
        len(order), inputs.width, len(test), seed, inputs.sources, found, block, warnings, plots
    )
