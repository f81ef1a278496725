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
# **Which factors of a scene does contrastive learning keep?** Those that its two views have in common, as far as the network has use for them. The views decide, and an image {term}`augmentation` is a blunt way to decide. The paper draws eleven conclusions from this experiment. We test each, and {glue:text}`tally:`.
#
# This is section 5.2 and the first part of appendix C.2 of {cite:t}`vonkugelgen2021`. Read {doc}`causal3dident` first. The notebook trains three tiny encoders and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "da:crop-small"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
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
# SimCLR {cite:p}`chen2020` scales the $2K$ codes of a batch to unit length, $u_1, \dots, u_{2K}$, and asks each view $i$ to pick its partner $i'$ from all the others:
#
# $$
# -\frac1{2K} \sum_i \log \frac{\exp(u_i \cdot u_{i'} / \tau)}{\sum_{j \ne i} \exp(u_i \cdot u_j / \tau)}.
# $$ (eq-views-simclr)
#
# On the sphere $\|u - v\|^2 = 2 - 2\,u \cdot v$, so {py:func}`~blockid.losses.nt_xent` is {term}`InfoNCE` with a bounded code. The bound matters. In {doc}`numerical` the code could grow until the temperature was irrelevant. Here $\tau$ fixes how many images the code can usefully tell apart, and at the paper's $\tau = 1$ that is few.
#
# After training we freeze the encoder and fit {term}`probes <probe>` on images that it has never seen: logistic regression for the class, whose score is an accuracy with a chance level of $1/7$, and kernel ridge regression for each latent.
#
# ## A live run
#
# Colour is the easiest thing to read from a picture. Two crops of one image share its background, so under crops alone an encoder can find partners by hue. Colour distortion takes that away.

# %% mystnb={"image": {"alt": "Bars of eleven factors' scores for two encoders. With the default views, background hue is near one under small crops and low under colour distortion."}, "figure": {"caption": "The views decide whether background hue is kept. These runs take seconds, on tiny renders: enough to learn colour, too little to learn shape.", "name": "fig-views-live"}}
live = chapter.run(EXPERIMENT, LIVE, views=views, **settings)
distorted = chapter.run(EXPERIMENT, LIVE, views="da:colour", **settings)
runs = {views: live, "da:colour, for comparison": distorted}
chapter.figure(show.live_scores(runs), records=[live, distorted])

# %% [markdown]
# ## Eighteen kinds of view
#
# Rows that start with `da:` augment the image. Rows that start with `lt:` use a {term}`latent transformation`, which redraws the named latents and shows the nearest stored scene.

# %%
full = chapter.load("content-style/table-6")
controls = chapter.load("content-style/image-controls")
show.choose_views(full)

# %% mystnb={"image": {"alt": "Three heat maps with a row for each kind of view and a column for each factor: our scores, the published scores and their difference."}, "figure": {"caption": "Table 6: which factors the output keeps under each kind of view. Ours are reduced runs on our own renders; a grey cell was not run. The last row shows what a network knows before any training.", "name": "fig-views-table-6"}}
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
# {doc}`One rule <../book/manual/records>` compares every table. It looks at the cells where the paper is decisive, with a factor clearly kept or clearly discarded, and asks whether ours falls on the same side.

# %%
chapter.frame(claims.agreement_frame([full, chapter.load("content-style/table-1")]))

# %% [markdown]
# The paper's conclusions are sentences, so we turn each into a predicate. The last column puts the same predicate to the paper's own cells, which shows whether it is a fair reading.

# %%
chapter.frame(claims.claims_frame(image_claims.VIEW_CLAIMS, chapter.load), records=[full])

# %% tags=["remove-cell"]
limits = image_claims.ceilings()
published = full.grid("published_mean")
chapter.glue(
    tally=claims.tally(image_claims.VIEW_CLAIMS, chapter.load),
    hue_ceiling=limits.loc["lt:hues", "object_hue"],
    y_ceiling=limits.loc["lt:positions", "object_y"],
    angle_ceiling=limits.loc["lt:rotations", "rotation_phi"],
    hue_published=published.loc["lt:hues", "object_hue"],
    y_published=published.loc["lt:positions", "object_y"],
    angle_published=published.loc["lt:rotations", "rotation_phi"],
)

