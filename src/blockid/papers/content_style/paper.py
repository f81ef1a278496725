"""What the paper states, where the book takes each item up, and what our runs are evidence of."""

from blockid.experiments.paper import STAND_IN, Basis, Exhibit, Paper, Theorem, Topic
from blockid.papers.content_style.agreement import RULE
from blockid.papers.content_style.experiments.numerical import claims as numerical
from blockid.papers.content_style.images import claims as images
from blockid.papers.content_style.images.recipes import starts_grey, starts_heavy
from blockid.results.record import Record

__all__ = ["PAPER"]

_CORRECTED = "statements-that-need-another-hypothesis"
_GAPS = "short-gaps-in-proofs-whose-results-stand"
_REGULAR = (
    "if the content has a smooth, positive density on a box, with smooth conditional distribution "
    "functions"
)

_THEOREMS = [
    Theorem(
        "A code that is equal for both views depends on content alone (step 2 of each theorem)",
        "invariance#invariance-lemma",
        ("Invariance lemma",),
        erratum=_GAPS,
    ),
    Theorem(
        "Theorem 4.2: a generative model that fits the pairs recovers the content",
        "generative#generative-theorem-4-2",
        ("Theorem 4.2", "Block lemma"),
        erratum=_GAPS,
    ),
    Theorem(
        "Theorem 4.3: an invertible encoder that aligns the views recovers the content",
        "generative#generative-theorem-4-3",
        ("Theorem 4.3",),
        erratum=_GAPS,
    ),
    Theorem(
        "Equation 24: the Darmois map turns the content into uniform noise, smoothly and "
        "invertibly",
        "darmois#darmois-theorem",
        ("Darmois construction",),
        f"it is proved {_REGULAR}",
        _CORRECTED,
    ),
    Theorem(
        "Claim A.1: some encoder attains the minimum of the objective",
        "maximum_entropy#maximum-entropy-claim",
        ("Claim A.1", "Entropy estimator"),
        f"it is proved {_REGULAR}",
        _CORRECTED,
    ),
    Theorem(
        "With many negatives, the contrastive loss tends to alignment minus a blurred entropy",
        "maximum_entropy#maximum-entropy-limit",
        ("InfoNCE",),
    ),
    Theorem(
        "Proposition A.2: a map that carries one positive density to another is a bijection",
        "counterexamples#counterexamples-a2",
        ("Proposition A.2",),
        "it is false as printed, and true for proper, continuously differentiable maps between "
        "manifolds of equal dimension, with continuous densities",
        _CORRECTED,
    ),
    Theorem(
        "Theorem 4.4: aligning the views at maximum entropy recovers the content",
        "counterexamples#counterexamples-repaired",
        ("Theorem 4.4", "Theorem 4.4, repaired"),
        f"style is discarded {_REGULAR}, and that no content is lost needs a further condition",
        _CORRECTED,
        main=True,
    ),
]


def _table(name: str, shows: str, place: str) -> Exhibit:
    title = f"{name.replace('-', ' ').capitalize()}: {shows}"
    drawn = images.SECTION_5_2 if name == "table-1" else ()  # they read its rows in Table 6
    return Exhibit(title, place, f"content-style/{name}", drawn)


_SIMULATED, _VIEWS = "numerical#the-paper-s-tables", "views#eighteen-kinds-of-view"
_INNER, _TWINS = "layers#one-layer-earlier", "barlow_twins#the-paper-s-tables"

