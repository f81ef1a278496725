# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The numerical experiment
#
# **Does contrastive learning find the content, when we know what the content is?** {glue:text}`answer` The usual score hides that: on ten Gaussian latents mixed by a random network, the learned code predicts the content with $R^2$ of at least {glue:text}`least_content:.2f` in each of four generative processes. With independent latents it predicts style with at most {glue:text}`most_independent_style:.3f`. {glue:text}`dependent_answer` At `laptop` these are reduced runs with whitened inputs, an aid that the paper lacks.
#
# This is section 5.1 of {cite:t}`vonkugelgen2021`. Read {doc}`setting` first. The notebook trains four small encoders in under a minute, and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
process = "some-change"  # all-change, some-change, statistical or causal
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
batch_size = None  # pairs in a batch of the live run
learning_rate = None  # peak learning rate of the live run
temperature = 1.0  # the temperature τ, in the loop that is written out and in the live run
output_size = None  # size of the live run's code; None is the size of the content
encoder = None  # your own encoder, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
import numpy as np
import pandas as pd

import blockid.losses
from blockid.data.mixing import Mixing
from blockid.evaluation import r2_scores
from blockid.experiments.assessment import assess
from blockid.papers.content_style.experiments.numerical import EXPERIMENT, gap, reading
from blockid.papers.content_style.experiments.numerical.claims import SECTION_5_1
from blockid.papers.content_style.experiments.numerical.live import live_config, plane_config
from blockid.papers.content_style.figures import numerical as show
from blockid.papers.content_style.names import NUMERICAL_SETTINGS
from blockid.report import notebook
from blockid.report.panels import cell_values
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())
config = live_config(
    chapter.profile,
    seed=chapter.seed,
    process=process,
    steps=steps,
    batch_size=batch_size,
    learning_rate=learning_rate,
    temperature=temperature,
    output_size=output_size,
    encoder=encoder,
    loss=loss,
    augmentation=augmentation,
)
temperature = config.temperature
loop_steps = 20 if chapter.profile == "smoke" else 1_000

# %% [markdown]
# ## The objective
#
# Take a batch of $K$ pairs and encode both views. {term}`InfoNCE` sets each first view a quiz: pick your partner from the $K$ second views, preferring those whose codes are near. The wrong answers are its {term}`negatives <negative>`, and a {term}`temperature` $\tau$ sets what counts as near. The loss is the quiz's cross-entropy,
#
# $$
# \frac1K \sum_{i=1}^K \Big[ \frac{\|g(x_i) - g(\tilde x_i)\|^2}{\tau} + \log \sum_{j=1}^K \exp\Big(-\frac{\|g(x_i) - g(\tilde x_j)\|^2}{\tau}\Big) \Big],
# $$ (eq-numerical-info-nce)
#
# which {py:func}`~blockid.losses.info_nce` computes. The first term is the {term}`alignment`. It penalises any use of style, since style differs between partners. The second penalises a code for putting unrelated observations close together, and so plays the part of {term}`entropy` ({doc}`maximum_entropy` makes that precise). A constant code scores $\log K$, and one that always finds its partner approaches zero. The encoder never sees a latent, and is not told which coordinates are which. It is told only how many content coordinates there are, through the size of its output.
#
# ## The whole experiment
#
# Here it is in plain PyTorch. Five content and five style coordinates are drawn independently, a random invertible network mixes them, and Adam trains an encoder on {eq}`eq-numerical-info-nce`. A linear {term}`probe` then asks which latents the code has kept. The cell takes seconds, so change it: give the code seven coordinates, or stop the style from changing.

# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(chapter.seed)
W1, W2, W3 = torch.linalg.qr(torch.randn(3, 10, 10)).Q  # invertible, and never trained


def sample(n):
    c, s, change = torch.randn(3, n, 5)
    s_tilde = s + change * (torch.rand(n, 5) < 0.75)  # the content stays, and most style moves
    return torch.cat([c, s], 1), torch.cat([c, s_tilde], 1)


def mix(z):
    return F.leaky_relu(F.leaky_relu(z @ W1.T, 0.2) @ W2.T, 0.2) @ W3.T


