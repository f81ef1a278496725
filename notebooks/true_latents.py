# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Objective or network?
#
# **When the code lacks a factor that both views share, did the objective reject it, or could the network not see it?** {glue:text}`answer` We find out by giving SimCLR perfect perception: in place of a picture, its encoder reads the scene's true latents.
#
# The experiment is ours. It explains parts of Table 6 of {cite:t}`vonkugelgen2021`, so read {doc}`views` first. The notebook trains five tiny encoders and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "lt:rotations"  # the latent transformation of the live runs, named as in the tables
steps = None  # their steps; None is a short run at laptop, else the profile's own
temperature = None  # their temperature τ
batch_size = None  # pairs in their batches

# %%
from blockid.papers.content_style.experiments.latents import EXPERIMENT, LIVE
from blockid.papers.content_style.figures import images as show
from blockid.papers.content_style.images.claims import TRANSFORMATIONS, ceilings
from blockid.papers.content_style.images.reading import batch_ends, by_seed, each_run
from blockid.papers.content_style.images.true_latents import CODE_NOISE
from blockid.report import notebook

chapter = notebook.start(globals())
settings = {"views": views, "steps": steps, "temperature": temperature, "batch_size": batch_size}
loop_steps, stored = (2, 140) if chapter.profile == "smoke" else (250, 7_000)

# %% [markdown]
# ## SimCLR without images
#
# The input is ten latents and the one-hot class, so no factor is harder to read than another. The task is that of the paper's image runs: the scenes, the {term}`latent transformation`, the nearest stored scene as the second view, nine outputs, and the loss of {eq}`eq-views-simclr` at $\tau = 1$. Here is all of it, which we first run for new rotations.

# %%
import torch
import torch.nn.functional as F
from torch import nn

from blockid.data.causal3dident import FACTORS, GROUPS, sample_latents
from blockid.data.transformations import Redraw
from blockid.evaluation import r2_scores
from blockid.losses import nt_xent

rng = torch.manual_seed(chapter.seed)
classes, z = map(torch.tensor, sample_latents(stored + 1_000, chapter.seed))
x = torch.cat([z, F.one_hot(classes)], dim=1)  # the last 1,000 rows are for the probes


def partners(rows, redraw):
    """The other stored scene of each one's class that is nearest to its redrawn latents."""
    distance = torch.cdist(redraw(rows, rng), z[:stored])
    distance[classes[rows, None] != classes[:stored]] = torch.inf
    distance[torch.arange(len(rows)), rows] = torch.inf
    return distance.argmin(dim=1)


def train(style):
    """The codes of the scenes held back, after training with the latents ``style`` redrawn."""
    redraw = Redraw(z.numpy(), style, torch.device("cpu"))
    g = nn.Sequential(nn.Linear(17, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 9))
    optimiser = torch.optim.Adam(g.parameters(), lr=0.01)
    for _ in range(loop_steps):
        rows = torch.randint(stored, (64,))
        optimiser.zero_grad()
        nt_xent(g(x[rows]), g(x[partners(rows, redraw)]), temperature=1.0).backward()
        optimiser.step()
    return g(x[stored:]).detach()


def score(code):
    truth = z[stored:]
    r2 = r2_scores(code[:400], truth[:400], code[400:], truth[400:], per_target=True)
    return dict(zip(FACTORS, r2, strict=True))


code = train(GROUPS["rotations"])

# %% mystnb={"image": {"alt": "Bars of the ten latents' scores for the loop above. Most are far below one."}, "figure": {"caption": "The loop above, after a few seconds and with few stored scenes. Its input held every latent exactly, yet its code holds only some.", "name": "fig-true-latents-loop"}}
chapter.figure(show.factor_scores({"new rotations": score(code)}))

# %% [markdown]
# ## Seven latent transformations
#
# The package's runs are longer, and have as many stored scenes as the official training set. Their neighbours are therefore as near as the paper's.

# %% mystnb={"image": {"alt": "Three heat maps with a row for each latent transformation: scores from true latents, from our images, and the published ones. The class is dark in all three. The height is pale in the first and the last. Spotlight hue is dark in several rows of the first and in none of the last."}, "figure": {"caption": "What is pale on the left, the objective dropped. Where content is dark on the left and pale on the right, the objective alone does not explain its loss. The middle shows our reduced runs on our own renders, which also differ from the left in their length, their batches and a cold start.", "name": "fig-true-latents"}}
perfect = chapter.load("content-style/true-latents")
images = chapter.load("content-style/table-6")
chapter.figure(show.perception(perfect, images), records=[perfect, images])

