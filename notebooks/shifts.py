# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Robustness under environment shift
#
# **Does a classifier built on ICM's code last longer, as the test images drift away from the training images?** {glue:text}`answer` We compare the accuracy of {term}`ICM` with that of the better of two variational autoencoders (VAEs) that, like ICM, see no labels. Under the paper's shifts of digits, which are cut along ICM's own coordinates, it is {glue:text}`latent_accuracy`. Under neutral shifts, which are measured from pixels, it is {glue:text}`pixel_accuracy`. The `laptop` runs train ICM by its own objective, with networks far smaller than the paper's, and mostly let the encoders see the shifted images. In our one seed with the paper's networks, ICM beats both under {glue:text}`plain_ahead` of {glue:text}`full_count` shifts, but there they are untuned and train for fewer epochs.
#
# This is appendix C.3 of {cite:t}`wang2022`. Read {doc}`mechanisms` first. The notebook trains two small models in about twenty seconds, and reads its tables from {term}`records <record>`.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
method = "beta-vae"  # the live run's baseline: vae, beta-vae or ada-gvae
beta = None  # its weight on the KL term; None is the profile's
encoder = None  # the baseline's encoder, as module:callable
loss = None  # the baseline's loss, as module:callable
augmentation = None  # the baseline's augmentation, as module:callable

# %%
from blockid.papers.icm import ranking, summaries
from blockid.papers.icm.experiments import icm, vae
from blockid.papers.icm.figures import shifts as show
from blockid.papers.icm.live import SHORT_BASELINE, SHORT_RUN
from blockid.papers.icm.plans import BASELINE_EPOCHS, UNLABELLED
from blockid.report import notebook

chapter = notebook.start(globals())

# %% [markdown]
# ## The result
#
# A classifier learns the class from each method's code, on images from one side of a shift such as thin strokes. It is then tested ever further into the other side. The *paper's* shifts are cut along ICM's own coordinates, and the *neutral* ones are measured from pixels.

# %% mystnb={"image": {"alt": "A dot plot with a row for each of nine shifts and a mark for each seed, showing ICM's lead in accuracy over the autoencoders without labels and over Ada-GVAE. Most marks lie left of zero, and those for Ada-GVAE furthest."}, "figure": {"caption": "ICM's lead in a classifier's accuracy under shift. Each mark is one seed, and one to the left of zero favours the baseline. At laptop these are reduced runs.", "name": "fig-shifts-leads"}}
kinds = {"paper's": "", "neutral": "-pixel"}
accuracy = {kind: chapter.load(f"mechanisms/shifted{end}") for kind, end in kinds.items()}
reach = {kind: chapter.load(f"mechanisms/table-4{end}") for kind, end in kinds.items()}
chapter.figure(show.leads(accuracy), records=accuracy.values())

# %% [markdown]
# The table gives the same runs' mean accuracy under each shift. It also ranks ICM by that accuracy, and by the paper's own measure, the distance at which a tenth of the accuracy is lost. We call ICM *ahead* of the better of the VAE and the β-VAE, or *behind* it, only if it is so in every seed, by at least a point of accuracy or by any distance. Otherwise the cell is *undecided*. A distance whose curve ran out of images before it fell is a lower bound, and is *not ranked*.

# %%
chapter.frame(ranking.overview(accuracy, reach), accuracy.values())

# %% [markdown]
# The paper's third baseline, Ada-GVAE, learns from pairs of images. The paper does not say how it pairs them. Ours are two of one class, which is help that ICM lacks, so we show it apart and let it decide no claim. In accuracy against it, ICM is {glue:text}`ada_accuracy`. Our counts leave out the paper's shift of Fashion-MNIST, since our models have no coordinate that follows it.
#
# The rest of the chapter explains the numbers. Its full tables are folded away, and open with a click.
#
# ## With the paper's networks
#
# Small networks might serve one method worse than another. So we also score {ref}`our one run of ICM at the paper's settings <fig-mechanisms-full>`, beside baselines with the paper's networks, optimiser and 20 dimensions. This comparison may favour ICM. The baselines stop after {glue:text}`epochs` of the paper's 200 epochs, and we did not search for their β and size with these networks.

# %%
chapter.table("mechanisms/paper-shifted")

