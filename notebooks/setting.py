# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The setting: content, style and views
#
# **What would it mean for a representation to keep what matters and drop the rest?** Show a learner two views of one thing, and call whatever they always share the {term}`content` and whatever may differ the {term}`style`. The representation succeeds if it is an invertible function of the content alone. {cite:t}`vonkugelgen2021` call this {term}`block-identifiability`. It asks for *all* of the content and *only* the content, and each half needs its own test.
#
# You need random variables, covariance and the $R^2$ of a regression. Nothing is trained in this chapter, and it runs in seconds.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the pictures
device = "auto"  # every chapter takes this; nothing here leaves the CPU
recompute = False  # every chapter takes this; nothing here reads a record
slope = 2.0  # how strongly content causes style, in the example of the ceiling

# %%
from blockid.papers.content_style.figures import setting as draw
from blockid.papers.content_style.theory import setting
from blockid.report import notebook
from blockid.report.widgets import Slider, chooser

chapter = notebook.start(globals())

# %% [markdown]
# ## Two views of one thing
#
# Each column below is a pair. Nobody has told you which properties matter, yet a few pairs are enough to see that shape and size survive from one {term}`view` to the other, while colour and angle do not.

# %% mystnb={"image": {"alt": "Seven pairs of polygons. Within a pair the number of corners and the size are equal, and the colour and angle differ."}, "figure": {"caption": "The pairing alone tells content (shape and size) from style (colour and angle).", "name": "fig-setting-polygons"}}
chapter.figure(draw.polygons(chapter.seed))

# %% [markdown]
# Nothing about colour makes it style. Had the pairs kept their colour and changed their shape, the roles would be reversed. The split belongs to the way that pairs are made, which in practice means to the choice of {term}`augmentation`.
#
# ## The generative model
#
# A hidden {term}`latent` $z = (c, s)$ has $n_c$ content coordinates and $n_s$ style coordinates. A smooth, invertible {term}`mixing` $f$ turns it into an observation. The second view copies the content and changes the style:
#
# $$
# x = f(c, s), \qquad \tilde x = f(c, \tilde s).
# $$ (eq-setting-views)
#
# To make $\tilde s$, choose a random subset $A$ of the style coordinates, redraw those given their old values, and copy the others. A coordinate need not change in every pair. It is style as long as it changes in some.

# %% mystnb={"image": {"alt": "A graph. Content points to both views and, by a dashed arrow, to style. Style points to the first view and to changed style, which points to the second view. An encoder maps each view to a code."}, "figure": {"caption": "Only the two shaded views are observed. Content reaches both of them unchanged.", "name": "fig-setting-graph"}}
chapter.figure(draw.graph())

# %% [markdown]
# With one coordinate of each kind we can draw everything. Among the latents, a pair is a vertical step. The mixing bends the vertical lines, so that no direction of the observations is free of style. But it cannot make two lines cross, and the two views of a pair stay on the same one.

# %% mystnb={"image": {"alt": "Left: a Gaussian cloud of latents with vertical lines of constant content, and pairs joined vertically. Right: the same cloud after mixing, where the lines are bent and each pair still lies along one of them."}, "figure": {"caption": "Pairs trace out the curves of constant content. To learn the content is to give each curve a label of its own.", "name": "fig-setting-pairs"}}
sample = setting.plane_pairs(chapter.seed)
chapter.figure(draw.pairs(sample))

# %% [markdown]
# ## All of the content, and only the content
#
# An encoder $g$ maps an observation to a {term}`code` $\hat c = g(x)$.
#
# ```{prf:definition} Block-identification (the paper's Definition 4.1)
# :label: def-setting-block-identification
#
# The encoder $g$ *block-identifies* the content if there is an invertible function $a$ such that $g(f(c, s)) = a(c)$ for all $c$ and $s$. The paper asks for an invertible $a : \R^{n_c} \to \R^{n_c}$. Its codes need not fill that space, so we read "invertible" as one-to-one.
# ```
#
# That the code is a function of $c$ says *only content*. That the function is invertible says *all content*. Here are four candidates, each written in terms of the latents that it ends up depending on.

# %% mystnb={"image": {"alt": "Four scatter plots of code against content. Tanh of c is a rising curve, the absolute value is a V, c plus half s is a thick diagonal band, and s is a shapeless cloud."}, "figure": {"caption": "Only the first code block-identifies the content. The second confuses $c$ with $-c$, the third lets style in, and the fourth holds nothing but style.", "name": "fig-setting-candidates"}}
chapter.figure(draw.candidates(sample))

# %% [markdown]
# In more dimensions we cannot look, so we fit a flexible regression, a {term}`probe`, and read its $R^2$ on samples that it has not seen: one is perfect, and zero or less is no better than guessing the mean. Predicting the content from the code tests "all". Predicting the code from the content, the {term}`reverse regression`, tests "only". The last column is the {term}`alignment` $\E\|g(x) - g(\tilde x)\|^2$, the one quantity here that needs no access to the latents.

