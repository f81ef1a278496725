"""Pairs of views: our batched kernels against torchvision's per-image pipeline."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import v2

from benchmarks.harness import Report, measure, parser
from blockid.data.causal3dident import FACTORS, sample_latents
from blockid.data.images import ImageSet, load_images
from blockid.data.views import Views, make_views
from blockid.training.graph import new_graph

METHOD = """
Time to draw {pairs} pairs of standardised views of {size}-pixel renders. The baseline is
torchvision's transforms applied to one image at a time on one CPU core, on Pillow images or on
tensors, whichever is faster. "Plain" is our own batched tensor version on the same device, which
the fused kernels replace. Neighbours are sought among 252,000 latents. On a GPU both of our
versions are replayed as CUDA graphs.
"""
KINDS = ("da:colour", "da:crop-large", "da:crop-small+colour", "da:rotation+crop-large+colour")


def torchvision_transform(images: ImageSet, kind: str, size: int, pillow: bool) -> Callable:
    """The paper's pipeline, as its code builds it."""
    steps = []
    if "rotation" in kind:
        turns = [partial(v2.functional.rotate, angle=90 * k) for k in range(4)]
        steps.append(v2.RandomChoice(turns))
    if "crop" in kind:
        area = (0.08 if "small" in kind else 0.8, 1.0)
        steps.append(v2.RandomResizedCrop(size, area, interpolation=Image.BICUBIC))
        steps.append(v2.RandomHorizontalFlip())
    if "colour" in kind:
        steps.append(v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8))
        steps.append(v2.RandomGrayscale(0.2))
    if pillow:
        steps.append(v2.PILToTensor())
    steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(images.mean, images.std)]
    return v2.Compose(steps)


def torchvision_pairs(images: ImageSet, kind: str, pairs: int, pillow: bool) -> Callable:
    transform = torchvision_transform(images, kind, images.size, pillow)
    convert = v2.functional.to_pil_image if pillow else torch.clone
    decoded = [convert(images[row][0]) for row in range(pairs)]
    return lambda: torch.stack([transform(image) for image in decoded * 2])


def seconds(views: Views, pairs: int, calls: int) -> float:
    generator = torch.Generator(views.device).manual_seed(0)
    draw = partial(views.sample, pairs, generator)
    if views.device.type != "cuda":
        return measure(draw, views.device, repeats=5 if calls > 1 else 3, calls=calls)
    draw()
    graph = new_graph(generator)
    with torch.cuda.graph(graph):
        draw()
    return measure(graph.replay, views.device, calls=20)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--size", type=int, default=64)
    arguments.add_argument("--pairs", type=int, default=256)
    args = arguments.parse_args()
    method = METHOD.format(pairs=args.pairs, size=args.size)
    report = Report("augmentation", "Views and augmentation", method, args.device)

    def ours_and_plain(images: ImageSet, kind: str) -> tuple[float, float]:
        make = partial(make_views, images, kind, device=args.device)
        return seconds(make(), args.pairs, 5), seconds(make(tuned=False), args.pairs, 1)

    images = load_images("causal3dident", size=args.size, count=max(2048, args.pairs))
    for kind in KINDS:
        pipelines = [
            torchvision_pairs(images, kind, args.pairs, pillow) for pillow in (True, False)
        ]
        baseline = min(measure(pipeline, repeats=3) for pipeline in pipelines)
        ours, plain = ours_and_plain(images, kind)
        report.compare(f"{kind}, against torchvision", baseline=baseline, ours=ours, target=5)
        report.compare(f"{kind}, against plain", baseline=plain, ours=ours)

    # The search does not look at pixels, so blank images of one pixel isolate its cost.
    classes, latents = sample_latents(252_000)
    blank = np.zeros((len(classes), 3, 1, 1), np.uint8)
    scenes = ImageSet(blank, latents, classes, FACTORS, "latents only", images.mean, images.std)
    ours, plain = ours_and_plain(scenes, "lt:positions+hues")
    report.compare("nearest-neighbour matching, against plain", baseline=plain, ours=ours)
    report.save()


if __name__ == "__main__":
    main()