# %% tags=["remove-cell"]
full = chapter.load("mechanisms/paper-shifted")
for name, rivals in {"plain": UNLABELLED, "ada": ("ada-gvae",)}.items():
    leads = [seeds[0] for seeds in ranking.leads(full, rivals).values()]
    chapter.glue(
        **{
            f"{name}_ahead": sum(lead > 0 for lead in leads),
            f"{name}_least": min(leads, default=None),
            f"{name}_most": max(leads, default=None),
        }
    )
followed = summaries.chosen_coordinates(full).filter(like="thickness", axis=0)
thickness = followed.reindex(columns=["thickness"]).max().max()
chapter.glue(full_count=len(leads), epochs=BASELINE_EPOCHS, full_thickness=thickness)
chapter.guard({"The full run's coordinate hardly follows thickness.": thickness < 0.2})

# %% [markdown]
# Of these {glue:text}`full_count` shifts, ICM is more accurate than both the VAE and the β-VAE under {glue:text}`plain_ahead`, and than Ada-GVAE under {glue:text}`ada_ahead`. Over all of them, its lead runs from {glue:text}`plain_least:+.2f` to {glue:text}`plain_most:+.2f` against the first two, and from {glue:text}`ada_least:+.2f` to {glue:text}`ada_most:+.2f` against the third. The paper's shift in thickness is one in name only here: its coordinate correlates with measured thickness by {glue:text}`full_thickness:.2f`. One seed decides nothing by our rule, so its line on the {doc}`scoreboard <scoreboard>` is inconclusive. These are the distances:

# %% about="the distances" tags=["hide-output"]
chapter.table("mechanisms/paper-distance")

# %% [markdown]
# ## The protocol
#
# Give every image a score $s$, such as the thickness of its strokes, standardised on the training images. (Here $s$ is one number, and not the first paper's style.) Freeze an encoder, and train gradient-boosted trees to predict the class from its codes, using only images with $s \le 0$. Then test on held-out images in bands of width 0.1, out to $s = 3$. With $a_0$ the held-out accuracy inside the training range and $a_j$ the accuracy in band $j$, the {term}`shift distance` for a relative drop $p$ is
#
# $$
# d_p = 0.1 \cdot \min \{\, j : a_j \le (1 - p)\, a_0 \,\}.
# $$ (eq-shifts-distance)
#
# We repeat this with the sign of $s$ reversed, and average the two distances. Far bands are nearly empty, so a curve ends before its first band of fewer than 30 images. A curve that has not fallen by then counts at its last band, and its cell is marked as a lower bound ({py:meth}`~blockid.papers.icm.evaluation.shifts.Curve.distance`).
#
# The appendix gives neither a formula for the distance nor the ranges behind its tables, so {eq}`eq-shifts-distance` is our reading. Compare the order of the methods with the paper's, and not the sizes of the numbers.
#
# Why might ICM do well? Trees split on one coordinate at a time. If the shift moves one coordinate and the class sits in others, trees can ignore the shift entirely. Here is the protocol on the glyphs, whose true thickness and slant are the scores.

# %% mystnb={"image": {"alt": "Two plots of accuracy against distance from the training range, for thickness and slant, with one line for ICM and one for the baseline. Both start near one."}, "figure": {"caption": "The protocol, live: trees are trained on the glyphs with a low score, and tested further and further into those with a high one. Shading is a 95% interval. Short runs from random weights with one seed, which show the method and rank nothing.", "name": "fig-shifts-live"}}
glyphs = {"dataset": "glyphs", "shifts": ("pixel:thickness", "pixel:slant")}
plugins = {"encoder": encoder, "loss": loss, "augmentation": augmentation}
live = {
    "icm": chapter.run(icm.EXPERIMENT, SHORT_RUN, **glyphs),
    method: chapter.run(
        vae.EXPERIMENT, SHORT_BASELINE, method=method, beta=beta, **glyphs, **plugins
    ),
}
chapter.figure(show.live_curves(live), records=live.values())

