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
# **Does the result depend on negatives?** {glue:text}`shared` {glue:text}`missed` Of the paper's findings, put to both of its weights $\lambda$, {glue:text}`tally:`. At `laptop` these are reduced runs on our own renders, with aids that the paper lacks. Chief among them are the {term}`grey start` and a weight that starts high.
#
# This covers Tables 10 and 11 of {cite:t}`vonkugelgen2021`. Read {doc}`views` first. The notebook trains four tiny encoders.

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
from blockid.papers.content_style.images.reading import by_seed, highest_hue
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
# The cell below writes it out. It then trains a linear encoder on a linear mixture of three content and three style coordinates. No pair is ever compared with another. Standardising keeps the code from becoming constant, and the second term keeps its coordinates apart. So small a code needs a large weight for that, and we also train with none.

# %%
import torch


def barlow_twins(y, y_tilde, weight):
    y, y_tilde = ((v - v.mean(0)) / v.std(0, correction=0) for v in (y, y_tilde))
    C = y.T @ y_tilde / len(y)
    off_diagonal = C - C.diagonal().diag()
    return (1 - C.diagonal()).square().sum() + weight * off_diagonal.square().sum()


torch.manual_seed(chapter.seed)
mixing, z = torch.linalg.qr(torch.randn(6, 6)).Q, torch.randn(2000, 6)


def train(weight):
    g = torch.nn.Linear(6, 3)
    optimiser = torch.optim.Adam(g.parameters(), lr=0.02)
    for _ in range(loop_steps):
        c, s, s_tilde = torch.randn(3, 256, 3)  # each view has a style of its own
        y, y_tilde = g(torch.cat([c, s], 1) @ mixing), g(torch.cat([c, s_tilde], 1) @ mixing)
        optimiser.zero_grad()
        barlow_twins(y, y_tilde, weight).backward()
        optimiser.step()
    return g(z @ mixing).detach()


r2, overlap = {}, {}
for weight in (0.5, 0.0):
    code = train(weight)
    r2[weight] = r2_scores(code[:1000], z[:1000], code[1000:], z[1000:], "linear")
    overlap[weight] = (torch.corrcoef(code.T) - torch.eye(3)).abs().max().item()
    print(f"λ = {weight}: R² of content {r2[weight][:3].mean():.2f},", end=" ")
    print(f"of style {r2[weight][3:].mean():.2f}; largest correlation {overlap[weight]:.2f}")

# The package computes the same loss, here on a code and a distorted copy of it.
pair = code, code + code.roll(1, dims=1)
torch.testing.assert_close(barlow_twins(*pair, 0.5), blockid.losses.barlow_twins(*pair, 0.5))

# %% tags=["remove-input"]
chapter.guard(
    {
        "Either code drops the style.": max(scores[3:].max() for scores in r2.values()) < 0.1,
        "The weighted one holds all of the content.": r2[0.5][:3].min() > 0.9,
        "Only it has uncorrelated coordinates.": overlap[0.5] < 0.15 < overlap[0.0],
    }
)

# %% [markdown]
# Either code drops the style. Only the weight makes its coordinates uncorrelated, which for a linear code ensures all of the content. Without it they keep whatever overlap they happen to reach.
#
# For standardised coordinates, $1 - C_{kk}$ is half their mean squared difference, so the first term is an {term}`alignment`. The second stands in for {term}`entropy`, but only loosely. Among codes of unit variance, an uncorrelated *Gaussian* has the most entropy, yet uncorrelated coordinates need not be independent. They can all be functions of one factor, as the exercise shows. The paper notes the same asymmetry: a minimiser in {prf:ref}`its theorem <maximum-entropy-theorem-4-4>` also minimises this loss, but the converse may fail. So the loss gives a reason to expect *only* content, and none to expect *all* of it.
#
# ## A live run

# %% mystnb={"image": {"alt": "Bars of each factor's score for the two objectives. With the default views both keep background hue and little else."}, "figure": {"caption": "The two objectives on the same views. At `laptop` these are runs of a few seconds on tiny renders.", "name": "fig-barlow-live"}}
simclr = chapter.run(EXPERIMENT, LIVE, views=views, temperature=temperature, **settings)
objective = {"objective": "barlow-twins", "redundancy_weight": redundancy_weight, "loss": loss}
twins = chapter.run(EXPERIMENT, LIVE, views=views, **objective, **settings)
runs = {loss or "Barlow Twins": twins, "SimCLR": simclr}
chapter.figure(show.live_scores(runs), records=[twins, simclr])

# %% [markdown]
# ## The paper's tables
#
# Table 10 has the method's usual weight, and Table 11 ten times as much. The paper gives no other settings for these runs, so we keep those of SimCLR. At `laptop` the weight starts high and falls to the table's value by the middle of the run, for a reason given below. These runs take {glue:text}`steps_here:,.0f` steps, against {glue:text}`steps_simclr:,.0f` for SimCLR, so they are no fair race between the two objectives.

