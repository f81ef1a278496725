# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Real photographs, and your own
#
# **On real photographs, do the views still decide what an encoder keeps?** {glue:text}`answer`
#
# The other chapters render their images, so every {term}`latent` is known. With photographs we know a few {term}`factors <factor>`, and have few objects to test on. We train SimCLR on three of the paper's kinds of {term}`view`, audit a network that was trained on ImageNet, and end with a cell for your own images. None of this is in the paper.
#
# Read {doc}`views` and {doc}`audit` first. The notebook needs no photographs: it reads their {term}`records <record>`, and trains two tiny encoders on renders in under a minute.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper
seed = 0  # seed of the live runs
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # train even if a record exists
images = None  # a folder of your own images for the live runs; None takes our renders
factors = None  # the table that names those images and gives their factors
group = None  # its column of objects, which the split keeps whole
steps = None  # steps of the live runs; None is a short run at laptop, else the profile's own

# %%
from torchvision.transforms import v2

from blockid.papers.content_style.experiments.folder import EXPERIMENT
from blockid.papers.content_style.figures import photographs as show
from blockid.papers.content_style.photographs.findings import by_layer
from blockid.papers.content_style.photographs.tables import KINDS, all_findings
from blockid.report import notebook
from blockid.report.panels import cell_values
from blockid.report.profiles import profile_changes

chapter = notebook.start(globals())

# %% tags=["remove-cell"]
trained = chapter.load("content-style/photographs")
about = trained.records[0].details if trained.records else {}
COLOUR, CROPS, BOTH = KINDS


def seeds(kind, factor):
    return cell_values(trained, f"{kind} / output", factor)


chapter.glue(
    training_images=about.get("training_images"),
    held_out_images=about.get("held_out_images"),
    held_out_objects=len(about.get("held_out_groups") or ()),
    answer=chapter.sentence(
        "Yes, but their effects do not add up. Crops alone leave an object's redness easy to read. "
        "Colour distortion alone leaves little of that, or of its brightness. With both, the "
        "brightness is back.",
        seeds(CROPS, "redness").min() > 0.8
        and seeds(COLOUR, "redness").max() < 0.3
        and seeds(COLOUR, "brightness").max() < 0.3
        and seeds(BOTH, "brightness").min() > 0.6,
    ),
)

# %% [markdown]
# ## Eighty objects, from all sides
#
# ETH-80 {cite:p}`leibe2003` has ten objects in each of eight categories: apples, pears, tomatoes, cups, and toy cars, cows, dogs and horses. Each stands before a blue cloth, and is photographed from 41 directions. We used copies of 64 pixels a side. We found no licence for the pictures, so this page shows none; the {doc}`manual <../book/manual/data>` says where yours would go.
#
# Before training, ask of each factor whether a view can change it. By the theory, that decides whether it is {term}`content` or {term}`style`.
#
# | Factor | What it is | Changed by |
# |:--|:--|:--|
# | category | one of the eight | no view |
# | polar angle | how far the camera is from overhead | no view |
# | side on | $\cos 2\alpha$ of the camera's azimuth $\alpha$: a side or an end | no view |
# | facing | $\cos \alpha$: turned to the left or to the right | the flip that comes with a crop |
# | brightness | the mean of the channels, in the picture's centre | colour distortion |
# | redness | red less green, there | colour distortion |
#
# The last two are our own measurements of the pixels, not latents. Fruit has no front, so neither function of the azimuth can be read perfectly.
#
# The 41 pictures of an object are not independent samples. If some were fitted and others scored, a {term}`probe` could recognise the object and recall its colour. So we split *by object*. The encoder and the probes learn from {glue:text}`training_images:,.0f` pictures, and every score comes from {glue:text}`held_out_images:,.0f` pictures of {glue:text}`held_out_objects:.0f` other objects.
#
# ## What the views keep

# %% mystnb={"image": {"alt": "Six panels, one for each factor, with scores and intervals for an untrained encoder and three kinds of view. Redness is highest under crops. Brightness and redness are lowest under colour distortion. Facing is near zero wherever there are crops. Most intervals are wide."}, "figure": {"caption": "The same photographs give three different codes. Scores at the output of a small SimCLR encoder on ETH-80; reduced runs. Intervals are cut off at the left edge.", "name": "fig-photographs-views"}}
found = all_findings(trained.runs).query("layer == 'output'")
chapter.figure(show.by_views(found), records=[trained])

