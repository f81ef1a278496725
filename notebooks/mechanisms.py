# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Independent causal mechanisms
#
# **Can a generative model sort images by the mechanism that made them, with no labels and no pairs?** {glue:text}`answer` On MNIST, a share of {glue:text}`mnist_icm:.2f` of images show the commonest digit of their learned {term}`mechanism`. This share is the {term}`purity`, and k-means on pixels reaches {glue:text}`mnist_kmeans:.2f`. Those are reduced runs of the paper's own objective, from random weights. Our one run at the paper's full settings rises to {glue:text}`peak_purity:.2f` on training images, and then falls to {glue:text}`last_purity:.2f`. The model also promises to keep each mechanism's own variation apart from the variation that all share. {glue:text}`apart`
#
# This is the model of independent causal mechanisms (ICM) of {cite:t}`wang2022`. It helps to know what a generative adversarial network (GAN) is, and {doc}`icm_theory` says what the prior identifies. The notebook trains two small models in about half a minute, and reads the rest from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
mechanisms = None  # number of mechanisms K in the live run; None is the true four
steps = None  # its steps of the ICM objective; None is a short run at laptop
warm_steps = None  # its steps of our warm start; None is none, except at smoke
encoder = None  # your own encoder, as module:callable
loss = None  # your own loss, as module:callable
augmentation = None  # your own augmentation, as module:callable

# %%
import math
from copy import deepcopy

import torch
import torch.nn.functional as F

from blockid.papers.icm import plans, summaries
from blockid.papers.icm.data.labelled import load_labelled
from blockid.papers.icm.experiments.icm import EXPERIMENT, build
from blockid.papers.icm.figures import mechanisms as show
from blockid.papers.icm.live import SHORT_RUN
from blockid.papers.icm.training.icm import ICMTrainer
from blockid.report import notebook
from blockid.report.profiles import profile_changes
from blockid.training.loop import Context, Loop

chapter = notebook.start(globals())

# %% [markdown]
# ## Two kinds of variation
#
# The size of a loop means something for a 9 and nothing for a 1. The thickness of the pen means the same for both. The paper builds its model on that difference. A *generating* mechanism makes one kind of thing and has parameters of its own; a *transforming* mechanism then acts on all kinds alike. Nobody knows the true mechanisms of handwriting, so we start with a set that we draw ourselves, the *glyphs* ({py:mod}`blockid.papers.icm.data.glyphs`). Each glyph is one of four figures: a ring, a cross, a wedge or a zigzag.

# %% mystnb={"image": {"alt": "Three grids with rows of rings, crosses, wedges and zigzags. In the first, each row changes in its own way. In the second all get thicker, and in the third all lean further right."}, "figure": {"caption": "The glyphs have exactly the structure that the model assumes: four mechanisms with one parameter each, and two shared transformations.", "name": "fig-mechanisms-glyphs"}}
chapter.figure(show.glyph_factors())

# %% [markdown]
# ## The model
#
# The latent is $z = (z_C, z_G, z_T)$. The one-hot vector $z_C$ names one of $K$ mechanisms, chosen uniformly. (In this part of the book, $K$ counts mechanisms.) The vector $z_G$ has a block for each mechanism. The named block is Gaussian and all the others are *exactly zero*, which is why the prior is called degenerate ({py:class}`~blockid.papers.icm.models.priors.DegeneratePrior`). The shared part $z_T$ is Gaussian too.
#
# A generator $G$ turns latents into images, an encoder $E$ turns images into estimates $(\hat z_C, \hat z_G, \hat z_T)$, and a critic $D$ tells real images from generated ones. As in ClusterGAN {cite:p}`mukherjee2019`, the encoder gets its supervision for free, since we know the latent of every image that we generate. With $\hat z = E(G(z))$, the generator and the encoder minimise
#
# $$
# -\E\, D(G(z)) + \lambda_C\, \mathrm{CE}(\hat z_C, z_C) + \lambda_G\, \mathrm{MSE}(\hat z_G, z_G) + \lambda_T\, \mathrm{MSE}(\hat z_T, z_T)
# $$ (eq-mechanisms-objective)
#
# where CE is cross-entropy, MSE is mean squared error, and each $\lambda$ is a weight ({py:func}`~blockid.papers.icm.losses.icm.latent_terms`). They then take a second step to reconstruct real images $x$, on $\lambda_R$ times the binary cross-entropy of the pixels of $G(E(x))$ against those of $x$. The critic minimises
#
# $$
# \E\, D(G(z)) - \E\, D(x) + 10\, \E \big(\|\nabla D(\bar x)\| - 1\big)^2,
# $$ (eq-mechanisms-critic)
#
# where $\bar x$ is a random point between a real and a generated image ({cite:t}`gulrajani2017`; {py:func}`~blockid.papers.icm.losses.icm.critic_terms`). The first term of {eq}`eq-mechanisms-objective` makes the mechanisms cover the data between them. The second stops them from overlapping, because the encoder could not name the source of an image that two of them make.
#
# ## One step, written out
#
# A step is those three updates in turn. `G`, `E` and `D` below are tiny networks that have taken a few steps already, and `images` are glyphs.

