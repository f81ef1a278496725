# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The Darmois construction
#
# **Is there a smooth, invertible map that turns any well-behaved density into the uniform law on the unit cube?** There is, and it can be written down: take one conditional distribution function after another. The construction plays two opposite roles. It provides an optimal encoder in Theorem 4.4 of {cite:t}`vonkugelgen2021`, and it is the reason why independence alone cannot identify latent variables. We prove its properties, compute it in four ways, and then use it against independent component analysis (ICA).
#
# You need conditional densities and the change of variables formula. Only the first exercise depends on the earlier chapters. The notebook runs in about half a minute.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks and the pictures
device = "auto"  # every chapter takes this; nothing here leaves the CPU
recompute = False  # every chapter takes this; nothing here reads a record
correlation = 0.8  # between the two coordinates of the Gaussian, strictly between -1 and 1

# %%
import numpy as np
import torch

from blockid.papers.content_style.figures import darmois as draw
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.theory.darmois import GaussianDarmois, LearnedDarmois, QuadratureDarmois
from blockid.theory.darmois.examples import mixed_sources
from blockid.theory.measures import is_uniform

chapter = notebook.start(globals())
generator = torch.Generator().manual_seed(chapter.seed)

# %% [markdown]
# ## One coordinate at a time
#
# In one dimension the answer is familiar. If $C$ has a continuous, strictly increasing distribution function $F$, then $F(C)$ is uniform, because
#
# $$P\big(F(C) \le u\big) = P\big(C \le F^{-1}(u)\big) = u.$$
#
# The map stretches the line where the density is high, and squeezes it where the density is low.
#
# In two dimensions, doing this to each coordinate separately gives uniform *marginals*, but leaves the coordinates dependent. Instead, flatten $c_1$ first. Then treat each vertical line as a one-dimensional problem of its own, and flatten $c_2$ with its distribution *given* $c_1$. Here is the result for a mixture of four Gaussians.

# %% mystnb={"image": {"alt": "Three squares. Four clusters of points under a regular grid become stretched sideways, and then fill the square evenly under a wavy grid."}, "figure": {"caption": "Step 1 slides whole columns sideways until each holds the same mass. Step 2 slides points within each column until it is evenly filled. Vertical lines (blue) stay vertical; horizontal lines (orange) bend.", "name": "fig-darmois-steps"}}
mixture = mixed_sources()
chapter.figure(draw.steps(mixture, mixture.sample(1500, generator)))

# %% [markdown]
# ```{prf:definition} Darmois map (the paper's Equation 24)
# :label: darmois-definition
#
# The Darmois map of a random vector $C$ in $\R^n$ has the coordinates
#
# $$d_i(c) = P(C_i \le c_i \mid c_1, \dots, c_{i-1})$$
#
# for $i = 1, \dots, n$.
# ```
#
# Statisticians also know it as the Rosenblatt transformation {cite:p}`rosenblatt1952`. To make it a {term}`diffeomorphism` we need a hypothesis, which Gaussians and their mixtures satisfy. The paper does not state one: see the {ref}`errata <errata-hypotheses>`.
#
# ```{prf:assumption} Condition (D)
# :label: darmois-condition
#
# The set $\mathcal C$ is an open box, which may be unbounded. The density $p_c$ is positive everywhere on it, and $p_c$ and the conditional distribution functions $d_i$ are smooth.
# ```
#
# ```{prf:theorem} The Darmois map makes any such density uniform
# :label: darmois-theorem
#
# Under (D), the map $d$ is a diffeomorphism from $\mathcal C$ onto $(0, 1)^n$. Its Jacobian is lower triangular with $\det Dd = p_c$, and $d(C)$ is uniform.
# ```
#
# ```{prf:proof}
# **Triangular.** The coordinate $d_i$ reads only $c_1, \dots, c_i$, so every entry of $Dd$ above the diagonal is zero.
#
# **Determinant.** The derivative of a distribution function is its density, so the $i$th diagonal entry is $p(c_i \mid c_{1:i-1})$. The determinant of a triangular matrix is the product of its diagonal, and by the chain rule of probability
#
# $$\begin{aligned} \det Dd(c) &= \prod_{i=1}^n p(c_i \mid c_{1:i-1}) \\ &= p_c(c) > 0. \end{aligned}$$
#
# **Bijective.** With the earlier coordinates fixed, $d_i$ rises continuously and strictly from 0 to 1 as $c_i$ crosses its interval. Given $u$ in the cube, the equation $d_1 = u_1$ therefore has exactly one solution $c_1$. With that known, $d_2 = u_2$ has exactly one solution $c_2$, and so on. The inverse is smooth by the inverse function theorem, since the determinant is never zero.
#
# **Uniform.** By the change of variables formula, $d(C)$ has density $p_c(c) / \det Dd(c) = 1$ at $u = d(c)$. ∎
# ```
#
# The proof of bijectivity is also an algorithm: {py:meth}`~blockid.theory.darmois.DarmoisMap.inverse` solves for one coordinate after another, by bisection where there is no formula. The other claims can be seen by differentiating the map automatically.

