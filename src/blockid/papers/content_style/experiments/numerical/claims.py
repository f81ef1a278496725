"""What section 5.1 and appendix C.1 say of the numerical experiment, as predicates.

"Nearly perfect" is read as 0.95, "discarded" as below 0.10, and a rise as one of 0.10 or more.
"""

import numpy as np

from blockid.data.numerical import PROCESSES
from blockid.experiments.claims import Claim, cells, located
from blockid.papers.content_style.experiments.numerical import gap

__all__ = ["APPENDIX_C1", "CAUSES", "CLAIMS", "FIGURE_10", "SECTION_5_1"]

_KERNEL, _LINEAR, _SIZES, _CONTROLS, _SOURCES, _AXES = (
    f"content-style/{name}"
    for name in (
        "section-5.1",
        "table-5",
        "figure-10",
        "numerical-controls",
        "leakage-sources",
        "content-axes",
    )
)
_ALL = list(PROCESSES)
_INDEPENDENT, _DEPENDENT = _ALL[:2], _ALL[2:]


def _all_of_the_content(kind: str, rows: list[str]) -> Claim:
    """The mean over correlated coordinates stays near one when a whole direction is lost."""
    return Claim(
        f"With {kind} latents, the learned code holds all of the content.",
        (_AXES, _KERNEL),
        "lowest content score, overall or along any principal axis of the content",
        lambda axes, t: np.minimum(cells(axes, rows, "worst"), cells(t, rows, "content")).min(),
        at_least=0.95,
        place="numerical#three-controls",
        erratum="reading-the-experiments",
        main=True,
    )


SECTION_5_1 = located(
    "section 5.1",
    "numerical#the-paper-s-tables",
    _all_of_the_content("independent", _INDEPENDENT),
    _all_of_the_content("dependent", _DEPENDENT),
    Claim(
        "With independent latents, the learned code discards style.",
        (_KERNEL,),
        "higher style score of the two independent processes",
        lambda t: cells(t, _INDEPENDENT, "style").max(),
        below=0.10,
        main=True,
    ),
    Claim(
        "Statistical dependence raises the style score, and causal dependence raises it again.",
        (_KERNEL,),
        "the smaller of the two rises",
        lambda t: np.diff(cells(t, _ALL[1:], "style")).min(),
        at_least=0.10,
    ),
)

FIGURE_10 = located(
    "appendix C.1",
    "output_size#every-size-from-1-to-10",
    Claim(
        "A code with fewer dimensions than the content cannot hold all of it.",
        (_SIZES,),
        "highest content score with 4 dimensions for 5 independent latents",
        lambda t: cells(t, _INDEPENDENT, "content@4").max(),
        below=0.95,
    ),
    Claim(
        "A code with more dimensions than the content takes up style.",
        (_SIZES,),
        "least rise of the style score from 5 dimensions to 10, with independent latents",
        lambda t: (cells(t, _INDEPENDENT, "style@10") - cells(t, _INDEPENDENT, "style@5")).min(),
        at_least=0.10,
    ),
    Claim(
        "Statistical dependence lets a small code predict more of the content.",
        (_SIZES,),
        "rise of the content score of a code with one dimension",
        lambda t: t.loc["statistical", "content@1"] - t.loc["some-change", "content@1"],
        at_least=0.10,
    ),
    Claim(
        "With statistical dependence, a code of three dimensions has a content score near one.",
        (_SIZES,),
        "that score",
        lambda t: t.loc["statistical", "content@3"],
        at_least=0.95,
    ),
    Claim(
        "With statistical dependence, a code of three dimensions keeps style out.",
        (_SIZES,),
        "its style score",
        lambda t: t.loc["statistical", "style@3"],
        below=0.10,
    ),
)

CAUSES = located(
    "appendix C.1",
    "output_size#is-it-the-whole-story",
    Claim(
        "Dependent content leaves the code spare capacity, which style fills.",
        (_SOURCES,),
        "rise of the style score when only the content is dependent",
        lambda t: t.loc["content only", "style"] - t.loc["neither", "style"],
        at_least=0.10,
        erratum="reading-the-experiments",
    ),
    Claim(
        "Dependent style enters the code even when the content leaves no spare capacity.",
        (_SOURCES,),
        "rise of the style score when only the style is dependent",
        lambda t: t.loc["style only", "style"] - t.loc["neither", "style"],
        at_least=0.10,
        erratum="reading-the-experiments",
        ours=True,
    ),
)

APPENDIX_C1 = located(
    "appendix C.1",
    "numerical#the-paper-s-tables",
    Claim(
        "A linear probe reads the content nearly as well as a nonlinear one.",
        (_KERNEL, _LINEAR),
        "largest loss of content score in the four processes",
        lambda kernel, linear: cells(kernel - linear, _ALL, "content").max(),
        below=0.05,
    ),
    *FIGURE_10,
    *CAUSES,
    Claim(
        "When content causes style, the content itself accounts for most of the style score.",
        (_CONTROLS,),
        "the style score of the true content, as a share of the code's",
        lambda t: t.loc["causal", "style_from_content"] / t.loc["causal", "style"],
        at_least=0.5,
        place="numerical#three-controls",
    ),
)

_GAP = located(
    "section 5.1", "numerical#the-gap-in-dependent-style", *map(gap.closes, gap.SUSPECTS)
)

CLAIMS = [*SECTION_5_1, *_GAP, *APPENDIX_C1]
