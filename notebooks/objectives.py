# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # VICReg, SimSiam and BYOL
#
# **Which factors do other objectives keep?** {glue:text}`answer` {glue:text}`limit`
#
# None of this is in the paper. It rests on brief runs of a small network on our own renders, with two seeds at `laptop`. Read {doc}`views` first. The notebook trains four tiny encoders.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
objective = "byol"  # vicreg, simsiam, byol or your own module:Class, to run beside SimCLR
views = "da:crop-large"  # the kind of view in the live runs, named as in the tables
steps = None  # steps of the live runs; None is a short run at laptop, else the profile's own
encoder = None  # your own trunk, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
from blockid.losses.variance import vicreg as packaged_vicreg
from blockid.models.convnets import ImageEncoder
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.figures import images as show_images
from blockid.papers.content_style.figures import objectives as show
from blockid.papers.content_style.images.objectives import Predictive
from blockid.papers.content_style.other_objectives import findings
from blockid.papers.content_style.other_objectives.tables import (
    COMPARED,
    UNTRAINED,
    live_config,
    row_of,
)
from blockid.report import notebook
from blockid.report.profiles import profile_changes, settings_of
from blockid.training.objective import Batch

chapter = notebook.start(globals())
settings = {"seed": seed, "steps": steps, "encoder": encoder, "augmentation": augmentation}

# %% [markdown]
# ## Two more ways not to collapse
#
# The objective of {prf:ref}`the theorem <maximum-entropy-theorem-4-4>` has two terms. {term}`Alignment <alignment>` removes the style, and {term}`entropy` keeps *all* of the content. The objectives here align two views as SimCLR does, but none of them estimates entropy. So the theory gives a reason to expect them to drop what SimCLR drops, and none to expect them to keep what it keeps. The paper's Section 6 leaves open whether SimSiam and BYOL are linked to entropy at all.
#
# **VICReg** {cite:p}`bardes2022` asks each of the code's $d$ coordinates for a standard deviation of at least one, and for no covariance with the others. With $C$ the covariance of one view's codes,
#
# $$
# \frac{25}{d}\, \mathbb{E}\lVert z - \tilde z \rVert^2 + \frac1d \sum_{\text{both views}} \Big( \frac{25}{2} \sum_k \max\big(0, 1 - \sqrt{C_{kk}}\big) + \sum_{k \ne l} C_{kl}^2 \Big).
# $$ (eq-objectives-vicreg)
#
# **SimSiam** {cite:p}`chen2021siamese` and **BYOL** {cite:p}`grill2020` have no such term. A small network $h$ predicts the direction of the other view's code, and no gradient passes through that target:
#
# $$
# 1 - \mathbb{E} \cos\big(h(z), \operatorname{stopgrad}(\tilde z)\big).
# $$ (eq-objectives-predictive)
#
# In SimSiam the target comes from the encoder itself, and in BYOL from a moving average of it. Both papers normalise within their projectors. Our encoder is the same for every objective, so we standardise each coordinate of the code over the batch instead.
#
# The cell writes out both losses, and checks them against the package.

# %%
import torch
from torch.nn.functional import batch_norm, cosine_similarity, mse_loss


def vicreg(z, z_tilde):
    loss = 25 * mse_loss(z, z_tilde)
    for C in z.T.cov(), z_tilde.T.cov():
        loss = loss + 12.5 * (1 - (C.diagonal() + 1e-4).sqrt()).relu().mean()
        loss = loss + (C - C.diagonal().diag()).square().sum() / len(C)
    return loss


def simsiam(z, z_tilde, h):
    both = batch_norm(torch.cat([z, z_tilde]), None, None, training=True)
    partners = both.roll(len(z), dims=0).detach()
    return 1 - cosine_similarity(h(both), partners).mean()


torch.manual_seed(chapter.seed)
g, x = ImageEncoder(torch.nn.Flatten(), 12), torch.randn(128, 3, 2, 2)
pair, packaged = g(x).output.chunk(2), Predictive(g)
torch.testing.assert_close(vicreg(*pair), packaged_vicreg(*pair))
expected = packaged(g, Batch(x, torch.arange(64)))["loss"]
torch.testing.assert_close(simsiam(*pair, packaged.predictor), expected)