# %% tags=["hide-input"]
plain = {"reuse_fakes": False, "schedule": "constant", "precision": "float32"}
config = EXPERIMENT.configure("smoke", seed=chapter.seed, **plain)
data = load_labelled("glyphs", 200)
images = torch.from_numpy(data.images[data.train])
context = Context(torch.device("cpu"))
model, D = build(config, data, context.device)
ICMTrainer(model, D, images, config, Loop(40, chapter.seed, context)).run()
G, E, prior = model.generate, model.encode, model.prior
trainer = ICMTrainer(*deepcopy((model, D)), images, config, Loop(1, chapter.seed, context))
rng = trainer.loop.generator.clone_state()

# %%
adam = torch.optim.Adam(model.parameters(), 1e-3, betas=(0.5, 0.9), weight_decay=2.5e-5)
critic_adam = torch.optim.Adam(D.parameters(), 1e-3, betas=(0.5, 0.9))
n = config.batch_size


def descend(optimiser, objective):
    optimiser.zero_grad()
    objective.backward()
    optimiser.step()


# 1. Fool the critic, with images from which the encoder can read the latent.
model.train()
z = prior.sample(n, rng)
fake = G(z)
z_hat = E(fake)
recovery = (
    30 * F.cross_entropy(z_hat.mechanism, z.mechanism)
    + 10 * F.mse_loss(z_hat.generating, z.generating)
    + 10 * F.mse_loss(z_hat.transforming, z.transforming)
)
descend(adam, recovery - D(fake).mean())

# 2. Reconstruct real images. `softened` turns the mechanism's logits into probabilities.
real = images[torch.randint(len(images), (n,), generator=rng)] / 255
reconstruction = F.binary_cross_entropy(G(E(real).softened()), real)
descend(adam, 0.05 * reconstruction)

# 3. Teach the critic to tell new fakes from real images, with a slope near one between them.
model.eval()
fake = G(prior.sample(n, rng)).detach()
between = torch.lerp(fake, real, torch.rand(n, 1, 1, 1, generator=rng)).requires_grad_()
(slope,) = torch.autograd.grad(D(between).sum(), between, create_graph=True)
penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
descend(critic_adam, D(fake).mean() - D(real).mean() + 10 * penalty)

# From the same weights and random numbers, the package's step leaves the same networks.
trainer.step()
model.train()
twin = trainer.model.train()
expected = twin.generate(z), twin.encode(real), trainer.critic(real)
torch.testing.assert_close((G(z), E(real), D(real)), expected, rtol=0, atol=1e-4)
print(f"recovery {recovery:.2f}, reconstruction {reconstruction:.2f}, penalty {penalty:.2f}")

# %% [markdown]
# The paper's training repeats the third update five times in each step. The package computes the critic's slope without a second pass of autograd, which is faster.
#
# ## A live run
#
# A {term}`traversal` fixes a mechanism, sweeps one coordinate from −2.33 to 2.33 with the others at zero, and draws what the generator makes. The table scores held-out images by purity and by the normalised mutual information (`nmi`) of mechanism and class. Both are one for a perfect sorting.

