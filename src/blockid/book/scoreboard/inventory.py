"""What the papers contain, and the chapter that takes up each item. No status is set here."""

from typing import NamedTuple

from blockid.papers.content_style.experiments.numerical import claims as numerical_claims
from blockid.papers.content_style.images import claims as image_claims
from blockid.papers.icm import claims as mechanism_claims

__all__ = ["CLAIMS", "FIGURES", "PAPER_COSTS", "TABLES", "THEOREMS"]


class Theorem(NamedTuple):
    """A formal result. ``checks`` names groups of ``blockid verify``; the errata has details."""

    name: str
    chapter: str
    checks: tuple[str, ...]
    correction: str = ""


THEOREMS = [
    Theorem(
        "Invariance forces content (Step 2 of each theorem)", "invariance", ("Invariance lemma",)
    ),
    Theorem(
        "Theorem 4.2: a generative model of pairs", "generative", ("Theorem 4.2", "Block lemma")
    ),
    Theorem(
        "Theorem 4.3: an invertible, aligned encoder",
        "generative",
        ("Theorem 4.3",),
        "the encoder must be onto",
    ),
    Theorem("The Darmois construction", "darmois", ("Darmois construction",)),
    Theorem(
        "Claim A.1: the minimum is attained",
        "maximum_entropy",
        ("Claim A.1", "Entropy estimator"),
        "needs a smooth content marginal",
    ),
    Theorem("InfoNCE approximates the objective", "maximum_entropy", ("InfoNCE",)),
    Theorem(
        "Proposition A.2: such a map is a bijection",
        "counterexamples",
        ("Proposition A.2",),
        "false as printed; true for proper maps",
    ),
    Theorem(
        "Theorem 4.4: alignment with maximum entropy",
        "counterexamples",
        ("Theorem 4.4", "Theorem 4.4, repaired"),
        "invertibility needs a further condition",
    ),
    Theorem("ICM, Lemma 3: generators differ by a diffeomorphism", "icm_theory", ("ICM Lemma 3",)),
    Theorem(
        "ICM, Theorem 4: the degenerate prior",
        "icm_theory",
        ("ICM Theorem 4",),
        "identifies the label, but does not separate the blocks",
    ),
]

#: Each published table and its chapter.
TABLES = {
    "content-style/section-5.1": "numerical",
    "content-style/table-5": "numerical",
    "content-style/table-1": "views",
    "content-style/table-6": "views",
    "content-style/table-7": "layers",
    "content-style/table-8": "layers",
    "content-style/table-9": "layers",
    "content-style/table-10": "barlow_twins",
    "content-style/table-11": "barlow_twins",
    "content-style/table-12": "mpi3d",
    "content-style/table-13": "mpi3d",
    "mechanisms/table-4": "shifts",
    "mechanisms/table-5": "shifts",
    "mechanisms/table-6": "shifts",
    "mechanisms/ablation": "degenerate_prior",
}


class Exhibit(NamedTuple):
    """A figure, or a table of definitions. ``table`` holds the runs that ours is drawn from."""

    name: str
    chapter: str
    table: str | None = None


FIGURES = [
    Exhibit("Tables 2–4: the causal graph's centres", "causal3dident"),
    Exhibit("Figures 3–9: samples of each class", "causal3dident"),
    Exhibit("Figure 10: scores by output size", "output_size", "content-style/figure-10"),
    Exhibit("Figure 11: the augmentations", "causal3dident"),
    Exhibit("ICM, Tables 2–3: the networks", "mechanisms", "mechanisms/clusters"),
    Exhibit("ICM, Figure 8: a non-degenerate prior", "degenerate_prior", "mechanisms/ablation"),
    Exhibit("ICM, Figure 9: accuracy under shift", "shifts", "mechanisms/table-4"),
    Exhibit("ICM, Figure 10: the shifted conditions", "shifts", "mechanisms/table-4"),
    Exhibit("ICM, Figures 11–13: traversals", "mechanisms", "mechanisms/clusters"),
]

#: The papers' claims in words, by topic, with the chapter for claims that read no published table.
CLAIMS = {
    "Numerical data": (numerical_claims.CLAIMS, "output_size"),
    "Causal3DIdent": (image_claims.VIEW_CLAIMS + image_claims.LAYERS, "views"),
    "Barlow Twins": (image_claims.BARLOW_TWINS, "barlow_twins"),
    "MPI3D": (image_claims.MPI3D, "mpi3d"),
    "ICM": (mechanism_claims.CLAIMS, "mechanisms"),
}

#: The cost of one run, as published in appendix D of the first paper. The second gives none.
PAPER_COSTS = {"numerical": "5–10 GPU-hours", "causal3dident": "112 GPU-hours"}