# %% tags=["remove-input"]
both = found[found["row"] == BOTH]
category, brightness, redness, polar = (
    both[both["factor"] == name] for name in ("category", "brightness", "redness", "polar_angle")
)
dimmed = found.query("row == @COLOUR and factor in ('brightness', 'redness')")
chapter.glue(
    crops_redness=seeds(CROPS, "redness").mean(),
    untrained_redness=seeds("untrained", "redness").mean(),
    colour_brightness=seeds(COLOUR, "brightness").mean(),
    untrained_brightness=seeds("untrained", "brightness").mean(),
    colour_facing=seeds(COLOUR, "facing").mean(),
    crops_facing=abs(seeds(CROPS, "facing").mean()),
    both_polar=polar["score"].mean(),
    both_redness=redness["score"].mean(),
    redness_ceiling=redness["ceiling"].mean(),
    both_brightness=brightness["score"].mean(),
    brightness_ceiling=brightness["ceiling"].mean(),
    category_gap=category["score"].max() - category["score"].min(),
    category_lower=category["lower"].min(),
    category_upper=category["upper"].max(),
)
chapter.guard(
    {
        "Crops alone raise the redness, and colour distortion alone lowers the brightness.": (
            seeds(CROPS, "redness").min() > seeds("untrained", "redness").max()
            and seeds(COLOUR, "brightness").max() < seeds("untrained", "brightness").min()
        ),
        "Crops remove the facing, and without them little of it is kept.": (
            max(seeds(kind, "facing").max() for kind in (CROPS, BOTH)) < 0.1
            and 0.1 < seeds(COLOUR, "facing").min() <= seeds(COLOUR, "facing").max() < 0.4
        ),
        "With both, the polar angle is kept.": set(polar["verdict"]) == {"kept"},
        "With both, the brightness leaks, and the redness is not found to.": (
            set(brightness["leaks"]) == {True} and set(redness["leaks"]) == {False}
        ),
        "The audit does not call brightness or redness discarded under colour distortion.": (
            set(dimmed["verdict"]) == {"undefined"}
        ),
        "The category's interval is far wider than the gap between its seeds.": (
            (category["upper"] - category["lower"]).min()
            > 5 * (category["score"].max() - category["score"].min())
        ),
    }
)

# %% [markdown]
# **Each step alone does much as predicted.** Two crops of a picture share their colours, which is the cheapest way to match them. The score for redness rises from {glue:text}`untrained_redness:.2f` before training to {glue:text}`crops_redness:.2f`. Colour distortion takes that way out, and the score for brightness falls from {glue:text}`untrained_brightness:.2f` to {glue:text}`colour_brightness:.2f`. The facing scores {glue:text}`crops_facing:.2f` where views are flipped. That is weak evidence, since it reaches only {glue:text}`colour_facing:.2f` where they are not.
#
# **Content is what the views leave alone, whether you wanted it or not.** With crops and colour distortion, the polar angle scores {glue:text}`both_polar:.2f`. No view moves the camera, so nothing asks the encoder to forget where it stood.
#
# **A style factor can be read without having leaked.** Under the same views redness still scores {glue:text}`both_redness:.2f`. But tomatoes are red and pears are green: the category alone predicts redness with $R^2 =$ {glue:text}`redness_ceiling:.2f`. The audit cannot tell the score from that {term}`ceiling`.
#
# **Brightness is more than the category explains.** It scores {glue:text}`both_brightness:.2f` against a ceiling of {glue:text}`brightness_ceiling:.2f`, and the audit finds {term}`leakage` in every seed. But we declared only the category as content, and our table above may be too simple. The distortion brightens a whole picture, so a white cup stays brighter *than the cloth*, which is alike in all pictures. That contrast is content, and it gives the brightness away. Without crops, the object's outline may be enough to match two views, so the encoder has no need of it. These runs do not test that explanation.
#
# **Seeds that agree are no proof of precision.** With both steps, our seeds' accuracies on the category differ by {glue:text}`category_gap:.2f`, while their intervals run from {glue:text}`category_lower:.2f` to {glue:text}`category_upper:.2f`. The seeds share one split. The intervals count objects, not pictures, and allow for what a probe would gain from more of them. For the same reason, the audit does not call brightness or redness *discarded* under colour distortion. It says *undefined*.
#
# The table adds the intermediate layer, which comes before the output.

# %%
chapter.table("content-style/photographs")

# %% [markdown]
# ## A network that has seen other photographs
#
# `timm/resnet18.a1_in1k` was trained on ImageNet's labels. We audit its stem and its four stages on the same split, each averaged over positions. The control is a ResNet-18 with random weights. Each gets its own library's preprocessing, which crops the control's pictures a little more.

# %% mystnb={"image": {"alt": "Six panels of score against depth, for a trained and an untrained ResNet-18. For category, polar angle and side on, the trained network rises above the untrained one, with a peak at the third stage. For brightness it falls below. Redness is high for both."}, "figure": {"caption": "ImageNet's labels make the category easier to read and the brightness harder, and leave the redness. ETH-80; a line for each seed, with its 95% interval; reduced runs.", "name": "fig-photographs-depth"}}
pretrained = chapter.load("content-style/photographs-pretrained")
depths = all_findings(pretrained.runs)
chapter.figure(show.by_depth(depths), records=[pretrained])


# %% tags=["remove-input"]
def last(model, factor):
    return cell_values(pretrained, f"{model} / layer4", factor)


