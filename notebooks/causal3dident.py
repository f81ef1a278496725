# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Causal3DIdent: a world whose causes we know
#
# **What would a perfect encoder score on images whose causes we know?** Not zero on everything
# that it discards. In Causal3DIdent, the data set of {cite:t}`vonkugelgen2021`, a class and ten
# latents fix every pixel, and some of these eleven {term}`factors <factor>` cause others. The class
# partly predicts five of the latents, so an encoder that holds nothing but the class still earns an
# $R^2$ of {glue:text}`ceiling_y:.2f` on the object's $y$ position. And when the paper makes a second
# {term}`view` by changing latents, those that should stay fixed move by about
# {glue:text}`drift:.2f`, on a scale from −1 to 1. This chapter derives both numbers, which you need
# in order to read the image tables.
#
# Read {doc}`setting` first. The notebook trains nothing: it reads its networks' scores from
# {term}`records <record>`, and runs in well under a minute.
#
# ```{note}
# Except where official ones stand beside them, the pictures here come from our own renderer. It
# follows the official scene, but its seven shapes are ours. {doc}`../book/manual/data` explains how
# to use the official files.
# ```

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the samples
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # no effect here, since the chapter trains nothing
object_class = "hare"  # the class in the traversals, such as dragon or cow

# %%
from blockid.data.causal3dident import counterfactual, r2_ceilings, sample_latents
from blockid.papers.content_style import scene_tables
from blockid.papers.content_style.figures import images, scene
from blockid.papers.content_style.images.claims import ceilings
from blockid.render import render
from blockid.report import notebook
from blockid.results import published

chapter = notebook.start(globals())

# %% [markdown]
# ## The scenes
#
# One object floats above a coloured ground, under a coloured spotlight. It has one of seven shapes.

# %% mystnb={"image": {"alt": "Seven orange figures standing on a grey floor: a teapot, a hare, a winged dragon, a cow, an armadillo on its hind legs, a horse and a human head."}, "figure": {"caption": "Our seven shapes, upright and at one scale, each with the length of its longest side. The lengths are the official classes', as estimated from the authors' pictures.", "name": "fig-causal3dident-shapes"}}
chapter.figure(scene.shapes())

# %% [markdown]
# In a scene the object is moved, turned and coloured. The heights of ground and spotlight follow its
# length, so even the background tells something of the class.

# %% mystnb={"image": {"alt": "Seven rows of ten small renders: teapots, hares, dragons, cows, armadillos, horses and heads, in reds, yellows and purples, each above its shadow and a pool of light."}, "figure": {"caption": "Ten random scenes of each class. Position, pose and colour vary within a class, but each class has its habits.", "name": "fig-causal3dident-classes"}}
chapter.figure(scene.class_overview(chapter.seed))

# %% [markdown]
# The paper shows forty scenes of each class. Choose one to see its habits: armadillos tend to be
# yellow, and horses red or purple.

# %%
scene.class_gallery(chapter.seed)

# %% [markdown]
# Besides the class, a scene has ten latents, each between −1 and 1. Here each one moves while the
# other nine stand still.

# %% mystnb={"image": {"alt": "Ten rows of nine renders of one object. Three rows move it, three turn it, one swings the pool of light, and three recolour the object, the light and the ground."}, "figure": {"caption": "A traversal of each latent. Background hue changes nearly every pixel; spotlight hue and the rotations change few.", "name": "fig-causal3dident-traversals"}}
chapter.figure(scene.traversals(object_class))

# %% [markdown]
# The factors are far from equally visible. Identifiability theory does not care about that, but a
# network with finite training does.
#
# Nor is every factor fully visible. The official generator does not take negative hues round the
# colour wheel: it lets a channel go negative, which Blender draws as no light. So a third of the
# range of object hues gives one and the same red. The spotlight and the ground are paler, and have a
# shorter stretch of the same kind. We follow that rule by default.

# %% mystnb={"image": {"alt": "Two rows of nine renders. In the upper row the object is the same red from minus 0.5 to 0; in the lower row it passes through pinks."}, "figure": {"caption": "Under the official generator's rule (top), object hues between −2/3 and 0 look alike, so the mixing is not invertible there. Taking hues round the colour wheel (bottom) repairs that.", "name": "fig-causal3dident-hues"}}
chapter.figure(scene.hue_rules(object_class))

