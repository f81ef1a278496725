# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where Theorem 4.4 needs more
#
# **If a smooth map sends content to the uniform law on a cube of the same dimension, must it be invertible?** It need not be. The map can wrap content round the cube twice and still cover it evenly. This affects the last step of Theorem 4.4 of {cite:t}`vonkugelgen2021`, and the proposition that it quotes. We give counterexamples, prove a repaired theorem, and test whether training ever finds such a map. The conclusion that style is discarded stands under {prf:ref}`condition (D) <darmois-condition>`, which Gaussian content meets. Theorems 4.2 and 4.3 and the paper's experiments are untouched. The {ref}`errata <errata-hypotheses>` sum up.
#
# Read {doc}`maximum_entropy` first. One case of the repair uses a fact about covering maps, which we state where it is needed. The notebook runs in under half a minute.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks, the pictures and any live run
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
turns = 2  # how often the wrap that you can edit goes round
content = "ring"  # law of content in the live run: gaussian, periodic or ring
alignment_weight = 10.0  # weight of alignment in the live run; the stored runs use 1
planting_steps = 0  # supervised steps that start the live run at a counterexample; try 1000

# %%
import torch

from blockid.papers.content_style.experiments import maxent
from blockid.papers.content_style.figures import counterexamples as draw
from blockid.papers.content_style.theory.counterexamples import PERIODIC, SQUARING, TWOFOLD, wrap
from blockid.papers.content_style.toy import findings
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.theory.measures import collision_rate, is_uniform

chapter = notebook.start(globals())
generator = torch.Generator().manual_seed(chapter.seed)

# %% [markdown]
# ## The step in question
#
# By {prf:ref}`maximum-entropy-only-content`, a minimiser is a smooth function $a(c)$ that is uniform on the cube. To conclude that $a$ is invertible, the paper quotes the following from {cite:t}`zimmermann2021`. We examine it in the form in which it is quoted.
#
# ```{prf:proposition} The paper's Proposition A.2, as printed
# :label: counterexamples-a2
#
# Let $\mathcal M$ and $\mathcal N$ be simply connected, oriented $C^1$ manifolds without boundary, and let $h : \mathcal M \to \mathcal N$ be differentiable. If $h$ sends a density that is finite and positive to another such density, then $h$ is a bijection.
# ```
#
# Here both manifolds are open subsets of $\R^{n_c}$, and you can read them as such. The intuition is appealing. To merge two points a map must fold, a fold has a crease where the Jacobian vanishes, and density would pile up without bound along the crease. That is correct on the line. In the plane, a map can overlap itself with no crease at all, as a spiral staircase does when seen from above.
#
# To turn such a map $a$ into a counterexample to the theorem, let $f$ be the identity, add independent Gaussian style with Gaussian changes, and take $g(c, s) = a(c)$. {prf:ref}`Conditions (i) to (iii) <invariance-conditions>` hold. The code is invariant and uniform, so the objective {eq}`maximum-entropy-objective` is $\mathcal L(g) = 0$, the least value possible. If $a$ is not injective, $g$ does not block-identify content.
#
# ## Wrapping the plane
#
# The Box–Muller method {cite:p}`boxmuller1958` makes a normal pair from a radius and an angle. We let $c_1$ supply the radius and $c_2$ the angle:
#
# $$\begin{aligned} a(c) &= \Phi\big(r \cos\theta,\; r \sin\theta\big), \\ r &= \sqrt{-2 \log \Phi(c_1)}, \\ \theta &= \theta(c_2). \end{aligned}$$ (counterexamples-wrap)
#
# The radius is always positive, so $a$ is smooth whenever $\theta$ is.
#
# ```{prf:lemma} Wraps are uniform
# :label: counterexamples-box-muller
#
# If $c_1$ is standard normal, and $\theta$ modulo $2\pi$ is uniform and independent of $c_1$, then $a(c)$ is uniform on the unit square. Moreover $|\det Da| = \varphi(c_1)\, |\theta'(c_2)| / 2\pi$.
# ```
#
# ```{prf:proof}
# We have $r > \rho$ exactly when $\Phi(c_1) < \exp(-\rho^2/2)$. Since $\Phi(c_1)$ is uniform,
#
# $$P(r > \rho) = \exp(-\rho^2/2).$$
#
# This is the law of the length of a standard normal pair, whose angle is uniform and independent of its length. So $(r \cos\theta, r \sin\theta)$ is a standard normal pair, and $\Phi$ makes it uniform.
#
# For the determinant, multiply those of the three stages. The map to $(r, \theta)$ gives $|r'\theta'|$, polar coordinates give $r$, and $\Phi$ gives $e^{-r^2/2} / 2\pi = \Phi(c_1) / 2\pi$. Differentiating $r^2 = -2 \log \Phi(c_1)$ shows that $|r r'| = \varphi(c_1) / \Phi(c_1)$. ∎
# ```
#
# Only the angle *modulo* $2\pi$ has to be uniform. Nothing limits how often it goes round.
#
# ```{prf:example} The twofold wrap
# :label: counterexamples-twofold
#
# Let $c$ be standard normal, and let $\theta = 4\pi\, \Phi(c_2)$. The angle is uniform over two full turns, so $a(c)$ is uniform. Two contents with the same $c_1$, whose values of $\Phi(c_2)$ differ by ½, get the same code. Almost every code therefore has two preimages, one on each side of $c_2 = 0$: the sign of $c_2$ is lost.
# ```
#
# Here it is in code, with a test of uniformity and the share of codes whose nearest neighbour comes from a distant content. Change `turns` to 1, or to a fraction.

