"""What section 5.1 and appendix C.1 say of the numerical experiment, as predicates.

"Nearly perfect" is read as 0.95, "discarded" as below 0.10, and a rise as one of 0.10 or more.
"""

import numpy as np

from blockid.data.numerical import PROCESSES
from blockid.experiments.claims import Claim, cells

__all__ = ["APPENDIX_C1", "CLAIMS", "SECTION_5_1"]

_KERNEL, _LINEAR, _SIZES, _CONTROLS, _SOURCES = (
    f"content-style/{name}"
    for name in ("section-5.1", "table-5", "figure-10", "numerical-controls", "leakage-sources")
)
_ALL = list(PROCESSES)
_INDEPENDENT = ["all-change", "some-change"]


SECTION_5_1 = [
    Claim(
        "The code holds all of the content, in every process.",
        (_KERNEL,),
        "least content score",
        lambda t: cells(t, _ALL, "content").min(),
        at_least=0.95,
    ),
    Claim(
        "With independent latents, style is discarded.",
        (_KERNEL,),
        "largest style score of the two independent processes",
        lambda t: cells(t, _INDEPENDENT, "style").max(),
        below=0.10,
    ),
    Claim(
        "Statistical dependence raises the style score, and causal dependence raises it again.",
        (_KERNEL,),
        "the smaller of the two rises",
        lambda t: np.diff(cells(t, _ALL[1:], "style")).min(),
        at_least=0.10,
    ),
]

APPENDIX_C1 = [
    Claim(
        "A linear probe finds the content too.",
        (_LINEAR,),
        "least linear content score",
        lambda t: cells(t, _ALL, "content").min(),
        at_least=0.95,
    ),
    Claim(
        "A code smaller than the content cannot hold all of it.",
        (_SIZES,),
        "largest content score at size 4 with independent latents",
        lambda t: cells(t, _INDEPENDENT, "content@4").max(),
        below=0.95,
    ),
    Claim(
        "A code larger than the content takes up style.",
        (_SIZES,),
        "least rise of style from size 5 to 10 with independent latents",
        lambda t: (cells(t, _INDEPENDENT, "style@10") - cells(t, _INDEPENDENT, "style@5")).min(),
        at_least=0.10,
    ),
    Claim(
        "Statistical dependence lets a small code predict more of the content.",
        (_SIZES,),
        "its rise of the content score at size 1",
        lambda t: t.loc["statistical", "content@1"] - t.loc["some-change", "content@1"],
        at_least=0.10,
    ),
    Claim(
        "With statistical dependence, three dimensions hold nearly all of the content.",
        (_SIZES,),
        "content score at size 3",
        lambda t: t.loc["statistical", "content@3"],
        at_least=0.95,
    ),
    Claim(
        "With statistical dependence, that smaller code keeps style out.",
        (_SIZES,),
        "style score at size 3",
        lambda t: t.loc["statistical", "style@3"],
        below=0.10,
    ),
    Claim(
        "Dependent content leaves spare capacity, which style fills.",
        (_SOURCES,),
        "rise of style when only the content is dependent",
        lambda t: t.loc["content only", "style"] - t.loc["neither", "style"],
        at_least=0.10,
    ),
    Claim(
        "That is why style leaks, so it should not where the content is independent.",
        (_SOURCES,),
        "rise of style when only the style is dependent",
        lambda t: t.loc["style only", "style"] - t.loc["neither", "style"],
        below=0.10,
    ),
    Claim(
        "Under causal dependence, the content itself accounts for most of the style score.",
        (_CONTROLS,),
        "the ceiling as a share of the style score",
        lambda t: t.loc["causal", "style_from_content"] / t.loc["causal", "style"],
        at_least=0.5,
    ),
]

CLAIMS = [*SECTION_5_1, *APPENDIX_C1]