# %% [markdown]
# ## The baselines
#
# All three use ICM's encoder and generator, and minimise reconstruction error plus $\beta$ times the divergence of the posterior from a standard normal ({py:func}`~blockid.papers.icm.losses.vae.elbo_terms`). The **VAE** has $\beta = 1$, and the **β-VAE** a larger one. **Ada-GVAE** {cite:p}`locatello2020` encodes pairs, guesses which dimensions a pair shares, and averages the two posteriors there ({py:func}`~blockid.papers.icm.losses.vae.average_shared`). We add a fourth baseline that learns nothing: the same trees on raw **pixels**.
#
# The paper searches over $\beta$ and the size of the code, and does not report which $\beta$ won. We search the same values, first $\beta$ and then the size, with a seed that no result uses. As in the appendix, the winner is the most robust: it has the best mean accuracy under the neutral shifts, on validation images. At `laptop` these runs take a quarter of the usual steps. ICM's settings were chosen by purity, and never by accuracy under shift, so the search favours the baselines.

# %% about="the search" mystnb={"image": {"alt": "Validation accuracy against beta and against the size of the code, for each data set and method. Accuracy falls at large beta and varies little with size."}, "figure": {"caption": "The largest values of β cost accuracy, most of all on digits. The size of the code matters less. Solid lines are accuracy under shift, which decides; dashed lines are accuracy inside the training range. Rings mark the settings used. One development seed.", "name": "fig-shifts-search"}} tags=["hide-output"]
search = chapter.load("mechanisms/search")
chapter.figure(show.search(search), records=[search])

# %% [markdown]
# The paper finds 20 dimensions best. We repeat the sizes with a second seed, which chooses nothing. In {glue:text}`other_size` of our {glue:text}`baselines` pairs of data set and baseline, one other size is better under shift in both seeds. It gains {glue:text}`size_gain:.2f` at most in its worse seed, so little turns on the choice.

# %% about="the sizes of the code" tags=["hide-output"]
chapter.table("mechanisms/sizes")

# %% tags=["remove-cell"]
gains = list(summaries.size_gains(chapter.load("mechanisms/sizes")).values())
size_gain = max(gains, default=0)
chapter.glue(other_size=sum(gain > 0 for gain in gains), baselines=len(gains), size_gain=size_gain)
chapter.guard({"Another size can be better, but by little.": 0 < size_gain < 0.03})

# %% [markdown]
# Each baseline draws as many real images as ICM does. To see whether that is enough, we train each on MNIST for a quarter as long, and for twice as long. Doubling changes its validation accuracy under shift by {glue:text}`longer`, for the VAE, the β-VAE and Ada-GVAE. That is little, but as much as the point of accuracy that we count as a lead.

# %% about="the lengths of training" tags=["hide-output"]
chapter.table("mechanisms/length")

# %% tags=["remove-cell"]
longer = summaries.doubling_gains(chapter.load("mechanisms/length"))
chapter.glue(longer=", ".join(f"{gain:+.2f}" for gain in longer))
chapter.guard({"Doubling gains a point or two at most.": 0.01 < max(longer, default=0) < 0.025})

# %% [markdown]
# ## The paper's shifts
#
# The paper takes $s$ from a trained ICM encoder: a coordinate of $\hat z_T$ whose {term}`traversal` looks like thickness, rotation, and so on. We do the same, but choose each coordinate by its correlation with a measure of the pixels. Each seed's ICM defines the shifts for every method with that seed.

# %% mystnb={"image": {"alt": "Four grids of real digits and clothes, ordered from left to right by score. The digits change somewhat in thickness and slant, and the clothes show no trend."}, "figure": {"caption": "Real images in the order of each chosen coordinate of ICM. This is our version of the paper's Figure 10, for seed 0. Images from MNIST (CC BY-SA 3.0) and Fashion-MNIST (MIT licence).", "name": "fig-shifts-conditions"}}
latent = {f"{p}%": chapter.load(f"mechanisms/table-{n}") for n, p in ((4, 10), (5, 20), (6, 40))}
chapter.figure(show.conditions(latent["10%"], "latent"), records=[latent["10%"]])

# %% [markdown]
# The names are approximate on digits, where no chosen coordinate correlates with thickness, width or slant by more than {glue:text}`digits:.2f`. On clothes, where our shared coordinates {ref}`hardly change the image <fig-mechanisms-fashion>`, the chosen one correlates with darkness or width by {glue:text}`clothes:.2f` at most. **That column is not the paper's shift in darkness and width**, and the neutral shifts below are the better guide. This is the absolute correlation of each chosen coordinate with every measure:

# %% about="the correlations" tags=["hide-output"]
chosen = summaries.chosen_coordinates(latent["10%"])
chapter.frame(chosen, [latent["10%"]])