# %%
c = torch.randn(20_000, 2, generator=generator, dtype=torch.float64)
u = torch.special.ndtr(c)  # Φ
radius, angle = (-2 * u[:, 0].log()).sqrt(), 2 * torch.pi * turns * u[:, 1]
code = torch.special.ndtr(torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1))

torch.testing.assert_close(code, wrap(c, turns))
print(f"uniform: {is_uniform(code)}; collisions: {collision_rate(code, c):.2f}")

# %% mystnb={"image": {"alt": "Left: a Gaussian cloud with two cycles of horizontal colour bands. Middle: an evenly filled square with one colour wheel, where the two markers coincide. Right: each angle of the code has two values of the second content variable."}, "figure": {"caption": "The twofold wrap. Points are coloured by the direction of their code from the centre, and every colour occurs twice in the content plane. The disc and the star are two contents with one code.", "name": "fig-counterexamples-twofold"}}
chapter.figure(draw.merging(TWOFOLD, chapter.seed))

# %% [markdown]
# Here $\mathcal M = \R^2$ and $\mathcal N = (0, 1)^2$ are simply connected, and both densities are smooth and positive. So Proposition A.2 fails as printed, and Theorem 4.4 fails for the most ordinary content there is. Appending the coordinates $\Phi(c_j)$ extends the example to any $n_c \ge 2$.
#
# The loophole is a single point. The code never equals the centre of the square, which has probability zero and so is invisible to the objective. But a square without its centre is *not* simply connected, and that leaves room to wind.
#
# ```{prf:example} The periodic wrap
# :label: counterexamples-periodic
#
# Keep $c_1$ standard normal. Independently, let $c_2$ be a standard normal plus a uniform variable on $(0, 1)$. Its density $\Phi(t) - \Phi(t - 1)$ is smooth and positive. Adding a uniform variable makes any fractional part uniform, so $\theta = 2\pi c_2$ satisfies the lemma. Now $a(c_1, c_2 + 1) = a(c_1, c_2)$, and every code that occurs has infinitely many preimages.
# ```

# %% mystnb={"image": {"alt": "Left: a cloud with many repeating horizontal colour bands. Middle: an evenly filled square. Right: a stack of parallel lines, so each angle has many values of the second content variable."}, "figure": {"caption": "The periodic wrap keeps only the fractional part of the second content variable, and is still exactly uniform.", "name": "fig-counterexamples-periodic"}}
chapter.figure(draw.merging(PERIODIC, chapter.seed))

