# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Output size and dependence
#
# **What if the code has the wrong size, and why does style leak even when it has the right one?** {glue:text}`answer` For the leak at the right size, appendix C.1 of {cite:t}`vonkugelgen2021` blames dependent content, which is said to leave the code spare room. {glue:text}`causes` Dependent content alone gives a mean style score of {glue:text}`content_only:.2f`. Dependent *style* alone, with no room to spare, gives {glue:text}`style_only:.2f`, because some combination of style coordinates then hardly changes between the views.
#
# Read {doc}`numerical` first; the last part uses generalised eigenvectors. The notebook trains two tiny encoders in a few seconds, and reads the rest from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
output_size = 2  # size of the live run's code, for content of size 1
temperature = 1.0  # its temperature τ
change_probability = 1.0  # the chance that its style changes between the views
steps = None  # steps of the live run; None keeps the chapter's own choice

# %%
import numpy as np
import pandas as pd

from blockid.experiments.assessment import assess
from blockid.papers.content_style.experiments.numerical import EXPERIMENT, reading
from blockid.papers.content_style.experiments.numerical.claims import APPENDIX_C1, CAUSES
from blockid.papers.content_style.experiments.numerical.live import plane_config
from blockid.papers.content_style.experiments.numerical.tables import study_config
from blockid.papers.content_style.figures import output_size as show
from blockid.papers.content_style.names import NUMERICAL_SETTINGS
from blockid.report import notebook
from blockid.report.claims import claims_frame
from blockid.report.panels import cell_values
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())
config = plane_config(
    chapter.profile,
    seed=chapter.seed,
    output_size=output_size,
    temperature=temperature,
    change_probability=change_probability,
    steps=steps,
)

# %% [markdown]
# ## One coordinate too many
#
# Return to the plane with one content and one style coordinate, but let the code have two. The loss rewards a code for spreading out. Content can fill only a curve, so the one way to spread further is to use style, at some cost in {term}`alignment`.

# %% mystnb={"image": {"alt": "The two-dimensional code drawn twice. It forms a long, thin ribbon. Content changes along the ribbon, and style changes across it."}, "figure": {"caption": "With a spare coordinate the code becomes a ribbon: content runs along it and style across it. Note the very different scales of the two axes. A short run.", "name": "fig-output-size-ribbon"}}
live = EXPERIMENT.run(config, chapter.device, chapter.recompute)
chapter.figure(show.spare_coordinate(live), records=[live])

# %%
chapter.frame(reading.scores({f"code of size {config.output_size}": live}), [live], digits=3)

# %% tags=["remove-input"]
ribbon = min(live.scores.get(name, 0) for name in ("content", "style", "code_from_content"))
chapter.guard({"The ribbon holds content and style, but is nearly all content.": ribbon > 0.7})

# %% [markdown]
# The ribbon stays narrow, since its width is what partners disagree by. But a probe can read a narrow direction as easily as a wide one, so style is there for anyone who looks. The {term}`reverse regression`, which counts variance, barely notices. **A small leak in variance can be a large leak in information.**
#
# ## Every size from 1 to 10
#
# This is the experiment of the paper's Figure 10, as its text describes it, with five content and five style coordinates. The range of sizes is our choice. We add two references: the {term}`ceiling` for style, and, dotted, the best content score that any linear code of that size could reach.

# %% mystnb={"image": {"alt": "Four line plots of score against code size. For independent latents, content rises in a straight line to one at size five, and style stays at zero until then and rises after. With dependence, content is near one by size three, and style starts to rise before size five."}, "figure": {"caption": "Content comes first and style fills what is left. With dependence, style exceeds its ceiling before the code reaches the content's size, where the shading starts. Brief runs, of two seeds at the laptop profile.", "name": "fig-output-size-figure-10"}}
sizes = chapter.load("content-style/figure-10")
chapter.figure(show.by_size(sizes), records=[sizes])

