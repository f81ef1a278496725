"""Pictures for the invariance lemma."""

import numpy as np
import torch
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from blockid.papers.content_style.theory.invariance import (
    alignment_spectrum,
    half_style_code,
    monomial_names,
    sample_pairs,
)
from blockid.report import style
from blockid.report.panels import cloud, line_space, panels, unit_square
from blockid.theory import normal
from blockid.training.seeding import make_generator

__all__ = ["frozen_leak", "invariant_monomials", "level_sets", "proof_sets"]


def level_sets(seed: int) -> Figure:
    """Pairs over the level sets of three codes, marking those that a code separates."""
    codes = {
        "$u = c$": lambda c, s: c,
        "$u = c + 0.6\\,s$": lambda c, s: c + 0.6 * s,
        "$u = c$ plus a small bump": lambda c, s: (
            c + 0.5 * (1 - (c - 0.5) ** 2 - (s - 0.5) ** 2).clamp(min=0) ** 3
        ),
    }
    generator = make_generator(seed, "level sets")
    c = line_space(-1.9, 1.9, 14)
    s, change = (0.8 * normal.sample(14, 2, generator)).clamp(-1.2, 1.2).T
    s_tilde = s + change + 0.2 * change.sign()
    grid = torch.meshgrid(line_space(-2.2, 2.2), line_space(-2.7, 2.7), indexing="xy")
    figure, axes = panels(1, 3, 2.9, sharey=True)
    for ax, (title, u) in zip(axes, codes.items(), strict=True):
        ax.contour(*grid, u(*grid), 18, colors="0.75", linewidths=0.7, linestyles="solid")
        for i, differs in enumerate(u(c, s) != u(c, s_tilde)):
            look = {"color": style.STYLE, "marker": "x"} if differs else {"color": style.CONTENT}
            ax.plot([c[i], c[i]], [s[i], s_tilde[i]], **({"marker": "o"} | look))
        ax.set(title=title, xlabel="content $c$")
    axes[0].set_ylabel("style $s$")
    return figure


def proof_sets() -> Figure:
    """The function ψ and the sets U and R, for a code that reads style only between 0 and 1."""
    reach = 0.5  # the largest change of style
    axis = line_space(-1.5, 2.5, 401)
    s, s_tilde = torch.meshgrid(axis, axis, indexing="xy")

    def u(t: torch.Tensor) -> torch.Tensor:
        t = t.clamp(0, 1)
        return t**2 * (3 - 2 * t)

    psi = (u(s) - u(s_tilde)).abs()
    differs, reachable = psi > 0, (s - s_tilde).abs() < reach
    figure, axes = panels(1, 4, 2.5, sharex=True, sharey=True)
    frame = {"extent": (-1.5, 2.5, -1.5, 2.5), "origin": "lower"}
    axes[0].imshow(np.ma.masked_equal(psi.numpy(), 0), cmap="Oranges", vmin=-0.3, **frame)
    layers = [
        (axes[1], reachable, style.CONTENT, 0.45),
        (axes[2], differs, style.STYLE, 0.25),
        (axes[2], reachable, style.CONTENT, 0.25),
        (axes[2], differs & reachable, style.OURS, 1.0),
        (axes[3], differs, style.STYLE, 0.25),
    ]
    for ax, mask, colour, alpha in layers:
        shade = np.ma.masked_equal(mask.numpy(), False)
        ax.imshow(shade, cmap=ListedColormap([colour]), alpha=alpha, **frame)
    corner = (0.5 - reach / 8, 0.5 + 3 * reach / 8)
    axes[2].add_patch(Rectangle(corner, reach / 4, reach / 4, color="black"))
    axes[2].annotate("$V$", corner, (-0.6, 1.5), arrowprops={"arrowstyle": "-"})
    axes[3].plot(axis, axis, color=style.CONTENT)
    titles = [
        "$\\psi$, positive on $\\mathcal{U}$",
        "$\\mathcal{R}$: pairs that occur",
        "$\\mathcal{U} \\cap \\mathcal{R}$ has area",
        "frozen: they never meet",
    ]
    for ax, title in zip(axes, titles, strict=True):
        ax.set(title=title, xlabel="style $s$")
    axes[0].set_ylabel("changed style $\\tilde s$")
    return figure


def invariant_monomials(seed: int, change: float = 0.5) -> Figure:
    """Which monomials span the null space of the alignment loss, with and without frozen style."""
    cases = {
        f"$s_1$ and $s_2$ change with probability 0.5 and {change:g}": (0.5, change),
        "$s_2$ is frozen": (0.5, 0.0),
    }
    names = monomial_names()
    colours = [style.STYLE if "s" in name else style.CONTENT for name in names]
    figure, axes = panels(2, 1, 3.0, sharex=True)
    for ax, (title, chances) in zip(axes[:, 0], cases.items(), strict=True):
        _, basis = alignment_spectrum(*sample_pairs(10_000, make_generator(seed, "null"), chances))
        ax.bar([f"${name}$" for name in names], basis.square().sum(dim=1), color=colours)
        ax.set(title=f"{title}: {basis.shape[1]} invariant directions", yticks=[0, 1])
    figure.supylabel("share in the null space", fontsize="medium")
    return figure


def frozen_leak(seed: int) -> Figure:
    """A uniform code that is half style: perfectly aligned only while that style is frozen."""
    figure, axes = panels(1, 3, 2.8)
    cases = {"$s_2$ changes: not aligned": (axes[2], 0.5), "$s_2$ frozen: aligned": (axes[1], 0.0)}
    for title, (ax, chance) in cases.items():
        pair = sample_pairs(1500, make_generator(seed, "leak"), (0.5, chance))
        codes = torch.hstack([half_style_code(z) for z in pair])
        cloud(ax, codes, style.CONTROL if chance else style.CONTENT)
        unit_square(ax, title=title, xlabel="code of $x$", ylabel="code of $\\tilde x$")
    c, _, s = pair[0].T
    dots = cloud(axes[0], torch.stack([c, codes[:, 0]], dim=1), s)
    axes[0].set(title="the code is no function of $c$", xlabel="content $c$", ylabel="code")
    figure.colorbar(dots, ax=axes[0], label="style $s_2$")
    return figure