# %%
wraps = verify("twofold-wrap", "periodic-wrap", "wrap-jacobian-symbolic", seed=chapter.seed)
wraps

# %% tags=["remove-input"]
chapter.glue(best_r2=wraps.case("twofold-wrap", "best R² of c₂"))
assert all(result.ok for result in wraps.results.values())

# %% [markdown]
# The loss is not a technicality of measure zero. From the twofold wrap's code, the best possible predictor of $c_2$ has an $R^2$ of only {glue:text}`best_r2:.2f`, as estimated from neighbouring codes.
#
# ### A map that misses no point
#
# A density is defined only almost everywhere, and the objective sees no more. But one could read Proposition A.2 as being about the density *at each point*, the sum of $p_c / |\det Da|$ over its preimages. That sum is zero at the centre, which both wraps miss, so they would not count. The proposition fails on this reading too.
#
# ```{prf:example} The complex error function
# :label: counterexamples-erf
#
# Read the plane as the complex numbers, and let $a(c) = \operatorname{erf}(c)$, with the Gaussian density $p_c \propto \exp(-3|c|^2)$. Then $a$ is a local diffeomorphism of the plane onto itself, and the density of the code is finite and positive at every point. But $a$ is not injective.
# ```
#
# ```{prf:proof}
# The derivative is a multiple of $\exp(-c^2)$, which is never zero. By Picard's theorems, an entire function that is not a polynomial takes every value infinitely often, with at most one exception. The function is odd, so it takes $y$ as often as $-y$, and only $y = 0$ could be the exception. That value is taken at $c = 0$. So $a$ is onto, and far from injective.
#
# The Jacobian determinant is $|a'(c)|^2$, so a preimage $c = c_1 + i c_2$ adds a multiple of $\exp(-c_1^2 - 5 c_2^2)$ to the density. Every code has a preimage, so the sum is positive. Since $|a(c)|$ grows no faster than $\exp(|c|^2)$, Jensen's formula allows at most a multiple of $R^2$ preimages within a large radius $R$. So the sum is finite. ∎
# ```

# %%
verify("complex-erf", seed=chapter.seed)

# %% [markdown]
# ## Densities with zeros
#
# Proposition A.2 wants a density that is positive everywhere, but condition (ii) promises that only *almost* everywhere. This second gap admits simpler examples. They contradict the theorem, though not the proposition.
#
# ```{prf:example} Squaring
# :label: counterexamples-squaring
#
# Read $c$ as a complex number with the density $p_c = \pi^{-1} |c|^2 e^{-|c|^4/2}$, which is smooth, and zero only at the origin. The map $w = c^2$ is two-to-one and multiplies areas by $4|c|^2$. So $w$ has the density $2 p_c / (4|c|^2) = e^{-|w|^2/2} / 2\pi$, which is standard normal. Hence $a(c) = \Phi(\operatorname{Re} c^2, \operatorname{Im} c^2)$ is uniform, and $a(-c) = a(c)$.
# ```

# %% mystnb={"image": {"alt": "Left: a ring of points with two cycles of colour around it and two opposite markers. Middle: an evenly filled square. Right: two overlapping bands of values for each angle."}, "figure": {"caption": "Squaring merges opposite points of a ring-shaped density. Its Jacobian vanishes at the origin, where there is no mass to pile up.", "name": "fig-counterexamples-squaring"}}
chapter.figure(draw.merging(SQUARING, chapter.seed))

# %% [markdown]
# ```{prf:example} A fold in one dimension
# :label: counterexamples-fold
#
# Let $T$ be the piecewise linear function through $(0, 0)$, $(\frac13, \frac13)$, $(\frac49, \frac23)$, $(\frac59, \frac13)$, $(\frac23, \frac23)$ and $(1, 1)$. It crosses the middle third three times at three times the speed. Each crossing leaves a third of the density, so $T$ preserves the uniform law.
#
# $T$ has four corners, but content can slow to a halt at each. On $\mathcal C = (0, 5)$, let the distribution function $F$ pass through $\frac13, \frac49, \frac59, \frac23$ at $c = 1, 2, 3, 4$, joining these values by smooth, strictly increasing steps whose derivatives all vanish at their ends. On each unit interval $a = T \circ F$ is an affine function of $F$, so its derivatives vanish at the joints too. Thus $a$ is smooth and uniform, and three-to-one on the middle third.
# ```

