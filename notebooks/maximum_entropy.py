# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Maximum entropy: Theorem 4.4 and InfoNCE
#
# **What stops a code from collapsing, if the encoder is not invertible?** A reward for {term}`entropy` does. Practical encoders squeeze an image into a few numbers, so Theorem 4.4 of {cite:t}`vonkugelgen2021` puts that reward in the place of invertibility. We prove, under a mild condition on the law of content, that its best codes are exactly the invariant, uniform ones, and so hold only content. We then show in what sense the contrastive loss {term}`InfoNCE` approximates this objective, and train on both. The theorem's last step, from "uniform" to "all content", needs more care and has {doc}`its own chapter <counterexamples>`.
#
# Read {doc}`invariance` and {doc}`darmois` first. The notebook runs in under half a minute.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the checks, the pictures and any live run
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
objective = "align_max_ent"  # objective of the live run, or info_nce
temperature = 0.01  # InfoNCE's, in its worked example and in a live run on info_nce
alignment_weight = 1.0  # weight of alignment against entropy; the theorem has 1
steps = None  # training steps of the live run; None keeps the chapter's own choice
encoder = None  # your own encoder, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
import torch
from torch import nn

from blockid.losses import info_nce
from blockid.losses.entropy import align_max_ent
from blockid.papers.content_style.experiments import maxent
from blockid.papers.content_style.figures import maximum_entropy as draw
from blockid.papers.content_style.toy.process import ToyProcess
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.report.panels import drawn_runs

chapter = notebook.start(globals())

# %% [markdown]
# ## The objective
#
# Confine the code to the unit cube, $g : \mathcal X \to (0, 1)^{n_c}$. The *differential entropy* of a code with density $q$ is $H = -\int q \log q$. A code without a density, such as one that lies on a curve, has $H = -\infty$. The paper's objective, which it calls AlignMaxEnt, is
#
# $$\begin{aligned} \mathcal L(g) = {}& \E\, \lVert g(x) - g(\tilde x) \rVert^2 \\ &- H\big(g(x)\big), \end{aligned}$$ (maximum-entropy-objective)
#
# that is, {term}`alignment` minus entropy. All four codes below are functions of content, so alignment cannot choose between them. Entropy can.

# %% mystnb={"image": {"alt": "Four unit squares holding a tiny blob, a diagonal line, a cloud concentrated along the diagonal, and an even cloud. Entropy rises from left to right and ends near zero."}, "figure": {"caption": "Four perfectly aligned codes of one correlated Gaussian content. The more evenly a code fills the square, the higher its entropy. The values come from a 10 × 10 histogram, which cannot resolve finer structure: the second code's true entropy is minus infinity.", "name": "fig-maximum-entropy-codes"}}
chapter.figure(draw.aligned_codes(chapter.seed))

# %% [markdown]
# ```{prf:theorem} The paper's Theorem 4.4, as printed
# :label: maximum-entropy-theorem-4-4
#
# Let the data follow {prf:ref}`invariance-model` and satisfy {prf:ref}`conditions (i) to (iii) <invariance-conditions>`. Any smooth $g : \mathcal X \to (0, 1)^{n_c}$ that minimises $\mathcal L$ block-identifies content.
# ```
#
# The paper's proof has three steps: minimisers are invariant and uniform; so they depend on content alone; so they are invertible functions of it. We prove the first two here. The third does not hold without a further hypothesis, which {prf:ref}`counterexamples-repaired` supplies. The {ref}`errata <errata-hypotheses>` list what we add.
#
# ## The best codes are invariant and uniform
#
# ```{prf:lemma} The uniform law has the greatest entropy
# :label: maximum-entropy-uniform
#
# Every law on the unit cube has $H \le 0$, with equality only for the uniform law.
# ```
#
# ```{prf:proof}
# The convex function $t \log t$ lies above its tangent at 1, so $t \log t \ge t - 1$, with equality only at $t = 1$. Put $t = q(y)$ and integrate over the cube, whose volume is one:
#
# $$-H = \textstyle\int q \log q \ge \int (q - 1) = 0.$$
#
# Equality forces $q = 1$ almost everywhere. ∎
# ```
#
# So $\mathcal L$ is a sum of two terms that are never negative, alignment and $-H$. It is zero exactly when the code is both invariant and uniform. But could the two terms conflict, so that the minimum is a compromise that admits some style? They do not, because one encoder makes both vanish.
#
# ```{prf:proposition} The minimum is zero (the paper's Claim A.1)
# :label: maximum-entropy-claim
#
# Assume (i), and {prf:ref}`condition (D) <darmois-condition>` for the law of content. Let $d$ be the Darmois map of content. Then $g^* = d \circ f^{-1}_{1:n_c}$ is smooth and has $\mathcal L(g^*) = 0$.
# ```
#
# ```{prf:proof}
# It is a composition of smooth maps. It gives both views the code $d(c)$, so the alignment term is zero. By {prf:ref}`darmois-theorem` that code is uniform, so the entropy is zero. ∎
# ```
#
# ```{prf:corollary} Minimisers hold only content
# :label: maximum-entropy-only-content
#
# Under (i) to (iii) and (D), every smooth minimiser of $\mathcal L$ has the form $g(x) = a(c)$, where $a$ is smooth and $a(c)$ is uniform on the cube.
# ```
#
# ```{prf:proof}
# A minimiser does at least as well as $g^*$, so both of its terms are zero. Zero alignment makes $g \circ f$ invariant, and {prf:ref}`invariance-lemma` gives $a$. Zero entropy makes $a(c)$ uniform, by {prf:ref}`maximum-entropy-uniform`. ∎
# ```
#
# The encoder $g^*$ is only a witness that zero can be reached. Nobody has to compute it, and a trained encoder need not resemble it. The argument works with any positive weight on the alignment term. It also works for a code of fewer than $n_c$ coordinates, which cannot hold all of the content, but not for one of more.

