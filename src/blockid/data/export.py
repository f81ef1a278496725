"""Write our renders in the layout of the official Causal3DIdent files, for other programs."""

from __future__ import annotations

from pathlib import Path

from blockid.data import official
from blockid.data.causal3dident import CLASSES
from blockid.data.rendered import Renderer
from blockid.errors import UserError
from blockid.files import scratch_folder
from blockid.limits import IMAGES

__all__ = ["export_causal3dident"]


def export_causal3dident(
    out: Path, renderer: Renderer, per_class: int, test_per_class: int, seed: int = 0
) -> None:
    """Write ``out/trainset`` and ``out/testset``. They appear together, once both are complete."""
    counts = {"train": per_class, "test": test_per_class}
    if min(counts.values()) < 1 or seed < 0:
        raise UserError("Each class needs at least one image, and the seed must be 0 or more.")
    if max(counts.values()) > (most := IMAGES // len(CLASSES)):
        raise UserError(f"Each class can have at most {most:,} images; ask for fewer.")
    names = [official.FOLDERS[split] for split in counts]
    for name in names:
        if (out / name).exists():
            raise UserError(f"{out / name} already exists. Remove it, or choose another folder.")
    # This draws a few scenes, so a bad size or mesh is reported before anything is written.
    sets = [renderer.split(split, n * len(CLASSES), seed) for split, n in counts.items()]
    try:
        with scratch_folder(out, "render") as scratch:
            for name, contents in zip(names, sets, strict=True):
                official.write(scratch / name, contents)
            for name in names:
                (scratch / name).rename(out / name)
    except OSError as error:
        raise UserError(
            f"Could not write to {out}: {error}. Free some space, or choose another folder."
        ) from error
