"""From records to word crops in memory."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.imaging.resizing import resize

from .geometry import Crop
from .lines import grown
from .records import Record, Word, curves, is_crop, load_image, load_sharp

logger = logging.getLogger(__name__)

TRAINING_CONTEXT = 0.4  # In text heights: room for augmentation to choose its own margins.
TEST_CONTEXT = 0.05
_CUT_HEIGHT = 40  # Words cut from photos are shrunk until their text is this high.


def load_crop(record: Record) -> Crop:
    """The crop of a record with one word."""
    (word,) = record["annotations"]
    caseless = record.get("caseless", False)
    return Crop(load_image(record), word["text"], curves(word), load_sharp(record), caseless)


def to_record(crop: Crop, file_name: str, source: str = "") -> Record:
    """A record that holds a crop's pixels."""
    word = Word(text=crop.text, source=source)
    if crop.bezier is not None:
        word.update({"bezier": crop.bezier, "polygon": outline(crop.bezier)})
    record = Record(file_name=file_name, pixels=crop.image, crop=True, annotations=[word])
    if crop.caseless:
        record["caseless"] = True
    return record


def as_crops(
    records: Iterable[Record], context: float, max_height: float = _CUT_HEIGHT, even: bool = False
) -> Iterator[Record]:
    """A record for each legible word: crops as they are, and words cut out of photos.

    Args:
        context: the margin of a cut, in text heights.
        max_height: a cut whose text is higher is shrunk.
        even: give outlines the `margin` of their records.
    """
    for record in records:
        words = [word for word in record["annotations"] if not word.get("ignore")]
        if words and is_crop(record):
            yield record
        elif words:
            image, caseless = load_image(record), record.get("caseless", False)
            margin = record.get("margin", 0) if even else 0
            for word in words:
                try:
                    photo = Crop(image, word["text"], curves(word), caseless=caseless)
                    crop = _cut(photo, margin, context, max_height)
                except ValueError as error:
                    logger.warning("Skipping %s: %s", word.get("source", "a word"), error)
                else:
                    yield to_record(crop, record["file_name"], word.get("source", ""))


def _cut(photo: Crop, margin: float, context: float, max_height: float) -> Crop:
    if photo.bezier is None:
        raise ValueError("it has no outline")
    bezier = grown(photo.bezier, margin)
    height, polygon = photo.text_size[0], outline(bezier)
    start = np.maximum(polygon.min(0) - context * height, 0).astype(int)
    end = np.maximum(polygon.max(0) + context * height + 1, 0).astype(int)
    pixels = photo.image[start[1] : end[1], start[0] : end[0]]
    if min(pixels.shape[:2]) < 2:
        raise ValueError("it lies outside its image")
    scale = min(max_height / height, 1)
    cut = replace(photo, image=pixels, bezier=bezier - start)
    return cut.with_image(resize(pixels, scale * pixels.shape[0], scale * pixels.shape[1]))