def info_nce(y, y_tilde, tau):
    logits = -torch.cdist(y, y_tilde).square() / tau  # row i scores every candidate partner
    return F.cross_entropy(logits, torch.arange(len(y)))  # and the right one is number i


g = nn.Sequential(nn.Linear(10, 64), nn.ELU(), nn.Linear(64, 64), nn.ELU(), nn.Linear(64, 5))
optimiser = torch.optim.Adam(g.parameters(), lr=0.01)
for _ in range(loop_steps):
    z, z_tilde = sample(256)
    y, y_tilde = g(mix(z)), g(mix(z_tilde))
    optimiser.zero_grad()
    info_nce(y, y_tilde, temperature).backward()
    optimiser.step()

z, _ = sample(4000)  # fit the probe on one half, and score it on the other
code = g(mix(z)).detach()
inputs = F.pad(code, (0, 1), value=1.0).double()  # the column of ones gives an intercept
probe = torch.linalg.lstsq(inputs[:2000], z[:2000].double()).solution
r2 = 1 - (inputs[2000:] @ probe - z[2000:]).square().mean(0) / z[2000:].var(0, correction=0)
print("R² of content:", r2[:5].numpy().round(2), "\nR² of style:  ", r2[5:].numpy().round(2))

# %% [markdown]
# The rest of the chapter uses the package, which adds correlated latents, a kernel probe and a loss that needs far less memory. Its mixing, loss and linear probe give the same numbers as these:

# %%
mixing = Mixing(10, np.random.default_rng(0), draws=1)
mixing.weights = torch.stack([W1, W2, W3])
torch.testing.assert_close(mix(z), mixing(z))

fast = blockid.losses.info_nce(y.double(), y_tilde.double(), temperature)
torch.testing.assert_close(info_nce(y.double(), y_tilde.double(), temperature), fast)

fitted = r2_scores(code[:2000], z[:2000], code[2000:], z[2000:], "linear")
np.testing.assert_allclose(r2, fitted, atol=1e-4)

# %% [markdown]
# ## A case small enough to see
#
# To watch it happen, take one content coordinate, one style coordinate, and a code that is a single number.

# %% mystnb={"image": {"alt": "Two rows of four scatter plots. Before training, the code's colour varies over both latents and the code is a cloud against each. After training, the colour forms vertical bands over the latents, and the code is a thin monotone curve against content and a shapeless cloud against style."}, "figure": {"caption": "After training, the code ignores style: its bands of equal value (colour shows rank) are vertical over the latents, though the encoder saw only the observations on the left. A short run.", "name": "fig-numerical-plane"}}
small = EXPERIMENT.run(
    plane_config(chapter.profile, seed=chapter.seed), chapter.device, chapter.recompute
)
chapter.figure(show.plane(small), records=[small])

# %% tags=["remove-input"]
plane_content, plane_style = small.scores["content"], abs(small.scores["style"])
chapter.glue(plane_content=plane_content, plane_style=plane_style)
chapter.guard({"The code holds the content alone.": plane_content > 0.95 and plane_style < 0.05})

# %% [markdown]
# The third panel of the lower row is the function $a$ of {prf:ref}`def-setting-block-identification`. It need not be straight, and whether it rises or falls is an accident of the seed. It only has to be thin, which means that the code depends on content alone, and monotone, which means that no content is lost. The probes agree: $R^2$ is {glue:text}`plane_content:.3f` for content, and within {glue:text}`plane_style:.3f` of zero for style.
#
# ## Ten dimensions, live
#
# The paper's model has $n_c = n_s = 5$:
#
# $$
# c \sim \mathcal N(0, \Sigma_c), \qquad s \sim \mathcal N(\mu + Bc, \Sigma_s), \qquad \tilde s = s + m \odot \delta, \quad \delta \sim \mathcal N(0, \Sigma).
# $$ (eq-numerical-process)
#
# The mask $m$ multiplies $\delta$ entry by entry, and each of its entries is one with the process's chance of change. Statistical dependence makes the three covariances random (Wishart) matrices instead of identities. Causal dependence makes the offset $\mu$, which the paper calls $a$, and the matrix $B$ random instead of zero ({py:class}`~blockid.data.numerical.LatentProcess`). The mixing is a three-layer leaky ReLU network with well-conditioned square weights ({py:class}`~blockid.data.mixing.Mixing`). Each seed draws its own model, and every step draws new data from it.
#
# This {term}`live run` takes its settings from the parameters at the top of the notebook.

