"""``blockid render``: write a Causal3DIdent-style set in the official layout."""

import argparse
from pathlib import Path

__all__ = ["HELP", "add_arguments", "main"]

HELP = "write a Causal3DIdent-style set in the official layout"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets trainset/ and testset/, each with latents.csv",
    )
    add(
        "--per-class",
        type=int,
        default=36_000,
        metavar="N",
        help="training images of each of the seven classes (default: the official 36000)",
    )
    add(
        "--test-per-class",
        type=int,
        metavar="N",
        help="test images of each class (default: a tenth as many, and at least 5)",
    )
    add(
        "--size",
        type=int,
        default=64,
        help="pixels a side, up to 1024; the official images have 224 (default: 64)",
    )
    add("--seed", type=int, default=0, help="seed of the latents (default: 0)")
    add("--meshes", type=Path, metavar="DIR", help="meshes that replace the built-in shapes")
    add(
        "--mesh-frame",
        default="fitted",
        choices=["fitted", "scene"],
        help="fitted (default) stands the meshes up, centres and scales them; scene keeps them",
    )
    add("--wrap-hues", action="store_true", help="wrap negative hues around the colour circle")
    add("--device", default="cpu", help="cpu, cuda, mps or auto (default: cpu)")


def main(args: argparse.Namespace) -> int:
    from blockid.data.causal3dident import CLASSES
    from blockid.data.export import export_causal3dident
    from blockid.data.rendered import Renderer
    from blockid.training.device import resolve_device

    device = str(resolve_device(args.device))
    renderer = Renderer(args.size, args.meshes, args.wrap_hues, device, args.mesh_frame)
    train = args.per_class
    test = max(train // 10, 5) if args.test_per_class is None else args.test_per_class
    export_causal3dident(args.out, renderer, train, test, args.seed)
    print(
        f"Wrote {train * len(CLASSES):,} training and {test * len(CLASSES):,} test images of "
        f"{args.size} pixels to {args.out}: {renderer.label}"
    )
    return 0