# %%
verify("maximum-entropy", "darmois-is-optimal", seed=chapter.seed)

# %% [markdown]
# ### Why we assume (D)
#
# The paper concludes that $d$ is smooth because $p_z$ is smooth, and so its marginal $p_c$ is. That holds for Gaussians and most other familiar laws, but integrating over an unbounded style can destroy smoothness.
#
# ```{prf:example} A kinked marginal
# :label: maximum-entropy-kink
#
# The density $p(c, s) \propto \varphi(c)\, [\varphi(s) + c^2 \varphi(cs)]$ is smooth and positive on the whole plane. For $c \ne 0$, substituting $t = cs$ gives $\int c^2 \varphi(cs)\, ds = |c|$, and the same formula holds at $c = 0$. Hence
#
# $$p_c(c) \propto \varphi(c)\, (1 + |c|),$$
#
# which has a corner at zero. Its distribution function, which is $d$, has no second derivative there.
# ```

# %% mystnb={"image": {"alt": "Left: a heat map shaped like a cross, with thin arms reaching up and down beside zero content. Right: a curve with two humps and a sharp notch at zero, with computed points lying on it."}, "figure": {"caption": "As content approaches zero, a little mass escapes to ever larger styles. The joint density stays smooth, but the marginal has a corner.", "name": "fig-maximum-entropy-kink"}}
chapter.figure(draw.kink())

# %%
verify("kinked-marginal", "kinked-marginal-symbolic", seed=chapter.seed)

# %% [markdown]
# ## InfoNCE approximates the objective
#
# In practice nobody computes an entropy. For a batch of $K$ pairs with codes $y_i = g(x_i)$ and $\tilde y_i = g(\tilde x_i)$, and a {term}`temperature` $\tau > 0$, contrastive learning minimises {py:func}`~blockid.losses.info_nce`, whose mean is
#
# $$\begin{aligned} \ell_K = \E \Big[ &\lVert y_1 - \tilde y_1 \rVert^2 / \tau \\ &+ \log \sum_{j=1}^K e^{-\lVert y_1 - \tilde y_j \rVert^2 / \tau} \Big]. \end{aligned}$$
#
# The first term is alignment. The sum in the second is, up to a constant, a kernel estimate of the density of codes at $y_1$, and the mean of a log-density is a negative entropy. The paper notes this resemblance, which {cite:t}`wangisola2020` studied on the sphere. Here is the precise form.
#
# ```{prf:proposition} The limit of InfoNCE
# :label: maximum-entropy-limit
#
# Let the codes be bounded, and let $q_\tau$ be the density of $\tilde y$ plus independent $\mathcal N(0, \frac\tau2 I)$ noise. As $K \to \infty$,
#
# $$\begin{aligned} \ell_K - \log K \to {}& \tfrac1\tau\, \E\, \lVert y - \tilde y \rVert^2 - H_\tau \\ &+ \tfrac{n_c}{2} \log(\pi\tau), \end{aligned}$$
#
# where $H_\tau = -\E \log q_\tau(y)$. Moreover $H_\tau \ge H(y)$.
# ```
#
# ```{prf:proof}
# Subtracting $\log K$ turns the sum into an average. Its term $j = 1$ adds at most $1/K$. Given $y_1$, the other terms are independent and identically distributed, so by the law of large numbers the average tends to
#
# $$\E_{\tilde y}\, e^{-\lVert y_1 - \tilde y \rVert^2 / \tau} = (\pi\tau)^{n_c/2}\, q_\tau(y_1).$$
#
# The equality holds because $e^{-\lVert v \rVert^2 / \tau} / (\pi\tau)^{n_c/2}$ is the density of the noise. Bounded codes keep every term between a positive constant and 1, so the logarithm is bounded and the limit passes through the expectation.
#
# Finally, if $y$ has a density $q$, then $H_\tau - H(y) = \E \log\big(q(y) / q_\tau(y)\big)$ is a Kullback–Leibler divergence, which is never negative. If it has none, $H(y) = -\infty$. ∎
# ```
#
# Compare this with {eq}`maximum-entropy-objective`. There are three differences.
#
# 1. **A finite batch** biases the loss. Each code counts its own partner as a neighbour, which matters unless many other codes lie within about $\sqrt\tau$ of it.
# 2. **Alignment has the weight $1/\tau$.** By itself this is harmless.
# 3. **The entropy is blurred** at the scale $\sqrt{\tau/2}$. The blur spills mass out of the cube, so a code near a face seems to be in a sparse region, and is rewarded.
#
# The third difference changes the minimiser, and a larger batch does not remove it. Here is the loss, at your `temperature`, for two perfectly aligned codes on the unit interval.


