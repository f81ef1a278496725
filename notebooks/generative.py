# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Invertible encoders: Theorems 4.2 and 4.3
#
# **What makes an invariant code keep *all* of the content?** Invariance alone does not, since a constant is invariant. The first two theorems of {cite:t}`vonkugelgen2021` answer with invertibility. An encoder that is a bijection of the whole latent space cannot lose anything, and a short topological argument shows that it cannot hide content in its style block either. We prove both theorems, and then run two experiments that the paper does not.
#
# Read {doc}`invariance` first. The notebook trains a few small invertible networks, or {term}`flows <flow>`, in about half a minute on one core.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks, the pictures and any live run
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
objective = "pair_likelihood"  # or alignment, alignment_only, single_view, non_invertible
steps = None  # training steps of the live run; None keeps the chapter's own choice
encoder = None  # your own encoder, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
from blockid.papers.content_style.experiments import flows
from blockid.papers.content_style.figures import generative as draw
from blockid.papers.content_style.toy.findings import identifying_seeds
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.report.panels import cell_values, drawn_runs

chapter = notebook.start(globals())

# %% [markdown]
# ## Content cannot hide in the style block
#
# In this chapter the encoder $g$ returns a whole latent $(\hat c, \hat s)$, and {term}`block-identification <block-identifiability>` concerns its *content code* $\hat c = g(x)_{1:n_c}$. Put $h = g \circ f$. If $\hat c$ is invariant, {prf:ref}`invariance-lemma` gives $h$ a triangular form,
#
# $$h(c, s) = \big(a(c),\; b(c, s)\big).$$
#
# It is tempting to say that $a$ is invertible because $h$ is. That needs an argument, because $h$ could tell two contents apart through $b$ alone. Call the set $\{c\} \times \mathcal S$ the *fibre* of $c$. The map $h$ sends it into the fibre of $a(c)$, and the question is whether two fibres can share one.

# %% mystnb={"image": {"alt": "Three plots of vertical lines with one solid blue and one dashed orange. In the first two they are side by side at full height. In the third they are short and lie one above the other."}, "figure": {"caption": "Left: the fibres of two contents. Middle: under a bijection of the whole space, each fills a line of constant code and leaves no room for another. Right: the helix, defined below, is injective but not onto; it stacks both fibres on one line, with a gap between them.", "name": "fig-generative-fibres"}}
chapter.figure(draw.fibres())