# %% [markdown]
# ## A live run
#
# Set `objective` to try another, or {doc}`your own </book/manual/objective>`.

# %% mystnb={"image": {"alt": "Bars of each factor's score for two objectives. With the default views both keep the background's hue, and neither keeps position or rotation."}, "figure": {"caption": "Two objectives on the same views. Runs of a few seconds on tiny renders.", "name": "fig-objectives-live"}}
live = {}
for name in "simclr", objective:
    config = live_config(chapter.profile, objective=name, views=views, **settings)
    live[name] = EXPERIMENT.run(config, chapter.device, chapter.recompute)
chapter.figure(show_images.live_scores(live), records=live.values())

# %% [markdown]
# ## Four objectives on four kinds of view
#
# One recipe serves all four, so that only the objective differs. We settled it on validation images so that all four would train, and gave none a recipe of its own, so a low score does not show what a method can do at its best. The grey bars show what the same network gives away before any training.

# %% mystnb={"image": {"alt": "Four panels of dots, one for each kind of view, with a line for each factor. Within a line the four objectives mostly lie close together, while the pattern of high and low factors changes from panel to panel."}, "figure": {"caption": "The pattern follows the views more than the objective. Each dot is one seed's score at the output, with negative ones drawn at zero. Brief runs on our own renders.", "name": "fig-objectives-views"}}
output = chapter.load(findings.TABLE)
chapter.figure(show.by_views(output), records=[output])

# %% tags=["hide-output"]
chapter.table(findings.TABLE)

# %% [markdown]
# ## The paper's findings, put to each objective
#
# The bounds are those of {doc}`views`. A predicate holds or differs only if every seed says so. One that the untrained network meets too is no evidence of learning. Read the seeds' values too, since a status can turn on a few hundredths.

# %%
chapter.frame(findings.verdicts(chapter.load), records=[output])

# %% tags=["remove-input"]
inner = chapter.load(f"{findings.TABLE}-intermediate")
gaps, everyone = findings.differences(output), set(COMPARED)
holds = {name: findings.holding(name, chapter.load) for name in findings.PREDICATES}
moved = {name: output.mean(row_of(name, "lt:positions"), "class") for name in COMPARED}
earlier = {name: inner.mean(row_of(name, "lt:positions"), "class") for name in COMPARED}
by_seed = (
    findings.scores(output).reset_index().query("views == 'lt:positions' and factor == 'class'")
)
simclr_ahead = set(by_seed.nlargest(2, "score")["objective"]) == {"simclr"}
chapter.glue(
    answer=chapter.sentence(
        "In these brief runs, VICReg, SimSiam and BYOL discard what SimCLR discards, and the views "
        "move the scores far more than the objective does.",
        all(holds[name] >= everyone for name in holds if name.endswith("goes"))
        and gaps["views"] > 2 * gaps["objective"],
    ),
    limit=chapter.sentence(
        "But they keep less of the rest: when positions change, all three lose much of the class "
        "that SimCLR keeps.",
        simclr_ahead and all(moved[name] < moved["simclr"] - 0.2 for name in COMPARED[1:]),
    ),
    **{f"by_{respect}": gap for respect, gap in gaps.items()},
    **{f"class_{name}": score for name, score in moved.items()},
    class_untrained=output.mean(UNTRAINED, "class"),
    inner_vicreg=earlier["vicreg"],
    inner_untrained=inner.mean(UNTRAINED, "class"),
)
chapter.guard(
    {
        "All four remove hues that the untrained network gives away.": (
            holds["hue goes"] == holds["background goes"] == everyone
        ),
        "The untrained network also meets the two predicates on discarding position.": (
            UNTRAINED in holds["pose goes"] & holds["position goes"]
        ),
        "Position and object hue are shown to stay for SimCLR alone.": (
            holds["position stays"] & everyone == holds["object hue stays"] & everyone == {"simclr"}
        ),
        "No objective recovers the class from crops with colour.": (
            findings.holding("class stays", chapter.load, "differs") >= everyone
        ),
        "The layer before the output holds more of the class, for all three.": all(
            earlier[name] > moved[name] + 0.05 for name in COMPARED[1:]
        ),
    }
)

