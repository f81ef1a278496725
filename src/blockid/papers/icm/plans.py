"""The runs behind the tables of the ICM paper. At ``smoke`` the glyphs replace every data set."""

from typing import Any

from blockid.experiments.tables import Job
from blockid.papers.icm.experiments import icm, pixels, vae
from blockid.papers.icm.experiments.settings import SHIFTS, sides

__all__ = [
    "BASELINES",
    "METHODS",
    "OWN_OBJECTIVE",
    "RETRAINED",
    "ablation_jobs",
    "cluster_jobs",
    "colour_jobs",
    "count_jobs",
    "frozen_jobs",
    "full_jobs",
    "search_jobs",
    "separation_jobs",
    "shift_jobs",
    "warm_start_jobs",
]

BASELINES = ("vae", "beta-vae", "ada-gvae")
METHODS = ("icm", *BASELINES)

#: The shifts for which every profile retrains the representation. ``paper`` does so for all.
RETRAINED = ("latent:thickness",)

DEVELOPMENT_SEED = 1000

#: Changes to ``laptop`` under which ICM learns from random weights, with the paper's four ``λ``.
#: They were chosen by purity on MNIST's validation images, with the development seed.
OWN_OBJECTIVE: dict[str, Any] = {
    "warm_steps": 0,
    "steps": 12_000,
    "hidden": 256,
    "initial_weights": "he",
    "learning_rate": 2e-3,
    "weight_decay": 1e-2,
    "critic_scale": 2,
    "critic_steps": 2,
    "critic_speed": 0.5,
}
_FOR_GLYPHS = {"steps": 3000, "hidden": 64}

_SEARCH_SHIFT = {"mnist": "thickness", "fashion-mnist": "darkness", "glyphs": "thickness"}


def _seeds(profile: str) -> range:
    return range(1 if profile == "smoke" else 3)


def _trimmed(profile: str, jobs: list[Job]) -> list[Job]:
    """At ``laptop`` the dearest runs, those on raw pixels or on Sprites, have a single seed."""

    def dear(job: Job) -> bool:
        return (
            job.experiment is pixels.EXPERIMENT or job.config.model_dump()["dataset"] == "sprites"
        )

    return [job for job in jobs if profile != "laptop" or job.config.seed == 0 or not dear(job)]


def _datasets(profile: str, *names: str) -> tuple[str, ...]:
    return ("glyphs",) if profile == "smoke" else names


def _job(profile: str, method: str, row: str | None = None, **changes: Any) -> Job:
    modules: dict[str, Any] = {"icm": icm, "pixels": pixels}
    experiment = modules.get(method, vae).EXPERIMENT
    if method in BASELINES:
        changes["method"] = method
    return Job(experiment, experiment.configure(profile, **changes), row or method)


def _restricted(profile: str, method: str, row: str, shift: str, **changes: Any) -> list[Job]:
    changes |= {"shifts": (shift,), "reference": profile}
    return [_job(profile, method, row, restrict=side, **changes) for side in sides(shift)]


def frozen_jobs(profile: str) -> list[Job]:
    """Every method, trained once on all the training images. ICM, the reference, comes first."""
    jobs = [
        _job(profile, method, dataset=dataset, seed=seed)
        for seed in _seeds(profile)
        for method in (*METHODS, "pixels")
        for dataset in _datasets(profile, "mnist", "fashion-mnist")
    ]
    return _trimmed(profile, jobs)


def full_jobs(profile: str) -> list[Job]:
    """One run of ICM on MNIST at ``paper``, which the ``laptop`` book shows too."""
    return [_job("smoke" if profile == "smoke" else "paper", "icm")]


def shift_jobs(profile: str, kind: str = "") -> list[Job]:
    """The runs for the ``latent`` or the ``pixel`` shifts, or by default for both."""
    jobs = [job for job in frozen_jobs(profile) if profile != "paper" or job.row == "pixels"]
    for seed in _seeds(profile):
        for dataset in _datasets(profile, "mnist", "fashion-mnist"):
            for shift in SHIFTS[dataset]:
                wanted = ":" in shift and shift.startswith(kind)
                if wanted and (profile == "paper" or shift in RETRAINED):
                    for method in METHODS:
                        jobs += _restricted(
                            profile, method, method, shift, dataset=dataset, seed=seed
                        )
    return sorted(jobs, key=lambda job: job.config.seed)


def colour_jobs(profile: str) -> list[Job]:
    """Appendix B.5, with greyscale baselines added. The glyphs have no colour to stand in with."""
    jobs = []
    for seed in _seeds(profile) if profile != "smoke" else ():
        sprites: dict[str, Any] = {"dataset": "sprites", "seed": seed}
        jobs += [_job(profile, method, **sprites) for method in METHODS]
        jobs += [_job(profile, m, f"{m} (grey)", greyscale=True, **sprites) for m in BASELINES]
        jobs.append(_job(profile, "pixels", **sprites))
    return _trimmed(profile, jobs)


def _own_objective(profile: str, row: str, dataset: str, **changes: Any) -> Job:
    """ICM from random weights. ``smoke`` is too short to learn that way, and keeps its recipe."""
    if profile == "laptop":
        changes = OWN_OBJECTIVE | (_FOR_GLYPHS if dataset == "glyphs" else {}) | changes
    return _job(profile, "icm", row, dataset=dataset, **changes)


