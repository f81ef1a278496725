"""One whole training step of the numerical experiment at the paper's settings."""

import torch
from torch import nn

from benchmarks import harness
from benchmarks.info_nce import Loss, matmul_info_nce
from blockid.losses.reference import broadcast_info_nce
from blockid.models.mlp import mlp
from blockid.papers.content_style.experiments.numerical import EXPERIMENT, Simulation
from blockid.training.loop import Context

METHOD = """Seconds a step at the `paper` profile: 6,144 new pairs, the mixing, the seven-layer
encoder, InfoNCE, the backward pass and Adam. Ours is the experiment's own training call divided by
its steps, so it includes logging and, on a GPU, graph capture; there it multiplies in TF32. The
baselines are ordinary eager PyTorch loops in float32 with the same data and network, all on the
device, with no logging and no synchronisation. They differ in how they write the loss. On a CPU
our encoder multiplies through oneDNN, and one more baseline shares it, to differ only in loss."""


def plain_step_seconds(simulation: Simulation, encoder: nn.Module, loss: Loss, steps: int) -> float:
    """Time the loop that one would write straight from the appendix."""
    config, process, mixing = simulation.config, simulation.process, simulation.mixing
    optimiser = torch.optim.Adam(encoder.parameters(), config.learning_rate)

    def step() -> None:
        z = process.sample(config.batch_size)
        x, x_tilde = mixing(z), mixing(process.change_style(z))
        optimiser.zero_grad()
        loss(encoder(x), encoder(x_tilde)).backward()
        optimiser.step()

    return harness.measure(step, simulation.device, repeats=3, calls=steps)


def our_step_seconds(simulation: Simulation, steps: int) -> float:
    """Time the experiment's own training, after a short run that compiles the kernels."""
    device = simulation.device

    def train(count: int) -> None:
        simulation.config = simulation.config.replace(steps=count)
        if simulation.train(Context(device)).diverged:
            raise RuntimeError("training diverged and stopped early, so it cannot be timed")

    harness.timed(lambda: train(min(steps // 4, 5)), device)
    return harness.timed(lambda: train(steps), device)[0] / steps


def main() -> None:
    """Time the loops, one after another, on one generative model."""
    device = harness.parser(__doc__).parse_args().device
    report = harness.Report("numerical_step", "A training step on numerical data", METHOD, device)
    simulation = Simulation(EXPERIMENT.configure("paper"), device)
    plain_steps, our_steps, target = {"cpu": (1, 8, 5), "cuda": (30, 2_000, 10)}.get(
        device.type, (3, 40, None)
    )
    config = simulation.config
    plain = mlp(config.content_size + config.style_size, config.hidden, config.content_size)
    plain.to(device)
    broadcast = plain_step_seconds(simulation, plain, broadcast_info_nce, plain_steps)
    matmul = plain_step_seconds(simulation, plain, matmul_info_nce, plain_steps)
    ours = our_step_seconds(simulation, our_steps)
    report.compare("plain loop, broadcast loss", baseline=broadcast, ours=ours, target=target)
    report.compare("plain loop, matmul and cross-entropy", baseline=matmul, ours=ours)
    if device.type == "cpu":
        same = plain_step_seconds(simulation, simulation.encoder, broadcast_info_nce, plain_steps)
        report.compare("our encoder, broadcast loss", baseline=same, ours=ours, target=target)
    report.limit("all 300,000 steps, extrapolated", ours=ours * 300_000 / 60, unit="min")
    report.save()


if __name__ == "__main__":
    main()