# %% tags=["hide-input"]
scores = setting.both_directions(sample)
chapter.frame(scores)
chapter.glue(
    folded_all=scores.loc["|c|", "content from code"],
    folded_only=scores.loc["|c|", "code from content"],
)
assert scores.loc["|c|", "alignment"] == 0 and scores.loc["|c|", "content from code"] < 0.1

# %% [markdown]
# The code $|c|$ is perfectly aligned, and the content explains it with $R^2 =$ {glue:text}`folded_only:.2f`, yet it predicts the content with $R^2 =$ {glue:text}`folded_all:.2f`. So agreement between views is not enough: a constant code would agree too. A learning rule needs a second force that stops the code from folding. Contrastive learning supplies one: it pushes each code away from those of unrelated observations, the {term}`negatives <negative>`.
#
# ## A block, not its coordinates
#
# The definition allows *any* invertible $a$. With several content coordinates, the code may stir them together as much as it likes, so block-identification is weaker than *disentanglement*, which asks for each latent in a coordinate of its own. It has to be: the pairs treat all content coordinates alike, and contain nothing that could tell them apart.

# %%
chooser(
    lambda strength: draw.swirled(chapter.seed, strength),
    Slider("Swirl", [0, 2, 4, 6] if chapter.profile != "smoke" else [4], start=4),
    alt="A square of content, the same points after a swirl, and bars in which the kernel probe stays near one while the linear probe falls as the swirl grows.",
    caption="Every one of these codes block-identifies the content. Only a nonlinear probe can tell.",
)

# %% [markdown]
# ## Dependence is allowed
#
# Many {term}`identifiability` results need independent latents. This setting does not: coordinates may depend on each other within a block, and style may depend on content, as the background of a photograph depends on its subject. The paper's numerical experiment uses four ways of drawing Gaussian latents, which give up independence step by step.
#
# | Process | Chance that a style coordinate changes | Dependence within blocks | Style caused by content |
# |---|---|---|---|
# | `all-change` | 1 | no | no |
# | `some-change` | 0.75 | no | no |
# | `statistical` | 0.75 | yes | no |
# | `causal` | 0.75 | yes | yes |

# %% mystnb={"image": {"alt": "Four correlation matrices: two are diagonal, the third has two dense blocks, and the fourth is dense throughout. Below each, the changes in ten pairs: content columns are always grey, and style columns are always coloured in the first process and mostly coloured in the others."}, "figure": {"caption": "One draw of each process. Grey cells did not change between the views: the content never does, whatever it is correlated with.", "name": "fig-setting-processes"}}
chapter.figure(draw.dependence(chapter.seed))

# %% [markdown]
# The last process sets a trap. If content causes style, then a perfect code predicts style, simply because the content does. A style score above zero is therefore no evidence of failure. The fair comparison is with what the true content predicts, which we call the {term}`ceiling`. Only a score above the ceiling is evidence of {term}`leakage`. Here style is `slope` times content plus noise, and the code $\tanh(c)$ holds no style at all.

# %%
c, noise = sample.z.T
style_score = setting.held_out_r2(c.tanh(), slope * c + noise)
print(f"style predicted from a perfect code: R² = {style_score:.2f}")

# %% [markdown]
# ## Exercises
#
# ```{exercise} A code that passes the usual test
# :label: ex-setting-everything
#
# The code $(c, s)$ keeps everything. Predict its row in the table of scores, then check. Which of them would a reader miss who only predicted content from the code?
# ```
#
# ```{solution-start} ex-setting-everything
# :class: dropdown
# ```
#
# The content is predicted perfectly, so the test of "all" is passed. But the content explains only one of the code's two coordinates, so the reverse score is about one half, and style is predicted perfectly too.

# %%
import torch

chapter.frame(setting.both_directions(sample, {"(c, s)": lambda c, s: torch.stack([c, s], 1)}))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} The ceiling in closed form
# :label: ex-setting-ceiling
#
# Let $s = bc + \varepsilon$, with $c$ and $\varepsilon$ independent and standard normal. What is the highest $R^2$ with which a code that block-identifies the content can predict $s$? Check your formula against the score above, where $b$ is `slope`.
# ```
#
# ```{solution-start} ex-setting-ceiling
# :class: dropdown
# ```
#
# The code carries exactly the information in $c$, so the best prediction is $\E[s \mid c] = bc$. It explains a variance of $b^2$ out of $b^2 + 1$, which is four fifths at $b = 2$, although the code contains no style at all.

# %%
ceiling = slope**2 / (slope**2 + 1)
print(f"ceiling {ceiling:.2f}, measured {style_score:.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - Content is what the views always share. The pairing defines it.
# - A code block-identifies the content if it is an invertible function of the content alone. Test both directions, with a nonlinear probe.
# - Alignment alone allows a code to fold or collapse.
# - When style depends on content, compare a style score with its ceiling, not with zero.
#
# Does any learning rule reach such a code? {doc}`invariance` begins the proof that one does. To see it happen first, go to {doc}`numerical`.
