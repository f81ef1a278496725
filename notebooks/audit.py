# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Auditing a representation: what did it keep?
#
# **Do well-known pretrained networks separate an object's class from everything else?**
# {glue:text}`answer` On our rendered scenes, DINOv2's output gives the class with accuracy
# {glue:text}`dino_class:.2f`. But it also gives the background hue with
# $R^2 =$ {glue:text}`dino_background:.2f`, and the object's height with
# {glue:text}`dino_height:.2f`, although neither has anything to do with the class.
#
# You can ask the same of any encoder, provided that you know the {term}`factors <factor>` behind
# some of its inputs. An *audit* measures whether its {term}`code` holds *all* of the
# {term}`content`, and *only* the content. We audit four codes whose faults we know, then the
# pretrained networks, and end with a template for your own model.
#
# Read {doc}`setting` first. The notebook downloads nothing and runs in under a minute.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the samples and of the audits' splits
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists

# %%
import numpy as np
import pandas as pd
import torch

import blockid
from blockid.data.causal3dident import r2_ceilings
from blockid.data.images import load_images
from blockid.papers.content_style.experiments.pretrained import EXPERIMENT, layer_embeddings
from blockid.papers.content_style.figures import audit as figures
from blockid.report import notebook

chapter = notebook.start(globals())
rows = {"smoke": 120, "laptop": 750, "paper": 6000}[chapter.profile]

# %% [markdown]
# ## A code whose faults we know
#
# Take a world with four factors. Shape and size are content; light and hue are {term}`style`. Hue
# is independent of the rest, but larger objects tend to be lit more brightly.

# %%
rng = np.random.default_rng(chapter.seed)
size, hue, flicker, junk = rng.normal(size=(4, rows))
shape = rng.choice(["cow", "hare", "teapot"], size=rows)
factors = pd.DataFrame({"shape": shape, "size": size, "light": size + 0.8 * flicker, "hue": hue})

# %% [markdown]
# The ideal code is an invertible function of shape and size. We audit it with
# {py:func}`~blockid.evaluation.audit.audit`, which takes one row for each sample. It sets a third
# of the rows aside, fits a linear and a kernel {term}`probe` for each factor on the rest, and
# scores them on the rows set aside.

# %%
ideal = np.column_stack([np.tanh(size), shape == "cow", shape == "hare"])
options = {"content": ["shape", "size"], "seed": chapter.seed}
report = blockid.audit(ideal, factors, **options)
chapter.glue(light=report.factors["light"].score, light_ceiling=report.factors["light"].ceiling)
report

# %% [markdown]
# The code has never seen the light, yet predicts it with $R^2 =$ {glue:text}`light:.2f`. A bare
# table of scores would suggest {term}`leakage`. But the *true* shape and size predict the light
# just as well, with {glue:text}`light_ceiling:.2f`, and no code that keeps the size can avoid that.
# This is the factor's {term}`ceiling`. For a style factor $s_j$ and any function $a$,
#
# $$
# \E\big[(s_j - a(c))^2\big] \;\ge\; \E\big[\operatorname{Var}(s_j \mid c)\big],
# $$ (audit-ceiling)
#
# because the conditional mean has the least squared error. If the code is a function of the content
# alone, so is every probe's prediction, and its $R^2$ is at most
# $1 - \E[\operatorname{Var}(s_j \mid c)] / \operatorname{Var}(s_j)$. Only a score above the ceiling
# shows that style got in.
#
# ## Three ways to fail
#
# Now break the code. One version drops the size, one adds the part of the light that size does not
# explain, and one adds a number that has nothing to do with any factor.

# %% mystnb={"image": {"alt": "Four bar charts of scores for shape, size, light and hue. Without size, the size and light bars vanish. With a leak, the light bar passes its ceiling. With junk, the bars look like those of the ideal code."}, "figure": {"caption": "Lost content shortens a content bar, and a leak carries a style bar past its ceiling. Junk leaves every bar where it was.", "name": "fig-audit-cases"}}
reports = {
    "ideal": report,
    "drops size": blockid.audit(ideal[:, 1:], factors, **options),
    "leaks light": blockid.audit(np.column_stack([ideal, flicker]), factors, **options),
    "adds junk": blockid.audit(np.column_stack([ideal, junk]), factors, **options),
}
chapter.figure(figures.block_cases(reports))

# %% tags=["remove-input"]
size_bar, light_bar = (
    {case: one.factors[name].score for case, one in reports.items()} for name in ("size", "light")
)
ceiling = report.factors["light"].ceiling
chapter.guard(
    {
        "The ideal code predicts the light as well as the content does.": (
            abs(light_bar["ideal"] - ceiling) < 0.1
        ),
        "Lost content shortens its bar.": (size_bar["drops size"] < 0.1),
        "A leak carries the light past its ceiling.": (light_bar["leaks light"] > ceiling + 0.2),
        "Junk leaves the bars where they were.": (
            all(abs(bar["adds junk"] - bar["ideal"]) < 0.1 for bar in (size_bar, light_bar))
        ),
    }
)

