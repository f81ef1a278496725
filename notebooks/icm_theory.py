# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What a degenerate prior identifies
#
# **What can the shape of a prior identify, without pairs of views?** It can identify which {term}`mechanism` produced a sample, up to a relabelling. By itself, it does not separate a mechanism's own latents from those that all mechanisms share. We prove the first statement and give counterexamples for the second. The paper's abstract claims identifiability only up to three types of transformation, which may include them.
#
# This is the theory of the second paper, {cite:t}`wang2022`. Independence alone cannot identify latent variables, as {doc}`darmois` shows. The paper's way out is a {term}`degenerate prior`: each sample activates one mechanism, and the latents of all others are exactly zero.
#
# ```{note}
# We worked from the paper's appendix, which states and proves Lemma 3 and Theorem 4. We have read its abstract, but not its main text. The abstract claims identifiability "up to three types of transformations that preserve a coarse-grained disentanglement". The main text may count the examples below among those, or impose conditions that exclude them. So our conclusions concern the statements as the appendix gives them. The {ref}`errata <errata-icm>` sum up.
# ```
#
# You need linear algebra, Jacobians and connected sets; only the exercises use the earlier chapters. Here $g$ is a *generator*, from latents to observations, and $K$ counts mechanisms. Nothing is trained, so the notebook runs in seconds.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks and the pictures
device = "auto"  # every chapter takes this; nothing here leaves the CPU
recompute = False  # every chapter takes this; nothing here reads a record
mechanisms = 3  # K, in the sampler that you can edit; the examples of maps have 2
block_size = 2  # coordinates in each mechanism's block, in that sampler
shared_size = 2  # coordinates in the shared block, in that sampler

# %%
import torch

from blockid.papers.icm import theory
from blockid.papers.icm.figures import theory as draw
from blockid.papers.icm.models.priors import DegeneratePrior
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.theory import normal
from blockid.theory.measures import is_uniform

chapter = notebook.start(globals())
generator = torch.Generator().manual_seed(chapter.seed)

# %% [markdown]
# ## The prior
#
# Think of handwritten digits. Each kind of digit has variations of its own, such as the size of the loop in a 9. Others, such as the thickness of the stroke, apply to all. The model of independent causal mechanisms (ICM) gives each kind a block of latents, and adds one shared block.
#
# ```{prf:definition} Degenerate mixture prior
# :label: icm-theory-prior
#
# The latent is $z = (z_{G_1}, \dots, z_{G_K}, z_T)$ in $\mathcal Z = \R^n$, with $K \ge 2$. Draw a label $k$, giving each a positive probability. Draw $z_{G_k}$ from a Gaussian, and set every other $z_{G_j}$ to zero. Draw the shared block $z_T$ from a Gaussian, independently. All the Gaussians have full rank.
# ```
#
# The prior has no density on $\mathcal Z$. It lives on a union of linear subspaces, which we call *sheets*:
#
# $$\begin{aligned} M &= M_1 \cup \dots \cup M_K, \\ M_k &= \{z : z_{G_j} = 0 \text{ for all } j \ne k\}. \end{aligned}$$
#
# Any two sheets meet in the *spine* $M_0$, where all the $z_{G_j}$ are zero. The spine has probability zero, so almost every latent lies on exactly one sheet, and that sheet is its label. The {doc}`trained model <mechanisms>` also hands its generator the label as a one-hot vector $z_C$, but the latent of the paper's theorem has none.
#
# Here is the prior as the trained model draws it, checked against {py:class}`~blockid.papers.icm.models.priors.DegeneratePrior`. The standard deviation of 0.75 is that of the authors' code.

# %%
n, draws = 4, torch.Generator().manual_seed(chapter.seed)
label = torch.randint(mechanisms, (n,), generator=draws)
noise = 0.75 * torch.randn(n, block_size + shared_size, generator=draws)

z_G = torch.zeros(n, mechanisms, block_size)
z_G[torch.arange(n), label] = noise[:, :block_size]  # every other block stays exactly zero
z = torch.cat([z_G.flatten(1), noise[:, block_size:]], dim=1)

