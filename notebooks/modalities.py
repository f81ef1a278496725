# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # More views, and other modalities
#
# **Must the two views be the same kind of thing, and must there be only two?** {glue:text}`answer` With two different mixings and independent latents, both codes hold the content and nothing else: our seeds predict it with $R^2$ of {glue:text}`content` along its worst axis. With four views that each miss a latent, the worst of eleven shared blocks scores {glue:text}`worst_block:.3f`. {glue:text}`dependent_answer` At `laptop` these are short runs with aids of our own: whitened inputs and, for two modalities, a linear start.
#
# The first result is from {cite:t}`daunhawer2023` and the second from {cite:t}`yao2024`. Read {doc}`numerical` first, and {doc}`counterexamples` for the last section. The notebook trains a few tiny encoders in seconds, and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs and of the check
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
seen = "abc,bcd,acd"  # for each view of the live run, the latents that it sees, as letters
dependent = False  # whether the live run's latents are correlated
steps = None  # steps of the live run; None is a short run at laptop, else the profile's own
turns = 2  # how often the counterexample's wrap goes round

# %%
import numpy as np
import pandas as pd

from blockid.evaluation import r2_scores
from blockid.experiments.assessment import assess
from blockid.papers.later import claims, counterexample, figures
from blockid.papers.later.experiments import multimodal, multiview
from blockid.papers.later.names import SETTINGS
from blockid.papers.later.processes import shared_blocks
from blockid.report import notebook
from blockid.report.checks import verify
from blockid.report.claims import by_seed, claims_frame
from blockid.report.panels import cell_values
from blockid.report.profiles import profile_changes
from blockid.theory.measures import collision_rate, is_uniform
from blockid.training.simulation import mutual_info_nce

chapter = notebook.start(globals())
loop_steps = 20 if chapter.profile == "smoke" else 500

# %% [markdown]
# ## Two modalities
#
# An image and its caption are not two augmentations of one thing. Each comes from its own mechanism, and each has properties that the other lacks, such as lighting and word order. So give each modality its own {term}`mixing`, and latents $m_1$ or $m_2$ that are specific to it:
#
# $$
# x_1 = f_1(c, s, m_1), \qquad x_2 = f_2(c, \tilde s, m_2).
# $$ (eq-modalities-process)
#
# As before, the {term}`content` $c$ is shared, and the {term}`style` $\tilde s$ is a changed copy of $s$. Each modality gets its own encoder, and neither is the anchor by right. So the loss is {term}`InfoNCE`, {eq}`eq-numerical-info-nce`, averaged over both directions. The claim is that both codes hold the content and nothing else.
#
# Here it is in plain PyTorch, with two coordinates in each block. Nothing tells one encoder what the other's coordinates mean. They have to agree on a common language.

# %%
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(chapter.seed)
W = torch.linalg.qr(torch.randn(2, 2, 6, 6)).Q  # two layers for each modality, never trained
g = nn.ModuleList(nn.Sequential(nn.Linear(6, 64), nn.ELU(), nn.Linear(64, 2)) for _ in range(2))


def sample(n):
    c, s, change, m1, m2 = torch.randn(5, n, 2)
    return torch.cat([c, s, m1], 1), torch.cat([c, s + change, m2], 1)


def encode(z, k):  # modality k has its own mixing and its own encoder
    return g[k](F.leaky_relu(z @ W[k, 0], 0.2) @ W[k, 1])


def symmetric_info_nce(y1, y2):
    logits, partners = -torch.cdist(y1, y2).square(), torch.arange(len(y1))
    return (F.cross_entropy(logits, partners) + F.cross_entropy(logits.T, partners)) / 2


optimiser = torch.optim.Adam(g.parameters(), lr=0.02)
for _ in range(loop_steps):
    y1, y2 = (encode(z, k) for k, z in enumerate(sample(256)))
    optimiser.zero_grad()
    symmetric_info_nce(y1, y2).backward()
    optimiser.step()

pair = y1.double(), y2.double()
torch.testing.assert_close(symmetric_info_nce(*pair), mutual_info_nce(pair))  # the package's loss
for k, z in enumerate(sample(4000)):
    code = encode(z, k).detach()
    r2 = r2_scores(code[:2000], z[:2000], code[2000:], z[2000:], "linear").reshape(3, 2).mean(1)
    print(f"modality {k + 1}: content {r2[0]:.2f}, style {r2[1]:z.2f}, specific {r2[2]:z.2f}")

# %% [markdown]
# The authors' simulation has five coordinates in each block and three-layer mixings ({py:class}`~blockid.papers.later.processes.TwoModalities`). We run it with independent latents, and with the `causal` dependence of {eq}`eq-numerical-process`. As a control, the second modality draws a content of its own.