# %% mystnb={"image": {"alt": "Three grids of generated glyphs, one row for each learned mechanism. Each row shows one kind of figure, which changes gradually from left to right."}, "figure": {"caption": "What each learned mechanism draws, after a few seconds of training from random weights. A title names the true factor that a shared coordinate follows best, if it follows one.", "name": "fig-mechanisms-live"}}
glyphs = {"dataset": "glyphs", "shifts": ()}
changes = {"mechanisms": mechanisms, "steps": steps, "warm_steps": warm_steps}
changes |= {"encoder": encoder, "loss": loss, "augmentation": augmentation}
live = chapter.run(EXPERIMENT, SHORT_RUN, **glyphs, **changes)
chapter.figure(show.traversals(live), records=[live])

# %%
chapter.frame(summaries.scores({"live run": live}, "purity", "nmi", "clusters_in_use"), [live])

# %% [markdown]
# A run is marked `collapsed` if it uses no more than half its mechanisms, or if its images have under a tenth of the data's pixel variance. It is marked `diverged` if a loss stops being finite. Every table names such runs.
#
# ## Are the mechanisms the classes?
#
# Purity never suffers when a class is split between mechanisms, so the table adds two scores that do: `nmi`, and accuracy under the best one-to-one matching of mechanisms to classes. MNIST has 15 mechanisms for 10 digits, which caps both. The baseline is k-means on pixels with the same number of clusters. ICM learns from random weights.

# %%
clusters = chapter.load("mechanisms/clusters")
chapter.table("mechanisms/clusters")

# %% mystnb={"image": {"alt": "Purity against steps, with a line for each seed. Each rises steeply to about the level of k-means, then slowly, and ends below a line at five sixths."}, "figure": {"caption": "The paper's objective finds most of its clusters early, and then refines them slowly. Purity on MNIST's validation images, with a line for each seed. An exercise below derives the upper level.", "name": "fig-mechanisms-stages"}}
levels = {"best with equal mechanisms": 5 / 6, "k-means": clusters.mean("mnist: k-means", "purity")}
chapter.figure(show.stages(clusters, levels, {"mnist: icm": "ICM"}), records=[clusters])

# %% mystnb={"image": {"alt": "A heat map of digit classes against fifteen mechanisms. Most columns have one dark cell. Three are shared by 4 and 9."}, "figure": {"caption": "Many mechanisms claim a single digit, but 4 and 9 share theirs. MNIST, seed 0.", "name": "fig-mechanisms-counts"}}
mnist = summaries.record_of(clusters, "mnist: icm")
chapter.figure(show.mechanism_counts(mnist), records=filter(None, [mnist]))

# %% tags=["remove-input"]
found = summaries.findings(
    clusters, chapter.load("mechanisms/warm-start"), chapter.load("mechanisms/separation")
)
chapter.glue(**found)
leads = summaries.seed_leads(clusters, "purity", "mnist: icm", "mnist: k-means")
learned = min(leads, default=0) > 0.02
clothes = summaries.seed_leads(clusters, "purity", "fashion-mnist: icm", "fashion-mnist: k-means")
chapter.guard(
    {
        "ICM sorts MNIST better than k-means in every seed.": learned,
        "On clothes, the seeds disagree.": min(clothes, default=0) < 0 < max(clothes, default=0),
        "Its purity ends below five sixths.": found["mnist_icm"] < 5 / 6,
        "4 and 9 are the digits that share mechanisms most.": summaries.most_mixed(mnist) == (4, 9),
    }
)