# %%
def contrastive(y, y_tilde, temperature):
    distances = (y[:, None] - y_tilde).square().sum(dim=2) / temperature
    return (distances.diagonal() + (-distances).logsumexp(dim=1)).mean()


even = torch.linspace(0, 1, 512)[:, None]
for name, y in {"uniform codes": even, "codes at 0 and 1": even.round()}.items():
    value = contrastive(y, y, temperature)
    torch.testing.assert_close(value, info_nce(y, y, temperature), rtol=1e-3, atol=1e-3)
    print(f"{name}: {value:.3f}")

# %% mystnb={"image": {"alt": "Left: three falling curves level off at dotted lines, the lowest temperature last. Right: the curve for uniform codes starts below that for endpoint codes and crosses above it as temperature rises."}, "figure": {"caption": "Perfectly aligned codes on the unit interval. Left: the lower the temperature, the larger the batch that is needed to reach the limit. Right: at high temperature, InfoNCE prefers a code with only two values to the uniform code.", "name": "fig-maximum-entropy-limits"}}
chapter.figure(draw.infonce_limits(chapter.seed))

# %%
verify("infonce-limit", "infonce-entropy", "infonce-temperature", seed=chapter.seed)

# %% [markdown]
# So, apart from a constant and the weight on alignment, InfoNCE approaches the theorem's objective when $K$ grows first and $\tau$ shrinks afterwards. We proved the first limit, and only checked the second, for uniform codes.
#
# The paper's {doc}`numerical experiment <numerical>` uses $\tau = 1$ and works well. It escapes the trouble above because its encoder is *unbounded*. Multiplying a code by $\lambda$ has the same effect as dividing $\tau$ by $\lambda^2$, so such an encoder chooses its own temperature. It also falls outside the theorem, which needs the cube. The {doc}`image experiments <views>` put their codes on a sphere, and there the temperature matters again.
#
# ## Training on the theorem's own objective
#
# To stay inside the theorem we end a smooth network with $\Phi$, so that its code lies in the unit square, and minimise {eq}`maximum-entropy-objective` as it stands. The data are the {py:class}`~blockid.papers.content_style.toy.process.ToyProcess` of {doc}`generative`.
#
# The entropy has to be estimated from a batch. Like InfoNCE we use a Gaussian kernel, but we *reflect* it at the faces of the cube. With a width $w$, each coordinate contributes the factor
#
# $$k(u, v) = \sum_{v' \in \{v,\, -v,\, 2 - v\}} \mathcal N(u; v', w^2),$$
#
# and $H$ is estimated by minus the mean log-density of the batch's own codes. No mass spills out, so blurring leaves the uniform density as it is, and crowding the faces earns nothing. The cell checks the objective against the package's {py:func}`~blockid.losses.entropy.align_max_ent`, which sums the same kernel as a cosine series.


