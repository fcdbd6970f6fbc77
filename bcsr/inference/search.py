"""Finds the words of a photo of any size."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.curves.polygons import suppress
from bcsr.curves.turns import levelling_turns
from bcsr.data.mappers import to_tensor
from bcsr.data.mappers.spotting import QuarterTurn
from bcsr.imaging.resizing import resize
from bcsr.modeling import BezierSpotter, Words
from bcsr.structures import Alphabet

from .order import reading_order
from .results import Word

_OVERVIEW = 1280  # The longer side at which most words are found.
_MAX_ZOOM = 3  # A small photo is enlarged at most this much, and a large one in such steps.
_MAX_PIXELS = 52_000_000  # Of the finest search.
_COVERED = 20  # Text this many pixels high is found well, and needs no finer scale.
_TURNED_SHARE, _DENSE = 0.3, 8
_CROP_SIDE, _CROP_CONFIDENCE = 200, 0.6


def to_words(found: Words, alphabet: Alphabet, sizes: Sequence[tuple[int, int]]) -> list[Word]:
    """The tensors of words as typed words, given the width and height of each image."""
    texts = map(alphabet.decode, found.texts.tolist())
    curves, images = found.points.cpu().numpy(), found.images.tolist()
    each = zip(texts, found.scores.tolist(), curves, images, strict=True)
    return [Word.along(text, score, bezier, sizes[image]) for text, score, bezier, image in each]


def read_crops(images: Sequence[np.ndarray], reader: Any) -> Words:
    """All that a reader of either architecture finds in (h, w, 3) crops."""
    inputs = [{"image": to_tensor(image)} for image in images]
    if isinstance(reader, BezierSpotter):
        return reader.find([item["image"] for item in inputs])
    return Words.from_predictions([output["instances"] for output in reader(inputs)], inputs)


class Level(NamedTuple):
    """A scale at which to search, and the heights of the text kept, in its own pixels."""

    scale: float
    shortest: float = 0
    tallest: float = math.inf


def levels(height: int, width: int) -> list[Level]:
    """The searches of a photo, coarsest first.

    Large words fall apart in the overview, so views from afar compete with it for them.
    """
    overview = min(_OVERVIEW / max(height, width), _MAX_ZOOM)
    afar = (Level(min(overview / 2, 1) / further, shortest=_COVERED) for further in (4, 2, 1))
    coarse = [*afar, Level(overview)]
    finest = min(math.sqrt(_MAX_PIXELS / (height * width)), 1)
    if finest < 1.6 * overview:
        return coarse
    steps = math.ceil(math.log(finest / overview, _MAX_ZOOM + 0.5))
    scales = pairwise(np.geomspace(overview, finest, steps + 1).tolist())
    return coarse + [Level(scale, tallest=_COVERED * scale / before) for before, scale in scales]


def search(image: np.ndarray, spotter: BezierSpotter, reader: Any) -> list[Word]:
    """The words of an (h, w, 3) photo in reading order.

    A photo with much of its text on its side or upside down is searched again, turned. An image
    that is no larger than a crop is also read as one, in case its text fills it.
    """
    words, tried = _at_all_scales(image, spotter, 0), {0}
    turns = _other_orientation(words) if words else int(_dense_on_its_side(image, spotter))
    while turns not in tried:
        words += _at_all_scales(image, spotter, turns)
        tried.add(turns)
        turns = _other_orientation(words)
    if min(image.shape[:2]) <= _CROP_SIDE:
        whole = to_words(read_crops([image], reader), reader.alphabet, [image.shape[1::-1]])
        words += [word for word in whole if word.text and word.confidence > _CROP_CONFIDENCE]

    words.sort(key=_weight, reverse=True)
    words = [
        words[i] for i in suppress([outline(w.bezier, 8) for w in words], 0.5, by_smaller=True)
    ]
    return [words[i] for i in reading_order(np.array([word.bezier for word in words]))]


def _weight(word: Word) -> float:
    """Where a word and a piece of it compete, the piece is often read with more confidence."""
    return word.confidence * math.sqrt(len(word.text))


def _other_orientation(words: list[Word]) -> int:
    """The quarter turns that would level a good share of the words, or 0."""
    turns = levelling_turns(np.reshape([word.bezier for word in words], (-1, 8, 2)))
    votes = np.bincount(turns, [_weight(word) for word in words], minlength=4)
    best = 1 + int(votes[1:].argmax())
    return best if votes[best] > _TURNED_SHARE * votes.sum() else 0


def _dense_on_its_side(image: np.ndarray, spotter: BezierSpotter) -> bool:
    """Such text yields no word to vote with, but a glimpse of the turned photo shows it."""
    zoom = min(_OVERVIEW / 2 / max(image.shape[:2]), 1)
    glimpse = to_tensor(np.rot90(resize(image, zoom * image.shape[0], zoom * image.shape[1])))
    return len(spotter.proposal_head.propose(spotter.extract([glimpse]))) >= _DENSE


def _at_all_scales(image: np.ndarray, spotter: BezierSpotter, turns: int) -> list[Word]:
    """The words found with the photo turned anticlockwise, in its own frame."""
    height, width = image.shape[:2]
    size = (width, height) if turns % 2 else (height, width)
    words = []
    for scale, shortest, tallest in levels(height, width):
        view = image if scale == 1 else resize(image, scale * height, scale * width)
        view = np.rot90(view, turns)
        found = spotter.find([to_tensor(view)], (shortest, tallest))
        curves = found.beziers.scaled(size[1] / view.shape[1], size[0] / view.shape[0])
        found = found.replace(points=curves.transformed(QuarterTurn(-turns % 4, *size)).tensor)
        words += to_words(found, spotter.alphabet, [(width, height)])
    return words
