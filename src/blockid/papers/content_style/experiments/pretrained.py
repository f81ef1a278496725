"""Audit a network that we did not train, layer by layer, on Causal3DIdent or a user's images."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator
from torch import Tensor, nn
from tqdm import tqdm

from blockid.config import Plugin, Precision
from blockid.data.augment.plugged import resized
from blockid.data.images import load_images
from blockid.data.pictures import read_batches
from blockid.errors import UserError, unknown
from blockid.evaluation.audit import audit
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.inputs import Input, OfficialImages
from blockid.experiments.keep import Kept
from blockid.experiments.tables import Job, Run, Table
from blockid.papers.content_style import pretrained_networks as networks
from blockid.papers.content_style.experiments import causal3dident
from blockid.papers.content_style.images.recipes import starts_grey
from blockid.papers.content_style.images.scoring import named_factors
from blockid.papers.content_style.photographs import findings
from blockid.papers.content_style.photographs.settings import AS_TEXT, CollectionConfig, OwnImages
from blockid.results.comparison import Observation
from blockid.training.device import autocast
from blockid.training.loop import Context

__all__ = ["EXPERIMENT", "TABLES", "PretrainedConfig", "layer_embeddings"]

_OUR_VIEWS = ("da:crop-small+colour", "lt:positions+hues")
_LEAST_IMAGES = 30
_BATCH = 16
_COUNT = BeforeValidator(lambda v: int(v) if isinstance(v, str) and v.isdecimal() else v)


class PretrainedConfig(CollectionConfig):
    """Settings of a layer-by-layer audit."""

    #: ``pixels``, a 16 × 16 thumbnail; ``untrained``, a ResNet-18 with random weights;
    #: ``resnet18``; ``dinov2``; or any name of timm's.
    model: str = "resnet18"
    #: Replaces ``model``: a module, or a function that returns one, or one and its transform.
    network: Plugin = None
    #: Names of the submodules to audit, or ``output``. By default a spread from first to last; for
    #: a ``network``, its output.
    layers: tuple[str, ...] = ()
    #: The network's ``own``; or a square of ``image_size``, with ``imagenet``'s statistics or
    #: ``unscaled`` in [0, 1]. By default ``imagenet`` for the four named models on Causal3DIdent,
    #: and otherwise ``own``.
    preprocessing: Literal["own", "imagenet", "unscaled"] | None = None
    #: Resizes the preprocessed images to this side, to save time.
    input_size: int | None = Field(default=None, ge=16, le=1024)
    #: Causal3DIdent's ``official`` test images, or those ``rendered`` by us.
    source: Literal["rendered", "official"] = "official"
    #: Side of Causal3DIdent's images, and of the square that a network gets without a transform of
    #: its own.
    image_size: int = Field(default=224, ge=32, le=224)
    #: How many images of Causal3DIdent, or a folder of your own.
    images: Annotated[int | str, AS_TEXT, _COUNT] = 20_160
    #: ``auto`` computes in bfloat16 where the hardware does so natively; ``float32`` never does.
    precision: Precision = "auto"

    @model_validator(mode="before")
    @classmethod
    def _prefers_its_own(cls, values: Any) -> Any:
        """Written out, so that the key differs from those of runs that had no preprocessing."""
        unusual = any(values.get(name) for name in ("network", "factors", "dataset"))
        if (unusual or values.get("model", "pixels") not in networks.MODELS) and (
            str(values.get("preprocessing")).lower() in ("none", "null")
        ):
            return {**values, "preprocessing": "own"}
        return values

    @model_validator(mode="after")
    def _suits_causal3dident(self) -> Self:
        if isinstance(self.images, int) and self.images < _LEAST_IMAGES:
            raise UserError(f"images={self.images}: it must be at least {_LEAST_IMAGES}")
        for name, field in CollectionConfig.model_fields.items():
            is_set = name not in ("seed", "images") and getattr(self, name) != field.default
            if is_set and self.data_set_entry is None:
                raise UserError(f"{name} applies to your own images; set images and factors too")
        return self


def _pooled(activation: Any, channels_last: bool) -> Tensor:
    """One vector an image: the mean over a feature map's positions, or over tokens."""
    if getattr(activation, "pooler_output", None) is not None:
        activation = activation.pooler_output
    if isinstance(activation, Mapping):
        activation = list(activation.values())
    if isinstance(activation, tuple | list):
        activation = activation[0]
    if not isinstance(activation, Tensor) or activation.ndim not in (2, 3, 4):
        raise UserError("Each audited layer must return a tensor with two to four axes.")
    axes = {2: None, 3: (1,), 4: (1, 2) if channels_last else (2, 3)}[activation.ndim]
    return activation.mean(axes, dtype=torch.float32) if axes else activation.float().clone()