# %% tags=["hide-output"]
chapter.table("content-style/true-latents")

# %% tags=["remove-cell"]
published = images.grid("published_mean")
height = by_seed(perfect, ["lt:hues", "lt:rotations"], "object_z")
sideways = by_seed(perfect, ["lt:hues", "lt:rotations"], "object_x")
spot = by_seed(perfect, ["lt:positions", "lt:rotations+positions"], "spotlight_hue")
turned = by_seed(perfect, ["lt:positions+hues"], "rotation_phi")
inner = chapter.load("content-style/table-8").grid("published_mean")
spot_inner = inner.loc[["lt:positions", "lt:rotations+positions"], "spotlight_hue"].max()
turned_inner = inner.loc["lt:positions+hues", "rotation_phi"]
leaked = by_seed(perfect, ["lt:rotations+positions+hues"], "background_hue")
rejected, unseen = height.max() < 0.5 < sideways.min(), spot.min() > 0.5 > spot_inner
chapter.glue(
    answer=chapter.sentence(
        "Both happen. The objective alone is enough to lose the object's height, while under new "
        "positions it would keep the spotlight's hue, which the paper's network loses.",
        rejected and unseen,
    ),
    height=height.max(),
    sideways=sideways.min(),
    height_published=published.loc[["lt:hues", "lt:rotations"], "object_z"].max(),
    spot=spot.min(),
    spot_published=published.loc[["lt:positions", "lt:rotations+positions"], "spotlight_hue"].max(),
    turned=turned.min(),
    turned_published=published.loc["lt:positions+hues", "rotation_phi"],
    spot_inner=spot_inner,
    turned_inner=turned_inner,
    leaked=leaked.min(),
    leaked_published=published.loc["lt:rotations+positions+hues", "background_hue"],
    least_class=by_seed(perfect, list(perfect.grid().index), "class").min(),
)

# %% tags=["remove-input"]
chapter.guard(
    {
        "With perfect perception the height is lost, and other positions are kept.": rejected,
        "The spotlight's hue is kept when the positions change.": unseen,
        "Rotation is kept when little else is shared.": turned.min() > 0.5,
        "The paper's intermediate layer holds that rotation.": turned_inner > 0.5,
        "When everything but the class changes, style can be read.": leaked.min() > 0.25,
    }
)

# %% [markdown]
# Each of our figures below is the least favourable of three seeds.
#
# - **The lost height is the objective's choice.** New hues or new rotations leave the object where it was, so its height, $z$, is content. The paper scores it at {glue:text}`height_published:.2f` or less, and finds the loss under new hues inexplicable. With perfect perception it scores at most {glue:text}`height:.2f`, beside at least {glue:text}`sideways:.2f` for $x$. No fault of a network is needed to explain it.
# - **The lost spotlight hue is not.** When the positions change, it is content, and perfect perception keeps it at {glue:text}`spot:.2f`. The paper has at most {glue:text}`spot_published:.2f`, and {glue:text}`spot_inner:.2f` one layer earlier. So its network did not read that hue, or its images hardly show it.
# - **The lost rotations are undecided.** When positions and hues both change, perfect perception keeps the angle $\varphi$ at {glue:text}`turned:.2f`, and the paper's network at {glue:text}`turned_published:.2f`. But its intermediate layer has {glue:text}`turned_inner:.2f`, so that network saw the angle, and its last layer dropped it.
# - **Perfect perception can also leak.** In the last row only the class is content, yet the background's hue scores {glue:text}`leaked:.2f`, against the paper's {glue:text}`leaked_published:.2f`. The next section finds its source.
#
# ## A score is blind to scale
#
# A probe can magnify. If a trace of a factor is left in the code, however faint, and nothing else of that size hides it, the factor scores well. The loss hardly notices such a trace, so training is slow to remove it. To see whether the leak is of that kind, we redraw all ten latents in the loop above. Then we scale the code to unit length, as the loss does, and add a little noise before the probe reads it.

# %%
noise = CODE_NOISE
leaky = F.normalize(train(list(range(len(FACTORS)))))
label = classes[stored:]
readings = {
    "the code": score(leaky),
    "with noise": score(leaky + noise * torch.randn_like(leaky)),
    "the class alone": score(F.one_hot(label).float()),
}
centres = torch.stack([leaky[label == k].mean(0) for k in label.unique()])
within = (leaky - centres[label]).var(0).sum() / leaky.var(0).sum()
# The control: content that the first code holds in earnest must survive the same noise.
control = score(F.normalize(code) + noise * torch.randn_like(code))["object_x"]