# %%
def entropy(y, width=0.07):
    mirrors = torch.stack([y, -y, 2 - y])
    gaps = (y[:, None] - mirrors[:, None]) / width  # mirror, code, other code, coordinate
    kernel = (-gaps.square().clamp(max=50) / 2).exp().sum(dim=0) / (width * (2 * torch.pi) ** 0.5)
    return -(kernel[..., 0] * kernel[..., 1]).mean(dim=1).log().mean()


def alignment_minus_entropy(y, y_tilde):
    return alignment_weight * (y - y_tilde).square().sum(dim=1).mean() - entropy(y)


torch.manual_seed(chapter.seed)
y, y_tilde = torch.rand(2, 256, 2) ** 2
fast = align_max_ent(y, y_tilde, alignment_weight=alignment_weight, bandwidth=0.07)
torch.testing.assert_close(alignment_minus_entropy(y, y_tilde), fast.loss, rtol=1e-4, atol=1e-4)

# %% [markdown]
# Training needs nothing more than an ordinary loop. The latents serve only to make the views and, at the end, to score the code.

# %%
process = ToyProcess(chapter.seed)
views, _ = process.training_set()  # two views of 50,000 observations
network = nn.Sequential(nn.Linear(4, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 2))
optimiser = torch.optim.Adam(network.parameters(), lr=0.01)


def g(x):
    return torch.special.ndtr(network(x))  # Φ keeps the code in the unit square


for _ in range(30 if chapter.profile == "smoke" else 500):
    x, x_tilde = views[:, torch.randint(views.shape[1], (192,))]
    value = alignment_minus_entropy(g(x), g(x_tilde))
    optimiser.zero_grad()
    value.backward()
    optimiser.step()

found = process.score(g)
print(f"content R² {found['content']:.3f}, style R² {found['style']:.3f}")

# %%
verify("entropy-estimator", seed=chapter.seed)

# %% [markdown]
# The package's experiment is the same loop, with whitened inputs, a decaying learning rate and a record of the run. The parameters `objective`, `steps`, `encoder`, `loss` and `augmentation` act on it.

# %% mystnb={"image": {"alt": "A unit square filled with points whose colour runs from one side to the other."}, "figure": {"caption": "The codes of the live run, coloured by a true content variable. With the default objective they fill the square evenly, and the colour changes smoothly across it.", "name": "fig-maximum-entropy-live"}}
live = chapter.run(
    maxent.EXPERIMENT,
    {"steps": 700},
    objective=objective,
    temperature=temperature if objective == "info_nce" else None,
    alignment_weight=alignment_weight,
    steps=steps,
    kept_rows=2000,
    encoder=encoder,
    loss=loss,
    augmentation=augmentation,
)
chapter.figure(draw.trained_codes({"live run": live}), records=[live])

# %% tags=["remove-input"]
table = chapter.load("content-style/maximum-entropy")
chapter.glue(
    live_content=live.scores.get("content"),
    live_style=live.scores.get("style"),
    own_content=table.mean("AlignMaxEnt", "content"),
    own_style=table.mean("AlignMaxEnt", "style"),
    own_entropy=table.mean("AlignMaxEnt", "entropy"),
    cold_content=table.mean("InfoNCE, temperature 0.01", "content"),
    hot_content=table.mean("InfoNCE, temperature 1", "content"),
)
means = table.grid().reindex(columns=["entropy", "content", "style"])
chapter.guard(
    {
        "The theorem's objective gives a uniform code of the content.": (
            table.mean("AlignMaxEnt", "entropy") > -0.01
            and table.mean("AlignMaxEnt", "content") > 0.98
        ),
        "As the temperature rises, the code crowds into the corners and loses content.": (
            means["entropy"].is_monotonic_decreasing
            and means["content"].is_monotonic_decreasing
            and means["entropy"].min() < -3
        ),
        "Every code ignores style.": means["style"].max() < 0.05,
    }
)

# %% [markdown]
# This run has a content $R^2$ of {glue:text}`live_content:.3f` and a style $R^2$ of {glue:text}`live_style:.3f`. The stored runs train the same network for longer, on this objective and on InfoNCE. Their entropies come from a histogram of fresh samples, not from the estimator that was trained on.

# %% mystnb={"image": {"alt": "Four unit squares. The first is evenly filled, the second has denser edges, the third has its points clumped on a three-by-three lattice, and the fourth has nearly all points in its corners."}, "figure": {"caption": "Codes of the same bounded network under four objectives, from seed 0. The theorem's objective gives a uniform code. As the temperature rises, InfoNCE pushes codes to the faces, then into clumps, and finally into the corners.", "name": "fig-maximum-entropy-trained"}}
chapter.figure(draw.trained_codes(drawn_runs(table)), records=[table])

