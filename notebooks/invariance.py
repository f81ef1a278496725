# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Invariance forces content
#
# **If an encoder gives both views of every pair the same code, can that code still depend on style?** It cannot, provided that each style variable sometimes changes, and can then change by any small amount. This one lemma is the second step in the proofs of all three theorems of {cite:t}`vonkugelgen2021`. We prove it, watch it hold in numbers, and then freeze one style variable and watch it fail.
#
# Read {doc}`setting` first. You need multivariable calculus, and open and connected sets. Nothing is trained, so the notebook runs in seconds.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks and the pictures
device = "auto"  # every chapter takes this; nothing here leaves the CPU
recompute = False  # every chapter takes this; nothing here reads a record
change = 0.5  # chance that the second style variable changes, in the picture of the monomials

# %%
from blockid.papers.content_style.figures import invariance as draw
from blockid.report import notebook
from blockid.report.checks import verify

chapter = notebook.start(globals())

# %% [markdown]
# ## The model
#
# A proof needs the model of {doc}`setting` in full. Here and throughout, a {term}`law` is a probability distribution, and {term}`smooth` means infinitely differentiable.
#
# ```{prf:definition} Pairs of views (the paper's Assumptions 3.1 and 3.2)
# :label: invariance-model
#
# The latent $z = (c, s)$ has density $p_z$ on an open, simply connected set $\mathcal Z = \mathcal C \times \mathcal S \subseteq \R^{n_c} \times \R^{n_s}$. A second latent $\tilde z$ is made from it:
#
# 1. Content is copied: $\tilde c = c$.
# 2. A set $A$ of style indices is drawn from a law $p_A$. Those coordinates are redrawn from a conditional density $q_A(\tilde s_A \mid s_A)$, which is continuous in both arguments together, and the others are copied.
#
# We observe only the views $x = f(z)$ and $\tilde x = f(\tilde z)$.
# ```
#
# A set is *simply connected* if it is in one piece and every loop in it can be shrunk to a point. No variable is assumed to be independent of any other. The theorems add three conditions.
#
# ```{prf:assumption} The paper's conditions (i) to (iii)
# :label: invariance-conditions
#
# (i) The mixing $f : \mathcal Z \to \mathcal X$ is a {term}`diffeomorphism`: it is smooth, and has a smooth inverse.
#
# (ii) The density $p_z$ is smooth, and positive almost everywhere.
#
# (iii) Every style index $l$ lies in some set $A$ with $p_A(A) > 0$, for which $q_A$ is smooth in both arguments together, and $q_A(\cdot \mid s_A)$ is positive near $s_A$ for every $s_A$.
# ```
#
# Condition (i) says that a view loses nothing, and (ii) that every region of latents occurs. Condition (iii) says that every style variable can be nudged. What can we hope to learn? Not $c$ itself: if we rename content by any diffeomorphism and let $f$ undo the renaming, the views stay the same. So the goal is content up to a renaming: a code $a(c)$ with $a$ invertible, as in {prf:ref}`def-setting-block-identification`.
#
# Such a code holds **only content**, because it is a function of $c$, and **all content**, because that function is injective. This chapter proves the first half for all three theorems. They differ only in how they get the second.
#
# ## A picture first
#
# A code is a function of the observation, and hence of the latent: write it as $u(z)$. Call $u$ {term}`invariant` if $u(z) = u(\tilde z)$ with probability one. With one variable of each kind, a pair is a vertical segment in the $(c, s)$ plane, and invariance says that both of its ends lie on the same level set of $u$.

# %% mystnb={"image": {"alt": "Three plots of vertical segments over level curves. With vertical level curves all segments are blue; with tilted ones all are orange; with a local bump only segments that end in the bump are orange."}, "figure": {"caption": "Grey curves are level sets of a code, and each segment is a pair. Pairs drawn with orange crosses get two different codes. Even a small, local dependence on style is caught by the pairs that have an end in it.", "name": "fig-invariance-level-sets"}}
chapter.figure(draw.level_sets(chapter.seed))