# %% mystnb={"image": {"alt": "Four plots: a zigzag line, a density with five separate bumps, a smooth curve that rises, falls and rises with three dots at one height, and a flat histogram."}, "figure": {"caption": "A smooth fold with a uniform code. The density is zero wherever the map turns, so nothing piles up. The three dots are contents with the same code.", "name": "fig-counterexamples-fold"}}
chapter.figure(draw.fold(chapter.seed))

# %%
verify("squaring", "fold", seed=chapter.seed)

# %% [markdown]
# ## The repaired theorem
#
# Condition {prf:ref}`(D) <darmois-condition>` makes the density positive everywhere, which closes the second gap. It also makes the intuition about creases exact.
#
# ```{prf:lemma} No creases
# :label: counterexamples-no-creases
#
# Let $p_c$ be continuous, let $a : \mathcal C \to (0, 1)^{n_c}$ be continuously differentiable, and let $a(c)$ be uniform. Then $|\det Da| \ge p_c$ everywhere. Where $p_c > 0$, the map $a$ is therefore invertible in a neighbourhood of each point.
# ```
#
# ```{prf:proof}
# Take a small closed ball $B$ about a point. If $c$ lies in $B$, then its code lies in $a(B)$, and the probability of that is a volume. Volumes grow by at most the Jacobian determinant; overlaps can only make the image smaller. So
#
# $$\begin{aligned} \textstyle\int_B p_c &= P(c \in B) \\ &\le P\big(a(c) \in a(B)\big) \\ &= \operatorname{vol} a(B) \le \textstyle\int_B |\det Da|. \end{aligned}$$
#
# Divide by the volume of $B$ and shrink it. Both integrands are continuous, so the inequality holds at the centre. The inverse function theorem gives the last claim. ∎
# ```
#
# What remains is to pass from "invertible near each point" to "invertible". Call $a$ *proper* if the preimage of every compact subset of the open cube is compact. In plain words: when content runs off to infinity, or to the edge of $\mathcal C$, its code runs to the edge of the cube.
#
# ```{prf:theorem} The paper's Theorem 4.4, repaired
# :label: counterexamples-repaired
#
# Assume (i) to (iii) and (D). Every smooth minimiser of $\mathcal L$ has the form $g(x) = a(c)$, where $a(c)$ is uniform and $a$ is a local diffeomorphism. It block-identifies content if
#
# (a) $n_c = 1$, or
#
# (b) $a$ is proper, or
#
# (c) $|\det Da| = p_c$ everywhere.
#
# Condition (c) is also necessary.
# ```
#
# Case (b) is Hadamard's global inverse function theorem, applied to $a$. We give its usual proof.
#
# ```{prf:proof}
# The first sentence is {prf:ref}`maximum-entropy-only-content` with {prf:ref}`counterexamples-no-creases`. We must show that $a$ is injective.
#
# **(a)** The derivative $a'$ is continuous and never zero on an interval, so it keeps one sign and $a$ is strictly monotone. In fact, by {prf:ref}`darmois-unique`, $a$ is $F$ or $1 - F$, where $F$ is the distribution function.
#
# **(b)** Fix a point $y$ of the cube. Its preimages are isolated, because $a$ is locally injective, and they form a compact set, so there are finitely many. Give them disjoint neighbourhoods on which $a$ is a diffeomorphism. Codes near enough to $y$ have one preimage in each, and have no others: otherwise a sequence of stray preimages, whose codes tend to $y$, would by properness accumulate at a preimage of $y$ outside those neighbourhoods.
#
# So the number of preimages is locally constant. The cube is connected, so that number is the same everywhere and is not zero, and $a$ is a *covering map* of the cube. The fact that we need about covering maps is that every path in the cube, and every deformation of a path, can be followed continuously in $\mathcal C$ {cite:p}`hatcher2002`. Suppose that two contents share a code, and join them by a path in the box $\mathcal C$. Its image is a loop. The cube is convex, so the loop can be shrunk to its base point. Follow the shrinking in $\mathcal C$. The two ends cannot move, since they stay among the isolated preimages of one code, yet the path ends up constant. So the two contents were the same.
#
# **(c)** Let $N(y)$ be the number of preimages of $y$. The change of variables formula, counted with multiplicity, says that $\int N(y)\, dy = \int |\det Da| = \int p_c = 1$. A uniform code reaches almost every $y$, so $N \ge 1$ almost everywhere, and hence $N = 1$ almost everywhere. If two contents shared a code, disjoint neighbourhoods of them would have open images that overlap, giving $N \ge 2$ on a set of positive volume. So none do.
#
# Conversely, if $a$ is injective, the ordinary change of variables formula gives its code the density $p_c / |\det Da|$. This must equal 1 almost everywhere, and by continuity everywhere. ∎
# ```
#
# The examples show that none of the hypotheses is idle.
#
# | Example | $p_c > 0$ everywhere | Proper | $\lvert\det Da\rvert / p_c$ |
# |:--|:--|:--|:--|
# | Twofold wrap | yes | no | 2 |
# | Periodic wrap | yes | no | $1 / p(c_2)$ |
# | Squaring | no | yes | 2 |
# | Fold, with $n_c = 1$ | no | yes | 1 or 3 |
#
# The same arguments repair Proposition A.2, for continuously differentiable maps and continuous densities on connected manifolds of equal dimension: add that $h$ is proper. On a compact manifold every continuous map is proper. So it holds when content and code both lie on a sphere of dimension two or more. A code on a sphere is not enough: the space that must be compact is the content's, and Gaussian content can wrap twice round a sphere too.
#
# ### How much is lost
#
# The ratio in the table measures the loss. Each preimage $c$ of a code $y$ contributes $p_c(c) / |\det Da(c)|$ to the density at $y$, and these contributions sum to one. So each is the *probability of that preimage, given the code*. The uncertainty about content that remains once the code is known is then the discrete entropy
#
# $$H\big(c \mid a(c)\big) = \E \log_2 \frac{|\det Da(c)|}{p_c(c)},$$ (counterexamples-bits)
#
# in bits. It is zero for the Darmois map, and exactly one bit for the twofold wrap. Under (D), a minimiser can lose only this *discrete* information, namely which of the code's preimages was the content. It never loses a continuous direction.

