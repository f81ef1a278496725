"""Write ``interface.json`` and ``home/`` from the blockid on the path, which must be the release.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE/src python -m tests.release.freeze

The files are frozen: this script says how they were made, and serves for a later release.
"""

import contextlib
import importlib
import json
import os
import pkgutil
import shutil
from pathlib import Path
from unittest import mock

import blockid
from blockid import cli, paths
from blockid.book.chapters import find_chapters
from blockid.data.images import load_images
from blockid.experiments.registry import experiments, tables
from blockid.training import checkpoint
from tests.release.interface import commands, describe, imported_names

FOLDER = Path(__file__).parent
BASELINE = "0443530baf29567c"  # a shipped run that read a reference run
RUNS = {
    "numerical": ("smoke", {"hidden": [8, 8], "steps": 8, "kept_rows": 4}),
    "icm": (
        "paper",
        {"dataset": "glyphs", "width": 2, "hidden": 4, "batch_size": 4, "steps": 8}
        | {"shifts": [], "precision": "float32"},
    ),
}
KILLED_AFTER = 5


def interface():
    root, names = paths.project_root(), {"blockid": {"audit", "__version__"}}
    for found in pkgutil.walk_packages(blockid.__path__, "blockid."):
        if "._" not in found.name:
            with contextlib.suppress(ModuleNotFoundError):  # kernels for a GPU need Triton
                names[found.name] = set(getattr(importlib.import_module(found.name), "__all__", ()))
    for page in [root / "README.md", *root.glob("book/**/*.md"), *root.glob("notebooks/*.py")]:
        for module, name in imported_names(page.read_text("utf-8")):
            names[module].add(name)
    return {
        "modules": {
            module: {
                name: describe(getattr(importlib.import_module(module), name))
                for name in sorted(names[module])
            }
            for module in sorted(names)
        },
        "commands": commands(cli.build_parser()),
        "settings": {name: list(e.config.model_fields) for name, e in experiments().items()},
        "tables": list(tables()),
        "chapters": {c.name: [p.name for p in c.parameters()] for c in find_chapters(root)},
    }


def stored_files():
    """For each run, the record of seed 0, and the checkpoint of seed 1 with how that run ends."""
    home = FOLDER / "home"
    shutil.rmtree(home, ignore_errors=True)
    os.environ.update(BLOCKID_HOME=str(home), BLOCKID_CHECKPOINT_SECONDS="0")
    save, runs = checkpoint.save, {}

    def save_and_die(path, state, progress):
        save(path, state, progress)
        if progress["done"] == KILLED_AFTER:
            raise KeyboardInterrupt

    for name, (profile, changes) in RUNS.items():
        experiment = experiments()[name]
        killed = experiment.configure(profile, **changes, seed=1)
        whole = experiment.run(killed, "cpu")
        (home / "records" / name / f"{whole.key}.json").unlink()
        for attachment in home.glob(f"records/{name}/{whole.key}.*"):
            attachment.unlink()
        with (
            mock.patch.object(checkpoint, "save", save_and_die),
            contextlib.suppress(KeyboardInterrupt),
        ):
            experiment.run(killed, "cpu")
        runs[name] = {"config": whole.config, "killed_after": KILLED_AFTER, "curves": whole.curves}
    numerical = experiments()["numerical"]
    numerical.run(numerical.configure(RUNS["numerical"][0], **RUNS["numerical"][1]), "cpu")
    load_images("mpi3d", "test", size=8, count=3)
    (home / "records" / "vae").mkdir()
    for path in paths.project_root().glob(f"results/vae/{BASELINE}.*"):
        shutil.copy(path, home / "records" / "vae")
    for lock in home.rglob("*.lock"):
        lock.unlink()
    return runs


if __name__ == "__main__":
    frozen = interface() | {"killed_runs": stored_files()}
    (FOLDER / "interface.json").write_text(json.dumps(frozen, indent=1) + "\n")
