"""Time to a given cluster purity on MNIST: our warm start against the paper's recipe."""

import time
from contextlib import suppress

import torch

from benchmarks.harness import Report, measure, parser, timed
from blockid.papers.icm.data.labelled import load_labelled
from blockid.papers.icm.evaluation.clusters import cluster_scores
from blockid.papers.icm.experiments import icm, vae
from blockid.papers.icm.experiments.environments import encode_all
from blockid.papers.icm.losses.icm import autograd_input_gradient, gradient_penalty
from blockid.papers.icm.models.vae import VAE
from blockid.papers.icm.plans import WARM_START
from blockid.papers.icm.training.icm import ICMTrainer
from blockid.papers.icm.training.pseudo_labels import spectral_clusters
from blockid.papers.icm.training.recipe import as_float
from blockid.papers.icm.training.vae import VAETrainer
from blockid.papers.icm.training.warm_start import WarmStart
from blockid.training.device import autocast
from blockid.training.loop import Context, Loop

SEED = 1000
PROBE_EVERY = 10
RUN_MINUTES = 40
METHOD = """Each recipe trains on MNIST until purity on 2,000 validation images reaches
{purity:g}, or for {limit:g} s. Ours is the warm start, which the paper lacks; its time includes its
spectral clustering. Scoring is not timed. The cost of a laptop run, which has no warm start, is
that of a few timed steps, multiplied up, and leaves out the trees."""


class FinishedError(Exception):
    """Ends a loop early."""


def time_to_purity(
    config: icm.ICMConfig, purity: float, limit: float, device: torch.device
) -> tuple[float, float]:
    """The seconds of training until the purity or the limit is reached, and the best purity."""
    data = load_labelled("mnist", config.train_size)
    model, critic = icm.build(config, data, device)
    images = torch.from_numpy(data.images[data.train]).to(device)
    held_out, labels = data.images[data.validation][:2000], data.labels[data.validation][:2000]
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    seconds, best, resumed = 0.0, 0.0, clock()

    def probe() -> dict[str, float]:
        nonlocal seconds, best, resumed
        seconds += clock() - resumed
        logits = encode_all(lambda x: model.encode(x).mechanism, held_out, device)
        best = max(best, cluster_scores(logits.argmax(axis=1), labels)["purity"])
        if best >= purity or seconds >= limit:
            raise FinishedError
        resumed = clock()
        return {}

    def train() -> None:
        with suppress(FinishedError):
            if config.warm_steps:
                seen = images[: config.warm_images]
                guesses = spectral_clusters((seen / 255).cpu().numpy(), config.mechanisms, SEED)
                loop = Loop(config.warm_steps, SEED, Context(device))
                start = WarmStart(model, seen, torch.from_numpy(guesses).to(device), config, loop)
                loop.run(start.step, {}, probe=probe, probes=loop.steps // PROBE_EVERY)
            loop = Loop(config.step_count(len(images)), SEED, Context(device))
            ICMTrainer(model, critic, images, config, loop).run(probe, loop.steps // PROBE_EVERY)

    timed(train, device)
    return seconds, best


def add_run_costs(report: Report, dataset: str) -> None:
    """Core-minutes of training for a laptop run of ICM, and of its dearest baseline."""
    cpu = torch.device("cpu")
    config = icm.EXPERIMENT.configure("laptop", dataset=dataset)
    data = load_labelled(dataset, 1000)
    images, labels = torch.from_numpy(data.images[:1000]), torch.from_numpy(data.labels[:1000])
    model, critic = icm.build(config, data, cpu)
    loop = Loop(1, SEED, Context(cpu))
    step = measure(ICMTrainer(model, critic, images, config, loop).step)
    minutes = config.step_count(0) * step / 60
    report.limit(f"ICM run, {dataset}", ours=minutes, unit="core-minutes", at_most=RUN_MINUTES)

    other = vae.EXPERIMENT.configure("laptop", dataset=dataset, method="ada-gvae")
    baseline = VAE(other.latent_size, data.shape, other.width, other.hidden)
    baseline.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    step = measure(VAETrainer(baseline, images, labels, other, loop).step)
    minutes = other.step_count(0) * step / 60
    report.limit(f"Ada-GVAE run, {dataset}", ours=minutes, unit="core-minutes", at_most=RUN_MINUTES)


def add_penalty(report: Report, device: torch.device) -> None:
    """The gradient penalty of the paper's critic, by double backward and written out."""
    data = load_labelled("mnist")
    _, critic = icm.build(icm.EXPERIMENT.configure("paper"), data, device)
    images = as_float(torch.from_numpy(data.images[:64]).to(device))

    def penalty(plain: bool) -> None:
        with autocast(device):
            slope = (
                autograd_input_gradient(critic, images) if plain else critic.input_gradient(images)
            )
        torch.autograd.backward(gradient_penalty(slope))

    report.compare(
        "gradient penalty, forward and backward",
        baseline=measure(lambda: penalty(plain=True), device),
        ours=measure(lambda: penalty(plain=False), device),
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--purity", type=float, default=0.8)
    arguments.add_argument("--limit", type=float, default=60.0, help="seconds for each recipe")
    args = arguments.parse_args()
    method = METHOD.format(purity=args.purity, limit=args.limit)
    report = Report("icm", "ICM: time to a given purity", method, args.device)
    add_penalty(report, args.device)
    warm = icm.EXPERIMENT.configure("laptop", seed=SEED, **WARM_START)
    paper = icm.EXPERIMENT.configure("paper", seed=SEED)
    ours, our_best = time_to_purity(warm, args.purity, args.limit, args.device)
    theirs, their_best = time_to_purity(paper, args.purity, args.limit, args.device)
    case = f"time to purity {args.purity:g}"
    if their_best < args.purity:
        case += " (the paper's recipe was stopped short of it, so the ratio is a lower bound)"
    report.compare(case, baseline=theirs, ours=ours, target=3)
    report.limit("purity when stopped", baseline=their_best, ours=our_best, at_least=args.purity)
    if args.device.type == "cpu":
        for dataset in ("mnist", "sprites"):
            add_run_costs(report, dataset)
    report.save()


if __name__ == "__main__":
    main()