# %%
repairs = ["monotone-on-the-line", "proper-is-injective", "one-sheet"]  # (a), (b) and (c)
verify("jacobian-bound", *repairs, "wrap-is-not-proper", seed=chapter.seed)

# %% [markdown]
# ## Does training ever land there?
#
# The objective gives these exact maps the same value as good ones, but gradient descent might not find them. We train the encoder of {doc}`maximum_entropy` on the content laws of the three planar examples, which we call *gaussian*, *periodic* and *ring*. A *random start* is ordinary training. A *planted start* first teaches the network the twofold wrap or squaring, using the true content, and then trains it in the same way as the others.
#
# To detect merging, we take fresh samples and find each one's nearest neighbour in code space. A {py:func}`collision <blockid.theory.measures.collision_rate>` is a neighbour whose content is more than one standard deviation away. An injective code has almost none; a two-to-one code has about one half. We count a run as merging if its rate exceeds {glue:text}`merging`.

# %% mystnb={"image": {"alt": "Five pairs of plots. In the first three, content is coloured like a single colour wheel. In the last two the colours repeat. The five squares of codes below look alike."}, "figure": {"caption": "From a random start the colours go round content once; from a planted start they still repeat after training. All five codes fill the square (bottom). Encoders trained on the theorem's objective, from seed 0.", "name": "fig-counterexamples-trained"}}
table = chapter.load("content-style/non-injective")
chapter.figure(draw.trained_sheets(table), records=[table])