# %% [markdown]
# Two things hold the purity down. The prior draws all mechanisms equally often, and fifteen equal parts cannot each lie within one of ten equal classes. And the objective asks only that the encoder can tell the mechanisms apart on *generated* images. A mechanism that draws both 4s and 9s satisfies it, provided that no other draws the same ones.
#
# On Fashion-MNIST, ICM has no clear lead. Its purity is {glue:text}`fashion_icm:.2f` and that of k-means {glue:text}`fashion_kmeans:.2f`, and which is ahead depends on the seed.
#
# ## The paper's own training
#
# We also ran appendix B.2's settings on MNIST to the end: the paper's networks from random weights, for 200 epochs, which is {glue:text}`full_steps:,.0f` steps. We ran one seed, chose nothing by its results, and score its last weights. To save time, its networks computed in 16-bit floats (bfloat16).

# %% mystnb={"image": {"alt": "Purity against steps. It rises to just below a line at five sixths, stays there until two fifths of the run, and then falls to about the level of k-means."}, "figure": {"caption": "At the paper's settings, ICM finds most digits early and later loses some. Purity on 2,000 of the training images, whose labels it never sees. One seed.", "name": "fig-mechanisms-full"}}
in_full = chapter.load("mechanisms/paper-run")
chapter.figure(show.stages(in_full, levels), records=[in_full])

# %%
chapter.table("mechanisms/paper-run")

# %% tags=["remove-input"]
full = summaries.record_of(in_full, "icm")
ends = summaries.full_run(full)
misread = max(full.curves["mechanism"][-5:]) if full else math.nan
chapter.glue(**ends, misread=misread)
chapter.guard(
    {
        "The full run peaks just below five sixths.": 0.78 < ends["peak_purity"] < 5 / 6,
        "It ends far below its peak.": ends["last_purity"] < ends["peak_purity"] - 0.1,
        "It ends no better than k-means.": ends["full_purity"] <= found["mnist_kmeans"],
        "It ends below the reduced runs.": ends["full_purity"] < found["mnist_icm"],
        "One mechanism claims far more than its share.": ends["largest"] > 3 / 15,
        "The encoder names the mechanism of generated images.": misread < 0.01,
    }
)

# %% [markdown]
# **Longer training did not give purer mechanisms.** Purity is {glue:text}`first_purity:.2f` after a tenth of the run, peaks at {glue:text}`peak_purity:.2f`, and ends at {glue:text}`last_purity:.2f`. On test images it ends at {glue:text}`full_purity:.2f`, below our reduced runs and no better than k-means. Choosing when to stop by purity would take labels, which the method does not have. Where do the test images go?

# %% mystnb={"image": {"alt": "A heat map of digit classes against fifteen mechanisms. Most columns have one dark cell. The thirteenth holds many images of 0, 3 and 8, and some of every other digit."}, "figure": {"caption": "At the end of that run, one mechanism has become a catch-all. Test images.", "name": "fig-mechanisms-full-counts"}}
chapter.figure(show.mechanism_counts(full), records=filter(None, [full]))

# %% [markdown]
# The prior draws each mechanism one time in fifteen, yet the encoder gives {glue:text}`largest:.0%` of real images to one. On *generated* images it is nearly faultless: its cross-entropy is at most {glue:text}`misread:.4f` in the last five batches that we logged. Those are the only images on which {eq}`eq-mechanisms-objective` checks its answer. We suspect that it comes to rely on traces which the generator leaves and real digits lack, but we have not tested that. Nor can one run tell whether other seeds, or 32-bit floats, would fall too.
#
# ## Traversals
#
# These are our versions of the paper's Figures 11 to 13. The digits come from the run at the paper's settings, and the others from reduced runs. Each shows seed 0, whether or not another seed looks better.
#
# ### MNIST

# %% mystnb={"image": {"alt": "Five grids of generated digits with fifteen rows each. In the first, each row changes in its own way, and some turn into another digit. In the others, the rows change together in slant, width or thickness."}, "figure": {"caption": "Each panel sweeps one coordinate for every mechanism. A title gives the pixel measure that the coordinate follows best on real images, if it follows one. Trained at the paper's settings on MNIST (LeCun, Cortes and Burges; CC BY-SA 3.0).", "name": "fig-mechanisms-mnist"}}
chapter.figure(show.traversals(full), records=filter(None, [full]))