# %% mystnb={"image": {"alt": "Four small heat maps and a large one. The first entry varies only from left to right, the second is blank, and the determinant shows four round bumps."}, "figure": {"caption": "The Jacobian of the mixture's map over the plane. The upper right entry is exactly zero. The determinant is the product of the two diagonal entries, and it draws the density itself.", "name": "fig-darmois-jacobian"}}
chapter.figure(draw.jacobian_entries(mixture))

# %% [markdown]
# Bijectivity needs a positive density. Where $p_c$ is zero on a strip, $d_1$ is flat, and the map forgets where in the strip a point lay.

# %%
verify("darmois-invertible", seed=chapter.seed)

# %% [markdown]
# ## Four ways to compute it
#
# Every form is a {py:class}`~blockid.theory.darmois.DarmoisMap`, with `forward`, `inverse` and `log_det`. By the theorem, `log_det` is the log-density, and `inverse` turns uniform numbers into samples.
#
# ### A Gaussian
#
# Factor the covariance as $LL^\top$ with $L$ lower triangular, so that $c = \mu + Le$ for a standard normal $e$. Knowing $c_{1:i-1}$ is then the same as knowing $e_{1:i-1}$, and the only randomness left in $c_i$ is the term $L_{ii} e_i$. Hence $d_i = \Phi(e_i)$, that is,
#
# $$d(c) = \Phi\big(L^{-1}(c - \mu)\big).$$
#
# That is three lines of PyTorch. The cell checks them against {py:class}`~blockid.theory.darmois.GaussianDarmois`, which adds the inverse and the determinant.


# %%
def darmois(c, mean, covariance):
    L = torch.linalg.cholesky(covariance)
    e = torch.linalg.solve_triangular(L, (c - mean).T, upper=False).T
    return torch.special.ndtr(e)  # Φ


mean = torch.zeros(2, dtype=torch.float64)
covariance = torch.tensor([[1, correlation], [correlation, 1]], dtype=torch.float64)
gaussian = GaussianDarmois(covariance, mean)
c = gaussian.sample(20_000, generator)
u = darmois(c, mean, covariance)

torch.testing.assert_close(u, gaussian(c))
print("uniform:", is_uniform(u))
print(f"correlation before: {c.T.corrcoef()[0, 1]:.2f}, after: {u.T.corrcoef()[0, 1]:.2f}")

# %% [markdown]
# ### A mixture of Gaussians
#
# Each component $k$ has its own residual $e_k = L_k^{-1}(c - \mu_k)$. Seeing the earlier coordinates changes how likely each component is, so the prior weights $\pi_k$ must be updated by Bayes' rule:
#
# $$\begin{aligned} d_i &= \sum_k w_{ki}\, \Phi(e_{ki}), \\ w_{ki} &\propto \pi_k \prod_{j < i} \frac{\varphi(e_{kj})}{(L_k)_{jj}}. \end{aligned}$$
#
# This is {py:class}`~blockid.theory.darmois.MixtureDarmois`. Forgetting the update is the second check's control.

# %%
verify("darmois-gaussian", "darmois-mixture", seed=chapter.seed)

# %% [markdown]
# ### Your own density, by quadrature
#
# If the density can only be evaluated, integrate it on a grid. With the later coordinates integrated out,
#
# $$d_i(c) = \frac{\int_{-\infty}^{c_i} p(c_{1:i-1}, t)\, dt}{\int_{-\infty}^{\infty} p(c_{1:i-1}, t)\, dt}.$$
#
# The normalising constant cancels, so any non-negative function will do. The grid grows exponentially with the dimension, which limits this form to about four coordinates. Replace the function and the bounds below with your own, and the pictures will follow them.


# %%
def banana(c):
    return np.exp(-(c[:, 0] ** 2) / 2 - 2 * (c[:, 1] - 0.5 * c[:, 0] ** 2 + 1) ** 2)


own = QuadratureDarmois(banana, bounds=[(-3.5, 3.5), (-3, 7)])