prior = DegeneratePrior(mechanisms, block_size, shared_size)
z_C, *blocks = prior.sample(n, draws.manual_seed(chapter.seed))
assert torch.equal(z, torch.cat(blocks, dim=1)) and torch.equal(label, z_C.argmax(dim=1))
print(z.numpy().round(1))

# %% mystnb={"image": {"alt": "Left: two planes of points that cross along a vertical line. Right: from above they form a plus sign, and the blended points form a diagonal cross."}, "figure": {"caption": "The support of the prior for two mechanisms, with one coordinate shown for each block. A map that blends the two mechanisms' coordinates (grey) moves samples off the support, so it cannot preserve the prior.", "name": "fig-icm-theory-support"}}
chapter.figure(draw.support(chapter.seed))

# %% [markdown]
# ## The paper's Lemma 3: two generators differ by a change of latent
#
# ```{prf:lemma} The ICM paper's Lemma 3
# :label: icm-theory-lemma-3
#
# Let the true generator $g^*$ and a learned one $g$ be {term}`diffeomorphisms <diffeomorphism>` from $\mathcal Z$ to $\mathcal X$. Then $g = g^* \circ h$ for exactly one diffeomorphism $h$ of $\mathcal Z$.
# ```
#
# ```{prf:proof}
# Applying $g^{*-1}$ to both sides shows that the only candidate is $h = g^{*-1} \circ g$. It works, and a composition of diffeomorphisms is a diffeomorphism. ∎
# ```
#
# The paper builds the same $h$ point by point. The lemma uses nothing about the data, and so restricts nothing. The restriction comes from fitting them.
#
# ```{prf:corollary} A perfect fit preserves the prior and its support
# :label: icm-theory-preserves
#
# If both generators give the same law of observations from the prior, then $h(z)$ has the same law as $z$, and $h(M) = M$.
# ```
#
# ```{prf:proof}
# Apply $g^{*-1}$ to the equal laws of $g(z)$ and $g^*(z)$. For the second claim, $M$ is the smallest closed set of probability one. Both $h(M)$ and $h^{-1}(M)$ are closed and have probability one, so each contains $M$. ∎
# ```
#
# Conversely, any diffeomorphism $h$ that preserves the prior gives a generator $g^* \circ h$ that fits the data perfectly. So the question has become a geometric one: **what is left unchanged by every symmetry of the prior?**

# %%
verify("reparameterisation", seed=chapter.seed)

# %% [markdown]
# ## The paper's Theorem 4 and the symmetries of the prior
#
# ```{prf:theorem} The ICM paper's Theorem 4, as its appendix states it
# :label: icm-theory-theorem-4
#
# If $g = g^* \circ h$ for a smooth invertible $h$, then $h$ maps the space of each block $z_{G_k}$ to that of a learned block, disjoint from those of the other mechanisms and from that of $z_T$. It maps the space of $z_T$ to the learned one, disjoint from those of all mechanisms.
# ```
#
# The printed proof uses $h(M) = M$, which it calls the structure constraint. It argues that entangling two blocks would make two mechanisms active at once. That is a good argument against blending two mechanisms. For the shared block it goes on: if $z_T$ influenced the learned $z_{G_1}$, it could push that block away from zero while another mechanism is active.
#
# But an influence can switch itself off wherever $z_{G_1}$ is zero. A rotation does just that, since it leaves the zero vector alone.
#
# ```{prf:example} Four symmetries
# :label: icm-theory-symmetries
#
# Take $K = 2$ with equal probabilities, and let every block be a standard normal pair. Write $R(\alpha)$ for the rotation of the plane by $\alpha$. Each map changes only the coordinates shown.
#
# - **Swap:** $z_{G_1} \leftrightarrow z_{G_2}$. This relabels the mechanisms, which is harmless.
# - **Rotation:** $z_{G_1} \mapsto R(z_{T,1})\, z_{G_1}$. The shared block influences a mechanism's block.
# - **Twist:** $z_T \mapsto R(z_{G_1,1})\, z_T$. A mechanism's block influences the shared block.
# - **Exchange:** the pair $(z_{G_1,1}, z_{T,1})$ is multiplied by $R(z_{G_1,2})$. The two blocks trade a coordinate.
#
# All four are diffeomorphisms of $\R^6$ that preserve the prior.
# ```
#
# ```{prf:proof}
# The swap is clear. Each of the others rotates a pair by an angle that it reads from a coordinate which it does not change. It is thus smooth, and rotating back inverts it.
#
# On the sheet $M_2$ the block $z_{G_1}$ is zero. The rotation turns the zero vector, and the twist and the exchange turn by the angle zero, so all three are the identity there.
#
# On the sheet $M_1$ the block $z_{G_2}$ stays zero, and the other four coordinates are independent standard normals. Condition on the two that are not rotated. The angle is then fixed, and a standard normal pair is still one after a fixed rotation. So the conditional law is unchanged, and hence so is the joint law. ∎
# ```

