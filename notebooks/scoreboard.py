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
# **What holds?** This page lists every theorem, table, figure and empirical claim of the two papers' appendices, and the two main-text tables of {cite:t}`vonkugelgen2021`. Each status is computed when the page is built, from the proof checks and the run {term}`records <record>`. Each item links to its chapter. Items marked {term}`ICM` are from {cite:t}`wang2022`.

# %% tags=["parameters", "hide-input"]
profile = "laptop"  # smoke, laptop or paper: whose records to judge
seed = 0  # seed of the proof checks
device = "auto"  # cpu, cuda, mps or auto
recompute = False  # unused here: the checks always run, and tables are read from records

# %% tags=["hide-input"]
from blockid.book.scoreboard.board import sections, summary
from blockid.report import notebook
from blockid.theory.checks import run_checks

chapter = notebook.start(globals())
board = sections(chapter.load, run_checks(seed=chapter.seed))
chapter.frame(summary(board))
chapter.glue(profile=chapter.profile)

# %% [markdown]
# These statuses describe the {glue:text}`profile:` {term}`profile`. Only `paper` has the papers' own settings, so for the others *differs* means that a much smaller run came out differently. It does not mean that the paper is wrong.
#
# | Status | Meaning |
# |:--|:--|
# | holds | The checks pass, the table agrees by {doc}`the book's one rule <../book/manual/records>`, or the claim's predicate is true. |
# | holds with a correction | We prove and check a repaired statement. The {doc}`errata <../book/errata>` say what changed. |
# | differs | A check, the rule or the predicate fails. |
# | redrawn | A figure has no cells to compare. Ours is drawn from complete runs, and its claims are judged below. |
# | stand-in data | We ran it on data of our own, which reproduces nothing. |
# | not run | Some of its runs have no record. |
#
# ## Theorems
#
# The proofs are in the chapters. A check confirms one step in numbers, and counts only if its {term}`negative control` fails.

# %% tags=["remove-input"]
board["Theorems"]

# %% [markdown]
# ## Tables
#
# At `laptop` our ICM begins with a label-free {term}`warm start` that the paper does not have, and {doc}`that start does most of its work <mechanisms>`. Read the lines whose names start with `mechanisms/`, and the ICM claims below, with that in mind.

# %% tags=["remove-input"]
board["Tables"]

# %% [markdown]
# ## Figures and definitions

# %% tags=["remove-input"]
board["Figures"]

# %% [markdown]
# ## Claims
#
# The wording and the predicates are ours. The evidence gives the predicate, then our value.
#
# ### Numerical data

# %% tags=["remove-input"]
board["Numerical data"]

# %% [markdown]
# ### Causal3DIdent
#
# The reduced profiles use a small network on our own renders of the paper's scene. {doc}`views` explains where they differ.

# %% tags=["remove-input"]
board["Causal3DIdent"]

# %% [markdown]
# ### Barlow Twins

# %% tags=["remove-input"]
board["Barlow Twins"]

# %% [markdown]
# ### MPI3D

# %% tags=["remove-input"]
board["MPI3D"]

# %% [markdown]
# ### ICM

# %% tags=["remove-input"]
board["ICM"]