# %% mystnb={"image": {"alt": "Left: the loss falls from the level of a constant code towards zero. Right: one bar for each latent coordinate, tall for the five content coordinates and, with the default parameters, flat for the five style coordinates."}, "figure": {"caption": "With the default parameters, the code predicts each content coordinate and no style coordinate. This live run is much shorter than the runs in the tables.", "name": "fig-numerical-live"}}
live = EXPERIMENT.run(config, chapter.device, chapter.recompute)
chapter.figure(show.live_run(live), records=[live])

# %%
chapter.frame(
    reading.scores({f"seed {config.seed}, {config.steps:,} steps": live}), [live], digits=3
)

# %% [markdown]
# To change it without opening the notebook, export the notebooks and pass parameters to papermill:
#
# ```bash
# blockid notebooks --out notebooks
# papermill notebooks/numerical.ipynb out.ipynb -p seed 7 -p steps 500
# ```
#
# ## The paper's tables
#
# Each cell below is the mean over three seeds. The {term}`probe` is kernel ridge regression with a Gaussian kernel, tuned by cross-validation and scored on fresh samples ({py:func}`~blockid.evaluation.r2_scores`).

# %%
chapter.table("content-style/section-5.1")

# %% tags=["remove-cell"]
kernel = chapter.load("content-style/section-5.1")
linear = chapter.load("content-style/table-5")
controls = chapter.load("content-style/numerical-controls")
independent = ["all-change", "some-change"]
difference = kernel.grid() - kernel.grid("published_mean")
chapter.glue(
    answer=chapter.sentence(
        "Yes if the latents are independent. If they are not, it misses part of the content.",
        [assess(claim, chapter.load).status for claim in SECTION_5_1[:3]]
        == ["holds", "differs", "holds"],
    ),
    dependent_answer=chapter.sentence(
        "With dependent latents the style score is high, and controls show that part of it is "
        "the encoder's fault.",
        controls.mean("statistical", "style") > 0.25
        and controls.mean("causal", "style") > controls.mean("causal", "style_from_content"),
    ),
    least_content=reading.means(kernel, "content").min(),
    content_gap=difference["content"].abs().max(),
    most_independent_style=abs(reading.means(kernel, "style")[independent].max()),
    least_linear=reading.means(linear, "content").min(),
    untrained=reading.means(controls, "untrained_content").max(),
    independent_reverse=reading.means(controls, "code_from_content")[independent].min(),
    statistical_style=controls.mean("statistical", "style"),
    statistical_reverse=controls.mean("statistical", "code_from_content"),
    causal_style=controls.mean("causal", "style"),
    causal_ceiling=controls.mean("causal", "style_from_content"),
    published_statistical=kernel.grid("published_mean").loc["statistical", "style"],
    published_causal=kernel.grid("published_mean").loc["causal", "style"],
)

# %% tags=["remove-input"]
rising = reading.means(kernel, "style").iloc[1:].is_monotonic_increasing
chapter.guard(
    {
        "Our style scores rise with dependence, and further than the paper's.": (
            rising and difference["style"].drop(independent).min() > 0.05
        ),
        "The code is nearly an affine function of the content.": (
            reading.means(linear, "content").min() > 0.9
        ),
        "An untrained encoder scores far lower.": (
            reading.means(controls, "untrained_content").max() < 0.8
        ),
        "The content explains nearly all of the code, even where style leaks.": (
            reading.means(controls, "code_from_content").min() > 0.9
        ),
        "In causal, the content itself predicts most of the style score.": (
            controls.mean("causal", "style_from_content") > controls.mean("causal", "style") / 2
        ),
    }
)