# %% mystnb={"image": {"alt": "Three heat maps for eight kinds of view: ours, the published scores and their difference. Background hue is dark under crops in both. Under small crops with colour it is dark only in the paper's. Ours is darker in object hue under large crops, and in the spotlight's position under crops with colour."}, "figure": {"caption": "What Barlow Twins keeps, beside the paper's Table 10. Ours are reduced and aided runs on our own renders, at the usual weight. The last row shows an untrained network.", "name": "fig-barlow-table-10"}}
controls = chapter.load("content-style/image-controls")
usual = chapter.load("content-style/table-10")
chapter.figure(show.heat_maps(usual, controls), records=[usual, controls])

# %%
chapter.table("content-style/table-10")

# %% mystnb={"image": {"alt": "The same three heat maps at the larger weight. Ours is almost as before, but paler in the class under large crops with colour. The paper's has lost background hue under small crops with colour, and now matches ours there."}, "figure": {"caption": "With ten times the weight, the paper's Table 11 gives up the background's hue under small crops with colour distortion. Ours are reduced and aided runs on our own renders, and change little in that row.", "name": "fig-barlow-table-11"}}
stronger = chapter.load("content-style/table-11")
chapter.figure(show.heat_maps(stronger, controls), records=[stronger, controls])

# %%
chapter.table("content-style/table-11")

# %% [markdown]
# ## The claims
#
# We compare the tables by {doc}`the same rule and figures <views>` as for SimCLR. {glue:text}`standing`

# %%
chapter.frame(agreement.agreement_frame([usual, stronger], chapter.load), digits=3)
chapter.glue(standing=claims.standing([usual, stronger], chapter.load))

# %% [markdown]
# Five findings are put to each weight. The last line only sums them up, so the count at the top of the chapter leaves it out.

# %%
found = claims.claims_frame(image_claims.BARLOW_TWINS, chapter.load)
chapter.frame(found, records=[usual, stronger])

# %% tags=["remove-input"]
both, hardest = (usual, stronger), "da:crop-small+colour"
grids = [table.grid() for table in both]
simclr_table = chapter.load("content-style/table-1")
large_crops = "da:crop-large+colour"
large_usual, large_stronger = (by_seed(table, [large_crops], "class") for table in both)
small_class, small_published = (
    [table.grid(kind).loc[hardest, "class"] for table in both]
    for kind in ("mean", "published_mean")
)
background = [table.grid("published_mean").loc[hardest, "background_hue"] for table in both]
hue = min(grid.loc["da:crop-large", "object_hue"] for grid in grids)
hue_published = max(t.grid("published_mean").loc["da:crop-large", "object_hue"] for t in both)
gaps = [(t.grid() - t.grid("published_mean")).loc[large_crops] for t in (*both, simclr_table)]
spot = max(grid.loc["lt:positions", "spotlight_hue"] for grid in grids)
hue_spread = stronger.grid("published_std").loc["da:crop-large", "object_hue"]
unaided_hue = highest_hue(chapter.load("content-style/unaided-colour"), "Barlow Twins")
steps_here = usual.table.plan("laptop")[0].config.steps
steps_simclr = EXPERIMENT.configure("laptop").steps
spot_turned = simclr_table.mean("lt:rotations", "spotlight_hue")
spot_simclr = simclr_table.mean("lt:positions", "spotlight_hue")
chapter.glue(
    shared=chapter.sentence(
        "Mostly not. An objective with none also discards hue under colour distortion, keeps the "
        "background's hue under crops, and keeps the class under changes of the latents.",
        unaided_hue < image_claims.DISCARDED
        and all(
            highest_hue(table, "da:colour") < image_claims.DISCARDED
            and by_seed(table, ["da:crop-large", "da:crop-small"], "background_hue").min() > 0.5
            and by_seed(table, image_claims.TRANSFORMATIONS, "class").min() > 0.8
            for table in both
        ),
    ),
    missed=chapter.sentence(
        "But from large crops with colour distortion our runs only just recover the class at the "
        "usual weight, and fall short at the larger one.",
        large_usual.between(image_claims.RECOVERED, image_claims.RECOVERED + 0.05).all()
        and 0.5 < large_stronger.max() < image_claims.RECOVERED,
    ),
    tally=claims.tally(image_claims.BARLOW_TWINS[:-1], chapter.load),
    steps_here=steps_here,
    steps_simclr=steps_simclr,
    unaided_hue=unaided_hue,
    hue_spread=hue_spread,
    spot_turned=spot_turned,
    large_usual=large_usual.min(),
    large_stronger=large_stronger.max(),
    recovered=image_claims.RECOVERED,
    large_published=min(table.grid("published_mean").loc[large_crops, "class"] for table in both),
    class_usual=small_class[0],
    class_stronger=small_class[1],
    class_usual_published=small_published[0],
    class_stronger_published=small_published[1],
    background_published=background[0],
    background_stronger_published=background[1],
    hue=hue,
    hue_published=hue_published,
    spot=spot,
    spot_simclr=spot_simclr,
)
chapter.guard(
    {
        "Under small crops, the larger weight hardly helps our class.": (
            abs(small_class[1] - small_class[0]) < 0.05
        ),
        "Large crops with colour leave us more spotlight and less rotation.": all(
            gap["spotlight_position"] > 0.25 and gap["rotation"] < -0.2 for gap in gaps
        ),
        "We lose the background's hue there at both weights.": all(
            grid.loc[hardest, "background_hue"] < 0.1 for grid in grids
        ),
        "Large crops leave us more of the object's hue.": hue > hue_published + 0.2
        and simclr_table.mean("da:crop-large", "object_hue") > 0.5,
        "Only SimCLR keeps the spotlight's hue.": spot < 0.25 and spot_simclr > 0.5,
        "It too drops that hue under new rotations.": spot_turned < 0.25,
        "SimCLR trains for longer, and recovers more of the class.": steps_here < steps_simclr
        and all(
            grid.loc[row, "class"] < simclr_table.mean(row, "class")
            for grid in grids
            for row in (large_crops, hardest)
        ),
        "The broad pattern is SimCLR's.": all(
            grid.stack().corr(simclr_table.grid().stack()) > 0.8 for grid in grids
        ),
    }
)