_TABLES = [
    _table("section-5.1", "content and style in the code, on simulated data", _SIMULATED),
    _table("table-5", "content and style on simulated data, read by a linear probe", _SIMULATED),
    _table("table-1", "what SimCLR keeps under twelve kinds of view", _VIEWS),
    _table("table-6", "what SimCLR keeps under eighteen kinds of view, axis by axis", _VIEWS),
    _table(
        "table-7",
        "what a linear probe reads from SimCLR's output",
        "layers#is-the-code-linear-in-the-factors",
    ),
    _table("table-8", "what the layer before SimCLR's output keeps", _INNER),
    _table("table-9", "what a linear probe reads from the layer before SimCLR's output", _INNER),
    _table("table-10", "what Barlow Twins keeps, at its usual weight on redundancy", _TWINS),
    _table("table-11", "what Barlow Twins keeps, at ten times that weight", _TWINS),
    _table("table-12", "what SimCLR keeps of MPI3D's robot arm", "mpi3d#without-labels"),
    _table("table-13", "what a supervised network reads of MPI3D's robot arm", "mpi3d#with-labels"),
]

_FIGURES = [
    Exhibit("Tables 2–4: how a scene's latents depend on its class", "causal3dident#the-graph"),
    Exhibit("Figures 3–9: sample images of each class", "causal3dident#the-scenes"),
    Exhibit(
        "Figure 10: content and style scores by the size of the code",
        "output_size#every-size-from-1-to-10",
        "content-style/figure-10",
        numerical.FIGURE_10,
    ),
    Exhibit("Figure 11: the effect of each augmentation on images", "causal3dident#augmentations"),
]

_TOPICS = [
    Topic(
        "Numerical data",
        "Five content and five style latents are drawn and mixed by a random network. They are "
        "independent, or correlated within each block (statistical dependence), or the content "
        "also drives the style (causal dependence).",
        numerical.CLAIMS,
    ),
    Topic(
        "Causal3DIdent",
        "SimCLR, a contrastive method, learns from rendered objects of seven classes. Two views "
        "come from augmenting one image, or from a latent transformation, which changes chosen "
        "latents of the scene itself. Negatives are the other images of a batch.",
        images.VIEW_CLAIMS + images.LAYERS,
        images.UNTESTED,
    ),
    Topic(
        "Barlow Twins",
        "The same images, with a method that needs no negatives. A weight sets how hard it "
        "penalises redundancy between the dimensions of the code.",
        images.BARLOW_TWINS,
    ),
    Topic("MPI3D", "Photographs of a robot arm that holds a small object.", images.MPI3D),
]


def _simulated(record: Record) -> Basis:
    data = "the paper's simulation"
    if record.config["whiten"]:
        return Basis("assisted", data, "whitened inputs")
    return Basis("smaller", data)


def _images(record: Record) -> Basis:
    if record.config["source"] == "official":
        data = "real"
    elif record.experiment == "mpi3d":
        data = STAND_IN
    elif record.revision == 1:  # its objects, material and light are not the official set's
        data = "our render"
    else:
        data = "our render of the official scene"
    if record.config["guide_size"] and record.config["objective"] != "supervised":
        return Basis("assisted", data, "a guide head")
    if starts_heavy(record.config):
        aid = "a high first weight on redundancy, and a grey start under colour distortion"
        return Basis("assisted", data, aid)
    if starts_grey(record.config):
        return Basis("assisted", data, "a grey start under colour distortion")
    return Basis("smaller", data)


PAPER = Paper(
    name="content-style",
    title="Self-Supervised Learning with Data Augmentations Provably Isolates Content from Style",
    authors="von Kügelgen et al., NeurIPS 2021",
    claim=(
        "Split the variables behind an image into content, which augmentation leaves alone, and "
        "style, which it may change. From pairs of views, a learner identifies the content as a "
        "block, up to an invertible map, even if style depends on it. The experiments use "
        "contrastive learning, such as SimCLR."
    ),
    theorems=_THEOREMS,
    tables=_TABLES,
    figures=_FIGURES,
    topics=_TOPICS,
    rule=RULE,
    bases={"numerical": _simulated, "causal3dident": _images, "mpi3d": _images},
    costs={"numerical": "5–10 GPU-hours", "causal3dident": "112 GPU-hours"},  # appendix D
)
