"""One training step on images, against a plain loop with a DataLoader."""

import itertools
import os

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision.transforms import v2

from benchmarks import harness
from benchmarks.augmentation import torchvision_transform
from blockid.data.images import ImageSet
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.images.config import ImageConfig
from blockid.papers.content_style.images.learner import Learner, build_network
from blockid.training.loop import Context

METHOD = """SimCLR on small crops with colour distortion, from rendered images held in memory. Ours
is the experiment's own training call divided by its steps, in bfloat16 where the hardware has it,
with logging, graph capture on a GPU, and at `laptop` Muon and the guide head too. The baseline
trains the same encoder with Adam in float32, fed by a DataLoader that applies torchvision's
transforms to each Pillow image. On a CPU both use one core, and the `paper` batch is cut to 8
pairs. On a GPU the loader has a worker for each spare core, and a second baseline repeats one batch
that is already on the device, so that it pays nothing for its data."""


class Pairs(Dataset):
    """Two augmented views of each image."""

    def __init__(self, images: ImageSet, config: ImageConfig) -> None:
        self.pictures = [v2.functional.to_pil_image(images[row][0]) for row in range(len(images))]
        size = config.view_size or config.image_size
        self.transform = torchvision_transform(images, config.views, size, pillow=True)

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor]:
        return self.transform(self.pictures[row]), self.transform(self.pictures[row])


def plain_seconds(
    config: ImageConfig, images: ImageSet, device: torch.device, loading: bool = True
) -> float:
    """Seconds a step of the loop that one would write straight from the appendix."""
    on_cpu, pairs = device.type == "cpu", Pairs(images, config)
    workers = 0 if on_cpu or not loading else max(1, (os.cpu_count() or 2) - 2)
    # One batch ahead for each worker, and whole rounds of them, so that no backlog is timed.
    loader = DataLoader(
        pairs,
        config.batch_size,
        sampler=RandomSampler(pairs, replacement=True, num_samples=10**7),
        num_workers=workers,
        prefetch_factor=1 if workers else None,
        pin_memory=device.type == "cuda",
    )
    batches = iter(loader)
    if not loading:
        batches = itertools.repeat([views.to(device) for views in next(batches)])
    encoder = build_network(config, config.output_size).to(device)
    optimiser = torch.optim.Adam(encoder.parameters(), 1e-4)
    itself = torch.eye(2 * config.batch_size, dtype=torch.bool, device=device)
    partners = torch.arange(2 * config.batch_size, device=device).roll(config.batch_size)

    def step() -> None:
        views = torch.cat([half.to(device, non_blocking=True) for half in next(batches)])
        codes = normalize(encoder(views).output)
        loss = cross_entropy((codes @ codes.T).masked_fill(itself, -torch.inf), partners)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    steps = 3 if on_cpu else max(workers, 8)
    return harness.measure(step, device, repeats=1, warmup=1 + workers, calls=steps)


def our_seconds(config: ImageConfig, images: ImageSet, device: torch.device, steps: int) -> float:
    """Seconds a step of the experiment's own training, after a short run that compiles kernels."""
    warm_up, timed = (Learner(config.replace(steps=n), images, device) for n in (2, steps))
    harness.timed(lambda: warm_up.train(Context(device)), device)
    return harness.timed(lambda: timed.train(Context(device)), device)[0] / steps


def main() -> None:
    """Time both profiles."""
    device = harness.parser(__doc__).parse_args().device
    on_cpu = device.type == "cpu"
    report = harness.Report("image_step", "A training step on images", METHOD, device)
    cases = {"laptop": (40, 3), "paper": (3, None)}
    if not on_cpu:
        cases = {"laptop": (1_000, None), "paper": (100, 2)}
    for profile, (steps, target) in cases.items():
        config = EXPERIMENT.configure(profile, source="rendered", views="da:crop-small+colour")
        if on_cpu and profile == "paper":
            config = config.replace(batch_size=8)
        images = config.load("train", 256)
        ours = our_seconds(config, images, device, steps)
        case = f"{profile}, {config.batch_size} pairs"
        baseline = plain_seconds(config, images, device)
        report.compare(f"{case}: plain loop", baseline=baseline, ours=ours, target=target)
        if not on_cpu:
            unfed = plain_seconds(config, images, device, loading=False)
            report.compare(f"{case}: plain loop without data", baseline=unfed, ours=ours)
        report.limit(f"{case}: our rate", ours=config.batch_size / ours, unit="pairs/s")
    report.save()


if __name__ == "__main__":
    main()
