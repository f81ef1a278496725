"""Figures of the audit chapter."""

import textwrap
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from blockid.data.causal3dident import r2_ceilings
from blockid.evaluation.audit import AuditReport
from blockid.experiments.tables import TableResult
from blockid.report import style
from blockid.report.panels import placeholder

__all__ = ["block_cases", "block_summary", "depth_curves", "layer_map"]

_MODELS = {
    "pixels": "Thumbnail",
    "untrained": "Untrained ResNet-18",
    "resnet18": "ImageNet ResNet-18",
    "dinov2": "DINOv2 small",
    "da:crop-small+colour": "Ours, crops and colour",
    "lt:positions+hues": "Ours, positions and hues",
}
_LINES = {"untrained": style.CONTROL, "resnet18": style.PALETTE[3], "dinov2": style.PALETTE[4]}


def block_cases(reports: Mapping[str, AuditReport]) -> Figure:
    """One panel a code: each factor's score and interval, with the ceilings of style."""
    figure, axes = plt.subplots(1, len(reports), figsize=(style.WIDTH, 2.6), sharey=True)
    for axis, (title, report) in zip(np.ravel(axes), reports.items(), strict=True):
        frame = report.to_frame()
        rows = np.arange(len(frame))
        for role, colour, hatch in (("content", style.CONTENT, ""), ("style", style.STYLE, "//")):
            chosen = (frame["role"] == role).to_numpy()
            bars = (rows[chosen], frame["score"][chosen].clip(lower=0))
            axis.barh(*bars, color=colour, hatch=hatch, edgecolor="white", label=role)
        axis.hlines(rows, frame["lower"], frame["upper"], color="black", label="95% interval")
        axis.plot(frame["ceiling"], rows, "kD", markerfacecolor="white", label="ceiling")
        axis.set(title=title, xlim=(-0.08, 1.03), xlabel="held-out score", xticks=[0, 0.5, 1])
        axis.set_yticks(rows, frame.index)
        axis.set_ylim(len(frame) - 0.5, -0.5)
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def block_summary(reports: Mapping[str, AuditReport]) -> pd.DataFrame:
    """The verdict on each code, with the evidence for it."""
    answer = {True: "yes", False: "no", None: "cannot tell"}
    rows = {
        name: {
            "all content": answer[block.keeps_all],
            "only content": answer[block.keeps_only],
            "code from content, R²": block.reverse,
            "verdict": block.verdict,
        }
        for name, report in reports.items()
        if (block := report.block)
    }
    return pd.DataFrame.from_dict(rows, orient="index")


def _layer_name(layer: str) -> str:
    if layer.startswith("encoder.layer."):
        return f"block {int(layer.rpartition('.')[2]) + 1}"
    return {"maxpool": "stem"}.get(layer, layer.replace("layer", "stage "))


def layer_map(result: TableResult) -> Figure:
    """Every score of the table: a row for each layer of each network, a column for each factor."""
    grid = result.grid().dropna(how="all")
    if grid.empty:
        return placeholder()
    models, layers = zip(*(row.split("/") for row in grid.index), strict=True)
    figure, axis = plt.subplots(figsize=(style.WIDTH, 1.3 + 0.25 * len(grid)))
    scores = grid.to_numpy(dtype=float)
    axis.imshow(scores, cmap=style.SCORE_MAP, vmin=0, vmax=1, aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        colour = "white" if score > 0.6 else "black"
        axis.text(column, row, f"{score:z.2f}", ha="center", va="center", size=8, color=colour)
    for row, model in enumerate(models):
        if row == 0 or model != models[row - 1]:
            axis.axhline(row - 0.5, color="white", linewidth=3)
            axis.annotate(
                textwrap.fill(_MODELS.get(model, model), 15),
                (-0.5, row + (models.count(model) - 1) / 2),
                xytext=(-62, 0),
                textcoords="offset points",
                ha="right",
                va="center",
                weight="bold",
                size=8.5,
            )
    axis.set_yticks(range(len(grid)), map(_layer_name, layers), size=8.5)
    names = [name.replace("_", " ") for name in grid.columns]
    axis.set_xticks(range(len(names)), names)
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    plt.setp(axis.get_xticklabels(), rotation=40, ha="left", rotation_mode="anchor")
    axis.spines[:].set_visible(False)
    axis.set_xlabel("held-out accuracy (class) or R²; darker is higher")
    return figure


def depth_curves(result: TableResult, factors: Sequence[str]) -> Figure:
    """Scores against depth, with their intervals and what the class alone would predict."""
    figure, axes = plt.subplots(1, len(factors), figsize=(style.WIDTH, 2.9), sharey=True)
    ceilings = r2_ceilings(["class"])
    runs = [run for run in result.runs if run.row in _LINES]
    for axis, factor in zip(np.ravel(axes), factors, strict=True):
        for (model, record), marker in zip(runs, style.MARKERS, strict=False):
            layers = record.details["layers"]
            found = [layers[name]["factors"][factor] for name in record.details["order"]]
            depth, colour = np.linspace(0, 1, len(found)), _LINES[model]
            scores = [finding["score"] for finding in found]
            axis.plot(depth, scores, marker=marker, color=colour, label=_MODELS[model])
            lower, upper = np.transpose([finding["interval"] for finding in found])
            axis.fill_between(depth, lower, upper, color=colour, alpha=0.2, linewidth=0)
        if runs:
            floor = found[0]["chance"] if factor == "class" else ceilings[factor]
            axis.axhline(floor, color="black", linestyle=":", label="chance, or the class alone")
        axis.set(title=factor.replace("_", " "), ylim=(-0.1, 1.03), xlabel="layer")
        axis.set_xticks([0, 1], ["first", "last"])
    np.ravel(axes)[0].set_ylabel("accuracy or R²")
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