# %% tags=["remove-cell"]
sources = chapter.load("content-style/leakage-sources")
thin = chapter.load("content-style/thin-content")
spare, steady = (assess(claim, chapter.load) for claim in CAUSES)
chapter.glue(
    answer=chapter.sentence(
        "A code that is too small keeps part of the content, and one that is too large fills up "
        "with style.",
        0.1 < sizes.mean("some-change", "content@1") < 0.75
        and sizes.mean("some-change", "style@10") > 0.75,
    ),
    causes=chapter.sentence(
        "Our seeds disagree on that cause, and all show a second.",
        spare.reason == "the seeds disagree" and steady.status == "holds",
    ),
    spare_rises=", ".join(f"{value:.2f}" for value in spare.values),
    independent_1=sizes.mean("some-change", "content@1"),
    independent_10=sizes.mean("some-change", "style@10"),
    dependent_1=sizes.mean("statistical", "content@1"),
    dependent_3=sizes.mean("statistical", "content@3"),
    dependent_style_3=abs(sizes.mean("statistical", "style@3")),
    dependent_style_5=sizes.mean("statistical", "style@5"),
    thin_tenth=abs(thin.mean("0.1", "thin_content")),
    thin_style=thin.mean("0.1", "style"),
    content_only=sources.mean("content only", "style"),
    style_only=sources.mean("style only", "style"),
    style_only_content=sources.mean("style only", "content"),
    loud=abs(sources.mean("neither, loud style", "style")),
    both=sources.mean("both", "style"),
    both_first=next((o.value for o in sources.observations if o[:3] == ("both", "style", 0)), None),
    both_content=sources.mean("both", "content"),
    both_worst=abs(sources.mean("both", "worst_content_axis")),
    longer=sources.mean("both, 4× the steps", "style"),
)

# %% tags=["remove-input"]
fifths = [abs(sizes.mean("some-change", f"content@{k}") - k / 5) for k in range(1, 6)]
chapter.guard(
    {
        "With independent latents, each coordinate buys a fifth of the content.": (
            max(fifths) < 0.1
        ),
        "With dependence, three coordinates give most of the content, and five leak style.": (
            sizes.mean("statistical", "content@3") > 0.9
            and sizes.mean("statistical", "style@5") > 0.25
        ),
        "A thin content coordinate is traded for about one dimension of style.": (
            cell_values(thin, "0.1", "thin_content").max() < 0.1
            and all(0.1 < style < 0.25 for style in cell_values(thin, "0.1", "style"))
        ),
        "Dependent style pushes content out, and loud style does not leak.": (
            sources.mean("style only", "content") < 0.9
            and sources.mean("neither, loud style", "style") < 0.05
        ),
        "On average each cause costs about one dimension of content.": all(
            0.5
            < pd.Series(map(reading.lost_dimensions, reading.finished(sources, row))).mean()
            < 1.5
            for row in ("content only", "style only")
        ),
        "With both causes, a high content score hides a missing dimension.": (
            sources.mean("both", "content") > 0.95
            and sources.mean("both", "worst_content_axis") < 0.25
        ),
        "Four times the steps leave the leak open.": (
            sources.mean("both, 4× the steps", "style") > 0.25
        ),
    }
)

# %% [markdown]
# With independent latents, each coordinate of the code buys a fifth of the content: one coordinate scores {glue:text}`independent_1:.2f`. Past size five it buys style instead, up to {glue:text}`independent_10:.2f` at size ten. The correct size is thus no technicality of {prf:ref}`Theorem 4.4 <maximum-entropy-theorem-4-4>`. It is what keeps style out.
#
# With statistical dependence, one coordinate already scores {glue:text}`dependent_1:.2f`, and three score {glue:text}`dependent_3:.2f`. The paper's text gives about 0.4 and close to one, against 0.2 for one coordinate without dependence. The dotted line shows that there is no mystery in this: correlated coordinates are well summarised by a few principal components. At size three the style score is within {glue:text}`dependent_style_3:.3f` of zero, but at size five it is {glue:text}`dependent_style_5:.2f`.

# %% tags=["hide-output"]
chapter.table("content-style/figure-10")

# %% [markdown]
# ## The paper's explanation, put to a test
#
# Appendix C.1 argues as follows. Dependence lowers the *effective* dimension of the content. A code of size five is then too large in effect, and its spare capacity goes to style.
#
# This cannot be a statement about the optimum of Theorem 4.4. Dependent Gaussian content is an invertible linear image of independent content, so both have the same best codes. It is a statement about what training finds. And Figure 10 cannot confirm it, because the `statistical` process changes three covariances at once. We change one thing at a time.
#
# ### Is thin content enough?
#
# Keep all latents independent, and shrink one content coordinate. That lowers the effective dimension and does nothing else. If the explanation is right, the code should take up style.

