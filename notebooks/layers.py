# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Linear probes and the intermediate layer
#
# **When the output lacks some of the content, where has it gone?** {glue:text}`answer` {glue:text}`probes` Of the paper's claims on these two points, {glue:text}`tally:`. It guesses that too few negatives are to blame. {glue:text}`blame`
#
# This covers Tables 7 to 9 of {cite:t}`vonkugelgen2021`. They score the very runs of {doc}`views`, so read that first. Those runs are reduced, and wherever colours are distorted they have a {term}`grey start`, an aid that the paper lacks. The notebook trains one tiny encoder.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
views = "lt:hues"  # the kind of view in the live run, named as in the tables
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
temperature = None  # temperature of the live run's output
batch_size = None  # pairs in a batch of the live run, and so its negatives
encoder = None  # your own trunk, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
from statistics import fmean

from blockid.data.causal3dident import FACTORS
from blockid.data.views import changed_factors
from blockid.papers.content_style import agreement
from blockid.papers.content_style.experiments.causal3dident import EXPERIMENT
from blockid.papers.content_style.figures import images as show
from blockid.papers.content_style.images import claims as image_claims
from blockid.papers.content_style.images.reading import batch_ends, control_scores, each_run
from blockid.papers.content_style.images.recipes import LIVE
from blockid.report import claims, notebook
from blockid.report.names import plain_name
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())
settings = {"steps": steps, "encoder": encoder, "loss": loss, "augmentation": augmentation}

# %% [markdown]
# ## Two layers, two probes
#
# The encoder ends in a layer of 100 units, an activation and a small linear output. The loss, and so the theory, concerns only the output. Practitioners keep the layer before it, because it works better downstream. Every run is therefore scored four ways: at the output or at those units before their activation, with a linear or a kernel {term}`probe`. The class has one probe in either case, logistic regression.

# %% mystnb={"image": {"alt": "Bars of each factor's score at the output and at the intermediate layer, with kernel and linear probes."}, "figure": {"caption": "One encoder, scored four ways. At `laptop` this is a run of a few seconds on tiny renders, with few images for the probes.", "name": "fig-layers-live"}}
live = chapter.run(
    EXPERIMENT, LIVE, views=views, temperature=temperature, batch_size=batch_size, **settings
)
chapter.figure(show.layer_scores(live), records=[live])

# %% [markdown]
# ## Is the code linear in the factors?
#
# {term}`Block-identifiability <block-identifiability>` allows any invertible map between content and code, so the theory gives a linear probe no guarantee. A hue, for instance, may be laid out along a curve on the sphere.

# %% mystnb={"image": {"alt": "Three heat maps of linear scores at the output: ours, the published ones and their difference. Both are paler than the kernel scores, and the published one more so."}, "figure": {"caption": "Linear probes at the output show the same pattern, with lower scores, as in the paper's Table 7. Ours are reduced runs on our own renders, with a grey start wherever colours are distorted.", "name": "fig-layers-table-7"}}
controls = chapter.load("content-style/image-controls")
linear = chapter.load("content-style/table-7")
figure = show.heat_maps(linear, controls, "untrained:output_linear")
chapter.figure(figure, records=[linear, controls])

# %% tags=["hide-output"]
chapter.table("content-style/table-7")

# %% tags=["remove-input"]
kernel = chapter.load("content-style/table-6")
missed = (kernel.grid() - linear.grid()).fillna(0).stack()
hidden = missed.idxmax()
chapter.glue(
    hidden_views=plain_name(hidden[0]),
    hidden_factor=hidden[1].replace("_", " "),
    hidden_linear=linear.mean(*hidden),
    hidden_kernel=kernel.mean(*hidden),
)
chapter.guard({"A linear probe can miss much of a factor.": missed.max() > 0.3})

# %% [markdown]
# A low linear score does not show that a factor is gone. Our widest gap is for {glue:text}`hidden_factor:` under {glue:text}`hidden_views:`: {glue:text}`hidden_linear:.2f` with a linear probe and {glue:text}`hidden_kernel:.2f` with a kernel probe, from the same codes.

# %% [markdown]
# ## One layer earlier
#
# Read the untrained row first. A hundred random features already reveal the background's hue and some of the position, so a high score at this layer need not have been learned. This layer is also where our runs differ most from the paper's. Ours holds less of the rotations, and less of what the views change. No loss says what this layer should hold, so much else can decide it. Our {term}`trunk` is far smaller, trains for fewer steps and with weight decay, and its probes see fewer images. We have not separated these. Under colour distortion, the grey start also works against hue.

