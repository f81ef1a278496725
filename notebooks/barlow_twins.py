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
# **Does the result depend on negatives?** {glue:text}`shared` {glue:text}`missed` At `laptop` each run has one seed, which settles nothing. Of the paper's findings, put to both of its weights $\lambda$, {glue:text}`tally:`.
#
# This covers Tables 10 and 11 of {cite:t}`vonkugelgen2021`. Read {doc}`views` first. The notebook trains three tiny encoders.
#
# The shipped records were made on the earlier, less faithful scene of version 0.1.0, with that version's recipe: a smaller network, fewer steps and a {term}`guide head`. The live runs use today's scene, and no guide head.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "da:crop-small"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
redundancy_weight = None  # the weight λ in the live run
temperature = None  # the temperature τ of the SimCLR run beside it
encoder = None  # your own trunk, as module:callable
loss = None  # your own loss in place of Barlow Twins', as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
import blockid.losses
from blockid.evaluation import r2_scores
from blockid.papers.content_style import agreement
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.figures import images as show
from blockid.papers.content_style.images import claims as image_claims
from blockid.papers.content_style.images.recipes import LIVE
from blockid.report import claims, notebook
from blockid.report.profiles import profile_changes, settings_of

chapter = notebook.start(globals())
settings = {"steps": steps, "encoder": encoder, "augmentation": augmentation}
loop_steps = 20 if chapter.profile == "smoke" else 300

# %% [markdown]
# ## The objective
#
# Barlow Twins {cite:p}`zbontar2021` standardises each coordinate of the code over the batch, separately for the two views, and forms their cross-correlation $C = \frac1K \sum_i y_i \tilde y_i^\top$. The loss, {py:func}`~blockid.losses.barlow_twins`, asks for the identity matrix:
#
# $$
# \sum_k (1 - C_{kk})^2 + \lambda \sum_{k \ne l} C_{kl}^2.
# $$ (eq-barlow-twins)
#
# The cell below writes it out. It then trains a linear encoder on a linear mixture of three content and three style coordinates. No pair is ever compared with another, and yet the code cannot collapse.

# %%
import torch


def barlow_twins(y, y_tilde, weight):
    y, y_tilde = ((v - v.mean(0)) / v.std(0, correction=0) for v in (y, y_tilde))
    C = y.T @ y_tilde / len(y)
    off_diagonal = C - C.diagonal().diag()
    return (1 - C.diagonal()).square().sum() + weight * off_diagonal.square().sum()


torch.manual_seed(chapter.seed)
mixing = torch.linalg.qr(torch.randn(6, 6)).Q
g = torch.nn.Linear(6, 3)
optimiser = torch.optim.Adam(g.parameters(), lr=0.02)
for _ in range(loop_steps):
    c, s, s_tilde = torch.randn(3, 256, 3)  # each view has a style of its own
    y, y_tilde = g(torch.cat([c, s], 1) @ mixing), g(torch.cat([c, s_tilde], 1) @ mixing)
    optimiser.zero_grad()
    barlow_twins(y, y_tilde, weight=0.5).backward()
    optimiser.step()

# The package computes the same loss, here on a code and a distorted copy of it.
pair = y, y_tilde + y_tilde.roll(1, dims=1)
torch.testing.assert_close(barlow_twins(*pair, 0.5), blockid.losses.barlow_twins(*pair, 0.5))

z = torch.randn(2000, 6)
code = g(z @ mixing).detach()
r2 = r2_scores(code[:1000], z[:1000], code[1000:], z[1000:], "linear").round(2)
print("R² of content:", r2[:3], "\nR² of style:  ", r2[3:])

# %% [markdown]
# For standardised coordinates, $1 - C_{kk}$ is half their mean squared difference, so the first term is an {term}`alignment`. The second stands in for {term}`entropy`, but only loosely. Among codes of unit variance, an uncorrelated *Gaussian* has the most entropy, yet uncorrelated coordinates need not be independent. They can all be functions of one factor, as the exercise shows. So {prf:ref}`the theorem <maximum-entropy-theorem-4-4>` does not cover this loss: it gives a reason to expect *only* content, and none to expect *all* of it.
#
# ## A live run

# %% mystnb={"image": {"alt": "Bars of each factor's score for the two objectives. With the default views both keep background hue and little else."}, "figure": {"caption": "The two objectives on the same views. Runs of a few seconds on tiny renders.", "name": "fig-barlow-live"}}
simclr = chapter.run(EXPERIMENT, LIVE, views=views, temperature=temperature, **settings)
objective = {"objective": "barlow-twins", "redundancy_weight": redundancy_weight, "loss": loss}
twins = chapter.run(EXPERIMENT, LIVE, views=views, **objective, **settings)
runs = {loss or "Barlow Twins": twins, "SimCLR": simclr}
chapter.figure(show.live_scores(runs), records=[twins, simclr])

