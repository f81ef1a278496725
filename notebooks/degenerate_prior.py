# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the prior have to be degenerate?
#
# **Is it the {term}`degenerate prior`, with a private block for each mechanism, that makes ICM's code robust?** {glue:text}`answer` The paper swaps that prior for an ordinary Gaussian mixture, and a classifier's accuracy on unusual 4s and 9s falls from a published {glue:text}`published_degenerate:.2%` to {glue:text}`published_mixture:.2%`. We measure {glue:text}`degenerate:.1%` and {glue:text}`mixture:.1%`. But the swap also cuts the number of mechanisms from 15 to 3. A degenerate prior with three mechanisms, the control that separates the two changes, scores {glue:text}`control:.1%`. And the mixture is already behind on ordinary 4s and 9s, before any shift. Whether it also falls faster, as the paper says, depends on the seed. At `laptop` these are reduced runs of the paper's objective.
#
# This is appendix C.1 of {cite:t}`wang2022`. Read {doc}`mechanisms` and the protocol in {doc}`shifts` first. The notebook trains two small models in about twenty seconds.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
mechanisms = 3  # number of mechanisms in both live runs; the glyphs have four figures

# %%
from blockid.papers.icm import summaries
from blockid.papers.icm.experiments.icm import EXPERIMENT
from blockid.papers.icm.figures import mechanisms as show
from blockid.papers.icm.figures import shifts
from blockid.papers.icm.live import SHORT_RUN
from blockid.report import notebook
from blockid.results import published

chapter = notebook.start(globals())

# %% [markdown]
# ## Two priors
#
# Under the degenerate prior, each mechanism moves along an axis of $z_G$ that no other uses. The ablation gives them one axis to share:
#
# $$
# z_G \mid k \sim \mathcal N(\mu_k, 0.5^2), \qquad \mu = (-1, 0, 1).
# $$ (eq-degenerate-mixture)
#
# The paper stops at three components because it found that training with more widely spread means was unstable. It does not give the length of this $z_G$, or say whether the one-hot $z_C$ stays. We use one coordinate, and keep $z_C$ and every loss ({py:class}`~blockid.papers.icm.models.priors.NonDegeneratePrior`).

# %% mystnb={"image": {"alt": "Left: samples lie on two crossing axes, one for each mechanism. Right: three bell curves on one axis overlap."}, "figure": {"caption": "Degenerate components meet only at the origin. The ablation's components overlap, so the same value of the latent belongs to several mechanisms.", "name": "fig-degenerate-priors"}}
chapter.figure(show.priors(chapter.seed))

# %% [markdown]
# ## The same number of mechanisms, live
#
# Train both priors on the glyphs, with three mechanisms for four figures. Some mechanism now has to draw two figures, whichever prior it has.

# %% mystnb={"image": {"alt": "Two grids of generated glyphs with one row for each mechanism, one grid for each prior."}, "figure": {"caption": "Traversals of the mechanisms' own coordinate under each prior. Two figures that share a mechanism may differ along this coordinate, or along a shared one that is not shown. Short runs from random weights.", "name": "fig-degenerate-live"}}
glyphs = {"dataset": "glyphs", "shifts": (), "mechanisms": mechanisms}
live = {
    prior: chapter.run(EXPERIMENT, SHORT_RUN, prior=prior, **glyphs)
    for prior in ("degenerate", "non-degenerate")
}
chapter.figure(show.own_blocks(live), records=live.values())

# %%
chapter.frame(summaries.scores(live, "purity", "nmi"), live.values())

# %% [markdown]
# ## On MNIST
#
# The paper's Figure 8(a) shows that, with the mixture, moving $z_G$ can turn one digit into another. It puts that down to the prior. Three mechanisms cannot hold ten digits under either prior, though, so compare the second panel with the third.

# %% mystnb={"image": {"alt": "Three grids of generated digits. With fifteen mechanisms most rows keep their digit. In both grids with three mechanisms, rows change from one digit to another."}, "figure": {"caption": "With three mechanisms the own coordinate changes the digit, under either prior. Seed 0, trained on MNIST (CC BY-SA 3.0).", "name": "fig-degenerate-traversals"}}
ablation = chapter.load("mechanisms/ablation")
rows = ("degenerate", "non-degenerate", "degenerate, K = 3")
chapter.figure(
    show.own_blocks({r: summaries.record_of(ablation, r) for r in rows}), records=[ablation]
)