# %% mystnb={"image": {"alt": "Three heat maps of kernel scores at the intermediate layer: ours, the published ones and their difference. Positions are dark in most rows. Ours is paler in the rotations, and in the positions and hues that the views change."}, "figure": {"caption": "The intermediate layer keeps some of the positions even where the views change them, and more so in the paper's Table 8 than here. Ours are reduced runs on our own renders, with a grey start wherever colours are distorted.", "name": "fig-layers-table-8"}}
inner = chapter.load("content-style/table-8")
chapter.figure(show.heat_maps(inner, controls, "untrained:intermediate"), records=[inner, controls])

# %% tags=["hide-output"]
chapter.table("content-style/table-8")

# %% mystnb={"image": {"alt": "Three heat maps of linear scores at the intermediate layer: ours, the published ones and their difference. The pattern follows that of the kernel scores at this layer."}, "figure": {"caption": "Much of what the intermediate layer holds can be read linearly, as in the paper's Table 9. Ours are reduced runs on our own renders, with a grey start wherever colours are distorted.", "name": "fig-layers-table-9"}}
inner_linear = chapter.load("content-style/table-9")
untrained = "untrained:intermediate_linear"
chapter.figure(show.heat_maps(inner_linear, controls, untrained), records=[inner_linear, controls])

# %% tags=["hide-output"]
chapter.table("content-style/table-9")

# %% [markdown]
# ## The claims
#
# We compare the tables by {doc}`the same rule <views>` as before. {glue:text}`standing`

# %%
tables = [linear, inner, inner_linear]
chapter.frame(agreement.agreement_frame(tables, chapter.load), digits=3)
chapter.glue(standing=claims.standing(tables, chapter.load))

# %%
chapter.frame(claims.claims_frame(image_claims.LAYERS, chapter.load), records=[inner])

# %% tags=["remove-input"]
behind = inner.grid("published_mean") - inner.grid()
gain = inner.grid() - kernel.grid()
latents = [(v, f) for v in image_claims.TRANSFORMATIONS for f in FACTORS]
style = [(v, f) for v, f in latents if f in changed_factors(v)]
content = [cell for cell in latents if cell not in style]
height = "lt:rotations", "object_z"
for name, table in {"output": kernel, "inner": inner}.items():
    published = table.grid("published_mean").loc[height]
    chapter.glue(**{f"{name}_height": table.mean(*height), f"{name}_published": published})
published_gain = inner.grid("published_mean") - kernel.grid("published_mean")
at_start = control_scores(controls, "untrained:intermediate").reindex(FACTORS)
linear_share = inner_linear.grid().mean(axis=None) / inner.grid().mean(axis=None)
chapter.guard(
    {
        "Random features reveal the background's hue and some position.": (
            at_start["background_hue"] > 0.8 and at_start["object_y"] > 0.4
        ),
        "Training removes that hue under new hues.": inner.mean("lt:hues", "background_hue") < 0.25,
        "Our layer holds less rotation.": behind.filter(like="rotation").mean(axis=None) > 0.1,
        "Much of it can be read linearly.": linear_share > 0.75,
        "Our layers lie closer together.": gain.mean(axis=None) < published_gain.mean(axis=None),
        "It brings back the height.": gain.loc[height] > 0.25,
        "To some factors it adds nothing.": gain.loc["da:rotation", "object_hue"] < 0.02,
        "It holds less of what the views change.": fmean(behind.loc[cell] for cell in style) > 0.1,
    }
)
chapter.glue(
    tally=claims.tally(image_claims.LAYERS, chapter.load),
    answer=chapter.sentence(
        "Some of it lies one layer back, and so does more of the style.",
        all(fmean(gain.loc[cell] for cell in cells) > 0.05 for cells in (content, style)),
    ),
    probes=chapter.sentence(
        "A linear probe sees the same pattern as a nonlinear one, but can miss much of a factor.",
        kernel.grid().stack().corr(linear.grid().stack()) > 0.8 and missed.max() > 0.3,
    ),
)

# %% [markdown]
# Our two layers lie closer together than the paper's. Under new rotations, stepping back a layer takes the object's height from {glue:text}`output_height:.2f` to {glue:text}`inner_height:.2f`, and the paper's from {glue:text}`output_published:.2f` to {glue:text}`inner_published:.2f`. To some factors the step adds nothing, such as the object's hue when the picture is turned, so it is no gain across the board.
#
# One predicate fails on the paper's own cells. The appendix says that style is not much better predicted from the intermediate layer. Over the latents that a transformation changes, where we know what style is, its Table 8 lies well above its Table 6. The layer holds more of the content, as the authors say, but more of the style too.
#
# ## Are too few negatives to blame?
#
# The authors suggest that the output drops content because a batch holds too few negatives: a part of the content suffices to find one's partner. They do not test this. Their example is the object's height, which their output loses under new hues and under new rotations. We train the second of those rows, where our output holds less of the height, at several batch sizes. These runs are brief, with two views of each image and a fixed temperature, and they learn less than those of the tables.
#
# We vary the temperature too, because it offers a rival explanation. Cosines lie in $[-1, 1]$, so at $\tau = 1$ the nearest negative weighs at most $e^2$ times as much as the farthest. The loss then hardly notices close collisions, however many negatives there are. If the authors are right, the curves below rise to the right. If the temperature is to blame, they lie flat and apart. All runs take the same number of steps, so a larger batch also sees more images.

