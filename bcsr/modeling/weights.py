"""Model files: safetensors that carry their config, alphabet and format version."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from detectron2.config import CfgNode, get_cfg
from detectron2.modeling import build_model
from torch import Tensor, nn

from bcsr.config import add_keys
from bcsr.errors import WeightsError
from bcsr.files import atomic_write

from .registry import PROPOSAL_HEAD_REGISTRY

FORMAT_VERSION = 1
SHIPPED = "bcsr://"
# Where parts came from is no concern of a trained model, which must not fetch them when it loads.
_STARTING_WEIGHTS = (
    ("BACKBONE", "WEIGHTS"),
    ("PRIOR", "WEIGHTS"),
    ("RECOGNITION_HEAD", "FROZEN_FROM"),
)


def resolve(path: str | Path) -> Path:
    """A path, in which `bcsr://NAME` stands for a model that comes with the package."""
    if str(path).startswith(SHIPPED):
        return Path(
            str(files("bcsr") / "weights" / f"{str(path).removeprefix(SHIPPED)}.safetensors")
        )
    return Path(path)


def save_model(path: str | Path, model: nn.Module, cfg: CfgNode) -> None:
    """Write the model in half precision, with the MODEL keys that rebuild it."""
    # detectron2's keys differ between its versions, so those at their defaults are left out.
    settings = _differences(cfg.MODEL, get_cfg().MODEL)
    for key in "WEIGHTS", "DEVICE", "ALPHABET":
        settings.pop(key, None)
    for part, key in _STARTING_WEIGHTS:
        settings.get(part, {}).pop(key, None)
    metadata = {
        "format_version": str(FORMAT_VERSION),
        "alphabet": cfg.MODEL.ALPHABET,
        "config": json.dumps({"MODEL": settings}),
    }
    tensors = {
        name: _compact(tensor)
        for name, tensor in model.state_dict().items()
        if not name.startswith(getattr(model, "training_only", ()))
    }
    with atomic_write(path) as file:
        file.write(safetensors.torch.save(tensors, metadata))


def read_model(path: str | Path) -> tuple[CfgNode, dict[str, Tensor]]:
    """The config and tensors of a model file."""
    try:
        with safetensors.safe_open(resolve(path), "pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise WeightsError(f"Cannot read {path} as a safetensors file: {error}") from error
    try:
        version = int(metadata["format_version"])
        if version <= FORMAT_VERSION:
            add_keys(cfg := get_cfg())
            cfg.MODEL.set_new_allowed(True)  # Extensions add keys of their own.
            cfg.MODEL.merge_from_other_cfg(CfgNode(json.loads(metadata["config"])["MODEL"]))
            cfg.MODEL.ALPHABET = metadata["alphabet"]
            for part, key in _STARTING_WEIGHTS:
                cfg.MODEL[part][key] = ""
            return cfg, tensors
    except (KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} is not a bcsr model: bad or missing {error}") from error
    raise WeightsError(
        f"{path} has format version {version} and this bcsr reads up to {FORMAT_VERSION}: upgrade"
    )


def task_of(cfg: CfgNode) -> str:
    """Whether a config's model is one to "read" or "restore" crops, or to "spot" words."""
    model = cfg.MODEL
    if model.META_ARCHITECTURE == "BezierSpotter":
        return "spot" if PROPOSAL_HEAD_REGISTRY.get(model.PROPOSAL_HEAD.NAME).searches else "read"
    return "restore" if model.META_ARCHITECTURE == "BCSR" else "read"


def require_alphabet(found: str, expected: str, source: str | Path) -> None:
    """Weights for other characters may have the right shapes, and would read nonsense."""
    if found != expected:
        raise WeightsError(f"{source} is for another MODEL.ALPHABET: {found!r}")


def load_weights(model: nn.Module, path: str | Path, alphabet: str, prefix: str = "") -> None:
    """Load a model file, or its tensors under `prefix`, into a model that is already built."""
    cfg, tensors = read_model(path)
    require_alphabet(cfg.MODEL.ALPHABET, alphabet, path)
    part = {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
    load_state(model, part, path)


def load_state(model: nn.Module, tensors: Mapping[str, Tensor], source: str | Path) -> None:
    """Load every tensor of the model, or say why they do not fit."""
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise WeightsError(f"{source} does not fit the model. {str(error)[:600]}") from error


def load_model(path: str | Path, device: str | torch.device = "cpu") -> nn.Module:
    """Build the model that a file describes, in evaluation mode."""
    cfg, tensors = read_model(path)
    cfg.MODEL.DEVICE = str(device)
    try:
        model = build_model(cfg)
    except KeyError as error:
        raise WeightsError(
            f"{path} needs a part that is not registered: import it, or pass --plugin. "
            f"{error.args[0]}"
        ) from error
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} holds a config that builds no model: {error}") from error
    load_state(model, tensors, path)
    return model.eval()


def _compact(tensor: Tensor) -> Tensor:
    tensor = tensor.cpu().contiguous()
    fits = tensor.is_floating_point() and tensor.half().isfinite().all()
    return tensor.half() if fits else tensor


def _differences(node: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in node.items() if value != defaults.get(key)}
    return {
        key: _differences(value, defaults.get(key, {})) if isinstance(value, Mapping) else value
        for key, value in changed.items()
    }