# %% [markdown]
# Wherever a level set leans, some pair crosses it. The proof has to turn "some pair" into "pairs of positive probability", because a single pair has probability zero and so contradicts nothing. Continuity does that work.
#
# ## The lemma
#
# ```{prf:lemma} Invariance lemma (Step 2 of the paper's three proofs)
# :label: invariance-lemma
#
# Assume conditions (ii) and (iii). If $u : \mathcal Z \to \R^k$ is continuously differentiable and invariant, then $u(c, s) = a(c)$ for some function $a$, which is as smooth as $u$.
# ```
#
# ```{prf:proof}
# Suppose that $\partial u / \partial s_l \ne 0$ at some point $z^* = (c^*, s^*)$. Choose a set $A$ that contains $l$, as in (iii). Given that $A$ is the set that changes, a pair is described by $(z, \tilde s_A)$, and these coordinates have the density $p_z(z)\, q_A(\tilde s_A \mid s_A)$. Measure the failure of invariance by
#
# $$\psi(z, \tilde s_A) = \lVert u(z) - u(\tilde z) \rVert,$$
#
# and name two sets: $\mathcal U = \{\psi > 0\}$, the pairs that the code tells apart, and $\mathcal R = \{q_A > 0\}$, the pairs that can occur.
#
# **Step 1: one pair lies in both sets.** Let $\tilde z$ be $z^*$ with $s_l$ moved by $t$. Then $\psi = |t|\, \lVert \partial u / \partial s_l \rVert + o(t)$, which is positive for all small $t \ne 0$. By (iii), $q_A$ is positive too when $t$ is small. Fix a $t$ that is small enough for both.
#
# **Step 2: so do all pairs near it.** Both $\psi$ and $q_A$ are continuous in $(z, \tilde s_A)$, so $\mathcal U$ and $\mathcal R$ are open. Their intersection is open and, by Step 1, not empty. It therefore contains a small box $V$.
#
# **Step 3: the box has positive probability.** On $V$ the factor $q_A$ is positive, and by (ii) so is $p_z$, apart from a set of no volume. Hence
#
# $$P(\psi > 0) \ge p_A(A) \int_V p_z\, q_A > 0.$$
#
# This contradicts invariance. So every style derivative of $u$ is zero everywhere.
#
# **Step 4: zero derivatives make a constant.** For fixed $c$, the function $u(c, \cdot)$ is constant on each ball in $\mathcal S$. The set on which it takes a given value is thus both open and closed in $\mathcal S$. But $\mathcal S$ is connected, because $\mathcal Z$ is, so there is only one value. Call it $a(c)$. Since $a(c) = u(c, s^*)$, it is as smooth as $u$. ∎
# ```
#
# The next figure draws these sets for one style variable, at a fixed content. The code depends on $s$ only between 0 and 1, and style moves by less than ½.

# %% mystnb={"image": {"alt": "Four square plots. Psi is zero on the diagonal and in two corners. R is a band around the diagonal. Their overlap is two green strips, with a small black box in one. In the last plot R is only the diagonal line."}, "figure": {"caption": "The proof in the plane of style before and after the change. The sets U (orange) and R (blue) overlap in an open region (green), which holds a box V. If style is frozen, R shrinks to the diagonal, where ψ is always zero, and the argument fails.", "name": "fig-invariance-sets"}}
chapter.figure(draw.proof_sets())

# %% [markdown]
# ```{prf:remark} How this differs from the printed proof
# :label: invariance-printed
#
# The idea, and the names $\psi$, $\mathcal U$ and $\mathcal R$, are the paper's. Its Equations 18 and 19 place a whole rectangle of pairs in $\mathcal R$, using a neighbourhood that (iii) gives at the single point $s^*_A$. We need only one pair, and joint continuity of $q_A$, which its Assumption 3.2 grants, then supplies the rest. The paper also leaves Step 4 unsaid. Neither point changes the result. The {ref}`errata <errata-gaps>` list both.
# ```
#
# ## The lemma in numbers
#
# Take one content and two style variables, all standard normal. Each style variable receives standard normal noise, by default with probability ½. We cannot try every smooth code, but we can try every cubic polynomial at once. Write $u = w^\top m(z)$, where $m$ lists the 19 monomials of degree one to three, and put $\Delta = m(z) - m(\tilde z)$. The alignment loss
#
# $$\E\,\big(u(z) - u(\tilde z)\big)^2 = w^\top \E[\Delta \Delta^\top]\, w$$
#
# is a quadratic form in $w$, and the invariant cubics are its null space, which {py:func}`~blockid.papers.content_style.theory.invariance.alignment_spectrum` finds. The lemma predicts that $c$, $c^2$ and $c^3$ span it.

# %% mystnb={"image": {"alt": "Two bar charts over 19 monomials. The upper has three bars, at c, c squared and c cubed. The lower has nine, adding those that contain s2 but not s1."}, "figure": {"caption": "When both style variables change, only the powers of content (blue) are invariant. When one is frozen, every monomial in it and in content joins them (orange).", "name": "fig-invariance-monomials"}}
chapter.figure(draw.invariant_monomials(chapter.seed, change))

# %% [markdown]
# Each numerical check in this book makes its measurements twice: where the statement should hold, and on a {term}`negative control` that lacks one named assumption. The control has to break (✗) the bounds that rest on that assumption (◎), or the check would show nothing. {doc}`One command <../book/manual/verify>` runs the same checks outside the book. They are evidence that we have stated and coded things correctly; they do not replace a proof.

# %%
checks = verify("invariant-cubics", "psi-is-positive", seed=chapter.seed)
checks

# %% tags=["remove-input"]
chapter.glue(psi=checks.case("psi-is-positive", "P(ψ > 0)"))
assert all(result.ok for result in checks.results.values())