# %% mystnb={"image": {"alt": "Six round Gaussian clouds. In the top row colour changes evenly from bottom to top. In the bottom row that pattern survives only in a central vertical strip, and is mixed or reversed to either side."}, "figure": {"caption": "Three symmetries on the first sheet. The horizontal coordinate sets the angle, and colour marks the vertical coordinate before the map. The cloud keeps its law, but the meaning of the vertical coordinate now depends on the horizontal one, and away from the centre it is mixed or reversed.", "name": "fig-icm-theory-mixing"}}
chapter.figure(draw.mixing(chapter.seed))

# %% [markdown]
# The Jacobian shows which blocks influence which. If $h$ kept the mechanisms' latents apart from the shared ones, the last row and the last column below would be empty except where they meet.

# %% mystnb={"image": {"alt": "Four three-by-three grids. The swap permutes two diagonal entries. The rotation has an extra entry from T to G1, the twist from G1 to T, and the exchange has both."}, "figure": {"caption": "Mean squared size of each block of the Jacobian, on the first sheet; blank means exactly zero. Bold entries link a mechanism's block with the shared block.", "name": "fig-icm-theory-influences"}}
chapter.figure(draw.influences(chapter.seed))

# %%
verify("blocks-can-mix", seed=chapter.seed)

# %% [markdown]
# ### Two readings
#
# The theorem can be read in two ways. If it says that each learned block *depends* on one true block only, as the proof's word "entangles" suggests, then the rotation, the twist and the exchange all contradict it.
#
# It may instead say only that each coordinate *subspace* is mapped to a coordinate subspace. On that reading much of it is true, as we prove below. The subspace of $z_T$ is the spine, which does go to itself, and a mechanism's subspace never acquires a part in a second mechanism's block. What fails is that it stays clear of the shared block. The exchange sends the point with $z_{G_1} = (1, \pi/2)$ and $z_T = 0$ to one with $z_{T,1} = 1$.
#
# The exchange needs two coordinates in a block, while on MNIST the paper uses one. That is no protection.
#
# ```{prf:example} A swirl, for blocks of one coordinate
# :label: icm-theory-swirl
#
# Let $z_{G_1}$ be a scalar. Send $(z_{G_1}, z_{T,1})$ to the unit square by $\Phi$. There, turn each circle about $(0.75, 0.5)$ by an angle that is a smooth function of its squared radius, and falls from $\pi$ at the centre to zero from the radius 0.2 on. Then map back by $\Phi^{-1}$.
#
# Turning circles is a diffeomorphism that preserves area, so the swirl keeps the standard normal law on $M_1$. On $M_2$ we have $\Phi(z_{G_1}) = 0.5$, which is outside the disc, so nothing moves. The prior is preserved. Yet the axis $z_T = 0$ runs through the disc, and is carried into the shared block.
# ```