# %% [markdown]
# Predicting factors from the code cannot reveal the junk, since we can only probe for factors that
# we know. So the audit also runs the {term}`reverse regression`. If the code holds only content,
# the content predicts the code.

# %%
chapter.frame(figures.block_summary(reports))

# %% [markdown]
# ## Pretrained networks, layer by layer
#
# We show {glue:text}`images:,.0f` of our {doc}`Causal3DIdent renders <causal3dident>` to two networks
# that were trained on photographs: `timm/resnet18.a1_in1k`, trained on ImageNet's labels, and
# `facebook/dinov2-small`, trained without labels. Each layer is averaged over its positions or
# tokens and audited; DINOv2's output is its class token. Two controls show what comes for free: a
# 16 × 16 thumbnail of the image, and a ResNet-18 with random weights. Last come two of our own
# small encoders, trained on these scenes with views chosen to remove factors.
#
# ```{note}
# These are reduced runs, one for each network, on our own renders. The images are few, and at
# {glue:text}`pixels:.0f` pixels a side they are smaller than those that the networks were trained
# on. More images would raise the scores. Our own encoders' scores come from the
# {doc}`image experiment <views>`, whose probes, sample size and resolution differ, so compare their
# pattern and not their digits. At `laptop`, the one trained on crops and colour has our
# {term}`grey start`, an aid that works against colour.
# ```

# %% tags=["hide-input"]
layers = chapter.load("content-style/pretrained")
settings = EXPERIMENT.configure(chapter.profile)
chapter.glue(
    answer=chapter.sentence(
        "No. Training makes the class easy to read, and removes little.",
        layers.mean("dinov2/output", "class") > layers.mean("untrained/layer4", "class")
        and min(layers.mean("dinov2/output", name) for name in ("background_hue", "object_z"))
        > 0.5,
    ),
    images=settings.images,
    pixels=settings.image_size,
    dino_class=layers.mean("dinov2/output", "class"),
    dino_background=layers.mean("dinov2/output", "background_hue"),
    dino_height=layers.mean("dinov2/output", "object_z"),
    dino_theta=layers.mean("dinov2/output", "rotation_theta"),
    dino_first_theta=layers.mean("dinov2/encoder.layer.0", "rotation_theta"),
    random_class=layers.mean("untrained/layer4", "class"),
    random_y=layers.mean("untrained/layer4", "object_y"),
    random_background=layers.mean("untrained/layer4", "background_hue"),
    resnet_class=layers.mean("resnet18/layer4", "class"),
    third_x=layers.mean("resnet18/layer3", "object_x"),
    fourth_x=layers.mean("resnet18/layer4", "object_x"),
    rotation_ceiling=r2_ceilings(["class"])["rotation_theta"],
)
plain = layers.grid().reindex(columns=["object_x", "object_z", "background_hue"])
pretrained = plain[plain.index.astype(str).str.match("resnet18|dinov2")]
theta = [layers.mean(f"dinov2/{name}", "rotation_theta") for name in ("encoder.layer.0", "output")]
chapter.guard(
    {
        "No pretrained layer discards position or colour.": (pretrained.min(axis=None) > 0.25),
        "The untrained network gives the background hue and the y position.": (
            min(layers.mean("untrained/layer4", n) for n in ("background_hue", "object_y")) > 0.5
        ),
        "Training adds the class.": (
            layers.mean("resnet18/layer4", "class") > layers.mean("untrained/layer4", "class") + 0.1
        ),
        "The ResNet's x position fades in its last stage.": (
            layers.mean("resnet18/layer4", "object_x") < layers.mean("resnet18/layer3", "object_x")
        ),
        "DINOv2's rotation rises with depth, to well above its ceiling.": (
            theta[1] > max(theta[0], r2_ceilings(["class"])["rotation_theta"]) + 0.1
        ),
    }
)

# %% mystnb={"image": {"alt": "A heat map with a row for each layer and a column for each factor. Background hue and positions are dark in most rows of the thumbnail, untrained and pretrained networks. Class darkens with depth in the pretrained networks only. Rotations are the palest columns."}, "figure": {"caption": "No layer of either pretrained network discards position or colour, and the controls keep most of them too. Reduced runs on our renders, one for each network.", "name": "fig-audit-layers"}}
chapter.figure(figures.layer_map(layers), records=[layers])

# %% [markdown]
# **Read the controls first.** The last stage of the *untrained* network gives the background hue
# with $R^2 =$ {glue:text}`random_background:.2f` and the object's $y$ position with
# {glue:text}`random_y:.2f`, even after averaging over positions. So a high score on those factors
# is no achievement of training. What training adds is shape: the class is recognised with accuracy
# {glue:text}`random_class:.2f` before it, and {glue:text}`resnet_class:.2f` after.

