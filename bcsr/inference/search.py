"""Finds the words of a photo of any size."""

import math
from typing import Any

import numpy as np
from detectron2.structures import Instances
from torch import nn

from bcsr.data.geometry import resize
from bcsr.data.mappers import to_tensor
from bcsr.structures.bernstein import outline
from bcsr.structures.polygons import suppress

from .order import reading_order
from .results import Word

_OVERVIEW = 1280  # The longer side at which a photo is searched first.
_MAX_ZOOM = 3  # A small photo is enlarged at most this much, and a large one in such steps.
_MAX_PIXELS = 52_000_000  # Of the finest search.
_COVERED = 20  # Text this many pixels high at one scale is not sought at the next, finer one.
_CROP_SIDE, _CROP_CONFIDENCE = 200, 0.6


def to_words(found: Instances, model: Any) -> list[Word]:
    """A model's "instances" as typed words."""
    found, (height, width) = found.to("cpu"), found.image_size
    texts = map(model.alphabet.decode, found.pred_texts.tolist())
    each = zip(texts, found.scores.tolist(), found.pred_beziers.tensor.numpy(), strict=True)
    return [Word.along(text, score, bezier, (width, height)) for text, score, bezier in each]


def scales(height: int, width: int) -> list[float]:
    """The scales at which to search a photo, coarsest first."""
    overview = min(_OVERVIEW / max(height, width), _MAX_ZOOM)
    if overview > 2:
        return [1, overview]
    finest = min(math.sqrt(_MAX_PIXELS / (height * width)), 1)
    if finest < 1.6 * overview:
        return [overview]
    steps = math.ceil(math.log(finest / overview, _MAX_ZOOM + 0.5))
    return np.geomspace(overview, finest, steps + 1).tolist()


def search(image: np.ndarray, spotter: nn.Module, reader: nn.Module) -> list[Word]:
    """The words of an (h, w, 3) photo in reading order.

    An image that is no larger than a crop is also read as one, in case its text fills it.
    """
    height, width = image.shape[:2]
    words, coarser = [], 0.0
    for scale in scales(height, width):
        level = image if scale == 1 else resize(image, scale * height, scale * width)
        (output,) = spotter([{"image": to_tensor(level), "height": height, "width": width}])
        found = output["instances"]
        words += to_words(found[found.pred_beziers.sizes()[0] * coarser < _COVERED], spotter)
        coarser = scale
    if min(height, width) <= _CROP_SIDE:
        whole = to_words(reader([{"image": to_tensor(image)}])[0]["instances"], reader)
        words += [word for word in whole if word.text and word.confidence > _CROP_CONFIDENCE]

    # Where a word and a piece of it compete, the piece is often read with more confidence.
    words.sort(key=lambda word: -word.confidence * math.sqrt(len(word.text)))
    words = [
        words[i]
        for i in suppress([outline(word.bezier, 8) for word in words], 0.5, by_smaller=True)
    ]
    return [words[i] for i in reading_order(np.array([word.bezier for word in words]))]