# %% mystnb={"image": {"alt": "Four line plots against batch size, with a line for each of three temperatures. The class rises with the batch at all three. The height stays below one half at temperature 1, and rises to about 0.8 at the two lower ones. The rotations are low throughout."}, "figure": {"caption": "At the paper's temperature the height stays low at every batch size. At a lower one it returns as the batch grows. Scores at the output under new rotations, which are the style; reduced runs, means of two seeds.", "name": "fig-layers-negatives"}}
negatives = chapter.load("content-style/negatives")
chapter.figure(show.negatives(negatives), records=[negatives])

# %% tags=["hide-output"]
chapter.table("content-style/negatives")

# %% tags=["remove-input"]
swept = each_run(negatives)
few, many = swept["batch_size"].min(), swept["batch_size"].max()
hot, (hot_few, hot_many) = swept[swept["temperature"] == 1], batch_ends(swept, 1)
cool_few, cool_many = (end["object_z"] for end in batch_ends(swept, 0.3, 0.1))
needs_both = hot["object_z"].max() < 0.5 and cool_few.max() + 0.1 < cool_many.min()
chapter.glue(
    blame=chapter.sentence(
        "In our brief runs a larger batch, which also sees more images, brings back most of the "
        "object's height only at a lower temperature.",
        needs_both,
    ),
    few=few,
    many=many,
    paper_pairs=EXPERIMENT.configure("paper").batch_size,
    hot_height=hot["object_z"].max(),
    hot_few_x=hot_few["object_x"].max(),
    hot_many_x=hot_many["object_x"].min(),
    cool_few=cool_few.max(),
    cool_many=cool_many.min(),
)
chapter.guard(
    {
        "The height returns only with a lower temperature and a larger batch.": needs_both,
        "Our output holds less height under new rotations than under new hues.": (
            kernel.mean(*height) < kernel.mean("lt:hues", "object_z")
        ),
        "At τ = 1 a larger batch brings back x and more of the class.": all(
            hot_few[name].max() + 0.1 < hot_many[name].min() for name in ("object_x", "class")
        ),
    }
)

# %% [markdown]
# Each explanation has a share. Every figure here is that of the least favourable seed.
#
# - **Tiny batches do lose content.** At $\tau = 1$ the object's $x$ scores {glue:text}`hot_few_x:.2f` with {glue:text}`few:.0f` pairs and {glue:text}`hot_many_x:.2f` with {glue:text}`many:.0f`, and the class rises too.
# - **The height needs a lower temperature as well.** At $\tau = 1$ it scores at most {glue:text}`hot_height:.2f`, whatever the batch. At the lower temperatures it rises from {glue:text}`cool_few:.2f` to {glue:text}`cool_many:.2f`.
#
# In neither case can we tell more negatives from more images seen. The authors' implementation takes {glue:text}`paper_pairs:` pairs, more than any of these runs, so they cannot rule out that a far larger batch would help. {doc}`true_latents` goes as far as that number, without images.

# %% [markdown]
# ## What `laptop` changes
#
# The recipe is the one that {doc}`views` explains.

# %% tags=["hide-output"]
chapter.frame(profile_changes(EXPERIMENT))

# %% [markdown]
# ## Exercise
#
# ```{exercise} What training removes
# :label: ex-layers-untrained
#
# Score the intermediate layer of an encoder that has taken no step. Which factors can be read from it, and what does that mean for calling a factor *learned*?
# ```
#
# ```{solution-start} ex-layers-untrained
# :class: dropdown
# ```
#
# Background hue fills most of every image, and nearly any random projection keeps it. For such a factor, training shows in what has been *removed*. A score says what was learned only beside this baseline.

# %% mystnb={"image": {"alt": "Bars of each factor's score at the intermediate layer, trained and untrained. Background hue is high before training."}}
untouched = chapter.run(EXPERIMENT, LIVE, views=views, **settings | {"steps": 0})
runs = {"trained": live, "untrained": untouched}
chapter.figure(show.live_scores(runs, "intermediate"), records=[live, untouched])

# %% [markdown]
# ```{solution-end}
# ```

# %% [markdown]
# ## Recap
#
# - The theorem is about the layer that the loss sees. The loss does not require the layer before it to drop anything, although training may.
# - It holds more content than the output, and more style, in our runs and in the paper's.
# - Before you add negatives to regain a lost factor, try a lower temperature.
# - An untrained network is the baseline for any score at a wide layer.