# %% mystnb={"image": {"alt": "Three dot plots of the scores of content, style and specific latents. With independent latents, style and specific latents are at zero, and content is at one. With causal dependence, style is high and above its mark. In the control, content is at zero and style is high."}, "figure": {"caption": "With independent latents the codes hold the content, and only the content. A dash is the score that the true content would get, which for the other blocks is their ceiling. Each group of marks is one seed. At the laptop profile these are reduced runs, with our linear start.", "name": "fig-modalities-blocks"}}
two = chapter.load("later/multimodal")
chapter.figure(figures.modalities(two), records=[two])

# %%
chapter.table("later/multimodal")


# %% tags=["remove-cell"]
def both(row, *blocks):
    return pd.Series([two.mean(row, f"modality {k}: {b}") for k in (1, 2) for b in blocks])


content = assess(claims.MODALITIES[0], chapter.load)
others = both("independent", "style", "specific").abs().max()
usual = np.minimum(
    *(cell_values(two, "independent, usual start", f"modality {k}: content") for k in (1, 2))
)
excess = two.mean("causal", "modality 1: style") - two.mean("causal", "style_from_content")
chapter.glue(
    content=by_seed(claims.MODALITIES[0], chapter.load),
    usual=", ".join(f"{score:.2f}" for score in usual),
    others=others,
    untrained=two.mean("independent", "untrained_content"),
    excess=excess,
    causal=both("causal", "content").min(),
    causal_worst=by_seed(claims.MODALITIES[2], chapter.load),
    control_style=both("control", "style").min(),
)
chapter.guard(
    {
        "With independent latents, the codes hold nothing but content.": others < 0.1,
        "Every seed keeps all of it.": content.status == "holds",
        "From the usual start, a seed can lose about a fifth.": 0.75 < usual.min() < 0.85,
        "Its loss is nearly zero all the same.": all(
            run.curves["loss"][-1] < 0.05 for row, run in two.runs if "usual" in row
        ),
        "With causal dependence, style exceeds its ceiling.": excess > 0.05,
        "A high content score then hides a lost axis in every seed.": (
            cell_values(two, "causal", "worst_content_axis").max() < 0.25
            and both("causal", "content").min() > 0.9
        ),
        "The control loses the content and learns the style.": both("control", "content").max()
        < 0.1
        < 0.5
        < both("control", "style").min(),
    }
)

# %% [markdown]
# With independent latents, style and the specific latents score within {glue:text}`others:.3f` of zero. The content scores, along the worst principal axis in either modality, are {glue:text}`content`. An untrained encoder has {glue:text}`untrained:.2f` overall. Every seed passes 0.95, our bound for *all* of the content.
#
# **That took an aid which the authors' code lacks.** From the usual random weights, the same seeds score {glue:text}`usual` overall: a run can lose about a fifth of the content, as if one of its five dimensions were missing. No style takes its place, and the loss is nearly zero, so training has little left to gain. Our reading is that the code has *folded* a coordinate, as an absolute value does. Partners still agree, and among so few negatives two merged contents rarely meet. So we start each encoder as a linear map, which cannot fold. Hidden units are paired as $u$ and $-u$, and the next layer subtracts them {cite:p}`balduzzi2017`. This changes where training begins, and neither the network nor the loss. Our batches and runs are far smaller than the authors', so the folds are no evidence against their claim.
#
# With causal dependence, most of the style score is what the content itself predicts. But it exceeds that {term}`ceiling` by {glue:text}`excess:.2f`, so style {term}`leaks <leakage>` here as it did {doc}`with one modality <output_size>`. Content is lost as it was there, too. Its mean score is at least {glue:text}`causal:.2f`, but along its worst principal axis the seeds score {glue:text}`causal_worst`.
#
# The control loses the content, as it must. It also shows something less obvious: its codes now predict *style*, with about {glue:text}`control_style:.1f`. Style was always correlated between the modalities, and was dropped only because something steadier was on offer. {doc}`The next chapter <anisotropy>` starts from there.
#
# ## Four partial views
#
# Now let there be several views, each a mixture of only some of the latents. We name latents by letters. What counts as content then depends on whom you ask: every set of views has its own, the latents that all its members see.

# %%
views = multiview.MultiviewConfig().seen
for members, block in shared_blocks(views).items():
    print(" ∩ ".join(views[k] for k in members), "=", block)