# %% [markdown]
# ## Why a changed factor does not score zero
#
# `lt:hues` redraws the object's hue, yet the paper reads it from the code with $R^2$ = {glue:text}`hue_published:.2f`. That looks like {term}`leakage`, but it is not. The class is content, and each class has its typical hue. The causal graph gives the {term}`ceiling`, the score of an encoder that holds all the content and nothing else: {glue:text}`hue_ceiling:.2f`. Likewise the published {glue:text}`y_published:.2f` for $y$ under `lt:positions` meets a ceiling of {glue:text}`y_ceiling:.2f`, and {glue:text}`angle_published:.2f` for a rotation under `lt:rotations` meets {glue:text}`angle_ceiling:.2f`.

# %% mystnb={"image": {"alt": "Two scatter plots of score against ceiling, ours and published. The published points lie close to the diagonal."}, "figure": {"caption": "The published scores of changed latents are what the causal graph predicts. Each mark is one changed latent under one latent transformation; height above the line is leakage.", "name": "fig-views-ceilings"}}
chapter.figure(show.against_ceilings(full), records=[full])

# %% [markdown]
# ## Exact second views
#
# The paper could not render a new image for every pair, so it took the nearest stored one. That moves the latents which should stay fixed, and the theory's assumption of identical content holds only roughly. The class is the exception, since neighbours are sought within it. Our renderer is fast enough to give every training image an exact partner, which shows what the approximation did.

# %% mystnb={"image": {"alt": "Three heat maps for the seven latent transformations: scores with exact partners, with nearest neighbours, and their difference."}, "figure": {"caption": "What changes when the second view keeps the content exactly. Both sides are our reduced runs.", "name": "fig-views-matching"}}
exact = chapter.load("content-style/exact-matching")
chapter.figure(show.matching(exact, full), records=[exact])

# %% [markdown]
# ## Colour first, shape later
#
# Small crops with colour distortion are the hardest case for a short run. Distortion only blurs the background's hue, so that hue offers a quick, partial way to find partners, while the class pays off only once the network has learned to see shapes. We follow one run that is ten times as long as the others. The point where the class scores above every hue, and stays there, {glue:text}`overtaking:`.

# %% mystnb={"image": {"alt": "Scores of the class, three hues, one position and one rotation against the training step."}, "figure": {"caption": "What the output holds as training goes on, under small crops with colour distortion. One reduced run.", "name": "fig-views-long-run"}}
long_run = chapter.load("content-style/long-run")
chapter.figure(show.during_training(long_run), records=[long_run])
chapter.glue(overtaking=show.overtaking_step(long_run))

# %% [markdown]
# ## What `laptop` changes
#
# One recipe serves every row, and it uses no labels. Besides a smaller network, it adds a *guide head*: a second linear output on the trunk, wider than the code and trained by {eq}`eq-views-simclr` at a low temperature. It gives the trunk a reason to learn fine detail early. The guide is discarded, and the output that we score is trained at the paper's temperature.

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
# No. Turning the picture is not turning the object: it loses no information at all, so every latent is still shared by the views. Nothing forces the encoder to drop a factor, and nothing forces it to keep more than it needs. It takes the easiest.

# %% mystnb={"image": {"alt": "Bars of each factor's score under image rotation. Background hue is the highest."}}
turned = chapter.run(EXPERIMENT, LIVE, views="da:rotation", **settings)
chapter.figure(show.live_scores({"da:rotation": turned}), records=[turned])

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - A latent transformation says exactly what is content. An augmentation changes several factors a little, and leaves the outcome to what the network finds easy.
# - A factor that was changed still scores as far as the content predicts it. Compare it with its ceiling, not with zero.
# - Invariance explains what is discarded. It does not promise that all content is kept, and {doc}`layers` looks for the rest.
