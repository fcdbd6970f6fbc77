"""Holds out part of a user's data, with no copy of a held-out image left to train on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import TypeVar

import cv2
import numpy as np

from bcsr.data import Record
from bcsr.data.crops import TRAINING_CONTEXT, as_crops
from bcsr.data.records import is_crop, load_image
from bcsr.errors import InputError
from bcsr.text.equality import fold

T = TypeVar("T")
_SHARE, _ENOUGH, _MOST, _MOST_PHOTOS = 0.15, 20, 1000, 100
_MIN_PHOTOS = 5  # With fewer, single words are held out.
_CROP_THUMBNAIL, _PHOTO_THUMBNAIL = (16, 6), (32, 32)
_MIN_CORRELATION = 0.85  # Of a crop's thumbnail with a copy's.
# Of a photo's, at any one pixel and as a share of its contrast: filled-in forms differ only here
# and there.
_MAX_DIFFERENCE = 0.25


def split_records(records: Sequence[Record], whole: bool) -> tuple[list[Record], list[Record]]:
    """Records to train on and records to hold out, the same on every run.

    Args:
        whole: never cut a photo into its words, however few photos there are.
    """
    if not whole and len(list(islice(copies(records), _MIN_PHOTOS))) < _MIN_PHOTOS:
        cut = [record.copy() for record in as_crops(records, TRAINING_CONTEXT)]
        trained, held_out = _split(cut, copies(cut), "images or words", _MOST)
        for record in held_out:
            if "polygon" in record["annotations"][0]:
                record.pop("crop", None)  # So that it is cut again, without training's margin.
        return trained, held_out
    most = _MOST if all(map(is_crop, records)) else _MOST_PHOTOS
    return _split(records, copies(records), "images", most)


def split_words(words: Iterable[str]) -> tuple[list[str], list[str]]:
    """As `split_records`, for a vocabulary."""
    unique = sorted(set(words))
    return _split(unique, ([i] for i in _shuffled(len(unique))), "words", _MOST)


def copies(records: Sequence[Record]) -> Iterator[list[int]]:
    """The indices of each image and its copies, re-encoded or resized too, in a random order.

    Crops are compared only with those of the same text, so most of a large set is never decoded.
    """
    keys = [fold(r["annotations"][0]["text"]) if is_crop(r) else None for r in records]
    members, thumbnails = defaultdict(list), {}
    for i, key in enumerate(keys):
        members[key].append(i)
    free = np.ones(len(records), bool)
    for i in filter(free.__getitem__, _shuffled(len(records))):
        others = members[key := keys[i]]
        if key not in thumbnails:
            thumbnails[key] = np.stack([_thumbnail(records[j]) for j in others])
        stack, own = thumbnails[key], thumbnails[key][others.index(i)]
        if key is None:
            alike = np.abs(stack - own).max(1) <= _MAX_DIFFERENCE * np.ptp(own)
        else:
            alike = stack @ own >= _MIN_CORRELATION * (own @ own)
        group = [i, *(j for j in np.array(others)[alike].tolist() if j != i)]
        free[group] = False
        yield group


def _thumbnail(record: Record) -> np.ndarray:
    """Grey pixels in a row, with a mean of 0 and a norm of 1 unless they are all equal."""
    grey = cv2.cvtColor(load_image(record), cv2.COLOR_RGB2GRAY)
    size = _CROP_THUMBNAIL if is_crop(record) else _PHOTO_THUMBNAIL
    pixels = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    pixels -= pixels.mean()
    return pixels / (np.linalg.norm(pixels) or 1)


def _shuffled(count: int) -> list[int]:
    return Random(0).sample(range(count), count)


def _split(
    items: Sequence[T], groups: Iterable[list[int]], noun: str, most: int
) -> tuple[list[T], list[T]]:
    """The first of each group is held out, and the rest of that group goes unused."""
    wanted = max(_SHARE * len(items), min(_ENOUGH, len(items) // 3))
    held_out: list[T] = []
    taken: set[int] = set()
    for group in groups:
        if len(taken) >= wanted or len(held_out) == most:
            break
        if 2 * (len(taken) + len(group)) <= len(items):
            held_out.append(items[group[0]])
            taken.update(group)
    if not held_out:
        raise InputError(f"Training needs at least two different usable {noun}, to hold one out")
    return [item for i, item in enumerate(items) if i not in taken], held_out