def layer_embeddings(
    network: nn.Module,
    batches: Iterable[Tensor],
    layers: Sequence[str] = ("output",),
) -> dict[str, NDArray[np.float32]]:
    """Run a network in evaluation mode, and collect one row an image from each named layer.

    Feature maps (images, channels, height, width) are averaged over positions, and sequences
    (images, tokens, channels) over tokens. ``output`` names what the network returns. A module
    that runs twice is read the last time.
    """
    modules = {**dict(network.named_modules()), "output": network}
    for name in layers:
        if name not in modules:
            raise unknown(
                "layer", name, [known for known in modules if known and known.count(".") < 3]
            )
    channels_last = getattr(network, "output_fmt", None) == "NHWC"  # as timm's Swin declares
    latest: dict[str, Tensor] = {}
    found: dict[str, list[Tensor]] = {name: [] for name in layers}

    def keep(name: str, module: nn.Module, inputs: Any, activation: Any) -> None:
        latest[name] = _pooled(activation, channels_last)

    hooks = [modules[name].register_forward_hook(partial(keep, name)) for name in found]
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            for batch in batches:
                try:
                    network(batch)
                except AssertionError as error:  # how timm refuses a size
                    raise UserError(f"The network refuses its input: {error}") from error
                for name, rows in found.items():
                    if name not in latest:
                        raise UserError(f"The layer {name!r} is never called. Choose another.")
                    rows.append(latest.pop(name).cpu())
    finally:
        for hook in hooks:
            hook.remove()
        for module, training in modes.items():
            module.training = training
    return {name: torch.cat(rows).numpy() for name, rows in found.items()}