# %% [markdown]
# ## Beside the official pictures
#
# The generator of Causal3DIdent was not released. Our camera, lights and material are those of the
# generator of 3DIdent, on which it builds, and none of their constants is fitted to pictures. Given
# that generator's teapot and cow and the same latents, our pictures differ from Blender's by
# {glue:text}`blender_gap:.2f` levels of 255 on average, and by {glue:text}`blender_worst:.2f` in
# the worst picture. {doc}`../book/manual/benchmarks` gives the method. What remains different is the
# shapes, and the poses from which they turn. Their sizes, and so the heights of ground and
# spotlight, are estimates.

# %% mystnb={"image": {"alt": "Three pairs of rows. The first pair, teapots and cows by the generator and by us, look the same. In the second, official scenes and ours share their light and ground but have different shapes. In the third, dark photographs of a robot arm stand above close imitations."}, "figure": {"caption": "Top: 3DIdent's generator in Blender, and our renderer with its meshes and latents. Middle: official images, whose latents are unknown, and scenes of ours in like colours. Bottom: MPI3D's photographs, and the stand-in that was matched to them. Rows three and five are cut from figures by von Kügelgen et al. and Gondal et al. (CC BY 4.0).", "name": "fig-causal3dident-official"}}
chapter.figure(scene.beside_official())

# %% tags=["remove-cell"]
fidelity = scene_tables.fidelity()
chapter.glue(
    blender_gap=fidelity["held-out pictures, 224 pixels"],
    blender_worst=fidelity["worst picture, 224 pixels"],
)

# %% [markdown]
# You can make a second test here. The paper's code states the mean and standard deviation of each
# colour channel over the official images, and a sample of ours should give the same.
# It does to within {glue:text}`channel_error:.3f`. With hues taken round the colour wheel, the test
# would miss by {glue:text}`wrapped_error:.3f`.

# %%
sample = sample_latents(1400, chapter.seed)
channels = scene_tables.channel_statistics(render(*sample, size=64))
chapter.frame(channels, digits=3)

# %% tags=["remove-input"]
wrapped = scene_tables.channel_statistics(render(*sample, size=32, wrap_hues=True))
channel_error, wrapped_error = (
    (table.xs("ours", level=1) - table.xs("official", level=1)).abs().max(axis=None)
    for table in (channels, wrapped)
)
chapter.glue(channel_error=channel_error, wrapped_error=wrapped_error)
chapter.guard({"Only the official hue rule passes.": channel_error < 0.015 < wrapped_error})

# %% [markdown]
# ## The graph
#
# The latents are not independent. The class and the environment come first, and the object follows.

# %% mystnb={"image": {"alt": "A directed graph. Class points to object x and y, the three rotations and object hue. Spotlight position points to x and y. Spotlight hue and background hue point to object hue. Object z has no arrows."}, "figure": {"caption": "The class and the environment cause the object's latents, and nothing points back. The height z has no parents, because the paper's Table 3 gives it the same centre in every scene.", "name": "fig-causal3dident-graph"}}
chapter.figure(scene.causal_graph())

# %% [markdown]
# The class is uniform on its seven values, and the spotlight's position $p$ and the two hues
# $h_\text{spot}$ and $h_\text{ground}$ are uniform on $[-1, 1]$. Each of the object's latents is
#
# $$
# z_j \sim \mathcal{N}(\mu_j,\ 0.5^2) \quad \text{truncated to } [-1, 1],
# $$ (eq-causal3dident-latent)
#
# and its parents act only through the centre $\mu_j$. For class $k$,
#
# $$
# \mu_x = a_k \sin\frac{\pi p}{2}, \qquad
# \mu_y = a_k \cos\frac{\pi p}{2}, \qquad
# \mu_\text{hue} = b_k + d_k\, \frac{h_\text{spot} + h_\text{ground}}{2},
# $$ (eq-causal3dident-centres)
#
# while each rotation has a constant centre. Some classes seek the light ($a_k = 1$), some avoid it
# ($a_k = -1$), and the teapot ignores it ($a_k = 0$). The hare takes the colour of its surroundings
# ($d_k = 1$), and the dragon the opposite ($d_k = -1$). The rest have $d_k = 0$, and a hue of their
# own, $b_k$.
# {py:func}`~blockid.data.causal3dident.sample_latents` draws from this model; here is a sample as
# large as the official training set.

# %%
classes, latents = sample_latents(252_000, chapter.seed)

# %% mystnb={"image": {"alt": "Three scatter plots. Object x falls with spotlight position for hares and rises for cows. Object hue rises with background hue for hares and falls for dragons. Hares and teapots occupy opposite corners of the plane of two rotations."}, "figure": {"caption": "Left and middle: the same cause has opposite effects in two classes, so pooling them hides the dependence. Right: two rotations are independent within a class, and pooling creates a dependence.", "name": "fig-causal3dident-dependence"}}
chapter.figure(scene.dependence(classes, latents))

