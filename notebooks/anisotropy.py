# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When nothing is exactly invariant
#
# **Real augmentations change every factor a little. What is the content then?** {glue:text}`answer` A loss that learns how much each coordinate changes, AnInfoNCE, recovers all ten latents of its authors' simulation with a mean linear $R^2$ of {glue:text}`linear:.3f` or more. {glue:text}`weak_answer` At `laptop` these are reduced runs with aids of our own: whitened inputs and, for the authors' simulation, a learned rotation of the code.
#
# AnInfoNCE is from {cite:t}`rusak2024`, and the other two experiments are ours. Read {doc}`numerical` and {doc}`output_size` first. The notebook trains a few tiny encoders in seconds, and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
scales = "5,5,100,100"  # the true scales of the live runs; a latent with a large one changes little
temperature = 1.0  # the temperature τ of the live run with plain InfoNCE
steps = None  # steps of the live runs; None is a short run at laptop, else the profile's own

# %%
import pandas as pd

from blockid.experiments.assessment import assess
from blockid.papers.later import claims, figures
from blockid.papers.later.experiments import anisotropic, drift
from blockid.papers.later.losses import AnInfoNCE
from blockid.papers.later.names import SETTINGS
from blockid.report import notebook
from blockid.report.claims import by_seed, claims_frame
from blockid.report.panels import cell_values
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())

# %% [markdown]
# ## Where identification ends
#
# Theorem 4.4 needs {term}`content` that is *exactly* the same in both views. But a crop removes part of the object, and colour distortion hides some of its texture. So let the content drift. With five standard normal coordinates in each block,
#
# $$
# \tilde c = c + \sigma\, \varepsilon, \qquad \tilde s = s + \delta, \qquad \varepsilon, \delta \sim \mathcal N(0, I).
# $$ (eq-anisotropy-drift)
#
# At $\sigma = 0$ this is the process `all-change` of {doc}`numerical`. For any $\sigma > 0$ the theorem no longer applies, and by its definition all ten latents are {term}`style`.
#
# We can still predict what a code of size five will do. {term}`InfoNCE` rewards information about the partner. A coordinate of content carries $\frac12 \log(1 + \sigma^{-2})$ of it, and one of style carries $\frac12 \log 2$. So content should win while $\sigma < 1$, and lose after. At $\sigma = 1$ nothing but their names tells the blocks apart.

# %% mystnb={"image": {"alt": "The content and style scores against the drift. Content stays near one and style near zero up to a drift of one half. The curves then approach each other and cross at a drift of one."}, "figure": {"caption": "The code keeps the content long after it has stopped being invariant, and trades it for style by degrees. The scores cross where the two change alike. Each mark is one seed, of reduced runs at the laptop profile.", "name": "fig-anisotropy-drift"}}
drifting = chapter.load("later/drift")
chapter.figure(figures.by_drift(drifting), records=[drifting])

# %%
chapter.table("later/drift")


# %% tags=["remove-cell"]
def lead(drift):
    return cell_values(drifting, drift, "content") - cell_values(drifting, drift, "style")


chapter.glue(
    answer=chapter.sentence(
        "Whatever changes least: the code prefers the content for as long as it changes less "
        "than the style.",
        all(lead(drift).min() > 0 for drift in ("0.5", "0.8", "0.9")) and lead("1.25").max() < 0,
    ),
    half=", ".join(f"{score:.2f}" for score in cell_values(drifting, "0.5", "content")),
    near=drifting.mean("0.8", "content"),
    near_style=drifting.mean("0.8", "style"),
    tie=drifting.mean("1", "content"),
    beyond=drifting.mean("1.25", "style"),
)