# %% [markdown]
# Four things stand out.
#
# - **Large crops with colour distortion recover less of the class than in the paper.** At the usual weight our worse seed has {glue:text}`large_usual:.3f`, so the claim holds with almost nothing to spare over our bound of {glue:text}`recovered:.2f`. At the larger weight no seed passes {glue:text}`large_stronger:.2f`. The paper has {glue:text}`large_published:.2f` or more at both. Our code there holds more of the spotlight's position than the paper's, and less of the object's rotation, as our SimCLR's does. With small crops the larger weight raises the paper's accuracy from {glue:text}`class_usual_published:.2f` to {glue:text}`class_stronger_published:.2f`. Ours hardly moves, from {glue:text}`class_usual:.2f` to {glue:text}`class_stronger:.2f`.
# - **The paper's Barlow Twins needs that weight to leave {doc}`the colour shortcut <views>`.** Under small crops with colour distortion it scores {glue:text}`background_published:.2f` on the background's hue at the usual weight, and {glue:text}`background_stronger_published:.2f` at the larger. We lose that hue at both. Our grey start works against it, so we do not test this difference. Colour distortion *alone* needs no such aid: in the {doc}`brief unaided runs <views>` no hue scores over {glue:text}`unaided_hue:.2f`.
# - **Under large crops alone we keep more of the object's hue.** Its mean is {glue:text}`hue:.2f` or more, against the paper's {glue:text}`hue_published:.2f` at most, although that cell's standard deviation is {glue:text}`hue_spread:.2f`. SimCLR keeps this hue, here and in the paper. The high first weight may be the cause, since it rewards a second factor early on. We have no control for that row.
# - **In one row Barlow Twins drops a factor that SimCLR keeps.** New positions leave the spotlight's hue nearly unchanged. Our SimCLR reads it at {glue:text}`spot_simclr:.2f`, and our Barlow Twins at {glue:text}`spot:.2f` at most. That says little about the objectives. SimCLR trains for longer, and it too drops this hue under new rotations, to {glue:text}`spot_turned:.2f`. The paper's runs drop it under both objectives.

# %% [markdown]
# ## What `laptop` changes
#
# The usual weight was chosen for codes of thousands of coordinates, and ours has {glue:text}`outputs:.0f`, as for SimCLR. If all of ours were copies of one factor, the second term of {eq}`eq-barlow-twins` would charge only {glue:text}`charge:.2f`. A hard factor is mostly noise at first, and the first term charges about one for each coordinate of noise. So a short run may do better to copy an easy factor, although we have not measured that it does. A long run at the paper's budget need not.
#
# We therefore start at $\lambda$ = {glue:text}`first_weight:.1f`, as SimCLR starts at a low temperature. We chose that value by the class under small crops with colour distortion, on validation images and with a seed that no table uses. The control below keeps the usual weight throughout, as the paper does.

# %%
ramp = chapter.load("content-style/fixed-weight")
chapter.table("content-style/fixed-weight")

# %% tags=["remove-input"]
fixed_class = by_seed(ramp, ["λ is fixed"], "class").max()
ramped_class = by_seed(ramp, ["λ starts high"], "class").min()
reduced = usual.table.plan("laptop")[0].config
chapter.glue(
    outputs=reduced.output_size,
    charge=reduced.redundancy_weight * reduced.output_size * (reduced.output_size - 1),
    first_weight=reduced.initial_redundancy_weight,
    fixed_class=fixed_class,
    ramped_class=ramped_class,
)
chapter.guard({"The high start helps the class a great deal.": ramped_class > fixed_class + 0.2})

# %% [markdown]
# With a fixed weight the class reaches {glue:text}`fixed_class:.2f` at most, and with the high start {glue:text}`ramped_class:.2f` or more. So much of our agreement in that row rests on the aid. Both tables start at the same weight, which also makes them more alike than fixed weights would. The runs also have the four views and the stem that {doc}`views` explains. These are the settings in which `laptop` differs from `paper`:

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
# - In the paper, the views matter far more than the choice between these objectives. Our reduced runs show the same broad pattern, but they need a high first weight, and recover less of the class than SimCLR's longer ones.