# %% [markdown]
# The claim is that one encoder for each view identifies all these blocks at once. A view's code has one coordinate for each latent that it sees. For every set $V$ of views, select the coordinates that are set aside for its shared block $B_V$, and contrast only those:
#
# $$
# \sum_{V} \operatorname{InfoNCE}\big(g_k(x_k)_{B_V} : k \in V\big).
# $$ (eq-modalities-subsets)
#
# This is {py:class}`~blockid.papers.later.losses.SubsetInfoNCE`. It is told *which* coordinates go together, as it is by default in the authors' code. It is never told a latent's value.
#
# The theory predicts a whole matrix. The coordinates for a block should give each of its latents an $R^2$ of one. They should give any other latent its ceiling, which is zero unless the latents are correlated.

# %% mystnb={"image": {"alt": "Four grids with a row for each set of views and a column for each latent. For independent latents, the predicted and the measured grid have the same pattern of ones and zeros. For correlated latents, the cells outside each block are partly filled in both, and nearly alike."}, "figure": {"caption": "What the theory says that each set of views identifies, beside what we measured. Outside a block the theory's value is the ceiling. A blank cell is within 0.05 of zero, and a negative one is the noise of a small probe. Seed 0, of reduced runs at the laptop profile.", "name": "fig-modalities-views"}}
four = chapter.load("later/partial-views")
first = {row: record for row, record in four.runs if record.seed == 0 and row != "control"}
chapter.figure(figures.blocks(first), records=[four])

# %% [markdown]
# The table scores each block in the worst of its views, for all seeds. A further column has the most by which a latent outside a block exceeds its ceiling. The control keeps only the term of {eq}`eq-modalities-subsets` in which all four views meet.

# %%
chapter.table("later/partial-views")

# %% tags=["remove-cell"]
grid = four.grid().reindex(["independent", "dependent", "control"])
shared, above = (
    grid.reindex(columns=claims.BLOCKS),
    grid.reindex(columns=["worst_excess"]).squeeze(),
)
chapter.glue(
    answer=chapter.sentence(
        "Neither is needed.",
        content.status == "holds"
        and shared.loc["independent"].min() > 0.9
        and above["independent"] < 0.1,
    ),
    dependent_answer=chapter.sentence(
        "With dependent latents, some codes also hold what they should not.",
        excess > 0.05 and above["dependent"] > 0.1,
    ),
    worst_block=shared.loc["independent"].min(),
    dependent_blocks=by_seed(claims.VIEWS[2], chapter.load),
    dependent_excess=by_seed(claims.VIEWS[3], chapter.load),
    control_all=shared.loc["control"].iloc[-1],
    control_others=shared.loc["control"].iloc[:-1].max(),
)
split = assess(claims.VIEWS[2], chapter.load).reason == "the seeds disagree"
chapter.guard({"With correlated latents the seeds disagree.": split})

# %% [markdown]
# The control scores {glue:text}`control_all:.2f` on the block that all four share, and at most {glue:text}`control_others:.2f` on the others. So the smaller sets are what reveal the other latents. With correlated latents the seeds disagree, and each draws its own covariance. Seed by seed, the worst block scores {glue:text}`dependent_blocks`, and the most above a ceiling is {glue:text}`dependent_excess`. We have not run the authors' far longer training, which may close that gap.
#
# ### Choose who sees what
#
# This {term}`live run` takes its views from the parameter `seen`. Any two to six views will do, and they may differ in size. So short a run can stall and miss a latent; if yours does, raise `steps`.

# %% mystnb={"image": {"alt": "Two small grids with a row for each set of views and a column for each latent: the predicted scores, and the measured ones."}, "figure": {"caption": "The views of the parameter seen: theory beside a run that is much shorter than those of the table.", "name": "fig-modalities-live"}}
short = {"steps": 600, "hidden": (48, 48, 48), "condition_draws": 1_000, "condition_rank": 1}
live = chapter.run(multiview.EXPERIMENT, short, seen=seen, dependent=dependent, steps=steps)
chapter.figure(figures.blocks({"live run": live}), records=[live])