# %% [markdown]
# ### From samples
#
# If there are only samples, let a network read $c_{1:i-1}$ and return the parameters of a one-dimensional mixture,
#
# $$d_i = \sum_m w_m\, \Phi\big((c_i - \mu_m) / \sigma_m\big),$$
#
# and maximise the mean of $\log \det Dd$, which is the log-likelihood. This is an autoregressive {term}`flow`. Why should it learn the Darmois map, rather than some other map to the uniform law? Because no other has its shape.
#
# ```{prf:proposition} Uniqueness
# :label: darmois-unique
#
# Assume (D). Let $T$ be continuous, let each $T_i$ depend only on $c_{1:i}$ and increase strictly in $c_i$, and let $T(C)$ be uniform on the cube. Then $T = d$.
# ```
#
# ```{prf:proof}
# The first $i - 1$ coordinates of $C$ and of $T(C)$ determine each other. The coordinates of a uniform point are independent, so $T_i(C)$ is uniform given $C_{1:i-1}$. Since $T_i$ increases strictly in its last argument,
#
# $$\begin{aligned} d_i(c) &= P(C_i \le c_i \mid c_{1:i-1}) \\ &= P\big(T_i(C) \le T_i(c) \mid c_{1:i-1}\big) \\ &= T_i(c). \end{aligned}$$
#
# This holds for almost every $c$, and by continuity for all. ∎
# ```

# %% mystnb={"image": {"alt": "Four densities in grey under blue vertical lines and orange curves: a tilted ellipse, four bumps, a banana, and four bumps again with nearly the same curves."}, "figure": {"caption": "The curves that each map sends to a regular grid; every cell holds the same mass. The map learned from samples of the mixture (right) follows the closed form (second from left) wherever there are samples to learn from.", "name": "fig-darmois-forms"}}
steps = 30 if chapter.profile == "smoke" else 600
learned = LearnedDarmois(mixture.sample(20_000, generator), steps=steps, seed=chapter.seed)
maps = {"Gaussian": gaussian, "mixture": mixture, "quadrature": own, "learned": learned}
chapter.figure(draw.quantile_grids(maps))

# %%
verify("darmois-quadrature", "darmois-learned", seed=chapter.seed)

# %% [markdown]
# Choose a density below, and follow its points through the map.

# %%
shown = {"mixture": mixture, "Gaussian": gaussian, "your density": own}
draw.explorer(shown, chapter.seed, frames_per_step=1 if chapter.profile == "smoke" else 5)

# %% [markdown]
# ## The order matters
#
# We chose to start with $c_1$. Starting with $c_2$ gives another map, which is just as uniform. Uniqueness holds within one order only.

# %% mystnb={"image": {"alt": "Two tilted ellipses. On the left the blue lines are vertical and the orange ones slanted; on the right the orange lines are horizontal and the blue ones slanted."}, "figure": {"caption": "The same Gaussian, cut into cells of equal mass in each order. The two differ unless the correlation is zero. The coordinate that goes first keeps its straight, axis-parallel lines.", "name": "fig-darmois-order"}}
reverse = GaussianDarmois(covariance, order=(1, 0))
chapter.figure(draw.quantile_grids({"$c_1$ first": gaussian, "$c_2$ first": reverse}))

# %% [markdown]
# The orders are only the start: follow $d$ by any bijection of the cube that preserves volume, and the result is uniform again. Asking for a uniform code can thus never single out the coordinates of $c$. This is why Theorem 4.4 aims to identify content as a *block*.
#
# ## Why nonlinear ICA is unidentifiable
#
# ICA assumes that $x = f(z)$ for an invertible $f$ and *independent* sources $z_i$, and tries to recover them by looking for independent components. If $f$ is linear and at most one source is Gaussian, this works, up to order and scale. If $f$ may be any diffeomorphism, it does not {cite:p}`hyvarinen1999`.
#
# ```{prf:corollary} Independence does not identify sources
# :label: darmois-ica
#
# If the density of $x$ satisfies (D), then $x = d^{-1}(u)$ for a diffeomorphism $d^{-1}$ and independent sources $u_i$, and $u_1$ is a function of $x_1$ alone.
# ```
#
# ```{prf:proof}
# Take $u = d(x)$. It is uniform on the cube by {prf:ref}`darmois-theorem`, so its coordinates are independent, and $d_1$ reads only $x_1$. ∎
# ```
#
# This second model reproduces the data exactly, so no amount of data can refute it. Yet if $x_1$ mixes several true sources, so does $u_1$. Our mixture is a case in point: it consists of two independent sources, each $\pm 1$ plus noise, rotated by 45°.

