"""The BCSR paper's irregular and low-quality test subsets, which it does not publish, by rule."""

import math
from typing import Any

import torch

from bcsr.data import Record
from bcsr.data.crops import load_crop
from bcsr.data.mappers import Mapper, to_tensor
from bcsr.errors import InputError
from bcsr.modeling import load_model
from bcsr.structures import Beziers

_MIN_ANGLE, _MIN_BEND, _MAX_CONFIDENCE = math.radians(5), 0.1, 0.6


def is_irregular(beziers: Beziers) -> torch.Tensor:
    """(K,) whether each midline slopes by over 5 degrees or bends by over 0.1 text heights."""
    top, bottom = beziers.sample(9)
    middle = (top + bottom) / 2
    x, y = (middle[:, -1] - middle[:, 0]).unbind(1)
    offsets = middle - middle[:, :1]
    bend = (offsets[..., 0] * y[:, None] - offsets[..., 1] * x[:, None]).abs().amax(1) / x.hypot(y)
    return (y.atan2(x).abs() > _MIN_ANGLE) | (bend > _MIN_BEND * beziers.sizes()[0])


def select_subset(
    records: list[Record], mapper: Mapper[Any], subset: str, reader: str
) -> list[Record]:
    """The crops that are "irregular" or "low-quality".

    A crop is irregular by its labelled curves or else by those that the model file `reader` finds
    in its sharp picture. It is of low quality if `reader` reads the test input with a confidence
    of at most 0.6.
    """
    if subset not in ("irregular", "low-quality"):
        raise InputError(f"TEST.SUBSET is 'irregular', 'low-quality' or empty: {subset!r}")
    model = load_model(reader)

    @torch.no_grad()
    def belongs(record: Record) -> bool:
        if subset == "low-quality":
            return bool(model([mapper(record)])[0]["instances"].scores.max() <= _MAX_CONFIDENCE)
        crop = load_crop(record)
        if crop.bezier is not None:
            return bool(is_irregular(Beziers(crop.bezier[None])))
        image = to_tensor(crop.image if crop.sharp is None else crop.sharp)
        return bool(is_irregular(model([{"image": image}])[0]["instances"].pred_beziers).any())

    return list(filter(belongs, records))
