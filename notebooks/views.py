# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Augmentations against latent transformations
#
# **Which factors of a scene does contrastive learning keep?** The few that are most stable between its two views and easiest for the network to read. We compare {term}`latent transformations <latent transformation>` with image {term}`augmentations <augmentation>`. {glue:text}`answer` {glue:text}`together` Our small network's scores lie {glue:text}`error:.2f` from the paper's on average, and an untrained one's {glue:text}`untrained_error:.2f`. Of {glue:text}`cells:` cells, {glue:text}`far:` are off by over 0.3. Of the paper's conclusions that we test, {glue:text}`tally:`.
#
# This is section 5.2 and the first part of appendix C.2 of {cite:t}`vonkugelgen2021`. Read {doc}`causal3dident` first. The notebook trains five tiny encoders and reads its tables from {term}`records <record>`. Those runs are reduced, and wherever colours are distorted they have a {term}`grey start`, an aid that the paper lacks. {glue:text}`without_aid`

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "da:crop-small"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
temperature = 1.0  # the temperature τ of every encoder that the notebook trains
batch_size = None  # pairs in a batch of the live run
encoder = None  # your own trunk, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own, as module:callable; replaces a da: kind, follows an lt: kind

# %%
import blockid.losses
from blockid.evaluation import r2_scores
from blockid.papers.content_style import agreement
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.figures import images as show
from blockid.papers.content_style.images import claims as image_claims
from blockid.papers.content_style.images.reading import by_seed, curves, highest_hue, rungs
from blockid.papers.content_style.images.recipes import LIVE
from blockid.papers.content_style.images.studies import SINGLE, WEAKEST
from blockid.report import claims, notebook
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())
settings = {"steps": steps, "batch_size": batch_size, "encoder": encoder, "loss": loss}
small = EXPERIMENT.configure(
    "smoke" if chapter.profile == "smoke" else "laptop",
    **({} if chapter.profile == "smoke" else LIVE),
    temperature=temperature,
)
settings["temperature"] = temperature = small.temperature
scenes = small.load("train", small.train_images)
held_out, fit = small.load("test", small.fit_rows + small.test_rows), small.fit_rows
loop_steps = 2 if chapter.profile == "smoke" else 60

# %% [markdown]
# ## The objective
#
# SimCLR {cite:p}`chen2020` scales the $2K$ codes of a batch to unit length, $y_1, \dots, y_{2K}$, and asks each view $i$ to pick its partner $i'$ from all the others:
#
# $$
# -\frac1{2K} \sum_i \log \frac{\exp(y_i \cdot y_{i'} / \tau)}{\sum_{j \ne i} \exp(y_i \cdot y_j / \tau)}.
# $$ (eq-views-simclr)
#
# On the sphere $\|y - y'\|^2 = 2 - 2\,y \cdot y'$, so {py:func}`~blockid.losses.nt_xent` is {term}`InfoNCE` at twice the temperature, with a bounded code. The bound matters. In {doc}`numerical` the code could grow until the temperature was irrelevant. Here it cannot, and $\tau = 1$, the value in the authors' implementation, is high. For a code with mean zero and many {term}`negatives <negative>`, expanding the logarithm to second order leaves, up to a constant,
#
# $$
# -\frac1\tau \E[y \cdot \tilde y] + \frac1{2\tau^2} \sum_{k,l} \E[y_k y_l]^2,
# $$ (eq-views-second-order)
#
# where $\tilde y$ is the code of the partner, and $k$ and $l$ run over coordinates. This is, up to scale, the spectral loss of {cite:t}`haochen2021provable`. It asks for coordinates that are stable between views and *uncorrelated*, which is much less than asking for all of the content. There are only {glue:text}`outputs:.0f` coordinates, as in that implementation, although the paper says eight. Factors compete for them, and different functions of one very stable factor can take them all {cite:p}`chen2021intriguing`.
#
# After training we freeze the encoder and fit {term}`probes <probe>` on images that it has never seen: logistic regression for the class, whose score is an accuracy with a chance level of $1/7$, and kernel ridge regression for each latent.
#
# ## SimCLR, written out
#
# This is the whole method in plain PyTorch, with the paper's two augmentations as torchvision pipelines. `scenes` and `held_out` are small renders with their latents. Any transform of one image will do in `train`, so try your own.

# %%
import torch
import torch.nn.functional as F
from torch import nn
from torchvision.transforms import v2

crop = v2.Compose([v2.RandomResizedCrop(scenes.size, scale=(0.08, 1)), v2.RandomHorizontalFlip()])
jitter = v2.ColorJitter(brightness=0.8, contrast=0.8, saturation=0.8, hue=0.2)
colour = v2.Compose([v2.RandomApply([jitter], p=0.8), v2.RandomGrayscale(p=0.2)])


