"""What a model file's config and settings may hold. Both engines refuse the same files.

No model comes near the limits, and one that passed them would use up time or memory before it
failed.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Rule = Callable[[Any], bool]

_LARGEST, _LONGEST = 1_000_000, 1000  # Of any whole number, and of any list.


def _whole(least: int, most: int) -> Rule:
    return lambda value: type(value) is int and least <= value <= most


def _number(least: float = -1e6, most: float = 1e6) -> Rule:
    return lambda value: type(value) in (int, float) and least <= value <= most


def _list(rule: Rule, *lengths: int) -> Rule:
    return lambda value: (
        isinstance(value, list | tuple)
        and len(value) in (lengths or range(33))
        and all(map(rule, value))
    )


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _flag(value: Any) -> bool:
    return isinstance(value, bool)


def _characters(value: Any) -> bool:
    return _text(value) and len(set(value)) == len(value)


_WIDTH, _DEPTH, _SIDE, _SHARE = _whole(1, 8192), _whole(0, 64), _whole(1, 512), _number(0, 1)
_LOSSES = "PIXEL", "TP_L1", "TP_KL", "GRADIENT", "FEATURE", "TEXT"

_CONFIG: dict[str, Any] = {
    "META_ARCHITECTURE": _text,
    "PIXEL_MEAN": _list(_number(), 3),
    "PIXEL_STD": _list(_number(1e-6), 3),
    "BACKBONE": {"NAME": _text, "CHANNELS": _list(_WIDTH), "FROZEN_STAGES": _DEPTH},
    "PROPOSAL_HEAD": {
        "NAME": _text,
        "IN_FEATURES": _list(_text),
        "CONVS": _DEPTH,
        "WIDTH": _whole(0, 8192),
        "MIN_SCORE": _SHARE,
        "MAPS": lambda value: value in (["words"], ["words", "lines"]),
        "MIN_WORD_SCORE": _SHARE,
        "LOSS_WEIGHT": _number(0, math.inf),
        "READER_GRADIENT": _number(),
    },
    "POOLER": {
        "IN_FEATURES": _list(_text),
        "HEIGHT": _whole(1, 256),
        "BASE_WIDTH": _whole(0, 1024),
        "WIDTH_PER_ASPECT": _whole(0, 256),
        "SAMPLING_RATIO": _whole(-1, 16),
        "MODE": lambda value: value in ("avg", "max"),
        "ALIGNED": _flag,
    },
    "RECOGNITION_HEAD": {
        "NAME": _text,
        "CHANNELS": _list(_WIDTH),
        "DEPTHS": _list(_DEPTH),
        "GUESS_AFTER": _list(_DEPTH),
        "CONV_CHANNELS": _list(_WIDTH),
        "HIDDEN": _WIDTH,
        "MAX_LENGTH": _whole(1, 1000),
        "BEAMS": _whole(1, 64),
        "CTC_WEIGHT": _number(0),
        "DICTIONARY": _text,
        "RETRY_BELOW": _number(0),
    },
    "CONFIDENCE": {
        "READING": _list(_number(), 0, 2),
        "WORD": _list(_number(), 0, 3),
        "LINE": _list(_number(), 0, 2),
    },
    "RECTIFIER": {
        "NAME": _text,
        "INPUT_SIZE": _list(_whole(1, 2048), 2),
        "OUTPUT_SIZE": _list(_SIDE, 2),
        "POINTS": _whole(4, 100),
        "CHANNELS": _WIDTH,
    },
    "HRNET": {
        "WIDTH": _WIDTH,
        "MAX_WIDTH": _whole(0, 8192),
        "UNITS": _list(_DEPTH, 3),
        "BLOCKS": _DEPTH,
    },
    "RECOGNIZER": {
        "SAM": _flag,
        "FUSION": _text,
        "FUSED_CHANNELS": _WIDTH,
        "SR_BRANCH": _text,
        "SR_WEIGHT": _number(),
        "MAX_BLUR": _number(0, 64),
    },
    "PRIOR": {
        "NAME": _text,
        "CHARACTERS": _characters,
        "TUNE": _flag,
        "CHANNELS": _list(_WIDTH, 4),
        "PLACEMENT": _text,
        "NOISE": _SHARE,
        "TRUTH": _SHARE,
        "GIVEN_CURVES": _flag,
        "EMBEDDING": _whole(0, 8192),
    },
    "SR": {
        "NAME": _text,
        "CHANNELS": _list(_WIDTH),
        "CELL": _whole(2, 4),
        "WIDTH": _WIDTH,
        "BLOCKS": _DEPTH,
        "MASK": _flag,
        "ALIGN_SIZE": _list(_SIDE, 0, 2),
        "STRENGTH": _list(_number(0, 10), 2),
        "LOSS": {
            "PIXEL_NORM": _whole(1, 100),
            "TP_REDUCTION": _text,
            "WEIGHTS": dict.fromkeys(_LOSSES, _number(0)),
        },
    },
}

SETTINGS = {
    "locate": {},
    "recognise": {
        "height": "POOLER.HEIGHT",
        "base_width": "POOLER.BASE_WIDTH",
        "width_per_aspect": "POOLER.WIDTH_PER_ASPECT",
        "retry_below": "RECOGNITION_HEAD.RETRY_BELOW",
        "dictionary": "RECOGNITION_HEAD.DICTIONARY",
        "calibration": "CONFIDENCE.READING",
    },
    "mark": {
        "maps": "PROPOSAL_HEAD.MAPS",
        "min_score": "PROPOSAL_HEAD.MIN_SCORE",
        "word_calibration": "CONFIDENCE.WORD",
        "line_calibration": "CONFIDENCE.LINE",
    },
    "restore": {"strength": "SR.STRENGTH"},
}
"""For each network, the settings that repeat a key under MODEL."""

_OTHER_SETTINGS: dict[str, dict[str, Rule]] = {
    "recognise": {"characters": _characters},
    "mark": {"stride": _whole(1, 128), "multiple": _whole(1, 256)},
    "restore": {"characters": _characters},
}


def config_faults(config: Any) -> Iterator[str]:
    """A complaint for each value under MODEL that no model could have."""
    return _faults("MODEL", config, _CONFIG)


def settings_faults(network: str, settings: Any) -> Iterator[str]:
    """A complaint for each setting of a network that is missing, or that no network could have."""
    if network not in SETTINGS:
        yield f"it holds an unknown network, {network!r}"
        return
    keys = {name: key.split(".") for name, key in SETTINGS[network].items()}
    rules = {name: _CONFIG[group][key] for name, (group, key) in keys.items()}
    rules |= _OTHER_SETTINGS.get(network, {})
    optional = {"scale": _whole(1, 4), "cell": _whole(2, 4)}
    yield from _faults(network, settings, rules | optional)
    for name in rules.keys() - settings.keys():
        yield f"{network}.{name} is missing"
    if network == "mark" and settings["multiple"] % settings["stride"]:
        yield "mark.multiple is no multiple of mark.stride"


def _faults(key: str, value: Any, rule: Rule | Mapping[str, Any] | None) -> Iterator[str]:
    """With no `rule`, as for the keys of detectron2 and of plugins, only size is checked."""
    if isinstance(value, Mapping) and not callable(rule):
        for name, item in value.items():
            yield from _faults(f"{key}.{name}", item, (rule or {}).get(name))
    elif isinstance(rule, Mapping) or not (rule or _is_modest)(value):
        yield f"{key} cannot be {value!r:.60}"


def _is_modest(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= _LONGEST and all(map(_is_modest, value))
    if isinstance(value, float):
        return not math.isnan(value)
    return not isinstance(value, int) or abs(value) <= _LARGEST
