# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # MPI3D: a second world
#
# **Do the findings carry over to photographs?** The paper finds a similar trend on MPI3D-real {cite:p}`gondal2019`, which shows a robot arm moving a small object. This chapter cannot confirm that, because its reduced profiles use {term}`stand-in data`: our own rendering of a similar scene, with the same seven factors. **It is no reproduction.** {glue:text}`trend` Of its claims, {glue:text}`tally:` at this profile.
#
# This is appendix C.3 of {cite:t}`vonkugelgen2021`. Read {doc}`views` first. The notebook trains three tiny networks.
#
# The shipped records were made on the earlier, less faithful scene of version 0.1.0, with that version's recipe, which this chapter describes. The live runs use today's scene, and no guide head.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "da:crop-small"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
temperature = None  # temperature of the live run without labels
source = None  # "official" for the real photographs, or "rendered" for the stand-in
encoder = None  # your own trunk, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
from blockid.papers.content_style.experiments.mpi3d import EXPERIMENT
from blockid.papers.content_style.figures import images as show
from blockid.papers.content_style.images import claims as image_claims
from blockid.papers.content_style.images.recipes import LIVE
from blockid.report import claims, notebook
from blockid.report.profiles import profile_changes, settings_of

chapter = notebook.start(globals())
settings = {
    "steps": steps,
    "encoder": encoder,
    "loss": loss,
    "augmentation": augmentation,
    "source": source,
}

# %% [markdown]
# ## The experiment
#
# Each image has seven discrete factors: the object's colour, shape and size, the camera's height, the background's colour, and the arm's two angles. All combinations occur, so the factors are independent and every {term}`ceiling` is zero. Only augmentations make views here. As in the paper, each factor's index is scored by regression, even where its order means nothing.
#
# A low score can have two causes: the objective discarded the factor, or the views never showed it. A network trained *with labels* on the same views separates them. What it cannot learn, no encoder of its size should be expected to keep.

# %% mystnb={"image": {"alt": "Bars of the seven factors' scores, for a self-supervised and a supervised network."}, "figure": {"caption": "The same views without labels and with them. By default these are runs of a few seconds on the stand-in, not on MPI3D's photographs.", "name": "fig-mpi3d-live"}}
live = chapter.run(EXPERIMENT, LIVE, views=views, temperature=temperature, **settings)
labelled = settings | {"objective": "supervised", "loss": None}
supervised = chapter.run(EXPERIMENT, LIVE, views=views, **labelled)
chapter.figure(
    show.live_scores({loss or "SimCLR": live, "supervised": supervised}), [live, supervised]
)
chapter.glue(data=live.details.get("data", "unknown data"))

# %% [markdown]
# The runs above used: {glue:text}`data:`.
#
# ## Without labels

# %% mystnb={"image": {"alt": "Three heat maps for five kinds of view: our stand-in, the published scores and their difference. Camera height is dark and shape is pale in every row of both. The colours are dark under crops and pale under colour distortion."}, "figure": {"caption": "What SimCLR keeps, beside the paper's Table 12. Under small crops the paper loses the object's colour, which the stand-in keeps. Unless the profile is paper, our side shows reduced runs on the rendered stand-in, so it says nothing for or against the paper.", "name": "fig-mpi3d-table-12"}}
controls = chapter.load("content-style/mpi3d-controls")
contrastive = chapter.load("content-style/table-12")
chapter.figure(show.heat_maps(contrastive, controls), records=[contrastive])

# %%
chapter.table("content-style/table-12")

# %% [markdown]
# ## With labels
#
# The paper does not state this baseline's loss. We use squared error on standardised indices, and score the network's own predictions on held-out images that are augmented like the training ones.

# %% mystnb={"image": {"alt": "Three heat maps of supervised scores: our stand-in, the published scores and their difference. Most cells are dark. The stand-in is darker in shape and size."}, "figure": {"caption": "With labels most factors can be read from most views. Shape and size are easier on our stand-in than in the paper's Table 13. Unless the profile is paper, our side shows reduced runs on that stand-in. The untrained row is scored by a kernel probe.", "name": "fig-mpi3d-table-13"}}
baseline = chapter.load("content-style/table-13")
chapter.figure(show.heat_maps(baseline, controls), records=[baseline])

# %%
chapter.table("content-style/table-13")

# %% [markdown]
# ## The claims
#
# The last of these is about the photographs themselves, where the object covers few pixels. A stand-in can pass or fail it by how we chose to draw it, and in the one behind these records the object is easy to see.

# %%
chapter.frame(claims.claims_frame(image_claims.MPI3D, chapter.load), [contrastive, baseline])
trend = "In our runs, colour distortion leaves colours harder to read than positions."
gains = {
    name: (grid.loc["original"] - grid.loc["da:crop-small"]).fillna(0).nlargest(2).index
    for name, grid in (("ours", baseline.grid()), ("theirs", baseline.grid("published_mean")))
}
chapter.glue(
    tally=claims.tally(image_claims.MPI3D, chapter.load),
    trend=chapter.sentence(trend, image_claims.MPI3D[0].evaluate(chapter.load).verdict == "holds"),
    **{f"gain_{name}": " and ".join(top).replace("_", " ") for name, top in gains.items()},
)

# %% tags=["remove-input"]
colour = contrastive.mean("da:crop-small", "object_colour")
chapter.guard({"Under small crops, our runs keep the object's colour.": colour > 0.5})

# %% [markdown]
# ## Running it on the photographs
#
# The same commands take the real file, which {doc}`../book/manual/data` tells you how to get. A missing file is an error; the stand-in never replaces it silently.
#
# ```bash
# blockid run mpi3d --set source=official --set views=da:colour
# blockid sweep content-style/table-12 content-style/table-13 --profile paper --dry-run
# ```
#
# `laptop` differs from `paper` in these settings:

# %%
chapter.frame(profile_changes(EXPERIMENT, configure=settings_of("content-style/table-12")))

# %% [markdown]
# ## Exercise
#
# ```{exercise} What a crop hides
# :label: ex-mpi3d-crops
#
# Train the supervised network on the original images. Which factors gain most against small crops?
# ```
#
# ```{solution-start} ex-mpi3d-crops
# :class: dropdown
# ```
#
# A crop can miss the object, and it moves and rescales the frame, so whatever is read from the object's few pixels has the most to gain. In our Table 13 the largest gains are in {glue:text}`gain_ours`, and in the paper's in {glue:text}`gain_theirs`. The live run may be too short to have learned those factors from any image.

# %% mystnb={"image": {"alt": "Bars of the seven factors' supervised scores on original and on augmented images of the stand-in."}}
original = chapter.run(EXPERIMENT, LIVE, views="original", **labelled | {"augmentation": None})
runs = {"original images": original, augmentation or views: supervised}
chapter.figure(show.live_scores(runs), records=[original, supervised])

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - A supervised network on the same views tells what an augmentation destroys from what an objective ignores.
# - In the paper, shape and size are hard to read even with labels, so their low self-supervised scores say little.
# - Our figures on the stand-in test the method and the code. They do not test the paper's result.