# %% mystnb={"image": {"alt": "Scores against the thin coordinate's standard deviation. From one tenth downwards, the thin coordinate's score is zero and the style score is a little under one fifth, while the other content stays at one."}, "figure": {"caption": "Once a content coordinate is thin, the code trades it for about one dimension of style. Brief runs, of three seeds at the laptop profile.", "name": "fig-output-size-thin"}}
chapter.figure(show.thin_content(thin), records=[thin])

# %% [markdown]
# It does: at a tenth of the coordinate's size, style scores {glue:text}`thin_style:.2f`. But the paper speaks of style *in addition to* content, and here it comes in its place. The thin coordinate's mean score is within {glue:text}`thin_tenth:.3f` of zero.
#
# ### Is it the whole story?
#
# Now give the `statistical` process its random covariance in the content only, in the style and its change only, or in both. If spare capacity is a cause, "content only" should leak. The paper does not say that it is the only one, and "style only" looks for another. A Wishart covariance is also five times larger on average than the identity, so the row "loud style" has independent style of that size.

# %%
chapter.table("content-style/leakage-sources")

# %% [markdown]
# Seed by seed, dependent content raises the style score by {glue:text}`spare_rises`. Dependent style alone gives {glue:text}`style_only:.2f`, although the content then has five full dimensions and there is no room to spare. Style *pushes content out*, and the content score drops to {glue:text}`style_only_content:.2f`. Mere size is not the reason: loud style scores within {glue:text}`loud:.3f` of zero.
#
# Do not rank the two causes by these scores. On average each costs the code about one dimension of content, as the next figure shows. But one leaked dimension explains about a fifth of an independent style, and far more of a correlated one. That, too, is part of why the score with both causes is as high as {glue:text}`both:.2f`.
#
# The last column scores the content along each of its principal axes and reports the worst. It holds a warning of its own. In the row "both", content scores {glue:text}`both_content:.2f`, which looks like success. Yet along the worst axis, the score is within {glue:text}`both_worst:.2f` of zero. At least one whole dimension is missing, and the average over correlated coordinates hides it.

# %% mystnb={"image": {"alt": "Left: scores of the content's principal axes against their spread. Wide axes score near one, and the thinnest score near zero. Right: the style score rises with the number of content dimensions that a run has lost."}, "figure": {"caption": "Style enters where content is lost, and thin axes are the first to go. Each mark on the right is one run; on the left, one of its five axes.", "name": "fig-output-size-axes"}}
chapter.figure(show.principal_axes(sources), records=[sources])

# %% [markdown]
# ### Which style leaks?
#
# The loss does not know content from style. It looks for features that vary much between pairs and little within one. For a combination $v^\top s$ of style coordinates, call the ratio of the two its *steadiness*,
#
# $$
# \rho(v) = \frac{\operatorname{Var}(v^\top s)}{\E\,(v^\top \tilde s - v^\top s)^2} = \frac{v^\top \Sigma_s v}{v^\top \Delta\, v}, \qquad \Delta = p^2 \Sigma + p(1 - p) \operatorname{diag} \Sigma,
# $$ (eq-output-size-steadiness)
#
# where $p$ is the chance that a coordinate changes, and $\Sigma$ is the covariance of the change in {eq}`eq-numerical-process`. Content has infinite steadiness. With identity covariances, every direction of style has $\rho = 1/p$. But when $\Sigma_s$ and $\Sigma$ are separate random draws, some direction is large under the first and small under the second. The steadiest is the leading generalised eigenvector of $(\Sigma_s, \Delta)$, and in our seeds its steadiness lies between {glue:text}`least_steadiness:.0f` and {glue:text}`most_steadiness:.0f`. It is nearly content.
#
# This gives a prediction with no free parameter. If the code of a "style only" run holds exactly that direction, each style coordinate should score its squared correlation with it. As a rival, take the direction in which style is simply widest.

# %% mystnb={"image": {"alt": "Two scatter plots of measured against predicted score for each style coordinate. For the steadiest direction the points lie on the diagonal. For the widest direction several are far from it."}, "figure": {"caption": "The style that leaks is the combination that changes least. The predictions use only the covariances, and nothing is fitted.", "name": "fig-output-size-steadiest"}}
directions = reading.style_directions(reading.finished(sources, "style only"))
chapter.figure(show.predictions(directions), records=[sources])