# %% mystnb={"image": {"alt": "Two clouds of points shaded from bottom to top. On the left a horizontal line and a dashed vertical line cross. On the right the horizontal line bends into an S to the right of the crossing, and the dashed line is unchanged."}, "figure": {"caption": "The swirl on the first sheet, with one coordinate in each mechanism's block. The law and the spine stay as they were, but the mechanism's own axis is wound into the shared coordinate.", "name": "fig-icm-theory-swirl"}}
chapter.figure(draw.swirled(chapter.seed))

# %%
verify("scalar-blocks-can-mix", seed=chapter.seed)

# %% [markdown]
# ## What does hold: the label
#
# None of these maps sends two points of one sheet to different sheets. That is no accident. A smooth map cannot turn a corner where the sheets cross.
#
# ```{prf:theorem} The mechanism label is identified
# :label: icm-theory-label
#
# Let $h$ be a diffeomorphism of $\mathcal Z$ with $h(M) = M$. Then there is a permutation $\pi$ such that $h(M_k) = M_{\pi(k)}$ for every $k$, and the sheets $M_k$ and $M_{\pi(k)}$ have the same dimension. Moreover $h(M_0) = M_0$, which is the paper's claim for the subspace of $z_T$.
# ```
#
# ```{prf:proof}
# For a point $p$ of $M$, let $V_p$ be the set of velocities at $p$ of smooth curves that stay in $M$. The map $h$ and its inverse carry such curves to such curves, so the invertible linear map $Dh(p)$ sends $V_p$ onto $V_{h(p)}$.
#
# **Step 1: the spine goes to the spine.** Near a point of $M_k$ off the spine, $M$ coincides with $M_k$, so $V_p = M_k$, a linear subspace. On the spine, a curve can set off into any sheet, and it can do nothing else, because its difference quotients lie in the closed set $M$. So there $V_p = M$. That is not a subspace, because adding vectors from two sheets activates two blocks. A linear isomorphism preserves being a subspace, so $h(M_0) = M_0$.
#
# **Step 2: pieces go to pieces.** Without its spine, $M$ falls into connected pieces. A sheet whose block has two or more coordinates gives one piece. A sheet whose block has one coordinate gives two halves, positive and negative. Since $h$ is continuous and preserves $M \setminus M_0$, it sends each piece into a single piece. It remains to show that two halves are not sent to different sheets.
#
# **Step 3: halves stay together.** Fix $p$ on the spine. The linear map $Dh(p)$ sends the subspace $M_k$ to a subspace inside $M$. Such a subspace lies in a single sheet, again because vectors from two sheets would add up to one outside $M$. Call this sheet $M_{\pi(k)}$. Now take $v$ in $M_k$ but not in $M_0$. By Step 1, $Dh(p)$ maps $M_0$ onto itself, so $Dh(p)\, v$ is not in $M_0$, and its block $\pi(k)$ is not zero. Hence
#
# $$h(p + tv) = h(p) + t\, Dh(p)\, v + o(t)$$
#
# has a non-zero block $\pi(k)$ for all small $t \ne 0$, of *either* sign. Every piece of $M_k$ contains such points, so $h(M_k) \subseteq M_{\pi(k)}$.
#
# **Step 4: it is a permutation.** In the same way, $h^{-1}$ sends each sheet $M_j$ into some $M_{\sigma(j)}$. Then $M_k \subseteq h^{-1}(M_{\pi(k)}) \subseteq M_{\sigma(\pi(k))}$. No sheet contains another, so $\sigma(\pi(k)) = k$ and both inclusions are equalities. Diffeomorphic subspaces have the same dimension. ∎
# ```
#
# With {prf:ref}`icm-theory-preserves`, this says that a generator which fits the data exactly sorts them into the true mechanisms, without any labels. That the generators are diffeomorphisms of the whole space is a real assumption: it requires the true mechanisms' sets of images to cross along a common spine, as the sheets do.
#
# The theorem is also about the paper's latent, which has no $z_C$, so it does not cover the trained models. With a one-hot $z_C$ the sheets lie apart and never cross. Any homeomorphism of the support then permutes them, whether or not the prior is degenerate.

# %%
verify("label-is-identified", seed=chapter.seed)