# %% [markdown]
# ### Tables 2 to 4, recovered from the sample
#
# If the sampler is right, the sample should give back the paper's constants. The obvious way is to
# regress each latent on the terms of {eq}`eq-causal3dident-centres`, but that misses by as much as
# {glue:text}`naive_error:.2f`: truncation pulls every mean towards zero, so a centre is not a mean.
# Maximising the likelihood of {eq}`eq-causal3dident-latent` allows for this.

# %%
recovered = scene_tables.recover_centres(classes, latents)
chapter.frame(recovered)

# %% tags=["remove-input"]
naive = scene_tables.recover_centres(classes, latents, truncated=False)
paper = scene_tables.paper_centres()
statistics = scene_tables.official_statistics(classes, latents)
naive_error, centre_error = ((fit - paper).abs().max(axis=None) for fit in (naive, recovered))
statistic_error = (statistics["ours"] - statistics["official"]).abs().max()
chapter.glue(naive_error=naive_error, centre_error=centre_error, statistic_error=statistic_error)
chapter.guard(
    {
        "The sample returns the paper's tables, and regression does not.": (
            centre_error < 0.05 and naive_error > 0.2
        ),
        "It matches the statistics of the official files.": statistic_error < 0.03,
    }
)

# %% [markdown]
# The first three columns are the paper's Table 2, the next three its Table 3, and the last two,
# $b_k$ and $d_k$, its Table 4. No estimate is further than {glue:text}`centre_error:.3f` from the
# paper's value.
#
# That compares us with the paper's text. Statistics reported for the official latent files compare
# us with its data, and the largest difference is {glue:text}`statistic_error:.3f`. They come from
# `notes/CAUSAL3DIDENT-EXPLORATION.md` in the repository
# [anajibi/SpecRoute](https://github.com/anajibi/SpecRoute).

# %%
chapter.frame(statistics, digits=3)

# %% [markdown]
# ### Interventions and counterfactuals
#
# A causal model says more than a distribution does. To *intervene* is to set a variable and let its
# children respond: `sample_latents(n, do={"background_hue": 0.9})`. A *counterfactual* asks the
# same of one particular scene, keeping whatever was random about it. The paper does not say what
# that randomness is, so we let each latent keep its quantile in {eq}`eq-causal3dident-latent`.
#
# Move the spotlight below. On the left nothing else changes, as in the traversals. On the right
# the object responds, unless it is a teapot.

# %%
scene.intervention_slider(object_class)

# %% [markdown]
# ## What content alone predicts
#
# An encoder that has isolated content $c$ still predicts a style factor $z_j$ as well as $c$ does.
# The best such prediction is the conditional mean, which gives the factor's {term}`ceiling`:
#
# $$
# R^2_j \le \frac{\operatorname{Var} \E[z_j \mid c]}{\operatorname{Var} z_j}.
# $$ (eq-causal3dident-ceiling)
#
# Only a score clearly above the ceiling is evidence of {term}`leakage`, since a probe's score varies
# a little from sample to sample.
# {py:func}`~blockid.data.causal3dident.r2_ceilings` evaluates {eq}`eq-causal3dident-ceiling` for
# any set of variables. Each row below changes some latents, and treats the class and the rest as
# content.

# %% mystnb={"image": {"alt": "A grid of seven kinds of view by ten factors. Wherever they are changed, object y has a ceiling near one half, object hue and the rotations near 0.3, and all other factors zero."}, "figure": {"caption": "Five factors can be predicted in part even when the views change them. The ceilings are the same in every row, because the class is the only content that bears on them.", "name": "fig-causal3dident-ceilings"}}
chapter.figure(scene.ceilings(ceilings()))

# %% tags=["hide-input"]
from_class = r2_ceilings(["class"])
table_6 = "content-style/table-6"
chapter.glue(
    ceiling_y=from_class["object_y"],
    ceiling_hue=from_class["object_hue"],
    ceiling_rotation=from_class["rotation_phi"],
    published_y=published.value(table_6, "lt:positions", "object_y"),
    published_hue=published.value(table_6, "lt:hues", "object_hue"),
    published_rotation=published.value(table_6, "lt:rotations", "rotation_phi"),
)