# %% [markdown]
# Our content scores lie within {glue:text}`content_gap:.3f` of the published ones. The style scores rise with dependence, as the paper's do, but ours rise further: for `statistical` we find {glue:text}`statistical_style:.2f`, and the paper {glue:text}`published_statistical:.2f`. The section on the gap, below, looks for the cause.
#
# The definition allows the code to be any invertible function of the content. In practice it comes out nearly affine, as the same runs show when the probe is plain least squares (the paper's Table 5).

# %%
chapter.table("content-style/table-5")

# %% [markdown]
# Even the linear probe reaches at least {glue:text}`least_linear:.2f` for content. That is a bonus of this Gaussian example, and the theory does not promise it.
#
# ## Three controls
#
# A score means little without something to hold it against. The paper reports no controls for this experiment, so we add three.
#
# 1. **An untrained encoder.** The mixing is invertible, so even random features of $x$ say something about $z$. How much of the score is learning?
# 2. **The {term}`reverse regression`.** Predicting content from the code asks whether all of the content is there. Predicting the code from the content asks whether anything else is.
# 3. **The {term}`ceiling`.** By {eq}`eq-numerical-process`, the true content predicts style coordinate $i$ with $R^2 = v_i / (v_i + (\Sigma_s)_{ii})$, where $v_i = (B \Sigma_c B^\top)_{ii}$. No function of the content can do better, so any excess is {term}`leakage`.

# %% mystnb={"image": {"alt": "Three dot plots with a line for each process. Content from code is near one for trained encoders and far lower for untrained ones. Code from content is also near one after training. Style is at its ceiling of zero for the independent processes and above the ceiling for the dependent ones."}, "figure": {"caption": "Training lifts the content score to nearly one in every process. It keeps only the content when the latents are independent; otherwise style exceeds its ceiling. Each mark is one seed.", "name": "fig-numerical-controls"}}
chapter.figure(show.controls(controls), records=[controls])

# %%
chapter.table("content-style/numerical-controls")

# %% [markdown]
# An untrained encoder reaches at most {glue:text}`untrained:.2f` for content, so the result is learned. In the two independent rows the content explains at least {glue:text}`independent_reverse:.3f` of the code, and style scores nothing. Both halves of the definition hold.
#
# The dependent rows differ from each other. In `causal`, style scores {glue:text}`causal_style:.2f`, but the true content alone would score {glue:text}`causal_ceiling:.2f`. Most of that score is therefore no fault of the encoder, and the same reading fits the published {glue:text}`published_causal:.2f`. In `statistical`, content and style are independent of each other and the ceiling is zero. The score of {glue:text}`statistical_style:.2f` is therefore all leakage. The reverse regression all but misses it, at {glue:text}`statistical_reverse:.2f`, because it counts variance, and the encoder keeps its style in a narrow direction of the code. A high reverse score is necessary for "only content", but it is not sufficient. Where style leaks, the code does *not* block-identify the content, however good its content score looks. That score can even hide a loss. Correlated coordinates are well predicted from a few directions, so we also score the content along each of its principal axes. Every dependent run misses at least one thin axis, as {doc}`the next chapter <output_size>` explains.

# %%
chapter.table("content-style/content-axes")
worst = reading.means(chapter.load("content-style/content-axes"), "worst")
chapter.guard(
    {
        "With independent latents, no content is lost.": worst[independent].min() > 0.95,
        "With dependent latents, a direction of it is.": worst.drop(independent).max() < 0.25,
    }
)

# %% [markdown]
# ## What `laptop` changes
#
# The `paper` {term}`profile` has the settings of the paper's appendix D. The `laptop` profile, which made the tables above unless you chose another, differs in these and no others:

# %%
chapter.frame(profile_changes(EXPERIMENT, NUMERICAL_SETTINGS))