# %% [markdown]
# The paper also finds the mixture's images less varied. By the variance of their pixels, ours are not. That measure is coarse, and would hardly notice a missing digit.

# %% tags=["hide-output"]
chapter.table("mechanisms/variety")
variety = [chapter.load("mechanisms/variety").mean(row, "variety") for row in rows]
chapter.guard({"The mixture's pixels vary about as much.": abs(variety[0] - variety[1]) < 0.05})

# %% [markdown]
# ## Four against nine
#
# The task is to tell a 4 from a 9. An image's score $s$ is the coordinate of $\hat z_G$ that belongs to its own mechanism, in the same seed's degenerate model of {doc}`mechanisms`, which has 15 mechanisms and trains for all its steps. The paper calls it the digit's style. The paper's trees train on $|s| \le 1$, and are tested in bands of width 0.1 from there to 3, with both signs pooled. The score is not standardised. Our narrow encoders give real images a smaller spread than the prior's, which would leave almost none outside that range. So `laptop` trains on $|s| \le$ {glue:text}`edge:.1f`. The outer bands are empty, and we average over those that hold at least 30 images.
#
# The appendix admits an image to training if the coordinate of the 4 *or* that of the 9 is in range. Read literally, that admits nearly every image, since an inactive coordinate is close to zero. We use each image's own mechanism.

# %% mystnb={"image": {"alt": "Four panels: accuracy, the degenerate model's lead, balanced accuracy and band sizes, against distance from the training range. The accuracy lines are nearly flat: pixels and the VAE are highest, then the degenerate prior, the control and the mixture. Bands shrink quickly with distance."}, "figure": {"caption": "The models differ in accuracy from the start, and change little as 4s and 9s grow unusual. This is our version of the paper's Figure 8(b), with the control and two baselines. At laptop these are reduced runs. Lines pool the seeds; shading is the 95% interval for one seed's images.", "name": "fig-degenerate-curves"}}
chapter.figure(shifts.detail(ablation, "style"), records=[ablation])

# %%
chapter.table("mechanisms/ablation")

# %% tags=["remove-cell"]
degenerate, mixture, control = (ablation.mean(row, "accuracy") for row in rows)
leads = summaries.seed_leads(ablation, "accuracy", "degenerate, K = 3", "non-degenerate")
counts = summaries.seed_leads(ablation, "accuracy", "degenerate", "degenerate, K = 3")
unsettled = all(min(found, default=0) < 0 < max(found, default=0) for found in (leads, counts))
inside = {row: ablation.mean(row, "in_range") for row in rows}
head_start = inside["degenerate"] - inside["non-degenerate"]
papers_leads = summaries.seed_leads(ablation, "accuracy", "degenerate", "non-degenerate")
starts = summaries.seed_leads(ablation, "in_range", "degenerate", "non-degenerate")
faster = [lead - start for lead, start in zip(papers_leads, starts, strict=True)] or [0]
baselines = {row: ablation.mean(row, "accuracy") for row in ("vae", "pixels")}
edge = ablation.table.plan(chapter.profile)[0].config.style_range
chapter.guard(
    {
        "The paper's comparison goes its way in every seed.": min(papers_leads, default=0) > 0.01,
        "The seeds disagree on which falls faster.": min(faster) < 0 < max(faster),
        "Most of the lead is there before any shift.": head_start > (degenerate - mixture) / 2,
        "Accuracy changes little under this shift.": all(
            abs(inside[row] - ablation.mean(row, "accuracy")) < 0.05 for row in rows
        ),
        "The VAE and the pixels beat every ICM.": min(baselines.values()) > degenerate > control,
    }
)
chapter.glue(
    answer=chapter.sentence("Our runs repeat the paper's gap, but cannot show why.", unsettled),
    split=chapter.sentence("The seeds disagree on the sign of each.", unsettled),
    by_seed=", ".join(f"{100 * lead:+.1f}" for lead in leads),
    count_by_seed=", ".join(f"{100 * lead:+.1f}" for lead in counts),
    degenerate=degenerate,
    mixture=mixture,
    control=control,
    edge=edge,
    reach=edge + summaries.reach(ablation, "style"),
    head_start=100 * head_start,
    lead=100 * (degenerate - mixture),
    plain=baselines["vae"],
    pixels=baselines["pixels"],
    from_count=100 * (degenerate - control),
    from_prior=100 * (control - mixture),
    published_degenerate=published.value("mechanisms/ablation", "degenerate", "accuracy"),
    published_mixture=published.value("mechanisms/ablation", "non-degenerate", "accuracy"),
)

