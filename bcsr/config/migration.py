"""Reads the configs of format version 1, in which several parts shared a key."""

from collections.abc import Callable, Collection, Iterator, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

from detectron2.config import CfgNode

from bcsr.errors import InputError

from .model import add_model_keys

RETIRED_KEYS = "MODEL.RECOGNITION_HEAD.CALIBRATION", "MODEL.RECOGNITION_HEAD.MIN_SCORE"
"""MODEL.CONFIDENCE and the option `min_confidence` do their jobs, on another scale."""


class _Split(NamedTuple):
    """In MODEL's `group`, `old` is now the `owner`'s alone, and another part has a new key."""

    group: str
    old: str
    owner: str
    convert: Callable[[Any], Any]


_SPLITS = {
    "CONV_CHANNELS": _Split("RECOGNITION_HEAD", "CHANNELS", "ConvAttentionHead", list),
    "HIDDEN": _Split("RECOGNITION_HEAD", "CHANNELS", "ConvAttentionHead", itemgetter(-1)),
    "WIDTH": _Split("SR", "CHANNELS", "TextUNet", itemgetter(0)),
    "MIN_WORD_SCORE": _Split("PROPOSAL_HEAD", "MIN_SCORE", "RibbonHead", float),
}


def carry_over(model: CfgNode, given: Collection[str]) -> None:
    """Fill in each new key of `model` for which the `given` full keys hold only the old one."""
    for new, (group, old, owner, convert) in _SPLITS.items():
        node, prefix = model[group], f"MODEL.{group}."
        only_old = prefix + old in given and prefix + new not in given
        if only_old and owner != node.NAME and node[old] != []:
            node[new] = convert(node[old])


def split_value(cfg: CfgNode, new: str) -> Any:
    """The value of a new key, unless the config still asks for another by the old key."""
    group, old, owner, convert = _SPLITS[new]
    defaults, node = CfgNode({"BACKBONE": {}}), cfg.MODEL[group]
    add_model_keys(defaults)
    if node[old] not in ([], default := defaults[group][old]) and convert(node[old]) != node[new]:
        raise InputError(
            f"MODEL.{group}.{old} is for {owner} alone, and {node.NAME} takes MODEL.{group}.{new}. "
            f"Use that key, and remove {old} or set it to {default}"
        )
    return node[new]


def full_keys(node: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The dotted name of each value in nested mappings."""
    for key, value in node.items():
        if isinstance(value, Mapping):
            yield from full_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"
