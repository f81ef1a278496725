# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Scoreboard
#
# **What holds?** This page goes through the papers' theorems, tables, claims and figures, and starts with the few that matter most. Every status is computed when the page is built, from the proof checks and the {term}`records <record>` of our runs at the {glue:text}`profile:` {term}`profile`. Each line links to the section that it rests on. `blockid scoreboard` prints the same lines.

# %% tags=["parameters"]
profile = "laptop"  # smoke, laptop or paper: whose records to judge
seed = 0  # seed of the proof checks
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # unused here: the checks always run, and tables are read from records

# %%
from blockid.book.scoreboard.board import claims, main_claims, picture, sections
from blockid.report import notebook
from blockid.theory.checks import run_checks

chapter = notebook.start(globals())
board = sections(chapter.load, run_checks(seed=chapter.seed))
chapter.glue(profile=chapter.profile)

# %% [markdown]
# ## The main claims
#
# *Latents* are the hidden variables that produce an image, and a *code* is the vector that a network computes from it. A *probe* is a regression that predicts a latent from the code. Its $R^2$ is the latent's *score*: one if the code keeps it, and zero if the code discards it.

# %% tags=["remove-input"]
main_claims(board)

# %% [markdown]
# ## How to read a line
#
# We train each network from several random *seeds*, and put a claim to each seed alone. Our runs are far smaller than the papers', except at the `paper` profile. So *differs* means that our runs came out differently. It does not mean that the paper is wrong.
#
# | Status | Meaning |
# |:--|:--|
# | holds | A theorem is proved and its checks pass. Any other item passes its test in every seed, and there are at least two. |
# | holds with a correction | We prove and check a repaired statement. |
# | differs | It fails its test in every seed, and there are at least two. |
# | inconclusive | The seeds disagree, there is only one, a number is known only as a lower bound, or the data are a {term}`stand-in <stand-in data>` for the paper's. |
# | not tested | We have no runs for it, or they use another method than the paper's. |
#
# | Evidence | Meaning |
# |:--|:--|
# | paper's settings | The runs have the paper's stated settings. |
# | smaller | The paper's objective, on a smaller network or with a shorter or different schedule. |
# | assisted | The paper's objective, with an aid that the paper lacks, such as {term}`whitened <whitening>` inputs or a {term}`grey start`. |
# | another method | Something else does the work, such as a {term}`warm start`. |
#
# We chose the recipe for images by how well a few validation runs showed the paper's main findings. Those findings are therefore {doc}`no independent test <views>` of it.

# %% tags=["remove-input"]
picture(board)

# %% [markdown]
# ## Theorems
#
# The proofs are in the chapters. A check confirms one step in numbers, and counts only if it fails once an assumption is removed: its {term}`negative control`.

# %% tags=["remove-input"]
board["Theorems"]

# %% [markdown]
# ## Tables
#
# The status puts the paper's rule to each seed. The figures under it describe our means.

# %% tags=["remove-input"]
board["Tables"]

# %% [markdown]
# ## Claims
#
# The papers state these in words. The wording here is ours, and so are the tests and their bounds. Where a paper publishes the numbers that a test needs, we put it to those as well, which shows whether it is a fair reading. A test that no paper states is marked as our own.

# %% tags=["remove-input"]
claims(board)

# %% [markdown]
# ## Figures
#
# A figure has no numbers to compare, so it takes the status of the weakest claim drawn from it. The chapters redraw each one.

# %% tags=["remove-input"]
board["Figures"]