# %% [markdown]
# The eye is generous to traversals, so we also measure thickness, width and slant on real digits, following {cite:t}`castro2019`, and correlate them with the code. Measures are standardised within each class.

# %%
correlations = summaries.correlation_frame(full)
chapter.frame(correlations, filter(None, [full]))

# %% tags=["remove-input"]
strongest = correlations.abs().max().max()
slant = correlations.filter(like="z_T").reindex(["slant"]).abs().min(axis=1).item()
chapter.glue(strongest=strongest, slant=slant)
chapter.guard(
    {
        "No coordinate of the code is a pure factor.": strongest < 0.8,
        "Every shared coordinate follows slant.": slant > 0.3,
    }
)

# %% [markdown]
# No coordinate is a pure factor: the largest correlation, in absolute value, is {glue:text}`strongest:.2f`, and slant is spread over all the shared coordinates, with at least {glue:text}`slant:.2f` in each. Nothing in {eq}`eq-mechanisms-objective` asks for a pure factor: rotating $z_T$ changes neither the prior nor the squared error. The paper's own names for its coordinates, such as "width and rotation", describe mixtures too.
#
# ### Fashion-MNIST

# %% mystnb={"image": {"alt": "Seven grids of generated clothes with ten rows each. In the first two, garments and shoes change in brightness and outline from left to right. In the other five they hardly change."}, "figure": {"caption": "A mechanism's two own coordinates change a garment's brightness and outline. The five shared ones do almost nothing that the eye can see. Trained on Fashion-MNIST (Zalando Research; MIT licence).", "name": "fig-mechanisms-fashion"}}
fashion = summaries.record_of(clusters, "fashion-mnist: icm")
chapter.figure(show.traversals(fashion), records=filter(None, [fashion]))

# %% tags=["remove-input"]
on_clothes = max(summaries.shared_effects(clusters, "fashion-mnist: icm"), default=math.nan)
on_digits = min(summaries.shared_effects(clusters, "mnist: icm"), default=math.nan)
unread = fashion.curves["transforming"][-1] if fashion else math.nan
chapter.glue(on_clothes=on_clothes, on_digits=on_digits, unread=unread, guess=prior.scale**2)
chapter.guard(
    {
        "Shared coordinates change digits, and hardly clothes.": on_clothes < 0.3 < 0.6 < on_digits,
        "The encoder reads them from generated clothes all the same.": unread < 0.1,
    }
)

# %% [markdown]
# The paper's Figure 10 has one coordinate for the darkness and width of clothes, and we find none in $z_T$. In no seed does a shared coordinate change the pixels by more than {glue:text}`on_clothes:.0%` of what the stronger own coordinate does. In our reduced runs on MNIST the strongest reaches at least {glue:text}`on_digits:.0%` in every seed. Yet the encoder reads $z_T$ back from generated clothes with a squared error of only {glue:text}`unread:.2f`, where guessing zero would give {glue:text}`guess:.2f`. So the generator writes $z_T$ into faint detail. That satisfies {eq}`eq-mechanisms-objective`, which asks that $z_T$ be legible and not that it be large. We have not tested whether the paper's longer training and larger networks rule this out.
#
# ### Sprites
#
# These are cartoon characters in nine actions {cite:p}`limandt2018`: they walk, cast a spell or slash, and face front, left or right. The paper warns that the mechanisms would divide them by colour. It therefore reads $\hat z_C$ and $\hat z_G$ from a greyscale copy with a second encoder, and raises $\lambda_T$ to 50. Its Figure 13 has one action in each row, and a change of colour along each shared coordinate.

# %% mystnb={"image": {"alt": "Four grids of generated cartoon characters with nine rows each. In the first, pose and colours change together along a row. In the other three the characters hardly change, and faint specks appear on the black ground."}, "figure": {"caption": "Unlike in the paper's Figure 13, a mechanism's own coordinate changes the colours, and the shared ones hardly do. At laptop this is a reduced run. Artwork by the contributors to the Liberated Pixel Cup; this figure is under CC BY-SA 3.0.", "name": "fig-mechanisms-sprites"}}
sprites = summaries.record_of(clusters, "sprites: icm")
chapter.figure(show.traversals(sprites, columns=2), records=filter(None, [sprites]))

