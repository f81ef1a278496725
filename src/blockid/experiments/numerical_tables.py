"""The tables of the numerical experiment: section 5.1, Table 5, Figure 10, and tests of them."""

from typing import Any

from blockid.data.numerical import PROCESSES
from blockid.experiments.numerical import EXPERIMENT
from blockid.experiments.tables import Job, Table, from_each
from blockid.results.record import Record

__all__ = ["TABLES"]

_CONTROLS = (
    "style",
    "style_from_content",
    "content",
    "untrained_content",
    "untrained_style",
    "code_from_content",
    "untrained_code_from_content",
)


def _job(profile: str, process: str, **changes: Any) -> Job:
    return Job(EXPERIMENT, EXPERIMENT.configure(profile, process=process, **changes), process)


def _four_processes(profile: str) -> list[Job]:
    seeds = range(2 if profile == "smoke" else 3)
    return [_job(profile, process, seed=seed) for seed in seeds for process in PROCESSES]


def _output_sizes(profile: str) -> list[Job]:
    """Size 5 is the default, so those runs are the ones of section 5.1."""
    sizes = (1, None, 10) if profile == "smoke" else (1, 2, 3, 4, None, 6, 7, 8, 9, 10)
    return [
        _job(profile, process, seed=seed, output_size=size)
        for seed in range(1 if profile == "smoke" else 3)
        for size in sizes
        for process in PROCESSES
    ]


def _sources_of_leakage(profile: str) -> list[Job]:
    """Switch on the Wishart covariances apart and together; then train the last for longer."""
    longer = 4 * EXPERIMENT.configure(profile).steps
    rows: dict[str, dict[str, Any]] = {
        "neither": {"process": "some-change"},
        "content only": {"dependent_blocks": ("content",)},
        "style only": {"dependent_blocks": ("style", "change")},
        "both": {},
        "both, 4× the steps": {"steps": longer},
    }
    return [
        _job(profile, **{"process": "statistical", "seed": seed, **changes})._replace(row=row)
        for seed in range(1 if profile == "smoke" else 5)
        for row, changes in rows.items()
    ]


def _thin_content(profile: str) -> list[Job]:
    """Independent latents throughout, with one content coordinate made ever smaller."""
    scales = (1.0, 0.01) if profile == "smoke" else (1.0, 0.1, 0.03, 0.01, 0.001)
    return [
        _job(profile, "some-change", seed=seed, last_content_scale=scale)._replace(row=f"{scale:g}")
        for seed in range(1 if profile == "smoke" else 3)
        for scale in scales
    ]


def _thin_coordinate(record: Record) -> dict[str, float]:
    *others, thin = record.details["by_coordinate"]["content"]
    return {
        "thin_content": thin,
        "other_content": sum(others) / len(others),
        "style": record.scores["style"],
    }


def _blocks(record: Record, suffix: str = "") -> dict[str, float]:
    return {block: record.scores[block + suffix] for block in ("content", "style")}


def _blocks_and_worst_axis(record: Record) -> dict[str, float]:
    return _blocks(record) | {"worst_content_axis": min(record.details["content_axis_scores"])}


def _blocks_at_size(record: Record) -> dict[str, float]:
    size = record.config["output_size"] or record.config["content_size"]
    return {f"{block}@{size}": score for block, score in _blocks(record).items()}


def _caveat(profile: str) -> str:
    if profile == "paper":
        return ""
    return "Reduced runs: a smaller encoder on whitened inputs, with fewer steps and pairs."


TABLES = [
    Table(
        "content-style/section-5.1",
        "Numerical data: kernel ridge R² of content and style from the code",
        _four_processes,
        from_each(_blocks),
        _caveat,
    ),
    Table(
        "content-style/table-5",
        "Numerical data: linear R² of content and style from the code",
        _four_processes,
        from_each(lambda record: _blocks(record, "_linear")),
        _caveat,
    ),
    Table(
        "content-style/figure-10",
        "Numerical data: kernel ridge R² for each size of the code",
        _output_sizes,
        from_each(_blocks_at_size),
        _caveat,
    ),
    Table(
        "content-style/numerical-controls",
        "Numerical data: what true content explains, an untrained encoder, the reverse regression",
        _four_processes,
        from_each(lambda record: {name: record.scores[name] for name in _CONTROLS}),
        _caveat,
    ),
    Table(
        "content-style/leakage-sources",
        "Numerical data: kernel ridge R² by the block that has statistical dependence",
        _sources_of_leakage,
        from_each(_blocks_and_worst_axis),
        _caveat,
    ),
    Table(
        "content-style/thin-content",
        "Numerical data: kernel ridge R² by the scale of one independent content coordinate",
        _thin_content,
        from_each(_thin_coordinate),
        _caveat,
    ),
]
