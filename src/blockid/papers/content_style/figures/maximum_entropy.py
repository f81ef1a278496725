"""Pictures for Theorem 4.4's objective and for InfoNCE as its approximation."""

from collections.abc import Mapping

import numpy as np
import torch
from matplotlib.figure import Figure

from blockid.papers.content_style.theory.counterexamples import kinked_density, kinked_marginal
from blockid.papers.content_style.theory.infonce import endpoint_limit, excess_loss, uniform_limit
from blockid.papers.content_style.theory.uniform_codes import aligned_examples
from blockid.report import style
from blockid.report.panels import cloud, line_space, panels, unit_square
from blockid.results.record import Record
from blockid.theory.measures import histogram_entropy
from blockid.training.seeding import make_generator

__all__ = ["aligned_codes", "infonce_limits", "kink", "trained_codes"]


def aligned_codes(seed: int) -> Figure:
    """Four perfectly aligned codes of a correlated Gaussian content, with their entropies."""
    c, codes = aligned_examples(make_generator(seed, "aligned codes"))
    figure, axes = panels(1, 4, 2.5)
    for ax, (title, code) in zip(axes, codes.items(), strict=True):
        cloud(ax, code[:1500], c[:1500, 1])
        title = f"{title}\nbinned entropy {histogram_entropy(code):.3f}"
        unit_square(ax, title=title, xlabel="$\\hat c_1$")
    axes[0].set_ylabel("$\\hat c_2$")
    return figure


def kink() -> Figure:
    """A smooth joint density, and the kink that integrating out style leaves."""
    figure, axes = panels(1, 2, 2.7)
    c = line_space(-3, 3, 241)
    joint = kinked_density(c, line_space(-25, 25)[:, None])
    image = axes[0].imshow(
        joint.clamp(min=1e-7).log10(), style.SCORE_MAP, aspect="auto", extent=(-3, 3, -25, 25)
    )
    axes[0].set(title="smooth joint density", xlabel="content $c$", ylabel="style $s$")
    figure.colorbar(image, ax=axes[0], label="$\\log_{10} p(c, s)$")
    closed_form, marginal = kinked_marginal(c)
    axes[1].plot(c, closed_form, color=style.CONTENT, label="$\\propto \\varphi(c)(1 + |c|)$")
    axes[1].plot(c[::8], marginal[::8], "o", color="black", markersize=3, label="quadrature")
    axes[1].set(title="kinked marginal", xlabel="content $c$", ylabel="$p_c(c)$")
    axes[1].legend(loc="lower center")
    return figure


def infonce_limits(seed: int) -> Figure:
    """InfoNCE of aligned codes on the unit interval against batch size and against temperature."""
    figure, axes = panels(1, 2, 3.0)
    codes = torch.rand(2**14, generator=make_generator(seed, "limits"))
    sizes = [2**power for power in range(1, 10)]
    for temperature, marker, colour in zip(
        (0.1, 0.01, 0.001), style.MARKERS, style.PALETTE[2:], strict=False
    ):
        losses = [excess_loss(codes, size, temperature) for size in sizes]
        axes[0].plot(sizes, losses, marker=marker, color=colour, label=f"$\\tau = {temperature}$")
        axes[0].axhline(uniform_limit(temperature), color=colour, linestyle=":")
    axes[0].set(title="uniform codes; dotted: the limit", xscale="log")
    axes[0].set(xlabel="batch size $K$", ylabel="$\\ell_K - \\log K$")
    temperatures = np.geomspace(0.01, 3, 60)
    for limit, label, look in [
        (uniform_limit, "uniform codes", {"color": style.CONTENT}),
        (endpoint_limit, "codes at 0 and 1", {"color": style.CONTROL, "linestyle": "--"}),
    ]:
        axes[1].plot(temperatures, [limit(t) for t in temperatures], label=label, **look)
    axes[1].set(title="lower is preferred", xscale="log")
    axes[1].set(xlabel="temperature $\\tau$", ylabel="limit of $\\ell_K - \\log K$")
    for ax in axes:
        ax.legend()
    return figure


def trained_codes(records: Mapping[str, Record]) -> Figure:
    """Each run's codes in the unit square, coloured by the first content variable."""
    drawn = {title: record for title, record in records.items() if record.files}
    figure, axes = panels(1, max(len(drawn), 1), 2.6)
    for ax, (title, record) in zip(axes, drawn.items(), strict=False):
        arrays = record.arrays()
        cloud(ax, arrays["codes"], arrays["latents"][:, 0], vmin=-2, vmax=2)
        title = title.replace("temperature", "$\\tau$ =")
        unit_square(ax, title=f"{title}\nentropy {record.scores['entropy']:.3f}")
        ax.set_xlabel("$\\hat c_1$")
    axes[0].set_ylabel("$\\hat c_2$")
    return figure