# %% mystnb={"image": {"alt": "Three bars for each of the ten latents. The code's own bars are the tallest. With noise they fall to those of the class alone, which are near zero for five latents."}, "figure": {"caption": "With every latent redrawn, the code seems to hold style. A little noise leaves only what the class itself predicts through the causal graph. One short run on true latents.", "name": "fig-true-latents-trace"}}
chapter.figure(show.factor_scores(readings))

# %% tags=["remove-input"]
clean, blurred, alone = (torch.tensor(list(r.values())) for r in readings.values())
excess, left = (clean - alone).mean().item(), (blurred - alone).mean().item()
chapter.glue(noise=noise, within=within.item(), excess=excess, left=left, control=control)
chapter.guard(
    {
        "The code is nearly seven points.": within < 0.002,
        "Its scores exceed the class's until noise is added.": abs(left) < 0.05 and excess > 0.15,
        "Content survives that noise.": control > 0.6,
    }
)

# %% [markdown]
# The code is all but seven points, one for each class: only {glue:text}`within:.3%` of its variance lies within the classes. Yet the latents score {glue:text}`excess:.2f` more from it, on average, than from the class alone. Noise with a standard deviation of {glue:text}`noise:.2f` cuts that lead to {glue:text}`left:z.2f`. The same noise leaves the object's $x$ at {glue:text}`control:.2f` in the code for new rotations, where it is content.
#
# So here the objective has all but removed the style, and the probe recovers it from what is left. Identifiability is about information, so the probe is right to count it. But no $R^2$ in this book says how much of a code a factor takes up.
#
# Which of our four findings rest on such traces? We repeat the package's runs, and score them through the same noise.

# %% mystnb={"image": {"alt": "Three heat maps for the seven latent transformations: scores with noise, without it, and their difference. With noise the last row keeps only the class and what it predicts, and the height is zero in every row. The class, and the hues of spotlight and background under new positions, stay dark."}, "figure": {"caption": "Noise removes the leaked style and what was left of the height. It spares the class, and the spotlight's hue under new positions. True latents; means of three seeds.", "name": "fig-true-latents-noise"}}
noisy = chapter.load("content-style/noisy-latents")
grids = {"with noise": noisy.grid(), "without": perfect.grid()}
chapter.figure(show.side_by_side(grids), records=[noisy, perfect])

# %% tags=["hide-output"]
chapter.table("content-style/noisy-latents")

# %% tags=["remove-input"]
noisy_leak = (noisy.grid() - ceilings()).max(axis=None)
noisy_class = by_seed(noisy, TRANSFORMATIONS, "class").min()
noisy_height = by_seed(noisy, ["lt:hues", "lt:rotations"], "object_z").max()
noisy_spot = by_seed(noisy, ["lt:positions", "lt:rotations+positions"], "spotlight_hue").min()
noisy_turned = by_seed(noisy, ["lt:positions+hues"], "rotation_phi")
class_turned = ceilings().loc["lt:rotations", "rotation_phi"]
chapter.glue(noisy_leak=noisy_leak, noisy_height=noisy_height, noisy_spot=noisy_spot)
chapter.glue(faintest=noisy_turned.min(), firmest=noisy_turned.max(), class_turned=class_turned)
chapter.guard(
    {
        "Noise removes the leaked style.": noisy_leak < 0.05,
        "It removes what was left of the height.": noisy_height < 0.05,
        "It spares the class and the spotlight's hue.": min(noisy_class, noisy_spot) > 0.8,
        "The angle is a trace in some seeds, but not in all.": (
            noisy_turned.min() < class_turned + 0.1 and noisy_turned.max() > class_turned + 0.25
        ),
    }
)