# %% [markdown]
# With half the style's change, our seeds still score the content at {glue:text}`half`. At the tie its mean score is {glue:text}`tie:.2f`, and beyond it *style* scores {glue:text}`beyond:.2f`. So the crossing is where we predicted. But identification ends earlier, and by degrees: at $\sigma = 0.8$ content is down to {glue:text}`near:.2f`, and style up to {glue:text}`near_style:.2f`. Near the tie a mixed code costs almost nothing, and longer training may sharpen the step. What matters is the ranking of the latents by how much they change, and the size of the code, which says where to cut that ranking.
#
# ## A scale for each coordinate
#
# If every latent changes, there is no natural place to cut, and we might rather keep them all. {cite:t}`rusak2024` put the latents uniformly on a unit sphere, and draw the second view from, approximately,
#
# $$
# p(\tilde z \mid z) \propto \exp\big(-\tfrac12 (\tilde z - z)^\top \Lambda\, (\tilde z - z)\big).
# $$ (eq-anisotropy-pairs)
#
# The diagonal matrix $\Lambda$ holds a *scale* for each latent, and one with a large scale changes little ({py:class}`~blockid.papers.later.processes.Sphere`). The code has unit length, as in SimCLR.
#
# InfoNCE is at its best when its similarity is the logarithm of {eq}`eq-anisotropy-pairs`, up to a term for the density of the {term}`negatives <negative>` and one that depends on the anchor alone. But a plain distance treats all coordinates alike, and a code on a sphere cannot stretch some of them to make up for that. AnInfoNCE gives the loss a learned diagonal $\Lambda'$ of its own:

# %%
import torch
import torch.nn.functional as F


def an_info_nce(u, v, learned):
    codes = torch.cat([u, v])  # each of the 2K codes looks for its partner among the others
    similarity = -((codes[:, None] - codes).square() * learned).sum(2) / 2
    similarity.fill_diagonal_(-torch.inf)
    return F.cross_entropy(similarity, torch.arange(len(codes)).roll(len(u)))


torch.manual_seed(chapter.seed)
u, v = F.normalize(torch.randn(2, 100, 4), dim=2)
packaged = AnInfoNCE(4)  # its scales are the softplus of a parameter, trained with the encoder
torch.testing.assert_close(an_info_nce(u, v, packaged.scales), packaged(u, v))

# %% [markdown]
# With $\Lambda' = I / \tau$ this is SimCLR's loss at temperature $\tau$, which we call plain InfoNCE here and use as our control. Because of the half in the exponent, it corresponds to {eq}`eq-numerical-info-nce` at $2\tau$. Here are both on a small sphere, with the true scales of the parameter `scales`.

# %% mystnb={"image": {"alt": "The linear score of each latent for two losses. With the default parameters, AnInfoNCE is near one for all four latents, and InfoNCE is lower for the two that change most."}, "figure": {"caption": "With the default parameters, InfoNCE neglects the latents that change most, and AnInfoNCE does not. These live runs are much shorter than those of the tables.", "name": "fig-anisotropy-live"}}
short = {"steps": 500, "batch_size": 128, "hidden": (48, 48, 48), "condition_draws": 1_000}
short |= {"learning_rate": 0.02, "scale_rate": 0.5}
common = {"scales": scales, "steps": steps}
live = {
    "AnInfoNCE": chapter.run(anisotropic.EXPERIMENT, short, **common),
    "InfoNCE": chapter.run(
        anisotropic.EXPERIMENT, short, **common, learned="none", temperature=temperature
    ),
}
chapter.figure(figures.by_latent(live), records=live.values())

# %% tags=["remove-cell"]
worst = {name: record.scores.get("worst_linear", 0) for name, record in live.items()}
chapter.guard(
    {
        "InfoNCE neglects latents, and AnInfoNCE does not.": worst["InfoNCE"]
        < 0.8
        < worst["AnInfoNCE"]
    }
)

# %% [markdown]
# ## The two logged runs
#
# The authors' repository holds the logs of two runs with ten latents. In *two levels*, five scales are 5 and five are 25. In *ten levels*, they rise evenly from 5 to 25. We read the paper's abstract, its code and those logs, but not its proofs or tables, and did not run its experiments on images.
#
# Besides linear $R^2$, the logs report the mean correlation coefficient, or *MCC*. It pairs each latent with one coordinate of the code, and is one only if the code has found the latents' own axes. We use the same pairing to ask whether the learned scales rank the latents rightly.

# %%
chapter.table("later/anisotropic")

# %% mystnb={"image": {"alt": "Top: for both settings, AnInfoNCE scores near one on every latent, while InfoNCE scores low on the latents with the smallest scales. On the left, a learned temperature lies between them. Bottom: our learned scales and the logged ones both follow the true scales, as two levels on the left and as a rising line on the right."}, "figure": {"caption": "AnInfoNCE recovers every latent and learns how much it changes. InfoNCE at temperature one drops those that change most; with a learned temperature it drops fewer. Each mark is one seed, of reduced runs at the laptop profile.", "name": "fig-anisotropy-scales"}}
sphere, learned = chapter.load("later/anisotropic"), chapter.load("later/anisotropic-scales")
chapter.figure(figures.scales(sphere, learned), records=[sphere])