# %%
chapter.table("content-style/maximum-entropy")

# %% [markdown]
# The theorem's objective reaches an entropy of {glue:text}`own_entropy:.3f`, where zero is the most possible. Its content score is {glue:text}`own_content:.3f` and its style score {glue:text}`own_style:.3f`. With a bounded code, InfoNCE's content score falls from {glue:text}`cold_content:.2f` at the lowest temperature to {glue:text}`hot_content:.2f` at $\tau = 1$: the code still ignores style, but it squeezes content into the corners, where the probe cannot resolve it.
#
# ## Exercises
#
# ```{exercise} One coordinate too many
# :label: maximum-entropy-too-large
#
# Let there be one content variable but two code coordinates. Compare the objective for the codes $(\Phi(c), \Phi(c))$ and $(\Phi(c), \Phi(s_1))$. Which wins, and which step of the proof fails?
# ```
#
# ```{solution-start} maximum-entropy-too-large
# :class: dropdown
# ```
#
# A smooth function of one variable traces a curve, which has no density in the square. So every invariant code has entropy $-\infty$, and {prf:ref}`maximum-entropy-claim` has no witness. The code that reads style pays a small alignment cost, and wins. This is why style leaks into codes that are too large, as {doc}`output_size` shows. A histogram shows the trend as its bins shrink.

# %%
from blockid.losses import alignment
from blockid.papers.content_style.theory.invariance import sample_pairs
from blockid.theory import normal
from blockid.theory.measures import histogram_entropy

generator = torch.Generator().manual_seed(chapter.seed)
z, z_tilde = sample_pairs(100_000, generator)
for name, columns in {"content twice": [0, 0], "content and style": [0, 1]}.items():
    code, code_tilde = normal.cdf(z[:, columns]), normal.cdf(z_tilde[:, columns])
    values = [alignment(code, code_tilde) - histogram_entropy(code, bins) for bins in (5, 10, 20)]
    print(f"{name}: objective with 5, 10 and 20 bins:", *(f"{value:.3f}" for value in values))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} The price of dependence
# :label: maximum-entropy-dependence
#
# Show that for a Gaussian content with unit variances and correlation $\rho$, the code $\Phi(c)$ has entropy $\frac12 \log(1 - \rho^2)$. Does {py:func}`~blockid.losses.entropy.cube_entropy` agree?
# ```
#
# ```{solution-start} maximum-entropy-dependence
# :class: dropdown
# ```
#
# The code has density $p(c) / (\varphi(c_1) \varphi(c_2))$, so its entropy is minus the mutual information of $c_1$ and $c_2$. That information is $-\frac12 \log(1 - \rho^2)$. The estimate follows the formula until the cloud becomes nearly as thin as the kernel.

# %%
import math

from blockid.losses.entropy import cube_entropy
from blockid.theory.darmois.examples import correlated_gaussian

for rho in (0.5, 0.8, 0.99):
    code = normal.cdf(correlated_gaussian(rho).sample(2000, generator))
    print(
        f"ρ = {rho}: exact {math.log(1 - rho**2) / 2:.2f}, estimate {cube_entropy(code, 0.07):.2f}"
    )

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Where InfoNCE changes its mind
# :label: maximum-entropy-crossing
#
# Use {prf:ref}`maximum-entropy-limit` to find the limit of $\ell_K - \log K$ for an aligned code that is 0 or 1 with equal probability. Above which temperature does it beat the uniform code? What if the interval is ten times as long?
# ```
#
# ```{solution-start} maximum-entropy-crossing
# :class: dropdown
# ```
#
# Half of the other codes are at distance 0 and half at distance 1, so the limit is $\log\big[(1 + e^{-1/\tau}) / 2\big]$. The cell below finds the crossing. The loss depends on distances only through their square over $\tau$, so an interval ten times as long moves the crossing to a hundred times the temperature.

# %%
from scipy.optimize import brentq

from blockid.papers.content_style.theory.infonce import endpoint_limit, uniform_limit

print(f"crossing at τ = {brentq(lambda t: endpoint_limit(t) - uniform_limit(t), 0.01, 1):.3f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - **The paper states** that minimisers of alignment minus entropy block-identify content.
# - **We proved,** under the extra condition (D), that they are uniform functions of content alone, and that InfoNCE tends to a blurred form of the objective.
# - **We checked numerically** that training on the objective itself keeps content and drops style, and that InfoNCE with a bounded code needs a low temperature.
# - **Still to come:** must a uniform function of content be invertible? See {doc}`counterexamples`.