# %% [markdown]
# The leak goes: no changed latent now averages more than {glue:text}`noisy_leak:z.2f` above its {term}`ceiling`. What was left of the height goes too, to at most {glue:text}`noisy_height:z.2f`. The spotlight's hue is held in earnest, at {glue:text}`noisy_spot:.2f` or more. The angle $\varphi$ is less secure. Under new positions and hues it now scores from {glue:text}`faintest:.2f` to {glue:text}`firmest:.2f`, depending on the seed, and the class alone gives {glue:text}`class_turned:.2f`. So the objective may leave it no more than a trace, which is one more reason to call the paper's lost rotations undecided.
#
# ## Why the objective drops content
#
# Let the code's coordinates be uncorrelated features. Feature $k$ has variance $v_k$, and a correlation $s_k$ between the two views, its *stability*. The code has unit length, so $\sum_k v_k = 1$, and {eq}`eq-views-second-order` becomes $\sum_k \big(v_k^2 / 2\tau^2 - v_k s_k / \tau\big)$. With a Lagrange multiplier, its minimum is at
#
# $$
# v_k = \tau \max(s_k - \mu, 0),
# $$ (eq-true-latents-threshold)
#
# where the threshold $\mu$ makes the variances sum to one. A feature less stable than $\mu$ gets nothing at all. A neighbour has the very same class, which gives six perfectly stable features and scores {glue:text}`least_class:.2f`. All other latents move a little. The {doc}`causal graph <causal3dident>` ties $x$ and $y$ to the spotlight's position, so a feature can average the errors of all three. The height depends on nothing else, and has no such help. That is our reading; the runs show only that the objective suffices.
#
# ## Are too few negatives to blame?
#
# The paper guesses that a batch holds too few {term}`negatives <negative>`, so that part of the content is enough to find one's partner. Equation {eq}`eq-true-latents-threshold` has no batch size in it, and blames the temperature. We vary both under new rotations. If the guess is right, the height's curves rise to the right.

# %% mystnb={"image": {"alt": "Four line plots against batch size, with a line for each of three temperatures. The class is near one throughout. The height falls to zero with larger batches at temperature 1, rises at 0.3, and is near one throughout at 0.1."}, "figure": {"caption": "At the paper's temperature, more negatives do not bring the height back. At a tenth of it, the smallest batch keeps the height. True latents under new rotations, which are the style; means of three seeds.", "name": "fig-true-latents-negatives"}}
negatives = chapter.load("content-style/negatives-latents")
chapter.figure(show.negatives(negatives), records=[negatives])

# %% tags=["hide-output"]
chapter.table("content-style/negatives-latents")

# %% tags=["remove-input"]
swept = each_run(negatives)
few, many = swept["batch_size"].min(), swept["batch_size"].max()
ends = [end for heat in (1, 0.3, 0.1) for end in batch_ends(swept, heat)]
hot_few, hot_many, warm_few, warm_many, cold_few, _ = (end["object_z"] for end in ends)
hue_few, hue_many = (end["background_hue"] for end in ends[:2])
chapter.glue(few=few, many=many, hot_few=hot_few.min(), hot_many=hot_many.max())
chapter.glue(cold_few=cold_few.min(), warm_few=warm_few.max(), warm_many=warm_many.min())
chapter.guard(
    {
        "At τ = 1 more negatives lose more of the height.": hot_many.max() < 0.1 < hot_few.min(),
        "At τ = 0.1 the smallest batch keeps it.": cold_few.min() > 0.9,
        "At τ = 1 more negatives help the background's hue.": hue_few.max() + 0.1 < hue_many.min(),
        "At τ = 0.3 more negatives help.": warm_few.max() + 0.1 < warm_many.min(),
    }
)

# %% [markdown]
# At the paper's $\tau = 1$ they fall. The height scores at least {glue:text}`hot_few:.2f` with {glue:text}`few:.0f` pairs in a batch, and at most {glue:text}`hot_many:.2f` with {glue:text}`many:.0f`, which is the paper's number. At $\tau = 0.1$ the smallest batch keeps it at {glue:text}`cold_few:.2f`. Only in between do negatives help it: at $\tau = 0.3$ the height rises from at most {glue:text}`warm_few:.2f` to at least {glue:text}`warm_many:.2f`. They also help the background's hue at $\tau = 1$, so the guess is right of some content. But all runs take equally many steps, so a larger batch also sees more scenes. {doc}`layers` puts the same question to images.
#
# ## How exact should a partner be?
#
# The theorem assumes that the two views have *identical* content. A nearest neighbour has only the same class: the latents that should stay fixed *drift*, here by {glue:text}`drift:.2f` in root mean square, on a range from −1 to 1. Does that approximation matter? Without images we can give every scene an exact partner, and then add normal noise of any size to its fixed latents.
#
# A second dial brings back one thing about pictures, that a shape is harder to read than a colour or a place. We multiply the one-hot class by a tenth. That loses no information, and only makes the class slower to learn.

