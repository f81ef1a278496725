"""The runs behind the tables of the ICM paper. At ``smoke`` the glyphs replace every data set."""

from typing import Any

from blockid.experiments.tables import Job
from blockid.papers.icm.data.labelled import TRAINING_IMAGES
from blockid.papers.icm.experiments import icm, pixels, vae
from blockid.papers.icm.experiments.settings import SHIFTS, sides
from blockid.papers.icm.training.recipe import EPOCHS

__all__ = [
    "BASELINES",
    "BASELINE_EPOCHS",
    "METHODS",
    "RETRAINED",
    "UNLABELLED",
    "WARM_START",
    "ablation_jobs",
    "cluster_jobs",
    "colour_jobs",
    "count_jobs",
    "frozen_jobs",
    "full_jobs",
    "full_shift_jobs",
    "greyscale_jobs",
    "length_jobs",
    "search_jobs",
    "separation_jobs",
    "shift_jobs",
    "size_jobs",
    "warm_start_jobs",
]

#: The baselines that, like ICM, see no labels. Our Ada-GVAE learns from pairs of one class.
UNLABELLED = ("vae", "beta-vae")
BASELINES = (*UNLABELLED, "ada-gvae")
METHODS = ("icm", *BASELINES)

#: The shifts for which every profile retrains the representation. ``paper`` does so for all.
RETRAINED = ("latent:thickness",)

DEVELOPMENT_SEED = 1000

#: Of the baselines that stand beside ICM's run at the paper's settings in the ``laptop`` book.
BASELINE_EPOCHS = 50

#: Changes to ``laptop`` for our variant: a warm start, and then a few steps of ICM's objective.
#: Its critic is fast and its generator slow, or the untrained critic would undo the warm start.
WARM_START: dict[str, Any] = {
    "warm_steps": 800,
    "steps": 250,
    "hidden": 128,
    "initial_weights": "paper",
    "learning_rate": 1e-4,
    "weight_decay": 2.5e-5,
    "critic_scale": 1,
    "critic_steps": 1,
    "critic_speed": 30.0,
}
_LIKE_WARM_START = {"steps": 800, "hidden": 128, "initial_weights": "paper", "learning_rate": 3e-3}

# The paper trains on |s| ≤ 1, which is 4/3 of the prior's spread. On real images our encoders' s
# has a spread of about 0.45, which would leave next to nothing outside that range.
_STYLE_RANGE = 0.6


def _seeds(profile: str) -> range:
    return range(1 if profile == "smoke" else 3)


def _trimmed(profile: str, jobs: list[Job]) -> list[Job]:
    """At ``laptop`` the dearest runs have fewer seeds: one on raw pixels, and two on Sprites."""

    def seeds(job: Job) -> int:
        if job.experiment is pixels.EXPERIMENT:
            return 1
        return 2 if job.config.model_dump()["dataset"] == "sprites" else 3

    return [job for job in jobs if profile != "laptop" or job.config.seed < seeds(job)]


def _datasets(profile: str, *names: str) -> tuple[str, ...]:
    return ("glyphs",) if profile == "smoke" else names


def _pixel_shifts(dataset: str) -> tuple[str, ...]:
    return tuple(shift for shift in SHIFTS[dataset] if shift.startswith("pixel:"))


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


def full_shift_jobs(profile: str) -> list[Job]:
    """That run, and baselines with the paper's networks. ``laptop`` cuts their epochs."""
    (full,) = full_jobs(profile)
    size = "smoke" if profile == "smoke" else "paper"
    share = _laptop(profile, **_steps("paper", "vae", BASELINE_EPOCHS / EPOCHS))
    betas = {m: _laptop(profile, beta=vae.CHOSEN["mnist", m][0]) for m in BASELINES}
    return [full, *(_job(size, method, **share, **betas[method]) for method in BASELINES)]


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


def greyscale_jobs(profile: str) -> list[Job]:
    """Appendix B.1: Sprites with and without the second encoder. The glyphs have no colour."""
    rows: dict[str, dict[str, Any]] = {
        "two encoders": {},
        "colour encoder only": {"grey_encoder": False, "shifts": ()},
    }
    jobs = [
        _job(profile, "icm", row, dataset="sprites", seed=seed, **changes)
        for seed in (_seeds(profile) if profile != "smoke" else ())
        for row, changes in rows.items()
    ]
    return _trimmed(profile, jobs)


def _laptop(profile: str, **changes: Any) -> dict[str, Any]:
    """Changes that only ``laptop`` makes."""
    return changes if profile == "laptop" else {}


def _objective_only(profile: str, dataset: str, seed: int, smoke_shifts: tuple[str, ...]) -> Job:
    """The row that a warm start is compared with, which even at ``smoke`` has none."""
    cold = {"warm_steps": 0, "shifts": smoke_shifts} if profile == "smoke" else {}
    return _job(profile, "icm", "ICM objective only", dataset=dataset, seed=seed, **cold)


def cluster_jobs(profile: str) -> list[Job]:
    """ICM and k-means on every data set."""
    jobs = []
    for seed in _seeds(profile):
        for name in _datasets(profile, "mnist", "fashion-mnist", "sprites", "glyphs"):
            jobs += _trimmed(
                profile, [_job(profile, "icm", f"{name}: icm", dataset=name, seed=seed)]
            )
            jobs.append(
                _job(profile, "pixels", f"{name}: k-means", dataset=name, seed=seed, shifts=())
            )
    return sorted(jobs, key=lambda job: job.config.seed)