# %% mystnb={"image": {"alt": "Three scatter plots coloured by the first source. In the left square colour changes from left to right. The middle shows four clusters. In the right square colour changes along a bent diagonal."}, "figure": {"caption": "Two explanations of the same observations. Both squares are uniform, so both have independent components. On the left the first true source is the horizontal axis; on the right it is spread over both components.", "name": "fig-darmois-ica"}}
chapter.figure(draw.ica(chapter.seed))

# %%
checks = verify("darmois-order", "nonlinear-ica", seed=chapter.seed)
checks

# %% tags=["remove-input"]
chapter.glue(
    first=checks.case("nonlinear-ica", "d1: weaker rank correlation with a source"),
    second=checks.case("nonlinear-ica", "d2: weaker rank correlation with a source"),
)
assert all(result.ok for result in checks.results.values())

# %% [markdown]
# Each Darmois component follows *both* sources. The weaker of its two rank correlations has size {glue:text}`first:.2f` for $d_1$ and {glue:text}`second:.2f` for $d_2$. Identification needs more information than single views carry. In the first paper, the extra information is the second {term}`view`. In the second, it is the shape of the prior: see {doc}`icm_theory`.
#
# ## Exercises
#
# ```{exercise} A second view refutes the impostor
# :label: darmois-pairs
#
# Treat the first source as content and the second as style, and make pairs by redrawing the second. Predict the alignment loss of the first true source, and of each Darmois component.
# ```
#
# ```{solution-start} darmois-pairs
# :class: dropdown
# ```
#
# The true source is copied, so its loss is zero. Both Darmois components depend on style, so by {prf:ref}`invariance-lemma` neither can be invariant.

# %%
from blockid.theory.darmois.examples import rotation_matrix

unmixed = mixed_sources(degrees=0)
z, z_tilde = unmixed.sample(10_000, generator), unmixed.sample(10_000, generator)
z_tilde[:, 0] = z[:, 0]
x, x_tilde = z @ rotation_matrix(45).T, z_tilde @ rotation_matrix(45).T
print("true sources:", (unmixed(z) - unmixed(z_tilde)).square().mean(dim=0).numpy().round(3))
print("Darmois:     ", (mixture(x) - mixture(x_tilde)).square().mean(dim=0).numpy().round(3))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Infinitely many uniform codes
# :label: darmois-rotations
#
# For a rotation $R$, show that $\Phi(R\, \Phi^{-1}(d(c)))$ is uniform too. Why does this not contradict {prf:ref}`darmois-unique`?
# ```
#
# ```{solution-start} darmois-rotations
# :class: dropdown
# ```
#
# The vector $\Phi^{-1}(d(c))$ is standard normal, a rotation keeps it so, and $\Phi$ makes it uniform again. The new map is not triangular and increasing unless $R$ is the identity. A test can only fail to reject uniformity, so the last line shows that it does reject a map that stretches by a tenth.

# %%
from blockid.theory import normal

u = mixture(mixture.sample(20_000, generator))
for degrees, stretch in [(0, 1), (30, 1), (60, 1), (60, 1.1)]:
    code = normal.cdf(stretch * normal.quantile(u) @ rotation_matrix(degrees))
    change = (code - u).abs().mean()
    print(f"{degrees}°, stretch {stretch}: uniform {is_uniform(code)}, mean change {change:.2f}")
    assert is_uniform(code) == (stretch == 1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} The entropy of your density
# :label: darmois-entropy
#
# Use only `inverse` and `log_det` to estimate the entropy $-\E \log p(c)$ of the banana. Compare it with the exact value.
# ```
#
# ```{solution-start} darmois-entropy
# :class: dropdown
# ```
#
# The banana is a standard normal $c_1$, followed by a normal $c_2$ of standard deviation ½ whose mean depends on $c_1$. Conditional entropies add, so the exact value is $\log(2\pi e) - \log 2$.

# %%
samples = own.inverse(torch.rand(20_000, own.dim, generator=generator))
print(f"estimate {-own.log_det(samples).mean():.3f}; the banana has {np.log(np.pi * np.e):.3f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - **The paper uses, and we proved,** that the Darmois map makes content uniform. Under condition (D), which is ours, it is a triangular diffeomorphism whose determinant is the density.
# - **We checked numerically** that quadrature and a learned flow agree with the closed form.
# - A uniform code, and hence a code with independent components, always exists and is far from unique. {doc}`maximum_entropy` uses the existence, and {doc}`counterexamples` shows that some uniform codes are not even invertible.