# %% tags=["remove-input"]
halves = summaries.action_purities(sprites)
course = summaries.full_run(sprites)
on_sprites = max(summaries.shared_effects(clusters, "sprites: icm"), default=math.nan)
chapter.glue(**halves, sprites_peak=course["peak_purity"], on_sprites=on_sprites)
chapter.guard(
    {
        "ICM does not beat k-means on Sprites.": found["sprites_icm"] <= found["sprites_kmeans"],
        "Seed 0 follows direction over motion.": halves["direction"] > halves["motion"] + 0.1,
        "It ends far below its peak there.": course["last_purity"] < course["peak_purity"] - 0.1,
        "Shared coordinates hardly change a sprite.": on_sprites < 0.3,
    }
)

# %% [markdown]
# **Our reduced runs find neither.** Their purity for the action is {glue:text}`sprites_icm:.2f`, and that of k-means {glue:text}`sprites_kmeans:.2f`. In seed 0, the mechanisms follow the direction that a character faces, with a purity of {glue:text}`direction:.2f`, more than its motion, with {glue:text}`motion:.2f`. That seed repeats the course of the full run on MNIST: purity peaks early, at {glue:text}`sprites_peak:.2f` on validation images, and then falls. And as on clothes, $z_T$ goes into faint detail. In no seed does a shared coordinate change the pixels by more than {glue:text}`on_sprites:.0%` of what the own one does. The networks are far narrower than the paper's, so this does not show that its settings would fail.
#
# Is the second encoder needed? We train again without it. The table gives the mechanisms' normalised mutual information with the action, and with the part of the outfit that they follow most. If appendix B.1 is right, the second rises when that encoder goes.

# %%
chapter.table("mechanisms/greyscale")

# %% tags=["remove-input"]
encoders = chapter.load("mechanisms/greyscale")
rises = summaries.seed_leads(encoders, "outfit", "colour encoder only", "two encoders")
rise = max(rises, default=math.nan)
falls = summaries.seed_leads(encoders, "action", "two encoders", "colour encoder only")
chapter.glue(rise=rise, falls=" and ".join(f"{fall:.2f}" for fall in falls))
chapter.guard(
    {
        "Without the second encoder, mechanisms hardly follow the outfit more.": rise < 0.1,
        "They follow the action less, in each seed.": min(falls, default=0) > 0.05,
    }
)

# %% [markdown]
# It rises by {glue:text}`rise:.2f` at most, on a scale from zero to one. At this size, the mechanisms hardly sort real characters by their outfits, even when they can see the colours. The second encoder helps all the same: without it, the score for the action falls in each seed, by {glue:text}`falls`.
#
# ## How many mechanisms?
#
# Appendix B.4 advises training with some $K$, looking at the traversals, and raising $K$ until each row shows one kind of thing. Too many mechanisms should do no harm, and too few should show as a row that changes identity.

# %% mystnb={"image": {"alt": "Grids of generated digits with 5, 10, 15 and 20 rows. With five, digits turn into other digits along most rows. With more, many rows keep their digit, though some still change."}, "figure": {"caption": "With too few mechanisms, a mechanism's own block has to carry the identity of the digit. Each row is a traversal of that block. Seed 0, from random weights.", "name": "fig-mechanisms-count"}}
count = chapter.load("mechanisms/count")
first_seed = {f"K = {row}": summaries.record_of(count, row) for row, _ in count.runs}
chapter.figure(show.own_blocks(first_seed), records=[count])

# %%
chapter.table("mechanisms/count")

