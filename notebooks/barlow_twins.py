# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Barlow Twins
#
# **Does the result depend on negatives?** The paper finds that it does not: an objective with none keeps and discards much the same factors. We put its findings to both of its weights $\lambda$, and here {glue:text}`tally:`.
#
# This covers Tables 10 and 11 of {cite:t}`vonkugelgen2021`. Read {doc}`views` first. The notebook trains two tiny encoders.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "da:crop-small"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
redundancy_weight = None  # the weight λ in the live run
encoder = None  # your own trunk, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
from blockid.experiments.causal3dident import EXPERIMENT
from blockid.experiments.images import claims as image_claims
from blockid.experiments.images.recipes import LIVE
from blockid.report import claims, notebook
from blockid.report.figures import images as show
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())
settings = {"steps": steps, "encoder": encoder, "loss": loss, "augmentation": augmentation}

# %% [markdown]
# ## The objective
#
# Barlow Twins {cite:p}`zbontar2021` standardises each coordinate of the code over the batch, separately for the two views, and forms their cross-correlation $C = \hat Z^\top \hat{\tilde Z} / K$. The loss, {py:func}`~blockid.losses.barlow_twins`, asks for the identity matrix:
#
# $$
# \sum_i (1 - C_{ii})^2 + \lambda \sum_{i \ne j} C_{ij}^2.
# $$ (eq-barlow-twins)
#
# For standardised coordinates, $1 - C_{ii}$ is half their mean squared difference, so the first term is an {term}`alignment`. The second stands in for {term}`entropy`, but only loosely. Among codes of unit variance, an uncorrelated *Gaussian* has the most entropy, yet uncorrelated coordinates need not be independent. They can all be functions of one factor, as the exercise shows. So {prf:ref}`the theorem <maximum-entropy-theorem-4-4>` does not cover this loss: it gives a reason to expect *only* content, and none to expect *all* of it.
#
# ## A live run

# %% mystnb={"image": {"alt": "Bars of each factor's score for the two objectives. With the default views both keep background hue and little else."}, "figure": {"caption": "The two objectives on the same views. Runs of a few seconds on tiny renders.", "name": "fig-barlow-live"}}
simclr = chapter.run(EXPERIMENT, LIVE, views=views, **settings)
settings |= {"views": views, "objective": "barlow-twins"}
twins = chapter.run(EXPERIMENT, LIVE, redundancy_weight=redundancy_weight, **settings)
chapter.figure(show.live_scores({"Barlow Twins": twins, "SimCLR": simclr}), records=[twins, simclr])

# %% [markdown]
# ## The paper's tables
#
# Table 10 has the method's usual weight, and Table 11 ten times as much. The paper gives no other settings for these runs, so we keep those of SimCLR.

# %% mystnb={"image": {"alt": "Three heat maps with a row for each kind of view and a column for each factor: our scores, the published scores and their difference."}, "figure": {"caption": "Table 10: Barlow Twins at its usual weight. Ours are reduced runs on our own renders; a grey cell was not run.", "name": "fig-barlow-table-10"}}
controls = chapter.load("content-style/image-controls")
usual = chapter.load("content-style/table-10")
chapter.figure(show.heat_maps(usual, controls), records=[usual])

# %%
chapter.table("content-style/table-10")

# %% mystnb={"image": {"alt": "Three heat maps with a row for each kind of view and a column for each factor: our scores, the published scores and their difference."}, "figure": {"caption": "Table 11: ten times the weight on redundancy. Ours are reduced runs on our own renders.", "name": "fig-barlow-table-11"}}
stronger = chapter.load("content-style/table-11")
chapter.figure(show.heat_maps(stronger, controls), records=[stronger])

# %%
chapter.table("content-style/table-11")

# %% [markdown]
# ## The claims

# %%
chapter.frame(claims.agreement_frame([usual, stronger]))

# %%
found = claims.claims_frame(image_claims.BARLOW_TWINS, chapter.load)
chapter.frame(found, records=[usual, stronger])
chapter.glue(tally=claims.tally(image_claims.BARLOW_TWINS, chapter.load))

# %% [markdown]
# ## What `laptop` changes
#
# The recipe is the one that {doc}`views` explains. Here the guide head is trained by {eq}`eq-barlow-twins` too, so no negatives enter anywhere.

# %% tags=["hide-output"]
chapter.frame(profile_changes(EXPERIMENT))

# %% [markdown]
# ## Exercise
#
# ```{exercise} A perfect score from one factor
# :label: ex-barlow-one-factor
#
# Let $h$ be uniform on $[0, 1]$ and shared by both views. Find a code of eight coordinates, all functions of $h$ alone, whose loss {eq}`eq-barlow-twins` is nearly zero even at $\lambda = 1$.
# ```
#
# ```{solution-start} ex-barlow-one-factor
# :class: dropdown
# ```
#
# The functions $\cos(\pi k h)$ for $k = 1, \dots, 8$ are uncorrelated. Eight copies of $h$ are just as well aligned, but pay for their redundancy. So one easy factor, such as the background's hue, can satisfy the loss alone.

# %%
import torch

from blockid.losses import barlow_twins

h = torch.linspace(0, 1, 1000)[:, None]
codes = {"cosines": torch.cos(torch.pi * torch.arange(1, 9) * h), "copies": h.expand(-1, 8)}
{name: round(barlow_twins(code, code, 1.0).item(), 3) for name, code in codes.items()}

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - Barlow Twins aligns views as SimCLR does, and replaces the negatives with a penalty on correlation.
# - That penalty is weaker than maximum entropy. One factor can satisfy it.
# - In the published tables the views matter far more than the choice between these objectives.