# %% [markdown]
# ## The paper's tables
#
# Table 10 has the method's usual weight, and Table 11 ten times as much. The paper gives no other settings for these runs, so we keep those of SimCLR. At `laptop` these runs take {glue:text}`steps_here:,.0f` steps, against {glue:text}`steps_simclr:,.0f` for SimCLR, so they are no fair race between the two objectives.

# %% mystnb={"image": {"alt": "Three heat maps for eight kinds of view: ours, the published scores and their difference. Background hue is dark under crops and pale under colour distortion in both. Ours is paler in class under crops with colour."}, "figure": {"caption": "What Barlow Twins keeps, beside the paper's Table 10. Ours are reduced runs on our own renders, at the usual weight.", "name": "fig-barlow-table-10"}}
controls = chapter.load("content-style/image-controls")
usual = chapter.load("content-style/table-10")
chapter.figure(show.heat_maps(usual, controls), records=[usual])

# %%
chapter.table("content-style/table-10")

# %% mystnb={"image": {"alt": "The same three heat maps at the larger weight. Ours now keeps object hue under small crops, and spotlight hue when positions change."}, "figure": {"caption": "With more weight on redundancy our code takes in more of the hues; the paper's Table 11 changes less. Ours are reduced runs on our own renders.", "name": "fig-barlow-table-11"}}
stronger = chapter.load("content-style/table-11")
chapter.figure(show.heat_maps(stronger, controls), records=[stronger])

# %%
chapter.table("content-style/table-11")

# %% [markdown]
# ## The claims

# %%
chapter.frame(agreement.agreement_frame([usual, stronger], chapter.load))

# %%
found = claims.claims_frame(image_claims.BARLOW_TWINS, chapter.load)
chapter.frame(found, records=[usual, stronger])
cells = (usual.grid() + stronger.grid()) / 2
chapter.glue(
    shared=chapter.sentence(
        "An objective with none also discards hue under colour distortion, and keeps the "
        "background's hue under crops.",
        cells.loc["da:colour"].filter(like="hue").max() < 0.25
        and cells.loc["da:crop-small", "background_hue"] > 0.5,
    ),
    missed=chapter.sentence(
        "Our short runs do not recover the class from crops with colour distortion, and under "
        "small crops they keep some of the object's hue as well.",
        cells.filter(like="+colour", axis=0)["class"].max() < 0.8
        and cells.loc["da:crop-small", "object_hue"] > 0.25,
    ),
    tally=claims.tally(image_claims.BARLOW_TWINS, chapter.load),
    steps_here=usual.table.plan("laptop")[0].config.steps,
    steps_simclr=EXPERIMENT.configure("laptop").steps,
    hue_usual=usual.mean("da:crop-small", "object_hue"),
    hue_stronger=stronger.mean("da:crop-small", "object_hue"),
    background_published=usual.grid("published_mean").loc["da:crop-small+colour", "background_hue"],
)

# %% [markdown]
# Where our runs miss the paper's findings, they do so in two ways.
#
# - **Small crops keep the object's hue too**, with a score of {glue:text}`hue_usual:.2f` at the usual weight and {glue:text}`hue_stronger:.2f` at the larger. A larger $\lambda$ asks for more uncorrelated coordinates. They could all be finer and finer functions of the background's hue, but for a short run a second easy factor is the cheaper source.
# - **Crops with colour distortion do not recover the class.** Our runs stay in {doc}`the colour shortcut <views>`, which SimCLR's longer ones leave. The paper's Barlow Twins escapes it only in part: under small crops it still scores {glue:text}`background_published:.2f` on the background's hue.

# %% [markdown]
# ## What `laptop` changes
#
# These are the settings of the shipped records. Their guide head is trained by {eq}`eq-barlow-twins` too, so no negatives enter anywhere.

# %% tags=["hide-output"]
chapter.frame(profile_changes(EXPERIMENT, configure=settings_of("content-style/table-10")))

# %% [markdown]
# ## Exercise
#
# ```{exercise} A perfect score from one factor
# :label: ex-barlow-one-factor
#
# Let $t$ be uniform on $[0, 1]$ and shared by both views. Find a code of eight coordinates, all functions of $t$ alone, whose loss {eq}`eq-barlow-twins` is nearly zero even at $\lambda = 1$.
# ```
#
# ```{solution-start} ex-barlow-one-factor
# :class: dropdown
# ```
#
# The functions $\cos(\pi k t)$ for $k = 1, \dots, 8$ are uncorrelated. Eight copies of $t$ are just as well aligned, but pay for their redundancy. So one easy factor, such as the background's hue, can satisfy the loss alone.

# %%
t = torch.linspace(0, 1, 1000)[:, None]
codes = {"cosines": torch.cos(torch.pi * torch.arange(1, 9) * t), "copies": t.expand(-1, 8)}
{name: round(barlow_twins(code, code, 1.0).item(), 3) for name, code in codes.items()}

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - Barlow Twins aligns views as SimCLR does, and replaces the negatives with a penalty on correlation.
# - That penalty is weaker than maximum entropy. One factor can satisfy it.
# - In the paper, the views matter far more than the choice between these objectives. Our runs are too few and too short to confirm that.