# %% tags=["remove-cell"]
clothes = chosen.filter(like="fashion", axis=0).reindex(columns=["darkness", "width"]).max().max()
digits = chosen.filter(regex="^mnist", axis=0).reindex(columns=["thickness", "width", "slant"])
chapter.glue(clothes=clothes, digits=digits.max().max())
chapter.guard({"The coordinate for clothes follows neither darkness nor width.": clothes < 0.2})

# %% [markdown]
# The paper's Figure 9 follows the rotation shift alone. Ours is folded, and the open figure shows all four shifts.

# %% about="our Figure 9" mystnb={"image": {"alt": "Four panels for the rotation shift. Accuracy and balanced accuracy fall with distance for every method. A panel shows ICM's lead over each baseline, and bars show bands shrinking from about a thousand images to a few dozen."}, "figure": {"caption": "Accuracy under the rotation shift on MNIST, and ICM's lead over each baseline. This is our version of the paper's Figure 9. At laptop these are reduced runs. Lines pool both directions and all seeds; shading is the 95% interval for one seed's images. Balanced accuracy weights the classes equally, in case their mix drifts.", "name": "fig-shifts-rotation"}} tags=["hide-output"]
chapter.figure(show.detail(latent["10%"], "latent:rotation"), records=[latent["10%"]])

# %% mystnb={"image": {"alt": "Four plots of accuracy against distance, one for each of the paper's shifts, with a line for each of five methods. The lines fall with distance on digits, and stay level on clothes."}, "figure": {"caption": "Accuracy under the paper's four shifts. At laptop these are reduced runs.", "name": "fig-shifts-latent"}}
chapter.figure(show.curves(latent["10%"], "latent"), records=[latent["10%"]])

# %% [markdown]
# Tables 4 to 6 reduce each curve to three distances. Our cells are means over seeds; the published ones are the best of three runs.

# %% about="Tables 4 to 6" tags=["hide-output"]
chapter.table("mechanisms/table-4")
chapter.table("mechanisms/table-5")
chapter.table("mechanisms/table-6")

# %% [markdown]
# Next is the order of the four methods in each cell, ours beside the paper's. Here ICM's rivals include Ada-GVAE.

# %% about="the orders" tags=["hide-output"]
chapter.frame(ranking.ranking(latent), latent.values())

# %% [markdown]
# The published tables have an exception of their own: in Table 6, under rotation, two baselines beat ICM and the third ties with it. The paper's summary of the tables passes over this, though it grants that ICM loses its lead under large rotations. For a like-for-like view, here is the best of our seeds, with the published cell in brackets. Taking the best flatters whichever method varies most.

# %% about="the best seeds" tags=["hide-output"]
chapter.frame(ranking.best_of_seeds(latent), latent.values())

# %% [markdown]
# ## Neutral shifts
#
# The paper's test is set by one of the contestants. Its shift runs exactly along an axis of ICM's code, and at some angle to the axes of every other code. A fair test takes $s$ from the pixels ({py:mod}`blockid.papers.icm.evaluation.morphometry`). We standardise each measure within each class, so that cutting at zero leaves the mix of classes about as it was. {glue:text}`home`

# %% about="the sorted images" mystnb={"image": {"alt": "Five grids of real images ordered by measured thickness, width, slant and darkness. Each measure changes clearly from left to right."}, "figure": {"caption": "Measures of the pixels order real images with no help from a model. Images from MNIST (CC BY-SA 3.0) and Fashion-MNIST (MIT licence).", "name": "fig-shifts-pixel-conditions"}} tags=["hide-output"]
pixel = {
    f"{p}%": chapter.load(f"mechanisms/table-{n}-pixel") for n, p in ((4, 10), (5, 20), (6, 40))
}
chapter.figure(show.conditions(pixel["10%"], "pixel"), records=[pixel["10%"]])

# %% mystnb={"image": {"alt": "Five plots of accuracy against distance, one for each neutral shift, with a line for each of five methods."}, "figure": {"caption": "Accuracy under shifts that no model defines. At laptop these are reduced runs.", "name": "fig-shifts-pixel"}}
chapter.figure(show.curves(pixel["10%"], "pixel"), records=[pixel["10%"]])

# %% [markdown]
# The same three tables of distances, and the order of the methods in them:

# %% about="the neutral distances" tags=["hide-output"]
chapter.table("mechanisms/table-4-pixel")
chapter.table("mechanisms/table-5-pixel")
chapter.table("mechanisms/table-6-pixel")
chapter.frame(ranking.ranking(pixel), pixel.values())

# %% [markdown]
# ## Distance is not accuracy
#
# Equation {eq}`eq-shifts-distance` measures each method against its own starting point. A classifier that guesses has nothing to lose, and gets the greatest distance of all. So the distances must be read beside $a_0$, and beside the accuracy that is left under shift. First for the paper's shifts:

# %% about="the accuracies" tags=["hide-output"]
chapter.table("mechanisms/in-range")
chapter.table("mechanisms/shifted")

# %% [markdown]
# And for the neutral ones:

# %% about="the neutral accuracies" tags=["hide-output"]
chapter.table("mechanisms/in-range-pixel")
chapter.table("mechanisms/shifted-pixel")

# %% tags=["remove-cell"]
compared = {
    "latent_standing": latent.values(),
    "pixel_standing": pixel.values(),
    "latent_accuracy": [accuracy["paper's"]],
    "pixel_accuracy": [accuracy["neutral"]],
    "start": [chapter.load(f"mechanisms/in-range{end}") for end in kinds.values()],
}
skip = ["fashion-mnist:darkness+width"]
chapter.glue(
    **{name: ranking.standing(list(tables), UNLABELLED, skip) for name, tables in compared.items()},
    ada_accuracy=ranking.standing(list(accuracy.values()), ["ada-gvae"], skip),
    answer=ranking.answer([*reach.values(), *accuracy.values()], UNLABELLED),
)
own, neutral = (ranking.standings(table, UNLABELLED).values() for table in accuracy.values())
home = "Our reduced runs show no home advantage: only neutral shifts put ICM ahead in accuracy."
chapter.glue(home=chapter.sentence(home, "ahead" in neutral and "ahead" not in own))

# %% tags=["remove-input"]
starts = [ranking.standings(table, UNLABELLED) for table in compared["start"]]
chapter.guard({"ICM starts lower.": {w for found in starts for w in found.values()} == {"behind"}})

# %% [markdown]
# In accuracy inside the training range, against the VAE and the β-VAE, ICM is {glue:text}`start`. A lower start flatters its distances, which is why we lead with accuracy. In distance, over all three tables, it is {glue:text}`latent_standing` for the paper's shifts, and {glue:text}`pixel_standing` for the neutral ones.
#
# ## A shift in colour
#
# Appendix B.5 shifts the colours of Sprites, for the classifier alone, and reports no split and no scores. We train the trees to name the action of characters who wear only the first three of the six variants of body, trousers, top and hair. Test characters are grouped by how many of the four are new. ICM is handed a greyscale view for its mechanisms, so we give each baseline a greyscale twin.

# %% about="the colour shift" tags=["hide-output"]
chapter.table("mechanisms/colour")

# %% tags=["remove-cell"]
colour = chapter.load("mechanisms/colour")
ours = colour.mean("icm", "4 unseen")
best = max(colour.mean(row, "4 unseen") for row in UNLABELLED)
verdict = chapter.sentence("Here ICM has no lead.", ours <= best)
chapter.glue(colour_icm=ours, colour_best=best, colour_verdict=verdict)

# %% [markdown]
# {glue:text}`colour_verdict` With all four attributes new, it scores {glue:text}`colour_icm:.2f`, against {glue:text}`colour_best:.2f` for the better of the VAE and the β-VAE. At `laptop` this is a reduced model that {ref}`does not keep colour in its shared coordinates <fig-mechanisms-sprites>`, as the paper's does.
#
# ## What `laptop` changes
#
# ICM's changes are in {doc}`mechanisms`. The baselines get the same networks, images and trees as ICM, and as many passes over the images:

# %% about="the changes" tags=["hide-output"]
chapter.frame(summaries.dataset_changes(vae.EXPERIMENT))

# %% [markdown]
# The appendix implies that the encoder, too, learns only from the training range. The `paper` {term}`profile` retrains every method for each direction of each shift. `laptop` does so for the paper's thickness shift. For the other shifts it restricts only the classifier, so the encoder has seen images like the test ones. To judge that shortcut, compare this table with the thickness columns of Tables 4 to 6.