# %% tags=["remove-input"]
over_five = [x for k in ("10", "15") for x in summaries.seed_leads(count, "purity", k, "5")]
over_twenty = summaries.seed_leads(count, "purity", "15", "20")
count_losses = summaries.seed_leads(count, "nmi", "10", "20")
chapter.glue(count_losses=" and ".join(f"{loss:.2f}" for loss in count_losses))
chapter.guard(
    {
        "Five mechanisms are far too few.": min(over_five, default=0) > 0.2,
        "Twenty sort the digits worse than fifteen, in each seed.": min(over_twenty, default=0) > 0,
        "The seeds disagree on whether twenty cost much.": (
            0 < min(count_losses, default=0) < 0.05 < max(count_losses)
        ),
    }
)

# %% [markdown]
# Five mechanisms are plainly too few. But some rows change their digit at every $K$, and in each seed twenty mechanisms sort the digits worse than fifteen. From ten to twenty, the mutual information with the digit falls by {glue:text}`count_losses`, so the seeds disagree on whether the harm is large. That does not refute the advice: all runs take the same steps, so each of twenty mechanisms is drawn less often.
#
# Scores would not choose $K$ either. They need labels, and purity reaches one when every image has its own cluster. The paper's procedure needs no labels, but it rests on a judgement by eye.
#
# ## Do $z_G$ and $z_T$ stay apart?
#
# The paper's {prf:ref}`Theorem 4 <icm-theory-theorem-4>` claims that they must. {doc}`icm_theory` proves that the label is identified, and shows that the blocks can mix without changing the data. The abstract allows three types of transformation, which may include that mixing. A trained model might still keep them apart. On the glyphs we can look: within each learned mechanism, regress the true factors on each block ({py:func}`~blockid.papers.icm.evaluation.separation.grouped_r2`). Perfect separation would read 1, 0, 0, 1 after the purity.

# %%
chapter.table("mechanisms/separation")

# %% [markdown]
# The label is recovered from random weights, with purity {glue:text}`cold_glyphs:.2f`, though the glyphs are easy enough for k-means too. The blocks are not separated. A figure's own parameter scores {glue:text}`cold_own_G:.2f` from $\hat z_G$, where it belongs, and {glue:text}`cold_own_T:.2f` from $\hat z_T$, where it does not. Thickness and slant reach $\hat z_G$ with {glue:text}`cold_shared_G:.2f`. The second row begins with the warm start of the next section, and its blocks mix too. These are short runs, but they agree with the theory: nothing in the objective says which block a factor should use.
#
# ## Our variant: a warm start
#
# From random weights, the adversarial game is slow to find the mechanisms. Our {term}`warm start`, which the paper lacks, takes a short cut. It guesses them by spectral clustering of the pixels, and trains $G$ and $E$ as a conditional variational autoencoder (VAE) with the same prior ({py:class}`~blockid.papers.icm.training.warm_start.WarmStart`). Then it discards the guesses and trains briefly on {eq}`eq-mechanisms-objective`. No stage sees a label.
#
# Is what it gains ICM's, or the guesses'? We give the same guesses to an ordinary VAE, and to a classifier that sees nothing else. The last two columns are a classifier's accuracy on MNIST, before and {doc}`after a shift <shifts>` in thickness, width or slant.

# %%
chapter.table("mechanisms/warm-start")

# %% tags=["remove-input"]
guided = [found[f"{row}_shifted"] for row in ("both", "warm", "guided", "guesses")]
mixed = min(found["cold_own_T"], found["both_own_T"]) > 0.25
answer = "Largely, and in our shorter runs better than k-means does."
apart = "On data whose true factors we know, our runs do not keep them apart."
chapter.glue(answer=chapter.sentence(answer, learned), apart=chapter.sentence(apart, mixed))
chapter.guard(
    {
        "ICM finds the glyphs' label from random weights.": found["cold_glyphs"] > 0.9,
        "The warm start is purer than ICM alone.": found["both_purity"] > found["cold_purity"],
        "Every method with the guesses is about as robust.": max(guided) - min(guided) < 0.03,
        "They lead the VAE without guesses by far.": min(guided) > found["unguided_shifted"] + 0.1,
    }
)