def warm_start_jobs(profile: str) -> list[Job]:
    """ICM's own objective, our warm start, and what the warm start's guesses give other methods.

    The two VAEs have the warm start's networks and steps. ``paper`` has no warm start.
    """
    (dataset,) = _datasets(profile, "mnist")
    shifts = _pixel_shifts(dataset)
    guesses = icm.EXPERIMENT.configure(profile).mechanisms
    warm = _laptop(profile, **WARM_START)
    alike = _laptop(profile, **_LIKE_WARM_START) | {"latent_size": 20}
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        "both stages": ("icm", warm),
        "warm start only": ("icm", warm | {"steps": 0}),
        "VAE with the guesses": ("vae", alike | {"clusters": guesses}),
        "VAE without them": ("vae", alike),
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
    warm = _laptop(profile, **WARM_START | {"hidden": 64}) | {"shifts": ()}
    jobs = []
    for seed in _seeds(profile):
        jobs.append(_objective_only(profile, "glyphs", seed, ()))
        if profile != "paper":
            jobs.append(_job(profile, "icm", "both stages", dataset="glyphs", seed=seed, **warm))
    return jobs


def count_jobs(profile: str) -> list[Job]:
    """Appendix B.4: fewer and more mechanisms than the profile's, at two seeds."""
    usual = icm.EXPERIMENT.configure(profile).mechanisms
    jobs = []
    for seed in _seeds(profile)[:2]:
        for count in (2, usual) if profile == "smoke" else (5, 10, usual, 20):
            changes = {} if count == usual else {"mechanisms": count, "shifts": ()}
            jobs.append(_job(profile, "icm", str(count), seed=seed, **changes))
    return jobs


def _steps(profile: str, method: str, share: float) -> dict[str, Any]:
    """The setting under which a method's default run takes a share of its usual steps."""
    config: Any = _job(profile, method).config
    images = config.train_size or TRAINING_IMAGES[config.dataset]
    return {"steps": round(share * config.step_count(images))}


def ablation_jobs(profile: str) -> list[Job]:
    """Appendix C.1, and a degenerate prior with as few mechanisms as the non-degenerate one.

    At ``laptop`` every row trains for a third of the usual steps.
    """
    variants: dict[str, dict[str, Any]] = {
        "degenerate": {},
        "non-degenerate": {"prior": "non-degenerate", "mechanisms": 3},
        "degenerate, K = 3": {"mechanisms": 3},
    }
    style = {
        "shifts": ("style",),
        "reference": profile,
        **_laptop(profile, style_range=_STYLE_RANGE),
    }
    short = {m: style | _laptop(profile, **_steps(profile, m, 1 / 3)) for m in ("icm", "vae")}
    baselines = {"vae": short["vae"], "pixels": style} if profile != "paper" else {}
    jobs = []
    for seed in _seeds(profile):
        for row, changes in variants.items():
            if profile == "paper":
                jobs += _restricted(profile, "icm", row, "style", seed=seed, **changes)
            else:
                jobs.append(_job(profile, "icm", row, seed=seed, **short["icm"], **changes))
        jobs += [_job(profile, m, seed=seed, **baselines.get(m, {})) for m in ("vae", "pixels")]
    return jobs


def _development(profile: str, method: str, row: str, dataset: str, **changes: Any) -> Job:
    """A run on the development seed, scored on validation images under the pixel shifts."""
    changes |= {"seed": DEVELOPMENT_SEED, "split": "validation", "shifts": _pixel_shifts(dataset)}
    return _job(profile, method, row, dataset=dataset, **changes)


def search_jobs(profile: str) -> list[Job]:
    """The paper's values of β at 20 dimensions, then its other sizes at the chosen β.

    At ``laptop`` they take a quarter of the steps of the runs that they choose for.
    """
    betas, sizes = ((1, 2), (10,)) if profile == "smoke" else ((1, 2, 4, 8, 16), (10, 30, 50))
    short = _laptop(profile, **_steps(profile, "vae", 1 / 4))
    jobs = []
    for dataset in _datasets(profile, "mnist", "fashion-mnist"):
        for method in BASELINES:
            chosen = vae.EXPERIMENT.configure(profile, dataset=dataset, method=method).beta
            tried = {"vae": betas[:1], "beta-vae": betas[1:], "ada-gvae": betas}[method]
            for beta, size in [*((b, 20) for b in tried), *((chosen, s) for s in sizes)]:
                row = f"{method}, β = {beta:g}, size {size}"
                changes = short | {"beta": beta, "latent_size": size}
                jobs.append(_development(profile, method, row, dataset, **changes))
    return jobs


def size_jobs(profile: str) -> list[Job]:
    """The search's runs at each chosen β, and again with a second seed that chooses nothing."""

    def at_chosen_beta(config: Any) -> bool:
        used = vae.EXPERIMENT.configure(profile, dataset=config.dataset, method=config.method)
        return bool(config.beta == used.beta)

    return [
        job._replace(config=job.config.replace(seed=DEVELOPMENT_SEED + seed))
        for seed in _seeds(profile)[:2]
        for job in search_jobs(profile)
        if at_chosen_beta(job.config)
    ]


def length_jobs(profile: str) -> list[Job]:
    """Whether the baselines have stopped improving: each on MNIST, for fewer steps and for more."""
    (dataset,) = _datasets(profile, "mnist")
    return [
        _development(profile, method, method, dataset, **_steps(profile, method, share))
        for method in BASELINES
        for share in (1 / 4, 1, 2)
    ]
