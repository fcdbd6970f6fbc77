"""From model files to torch models."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode, get_cfg
from detectron2.modeling import build_model
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bcsr.config import add_keys
from bcsr.config.migration import RETIRED_KEYS, carry_over, full_keys
from bcsr.errors import InputError, WeightsError
from bcsr.networks.model_file import SHIPPED, ModelFile, resolve
from bcsr.structures import Alphabet
from bcsr.text.wordlist import language_codes

from .growth import grow_alphabet
from .registry import PROPOSAL_HEAD_REGISTRY

logger = logging.getLogger(__name__)

# Where parts came from is no concern of a trained model, which must not fetch them when it loads.
STARTING_WEIGHTS = (
    ("BACKBONE", "WEIGHTS"),
    ("PRIOR", "WEIGHTS"),
    ("RECOGNITION_HEAD", "FROZEN_FROM"),
)


def reader_within(config: Mapping[str, Any]) -> tuple[str, str, tuple[str, ...]]:
    """What a restorer or a spotter with these MODEL keys holds of a reader.

    Returns:
        The prefix of those tensors in it, and in the reader; and the groups of their keys.
    """
    if config.get("META_ARCHITECTURE") == "BCSR":
        return "prior_generator.reader.", "", ("POOLER", "RECOGNITION_HEAD", "PROPOSAL_HEAD")
    return "recognition_head.", "recognition_head.", ("POOLER", "RECOGNITION_HEAD")


def read_model(path: str | Path) -> tuple[CfgNode, dict[str, Tensor]]:
    """The config and tensors of a model file of any version, with those of a reader it borrows."""
    file = ModelFile.read(path)
    config, arrays, alphabet = file.config, file.tensors, file.alphabet
    if file.borrows:
        reader, (own, theirs, groups) = ModelFile.read(file.borrows), reader_within(config)
        config |= {group: reader.config[group] for group in groups}
        reading = reader.config.get("CONFIDENCE", {}).get("READING", [])
        config.setdefault("CONFIDENCE", {})["READING"], alphabet = reading, reader.alphabet
        arrays |= {own + name: array for name, array in _under(theirs, reader.tensors).items()}
    try:
        for _, group, key in (key.split(".") for key in RETIRED_KEYS):
            config.get(group, {}).pop(key, None)
        add_keys(cfg := get_cfg())
        cfg.MODEL.set_new_allowed(True)  # Extensions add keys of their own.
        cfg.MODEL.merge_from_other_cfg(CfgNode(config))
        carry_over(cfg.MODEL, set(full_keys(config, "MODEL.")))
        cfg.MODEL.ALPHABET, cfg.MODEL.WEIGHTS = alphabet, ""
        for part, key in STARTING_WEIGHTS:
            cfg.MODEL[part][key] = ""
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise WeightsError(f"{path} is not a bcsr model: bad or missing {error}") from error
    if file.version == 1:
        _drop_unknown_dictionary(cfg.MODEL.RECOGNITION_HEAD, path)
    return cfg, {name: torch.from_numpy(array) for name, array in arrays.items()}


def _drop_unknown_dictionary(head: CfgNode, path: str | Path) -> None:
    """A file of version 1 may name a language that has no shipped words."""
    try:
        language_codes(head.DICTIONARY or ())
    except InputError:
        logger.warning("%s reads with no dictionary: there is none for %r", path, head.DICTIONARY)
        head.DICTIONARY = ""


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
    """Load a model file, or its tensors under `prefix`, into a model that is already built.

    A shipped model is fitted to any alphabet, so that a config outlasts changes to the shipped one.
    """
    cfg, tensors = read_model(path)
    part = _under(prefix, tensors)
    shipped = resolve(path).resolve().parent == resolve(SHIPPED + "reader").resolve().parent
    if shipped and len(alphabet) != len(cfg.MODEL.ALPHABET):
        old, new = Alphabet(cfg.MODEL.ALPHABET), Alphabet(alphabet)
        part = grow_alphabet(part, model.state_dict(), old, new)
    else:
        require_alphabet(cfg.MODEL.ALPHABET, alphabet, path)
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
    with torch.random.fork_rng([]), _Budget(tensors):
        model = _build(cfg, path)
    load_state(model, tensors, path)
    return model.eval()


class _Budget(TorchFunctionMode):
    """Stops this thread from building a model far larger than these tensors could fill."""

    _FACTORIES = torch.empty, torch.zeros, torch.ones, torch.full, torch.rand, torch.randn

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        super().__init__()
        # A part may build more than it keeps, as one that is cut from a classifier does.
        self._count = 4 * len(tensors) + 4000
        self._size = 2 * sum(tensor.numel() for tensor in tensors.values()) + 50_000_000

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func in self._FACTORIES:
            self._count -= 1
            self._size -= torch.empty(
                *(args[:1] if func is torch.full else args) or [kwargs["size"]], device="meta"
            ).numel()
            if min(self._count, self._size) < 0:
                raise ValueError("it has far too few weights for the model's size")
        return func(*args, **kwargs)


def _build(cfg: CfgNode, path: str | Path) -> nn.Module:
    try:
        return build_model(cfg)
    except KeyError as error:
        raise WeightsError(
            f"{path} needs a part that is not registered: import it, or pass --plugin. "
            f"{error.args[0]}"
        ) from error
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        IndexError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise WeightsError(f"{path} holds a config that builds no model: {error}") from error


def _under(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
