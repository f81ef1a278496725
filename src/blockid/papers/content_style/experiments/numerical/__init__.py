"""Section 5.1: contrastive learning on a mixture of Gaussian content and style."""

import copy

import torch

from blockid.evaluation import r2_scores
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.health import code_status
from blockid.papers.content_style.experiments.numerical.config import NumericalConfig
from blockid.papers.content_style.experiments.numerical.simulation import Simulation
from blockid.results.record import pack_arrays
from blockid.training.loop import Context
from blockid.training.seeding import make_generator

__all__ = ["EXPERIMENT", "NumericalConfig", "Simulation"]


def _compute(config: NumericalConfig, context: Context) -> Outcome:
    simulation = Simulation(config, context.device)
    untrained = copy.deepcopy(simulation.encoder)
    history = simulation.train(context)

    rows = config.fit_rows
    generator = make_generator(config.seed, "scoring", context.device)
    z = simulation.process.sample(rows + config.test_rows, generator)
    code = simulation.encode(z, simulation.encoder)
    status = code_status(code, history)
    if status == "diverged":
        return Outcome({}, history.curves, status=status)

    content, style = z.split([config.content_size, config.style_size], dim=1)
    initial = simulation.encode(z, untrained)
    regressions = {
        "content": (code, content, "kernel"),
        "style": (code, style, "kernel"),
        "content_linear": (code, content, "linear"),
        "style_linear": (code, style, "linear"),
    }
    if config.controls:
        regressions |= {
            "code_from_content": (content, code, "kernel"),
            "untrained_content": (initial, content, "kernel"),
            "untrained_style": (initial, style, "kernel"),
            "untrained_code_from_content": (content, initial, "kernel"),
        }
    by_coordinate = {
        name: r2_scores(x[:rows], y[:rows], x[rows:], y[rows:], method, device=context.device)
        for name, (x, y, method) in regressions.items()
    }
    by_coordinate["style_from_content"] = simulation.process.style_ceiling().cpu().numpy()
    # Correlated coordinates can all score near 1 while their thinnest combination is lost.
    root = simulation.process.factor[: config.content_size].cpu().double()
    axes, spreads, _ = torch.linalg.svd(root, full_matrices=False)
    along = content.cpu().double() @ axes
    details = {
        "by_coordinate": by_coordinate,
        "content_axis_spreads": spreads,
        "content_axis_scores": r2_scores(
            code[:rows], along[:rows], code[rows:], along[rows:], device=context.device
        ),
        "latent_covariance": simulation.process.covariance(),
        "change_covariance": simulation.process.change_factor @ simulation.process.change_factor.T,
        "code_variances": torch.linalg.eigvalsh(code.cpu().T.cov().reshape(code.shape[1], -1)),
    }
    files = {}
    if config.kept_rows:
        kept = slice(rows, rows + config.kept_rows)
        samples = {"latents": z, "observations": simulation.mixing(z), "codes": code}
        samples["untrained_codes"] = initial
        files["arrays.npz"] = pack_arrays(**{k: v[kept].cpu() for k, v in samples.items()})
    scores = {name: values.mean() for name, values in by_coordinate.items()}
    return Outcome(scores, history.curves, details, files, status)


_LAPTOP = {
    "condition_draws": 25_000,
    "condition_rank": 26,
    "hidden": (64, 64, 64, 64),
    "whiten": True,
    "steps": 3_000,
    "batch_size": 2_048,
    "optimiser": "muon",
    "learning_rate": 3e-2,
    "schedule": "cosine",
    "fit_rows": 2_048,
    "test_rows": 8_192,
}
_SMOKE = _LAPTOP | {
    "condition_draws": 100,
    "condition_rank": 5,
    "hidden": (32, 32),
    "steps": 30,
    "batch_size": 64,
    "fit_rows": 96,
    "test_rows": 96,
}

EXPERIMENT = Experiment(
    name="numerical",
    revision=1,
    config=NumericalConfig,
    profiles={"smoke": _SMOKE, "laptop": _LAPTOP, "paper": {}},
    compute=_compute,
    fingerprint={"process": "causal"},
)