# %% [markdown]
# Two of these are more than a change of size. One is Muon, an optimiser that makes each weight matrix's update nearly orthogonal. The other is {term}`whitening`. The mixing squeezes some directions of the observations far more than others, so we apply a fixed linear map that gives the observations unit covariance. It is estimated from observations alone and is invertible, so it can alter how fast an encoder learns, but not which code is best. The next section removes each of the two.
#
# Both profiles share three departures from {prf:ref}`Theorem 4.4 <maximum-entropy-theorem-4-4>`, which are the paper's own. The mixing's leaky ReLU is not smooth, the code is not confined to the unit cube, and InfoNCE stands in for the theorem's objective.
#
# ```bash
# blockid run numerical --set process=causal --seed 3
# blockid sweep content-style/section-5.1 --profile paper --dry-run
# ```
#
# ## The gap in dependent style
#
# Why do our style scores exceed the published ones when the latents are dependent? We follow the paper's appendix, but the authors' released code departs from it, and `laptop` departs from both. Three departures of each kind are suspects.
#
# | Row | What changes | `--set` |
# |:--|:--|:--|
# | shared covariance | The content gets the style's covariance, $\Sigma_c = \Sigma_s$, as in the code since January 2022. | `covariances=shared` |
# | redrawn covariances | Every batch has new covariances, $\mu$ and $B$, as in the code until then. So have the five batches that fit the probe and the ten that score it. | `covariances=redrawn` |
# | separate negatives | The negatives are a third batch, as in the code, and not the other pairs' second views. | `negatives=separate` |
# | no whitening | The encoder reads the observations as they are. | `whiten=false` |
# | Adam | Adam replaces Muon, with the same learning rate and schedule. | `optimiser=adam` |
# | 10× the steps | Training takes a tenth of the paper's steps, not a hundredth. | `steps=30000` |
#
# The last row, "released code", makes four choices of the corrected code together: a shared covariance, separate negatives, no whitening and Adam. It keeps our small encoder, batch, steps and schedule.
#
# The baseline is the `laptop` runs of the section 5.1 table, and each row reruns their three seeds. A seed keeps its mixing and initial weights, and its covariances unless the row changes them. We measure the gap as the distance from the published style scores, summed over both processes. A suspect *explains* it if less than half is left in every seed.

# %% mystnb={"image": {"alt": "Two dot plots of the style score, for statistical and for causal dependence. Each has a line for the baseline and for each suspect, a mark for each seed, and a vertical band at the published score. The baseline lies to the right of the band."}, "figure": {"caption": "The style score under each suspect. One that explained the gap would move its marks from the baseline's place to the band. Reduced runs.", "name": "fig-numerical-suspects"}}
suspects = chapter.load(gap.NAME)
chapter.figure(show.suspects(suspects), records=[suspects])

# %%
chapter.frame(gap.shares_left(chapter.load), [suspects])

# %% tags=["remove-cell"]
ceilings = cell_values(controls, "causal", "style_from_content")
released = cell_values(suspects, "released code", "style@statistical")
worst_axes = [cell_values(suspects, "released code", f"worst@{p}").max() for p in gap.DEPENDENT]
by_run = gap.style_scores(suspects)
fall = by_run[gap.BASELINE] - by_run["10× the steps"]
longer_worst = [cell_values(suspects, "10× the steps", f"worst@{p}").max() for p in gap.DEPENDENT]
content = suspects.grid().filter(like="content@").reindex([gap.BASELINE, "no whitening", "Adam"])
aids = (content - content.iloc[0]).abs()
redrawn_content = cell_values(suspects, "redrawn covariances", "content@causal").max()
chapter.glue(
    aids=aids.max().max(),
    redrawn_content=redrawn_content,
    least_fall=fall.min(),
    most_fall=fall.max(),
    longer=chapter.sentence(
        "So length matters for some draws of the covariances, and hardly at all for others. Every "
        "long run still misses a direction of the content.",
        fall.min() < 0.02 and fall.max() > 0.1 and np.max(longer_worst) < 0.25,
    ),
    most_redrawn=by_run["redrawn covariances"].max(),
    redrawn=chapter.sentence(
        "Redrawing overshoots: it takes every style score far below the published ones, and in "
        "the causal process it also loses much of the content.",
        by_run["redrawn covariances"].max() < gap.published_style()["mean"].min() - 0.2
        and redrawn_content < 0.8,
    ),
    gap_verdicts=gap.verdicts(chapter.load),
    least_released=released.min(),
    most_released=released.max(),
    released_leak=chapter.sentence(
        "In every seed style still leaks and a direction of the content is still lost, so "
        "neither failure needs our whitening or Muon.",
        released.min() > 0.25 and np.max(worst_axes) < 0.5,
    ),
    least_ceiling=ceilings.min(),
    most_ceiling=ceilings.max(),
)

