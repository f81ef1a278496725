"""How near our pictures come to the official ones. It reads two folders under ``BLOCKID_DATA``.

``reference-renders/`` holds pictures by the 3DIdent generator (brendel-group/cl-ica) in Blender:
``latents.csv`` with each one's file, class index and ten raw latents, and ``meshes/`` with the
generator's shapes in the scene's frame. ``official-pictures/`` holds ``causal3dident.png``, from
ysharma1126/ssl_identifiability, and ``mpi3d-real.gif``, which is ``sample_gifs/real1.gif`` of
rr-learning/disentanglement_dataset.
"""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageCms, ImageSequence

from benchmarks.harness import Report, parser
from blockid.data.causal3dident import CLASSES, FACTORS, sample_latents
from blockid.data.official import STATISTICS, resize
from blockid.paths import data_dir
from blockid.render import render, render_mpi3d_standin

METHOD = """
    Mean absolute differences from 48 pictures of teapots and cows that the official generator made
    in Blender, given its own meshes. No constant of the scene is fitted to them. Every third was
    compared while the renderer was written, and the others were held out. The baseline shows each
    picture against ours for another's latents. Channel statistics are those of 7,000 scenes with
    our own shapes at 64 pixels. The MPI3D stand-in was matched to the photographs that it is
    compared with, so its rows are a calibration and no test. In the picture, each of ours under
    Causal3DIdent is the nearest in colour of 300 scenes of the class, because the latents are
    unknown. Its official rows are cut from figures by von Kügelgen et al. and Gondal et al.
    (CC BY 4.0).
"""
CHANNELS = ("red", "green", "blue")
#: A traversal and frame of the MPI3D animation, and the factors that they appear to show.
PHOTOGRAPHS = {
    (0, 0): (2, 0, 1, 1, 0, 0, 12),
    (0, 2): (3, 0, 1, 1, 0, 0, 12),
    (1, 6): (2, 1, 1, 1, 0, 0, 12),
    (2, 8): (2, 0, 0, 1, 0, 0, 12),
    (3, 14): (2, 0, 1, 0, 0, 0, 12),
    (3, 3): (2, 0, 1, 2, 0, 0, 12),
    (4, 8): (2, 0, 1, 1, 1, 0, 12),
}
Rows = dict[str, np.ndarray]


def gap(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.abs(first.astype(np.int16) - second).mean())


def against_blender(report: Report, folder: Path) -> Rows:
    table = pd.read_csv(folder / "latents.csv")
    seen = np.arange(len(table)) % 3 == 0
    options = {"meshes": folder / "meshes", "mesh_frame": "scene"}
    for size in (64, 224):
        theirs = np.stack([resize(Image.open(folder / file), size) for file in table["file"]])
        ours = render(table["class"], table[list(FACTORS)], size, **options).numpy()
        for name, rows in (("seen", seen), ("held-out", ~seen)):
            report.limit(
                f"{name} pictures, {size} pixels",
                ours=gap(ours[rows], theirs[rows]),
                baseline=gap(np.roll(ours[rows], 1, axis=0), theirs[rows]),
                unit="levels of 255",
                at_most=1.5,
            )
    worst = max(map(gap, ours, theirs))
    report.limit("worst picture, 224 pixels", ours=worst, unit="levels of 255")
    shown = np.flatnonzero(~seen)[::5]
    return {"generator": theirs[shown], "ours, same\nmeshes": ours[shown]}


def against_causal3dident(report: Report, path: Path) -> Rows:
    pixels = render(*sample_latents(7000, seed=1)).numpy()
    for statistic, name in (("mean", "mean"), ("std", "deviation")):
        for k, official in enumerate(STATISTICS[statistic]):
            ours = getattr(pixels[:, k], statistic)() / 255
            case = f"distance from the official {CHANNELS[k]} {name}"
            report.limit(case, ours=abs(ours - official), at_most=0.01)

    sheet = Image.open(path)
    profile = io.BytesIO(sheet.info["icc_profile"])
    sheet = ImageCms.profileToProfile(sheet.convert("RGB"), profile, ImageCms.createProfile("sRGB"))
    pitch, theirs, ours = (sheet.width + 14) / len(CLASSES), [], []
    for label, name in enumerate(CLASSES):
        tile = sheet.crop((round(label * pitch) + 2, 2, round(label * pitch) + 274, 274))
        classes, latents = sample_latents(300, label, do={"class": name})
        small = resize(tile, 8)
        best = np.argmin([gap(small, scene) for scene in render(classes, latents, 8).numpy()])
        theirs.append(resize(tile, 224))
        ours.append(render(classes[[best]], latents[[best]], 224)[0].numpy())
    return {"Causal-\n3DIdent": np.stack(theirs), "ours, own\nshapes": np.stack(ours)}


def against_mpi3d(report: Report, path: Path) -> Rows:
    frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open(path))]
    tiles = [
        frames[frame][6 + 74 * (row // 4) :, 10 + 74 * (row % 4) :][:64, :64]
        for row, frame in PHOTOGRAPHS
    ]
    theirs = np.stack(tiles).transpose(0, 3, 1, 2)
    ours = render_mpi3d_standin(list(PHOTOGRAPHS.values())).numpy()
    report.limit("MPI3D stand-in", ours=gap(ours, theirs), unit="levels of 255")
    colours = [images.mean(axis=(2, 3)) for images in (ours, theirs)]
    error = float(np.abs(colours[0] - colours[1]).mean())
    report.limit("MPI3D stand-in, mean colour", ours=error, unit="levels of 255")
    return {"MPI3D-real": theirs, "our\nstand-in": ours}


def save_pictures(pairs: list[Rows], path: Path) -> None:
    figure = Figure(figsize=(7.6, 6.3), layout="constrained")
    for part, rows in zip(figure.subfigures(len(pairs), hspace=0.03), pairs, strict=True):
        grid = part.subplots(2, len(CLASSES))
        for axes, (name, pictures) in zip(grid, rows.items(), strict=True):
            axes[0].set_ylabel(name, size=11)
            for axis, picture in zip(axes, pictures, strict=True):
                axis.imshow(picture.transpose(1, 2, 0))
                axis.set(xticks=[], yticks=[], frame_on=False)
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.01, wspace=0)
    figure.savefig(path, dpi=140)


def main() -> None:
    parser(__doc__).parse_args()
    references, official = data_dir() / "reference-renders", data_dir() / "official-pictures"
    if not (references.is_dir() and official.is_dir()):
        sys.exit(f"{references} or {official} is missing; --help says what they hold")
    report = Report("render_fidelity", "Rendering against the official pictures", METHOD)
    pairs = [
        against_blender(report, references),
        against_causal3dident(report, official / "causal3dident.png"),
        against_mpi3d(report, official / "mpi3d-real.gif"),
    ]
    save_pictures(pairs, report.save().with_suffix(".png"))


if __name__ == "__main__":
    main()