def nt_xent(y, y_tilde, tau):
    codes = F.normalize(torch.cat([y, y_tilde]))
    logits = (codes @ codes.T / tau).fill_diagonal_(-torch.inf)  # no view may pick itself
    return F.cross_entropy(logits, torch.arange(len(codes)).roll(len(y)))


def train(augment, steps=loop_steps):
    torch.manual_seed(chapter.seed)
    g = nn.Sequential(
        *(nn.Conv2d(3, 16, 4, stride=2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 4, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(128, 3)),
    )
    optimiser = torch.optim.Adam(g.parameters(), lr=0.02)
    for _ in range(steps):
        batch = torch.tensor(scenes.images[torch.randint(len(scenes), (48,))]) / 255
        # One call for each image and view: a call on the batch would treat all its images alike.
        y, y_tilde = g(torch.stack([augment(image) for image in [*batch, *batch]])).chunk(2)
        optimiser.zero_grad()
        nt_xent(y, y_tilde, temperature).backward()
        optimiser.step()
    return g.eval()


def probe(g):
    code, z = g(torch.tensor(held_out.images) / 255).detach(), held_out.factors
    r2 = r2_scores(code[:fit], z[:fit], code[fit:], z[fit:], per_target=True)
    return dict(zip(held_out.factor_names, r2, strict=True))


pair = torch.randn(2, 48, 8, dtype=torch.float64)  # the package computes the same loss
torch.testing.assert_close(nt_xent(*pair, temperature), blockid.losses.nt_xent(*pair, temperature))

kept = {"small crops": probe(train(crop)), "colour distortion": probe(train(colour))}
at_start = probe(train(None, steps=0))

# %% mystnb={"image": {"alt": "Bars of ten latents' scores for three encoders: trained on small crops, trained on colour distortion, and untrained. Background hue is by far the highest in all three, and highest after crops."}, "figure": {"caption": "The loop above, after a few seconds on tiny renders. With either augmentation, its code holds the background's hue and little else.", "name": "fig-views-loop"}}
chapter.figure(show.factor_scores(kept | {"untrained": at_start}))
chapter.glue(
    loop_crop=kept["small crops"]["background_hue"],
    loop_colour=kept["colour distortion"]["background_hue"],
    loop_untrained=at_start["background_hue"],
    outputs=small.output_size,
)

# %% tags=["remove-input"]
leaders = {max(scores, key=scores.get) for scores in kept.values()}
chapter.guard({"The loop learns the background's hue above all.": leaders == {"background_hue"}})

# %% [markdown]
# The background's hue scores {glue:text}`loop_untrained:.2f` before training and {glue:text}`loop_crop:.2f` after crops. Even after colour distortion it scores {glue:text}`loop_colour:.2f`, since a jittered hue is still a good clue to one's partner. To give it up, a network needs something better, and that takes longer to find. The package's runs take more steps with a larger network and code, and augment a whole batch at once.
#
# ## A live run
#
# Colour is the easiest thing to read from a picture. Two crops of one image share its background, so under crops alone an encoder can find partners by hue. Colour distortion weakens that clue, and these runs are long enough to give it up.

# %% mystnb={"image": {"alt": "Bars of eleven factors' scores for two encoders. With the default views, background hue is near one under small crops and low under colour distortion."}, "figure": {"caption": "The views decide whether background hue is kept. At `laptop` these runs take seconds, on tiny renders: enough to learn colour, too little to learn shape.", "name": "fig-views-live"}}
live = chapter.run(EXPERIMENT, LIVE, views=views, augmentation=augmentation, **settings)
other = "da:crop-small" if views == "da:colour" and not augmentation else "da:colour"
compared = chapter.run(EXPERIMENT, LIVE, views=other, **settings)
runs = {EXPERIMENT.config(**live.config).views_that_run: live, f"{other}, for comparison": compared}
chapter.figure(show.live_scores(runs), records=[live, compared])

# %% tags=["remove-input"]
hues = [run.scores.get("output", {}).get("background_hue") or 0 for run in (live, compared)]
chapter.guard({"The views decide whether background hue is kept.": abs(hues[0] - hues[1]) > 0.4})

# %% [markdown]
# ## Eighteen kinds of view
#
# Each kind has a code name for commands and parameters. Those that start with `da:` augment the image. Those that start with `lt:`, such as *new hues*, use a latent transformation, which redraws the named latents and shows the nearest stored scene.

# %%
full = chapter.load("content-style/table-6")
controls = chapter.load("content-style/image-controls")
show.choose_views(full)

# %% mystnb={"image": {"alt": "Three heat maps, with a row for each kind of view and a column for each factor: ours, the published scores and their difference. The first two show the same pattern. Ours keeps more of the positions, and spotlight hue when positions change. It keeps less of the rotations under crops with colour."}, "figure": {"caption": "What each kind of view keeps, beside the paper's Table 6. Ours are reduced runs on our own renders, with a grey start wherever colours are distorted. The last row shows what a network knows before any training.", "name": "fig-views-table-6"}}
chapter.figure(show.heat_maps(full, controls), records=[full, controls])

# %% [markdown]
# The paper's Table 1 summarises twelve of these rows. It pools the three axes of position and of rotation, so much of the spread in those columns lies between axes and not between seeds.

# %%
chapter.table("content-style/table-1")

# %% tags=["hide-output"]
chapter.table("content-style/table-6")

# %% [markdown]
# ### Do we agree with the paper?
#
# {doc}`One rule <../book/manual/records>` compares every table: a mean error of at most 0.10, no more than a tenth of the cells off by over 0.3, and no claim drawn from it that differs. An untrained network and a table of zeros show what those figures are worth. The last column counts the cells where the paper has a factor clearly kept or clearly discarded, and ours falls on the same side. Zeros get most of those too. {glue:text}`standing`

# %%
both = [full, chapter.load("content-style/table-1")]
chapter.frame(agreement.agreement_frame(both, chapter.load), digits=3)
chapter.glue(standing=claims.standing(both, chapter.load))

# %% [markdown]
# The paper's conclusions are sentences, so we turn each into a predicate: a quantity and a bound. Each seed answers alone, and it takes two or more that agree to settle a claim. The last column puts the same predicate to the paper's own cells, which shows whether it is a fair reading.

# %%
chapter.frame(claims.claims_frame(image_claims.VIEW_CLAIMS, chapter.load), records=[full])

# %% [markdown]
# One predicate fails on both sides. The paper says that crops with colour distortion isolate the class. Its code and ours also hold the spotlight's position, at {glue:text}`lamp_published:.2f` and {glue:text}`lamp:.2f` under small crops, and the class says nothing of that. Two further conclusions are about what augmentations do to the latents. An augmented picture has no latents, so we do not test them.
#
# ### Where we differ
#
# These are the decisive cells that disagree. Most of the large gaps fall into four groups.

# %%
chapter.frame(agreement.disagreements(full), records=[full])

# %% tags=["remove-cell"]
ours, published = full.grid(), full.grid("published_mean")
compared = agreement.beside_baselines(full, chapter.load)
found, untrained = agreement.agreement(full.frame), compared.get("untrained network")
hardest = "da:crop-small+colour"
chapter.glue(
    answer=chapter.sentence(
        "The former keep the class. The latter are blunter: colour distortion discards hue, and "
        "small crops keep little but the background's hue.",
        ours.loc[image_claims.TRANSFORMATIONS, "class"].min() > 0.9
        and ours.loc["da:colour"].filter(like="hue").max() < 0.25
        and ours.loc["da:crop-small", "background_hue"] > 0.9
        and ours.loc["da:crop-small"].drop("background_hue").max() < 0.35,
    ),
    together=chapter.sentence(
        "Crops and colour distortion together recover the class, which neither does alone.",
        ours.loc[["da:crop-large+colour", hardest], "class"].min() > 0.8
        and ours.loc[["da:crop-large", "da:crop-small", "da:colour"], "class"].max() < 0.8,
    ),
    tally=claims.tally(image_claims.VIEW_CLAIMS, chapter.load),
    error=found.mean_error,
    untrained_error=untrained and untrained.mean_error,
    cells=found.cells,
    far=found.far,
)
notable = {
    "spot": ("lt:positions", "spotlight_hue"),
    "height": ("lt:hues", "object_z"),
    "crop_height": ("da:crop-large", "object_z"),
    "angle": ("da:crop-large+colour", "rotation_phi"),
    "free_angle": ("lt:positions+hues", "rotation_phi"),
    "turned_rotation": ("da:rotation", "rotation_phi"),
    "turned_x": ("da:rotation", "object_x"),
    "lamp": (hardest, "spotlight_position"),
    "turned_hue": ("da:rotation", "object_hue"),
    "restored": ("da:rotation+crop-small+colour", "background_hue"),
    "hard_class": (hardest, "class"),
    "hard_background": (hardest, "background_hue"),
}
for name, cell in notable.items():
    chapter.glue(**{name: ours.loc[cell], f"{name}_published": published.loc[cell]})
excess = {name: ours.loc[cell] - published.loc[cell] for name, cell in notable.items()}
turned_height = ours.loc["da:rotation+crop-large", "object_z"]
chapter.glue(turned_height=turned_height)
cell_gaps = (ours - published).stack()
far = cell_gaps[cell_gaps.abs() > agreement.FAR]
grouped = [
    gap > 0
    if factor.startswith("spotlight") or factor[-2:] in ("_x", "_y", "_z")
    else gap < 0 and ("crop" in kind if "rotation" in factor else "da:rotation" in kind)
    for (kind, factor), gap in far.items()
]

# %% tags=["remove-input"]
chapter.guard(
    {
        "Both codes hold the spotlight's position.": (
            min(ours.loc[notable["lamp"]], published.loc[notable["lamp"]]) > 0.5
        ),
        "Most of the large gaps fall into four groups.": sum(grouped) > 2 * len(far) / 3,
        "We keep the spotlight's hue.": excess["spot"] > 0.5,
        "We keep more of the height.": min(excess["height"], excess["crop_height"]) > 0.2,
        "Turns take it away under large crops.": turned_height < 0.25,
        "Crops with colour distortion leave us less rotation.": excess["angle"] < -0.3,
        "Our network can read rotation.": excess["free_angle"] > 0.2,
        "Turns lose the position with the rotation.": (
            max(ours.loc[notable[name]] for name in ("turned_rotation", "turned_x")) < 0.3
        ),
        "Turned pictures leave us less hue.": max(excess["turned_hue"], excess["restored"]) < -0.3,
    }
)

# %% [markdown]
# - **We keep the spotlight's hue where both views share it.** Under new positions it is content, so the theory says to keep it. We score {glue:text}`spot:.2f`, and the paper {glue:text}`spot_published:.2f`. We have not run on the official images, so we cannot say whether they show it less or the paper's network passed it over.
# - **We keep more of the positions.** The object's height scores {glue:text}`height:.2f` under new hues, against the paper's {glue:text}`height_published:.2f`, and {glue:text}`crop_height:.2f` under large crops, against {glue:text}`crop_height_published:.2f`. Under new hues it is content, and a large crop or a flip changes it only a little. Invariance does not decide such cases: the factor competes for a place in the code. Adding turns to the large crops lowers the height to {glue:text}`turned_height:.2f`, so they change more for us than for the paper.
# - **Under crops with colour distortion we keep less of the rotations.** With large crops the angle $\varphi$ scores {glue:text}`angle:.2f`, against {glue:text}`angle_published:.2f`. Our network is not blind to it. When positions and hues both change, and little else is shared, it scores {glue:text}`free_angle:.2f`, well above the paper's {glue:text}`free_angle_published:.2f`. In two neighbouring rows, tested below, a longer run and smaller views each change the rotations little. The paper's views are far larger than any of ours, and we do not know the cause.
# - **In two rows that turn the picture, we keep less hue.** Under rotation alone the object's hue scores {glue:text}`turned_hue:.2f`, against {glue:text}`turned_hue_published:.2f`. When rotation is added to small crops with colour distortion, the paper's network falls back on the background's hue, at {glue:text}`restored_published:.2f`, and ours scores {glue:text}`restored:.2f`. Our {term}`grey start` works against hue in that row, so it is a poor test of the paper's.
#
# ## Why a changed factor does not score zero
#
# `lt:hues` redraws the object's hue, yet the code still predicts it in part. That looks like {term}`leakage`, but the class is content, and each class has its typical hue. The {doc}`causal graph <causal3dident>` gives every changed factor a {term}`ceiling`, the score of an encoder that holds all the content and nothing else.

# %% mystnb={"image": {"alt": "Two scatter plots of score against ceiling, ours and published. In both, nearly all points lie close to the diagonal; a few positions with a ceiling of zero lie above it."}, "figure": {"caption": "Most changed latents score about what the causal graph predicts, in our reduced runs and in the paper. Each mark is one changed latent under one latent transformation; height above the line is leakage.", "name": "fig-views-ceilings"}}
chapter.figure(show.against_ceilings(full), records=[full])

# %% tags=["remove-input"]
leaks = [(grid - image_claims.ceilings()).stack().dropna() for grid in (ours, published)]
above = [factor for leak in leaks for _, factor in leak[leak > 0.1].index]
placed = [factor for factor in above if "rotation" not in factor and "hue" not in factor]
chapter.guard(
    {
        "Most changed latents score about their ceiling.": all(
            leak.abs().lt(0.1).mean() > 0.75 for leak in leaks
        ),
        "Those above it are mostly positions.": len(placed) > len(above) / 2,
    }
)

# %% [markdown]
# The marks above the line are mostly positions under transformations that change many latents at once. A redrawn latent stays correlated with its old value. When little else is shared, the spare coordinates may go to that weak signal, as they do in {doc}`output_size`.

# %% [markdown]
# ## Exact second views
#
# The paper could not render a new image for every pair, so it took the nearest stored one. That moves the latents which should stay fixed, and the theory's assumption of identical content holds only roughly. The class is the exception, since neighbours are sought within it. Our renderer is fast enough to give every training image an exact partner, which shows what the approximation did.

# %% mystnb={"image": {"alt": "Three heat maps for three latent transformations: scores with exact partners, with nearest neighbours, and their difference. The class is high with nearest neighbours and low with exact partners. Exact partners keep more of the object's hue under new positions, and of the spotlight's under new rotations."}, "figure": {"caption": "Exact partners lose the class, which nearest neighbours keep. Both sides are our reduced runs.", "name": "fig-views-matching"}}
exact = chapter.load("content-style/exact-matching")
chapter.figure(show.matching(exact, full), records=[exact, full])

# %% tags=["remove-input"]
exact_class = by_seed(exact, SINGLE, "class").max()
nearest_class = by_seed(full, SINGLE, "class").min()
gained = [(["lt:positions"], "object_hue"), (["lt:rotations"], "spotlight_hue")]
exact_hue, exact_spot = (by_seed(exact, *cell).min() for cell in gained)
nearest_hue, nearest_spot = (by_seed(full, *cell).max() for cell in gained)
exact_height = by_seed(exact, ["lt:hues", "lt:rotations"], "object_z").max()
chapter.glue(exact_class=exact_class, nearest_class=nearest_class, exact_height=exact_height)
chapter.glue(exact_hue=exact_hue, nearest_hue=nearest_hue)
chapter.glue(exact_spot=exact_spot, nearest_spot=nearest_spot)
gains = exact.grid().reindex_like(ours) - ours
under_hues = gains.loc["lt:hues"]
chapter.guard(
    {
        "Exact partners lose the class.": exact_class < 0.6 and nearest_class > 0.9,
        "Where hues are shared, one of them gains in every seed.": (
            exact_hue > nearest_hue + 0.2 and exact_spot > nearest_spot + 0.2
        ),
        "The spotlight's hue falls under new positions.": (
            gains.loc["lt:positions", "spotlight_hue"] < -0.1
        ),
        "Under new hues no factor gains, and x falls.": (
            under_hues.max() < 0.1 and under_hues["object_x"] < -0.2
        ),
        "They do not bring back the height.": exact_height < 0.5,
    }
)

# %% [markdown]
# One might expect exact partners to do better. But in no seed does the class now score over {glue:text}`exact_class:.2f`, against at least {glue:text}`nearest_class:.2f` with neighbours. Where hues are shared, one of them gains. Under new positions the object's hue rises from {glue:text}`nearest_hue:.2f` to at least {glue:text}`exact_hue:.2f`, and under new rotations the spotlight's rises from {glue:text}`nearest_spot:.2f` to at least {glue:text}`exact_spot:.2f`. Equation {eq}`eq-views-second-order` suggests why. With exact partners all content is perfectly stable, so the easiest factors fill the code and nothing is left to gain. With neighbours the class alone is perfectly stable, so the loss prefers it. For our network, then, the approximation seems to be what makes a latent transformation keep the class. It may be so for the paper's too, which we have not tested.
#
# Three things weaken that reading. Not every shared hue gains: under new positions the spotlight's falls. Under new hues no factor takes the place of the class, and the object's $x$ falls with it. And an image keeps one exact partner for the whole run, whereas its neighbour is drawn anew at every step. {doc}`true_latents` draws both kinds anew, and traces the curve between them. There, exact partners also bring back the object's height. On images they do not: where it is content, it scores at most {glue:text}`exact_height:.2f`.

# %% [markdown]
# ## Colour first, shape later
#
# Small crops with colour distortion give the paper's headline: its code holds the class at {glue:text}`hard_class_published:.2f` and the background's hue at {glue:text}`hard_background_published:.2f`. Ours has {glue:text}`hard_class:.2f` and {glue:text}`hard_background:.2f`. This is the hardest row for a short run. Distortion only blurs the background's hue, so that hue offers a quick, partial way to find partners. The class pays off only once the network can see shapes.
#
# Our runs train the paper's objective alone, but reach the paper's settings only after two changes of ours. The temperature starts low. And for the first {glue:text}`grey_share:.0%` of a run, colour distortion turns *every* view grey, where the paper's does so for one in five. That {term}`grey start` works directly against hue, and we chose it by this row, on validation images. So the runs of our tables cannot show that SimCLR finds this result without help. That takes a longer run.
#
# The figure follows two runs of {glue:text}`long_steps:,.0f` steps on larger renders, where those of the tables take {glue:text}`usual_steps:,.0f`. One has our recipe. The other is *plain SimCLR*: two views, ordinary first layers, and the paper's temperature and colour distortion from the first step. It keeps our network's size and our optimiser.

# %% mystnb={"image": {"alt": "Two plots of the class, three hues, one position and one rotation against the training step. With our recipe the class wanders while views are grey, then jumps to nearly one as background hue falls to zero. With plain SimCLR background hue starts high and falls to zero early in the run, while the class climbs towards one."}, "figure": {"caption": "Both runs end with the class and without the background's hue. Plain SimCLR holds that hue at first, and gives it up unaided. While our recipe's views are grey, it is scored on coloured images that it has never trained on. One reduced run of each, under small crops with colour distortion.", "name": "fig-views-long-run"}}
ladder = chapter.load("content-style/ladder")
chapter.figure(show.during_training(ladder), records=[ladder])

# %% tags=["remove-cell"]
planned = {job.row: job.config for job in ladder.table.plan(chapter.profile)}
longer, usual_run = planned["our recipe, long"], planned["our recipe, laptop"]
ramped, unramped = (curves(ladder, f"{method}, long") for method in ("our recipe", "plain SimCLR"))
ends = ladder.grid().reindex(["our recipe, long", "plain SimCLR, long"], columns=ours.columns)
isolated = (ends["class"] > 0.95) & (ends["background_hue"] < 0.1)
hue = unramped["background_hue"]
chapter.glue(
    long_steps=longer.steps,
    grey_share=longer.grey_until,
    usual_steps=usual_run.steps,
    long_class=ends.loc["our recipe, long", "class"],
    long_background=ends.loc["our recipe, long", "background_hue"],
    plain_long_class=ends.loc["plain SimCLR, long", "class"],
    plain_long_background=ends.loc["plain SimCLR, long", "background_hue"],
    early_background=hue.head(1).max(),
    dropped_step=hue.index[hue[::-1].cummax()[::-1] < 0.1].min(),
    without_aid=chapter.sentence(
        "One much longer run reaches the paper's headline result without it.",
        isolated["plain SimCLR, long"],
    ),
)

# %% tags=["remove-input"]
coloured = ramped[ramped.index > (longer.grey_until + 0.1) * longer.steps]
chapter.guard(
    {
        "Both long runs keep the class and drop the background's hue.": isolated.all(),
        "Ours does so once coloured views begin.": coloured["background_hue"].max() < 0.1,
        "Plain SimCLR holds the hue at first, and drops it early.": (
            hue.head(1).max() > 0.5 and hue[hue.index >= usual_run.steps].max() < 0.1
        ),
    }
)

# %% [markdown]
# Our recipe's long run ends with the class at {glue:text}`long_class:.2f` and the background's hue at {glue:text}`long_background:.2f`. Plain SimCLR ends at {glue:text}`plain_long_class:.2f` and {glue:text}`plain_long_background:.2f`. It holds the hue at {glue:text}`early_background:.2f` when first scored, and has lost it for good by step {glue:text}`dropped_step:,.0f`. So in this one seed, SimCLR finds the paper's headline result with neither a grey start nor a low first temperature.
#
# ### What compute buys
#
# What do our changes buy, if plain SimCLR ends in the same place? We run our recipe at three costs, and plain SimCLR at the upper two, where both see equally many views. The lowest also has a narrower network and smaller views. We count cost in pixels seen, since the same run's minutes vary severalfold between processors.

# %% mystnb={"image": {"alt": "Three plots against the pixels seen, on a logarithmic axis, with a line for our recipe and one for plain SimCLR. In both, the class rises with cost. Our recipe's error falls to the middle cost and then stays level. It has lost most of the background's hue at every cost. Plain SimCLR holds that hue at the middle cost, and meets our recipe in all three plots at the highest."}, "figure": {"caption": "Both methods approach the paper's row as compute grows, and our recipe gets there sooner. Reduced runs under small crops with colour distortion. Each mark is one seed.", "name": "fig-views-ladder"}}
chapter.figure(show.ladder(ladder), records=[ladder])

# %% tags=["hide-output"]
chapter.table("content-style/ladder")

# %% tags=["remove-input"]
climbed = rungs(ladder)
brief, usual, longest, plain, plain_long = (
    climbed[(climbed["method"] == method) & (climbed["rung"] == rung)]
    for method, costs in (("our recipe", "brief laptop long"), ("plain SimCLR", "laptop long"))
    for rung in costs.split()
)
turned = [rung.filter(like="rotation").mean(axis=None) for rung in (usual, longest)]
chapter.glue(
    brief_error=brief["error"].mean(),
    usual_error=usual["error"].mean(),
    brief_minutes=brief["minutes"].median(),
    usual_minutes=usual["minutes"].median(),
    long_minutes=longest["minutes"].median(),
    usual_class=usual["class"].min(),
    brief_class=brief["class"].mean(),
    long_error=longest["error"].mean(),
    long_rotation=turned[1],
    published_rotation=published.loc[hardest].filter(like="rotation").mean(),
    plain_worst=plain["class"].min(),
    plain_best=plain["class"].max(),
    plain_background=plain["background_hue"].mean(),
    plain_error=plain["error"].mean(),
    plain_long_error=plain_long["error"].mean(),
    cost_ratio=plain_long["pixels"].mean() / usual["pixels"].mean(),
)
gaps = (longest.mean(numeric_only=True) - published.loc[hardest]).abs().nlargest(3)
chapter.guard(
    {
        "Both methods approach the paper's row.": (
            usual["error"].max() < brief["error"].min()
            and plain_long["error"].max() < plain["error"].min()
        ),
        "Our recipe gets there sooner.": usual["error"].max() < plain["error"].min() - 0.05,
        "Plain SimCLR's long run is about as close as our recipe's usual one.": (
            abs(plain_long["error"].mean() - usual["error"].mean()) < 0.02
        ),
        "The long run gains in class, but not in mean error.": (
            longest["class"].min() > usual["class"].max()
            and abs(longest["error"].mean() - usual["error"].mean()) < 0.01
        ),
        "At the middle cost plain SimCLR has less of the class, and keeps the hue.": (
            plain["class"].max() < usual["class"].min() and plain["background_hue"].min() > 0.5
        ),
        "The rotations are among the largest gaps.": gaps.index.str.contains("rotation").sum() > 1,
        "The long run adds little to them.": turned[1] < turned[0] + 0.05,
    }
)

# %% [markdown]
# After about {glue:text}`brief_minutes:.0f` core-minutes our recipe has a mean error of {glue:text}`brief_error:.2f`, and reads the class at {glue:text}`brief_class:.2f`. After about {glue:text}`usual_minutes:.0f` the error is {glue:text}`usual_error:.2f`, and every seed reads the class at {glue:text}`usual_class:.2f` or better. The long run, of {glue:text}`long_minutes:.0f` minutes, improves the class further, but its error stays at {glue:text}`long_error:.2f`. Much of that lies in the rotations, which score {glue:text}`long_rotation:.2f` against the paper's {glue:text}`published_rotation:.2f`. So compute on this scale does not close that gap.
#
# At the middle cost plain SimCLR reads the class at {glue:text}`plain_worst:.2f` to {glue:text}`plain_best:.2f`, depending on the seed, and holds the background's hue at {glue:text}`plain_background:.2f`. Its error is {glue:text}`plain_error:.2f`. Its long run sees {glue:text}`cost_ratio:.0f` times as many pixels and comes to {glue:text}`plain_long_error:.2f`, about where our recipe is at the middle cost. So in this row our changes save compute, and lead to much the same scores. We tried no cost in between, so the saving may be smaller than that factor.
#
# The number of steps alone does not explain why the long run drops the hue, since it does so within as many steps as the shorter runs take in all. It also has larger views, and its learning rate falls later. We have not separated these. The paper's ResNet-18 does not always drop this hue either. It keeps it when turns are added, and in this very row under {doc}`Barlow Twins <barlow_twins>` at the usual weight.
#
# ## What `laptop` changes, and what helps
#
# One recipe serves every row. Its training uses no labels. We chose it on a validation split, with a seed that no table uses, by how well a few rows showed the paper's headline findings. So those findings are not an independent test of it. It has a small network, small images, a smaller batch and far fewer steps. To make those count, it trains with Muon on a cosine schedule and with weight decay, where the paper has Adam at a constant rate. And it changes four things in the method:
#
# - It takes four views of each image, and averages the loss over their pairs.
# - A *cold start*: the temperature begins low, which resists shortcuts {cite:p}`robinson2021shortcut`, and rises to the paper's.
# - The {term}`grey start`, in rows with colour distortion.
# - Its first layers, the {py:class}`~blockid.models.convnets.Stem`, see each image less its mean colour and at a fixed contrast. A linear path then adds the colours back.
#
# The table undoes one of them at a time, under small crops with colour distortion. Every row sees equally many views.

# %%
remedies = chapter.load("content-style/remedies")
chapter.table("content-style/remedies")

# %% tags=["remove-input"]
undone = ["two views", "no cold start", "no grey start", "plain stem"]
recipe_class = by_seed(remedies, ["the recipe"], "class").min()
undone_class = by_seed(remedies, undone, "class").min()
coloured_background = by_seed(remedies, ["no grey start"], "background_hue").min()
grey_background = by_seed(remedies, [row for row in undone if "grey" not in row], "background_hue")
angles = remedies.grid().reindex(["the recipe", *undone]).filter(like="rotation").mean(axis=1)
chapter.glue(recipe_class=recipe_class, undone_class=undone_class)
chapter.glue(coloured_background=coloured_background)
chapter.glue(cold_angles=angles["the recipe"], warm_angles=angles["no cold start"])
chapter.guard(
    {
        "Only the grey start is needed to remove the hue.": (
            coloured_background > 0.5 and grey_background.max() < 0.1
        ),
        "The class needs no single change.": undone_class > recipe_class - 0.05,
        "Undoing all four costs more than undoing any one.": plain["class"].max() < undone_class,
        "The cold start does most for the rotations.": (
            angles["no cold start"] == angles.min() < angles["the recipe"] - 0.04
        ),
    }
)

# %% [markdown]
# At this cost the grey start is what removes the background's hue. Without it that hue stays at {glue:text}`coloured_background:.2f` or more. So in our tables, half of the agreement with the headline rests on an aid that the paper lacks. The other half, the class, needs no single change. With the whole recipe every seed reads it at {glue:text}`recipe_class:.2f` or better, and with any one change undone at {glue:text}`undone_class:.2f` or better. Plain SimCLR undoes all four, and falls further behind. The cold start does most for the rotations, which average {glue:text}`cold_angles:.2f` with it and {glue:text}`warm_angles:.2f` without.
#
# Does colour distortion *alone* also need the grey start to discard hue? These brief runs have none of the four changes, and their Barlow Twins keeps its usual weight throughout.

# %%
unaided = chapter.load("content-style/unaided-colour")
chapter.table("content-style/unaided-colour")

# %% tags=["remove-input"]
unaided_hue = highest_hue(unaided, "SimCLR")
chapter.glue(unaided_hue=unaided_hue)
chapter.guard({"Colour distortion alone needs no aid.": unaided_hue < image_claims.DISCARDED})

# %% [markdown]
# It does not: under SimCLR no hue scores over {glue:text}`unaided_hue:.2f` in any seed. Without crops the object's position is an easy clue, and the network takes that.
#
# Of the rows with crops and colour distortion, the recipe reads the class worst where turns join large crops: at {glue:text}`weak_class:.2f`, against the paper's {glue:text}`weak_published:.2f`. We chose the size of the views by this row, on validation images. Views two thirds as wide, with {glue:text}`more_steps:.0%` more steps, reach {glue:text}`smaller_class:.2f`. The rotations score about the same at either size.

# %%
larger = chapter.load("content-style/larger-views")
chapter.table("content-style/larger-views")

# %% tags=["remove-input"]
smaller_class = larger.mean("smaller views", "class")
chapter.glue(
    weak_class=larger.mean("the recipe", "class"),
    weak_published=published.loc[WEAKEST, "class"],
    smaller_class=smaller_class,
    more_steps=larger.table.plan(chapter.profile)[1].config.steps / usual_run.steps - 1,
)
by_size = larger.grid().filter(like="rotation").mean(axis=1)
cropped = ours.filter(regex="crop.*colour", axis=0)["class"]
chapter.guard(
    {
        "That row is the weakest of its kind.": cropped.min() == cropped[WEAKEST],
        "Smaller views read its class worse, in every seed.": (
            by_seed(larger, ["smaller views"], "class").max()
            < by_seed(larger, ["the recipe"], "class").min()
        ),
        "They change the rotations little.": by_size.max() < by_size.min() + 0.05,
    }
)

# %% [markdown]
# These are all the settings in which `laptop` differs from `paper`:

# %%
chapter.frame(profile_changes(EXPERIMENT))

# %% [markdown]
# ## Exercise
#
# ```{exercise} Turning the picture
# :label: ex-views-rotation
#
# Under `da:rotation` the two views are the same image, turned by different multiples of a right angle. Does that discard the object's rotation and keep the rest?
# ```
#
# ```{solution-start} ex-views-rotation
# :class: dropdown
# ```
#
# No. Turning the picture is not turning the object. It loses no information, so nothing forces the encoder to drop a factor, and nothing forces it to keep more than it needs. A hue is the same in every turn, while a position or an angle can be read only by first undoing the turn. So the encoder takes colour. In our Table 6 the angle $\varphi$ falls to {glue:text}`turned_rotation:.2f`, but $x$ also falls, to {glue:text}`turned_x:.2f`. The paper finds the same, and says that a turn affects both rotation and position. Here is the chapter's own loop, which turns each view independently.

# %% mystnb={"image": {"alt": "Bars of each latent's score after training on quarter turns, and before training. Background hue is the highest in both."}}
turn = v2.RandomChoice([v2.RandomRotation((angle, angle)) for angle in (0, 90, 180, 270)])
chapter.figure(show.factor_scores({"quarter turns": probe(train(turn)), "untrained": at_start}))

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - A latent transformation says exactly what is content. An augmentation changes several factors a little, and leaves the outcome to what the network finds easy.
# - A factor that was changed still scores as far as the content predicts it. Compare it with its ceiling, not with zero.
# - Among the factors that views share, the most stable and the easiest win. Even the way in which a second view is found can change the winner.
# - Invariance explains what is discarded. It does not promise that all content is kept, and {doc}`layers` looks for the rest. {doc}`true_latents` asks why it was dropped.