# %% [markdown]
# ## The counterexample, with two modalities
#
# The objective behind InfoNCE asks for codes that agree and have maximum {term}`entropy`. {doc}`counterexamples` showed that such a code can still merge two contents. A second modality might seem to help, since two different encoders would now have to make the same mistake. But nothing keeps them from it.
#
# ```{prf:example} The twofold wrap, twice
# :label: modalities-wrap
#
# In {eq}`eq-modalities-process`, let $c$ be a standard normal pair, and let $f_1$ and $f_2$ be any {term}`diffeomorphisms <diffeomorphism>`. Let $a$ be {prf:ref}`the twofold wrap <counterexamples-twofold>`, and for $k = 1, 2$ put
#
# $$g_k(x_k) = a\big(f_k^{-1}(x_k)_{1:2}\big).$$
#
# These smooth encoders into the open unit square minimise
#
# $$\E\,\|g_1(x_1) - g_2(x_2)\|^2 - \tfrac12 \big[H(g_1(x_1)) + H(g_2(x_2))\big],$$
#
# and neither block-identifies the content.
# ```
#
# ```{prf:proof}
# Both codes equal $a(c)$, so the first term is zero, its least value. By {prf:ref}`counterexamples-box-muller`, $a(c)$ is uniform on the square, where no law has more entropy. So both terms are at their best. But $a$ is two-to-one, so no function of either code returns $c$. ∎
# ```
#
# In code, with $f_k(z) = \sinh(Q_k z)$ for two random rotations $Q_k$. The share of collisions is near one half for a map that is two-to-one, and near zero for an injective one.

# %%
generator = torch.Generator().manual_seed(chapter.seed)
codes = []
for z in counterexample.draw_latents(20_000, generator):
    modality = counterexample.Modality.draw(generator)
    codes.append(code := modality.encode(modality.mix(z), turns))
    print(f"uniform: {is_uniform(code)}; collisions: {collision_rate(code, z[:, :2]):.2f}")
torch.testing.assert_close(*codes)

# %%
verify("two-modality-wrap", seed=chapter.seed)

# %% [markdown]
# ## What we read
#
# We read the abstracts of both papers and their released simulations, and **not their theorems or proofs**. The example above is about the objective that it writes out. We do not say that it contradicts a theorem of either paper, whose assumptions may exclude it. We did not read their tables either, so no published figure stands beside ours, and we did not run their experiments on images and text. The tests below are our own reading of what they claim.

# %%
chapter.frame(claims_frame(claims.MODALITIES + claims.VIEWS, chapter.load))

# %% [markdown]
# ## What `laptop` changes
#
# The `paper` {term}`profile` has the sizes and the optimiser of the released code, whose defaults may differ from the papers. In both profiles the {term}`negatives <negative>` are the other pairs of the batch, where their code draws a separate batch, and we do not clip gradients. {doc}`numerical` explains Muon and {term}`whitening`. For two modalities, and then for four views:

# %%
chapter.frame(profile_changes(multimodal.EXPERIMENT, SETTINGS | {"linear_start": "Linear start"}))
chapter.frame(profile_changes(multiview.EXPERIMENT, SETTINGS))

# %% [markdown]
# ```bash
# blockid run multimodal --set process=statistical
# blockid run multiview --set seen=abcd,bcde,ae
# ```
#
# ## Exercises
#
# ```{exercise} Room to spare
# :label: ex-modalities-room
#
# Give two modalities one coordinate in each block, and codes of size two. The spare coordinate could go to the style or to the specific latent. Neither is content. Which will it take?
# ```
#
# ```{solution-start} ex-modalities-room
# :class: dropdown
# ```
#
# The style. It is correlated between the modalities, so it helps to find the partner. The specific latents are independent of the other modality, and can only push partners apart.

# %%
plane = short | {"steps": 300, "fit_rows": 256}
roomy = chapter.run(multimodal.EXPERIMENT, plane, block_size=1, output_size=2)
found = pd.Series(roomy.scores).reindex(["content", "style", "specific"])
chapter.frame(found.to_frame("modality 1").T, [roomy])
chapter.guard({"The spare coordinate takes the style.": found["style"] > 0.5 > found["specific"]})

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} A latent that no set of views isolates
# :label: ex-modalities-single
#
# With the four views above and independent latents, can the loss tell `a` apart from `b`? What fifth view would do it?
# ```
#
# ```{solution-start} ex-modalities-single
# :class: dropdown
# ```
#
# No. Every view that sees `a` also sees `b`. Rotating those two coordinates alike in every code leaves {eq}`eq-modalities-subsets` unchanged, so the loss cannot prefer one rotation. A fifth view must see one and not the other. With a view of `a` alone, `a` becomes a block of its own:

# %%
for candidate in (views, (*views, "a")):
    print(sorted(set(shared_blocks(candidate).values()), key=lambda block: (len(block), block)))

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - Two encoders, for two different mixings, both learn what their modalities share. A short run can miss part of it, unless it starts well.
# - With several partial views, every set of them has its own content, and one encoder for each view learns them all.
# - With independent latents, nothing else enters the codes. With dependent ones our short runs can leak style and lose a thin direction of content, as they do in the first paper's experiment.
# - A second modality does not rule out a code that merges contents.