# %% tags=["remove-cell"]
errors = directions[["steadiest", "widest"]].sub(directions["measured"], axis=0).abs().mean()
chapter.glue(
    least_steadiness=directions["steadiness"].min(),
    most_steadiness=directions["steadiness"].max(),
    steadiest_error=errors["steadiest"],
    widest_error=errors["widest"],
)

# %% tags=["remove-input"]
predicts = errors["steadiest"] < min(0.1, errors["widest"] / 2)
chapter.guard({"The style that leaks is the combination that changes least.": predicts})

# %% [markdown]
# The steadiest direction predicts the scores with a mean error of {glue:text}`steadiest_error:.2f`, and the widest with {glue:text}`widest_error:.2f`.
#
# Why would an encoder keep a direction that is only nearly content, when true content is on offer? Our reading is that it has little reason to change. Four exact coordinates and a steady fifth already win almost every quiz among a finite batch, so the loss is close to zero, and so is its gradient. For seed 0 of "both", training four times as long takes the style score only from {glue:text}`both_first:.2f` to {glue:text}`longer:.2f`. We have not run this test at the paper's 300,000 steps and 6,144 pairs, where the two causes may weigh differently.
#
# ## The appendix's claims
#
# We turn each claim into a test on the cells of a table. The paper prints no table for Figure 10, so most of the tests can be put only to our cells.

# %%
chapter.frame(claims_frame(APPENDIX_C1, chapter.load))

# %% [markdown]
# ## What `laptop` changes
#
# This chapter needs many runs, so each is briefer than those of {doc}`numerical`. With independent latents that costs little. With dependent ones, shorter training can leak more, so compare the rows here with each other, and not with the paper's cells.

# %%
chapter.frame(profile_changes(EXPERIMENT, NUMERICAL_SETTINGS, configure=study_config))

# %% [markdown]
# ## Exercises
#
# ```{exercise} A rare change
# :label: ex-output-size-rare
#
# In the plane, with a code of size one, let the style change in only one pair in a thousand. {prf:ref}`Condition (iii) <invariance-conditions>` of the theory still holds. What is the steadiness of the style, and will a short run discard it?
# ```
#
# ```{solution-start} ex-output-size-rare
# :class: dropdown
# ```
#
# By {eq}`eq-output-size-steadiness` it is $1/p = 1000$. Most batches contain no changed pair at all, and in those, style is as good as content. The rare changed pair is penalised by its *squared* distance, though, which grows as the code stretches. So the outcome is a contest, and depends on the seed and the length of training. The theorem describes the optimum, and says nothing of how quickly it is found.

# %%
rare = plane_config(chapter.profile, seed=chapter.seed, change_probability=0.001)
rare = EXPERIMENT.run(rare, chapter.device, chapter.recompute)
chapter.frame(reading.scores({"one change in 1,000": rare}), [rare], digits=3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} The dotted line
# :label: ex-output-size-linear
#
# Five content coordinates have pairwise correlation $r \ge 0$. What is the best content score of a linear code of size $k$? How large must $r$ be for three coordinates to score 0.95?
# ```
#
# ```{solution-start} ex-output-size-linear
# :class: dropdown
# ```
#
# The score is the share of the correlation matrix's trace in its $k$ largest eigenvalues. The eigenvalues are $1 + 4r$, once, and $1 - r$, four times. So the score is $1 - (5 - k)(1 - r)/5$, and three coordinates reach 0.95 at $r = 7/8$, while two whole dimensions are missing.

# %%
r = 7 / 8
eigenvalues = np.linalg.eigvalsh(r + (1 - r) * np.eye(5))[::-1]
print(eigenvalues.cumsum().round(3) / 5)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - A code smaller than the content keeps part of it. A larger one adds style.
# - Thin directions of the content let style in, as the paper says. In our runs they are also dropped, which it does not say.
# - Style also leaks with no capacity to spare, for a reason that the paper does not name: a combination of style coordinates that barely changes, and so passes for content.
# - A content score near one does not show that all of the content is kept, if its coordinates are correlated. Score the principal axes too.
#
# Still open: how to choose the size without knowing the content, and whether the leak ever closes with longer training and larger batches. {doc}`causal3dident` moves from Gaussians to images.
