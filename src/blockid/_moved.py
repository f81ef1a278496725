"""The one table of what has moved since a release, and the import hook that reads it."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

__all__ = ["MODULES", "NAMES", "install"]

#: A released module, and where it is. A package takes its modules with it, and ``None`` marks one
#: whose modules went separate ways. Paths omit ``blockid.``.
MODULES: dict[str, str | None] = {
    "data.glyphs": "papers.icm.data.glyphs",
    "data.labelled": "papers.icm.data.labelled",
    "data.mnist": "papers.icm.data.mnist",
    "data.sprites": "papers.icm.data.sprites",
    "evaluation.clusters": "papers.icm.evaluation.clusters",
    "evaluation.morphometry": "papers.icm.evaluation.morphometry",
    "evaluation.separation": "papers.icm.evaluation.separation",
    "evaluation.shifts": "papers.icm.evaluation.shifts",
    "experiments.causal3dident": "papers.content_style.experiments.causal3dident",
    "experiments.flows": "papers.content_style.experiments.flows",
    "experiments.icm": "papers.icm.experiments.icm",
    "experiments.images": "papers.content_style.images",
    "experiments.maxent": "papers.content_style.experiments.maxent",
    "experiments.mechanisms": None,
    "experiments.mechanisms.claims": "papers.icm.claims",
    "experiments.mechanisms.environments": "papers.icm.experiments.environments",
    "experiments.mechanisms.pictures": "papers.icm.experiments.pictures",
    "experiments.mechanisms.plans": "papers.icm.plans",
    "experiments.mechanisms.reading": "papers.icm.reading",
    "experiments.mechanisms.settings": "papers.icm.experiments.settings",
    "experiments.mechanisms.tables": "papers.icm.tables",
    "experiments.mpi3d": "papers.content_style.experiments.mpi3d",
    "experiments.numerical": "papers.content_style.experiments.numerical",
    "experiments.pixels": "papers.icm.experiments.pixels",
    "experiments.pretrained": "papers.content_style.experiments.pretrained",
    "experiments.sweep": "sweep.running",
    "experiments.sweep_cluster": "sweep.cluster",
    "experiments.sweep_cost": "sweep.cost",
    "experiments.sweep_plan": "sweep.plan",
    "experiments.toy_outcome": "papers.content_style.toy.outcome",
    "experiments.vae": "papers.icm.experiments.vae",
    "losses.icm": "papers.icm.losses.icm",
    "losses.vae": "papers.icm.losses.vae",
    "models.icm": "papers.icm.models.icm",
    "models.icm_networks": "papers.icm.models.networks",
    "models.priors": "papers.icm.models.priors",
    "models.vae": "papers.icm.models.vae",
    "report.figures": None,
    "report.figures.audit": "papers.content_style.figures.audit",
    "report.figures.counterexamples": "papers.content_style.figures.counterexamples",
    "report.figures.darmois": "papers.content_style.figures.darmois",
    "report.figures.generative": "papers.content_style.figures.generative",
    "report.figures.icm_theory": "papers.icm.figures.theory",
    "report.figures.images": "papers.content_style.figures.images",
    "report.figures.invariance": "papers.content_style.figures.invariance",
    "report.figures.maximum_entropy": "papers.content_style.figures.maximum_entropy",
    "report.figures.mechanisms": "papers.icm.figures.mechanisms",
    "report.figures.numerical": "papers.content_style.figures.numerical",
    "report.figures.output_size": "papers.content_style.figures.output_size",
    "report.figures.panels": "report.panels",
    "report.figures.scene": "papers.content_style.figures.scene",
    "report.figures.setting": "papers.content_style.figures.setting",
    "report.figures.shifts": "papers.icm.figures.shifts",
    "report.scene_tables": "papers.content_style.scene_tables",
    "report.scoreboard": "book.scoreboard",
    "theory.checks.counterexamples": "papers.content_style.checks.counterexamples",
    "theory.checks.darmois": "papers.content_style.checks.darmois",
    "theory.checks.generative": "papers.content_style.checks.generative",
    "theory.checks.invariance": "papers.content_style.checks.invariance",
    "theory.checks.maximum_entropy": "papers.content_style.checks.maximum_entropy",
    "theory.checks.mechanisms": "papers.icm.checks",
    "theory.counterexamples": "papers.content_style.theory.counterexamples",
    "theory.cube": "papers.content_style.toy.cube",
    "theory.infonce": "papers.content_style.theory.infonce",
    "theory.invariance": "papers.content_style.theory.invariance",
    "theory.invertible": "papers.content_style.toy.invertible",
    "theory.mechanisms": "papers.icm.theory",
    "theory.toy": "papers.content_style.toy.process",
    "training.icm": "papers.icm.training.icm",
    "training.pseudo_labels": "papers.icm.training.pseudo_labels",
    "training.recipe": "papers.icm.training.recipe",
    "training.vae": "papers.icm.training.vae",
    "training.warm_start": "papers.icm.training.warm_start",
}

#: By a module's present path, the released names that it has lost, each as ``module:name``.
NAMES: dict[str, dict[str, str]] = {
    "book.chapters": {
        "Chapter": "book.chapters:ChapterSource",
        "export_notebooks": "book.export.notebooks:export_notebooks",
    },
    "book.scoreboard.status": {"Status": "book.scoreboard.status:LineStatus"},
    "data.augment.plan": {"Recipe": "data.augment.plan:Augmentations"},
    "experiments.claims": {"Verdict": "experiments.claims:Answer"},
    "papers.content_style.checks.counterexamples": {
        name: f"papers.content_style.checks.repairs:{name}"
        for name in ("jacobian_bound", "one_sheet", "wrap_is_not_proper")
    },
    "papers.icm.figures.mechanisms": {
        "SHORT_RUN": "papers.icm.live:SHORT_RUN",
        "correlation_frame": "papers.icm.summaries:correlation_frame",
        "dataset_changes": "papers.icm.summaries:dataset_changes",
        "findings": "papers.icm.summaries:findings",
        "record_of": "papers.icm.summaries:record_of",
        "scores": "papers.icm.summaries:scores",
    },
    "papers.icm.figures.shifts": {
        "SHORT_BASELINE": "papers.icm.live:SHORT_BASELINE",
        "best_of_seeds": "papers.icm.ranking:best_of_seeds",
        "chosen_coordinates": "papers.icm.summaries:chosen_coordinates",
        "ranking": "papers.icm.ranking:ranking",
        "reach": "papers.icm.summaries:reach",
        "standing": "papers.icm.ranking:standing",
    },
    "papers.content_style.figures.images": {
        "overtaking_step": "papers.content_style.images.reading:overtaking_step"
    },
    "papers.content_style.figures.numerical": {
        "SETTINGS": "papers.content_style.names:NUMERICAL_SETTINGS",
        "means": "papers.content_style.experiments.numerical.reading:means",
        "scores": "papers.content_style.experiments.numerical.reading:scores",
    },
    "papers.content_style.figures.output_size": {
        "style_directions": "papers.content_style.experiments.numerical.reading:style_directions"
    },
    "papers.content_style.figures.counterexamples": {
        "landing_counts": "papers.content_style.toy.findings:landing_counts"
    },
    "papers.content_style.figures.setting": {
        name: f"papers.content_style.theory.setting:{name}"
        for name in ("both_directions", "plane_pairs")
    },
    "papers.icm.models.networks": {"ImageEncoder": "papers.icm.models.networks:Encoder"},
    "papers.icm.reading": {"Trial": "papers.icm.reading:ShiftRun"},
    "report.claims": {
        "agreement_frame": "papers.content_style.agreement:agreement_frame",
        "disagreements": "papers.content_style.agreement:disagreements",
    },
    "results.comparison": {
        "Agreement": "papers.content_style.agreement:Agreement",
        "agreement": "papers.content_style.agreement:agreement",
        "judge": "papers.content_style.agreement:judge",
        "same_leader": "papers.icm.ranking:same_leader",
    },
}

_PREFIX = "blockid."


def install() -> None:
    """Let released import paths and names resolve to the very objects that they have become."""
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        short = name.removeprefix(_PREFIX)
        if short in NAMES and (spec := PathFinder.find_spec(name, path)):
            spec.loader = _WithOldNames(name, str(spec.origin))
            return spec
        if short in MODULES:
            if (moved := MODULES[short]) is None:
                return ModuleSpec(name, None, is_package=True)
            return ModuleSpec(name, _Alias(_PREFIX + moved, ""))
        parent, _, leaf = name.rpartition(".")
        present = sys.modules[parent].__name__
        if present != parent and PathFinder.find_spec(f"{present}.{leaf}", path):
            return ModuleSpec(name, _Alias(f"{present}.{leaf}", ""))
        return None


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.name)


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        lost = NAMES[self.name.removeprefix(_PREFIX)]

        def old_name(name: str) -> Any:
            if name not in lost:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            place, _, present = lost[name].partition(":")
            return getattr(importlib.import_module(_PREFIX + place), present)

        vars(module).setdefault("__getattr__", old_name)