# %% mystnb={"image": {"alt": "Four panels of score against depth. For class and rotation, both pretrained networks rise above the untrained one. For object x and background hue, all stay far above zero, and the pretrained networks dip in their last layers."}, "figure": {"caption": "Class and rotation are built up with depth. Position and hue fade only in the last layers, and only in part. Bands are 95% intervals over held-out images; reduced runs.", "name": "fig-audit-depth"}}
shown = ["class", "rotation_theta", "object_x", "background_hue"]
chapter.figure(figures.depth_curves(layers, shown), records=[layers])

# %% [markdown]
# **Invariance comes late, and is partial.** The ResNet's score for the $x$ position falls from
# {glue:text}`third_x:.2f` at its third stage to {glue:text}`fourth_x:.2f` at its fourth.
# {cite:t}`vonkugelgen2021` see a stronger form of this between their
# {doc}`intermediate layer <layers>` and their output. That so much
# remains does not contradict the theory. The theorems concern the very output on which the loss is
# computed, with as many dimensions as the content. These layers have far more, and lie before that
# output.
#
# **A score can rise with depth.** DINOv2's score for the rotation $\theta$ goes from
# {glue:text}`dino_first_theta:.2f` in its first block to {glue:text}`dino_theta:.2f` at its output,
# well above the {glue:text}`rotation_ceiling:.2f` that the class alone explains. A deterministic
# layer cannot add information. It can only put it in a form that survives averaging and that a
# probe can learn from few rows. So a low score means that a factor is hard to read, which is less
# than the theorems' claim that it is gone.
#
# The scores can be downloaded here. The command under the table recomputes them. It needs the
# `pretrained` extra, which `make book` installs.

# %% tags=["hide-output"]
chapter.table("content-style/pretrained")

# %% [markdown]
# ## Your own model
#
# Replace the network below with yours, and name the layers to read; `"output"` is what it returns.
# {py:func}`~blockid.papers.content_style.experiments.pretrained.layer_embeddings` averages each feature map over its
# positions. The network here is tiny and untrained, and sees only a few small images.

# %%
torch.manual_seed(chapter.seed)
network = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 5, stride=2), torch.nn.ReLU())  # yours here

data = load_images("causal3dident", "test", size=32, count=rows // 2)  # use a few thousand
batches = (torch.tensor(data.images) / 255).split(64)  # normalise as your network expects
codes = layer_embeddings(network, batches, ["output"])["output"]

known = pd.DataFrame(data.factors, columns=data.factor_names).assign(object=data.classes)
yours = blockid.audit(codes, known, categorical="object", seed=chapter.seed)
chapter.frame(yours.to_frame()[["score", "lower", "upper", "shuffled", "verdict"]])

# %% [markdown]
# From a shell, the first command below audits a network that a function of yours returns, and stores
# a {term}`record`. The second audits codes and factors that you have saved to files;
# {doc}`../book/manual/audit` describes it. If several rows show one object, add `--group`: otherwise
# a probe can recognise the object instead of reading the factor.
#
# ```bash
# blockid run pretrained --set network=my_module:build --set layers=layer3,output
# blockid audit embeddings.npy factors.csv --content shape,size --html report.html
# ```
#
# ## Exercises
#
# ```{exercise} A faint leak
# :label: audit-faint-leak
# Add the hue to the ideal code, multiplied by $10^{-6}$. Distances between codes hardly change.
# Does the audit notice? What if the faint hue is added *onto* the coordinate that holds the size?
# ```
#
# ```{solution-start} audit-faint-leak
# :class: dropdown
# ```
# In a coordinate of its own it is recovered in full: each dimension is standardised, and an
# invertible rescaling removes no information. Added onto the size, it is lost in the size's own
# variation, and the code is a function of the content for every practical purpose.

# %%
beside = np.column_stack([ideal, 1e-6 * hue])
onto = ideal + np.outer(1e-6 * hue, [1, 0, 0])
for name, code in {"beside": beside, "onto": onto}.items():
    print(name, blockid.audit(code, {"hue": hue}, seed=chapter.seed).factors["hue"].verdict)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} As many dimensions as rows
# :label: audit-wide-noise
# A code of pure noise has as many dimensions as there are rows. What $R^2$ does least squares reach
# on the rows that it was fitted to, and what does the audit report?
# ```
#
# ```{solution-start} audit-wide-noise
# :class: dropdown
# ```
# Least squares fits any target exactly, since it has as many unknowns as equations. On held-out
# rows the noise does no better than the audit's *shuffled* baseline, in which codes and factors are
# paired at random.

# %%
noise = rng.normal(size=(rows, rows))
residual = size - noise @ np.linalg.solve(noise, size)
finding = blockid.audit(noise, {"size": size}, seed=chapter.seed).factors["size"]
print(f"fitted rows {1 - residual.var() / size.var():.2f}")
print(f"held-out rows {finding.score:z.2f}, shuffled {finding.shuffled:z.2f}: {finding.verdict}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - A style score means little until it is set beside its ceiling {eq}`audit-ceiling`.
# - Predicting content from the code tests *all*; predicting the code from content tests *only*.
# - The two pretrained networks make the class easy to read, and keep most other factors as well. An
#   untrained network shows how much of that needs no training.
# - A probe can show that information is present. It cannot prove that it is absent.