# %%
chapter.table("later/anisotropic-scales")


# %% tags=["remove-cell"]
def both(loss, column):
    return pd.Series([sphere.mean(f"{name}, {loss}", column) for name in anisotropic.SCALES])


tuned = sphere.mean("two levels, learned temperature", "linear")
chapter.glue(
    linear=both("AnInfoNCE", "linear").min(),
    plain=both("InfoNCE", "linear").max(),
    tuned=by_seed(claims.ANISOTROPIC[3], chapter.load),
    two_mcc=both("AnInfoNCE", "mcc")[0],
    ten_mcc=both("AnInfoNCE", "mcc")[1],
    scale_error=(learned.grid() / learned.grid("published_mean") - 1).abs().max(axis=None),
)
chapter.guard(
    {
        "AnInfoNCE recovers every latent.": both("AnInfoNCE", "worst_linear").min() > 0.98,
        "It learns how much each changes.": both("AnInfoNCE", "in_order").min() > 0.95,
        "InfoNCE drops those that change most.": both("InfoNCE", "worst_linear").max() < 0.25,
        "A learned temperature closes most of the gap.": (
            1 + sphere.mean("two levels, InfoNCE", "linear")
        )
        / 2
        < tuned,
        "The seeds disagree on whether it closes all of it.": (
            assess(claims.ANISOTROPIC[3], chapter.load).reason == "the seeds disagree"
        ),
    }
)

# %% [markdown]
# Our mean scales lie within {glue:text}`scale_error:.0%` of the logged ones. MCC is {glue:text}`ten_mcc:.2f` with ten levels, but only {glue:text}`two_mcc:.2f` with two, and that is no failure. Latents with equal scales can be rotated into each other without changing {eq}`eq-anisotropy-pairs`, so no method could find their axes. Each level is a *block*, as content and style were. Only a latent with a scale of its own is identified alone.
#
# Plain InfoNCE reaches {glue:text}`plain:.2f` in the better of the two settings. But it has $\tau = 1$, so it assumes far more change than any latent has. A fairer control learns one scale for all coordinates, which is a learned {term}`temperature`. That alone reaches {glue:text}`tuned` in our seeds. So most of the gap comes from the overall level of the scales. The seeds disagree on whether separate scales are needed for the rest.
#
# ## The weak direction
#
# In {doc}`output_size`, InfoNCE lost a thin direction of dependent content and kept a steady direction of style in its place. That looks like a job for AnInfoNCE, which need not choose. We give it the same processes, seed for seed, and a code on a sphere with room for all ten latents. The score to watch is that of the content's worst principal axis. The last row has independent latents, to show that this set-up can pass.

# %%
chapter.table("later/weak-direction")

# %% mystnb={"image": {"alt": "For the statistical and the causal process, the score of each principal axis of the content against its spread. For both losses the wide axes score high and the thinnest near zero."}, "figure": {"caption": "Both losses miss the content's thinnest axes. Each mark is one axis in one seed, of reduced runs at the laptop profile.", "name": "fig-anisotropy-weak"}}
weak = chapter.load("later/weak-direction")
chapter.figure(figures.weak_axes(weak), records=[weak])

# %% tags=["remove-cell"]
dependent = ["statistical, AnInfoNCE", "causal, AnInfoNCE"]
found = max(weak.mean(row, "worst_content_axis") for row in dependent)
passes = weak.mean("some-change, AnInfoNCE", "worst_content_axis")
chapter.glue(
    weak_answer=chapter.sentence(
        "In our short runs it does not recover the thin direction of content that InfoNCE loses "
        "when latents are dependent.",
        found < 0.25 and passes > 0.75,
    ),
    found=abs(found),
    passes=passes,
    final_loss=pd.Series([r.curves["loss"][-1] for row, r in weak.runs if row in dependent]).max(),
)
worse = (weak.mean(r, "content") < weak.mean(r.replace("AnI", "I"), "content") for r in dependent)
chapter.guard({"AnInfoNCE predicts the rest of the content less well.": all(worse)})