third = cell_values(pretrained, "resnet18 / layer3", "category")
bright = depths.query("layer == 'layer4' and factor == 'brightness'")
chapter.glue(
    temperature=EXPERIMENT.configure("laptop").temperature,
    random_category=last("untrained", "category").mean(),
    imagenet_category=last("resnet18", "category").mean(),
    third_category=third.mean(),
    our_category=category["score"].mean(),
    our_size=EXPERIMENT.configure(chapter.profile).output_size,
    random_brightness=last("untrained", "brightness").mean(),
    imagenet_brightness=last("resnet18", "brightness").mean(),
    imagenet_redness=last("resnet18", "redness").mean(),
    imagenet_polar=last("resnet18", "polar_angle").mean(),
)
chapter.guard(
    {
        "ImageNet raises the category, most at the third stage, and lowers the brightness.": (
            third.min() > last("resnet18", "category").max()
            and last("resnet18", "category").min() > last("untrained", "category").max()
            and last("resnet18", "brightness").max() < last("untrained", "brightness").min()
        ),
        "The brightness's intervals overlap there.": bright["lower"].max() < bright["upper"].min(),
        "The last stage still holds redness and the polar angle.": all(
            last("resnet18", factor).min() > 0.7 for factor in ("redness", "polar_angle")
        ),
        "Our encoder reads the category no better than a random ResNet-18.": (
            category["score"].mean() <= last("untrained", "category").mean() + 0.02
        ),
    }
)

# %% [markdown]
# Read the control first. Its last stage gives the category with accuracy {glue:text}`random_category:.2f`, without having learned anything. Our encoder with crops and colour distortion does no better, at {glue:text}`our_category:.2f`, though it has only {glue:text}`our_size:.0f` numbers to do it with. ImageNet raises the accuracy to {glue:text}`imagenet_category:.2f`, and to {glue:text}`third_category:.2f` one stage earlier. The intervals overlap, so take the order of the stages as a hint.
#
# Brightness is harder to read after training: it scores {glue:text}`imagenet_brightness:.2f` at the last stage, against the control's {glue:text}`random_brightness:.2f`. These intervals overlap too, so that is no proof of its removal. Redness still scores {glue:text}`imagenet_redness:.2f`, and the polar angle {glue:text}`imagenet_polar:.2f`. As {doc}`on our renders <audit>`, a classifier's features hold far more than the class.

# %%
chapter.table("content-style/photographs-pretrained")

# %% [markdown]
# ## Your own pipeline
#
# The same experiment takes any torchvision pipeline, and draws it anew for each image and view. Set the parameters `images` and `factors` to run it on your own pictures, and raise `steps`; the {doc}`manual <../book/manual/photographs>` has the details. Until then, a few hundred tiny {doc}`renders <causal3dident>` stand in for them.

# %% tags=["show-input"]
pipeline = v2.Compose([v2.RandomResizedCrop(16, scale=(0.7, 1))])  # yours here

short = {"image_size": 32, "view_size": 16, "widths": (16, 32, 64), "batch_size": 32, "steps": 120}
own = {"images": images, "factors": factors, "group": group, "steps": steps}
cropped = chapter.run(EXPERIMENT, short, dataset="scenes", augmentation=pipeline, **own)
chapter.frame(by_layer(cropped))

# %% [markdown]
# ## Exercise
#
# ```{exercise} Taking the shortcut away
# :label: ex-photographs-jitter
#
# Append `v2.ColorJitter(0.4, 0.4, 0.4, hue=0.5)` to the pipeline. Predict what becomes of the background's hue on our renders, at each of the two layers. Then run it.
# ```
#
# ```{solution-start} ex-photographs-jitter
# :class: dropdown
# ```
#
# The jitter turns each view's hues by any angle, so the background's hue no longer tells which views belong together. Its score at the output falls. The intermediate layer keeps more, since {doc}`the loss does not see that layer <layers>`. In runs of a few seconds, how far it falls depends much on the seed: try another, and more `steps`.

# %%
jittered = v2.Compose([*pipeline.transforms, v2.ColorJitter(0.4, 0.4, 0.4, hue=0.5)])
recoloured = chapter.run(EXPERIMENT, short, dataset="scenes", augmentation=jittered, **own)
chapter.frame(by_layer(cropped).join(by_layer(recoloured).add_suffix(", with jitter")))

# %% tags=["remove-input"]
before, after = (by_layer(run).reindex(["background_hue"]) for run in (cropped, recoloured))
chapter.guard(
    {
        "With jitter the background's hue scores lower, and lowest at the output.": (
            not after.empty
            and after["output"].item() < before["output"].item() - 0.1
            and after["output"].item() < after["intermediate"].item()
        )
    }
)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## What `laptop` changes
#
# The recipe was settled on some of the training objects, with another seed, and is the same for every kind of view. Its temperature is {glue:text}`temperature:.1f`, where the paper's is 1, and {doc}`a lower one keeps more content <true_latents>`.

# %% tags=["hide-output"]
chapter.frame(profile_changes(EXPERIMENT))

# %% [markdown]
# ## Recap
#
# - List what each view changes, and expect the rest to be kept, the camera's position included.
# - A factor that a view changes can still be read through what the view leaves alone. Compare it with its ceiling and with an untrained network.
# - Split by object. The number of objects, not of pictures or seeds, then limits what an audit can say.
# - These are small encoders and one small data set. Whether longer training would remove the brightness remains open.
