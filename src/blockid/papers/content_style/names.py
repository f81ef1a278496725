"""What a reader sees in place of code names; see :mod:`blockid.report.names`."""

from blockid.data.views import VIEWS

__all__ = ["NAMES", "NUMERICAL_SETTINGS", "TITLES"]

_AUGMENTATIONS = {
    "rotation": "quarter turns",
    "crop-large": "large crops",
    "crop-small": "small crops",
    "colour": "colour distortion",
}


def _view(kind: str) -> str:
    family, _, steps = kind.partition(":")
    if family == "lt":
        return "new " + steps.replace("+", " + ")
    return " + ".join(_AUGMENTATIONS[step] for step in steps.split("+"))


NAMES = {
    **{kind: _view(kind) for kind in VIEWS},
    **{f"object_{axis}": f"position: {axis}" for axis in "xyz"},
    **{f"{part}_position": f"position: {part}" for part in ("object", "spotlight")},
    **{f"{part}_hue": f"hue: {part}" for part in ("object", "spotlight", "background")},
    "rotation_phi": "rotation: φ",
    "rotation_theta": "rotation: θ",
    "rotation_psi": "rotation: ψ",
    **{f"object_{trait}": f"object: {trait}" for trait in ("colour", "shape", "size")},
    **{f"{way}_axis": f"arm: {way}" for way in ("horizontal", "vertical")},
    **{f"{b}@{n}": f"size {n}: {b}" for b in ("content", "style") for n in range(1, 11)},
    **{
        f"{score}@{process}": f"{process}: {words}"
        for process in ("statistical", "causal")
        for score, words in {"style": "style", "content": "content", "worst": "worst axis"}.items()
    },
    **{name.lower(): name for name in ("SimCLR", "VICReg", "SimSiam", "BYOL")},
    "style_from_content": "ceiling for style",
    "untrained_content": "content, untrained",
    "untrained_style": "style, untrained",
    "untrained_code_from_content": "code from content, untrained",
}

TITLES = {
    f"content-style/{name}": title
    for name, title in {
        "section-5.1": "The paper's section 5.1: how much content and style the code holds",
        "table-1": "The paper's Table 1: what each kind of view keeps",
        "table-5": "The paper's Table 5: the same code, read by a linear probe",
        "table-6": "The paper's Table 6: what each kind of view keeps, factor by factor",
        "table-7": "The paper's Table 7: what a linear probe reads from the output",
        "table-8": "The paper's Table 8: what the layer before the output holds",
        "table-9": "The paper's Table 9: what a linear probe reads from that layer",
        "table-10": "The paper's Table 10: what Barlow Twins keeps",
        "table-11": "The paper's Table 11: Barlow Twins with more weight on redundancy",
        "table-12": "The paper's Table 12: what each kind of view keeps of a robot arm",
        "table-13": "The paper's Table 13: what labels can teach from the same views",
        "figure-10": "The paper's Figure 10, as numbers: codes of every size",
        "numerical-controls": "Three controls for the numerical experiment",
        "dependent-style": "What might explain our higher scores for dependent style",
        "leakage-sources": "Which dependence makes style leak",
        "content-axes": "Whether the code holds every direction of the content",
        "thin-content": "What happens as one content coordinate shrinks",
        "image-controls": "What a network knows without training, and with labels",
        "mpi3d-controls": "What a network knows of a robot arm without training",
        "exact-matching": "What exact second views keep",
        "negatives": "More negatives, or a lower temperature",
        "negatives-latents": "More negatives, or a lower temperature, on the true latents",
        "true-latents": "What SimCLR keeps when it reads the true latents",
        "noisy-latents": "What SimCLR keeps of the true latents, apart from faint traces",
        "jitter": "What SimCLR keeps as the latents that should stay are jittered",
        "ladder": "The hardest views, at three costs, with and without our changes",
        "long-run": "The hardest views, trained for longer",
        "objectives": "Beyond the paper: what VICReg, SimSiam and BYOL keep, beside SimCLR",
        "objectives-intermediate": "Beyond the paper: what the layer before their output holds",
        "photographs": "Beyond the paper: what each kind of view keeps of real photographs",
        "photographs-pretrained": "Beyond the paper: what a ResNet-18 keeps of real photographs",
        "remedies": "What helps against the colour shortcut",
        "larger-views": "Our weakest row, by the size of a view",
        "unaided-colour": "What colour distortion discards without our aids",
        "fixed-weight": "What Barlow Twins keeps without our ramp of its weight",
    }.items()
}

#: Labels for the table of what ``laptop`` changes.
NUMERICAL_SETTINGS = {
    "steps": "Steps",
    "batch_size": "Pairs in a batch, K",
    "hidden": "Hidden widths",
    "whiten": "Whitened input",
    "optimiser": "Optimiser",
    "learning_rate": "Learning rate",
    "schedule": "Schedule",
    "temperature": "Temperature",
    "negatives": "Negatives",
    "condition_draws": "Matrices drawn to bound the mixing's condition number",
    "condition_rank": "Rank, among them, of the bound",
    "fit_rows": "Rows that fit a probe",
    "test_rows": "Rows that score it",
    "controls": "Untrained and reverse controls",
}
