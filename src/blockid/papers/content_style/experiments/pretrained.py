"""Audit a network that we did not train, layer by layer, on Causal3DIdent."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from tqdm import tqdm

from blockid import plugins
from blockid.config import Config, Plugin, Precision
from blockid.data.images import load_images
from blockid.errors import UserError, unknown
from blockid.evaluation.audit import audit
from blockid.experiments.base import Experiment, Outcome
from blockid.experiments.inputs import OfficialImages
from blockid.experiments.tables import Job, Run, Table
from blockid.papers.content_style.experiments import causal3dident
from blockid.papers.content_style.images import earlier_scene
from blockid.results.comparison import Observation
from blockid.training.device import autocast
from blockid.training.loop import Context

__all__ = ["EXPERIMENT", "TABLES", "PretrainedConfig", "layer_embeddings"]

_RESNET_LAYERS = ("maxpool", "layer1", "layer2", "layer3", "layer4")
_LAYERS = {
    "pixels": ("output",),
    "untrained": _RESNET_LAYERS,
    "resnet18": _RESNET_LAYERS,
    "dinov2": (*(f"encoder.layer.{block}" for block in (0, 2, 5, 8, 11)), "output"),
}
_CHECKPOINTS = {"resnet18": "timm/resnet18.a1_in1k", "dinov2": "facebook/dinov2-small"}
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_OUR_VIEWS = ("da:crop-small+colour", "lt:positions+hues")


class PretrainedConfig(Config):
    """Settings of a layer-by-layer audit."""

    #: ``pixels`` is a 16 × 16 thumbnail, and ``untrained`` a ResNet-18 with random weights.
    model: Literal["pixels", "untrained", "resnet18", "dinov2"] = "resnet18"
    #: Replaces ``model``. Called without arguments, it returns a module for images in [0, 1].
    network: Plugin = None
    #: Names of submodules, or ``output``. By default, a spread from first to last.
    layers: tuple[str, ...] = ()
    source: Literal["rendered", "official"] = "official"
    image_size: int = Field(default=224, ge=32, le=224)
    images: int = Field(default=20_160, ge=30)
    precision: Precision = "auto"


def _pooled(activation: Any) -> Tensor:
    """One vector an image: the mean over a feature map's positions, or over tokens."""
    if hasattr(activation, "pooler_output"):
        activation = activation.pooler_output
    if isinstance(activation, tuple | list):
        activation = activation[0]
    if not isinstance(activation, Tensor) or activation.ndim not in (2, 3, 4):
        raise UserError("Each audited layer must return a tensor with two to four axes.")
    axes = {2: None, 3: (1,), 4: (2, 3)}[activation.ndim]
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
    latest: dict[str, Tensor] = {}
    found: dict[str, list[Tensor]] = {name: [] for name in layers}

    def keep(name: str, module: nn.Module, inputs: Any, activation: Any) -> None:
        latest[name] = _pooled(activation)

    hooks = [modules[name].register_forward_hook(partial(keep, name)) for name in found]
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            for batch in batches:
                network(batch)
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


def _download(model: str) -> nn.Module:
    name = _CHECKPOINTS[model]
    network: nn.Module
    try:
        if model == "resnet18":
            import timm

            network = timm.create_model(f"hf-hub:{name}", pretrained=True)
        else:
            from transformers import AutoModel

            network = AutoModel.from_pretrained(name, use_safetensors=True)
    except ImportError as error:
        raise UserError(f"{name} needs {error.name}: pip install 'blockid[pretrained]'.") from error
    except OSError as error:
        raise UserError(f"Cannot get {name} from Hugging Face: {error}") from error
    return network


class _Thumbnail(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        # On the CPU, because MPS pools only to a size that divides the image's.
        return nn.functional.adaptive_avg_pool2d(images.cpu(), 16).flatten(1)


def _network(config: PretrainedConfig) -> nn.Module:
    network: nn.Module
    if config.network:
        network = plugins.load(config.network)()
        if not isinstance(network, nn.Module):
            raise UserError(f"{config.network} must return a torch.nn.Module.")
    elif config.model == "pixels":
        network = _Thumbnail()
    elif config.model == "untrained":
        from torchvision.models import resnet18

        network = resnet18()
    else:
        network = _download(config.model)
    return network


def _compute(config: PretrainedConfig, context: Context) -> Outcome:
    device = context.device
    network = _network(config).to(device)
    data = load_images(
        "causal3dident",
        "test",
        source=config.source,
        size=config.image_size,
        count=config.images,
        device=device,
    )
    mean, std = (
        torch.tensor(v, device=device)[:, None, None] for v in (_IMAGENET_MEAN, _IMAGENET_STD)
    )

    def batches() -> Iterable[Tensor]:
        for start in tqdm(range(0, len(data), 16), desc="embedding", leave=False, disable=None):
            images = torch.tensor(data.images[start : start + 16], device=device) / 255
            if config.network:
                yield images
            else:
                yield ((images - mean) / std).contiguous(memory_format=torch.channels_last)

    layers = config.layers or (("output",) if config.network else _LAYERS[config.model])
    with autocast(device, config.precision):
        embeddings = layer_embeddings(network, batches(), layers)
    factors = {"class": data.classes, **dict(zip(data.factor_names, data.factors.T, strict=True))}
    scores, details = {}, {}
    for layer, codes in embeddings.items():
        report = audit(codes, factors, categorical="class", seed=config.seed, device=str(device))
        scores[layer] = {name: finding.score for name, finding in report.factors.items()}
        details[layer] = {
            "dimensions": report.dimensions,
            "held_out": report.held_out,
            "factors": {name: asdict(finding) for name, finding in report.factors.items()},
            "warnings": report.warnings,
        }
    return Outcome(scores, details={"data": data.label, "order": list(scores), "layers": details})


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
    inputs=lambda config: [OfficialImages("causal3dident", "test")] * (config.source == "official"),
    fingerprint={"layers": ("maxpool",)},
)


def _plan(profile: str) -> list[Job]:
    """``smoke`` leaves out whatever needs a download."""
    smoke, ours = profile == "smoke", causal3dident.EXPERIMENT
    models = ["untrained"] if smoke else list(_LAYERS)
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
    reduced = "Reduced runs, on few of our own renders; our own encoders are small."
    return caveat if profile == "paper" else f"{reduced} {caveat}"


TABLES = earlier_scene.until_replaced(
    Table(
        "content-style/pretrained",
        "Causal3DIdent: class accuracy and R² of pretrained networks, layer by layer",
        _plan,
        _read,
        _caveat,
    )
)