# %% [markdown]
# ```{prf:lemma} Block lemma
# :label: generative-block-lemma
#
# Let $\mathcal Z = \mathcal C \times \mathcal S$ be open and connected. If $h(c, s) = (a(c), b(c, s))$ is a continuous bijection from $\mathcal Z$ to $\mathcal Z$, then $a$ is a bijection from $\mathcal C$ to $\mathcal C$. If $h$ is a diffeomorphism, so is $a$.
# ```
#
# ```{prf:proof}
# Every code $\hat c$ is the first part of some value of $h$, so $a$ is onto. To see that it is injective, fix $\hat c$. For each content $c$ with $a(c) = \hat c$, let $B_c = b(c, \mathcal S)$ be the part of the target fibre that it occupies.
#
# 1. **The sets $B_c$ are disjoint,** because $h$ is injective.
# 2. **They cover $\mathcal S$,** because $h$ is onto.
# 3. **Each is open.** The map $b(c, \cdot)$ is a continuous injection from an open subset of $\R^{n_s}$ into $\R^{n_s}$. Brouwer's theorem on invariance of domain says that such a map has an open image.
#
# A connected set cannot be split into two or more disjoint open pieces, and $\mathcal S$ is connected. So exactly one content has the code $\hat c$.
#
# If $h$ is a diffeomorphism, its Jacobian is invertible and block triangular:
#
# $$Dh = \begin{pmatrix} Da & 0 \\ D_c b & D_s b \end{pmatrix}.$$
#
# Hence $\det Da \cdot \det D_s b \ne 0$, so $Da$ is invertible, and the inverse function theorem makes $a^{-1}$ smooth. In this case $D_s b$ is invertible too, so the same theorem gives point 3 without Brouwer. ∎
# ```
#
# The paper asserts this conclusion in one sentence, at the end of its proof of Theorem 4.2 (see the {ref}`errata <errata-gaps>`). With the two lemmas in hand, each theorem only has to show that its code is invariant.
#
# ## Theorem 4.2: match the law of pairs
#
# ```{prf:theorem} A generative model identifies content (the paper's Theorem 4.2)
# :label: generative-theorem-4-2
#
# Let the data follow {prf:ref}`invariance-model` and satisfy {prf:ref}`conditions (i) to (iii) <invariance-conditions>`. Let a model of the same form, on the same latent space and with mixing $\hat f$, satisfy them too. If the model gives $(x, \tilde x)$ the same law as the data, then $g = \hat f^{-1}$ block-identifies content.
# ```
#
# ```{prf:proof}
# Consider the event that $g(x)_{1:n_c} = g(\tilde x)_{1:n_c}$. Under the model, $g$ recovers the model's own latents, whose content is copied, so the event has probability one. The two laws are equal, so it has probability one under the data as well.
#
# Thus the first $n_c$ coordinates of $h = g \circ f$ are invariant, and by {prf:ref}`invariance-lemma` they are a function $a(c)$. By (i) for both mixings, $h$ is a diffeomorphism of $\mathcal Z$, so {prf:ref}`generative-block-lemma` makes $a$ invertible. ∎
# ```
#
# The paper says that the *likelihoods* match. Pairs that share their content lie on a set of lower dimension and have no joint density, so we say that the laws match. The proof is the same.
#
# Notice how little of the match was used: only that one event has probability one. That suggests asking for the event directly.
#
# ## Theorem 4.3: align an invertible encoder
#
# ```{prf:theorem} An invertible encoder identifies content (the paper's Theorem 4.3)
# :label: generative-theorem-4-3
#
# Let the data follow {prf:ref}`invariance-model` and satisfy conditions (i) to (iii). Among smooth bijections from $\mathcal X$ onto $\mathcal Z$, let $g$ minimise
#
# $$\E\, \lVert g(x)_{1:n_c} - g(\tilde x)_{1:n_c} \rVert^2 .$$
#
# Then $g$ block-identifies content.
# ```
#
# ```{prf:proof}
# The loss is never negative, and the true unmixing $f^{-1}$ is a smooth bijection with loss zero. So a minimiser has loss zero too. A non-negative random variable with mean zero is zero with probability one, so the content code is invariant. Apply both lemmas to the smooth bijection $h = g \circ f$, as before. ∎
# ```
#
# The paper writes "invertible $g : \mathcal X \to \mathcal Z$", which is naturally read as a bijection, and so the theorem stands as printed. The word *onto* deserves to be said, because an encoder that merely loses no information is not enough.
#
# ```{prf:example} The helix
# :label: generative-helix
#
# On $\R^3$, with two content variables, let
#
# $$h(c_1, c_2, s) = \begin{pmatrix} e^{c_1} \cos c_2 \\ e^{c_1} \sin c_2 \\ c_2 + \arctan s \end{pmatrix}.$$
#
# The first two outputs ignore $s$, so the alignment loss is zero. They give $c_1$, and give $c_2$ up to a multiple of $2\pi$. The third output is within $\pi/2$ of $c_2$, which settles the multiple, and then gives $s$. So $h$ is injective, and $\det Dh = e^{2c_1} / (1 + s^2)$ is never zero.
#
# Yet the contents $(c_1, c_2)$ and $(c_1, c_2 + 2\pi)$ have the same content code. The number of turns is stored in the style block. Point 2 of the block lemma's proof is what fails: see the gap in {numref}`fig-generative-fibres`.
# ```

# %%
verify("block-determinant", "helix", "exact-alignment", seed=chapter.seed)

# %% [markdown]
# ## Training both models
#
# The theorems describe exact optima. Does gradient descent get near one? We use a {py:class}`~blockid.papers.content_style.toy.process.ToyProcess` with two content and two style variables, all independent and standard normal, and a smooth nonlinear mixing. The encoder is a {py:class}`~blockid.models.flows.CouplingFlow`, which is a diffeomorphism of $\R^4$ whatever its weights are.
#
# For **Theorem 4.2** the model's latent $\hat z = g(x)$ is standard normal, and the second view adds Gaussian noise to it. By the change of variables formula, a pair has the log-likelihood
#
# $$\begin{aligned} &\log \mathcal N(\hat z; 0, I) + \log|\det Dg(x)| \\ &+ \log \mathcal N\big(g(\tilde x); \hat z, \operatorname{diag} \sigma^2\big) \\ &+ \log|\det Dg(\tilde x)|. \end{aligned}$$
#
# The style entries of $\sigma$ are learned. The content entries should be zero, which would make the likelihood infinite, so we shrink them from 0.5 to 0.05 during training. This is an approximation to the theorem's model.
#
# For **Theorem 4.3** we minimise 100 times the alignment loss plus the negative log-likelihood of single views. The second term is our addition. It never sees a pair, and $f^{-1}$ minimises both terms at once, so every exact minimiser is still one that the theorem covers. Its job is to stop the flow from shrinking the code.
#
# A kernel {term}`probe` then predicts the true latents from the {term}`whitened <whitening>` content code. Style is independent of content here, so block-identification means a content $R^2$ near 1 and a style $R^2$ near 0. We also report the code's *spread*, its standard deviation in its widest direction before whitening. Here is one run, which you can change through the parameters above.