# %% mystnb={"image": {"alt": "Three scatter plots, one for each law. Random starts lie along the bottom, below a dotted line, and planted starts above it. Among the discs, the planted ones lie to the right of the random ones for Gaussian content, and to their left for the ring."}, "figure": {"caption": "Planted runs merge contents and random ones do not; the dotted line is our threshold. Among runs trained on the theorem's objective (discs), that objective prefers the random starts for Gaussian content, and the planted ones for the ring. Each mark is one run. InfoNCE runs lie further right because their codes are less uniform.", "name": "fig-counterexamples-landings"}}
chapter.figure(draw.landings(table), records=[table])

# %%
chapter.table("content-style/non-injective")

# %% tags=["remove-input"]
runs, counts = findings.landing_frame(table), findings.landing_counts(table)
own, contrastive = (runs[runs.objective == name] for name in ("AlignMaxEnt", "InfoNCE"))
gaussian, planted_gaussian, ring, planted_ring = (
    own[(own.law == law) & (own.start == start)]
    for law in ("gaussian", "ring")
    for start in ("random", "planted")
)
planted, repaired = own[own.start == "planted"], contrastive[contrastive.start == "planted"]
chapter.glue(
    **counts,
    merging=findings.MERGING,
    own_collisions=findings.span(planted.collisions),
    repaired_collisions=findings.span(repaired.collisions),
    gaussian_loss=findings.span(gaussian.loss, 3),
    wrapped_loss=findings.span(planted_gaussian.loss, 3),
    ring_style=ring["style"].mean(),
    ring_loss=findings.span(ring.loss, 3),
    planted_loss=findings.span(planted_ring.loss, 3),
)
chapter.guard(
    {
        "No random start ends at a merging code, and every planted one does.": (
            counts["random_merging"] == 0 < counts["planted_merging"] == counts["planted_runs"]
        ),
        "For Gaussian content, random starts end at a better objective than planted ones.": (
            gaussian.loss.max() < planted_gaussian.loss.min()
        ),
        "On the ring, the objective prefers the planted encoders.": (
            planted_ring.loss.max() < ring.loss.min()
        ),
        "InfoNCE repairs planted maps in part.": (
            repaired.collisions.max() < planted.collisions.min()
        ),
        "The theorem's objective ends lower when it is the one trained on.": (
            own.loss.max() < contrastive.loss.min()
        ),
        "Planted wraps acquire creases.": planted_gaussian.folded.min() > 0.01,
        "On the ring, random starts leak style.": ring["style"].min() > 0.1,
    }
)

# %% [markdown]
# In the table, *folded* is the share of samples at which the Jacobian determinant has its rarer sign, which would reveal a crease.
#
# Of {glue:text}`random_runs` random starts, **{glue:text}`random_merging`** ended at a merging code; the highest collision rate among them was {glue:text}`random_highest:.3f`. Of {glue:text}`planted_runs` planted starts, **{glue:text}`planted_merging`** were still merging after training. So a small network can represent merging solutions, but it did not find them unaided.
#
# Training does not leave a planted map as it was. On the theorem's objective the wraps acquire creases, and the collision rates of planted runs are {glue:text}`own_collisions`, where an exact two-to-one map has about one half. InfoNCE repairs them in part, to {glue:text}`repaired_collisions`. And although the exact maps tie, the trained ones do not: for Gaussian content the planted runs stop at an objective of {glue:text}`wrapped_loss`, and the random starts at a better {glue:text}`gaussian_loss`.
#
# Why do random starts not merge? A plausible reason is that a freshly initialised network is close to an affine map, which does not wind, and that changing the number of turns means passing through worse codes. We have not proved this, and the evidence is limited: two content variables, one small architecture and three laws. It does not show that larger encoders on real data never merge contents.
#
# ### A different failure on the ring
#
# One row of the table fails in another way. On the ring, random starts trained on the theorem's objective do not merge distant contents, but they **leak style**, with a style $R^2$ of {glue:text}`ring_style:.2f`. Our reading is that the network must close the ring's hole to fill the square, and finds it easier to spread its codes inwards by reading style.
#
# This does not contradict the invariance lemma, because these runs are not minimisers. They stop at an objective of {glue:text}`ring_loss`, while the planted, two-to-one encoders reach {glue:text}`planted_loss`. On this law the objective actually prefers the counterexample to what training finds. The leak is cheap because alignment in a unit square is always a small number. A larger weight on alignment has the same exact minimisers and makes leaking dearer. The live run tries that; set `alignment_weight` to 1 to compare.

