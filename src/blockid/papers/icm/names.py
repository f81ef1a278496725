"""What a reader sees in place of code names; see :mod:`blockid.report.names`."""

__all__ = ["NAMES", "TITLES", "shift_column", "shift_name", "shift_order"]

NAMES = {
    "icm": "ICM",
    "vae": "VAE",
    "beta-vae": "β-VAE",
    "ada-gvae": "Ada-GVAE",
    "mnist": "MNIST",
    "fashion-mnist": "Fashion-MNIST",
    "sprites": "Sprites",
    "nmi": "NMI",
}

_TITLES = {
    "table-4": "The paper's Table 4: how far the data can shift before a tenth of accuracy is lost",
    "table-5": "The paper's Table 5: how far before a fifth is lost",
    "table-6": "The paper's Table 6: how far before two fifths are lost",
    **{
        f"table-{number}-pixel": f"After the paper's Table {number}, with shifts measured in pixels"
        for number in (4, 5, 6)
    },
    "in-range": "Accuracy before the shift",
    "in-range-pixel": "Accuracy before the pixel shift",
    "shifted": "Accuracy after the shift",
    "shifted-pixel": "Accuracy after the pixel shift",
    "frozen": "The thickness shift without retraining the encoder",
    "colour": "Actions in colours that the classifier has not seen",
    "greyscale": "Whether the greyscale encoder keeps colour out of the mechanisms",
    "ablation": "The paper's appendix C.1: the prior with and without its zeros",
    "variety": "How varied the generated digits are, by prior",
    "search": "Choosing the baselines' settings",
    "sizes": "The baselines with smaller and larger codes",
    "length": "Whether the baselines have stopped improving",
    "clusters": "How well the mechanisms match the classes",
    "paper-run": "The paper's own training, run to the end",
    "paper-shifted": "Accuracy after the shift, with the paper's networks",
    "paper-distance": "How far before a tenth of accuracy is lost, with the paper's networks",
    "count": "Fewer and more mechanisms",
    "warm-start": "What our warm start contributes",
    "separation": "Whether a mechanism's own block and the shared one stay apart",
}

TITLES = {f"mechanisms/{name}": title for name, title in _TITLES.items()}


def shift_column(dataset: str, shift: str) -> str:
    """A shift's column in the tables.

    >>> shift_column("mnist", "latent:thickness")
    'mnist:thickness'
    """
    return f"{dataset}:{shift.rpartition(':')[2]}"


def shift_name(column: str) -> str:
    """A column of the shift tables in words.

    >>> shift_name("mnist:width+rotation")
    'MNIST, width and rotation'
    """
    dataset, _, shift = column.partition(":")
    return f"{NAMES.get(dataset, dataset)}, {shift.replace('+', ' and ')}"


def shift_order(column: str) -> tuple[bool, bool]:
    """A key that sorts columns as the paper does: digits first, and among them thickness."""
    return column.startswith("fashion"), not column.endswith("thickness")