# %% mystnb={"image": {"alt": "Two scatter plots of the same cloud of codes. By default the upper is shaded smoothly from one side to the other, and the colours of the lower are shuffled."}, "figure": {"caption": "The content code of the live run, coloured by a true content variable (top) and by a true style variable (bottom). A code that identifies content shows a smooth gradient above and no pattern below.", "name": "fig-generative-live"}}
live = chapter.run(
    flows.EXPERIMENT,
    {"steps": 400},
    objective=objective,
    steps=steps,
    kept_rows=1000,
    encoder=encoder,
    loss=loss,
    augmentation=augmentation,
)
chapter.figure(draw.codes({flows.ROWS[objective]: live}), records=[live])

# %% tags=["remove-input"]
table = chapter.load("content-style/flows")
seeds = len(cell_values(table, flows.ROWS["alignment"], "content"))
identified = {name: identifying_seeds(table, row) for name, row in flows.ROWS.items()}
chapter.glue(
    live_content=live.scores.get("content"),
    live_style=live.scores.get("style"),
    seeds=seeds,
    pair_content=cell_values(table, flows.ROWS["pair_likelihood"], "content").min(),
    pair_style=cell_values(table, flows.ROWS["pair_likelihood"], "style").max(),
    align_content=cell_values(table, flows.ROWS["alignment"], "content").min(),
    align_style=cell_values(table, flows.ROWS["alignment"], "style").max(),
    alone_low=cell_values(table, flows.ROWS["alignment_only"], "content").min(),
    alone_high=cell_values(table, flows.ROWS["alignment_only"], "content").max(),
    alone_spread=table.mean(flows.ROWS["alignment_only"], "spread"),
    single_content=table.mean(flows.ROWS["single_view"], "content"),
    single_style=table.mean(flows.ROWS["single_view"], "style"),
    collapsed_spread=table.mean(flows.ROWS["non_invertible"], "spread"),
    collapsed_content=table.mean(flows.ROWS["non_invertible"], "content"),
    alone_seeds=identified["alignment_only"],
    collapsed_seeds=identified["non_invertible"],
)
spreads = {name: table.mean(row, "spread") for name, row in flows.ROWS.items()}
chapter.guard(
    {
        "Both theorems' objectives keep content and drop style in every seed.": (
            identified["pair_likelihood"] == identified["alignment"] == seeds > 1
        ),
        "Neither control does both.": (
            identified["single_view"] == identified["non_invertible"] == 0 < seeds
        ),
        "Alignment alone does so in some seeds only.": 0 < identified["alignment_only"] < seeds,
        "Without pairs, the code follows style too.": (
            table.mean(flows.ROWS["single_view"], "style") > 0.3
        ),
        "Alignment alone shrinks a code, most of all if it need not be invertible.": (
            spreads["non_invertible"] < spreads["alignment_only"] < spreads["alignment"] / 4
        ),
    }
)

# %% [markdown]
# This run scores {glue:text}`live_content:.3f` on content and {glue:text}`live_style:.3f` on style. The stored runs below cover both theorems, Theorem 4.3's loss with nothing added, and two controls: the same flow without pairs, and an ordinary network that need not be invertible.

# %% mystnb={"image": {"alt": "A grid of scatter plots, one column per objective. Only the content colouring forms a gradient, except for single views, where the style colouring does. The two codes trained on alignment alone are tiny."}, "figure": {"caption": "Content codes for the five objectives, from seed 0. Without pairs the code follows style as readily as content. The ticks show how far alignment alone shrinks a code.", "name": "fig-generative-codes"}}
chapter.figure(draw.codes(drawn_runs(table)), records=[table])

# %% mystnb={"image": {"alt": "Three dot plots of content score, style score and spread for five objectives. The top two rows cluster at content one, style zero and spread near one. The other rows are scattered."}, "figure": {"caption": "The first two objectives keep content and drop style for every seed, and neither control does both. Each dot is one seed, and the dotted lines are the bounds that the checks require.", "name": "fig-generative-scores"}}
chapter.figure(draw.scores_by_seed(table), records=[table])

# %%
chapter.table("content-style/flows")