# %% [markdown]
# It does not help. On average the worst axis scores {glue:text}`found:.2f` in the better of the two dependent processes, against {glue:text}`passes:.2f` with independent latents. The larger code takes in style, still misses the thin direction, and predicts the rest of the content less well.
#
# Our reading is that the two problems only look alike. On the sphere, InfoNCE at $\tau = 1$ drops latents that change *much*, because its loss cannot weigh them less. A code of free length has no such trouble, since its last layer can scale each coordinate itself. The thin direction does not change at all, and either loss would welcome it. It is lost because it is faint in the observations, and because the other directions already find nearly every partner: AnInfoNCE ends these runs at a loss of at most {glue:text}`final_loss:.2f`, so little is left to gain. A scale can only weigh a coordinate that the encoder has found. We have not tried this with long runs or large batches.
#
# ## The claims

# %%
tested = claims.ANISOTROPIC + claims.DRIFT + claims.WEAK_DIRECTION
chapter.frame(claims_frame(tested, chapter.load))

# %% [markdown]
# ## What `laptop` changes
#
# On the sphere, the `paper` {term}`profile` has the settings of the authors' commands. {doc}`numerical` explains Muon and {term}`whitening`. One more aid is new. Turning the code to line it up with the scales changes the loss very little, so a short run leaves MCC low. Our encoder therefore ends in a rotation with parameters of its own, which can turn quickly. It adds no function that the last layer could not compute. The controls have it too.

# %%
labels = SETTINGS | {"scale_rate": "Learning rate of the scales", "rotate": "Learned rotation"}
chapter.frame(profile_changes(anisotropic.EXPERIMENT, labels))

# %% [markdown]
# For the drift and the weak direction, `paper` has the first paper's sizes. Both losses there take their negatives from both views.

# %%
chapter.frame(profile_changes(drift.EXPERIMENT, labels))

# %% [markdown]
# ```bash
# blockid run anisotropic --set rotate=false
# blockid run drift --set drift=0.7 --set output_size=7
# ```
#
# ## Exercises
#
# ```{exercise} Where to cut
# :label: ex-anisotropy-cut
#
# Take one coordinate of content and one of style in {eq}`eq-anisotropy-drift`, with $\sigma = 2$. What does a code of size one keep? And one of size two?
# ```
#
# ```{solution-start} ex-anisotropy-cut
# :class: dropdown
# ```
#
# The style is now the steadier latent, so one coordinate keeps the style. A second has nothing better to do than to keep the content. It is a poor clue to the partner, but it is a clue.

# %%
plane = short | {"steps": 300, "condition_rank": 1, "fit_rows": 256}
cuts = {
    f"size {size}": chapter.run(drift.EXPERIMENT, plane, block_size=1, drift=2, output_size=size)
    for size in (1, 2)
}
kept = pd.DataFrame({name: run.scores for name, run in cuts.items()}).reindex(["content", "style"])
chapter.frame(kept.T, cuts.values())
expected = [[False, True], [True, True]]
chapter.guard({"Style comes first, then content.": (kept > 0.5).to_numpy().tolist() == expected})

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} What the scales are worth
# :label: ex-anisotropy-scales
#
# Suppose that the encoder is perfect, so that the code is the latent itself, with two levels of change. Rank four choices of $\Lambda'$ by their loss: the true $\Lambda$, its mean for all coordinates, the identity, and $\Lambda$ with its levels swapped.
# ```
#
# ```{solution-start} ex-anisotropy-scales
# :class: dropdown
# ```
#
# The true scales are best, and their mean is next. The identity is so unsure that it barely tells the partner from the rest. The swapped scales are sure of the wrong coordinates. Run the cell to see which of those two mistakes costs more.

# %%
from blockid.papers.later.processes import Sphere

process = Sphere(anisotropic.SCALES["two levels"], torch.nn.Identity())
z, z_tilde = process.views(process.sample(256))
true = process.scales
choices = {"true": true, "mean": true.mean(), "identity": 1, "swapped": true.flip(0)}
losses = pd.Series({name: an_info_nce(z, z_tilde, s).item() for name, s in choices.items()})
chapter.frame(losses.to_frame("loss").T)
chapter.guard({"The true scales are best.": list(losses.nsmallest(2).index) == ["true", "mean"]})

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - Exact invariance is more than training needs. A code keeps the latents that change least, as many as it has room for.
# - On a sphere, InfoNCE at $\tau = 1$ drops the latents that change most. AnInfoNCE keeps them all, and learns how much each changes.
# - Latents that change equally are identified only as a block.
# - Learned scales did not bring back a direction of content that is faint in the observations. That remains open.