# %% [markdown]
# A trained ICM may well separate $z_G$ from $z_T$ in practice, and the paper offers {term}`traversals <traversal>` as evidence that it does. Its networks, its losses and its optimiser may all favour simple maps over the twists above. Our point is only that such a separation does not follow from the prior and a perfect fit. {doc}`mechanisms` measures it in trained models.
#
# ## Exercises
#
# ```{exercise} Blocks of one coordinate
# :label: icm-theory-scalar
#
# On MNIST the paper gives each mechanism a single coordinate, which cannot be rotated. Which of the rotation, the twist and the exchange survives? Test it.
# ```
#
# ```{solution-start} icm-theory-scalar
# :class: dropdown
# ```
#
# The twist needs only one coordinate of $z_{G_1}$, to read its angle, and two of $z_T$. Below we drop the second coordinate of each mechanism's block. The prior is preserved, although the shared block has changed.

# %%
z, label = theory.sample_prior(50_000, generator, block_size=1)
image = theory.twist(z)
assert is_uniform(normal.cdf(theory.active_coordinates(image)[:, [0, 2, 3]]))  # the prior is kept
print(f"mean change of the shared block: {(image - z)[:, 4:].norm(dim=1).mean():.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Without degeneracy
# :label: icm-theory-full-support
#
# Replace the prior by a mixture of two well-separated Gaussians of full rank in the plane. Use the {term}`Darmois map` to build a diffeomorphism that preserves this prior and scrambles the label.
# ```
#
# ```{solution-start} icm-theory-full-support
# :class: dropdown
# ```
#
# Map the prior to a standard normal by $\Phi^{-1} \circ d$, rotate by a quarter turn, and map back. Each stage is a diffeomorphism, and the law returns to where it began. However far apart the components are, the label is then no better than a guess. The exact zeros are what make the theorem work.

# %%
from blockid.theory.darmois import MixtureDarmois
from blockid.theory.darmois.examples import rotation_matrix

d = MixtureDarmois([1, 1], [[-4, 0], [4, 0]], [[[1, 0], [0, 1]]] * 2)
z = d.sample(20_000, generator)
image = d.inverse(normal.cdf(normal.quantile(d(z)) @ rotation_matrix(90)))
assert is_uniform(d(image))  # the prior is kept
print(f"labels kept: {((z[:, 0] > 0) == (image[:, 0] > 0)).double().mean():.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Why smoothness matters
# :label: icm-theory-corner
#
# Let there be two blocks of one coordinate each and no shared block, so that $M$ is a plus sign. Find a continuous bijection of $M$ that preserves the prior but not the label. Which step of the proof excludes it?
# ```
#
# ```{solution-start} icm-theory-corner
# :class: dropdown
# ```
#
# Exchange the two positive half-axes and leave the negative ones alone. This is continuous, and each half-axis carries the same law. But it bends each axis through a right angle at the origin, where it has no derivative, so Step 3 excludes it. This matters in practice, since a network can come close to such a corner. It may then join half of one mechanism to half of another.

# %%
z, label = theory.sample_prior(20_000, generator)
cross = z[:, [0, 2]]
bent = torch.where(cross.sum(dim=1, keepdim=True) > 0, cross.flip(1), cross)
print(f"samples off the support: {(bent != 0).all(dim=1).sum()}")
print(f"labels kept: {((bent[:, 1] != 0) == label).double().mean():.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - **The paper's appendix states** that the degenerate prior keeps each mechanism's block apart from the other mechanisms' blocks and from the shared block.
# - **We proved** Lemma 3, that the mechanism label is identified up to a permutation, and the paper's claim that the subspace of the shared block goes to itself. We also gave four symmetries of the prior that mix a mechanism's block with the shared block. They may be among the transformations that the abstract allows.
# - **We checked numerically** that these maps preserve the prior and the label, and measured how much they mix.
# - **Open:** which further assumption separates the shared block. The main text may contain one. Another candidate is a pair of samples that share $z_T$ and differ in the rest, which is the setting of {doc}`invariance`.
