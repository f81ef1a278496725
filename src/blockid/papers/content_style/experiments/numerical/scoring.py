"""What a run of the numerical experiment records, for the paper's process or any other."""

from typing import Any

import torch
from torch import Tensor, nn

from blockid.data.numerical import LatentProcess
from blockid.evaluation import r2_scores
from blockid.experiments.base import Outcome
from blockid.experiments.health import code_status
from blockid.experiments.keep import Kept
from blockid.papers.content_style.experiments.numerical.simulation import Simulation
from blockid.results.record import pack_arrays
from blockid.training.loop import History

__all__ = ["numerical_outcome"]


def numerical_outcome(
    simulation: Simulation, untrained: nn.ModuleList, history: History
) -> Outcome:
    """Score every block from the code of every encoder.

    The first encoder's scores have plain names, and the second's start with ``view2_``.
    """
    config, process = simulation.config, simulation.process
    latents = simulation.test_latents()
    codes = [simulation.encode(z, view=view) for view, z in enumerate(latents)]
    statuses = {code_status(code, history) for code in codes}
    if "diverged" in statuses:
        return Outcome({}, history.curves, status="diverged")

    initial = [simulation.encode(z, untrained[view], view) for view, z in enumerate(latents)]
    by_coordinate: dict[str, Any] = {}
    for view, parts in enumerate(zip(latents, codes, initial, strict=True)):
        prefix = f"view{view + 1}_" if view else ""
        by_coordinate |= {prefix + k: v for k, v in _block_scores(simulation, *parts).items()}
    z, code = latents[0], codes[0]
    details: dict[str, Any] = {"by_coordinate": by_coordinate}
    if type(process) is LatentProcess:
        by_coordinate["style_from_content"] = process.style_ceiling().cpu().numpy()
        details |= _gaussian_details(simulation, process, z, code)
    details["code_variances"] = torch.linalg.eigvalsh(code.cpu().T.cov().reshape(code.shape[1], -1))
    files = {}
    if config.kept_rows:
        kept = slice(config.fit_rows, config.fit_rows + config.kept_rows)
        samples = {"latents": z, "observations": simulation.mixing(z).detach(), "codes": code}
        samples["untrained_codes"] = initial[0]
        files["arrays.npz"] = pack_arrays(**{k: v[kept].cpu() for k, v in samples.items()})
    scores = {name: values.mean() for name, values in by_coordinate.items()}
    status = min(statuses)  # collapsed before ok
    return Outcome(
        scores, history.curves, details, files, status, lambda: _kept(simulation, z, code)
    )


def _kept(simulation: Simulation, z: Tensor, code: Tensor) -> Kept:
    """Every view's whitening and encoder, and the first view's codes and latents."""
    blocks = [
        {f"{name}_{k}": z[:, column] for k, column in enumerate(columns)}
        for name, columns in simulation.process.blocks.items()
    ]
    model = nn.ModuleDict({"whitenings": simulation.whitenings, "encoders": simulation.encoders})
    factors = {name: values for block in blocks for name, values in block.items()}
    return Kept(model, {"code": code}, factors, {"content": list(blocks[0])})


def _block_scores(
    simulation: Simulation, z: Tensor, code: Tensor, initial: Tensor
) -> dict[str, Any]:
    blocks = {name: z[:, list(columns)] for name, columns in simulation.process.blocks.items()}
    (first, content), *others = blocks.items()
    regressions = {name: (code, block, "kernel") for name, block in blocks.items()}
    regressions |= {f"{name}_linear": (code, block, "linear") for name, block in blocks.items()}
    if simulation.config.controls:
        regressions[f"code_from_{first}"] = content, code, "kernel"
        regressions |= {f"untrained_{n}": (initial, block, "kernel") for n, block in blocks.items()}
        regressions[f"untrained_code_from_{first}"] = content, initial, "kernel"
    if type(simulation.process) is not LatentProcess:  # whose ceiling is known exactly
        regressions |= {f"{n}_from_{first}": (content, block, "kernel") for n, block in others}
    return {name: _probe(simulation, *regression) for name, regression in regressions.items()}


def _probe(simulation: Simulation, x: Tensor, y: Tensor, method: str = "kernel") -> Any:
    rows = simulation.config.fit_rows
    return r2_scores(x[:rows], y[:rows], x[rows:], y[rows:], method, device=simulation.device)


def _gaussian_details(
    simulation: Simulation, process: LatentProcess, z: Tensor, code: Tensor
) -> dict[str, Any]:
    axes, spreads = process.content_axes()
    along = z[:, : process.content_size].cpu().double() @ axes
    return {
        "content_axis_spreads": spreads,
        "content_axis_scores": _probe(simulation, code, along),
        "latent_covariance": process.covariance(),
        "change_covariance": process.change_factor @ process.change_factor.T,
    }