# %% [markdown]
# **Both theorems show up in training.** Over {glue:text}`seeds` seeds, the worst content score is {glue:text}`pair_content:.3f` for the likelihood of pairs and {glue:text}`align_content:.3f` for alignment. The highest style scores are {glue:text}`pair_style:.3f` and {glue:text}`align_style:.3f`.
#
# **Without pairs nothing is identified.** Fitted to single views, the same flow averages {glue:text}`single_content:.2f` on content and {glue:text}`single_style:.2f` on style. Any rotation of a standard normal latent fits single views equally well, so nothing prefers the true split.
#
#
# **Theorem 4.3's loss alone is an unreliable training signal.** Scaling the content code by $\varepsilon$ keeps the encoder invertible and scales the loss by $\varepsilon^2$. So a small loss does not imply a nearly invariant code, although a zero loss implies an invariant one. The flow takes this way out: its spread falls to {glue:text}`alone_spread:.3f`, and its content score ranges from {glue:text}`alone_low:.2f` to {glue:text}`alone_high:.2f` across seeds. It meets both bounds for {glue:text}`alone_seeds` of them.
#
# **An ordinary network on that loss shrinks further,** to a spread of {glue:text}`collapsed_spread:.3f`, and meets both bounds for {glue:text}`collapsed_seeds` seeds. Whitening magnifies what is left, which is why its content score, {glue:text}`collapsed_content:.2f`, is not zero. The fair comparison is with the flow on the same loss, which does better but shrinks too. So these runs only suggest what invertibility adds. The theorem concerns exact minimisers, and the check `exact-alignment` above compares those.
#
# The next two checks train their models and controls afresh, with no stored result.

# %%
verify("pair-likelihood", "invertible-alignment", seed=chapter.seed)

# %% [markdown]
# ## Exercises
#
# ```{exercise} Find the zero block
# :label: generative-jacobian
#
# Train a flow on the likelihood of pairs, and compute the Jacobian of $h = g \circ f$. Which of its four blocks must be near zero? Is any other block forced to vanish by the theorem?
# ```
#
# ```{solution-start} generative-jacobian
# :class: dropdown
# ```
#
# The derivative of the content code with respect to style must vanish. The theorem says nothing about the style code, which may depend on content. Even where style is independent of content, as here, a style code that is turned by an angle which depends on content fits just as well. If that block is small below, training chose it.

# %%
from blockid.papers.content_style.toy.invertible import fit_flow
from blockid.theory.measures import jacobian

fit = fit_flow("pair_likelihood", chapter.seed, steps=live.config["steps"])
z, _ = fit.process.pairs(1000, "exercise")
derivative = jacobian(lambda z: fit.encoder(fit.process.mix(z)), z)
print("mean size of each block; rows: code, columns: latent; content first")
print(derivative.abs().mean(dim=0).reshape(2, 2, 2, 2).mean(dim=(1, 3)).numpy().round(3))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Undo the helix
# :label: generative-unwind
#
# Write the inverse of the helix on its image, and test it. Then name a point of $\R^3$ that the helix misses.
# ```
#
# ```{solution-start} generative-unwind
# :class: dropdown
# ```
#
# The radius of the first two outputs gives $c_1$. Of the angles that agree with theirs, $c_2$ is the one nearest to the third output. The point $(1, 0, \pi)$ is missed: its angle is a multiple of $2\pi$, and none of those lies within $\pi/2$ of $\pi$.

# %%
import torch

from blockid.papers.content_style.theory.counterexamples import helix

z = 3 * z[:, :3].double()
first, second, height = helix(z).T
angle = second.atan2(first)
c2 = angle + 2 * torch.pi * ((height - angle) / (2 * torch.pi)).round()
recovered = torch.stack([first.hypot(second).log(), c2, (height - c2).tan()], dim=1)
print(f"largest error: {(recovered - z).abs().max():.1e}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} A second proof, and the size of content
# :label: generative-symmetry
#
# In Theorem 4.2 the model satisfies (i) to (iii) as well. Use this to prove the theorem without the block lemma. What follows if the model's content has some size $\hat n_c$, not assumed equal to $n_c$?
# ```
#
# ```{solution} generative-symmetry
# :class: dropdown
#
# Exchange the roles of model and data. The true content is invariant under the model's law, so the invariance lemma gives $c = \hat a(\hat c)$ as well as $\hat c = a(c)$, with both functions smooth. Then $\hat a \circ a$ and $a \circ \hat a$ are identities, so $a$ is a diffeomorphism. By the chain rule its Jacobian has a two-sided inverse and must be square. Hence $\hat n_c = n_c$: no such model with the wrong content size can match the data exactly. Theorem 4.3 has no second generative model, so it does need the block lemma.
# ```
#
# ## Recap
#
# - **The paper states, and we proved,** Theorems 4.2 and 4.3. We supplied the block lemma, and showed with the helix that the encoder must be onto.
# - **We checked numerically,** on one four-dimensional process, that flows keep content and drop style when trained on the likelihood of pairs, or on alignment steadied by a likelihood, and not without pairs. Theorem 4.3's loss alone is not enough to train on.
# - **The price** is an invertible network as wide as the data, which is impractical for images. Theorem 4.4 removes it. Its proof needs one more tool, {doc}`the Darmois construction <darmois>`.
