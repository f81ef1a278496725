"""Score any embeddings against known factors: what was kept, and what was discarded?

Data flow one way: ``readers`` → ``inputs`` → ``probes`` → ``readings`` and ``reverse`` →
``scoring`` → ``report``.
"""

from numbers import Integral
from typing import Any

from blockid.errors import UserError
from blockid.evaluation.audit.findings import BlockFinding, FactorFinding
from blockid.evaluation.audit.inputs import Names, prepare
from blockid.evaluation.audit.report import AuditReport

__all__ = ["AuditReport", "BlockFinding", "FactorFinding", "audit"]


def audit(
    embeddings: Any,
    factors: Any = None,
    content: Names = None,
    *,
    embedding: Names = None,
    categorical: Names = None,
    id: str | None = None,
    group: str | int | None = None,
    decimal: str | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> AuditReport:
    """Measure how well embeddings predict each known factor, on held-out rows.

    Args:
        embeddings: One row a sample: an array, a tensor, a DataFrame, a mapping of columns, or the
            path of an NPY, NPZ, safetensors, CSV, TSV, JSON Lines, word2vec, Parquet or xlsx file.
            ``FILE:NAME`` picks an array or a sheet. An array's columns are named 0, 1, 2, ...
        factors: The samples' known factors, in any of the same forms. Without them, the factors are
            the columns of ``embeddings`` that are not part of the embedding.
        content: The factors that the embedding should keep. The others then get the ceiling that
            dependence on them explains, and the report judges block-identification.
        embedding: The embedding's columns: names or shell patterns, such as ``"z*"``.
        categorical: Factors whose numbers stand for classes. Text is always categorical.
        id: A column of both inputs by which to pair rows, or ``"A=B"`` if its names differ. Rows
            without a partner are left out. Otherwise rows pair by position.
        group: A column that ties dependent rows, such as the views of one object. No group is
            both fitted on and scored, and intervals count groups, not rows.
        decimal: The decimal mark of text files, ``"."`` or ``","``, where it cannot be inferred.
        seed: Seed of the split and the shuffled baseline.
        device: Where the kernel probe runs.

    Raises:
        UserError: If an input is ambiguous, incomplete or too large.

    Example:
        >>> import numpy as np
        >>> size, hue = np.random.default_rng(0).normal(size=(2, 300))
        >>> report = audit(np.tanh(size), {"size": size, "hue": hue}, content=["size"])
        >>> report.to_frame()["verdict"].to_dict(), report.block.verdict
        ({'size': 'kept', 'hue': 'discarded'}, 'identified')
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise UserError(f"The seed must be a whole number from 0 upwards, not {seed!r}.")
    inputs = prepare(
        embeddings, factors, content, categorical, id, decimal, embedding=embedding, group=group
    )

    # Bad input is refused before torch loads.
    from blockid.evaluation.audit.scoring import score
    from blockid.evaluation.scores import float64_device

    return score(inputs, int(seed), float64_device(device))