# %% [markdown]
# This accounts for three odd entries in the paper's Table 6, where a factor still scores although
# the views change it. A name such as `lt:hues` says which latents the second view redraws.
#
# | Views | Factor | Published score | Ceiling |
# |---|---|---|---|
# | `lt:positions` | object $y$ | {glue:text}`published_y:.2f` | {glue:text}`ceiling_y:.2f` |
# | `lt:hues` | object hue | {glue:text}`published_hue:.2f` | {glue:text}`ceiling_hue:.2f` |
# | `lt:rotations` | rotation $\phi$ | {glue:text}`published_rotation:.2f` | {glue:text}`ceiling_rotation:.2f` |
#
# These scores need no leak of style to explain them. The encoders kept the class, and the class
# gives this much away.
#
# ## What the pictures show
#
# A factor must also be visible in the image. To check that, we give the small network of the image
# experiments the labels, and let it predict every factor from images of the size that those
# experiments use. Its scores are no upper limit: they show that at least this much can be seen.

# %% mystnb={"image": {"alt": "Bars of eleven factors' scores for a supervised network and for a probe on an untrained one. The supervised bars are all high, and lowest for the rotations."}, "figure": {"caption": "Labels show how much of each factor a small network can read from our reduced renders. So a low score without labels does not mean that the factor is invisible. Held-out images, one seed.", "name": "fig-causal3dident-supervised"}}
controls = chapter.load("content-style/image-controls")
chapter.figure(images.live_scores(dict(controls.runs)), records=[controls])

# %% tags=["remove-cell"]
supervised = controls.grid().reindex(["supervised"]).iloc[0]
chapter.glue(
    seen_class=supervised.get("class"),
    seen_positions=supervised.filter(regex="position|object_[xyz]").min(),
    seen_background=supervised.get("background_hue"),
    seen_rotations=supervised.filter(like="rotation").min(),
    seen_object_hue=supervised.get("object_hue"),
    seen_spotlight_hue=supervised.get("spotlight_hue"),
)

# %% tags=["remove-input"]
chapter.guard({"With labels, every factor scores high.": supervised.min() > 0.75})

# %% [markdown]
# The class is read with accuracy {glue:text}`seen_class:.3f`. $R^2$ is at least
# {glue:text}`seen_positions:.3f` for the four positions, {glue:text}`seen_background:.3f` for the
# background's hue, {glue:text}`seen_spotlight_hue:.3f` for the spotlight's and at least
# {glue:text}`seen_rotations:.3f` for the rotations. The object's hue reaches
# {glue:text}`seen_object_hue:.3f`; it cannot reach one, because the colour rule draws a whole
# range of its values as the same red.
#
# ## Two ways to make a second view
#
# ### Augmentations
#
# In practice one cannot reach the latents, and edits pixels instead. The paper uses three kinds of
# {term}`augmentation`, alone and together, in eleven combinations whose names begin with `da:`.

# %% mystnb={"image": {"alt": "Five rows of the same ten scenes: unchanged, tightly cropped, slightly cropped, recoloured, and turned by quarter turns. Some tight crops show only part of the object."}, "figure": {"caption": "A small crop can lose much of the object, but never the colour of the ground. These are the augmentations of the paper's Figure 11; crops include a random flip.", "name": "fig-causal3dident-augmentations"}}
chapter.figure(scene.augmentations(chapter.seed, chapter.device))

# %% [markdown]
# None of these is exactly a change of latents. A crop resembles moving the object, but also moves
# its shadow and the light; a quarter turn gives a picture that the camera could never take.
#
# ### Latent transformations
#
# A {term}`latent transformation` is what the theory describes. It redraws the positions, the
# rotations or the hues from a normal distribution with unit variance about their old values,
# truncated to $[-1, 1]$, and keeps everything else. Its seven combinations begin with `lt:`.
#
# The new latents need a new image, and rendering one was too slow for the paper. It takes the stored
# image of the same class whose latents are nearest. We call that *matching*, and can do either.

# %% mystnb={"image": {"alt": "Three rows of eight scenes. The second row repeats the first in other colours. The third has similar colours to the second, but the objects have shifted and turned a little."}, "figure": {"caption": "Changing the hues. The exact second view keeps position and pose; the nearest of 36,000 stored scenes of the class keeps them only roughly.", "name": "fig-causal3dident-pairs"}}
chapter.figure(scene.matched_pairs(classes, latents, "lt:hues", chapter.seed))

# %% [markdown]
# How far do the supposedly fixed latents move, and would more images help?