# %% mystnb={"image": {"alt": "Six plots against drift, for three latent transformations. In the top row, a class at full scale is always near one, and a faint class rises from about one half to one by the drift of nearest neighbours. In the bottom row, the height falls from near one to low values as drift grows, except under new positions, where it is low throughout."}, "figure": {"caption": "Under new rotations, inexact partners trade the height for the class. With exact ones, a faint class is largely lost and the height is kept. Under new positions the height is style, and stays low. True latents; each mark is one of three seeds.", "name": "fig-true-latents-jitter"}}
jittered = chapter.load("content-style/jitter")
chapter.figure(show.jitter(jittered, perfect), records=[jittered, perfect])

# %% tags=["hide-output"]
chapter.table("content-style/jitter")

# %% tags=["remove-input"]
graded = each_run(jittered)
exact, loose = graded.query("jitter == 0"), graded.query("jitter == 0.2")
drift = each_run(perfect).query("views in @graded.views")["drift"].mean()
faint = "class_scale < 1"
exact_faint, loose_faint = exact.query(faint)["class"].max(), loose.query(faint)["class"].min()
exact_plain = exact.query("class_scale == 1")["class"].min()
exact_height = exact.query("views != 'lt:positions'")["object_z"].min()
loose_height = loose.query("views == 'lt:rotations'")["object_z"].max()
chapter.glue(drift=drift, exact_faint=exact_faint, loose_faint=loose_faint)
chapter.glue(exact_plain=exact_plain, exact_height=exact_height, loose_height=loose_height)
chapter.guard(
    {
        "The last noise but one is about a neighbour's.": abs(loose["drift"].mean() - drift) < 0.03,
        "A faint class needs inexact partners.": exact_faint < 0.6 and loose_faint > 0.9,
        "A plain class does not.": exact_plain > 0.9,
        "Inexact partners cost the height.": loose_height < 0.5 < exact_height,
        "Under new positions it stays low.": graded.query("views == 'lt:positions'").object_z.max()
        < 0.25,
    }
)

# %% [markdown]
# With exact partners all content is equally stable, so the code fills with whatever is learned first. A class at full scale gets in, with accuracy at least {glue:text}`exact_plain:.2f`. A faint one reaches at most {glue:text}`exact_faint:.2f`. Drift leaves the class as the one perfectly stable factor, and at a neighbour's drift even the faint class scores {glue:text}`loose_faint:.2f` or more. The height pays for it. With exact partners it scores at least {glue:text}`exact_height:.2f` wherever it is content. Under new rotations, at a neighbour's drift, it scores at most {glue:text}`loose_height:.2f`.
#
# So two of Table 6's most striking patterns, a perfect class and a lost height, can both come from the nearest-neighbour search, and neither needs a property of the transformation. Whether they do in the paper's own runs, we cannot tell from here. {doc}`views` renders exact partners for our image encoder, and tests whether either pattern goes away there.
#
# ## Exercise
#
# ```{exercise} Bringing the height back
# :label: ex-true-latents-height
#
# By {eq}`eq-true-latents-threshold`, which should do more for the height: a larger code, or a lower temperature?
# ```
#
# ```{solution-start} ex-true-latents-height
# :class: dropdown
# ```
#
# The temperature. More coordinates admit only further features that are above the threshold, and those raise it. A lower $\tau$ shrinks every variance, so the threshold must fall until they sum to one again.

# %% mystnb={"image": {"alt": "Bars of each factor's score in three runs. The height is near zero in the usual run and with 24 outputs, and near one at the lower temperature."}}
changes = {"usual": {}, "24 outputs": {"output_size": 24}, "τ = 0.1": {"temperature": 0.1}}
runs = {name: chapter.run(EXPERIMENT, LIVE, **settings | new) for name, new in changes.items()}
chapter.figure(show.live_scores(runs), records=list(runs.values()))
_, roomy, cold = (run.scores.get("output", {}).get("object_z", 0) for run in runs.values())
chapter.guard({"A lower temperature restores the height, a larger code not.": roomy < 0.5 < cold})

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - An encoder that reads the true latents shows what the objective wants, whatever a network can see.
# - At a high temperature it keeps the most stable part of the content, not all of it. More negatives do not change that.
# - How a second view is found decides what is stable. Nearest neighbours favour the class over every other part of the content.
# - A probe scores a faint trace like a strong signal. Add noise to the code to tell them apart.
# - Where perfect perception keeps a factor and an image encoder does not, look one layer earlier. If it is missing there too, suspect the network or the images.