# %%
live = chapter.run(
    maxent.EXPERIMENT,
    content=content,
    alignment_weight=alignment_weight,
    planting_steps=planting_steps,
)
print(*(f"{name} {value:.3f}" for name, value in live.scores.items()), sep=", ")
chapter.provenance([live])

# %% [markdown]
# ## Exercises
#
# ```{exercise} More turns
# :label: counterexamples-turns
#
# Let $\theta = 2\pi m\, \Phi(c_2)$ in {eq}`counterexamples-wrap`. For which $m$ is the code uniform? How many bits does it lose then? Is the case $m = 1$ proper?
# ```
#
# ```{solution-start} counterexamples-turns
# :class: dropdown
# ```
#
# The code is uniform for every whole number $m \ne 0$. Otherwise some angles are covered once more than others. The ratio $|\det Da| / p_c$ is $|m|$, so by {eq}`counterexamples-bits` a uniform code loses $\log_2 |m|$ bits. With $m = 1$ the map is injective, but not proper, since large $c_1$ still goes to the centre. So (b) is sufficient and not necessary.

# %%
from functools import partial

c = TWOFOLD.sample(20_000, generator)
for m in (1, 2, 2.5, 4):
    ratio = TWOFOLD.sheets(c, partial(wrap, turns=m)).mean()
    print(f"m = {m}: uniform {is_uniform(wrap(c, m))}, ratio {ratio:.2f}")
    assert is_uniform(wrap(c, m)) == (m == round(m))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} What the periodic wrap loses
# :label: counterexamples-periodic-bits
#
# Use {eq}`counterexamples-bits` to show that the periodic wrap loses exactly the differential entropy of $c_2$, measured in bits. Compute it.
# ```
#
# ```{solution-start} counterexamples-periodic-bits
# :class: dropdown
# ```
#
# By {prf:ref}`counterexamples-box-muller`, $|\det Da| = \varphi(c_1)$. The ratio is therefore $1 / p(c_2)$, and the mean of its logarithm is the entropy of $c_2$. The law of $c_2$ is nearly Gaussian, with variance $13/12$, which gives a value to compare with.

# %%
import math

c = PERIODIC.sample(100_000, generator)
bits = PERIODIC.sheets(c).log2().mean()
gaussian_bits = math.log2(2 * math.pi * math.e * 13 / 12) / 2
print(f"estimate {bits:.1f} bits; the Gaussian has {gaussian_bits:.1f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} A crease piles up density
# :label: counterexamples-crease
#
# For a standard normal $c$, the code $\Phi(c^3 - 3c)$ is smooth and folds. Use {prf:ref}`counterexamples-no-creases` to show that it cannot be uniform, and predict where its histogram has spikes.
# ```
#
# ```{solution-start} counterexamples-crease
# :class: dropdown
# ```
#
# The derivative is zero at $c = \pm 1$, where the density of content is positive, so the lemma's inequality fails. Mass piles up just inside the two turning values, $\Phi(\pm 2)$.

# %%
c = torch.randn(200_000, generator=generator)
code = torch.special.ndtr(c**3 - 3 * c)
for centre in (0.03, 0.1, 0.5, 0.9, 0.97):
    print(f"density near {centre}: {((code - centre).abs() < 0.007).double().mean() / 0.014:.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - **The paper states** that every smooth minimiser block-identifies content. As printed, this has counterexamples, and so has Proposition A.2.
# - **We proved** what stays true under (D). A minimiser discards all style, and is locally invertible in content. It is invertible if content is one-dimensional or the map is proper, and exactly when $|\det Da| = p_c$.
# - **We only checked numerically,** in a small setting, that training from a random start avoids the counterexamples, although it can stop at a code that leaks style. A low objective does not rule out merging, so it is worth measuring how well content can be predicted from a code, as {doc}`the paper's experiment <numerical>` does.