# %% [markdown]
# **The views decide what goes.** Two scores differ by {glue:text}`by_views:.2f` on average if only the views differ, by {glue:text}`by_objective:.2f` if only the objective does, and by {glue:text}`by_seed:.2f` between seeds. All four objectives remove hues that the untrained network gives away. The two predicates on discarding position say less, since that network meets them too.
#
# **The objective has a say in what stays.** The two predicates on keeping position and object hue hold for SimCLR alone. New positions leave the class alone, so it is content. SimCLR reads it with accuracy {glue:text}`class_simclr:.2f`, BYOL with {glue:text}`class_byol:.2f`, SimSiam with {glue:text}`class_simsiam:.2f` and VICReg with {glue:text}`class_vicreg:.2f`, where the untrained network has {glue:text}`class_untrained:.2f`. Like {doc}`Barlow Twins <barlow_twins>`, these three losses can be satisfied by functions of one easy factor. But so can SimCLR's at $\tau = 1$, by {eq}`eq-views-second-order`, so the theory does not explain the gap. They may just learn more slowly under this recipe, which runs of one length cannot show.
#
# **None recovers the class from crops with colour,** SimCLR included, so these brief runs cannot tell the objectives apart on that finding.
#
# ## One layer earlier
#
# As {doc}`with SimCLR <layers>`, some of what the output lacks is in the layer before it. Under new positions that layer holds more of the class for all three. VICReg's accuracy there is {glue:text}`inner_vicreg:.2f`, against {glue:text}`inner_untrained:.2f` without training.

# %% tags=["hide-output"]
chapter.table(inner.table.name)

# %% [markdown]
# ## What `laptop` changes
#
# These runs are far shorter than those of {doc}`views`, and SimCLR has none of the schedules that help it there. Compare the rows with each other, and not with that chapter's.

# %% tags=["hide-output"]
chapter.frame(profile_changes(EXPERIMENT, configure=settings_of(findings.TABLE)))

# %% [markdown]
# ## Exercise
#
# ```{exercise} Count the directions
# :label: ex-objectives-directions
#
# Standardising keeps SimSiam's code from shrinking to a point. Find a code that is standardised, has a loss {eq}`eq-objectives-predictive` of zero, and yet holds one factor alone. Would {eq}`eq-objectives-vicreg` accept it? Predict how each objective spreads its code's variance over principal axes, then train both and look.
# ```
#
# ```{solution-start} ex-objectives-directions
# :class: dropdown
# ```
#
# Put the same standardised content factor in every coordinate, and let $h$ be the identity. Every prediction is then exact. VICReg charges for that code, since each $C_{kl}$ is one. So only the dynamics of training keep SimSiam's coordinates apart.

# %% mystnb={"image": {"alt": "Share of variance against principal axis. VICReg's line is nearly flat at first. SimSiam's starts high and is close to zero from the fourth axis on."}}
from tempfile import TemporaryDirectory

import numpy as np

shares, runs = {}, []
for name in "vicreg", "simsiam":
    config = live_config(chapter.profile, objective=name, views=views, **settings)
    with TemporaryDirectory() as folder:
        runs.append(EXPERIMENT.run(config, chapter.device, keep=folder))
        codes = np.load(f"{folder}/embeddings.npy")
    shares[name] = np.linalg.eigvalsh(np.corrcoef(codes.T))[::-1] / codes.shape[1]
chapter.figure(show.spectra(shares), records=runs)

# %% tags=["remove-input"]
narrow = shares["simsiam"][:3].sum() > 0.9 and shares["vicreg"][:3].sum() < 0.7
chapter.guard({"Three axes hold nearly all of SimSiam's variance, but not of VICReg's.": narrow})

# %% [markdown]
# Three axes hold nearly all of SimSiam's variance, but not of VICReg's. VICReg's charge is no ban, though: repeat this with `views = "lt:positions"`. A record's status does not report this partial {term}`collapse`: it flags only a code that has shrunk to a point.
#
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - VICReg replaces the negatives with a floor on variance and a penalty on covariance. SimSiam and BYOL replace them with a predictor and a stopped gradient.
# - Alignment is common to all four, and so is what they discard.
# - Only SimCLR's loss approximates maximum entropy, so the theorem's promise of *all* the content does not extend to the others.
# - Whether longer runs, or a recipe for each, would close the gap remains open.
