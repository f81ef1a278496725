"""The tables of the numerical experiment: section 5.1, Table 5, Figure 10, and tests of them."""

from typing import Any

from blockid.data.numerical import PROCESSES
from blockid.experiments.tables import Job, Table, from_each
from blockid.papers.content_style.experiments.numerical import EXPERIMENT, NumericalConfig
from blockid.results.record import Record

__all__ = ["TABLES", "study_config"]

_CONTROLS = (
    "style",
    "style_from_content",
    "content",
    "untrained_content",
    "untrained_style",
    "code_from_content",
    "untrained_code_from_content",
)


# The studies of output size and leakage need many runs, so at `laptop` each is briefer still.
_BRIEF = {
    "hidden": (64, 64, 64, 64),
    "optimiser": "muon",
    "learning_rate": 2e-2,
    "steps": 1_200,
    "batch_size": 512,
    "temperature": 1.0,
    "fit_rows": 1_024,
    "test_rows": 4_096,
    "controls": False,
}


def study_config(profile: str, **changes: Any) -> NumericalConfig:
    """The recipe of Figure 10 and of the tests of appendix C.1."""
    return EXPERIMENT.configure(profile, **(_BRIEF if profile == "laptop" else {}) | changes)


def _seeds(profile: str, *, laptop: int, paper: int) -> range:
    return range({"smoke": 1, "laptop": laptop, "paper": paper}[profile])


def _four_processes(profile: str) -> list[Job]:
    return [
        Job(EXPERIMENT, EXPERIMENT.configure(profile, process=process, seed=seed), process)
        for seed in range(2 if profile == "smoke" else 3)
        for process in PROCESSES
    ]


def _output_sizes(profile: str) -> list[Job]:
    """Size 5 is the default, so other tables share those runs."""
    sizes = (1, None, 10) if profile == "smoke" else (1, 2, 3, 4, None, 6, 7, 8, 9, 10)
    return [
        Job(EXPERIMENT, study_config(profile, process=row, seed=seed, output_size=size), row)
        for seed in _seeds(profile, laptop=2, paper=3)
        for size in sizes
        for row in PROCESSES
    ]


def _sources_of_leakage(profile: str) -> list[Job]:
    """Switch on the Wishart covariances apart and together; then train the last for longer."""
    rows: dict[str, dict[str, Any]] = {
        "neither": {"process": "some-change"},
        "content only": {"process": "statistical", "dependent_blocks": ("content",)},
        "style only": {"process": "statistical", "dependent_blocks": ("style", "change")},
        "both": {"process": "statistical"},
        "both, 4× the steps": {"process": "statistical", "steps": 4 * study_config(profile).steps},
        # A Wishart draw has mean 5 I, so it makes the style larger as well as dependent.
        "neither, loud style": {"process": "some-change", "style_scale": 5**0.5},
    }
    return [
        Job(EXPERIMENT, study_config(profile, seed=seed, **changes), row)
        for seed in _seeds(profile, laptop=3, paper=5)
        for row, changes in rows.items()
        if seed == 0 or profile == "paper" or "steps" not in changes
    ]


def _thin_content(profile: str) -> list[Job]:
    """Independent latents throughout, with one content coordinate made ever smaller."""
    scales = (1.0, 0.01) if profile == "smoke" else (1.0, 0.1, 0.03, 0.01, 0.001)
    return [
        Job(EXPERIMENT, study_config(profile, seed=seed, last_content_scale=scale), f"{scale:g}")
        for seed in _seeds(profile, laptop=3, paper=3)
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


def _axes(record: Record) -> dict[str, float]:
    scores = record.details["content_axis_scores"]
    return {"worst": min(scores), "best": max(scores)}


def _blocks_at_size(record: Record) -> dict[str, float]:
    size = record.config["output_size"] or record.config["content_size"]
    return {f"{block}@{size}": score for block, score in _blocks(record).items()}


def _caveat(profile: str) -> str:
    if profile == "paper":
        return ""
    return "Reduced runs: a smaller encoder on whitened inputs, with fewer steps and pairs."


def _study_caveat(profile: str) -> str:
    if profile != "laptop":
        return _caveat(profile)
    return f"Brief runs of {_BRIEF['steps']:,} steps, shorter than those of our section 5.1 table."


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
        _study_caveat,
    ),
    Table(
        "content-style/numerical-controls",
        "Numerical data: what true content explains, an untrained encoder, the reverse regression",
        _four_processes,
        from_each(lambda record: {name: record.scores[name] for name in _CONTROLS}),
        _caveat,
    ),
    Table(
        "content-style/content-axes",
        "Numerical data: kernel ridge R² along the content's worst and best principal axes",
        _four_processes,
        from_each(_axes),
        _caveat,
    ),
    Table(
        "content-style/leakage-sources",
        "Numerical data: kernel ridge R² by the block that has statistical dependence",
        _sources_of_leakage,
        from_each(_blocks_and_worst_axis),
        _study_caveat,
    ),
    Table(
        "content-style/thin-content",
        "Numerical data: kernel ridge R² by the scale of one independent content coordinate",
        _thin_content,
        from_each(_thin_coordinate),
        _study_caveat,
    ),
]
