"""What the paper states, where the book takes each item up, and what our runs are evidence of."""

from blockid.experiments.paper import STAND_IN, Basis, Exhibit, Paper, Theorem, Topic
from blockid.papers.icm import claims
from blockid.papers.icm.ranking import RULE
from blockid.papers.icm.tables import DROPS
from blockid.results.record import Record

__all__ = ["PAPER"]

_THEOREMS = [
    Theorem(
        "Lemma 3: two generators of the same images differ by a smooth, invertible map",
        "icm_theory#icm-theory-lemma-3",
        ("ICM Lemma 3",),
        erratum="statements",
    ),
    Theorem(
        "Theorem 4: the degenerate prior keeps each mechanism's latents apart from the rest",
        "icm_theory#icm-theory-theorem-4",
        ("ICM Theorem 4",),
        "it identifies which mechanism made an image, but the shared latents can mix with its own; "
        "the abstract allows three types of transformation, which may include that mixing",
        "statements",
        main=True,
    ),
]

_SHIFTS, _ABLATION = "shifts#the-paper-s-shifts", "degenerate_prior#four-against-nine"

_TABLES = [
    *(
        Exhibit(
            f"Table {name[-1]}: how far test images shift before accuracy falls by {drop:.0%}",
            _SHIFTS,
            f"mechanisms/{name}",
            erratum=claims.ERRATUM,
        )
        for name, drop in DROPS.items()
    ),
    Exhibit(
        "Appendix C.1: accuracy on unusual 4s and 9s, with and without the degenerate prior",
        _ABLATION,
        "mechanisms/ablation",
        erratum=claims.ERRATUM,
    ),
]

_FIGURES = [
    Exhibit("Tables 2–3: the layers of ICM's networks", "mechanisms#the-model"),
    Exhibit(
        "Figure 8: ICM with an ordinary mixture for its prior",
        _ABLATION,
        "mechanisms/ablation",
        claims.ABLATION,
    ),
    Exhibit("Figure 9: accuracy as digits rotate", _SHIFTS, "mechanisms/table-4", claims.FIGURE_9),
    Exhibit("Figure 10: images along each of the four shifts", _SHIFTS),
    Exhibit("Figures 11–12: what each latent does to digits and clothes", "mechanisms#traversals"),
    Exhibit(
        "Figure 13: one action for each mechanism, on cartoon sprites",
        "mechanisms#sprites",
        "mechanisms/clusters",
        [claims.ACTIONS],
    ),
]

_TOPIC = Topic(
    "ICM",
    "ICM is the paper's model of independent causal mechanisms. A classifier learns from its code, "
    "or from that of one of three variational autoencoders, and is tested on images that have "
    "shifted away from its training images, for instance to thicker strokes.",
    claims.CLAIMS,
    claims.UNTESTED,
)


def _basis(record: Record) -> Basis:
    data = STAND_IN if record.config["dataset"] == "glyphs" else "real"
    if record.config.get("warm_steps"):
        return Basis("another method", data, "a warm start, which clusters the images first")
    return Basis("smaller", data)


PAPER = Paper(
    name="mechanisms",
    title="Identifying Coarse-grained Independent Causal Mechanisms with Self-supervision",
    authors="Wang, Nahrstedt and Koyejo, CLeaR 2022",
    claim=(
        "Give each mechanism that generates data its own latents, which are zero unless it is "
        "active: a degenerate mixture prior. The model, ICM, is then identifiable from single "
        "images, up to three types of transformation, and its code keeps a classifier accurate "
        "for longer as the images shift."
    ),
    theorems=_THEOREMS,
    tables=_TABLES,
    figures=_FIGURES,
    topics=[_TOPIC],
    rule=RULE,
    bases=dict.fromkeys(("icm", "vae", "pixels"), _basis),
)