def _embed(
    config: PretrainedConfig, pictures: Sequence[Any], rows: Sequence[int], device: torch.device
) -> tuple[nn.Module, dict[str, NDArray[np.float32]], str]:
    """The network, its layers' codes of some pictures, and its preprocessing in words."""
    load = networks.load_plugin if config.network else networks.load_model
    network = load(config.network or config.model)
    own = network.own_preprocessing() if config.preprocessing == "own" else None
    normalise = config.preprocessing in (None, "imagenet")
    transform, text = own or networks.plain_preprocessing(config.image_size, normalise)
    layout = torch.contiguous_format if config.network else torch.channels_last

    def batches() -> Iterator[Tensor]:
        read, total = read_batches(pictures, rows, transform, count=_BATCH), -(-len(rows) // _BATCH)
        for batch in tqdm(read, "embedding", total, leave=False, disable=None):
            if not all(isinstance(x, Tensor) and x.shape == batch[0].shape for x in batch):
                raise UserError("The network's transform must give tensors of one shape.")
            images = torch.stack(batch)
            images = resized(images, config.input_size) if config.input_size else images
            yield images.to(device).contiguous(memory_format=layout)

    module = network.module.to(device)
    with autocast(device, config.precision):
        codes = layer_embeddings(module, batches(), config.layers or network.layers)
    return module, codes, text + f"; then {config.input_size} pixels" * bool(config.input_size)


def _on_causal3dident(config: PretrainedConfig, device: torch.device) -> Outcome:
    size, count = config.image_size, int(config.images)
    data = load_images(
        "causal3dident", "test", source=config.source, size=size, count=count, device=device
    )
    module, codes, text = _embed(config, data.images, range(len(data)), device)  # type: ignore[arg-type]
    factors = {"class": data.classes, **dict(zip(data.factor_names, data.factors.T, strict=True))}
    run = partial(audit, categorical="class", seed=config.seed, device=str(device))
    scores, details = findings.recorded({name: run(c, factors) for name, c in codes.items()})
    about = {"preprocessing": text}
    kept = partial(Kept, module, codes, named_factors(data, True), about=about)
    return Outcome(scores, details={"data": data.label, **about, **details}, kept=kept)


def _compute(config: PretrainedConfig, context: Context) -> Outcome:
    device = context.device
    if config.data_set_entry is None:
        return _on_causal3dident(config, device)
    data = config.collection()
    parts = config.parts(data)
    module, codes, text = _embed(config, data.pictures, parts.used.tolist(), device)
    scores, details = findings.recorded(
        {n: findings.audit_codes(c, data, parts, config.seed, device) for n, c in codes.items()}
    )
    about = {"preprocessing": text}
    details |= about | findings.describe_data(config.label, data, parts)

    def kept() -> Kept:
        return replace(findings.kept(module, codes, data, parts), about=about)

    return Outcome(scores, details=details, kept=kept)


def _inputs(config: PretrainedConfig) -> list[Input]:
    if config.data_set_entry is not None:
        return [OwnImages(config)]
    return [OfficialImages("causal3dident", "test")] if config.source == "official" else []


EXPERIMENT = Experiment(
    name="pretrained",
    revision=3,
    config=PretrainedConfig,
    profiles={
        "smoke": {
            "model": "untrained",
            "layers": ("maxpool", "layer1"),
            "source": "rendered",
            "image_size": 32,
            "images": 60,
            "precision": "float32",
        },
        "laptop": {"source": "rendered", "image_size": 168, "images": 1_800},
        "paper": {},
    },
    compute=_compute,
    inputs=_inputs,
    keeps=True,
    summary=findings.summary,
    fingerprint={"layers": ("maxpool",)},
)


def _plan(profile: str) -> list[Job]:
    """``smoke`` leaves out whatever needs a download."""
    smoke, ours = profile == "smoke", causal3dident.EXPERIMENT
    models = ["untrained"] if smoke else list(networks.MODELS)
    return [
        *(Job(EXPERIMENT, EXPERIMENT.configure(profile, model=name), name) for name in models),
        *(Job(ours, ours.configure(profile, views=v), v) for v in _OUR_VIEWS[: 1 if smoke else 2]),
    ]


def _read(runs: Sequence[Run]) -> Iterable[Observation]:
    for row, record in runs:
        audited = record.experiment == EXPERIMENT.name
        for layer in record.details["order"] if audited else ("intermediate", "output"):
            for factor, score in record.scores[layer].items():
                if score is not None:
                    yield Observation(f"{row}/{layer}", factor, record.seed, score)


def _caveat(profile: str) -> str:
    caveat = (
        "Our own encoders (da: and lt:) were trained on this data set, and are scored by the "
        "paper's probes with their own number of rows and image size."
    )
    ours = [job.config for job in _plan(profile) if job.experiment is not EXPERIMENT]
    if any(starts_grey(config.model_dump()) for config in ours):
        caveat += " Under colour distortion they begin with grey views, which the paper lacks."
    reduced = "Reduced runs, on few of our own renders; our own encoders are small."
    return caveat if profile == "paper" else f"{reduced} {caveat}"


TABLES = [
    Table(
        "content-style/pretrained",
        "Causal3DIdent: class accuracy and R² of pretrained networks, layer by layer",
        _plan,
        _read,
        _caveat,
    )
]