def _objective_only(profile: str, dataset: str, seed: int, smoke_shifts: tuple[str, ...]) -> Job:
    """The row that a warm start is compared with, which even at ``smoke`` has none."""
    cold = {"warm_steps": 0, "shifts": smoke_shifts} if profile == "smoke" else {}
    return _own_objective(profile, "ICM objective only", dataset, seed=seed, **cold)


def cluster_jobs(profile: str) -> list[Job]:
    """ICM and k-means on every data set. At ``laptop``, Sprites has a warm start."""
    jobs = []
    for seed in _seeds(profile):
        for name in _datasets(profile, "mnist", "fashion-mnist", "sprites", "glyphs"):
            row = f"{name}: icm"
            if name != "sprites":
                jobs.append(_own_objective(profile, row, name, seed=seed))
            else:
                jobs += _trimmed(profile, [_job(profile, "icm", row, dataset=name, seed=seed)])
            jobs.append(
                _job(profile, "pixels", f"{name}: k-means", dataset=name, seed=seed, shifts=())
            )
    if profile == "laptop":  # the usual run is too short to learn the Sprites' colours
        longer = {"width": 16, "warm_steps": 2500, "steps": 500, "shifts": ()}
        jobs.append(_job(profile, "icm", "sprites: icm, longer", dataset="sprites", **longer))
    return sorted(jobs, key=lambda job: job.config.seed)


def warm_start_jobs(profile: str) -> list[Job]:
    """ICM's own objective, our warm start, and what the warm start's guesses give other methods.

    The two VAEs have the warm start's networks and steps. ``paper`` has no warm start.
    """
    (dataset,) = _datasets(profile, "mnist")
    shifts = tuple(shift for shift in SHIFTS[dataset] if shift.startswith("pixel:"))
    guesses = icm.EXPERIMENT.configure(profile).mechanisms
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        "both stages": ("icm", {}),
        "warm start only": ("icm", {"steps": 0}),
        "VAE with the guesses": ("vae", {"latent_size": 20, "clusters": guesses}),
        "VAE without them": ("vae", {"latent_size": 20}),
        "the guesses alone": ("pixels", {"clustering": "spectral"}),
    }
    jobs = []
    for seed in _seeds(profile):
        jobs.append(_objective_only(profile, dataset, seed, shifts))
        if profile != "paper":
            jobs += [
                _job(profile, method, row, seed=seed, shifts=shifts, **changes)
                for row, (method, changes) in variants.items()
            ]
    return jobs


def separation_jobs(profile: str) -> list[Job]:
    """ICM on the glyphs, whose factors are known, from random weights and after a warm start."""
    jobs = []
    for seed in _seeds(profile):
        jobs.append(_objective_only(profile, "glyphs", seed, ()))
        if profile != "paper":
            jobs.append(_job(profile, "icm", "both stages", dataset="glyphs", seed=seed, shifts=()))
    return jobs


def count_jobs(profile: str) -> list[Job]:
    """Appendix B.4: fewer and more mechanisms than the profile's, at one seed."""
    (dataset,) = _datasets(profile, "mnist")
    usual = icm.EXPERIMENT.configure(profile).mechanisms
    jobs = []
    for count in (2, usual) if profile == "smoke" else (5, 10, usual, 20):
        changes = {} if count == usual else {"mechanisms": count, "shifts": ()}
        jobs.append(_own_objective(profile, str(count), dataset, **changes))
    return jobs


def ablation_jobs(profile: str) -> list[Job]:
    """Appendix C.1, and a degenerate prior with as few mechanisms as the non-degenerate one."""
    variants: dict[str, dict[str, Any]] = {
        "degenerate": {},
        "non-degenerate": {"prior": "non-degenerate", "mechanisms": 3},
        "degenerate, K = 3": {"mechanisms": 3},
    }
    jobs = []
    for seed in _seeds(profile):
        for row, changes in variants.items():
            if profile == "paper":
                jobs += _restricted(profile, "icm", row, "style", seed=seed, **changes)
            else:
                changes = changes and {**changes, "shifts": ("style",), "reference": profile}
                jobs.append(_job(profile, "icm", row, seed=seed, **changes))
        jobs += [_job(profile, method, seed=seed) for method in ("vae", "pixels")]
    return _trimmed(profile, jobs)


def search_jobs(profile: str) -> list[Job]:
    """The paper's values of β at 20 dimensions, then its other sizes at the chosen β.

    All use the development seed, and are scored on validation images. At ``laptop`` they are
    shorter than the runs that they choose for.
    """
    betas, sizes = ((1, 2), (10,)) if profile == "smoke" else ((1, 2, 4, 8, 16), (10, 30, 50))
    jobs = []
    for dataset in _datasets(profile, "mnist", "fashion-mnist"):
        shared: dict[str, Any] = {"dataset": dataset, "seed": DEVELOPMENT_SEED}
        shared |= {"split": "validation", "shifts": (f"pixel:{_SEARCH_SHIFT[dataset]}",)}
        shared |= {"steps": 400} if profile == "laptop" else {}
        for method in BASELINES:
            chosen = vae.EXPERIMENT.configure(profile, dataset=dataset, method=method).beta
            tried = {"vae": betas[:1], "beta-vae": betas[1:], "ada-gvae": betas}[method]
            for beta, size in [*((b, 20) for b in tried), *((chosen, s) for s in sizes)]:
                row = f"{method}, β = {beta:g}, size {size}"
                jobs.append(_job(profile, method, row, beta=beta, latent_size=size, **shared))
    return jobs