# %% mystnb={"image": {"alt": "Three nearly equal curves fall slowly from about 0.4 to about 0.2 as the images per class rise from 36 to 36,000. Unrelated scenes lie near 0.7 and exact rendering at zero."}, "figure": {"caption": "Matching moves the fixed latents, and a thousand times more images only halves the movement. Each point is the root mean square over the fixed latents of up to 700 pairs.", "name": "fig-causal3dident-drift"}}
sizes = [36, 360, 3_600, 36_000]
drift = scene_tables.matching_drift(
    ["lt:hues", "lt:positions", "lt:rotations"], sizes, chapter.seed
)
chapter.figure(scene.drift(drift))

# %% tags=["hide-input"]
matched = drift.drop(columns="unrelated").mean(axis=1)
chapter.glue(
    drift=matched[36_000],
    unrelated=drift["unrelated"].iloc[0],
    tenfold=matched[36_000] / matched[3_600],
)
halves = 0.35 < matched[36_000] / matched[36] < 0.65
chapter.guard({"A thousand times more images only halves the movement.": halves})

# %% [markdown]
# At the official size they move by {glue:text}`drift:.2f`, where unrelated scenes of one class
# differ by {glue:text}`unrelated:.2f`. More images barely help. In ten dimensions the distance to the
# nearest of $n$ points shrinks like $n^{-1/10}$, and indeed the last tenfold increase multiplies it
# by {glue:text}`tenfold:.2f`.
#
# So under matching, the class is the only variable that two views share exactly. The other
# "content" is style that happens to change little, and the theorems promise nothing about it.
#
# ## A stand-in for MPI3D
#
# The paper also uses MPI3D-real {cite:p}`gondal2019`: photographs of a robot arm that holds an
# object, for every combination of seven discrete factors. For readers without that file, we
# render a scene with the same factors, matched in layout, colour and noise to the few photographs in
# the authors' animation, shown above. It is {term}`stand-in data`, and
# results on it say nothing certain about the photographs. {doc}`mpi3d` trains on it.

# %% mystnb={"image": {"alt": "Seven rows of dark renders of a small object on a rod, above a black post and a coloured ring. The rows vary its colour, shape and size, the camera's height, the ring's colour, and the rod's two angles."}, "figure": {"caption": "The seven factors of our MPI3D-like stand-in. These are renders, not the real photographs.", "name": "fig-causal3dident-standin"}}
chapter.figure(scene.standin())

# %% [markdown]
# ## Exercises
#
# ```{exercise} From effect to cause
# :label: causal3dident-effects
#
# An encoder keeps the class and the object's $x$ and $y$, and nothing else. The spotlight's position
# has no parents. Is its ceiling zero? What if the encoder loses the class?
# ```
#
# ```{solution-start} causal3dident-effects
# :class: dropdown
# ```
#
# Prediction also runs from effect to cause, so the ceiling is well above zero. Without the class,
# $x$ alone earns an $R^2$ of zero, because seeking the light and avoiding it cancel in the mean. It
# still tells how far from the middle the light is, which $R^2$ does not reward. The sign of $y$ hints
# at whether an object seeks or avoids, and that restores a little of the score.

# %%
for content in (["class", "object_x", "object_y"], ["object_x", "object_y"], ["object_x"]):
    print(f"{r2_ceilings(content)['spotlight_position']:.2f} from {', '.join(content)}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Camouflage
# :label: causal3dident-camouflage
#
# Take each scene and ask what the object's hue would have been, had the background hue been 1
# rather than −1. Predict the sign of the change for hares, dragons and cows. Is it as large as the
# change of the centre in {eq}`eq-causal3dident-centres`?
# ```
#
# ```{solution-start} causal3dident-camouflage
# :class: dropdown
# ```
#
# Hares follow the ground, dragons oppose it, and cows ignore it. The centre moves by 1, but
# truncation holds the hue back.

# %%
some = classes[:7000], latents[:7000]
low, high = (counterfactual(*some, {"background_hue": hue})[1][:, 7] for hue in (-1, 1))
for k, name in ((1, "hare"), (2, "dragon"), (3, "cow")):
    print(f"{name}: {(high - low)[some[0] == k].mean():+.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - A class and ten latents fix each image, and a known graph links them. Our sampler returns the
#   paper's tables and matches the statistics of the official files.
# - Discarded factors need not score zero. Compare each score with its ceiling.
# - Augmentations only resemble changes of latents, and matched latent transformations keep only the
#   class exactly. Exact rendering comes closest to the theory's model.
# - Our shapes and their sizes are not the official ones, so scores on our renders can differ from
#   the paper's for that reason alone.
#
# {doc}`views` trains an encoder on each kind of view, and reads its scores against these ceilings.