# %% [markdown]
# {glue:text}`gap_verdicts`
#
# Ten times the steps lower the style score by between {glue:text}`least_fall:.2f` and {glue:text}`most_fall:.2f`, depending on the seed and the process. {glue:text}`longer`
#
# With the released code's choices, the seeds of `statistical` score between {glue:text}`least_released:.2f` and {glue:text}`most_released:.2f` for style. {glue:text}`released_leak` These runs are as short as the baseline's, so they do not say what the authors' code gives at its full length.
#
# {glue:text}`redrawn` Style then scores at most {glue:text}`most_redrawn:.2f`, and that content at most {glue:text}`redrawn_content:.2f`. Over many batches, redrawing leaves no two latents correlated, although they stay dependent. With such scores, it is unlikely to lie behind the published table. The authors [corrected it](https://github.com/ysharma1126/ssl_identifiability/issues/1) when a reader pointed it out, and said that they would update the paper's results.
#
# Other differences are not tested here. The paper's encoder and batch are larger than ours. And its seeds drew other covariances, which matter: the ceiling of `causal` alone runs from {glue:text}`least_ceiling:.2f` to {glue:text}`most_ceiling:.2f` over our three.
#
# The whole table adds the content scores, since a style score can also move because training failed. Removing our whitening, or Muon, moves their means by at most {glue:text}`aids:.2f`.

# %% tags=["hide-output"]
chapter.table("content-style/dependent-style")

# %% [markdown]
# ## Exercises
#
# ```{exercise} A style that never changes
# :label: ex-numerical-frozen
#
# In the two-dimensional case, set `change_probability=0` and give the code two coordinates. Will the style score stay at zero?
# ```
#
# ```{solution-start} ex-numerical-frozen
# :class: dropdown
# ```
#
# No. The two views are now identical, so by definition both latents are content, and the loss has no reason to prefer one to the other. A factor that the pairs never change is not discarded, whatever we choose to call it. The scores need not reach one, though. With identical views, even a folded code wins the quiz once it is stretched far enough, as the next exercise shows.

# %%
changes = {"seed": chapter.seed, "change_probability": 0, "output_size": 2}
frozen = EXPERIMENT.run(plane_config(chapter.profile, **changes), chapter.device, chapter.recompute)
chapter.frame(reading.scores({"style changes": small, "style is frozen": frozen}), [small, frozen])

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Why the code keeps growing
# :label: ex-numerical-scale
#
# Take a code that equals the content exactly, so that partners coincide, and multiply it by $\lambda$. What happens to {eq}`eq-numerical-info-nce` as $\lambda$ grows? What happens if the code contains a little style?
# ```
#
# ```{solution-start} ex-numerical-scale
# :class: dropdown
# ```
#
# With partners at distance zero, stretching only moves the negatives away, so the loss falls towards zero and has no minimiser. For an unbounded code, scale and temperature are the same thing. With some style in the code, stretching also pulls partners apart, and the loss turns upwards again. To go lower, the encoder has to remove that style.

# %%
c, s, s_tilde = torch.randn(3, 512, 2, generator=torch.Generator().manual_seed(chapter.seed))
losses = {
    f"λ = {scale}": {
        f"c + {leak} s": info_nce(scale * (c + leak * s), scale * (c + leak * s_tilde), 1).item()
        for leak in (0, 0.02, 0.1)
    }
    for scale in (1, 3, 10, 30, 100)
}
chapter.frame(pd.DataFrame(losses))

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - From pairs alone, InfoNCE learns a code that explains nearly all of the content's variance, in all four processes.
# - With independent latents the code holds all of the content and nothing else, so it block-identifies the content.
# - With causal dependence, most of the style score is what the content itself predicts.
# - With statistical dependence, style exceeds its ceiling and at least one thin direction of content is lost, although the code has exactly the size of the content. {doc}`output_size` finds out why.