# %% [markdown]
# The paper's comparison goes its way in every seed, by {glue:text}`lead:.1f` points on average. The control splits that lead in two. Going from 3 mechanisms to 15 under the degenerate prior changes accuracy by {glue:text}`from_count:+.1f` points. Going from the mixture to the degenerate prior at 3 mechanisms changes it by {glue:text}`from_prior:+.1f` points.
#
# Seed by seed, the first number is {glue:text}`count_by_seed` and the second {glue:text}`by_seed`. {glue:text}`split` With three mechanisms for ten digits, 4 and 9 are likely to share one, and the trees must then tell them apart from a few continuous coordinates. Neither prior is needed for this task: a plain VAE scores {glue:text}`plain:.1%` and raw pixels {glue:text}`pixels:.1%`, both above every ICM.
#
# Nor is the lead one of robustness, for the most part. Of its {glue:text}`lead:.1f` points, {glue:text}`head_start:.1f` are there inside the training range. Our shift may simply be too mild to add more. Few 4s and 9s have an extreme score, so the usable bands typically end at $|s|$ = {glue:text}`reach:.1f`, and not at 3. We cannot follow the curves as far as Figure 8(b) does.
#
# ## What `laptop` changes
#
# Every row has the settings of {doc}`mechanisms` and {doc}`shifts`, with a third of the steps. The models learn from images of every score: only the trees are restricted. The `paper` {term}`profile` retrains each model without the 4s and 9s that lie outside the range.
#
# ## Exercises
#
# ```{exercise} How much do the components overlap?
# :label: ex-degenerate-overlap
#
# Under {eq}`eq-degenerate-mixture`, how often does the best guess of $k$ from $z_G$ alone go wrong? And under the degenerate prior?
# ```
#
# ```{solution-start} ex-degenerate-overlap
# :class: dropdown
# ```
#
# The best guess is the nearest mean, with boundaries one standard deviation from each. The outer components cross one boundary and the middle one two, so the error is $\tfrac43 \Phi(-1)$. Under the degenerate prior, the non-zero block names the mechanism with probability one.

# %%
import torch

from blockid.papers.icm.models.priors import NonDegeneratePrior

z = NonDegeneratePrior(3, 1, 1).sample(100_000, torch.Generator().manual_seed(chapter.seed))
guess = (z.generating[:, 0] + 1).round().clamp(0, 2)
error = (guess != z.mechanism.argmax(dim=1)).float().mean()
print(f"sampled {error:.3f}, formula {4 / 3 * torch.special.ndtr(torch.tensor(-1.0)):.3f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Can the generator tell the priors apart?
# :label: ex-degenerate-equivalent
#
# Both generators also receive the one-hot $z_C$. Show that a flexible enough generator for one prior can imitate any generator for the other.
# ```
#
# ```{solution} ex-degenerate-equivalent
# :class: dropdown
#
# Given $k$, the map that puts $0.75\,(z_G - \mu_k)/0.5$ in block $k$, and zeros elsewhere, is a bijection that carries one prior to the other. Compose it with the generator. So as long as $z_C$ stays, the two models can express the same distributions. They differ in what a network finds easy, and in the features that the trees get: private blocks let the first layer give each mechanism its own weights.
# ```
#
# ## Recap
#
# - The paper's ablation goes its way in our runs, but it changes the prior and the number of mechanisms at once.
# - The number of mechanisms accounts for {glue:text}`from_count:+.1f` points of accuracy in our runs, and the prior for {glue:text}`from_prior:+.1f`, on average. {glue:text}`split`
# - Most of the lead is there before any shift, so it shows a better code more than a more robust one.
# - An ablation that dropped $z_C$ as well might behave differently. The appendix does not say which the paper ran.