# %% about="the shortcut's distances" tags=["hide-output"]
chapter.table("mechanisms/frozen")

# %% tags=["remove-cell"]
frozen = {row: chapter.load("mechanisms/frozen").mean(row, "10% drop") for row in ("icm", "vae")}
retrained = {row: latent["10%"].mean(row, "mnist:thickness") for row in frozen}
for row in frozen:
    chapter.glue(**{f"frozen_{row}": frozen[row], f"retrained_{row}": retrained[row]})
flatters = all(frozen[row] > retrained[row] for row in frozen)
ordered = all(distance["icm"] < distance["vae"] for distance in (frozen, retrained))
shortcut = "On average the shortcut flatters both ICM and the VAE, and leaves the VAE ahead."
chapter.glue(shortcut=chapter.sentence(shortcut, flatters and ordered))

# %% [markdown]
# {glue:text}`shortcut` For a 10% drop, ICM's distance is {glue:text}`frozen_icm:.2f` with an encoder that has seen every thickness, and {glue:text}`retrained_icm:.2f` with one that has not. The VAE's are {glue:text}`frozen_vae:.2f` and {glue:text}`retrained_vae:.2f`. We have not measured what retraining does to the other columns.
#
# ## Exercises
#
# ```{exercise} A distance from noise alone
# :label: ex-shifts-noise
#
# A classifier is right 80% of the time in every band, so the shift does it no harm. With 10,000 standard normal test scores, how often does {eq}`eq-shifts-distance` still report a 10% drop? Does a minimum band size help?
# ```
#
# ```{solution-start} ex-shifts-noise
# :class: dropdown
# ```
#
# Often. The first crossing is a minimum over many noisy bands, and the far ones hold only a handful of images. A minimum size makes false crossings rarer, at the price of a shorter curve. Distances near the end of a curve deserve little trust.

# %%
import numpy as np
import pandas as pd

from blockid.papers.icm.evaluation.shifts import Curve, to_bands

rng = np.random.default_rng(chapter.seed)
total = np.bincount(to_bands(rng.standard_normal(10_000)).clip(min=0))[:31, None]
curves = [Curve(total, rng.binomial(total, 0.8)) for _ in range(500)]
false_drops = {
    f"bands of at least {n}": np.mean([not c.distance(0.1, n).lower_bound for c in curves])
    for n in (1, 30, 100)
}
chapter.frame(pd.DataFrame({"share that report a drop": false_drops}))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Home advantage
# :label: ex-shifts-rotation
#
# Take a two-dimensional code with the class on one axis and the score on the other. Rotate it by 45°, which loses no information. What happens to trees trained on $s \le 0$ and tested on $s > 1.5$?
# ```
#
# ```{solution-start} ex-shifts-rotation
# :class: dropdown
# ```
#
# The boundary becomes a diagonal, which trees approximate by a staircase that ends where their data end. So this protocol rewards a code for lining up with the shift, and not only for what the code contains.

# %%
from blockid.papers.icm.evaluation.shifts import tree_predictions

signal, score = rng.standard_normal((2, 4000))
label, train, test = (signal > 0).astype(int), score <= 0, score > 1.5
codes = {"aligned": np.c_[signal, score], "rotated": np.c_[signal + score, signal - score]}
right = {
    name: np.mean(tree_predictions(code[train], label[train], code[test], 40, 0) == label[test])
    for name, code in codes.items()
}
chapter.frame(pd.DataFrame({"accuracy under shift": right}))

# %% [markdown]
# ```{solution-end}
# ```
#
# ## Recap
#
# - A shift distance says how far test images can drift before accuracy falls by a given share. It needs the starting accuracy and the band sizes beside it.
# - In accuracy against the two baselines without labels, ICM is {glue:text}`latent_accuracy` under shifts cut on its own coordinates, and {glue:text}`pixel_accuracy` under shifts measured from pixels.
# - Those are reduced runs with our reading of the protocol. In our one seed with the paper's networks, ICM is more accurate than those two under {glue:text}`plain_ahead` of {glue:text}`full_count` shifts, and than Ada-GVAE under {glue:text}`ada_ahead`. Those baselines are untuned, and train for fewer epochs than ICM.
#
# {doc}`degenerate_prior` takes up the paper's test of its prior.
