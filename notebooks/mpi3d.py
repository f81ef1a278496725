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
from blockid.report.profiles import profile_changes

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
# A low score can have two causes: the objective discarded the factor, or the views never showed it. A network trained *with labels* on the same views helps to separate them, since it shows what one augmented view reveals. It is no upper bound: we score it on augmented images, and the self-supervised encoder on the originals.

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

# %% mystnb={"image": {"alt": "Three heat maps for five kinds of view: our stand-in, the published scores and their difference. Camera height is dark and shape is pale in every row of both. Our two colours are dark under crops alone, and pale in every row with colour distortion."}, "figure": {"caption": "Crops keep the colours and lose most of the arm's position. Colour distortion does the reverse. Unless the profile is paper, our side shows reduced runs on the rendered stand-in, so it says nothing for or against the paper's Table 12.", "name": "fig-mpi3d-table-12"}}
controls = chapter.load("content-style/mpi3d-controls")
contrastive = chapter.load("content-style/table-12")
chapter.figure(show.heat_maps(contrastive, controls), records=[contrastive])

# %%
chapter.table("content-style/table-12")

# %% tags=["remove-input"]
ours, published = contrastive.grid(), contrastive.grid("published_mean")
small, both = "da:crop-small", "da:crop-small+colour"
colours, arm = ours.filter(like="colour"), ours.filter(like="axis")
crops, distorted = [small, "da:crop-large"], ours.index[ours.index.str.endswith("colour")]
chapter.glue(
    height_untrained=controls.mean("untrained", "camera_height"),
    small_colour=ours.loc[small, "object_colour"],
    small_colour_published=published.loc[small, "object_colour"],
    both_rim=ours.loc[both, "background_colour"],
    both_rim_published=published.loc[both, "background_colour"],
)
chapter.guard(
    {
        "Crops keep the colours and lose most of the arm's position.": (
            arm.loc[crops].max(axis=None) < 0.5 < colours.loc[crops].min(axis=None)
        ),
        "Colour distortion does the reverse.": (
            colours.loc[distorted].max(axis=None) < 0.25 < 0.5 < arm.loc[distorted].min(axis=None)
        ),
        "These two cells lie farthest from the paper's.": (
            set((ours - published).abs().stack().nlargest(2).index)
            == {(small, "object_colour"), (both, "background_colour")}
        ),
        "Every kind of view keeps the camera's height.": ours["camera_height"].min() > 0.9,
    }
)

# %% [markdown]
# Every kind of view keeps the camera's height, but an untrained network already scores it at {glue:text}`height_untrained:.2f`. Two cells lie farthest from the paper's:
#
# - **Small crops keep the object's colour,** at {glue:text}`small_colour:.2f` against the paper's {glue:text}`small_colour_published:.2f`. The next section shows that labels can recover it from both sets of images. So the paper's encoder did not lose it because the crops hid it.
# - **Small crops with colour distortion lose the background's colour,** at {glue:text}`both_rim:.2f` against {glue:text}`both_rim_published:.2f`. Our recipe is a likely cause. It begins with grey views wherever colours are distorted, an aid that the paper lacks and that works directly against colour.

# %% [markdown]
# ## With labels
#
# The paper does not state this baseline's loss. We use squared error on standardised indices, and score the network's own predictions on held-out images that are augmented like the training ones.

# %% mystnb={"image": {"alt": "Three heat maps of supervised scores: our stand-in, the published scores and their difference. Most cells are dark, and shape is pale in both. Under small crops the stand-in is much paler in the arm's two angles."}, "figure": {"caption": "With labels most factors can be read from most views, but never the object's shape. Under small crops our network reads the arm's angles far worse than in the paper's Table 13. Unless the profile is paper, our side shows reduced runs on that stand-in. The untrained row is scored by a kernel probe.", "name": "fig-mpi3d-table-13"}}
baseline = chapter.load("content-style/table-13")
chapter.figure(show.heat_maps(baseline, controls), records=[baseline])

# %%
chapter.table("content-style/table-13")

# %% tags=["remove-input"]
taught, taught_published = baseline.grid(), baseline.grid("published_mean")
visible = [grid.loc[small, "object_colour"] for grid in (taught, taught_published)]
chapter.glue(
    visible=visible[0],
    visible_published=visible[1],
    size=taught.loc["original", "object_size"],
    size_published=taught_published.loc["original", "object_size"],
)
chapter.guard(
    {
        "Labels recover the object's colour from small crops.": all(v > 0.5 for v in visible),
        "They never recover its shape.": taught["object_shape"].max() < 0.25,
        "Small crops hide the arm's angles from our network.": (
            (taught_published - taught).loc[small].filter(like="axis").min() > 0.3
        ),
        "Size is easier on the stand-in.": (
            (taught - taught_published).loc["original", "object_size"] > 0.1
        ),
    }
)

# %% [markdown]
# From small crops, labels give the object's colour at {glue:text}`visible:.2f` on the stand-in and {glue:text}`visible_published:.2f` in the paper. They give the arm's angles only in the paper. We cannot tell whether our short runs or our images are to blame for that.

# %% [markdown]
# ## The claims
#
# The last of these is about the photographs themselves, where the object covers few pixels. A stand-in can pass or fail it by how we chose to draw it. Ours hides the shape too, but shows the size more plainly: {glue:text}`size:.2f` against {glue:text}`size_published:.2f`.

# %%
chapter.frame(claims.claims_frame(image_claims.MPI3D, chapter.load), [contrastive, baseline])
trend = "With our recipe, colour distortion leaves colours harder to read than positions."
gains = {
    name: (grid.loc["original"] - grid.loc[small]).fillna(0).nlargest(2).index
    for name, grid in (("ours", taught), ("theirs", taught_published))
}
chapter.glue(
    tally=claims.tally(image_claims.MPI3D, chapter.load),
    trend=chapter.sentence(trend, image_claims.MPI3D[0].evaluate(chapter.load).verdict == "holds"),
    **{f"gain_{name}": " and ".join(top).replace("_", " ") for name, top in gains.items()},
)
harmed = {*arm.columns, "object_size", "object_shape"}
chapter.guard(
    {
        "Crops cost the angles, size or shape most.": all(
            set(top) <= harmed for top in gains.values()
        )
    }
)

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
# `laptop` is a brief form of the recipe for Causal3DIdent. It differs from `paper` in these settings:

# %%
chapter.frame(profile_changes(EXPERIMENT))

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
# A crop does two kinds of harm. It moves the frame, which hides where the object is, and so the arm's angles. It also rescales the object or misses it, which hides its size and shape. In our Table 13 the largest gains are in {glue:text}`gain_ours`, and in the paper's in {glue:text}`gain_theirs`.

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
# - If a supervised network reads a factor from the same views, the augmentation did not destroy it. If it cannot, that settles less.
# - In the paper, shape and size are hard to read even with labels, so their low self-supervised scores say little.
# - Our figures on the stand-in test the method and the code. They do not test the paper's result.