# %% [markdown]
# The second check follows Step 3 for a code that is $c$ plus a small bump, which reads $s_2$ only where both lie between 0 and 1. The views disagree in a share {glue:text}`psi:.3f` of pairs, and the bound is the proof's integral over the pairs with an end under the bump. The bump's height plays no part: the lemma is about exact invariance. The control shows why (ii) is needed. Where no latent ever falls, a code may do as it likes.
#
# ## A style variable that never changes
#
# Now drop condition (iii) by freezing $s_2$, and consider the code
#
# $$u(z) = \Phi\big((c + s_2)/\sqrt 2\big).$$
#
# Here $\Phi$ is the standard normal distribution function. The code is invariant. It is also uniform on $(0, 1)$, which is all else that the objective of Theorem 4.4 asks for (see {doc}`maximum_entropy`). So it is an optimal code, and yet it depends on $s_2$ as much as on $c$.

# %% mystnb={"image": {"alt": "Left: the code against content, widely scattered and shaded by style. Middle: the two views' codes lie on the diagonal. Right: about half of the points leave the diagonal."}, "figure": {"caption": "A code that is half style is perfectly aligned while that style is frozen. Once the style changes again, alignment exposes it.", "name": "fig-invariance-leak"}}
chapter.figure(draw.frozen_leak(chapter.seed))

# %%
leak = verify("frozen-style-leaks", seed=chapter.seed)
leak

# %% tags=["remove-input"]
chapter.glue(
    leak_r2=leak.case("frozen-style-leaks", "style R²"),
    leak_cost=leak.control("frozen-style-leaks", "objective"),
)
assert leak.results["frozen-style-leaks"].ok

# %% [markdown]
# The code explains a share {glue:text}`leak_r2:.2f` of the variance of $s_2$, at no cost in the objective. With $s_2$ changing again it would pay {glue:text}`leak_cost:.3f`.
#
# This is the practical meaning of the lemma. Content is **whatever the augmentations leave alone**, whether or not we care about it. A nuisance that no augmentation touches counts as content, and competes for room in the code.
#
# ## Exercises
#
# ```{exercise} Rare changes
# :label: invariance-rare
#
# Let $s_2$ change in only one pair in a hundred. Predict the dimension of the null space. What happens to the smallest positive eigenvalue, and what does that mean for training?
# ```
#
# ```{solution-start} invariance-rare
# :class: dropdown
# ```
#
# Condition (iii) still holds, so the dimension is still 3. But the loss of a code that reads $s_2$ is proportional to the chance that $s_2$ changes. The lemma says where the loss is zero, not how steeply it rises, and an optimiser that stops at a small loss may keep a style that rarely changes.

# %%
import torch

from blockid.papers.content_style.theory.invariance import alignment_spectrum, sample_pairs

generator = torch.Generator().manual_seed(chapter.seed)
for chance in (0.5, 0.1, 0.01):
    eigenvalues, basis = alignment_spectrum(*sample_pairs(100_000, generator, (0.5, chance)))
    size = basis.shape[1]
    print(f"chance {chance}: dimension {size}, next eigenvalue {eigenvalues[size]:.4f}")
    assert size == 3

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Styles that move together
# :label: invariance-together
#
# Add the *same* noise to $s_1$ and $s_2$ in every pair. Now each style variable always changes. Which part of (iii) fails, and how many invariant directions do you expect?
# ```
#
# ```{solution-start} invariance-together
# :class: dropdown
# ```
#
# The new style lies on a line, so it has no density $q_A$ in the plane, and Step 1 cannot move $s_1$ alone. The difference $s_1 - s_2$ is invariant. So is any polynomial in it and in $c$, and those of degree one to three span nine dimensions. Augmentations must move style in every *direction*, not merely in every coordinate.

# %%
z, _ = sample_pairs(10_000, generator)
noise = torch.randn(len(z), 1, generator=generator, dtype=z.dtype)
_, basis = alignment_spectrum(z, z + noise * torch.tensor([0, 1, 1]))
print("dimension:", basis.shape[1])
assert basis.shape[1] == 9

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Two islands
# :label: invariance-islands
#
# Step 4 needs $\mathcal S$ to be connected. Give a style space, a way of changing style that satisfies (iii), and a smooth invariant code that depends on style.
# ```
#
# ```{solution-start} invariance-islands
# :class: dropdown
# ```
#
# Take $\mathcal S = (-1, 0) \cup (0, 1)$, and redraw style uniformly within its own interval. The code $u = \operatorname{sign}(s)$ is smooth on $\mathcal S$, has zero derivative, and is invariant. In other words, a discrete attribute that small changes never alter is content.

# %%
side = torch.randn(10_000, generator=generator).sign()
s, s_tilde = side * (1 - torch.rand(2, 10_000, generator=generator))
print(f"pairs whose codes differ: {(s.sign() != s_tilde.sign()).sum()}")
print(f"correlation of code and style: {torch.corrcoef(torch.stack([s.sign(), s]))[0, 1]:.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - **The paper states, and we proved,** that a smooth invariant code is a function of content alone, if every style variable can change.
# - **We checked numerically** that the invariant cubics are the polynomials in content, and that a frozen style leaks into an optimal code.
# - **Still missing** is "all content": a constant code is invariant too. {doc}`generative` rules that out by making the encoder invertible, and {doc}`maximum_entropy` by rewarding entropy.