# %% [markdown]
# The warm start reaches a purity of {glue:text}`both_purity:.2f`, against {glue:text}`cold_purity:.2f` for the paper's objective alone. But **the gain belongs to the guesses**. Alone they have a purity of {glue:text}`guesses_purity:.2f`, and a classifier that knows nothing but an image's guess scores {glue:text}`guesses_shifted:.2f` under shift. ICM with both stages scores {glue:text}`both_shifted:.2f`. The guesses lift an ordinary VAE from {glue:text}`unguided_shifted:.2f` to {glue:text}`guided_shifted:.2f`. So a run with a warm start is no test of the paper's method, and the book labels every one.
#
# ## What `laptop` changes
#
# The `paper` {term}`profile` has the settings of appendix B.2. The runs in the table of mechanisms against classes differ from it in these:

# %%
chapter.frame(summaries.dataset_changes(EXPERIMENT))

# %% [markdown]
# The objective and its four weights are the paper's. We chose the sizes, the optimiser's settings and the warm start by purity on MNIST's validation images, with a seed that no table uses. On MNIST, our variant with a warm start differs from `paper` in these:

# %% tags=["hide-output"]
changed = {"paper": {}, "laptop": plans.WARM_START}
chapter.frame(
    profile_changes(EXPERIMENT, configure=lambda p: EXPERIMENT.configure(p, **changed[p]))
)

# %% [markdown]
# {doc}`../book/manual/mechanisms` lists the settings that the appendix leaves open, and how to run the model yourself.
#
# ## Exercises
#
# ```{exercise} Too few mechanisms
# :label: ex-mechanisms-few
#
# Give the glyphs two mechanisms for their four figures. What is the highest purity possible, and where must the model put the missing information?
# ```
#
# ```{solution-start} ex-mechanisms-few
# :class: dropdown
# ```
#
# Each mechanism has one commonest class, and each class is a quarter of the data, so purity is about one half at best. To cover the data, a mechanism has to draw several figures, and only its continuous coordinates can say which. Look for rows that change from one figure to another.

# %% mystnb={"image": {"alt": "Traversals of a model with two mechanisms: one grid for each latent coordinate, with two rows of generated figures."}}
few = chapter.run(EXPERIMENT, SHORT_RUN, mechanisms=2, **glyphs)
chapter.frame(summaries.scores({"K = 2": few}, "purity", "nmi"), [few])
chapter.figure(show.traversals(few), records=[few])

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Equal weights
# :label: ex-mechanisms-weights
#
# The prior gives each of 15 mechanisms the same probability. If the model matched ten equally common digits exactly, and its mechanisms never overlapped, how high could purity be?
# ```
#
# ```{solution} ex-mechanisms-weights
# :class: dropdown
#
# Each mechanism holds $1/15$ of the data and each digit $1/10$, which is a mechanism and a half. Ten mechanisms can be pure. The other five must each take the leftover halves of two digits. Purity is then $(10 + 5/2)/15 = 5/6$. A run that scores higher has mechanisms of unequal size on real images, so its generator, which draws them equally often, does not match the data's mix of digits. Compare the purity of our MNIST runs with this bound.
# ```
#
# ## Recap
#
# - ICM is a GAN with an encoder, whose prior gives each mechanism a private block of latents.
# - From random weights, its objective sorts MNIST with a purity of {glue:text}`mnist_icm:.2f` in our reduced runs, against {glue:text}`mnist_kmeans:.2f` for k-means.
# - Our one run at the paper's settings peaks at {glue:text}`peak_purity:.2f` on training images. It ends at {glue:text}`last_purity:.2f` on those, and {glue:text}`full_purity:.2f` on test images. Its encoder gives too many real digits to one mechanism.
# - Our warm start does better, but its gain is that of the clusters it begins with, and a VAE gains as much from them.
# - On digits, shared coordinates follow slant and width, as mixtures that the objective cannot tell apart. On clothes and sprites they hardly change the image.
# - On Sprites, our reduced runs do not find one action for each mechanism.
# - The mechanism is recovered on the glyphs, but its own parameter and the shared factors mix across the blocks.
# - {doc}`shifts` asks whether these codes help a classifier, and {doc}`degenerate_prior` whether the prior is the reason.
