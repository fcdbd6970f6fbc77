"""Finds what would go wrong in training on a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from bcsr.curves.bands import Band, strip_width
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.errors import InputError
from bcsr.networks import Network
from bcsr.text.charset import Charset

from .readers import Labels
from .records import Record, Word, curves, image_frame, is_crop, is_file, load_image, load_sharp

Steps = Callable[[list[np.ndarray]], list[int]]
"""The number of CTC steps in which a model would read along each of some (8, 2) curves."""


@dataclass
class Summary:
    """What `bcsr data check` reports. `instances` are legible, and `ignored` are not."""

    format: str
    images: int
    instances: int = 0
    ignored: int = 0
    untranscribed: int = 0
    problems: list[str] = field(default_factory=list)


def check(labels: Labels, charset: Charset, steps: Steps | None = None) -> Summary:
    """Count the words, and name the file and record of each problem.

    Crops are decoded in full. Of a photo, only the header is read.
    """
    summary = Summary(labels.format, len(labels.records), problems=list(labels.errors))
    readable: list[tuple[Word, np.ndarray]] = []
    fewest = steps([UNIT_RECTANGLE])[0] if steps else np.inf
    for record in labels.records:
        size = _check_image(record, summary.problems)
        for word in record["annotations"]:
            if word.get("ignore"):
                summary.ignored += 1
                continue
            summary.instances += 1
            summary.untranscribed += not word["text"]
            if missing := " ".join(sorted(charset.missing(word["text"]))):
                summary.problems.append(
                    f"{word['source']}: characters outside the alphabet: {missing}"
                )
            try:
                bezier = _check_outline(word, size, _steps_needed(word["text"]) > fewest)
            except ValueError as error:
                summary.problems.append(f"{word['source']}: {error}")
            else:
                readable += [] if bezier is None else [(word, bezier)]

    available = steps([bezier for _, bezier in readable]) if steps else []
    for (word, _), have in zip(readable, available, strict=False):
        text = word["text"]
        if (need := _steps_needed(text)) > have:
            summary.problems.append(
                f"{word['source']}: text too long for CTC: {text[:40]!r} needs {need} "
                f"steps, and its shape gives {have}"
            )
    summary.problems += _contradictions(labels.records)
    return summary


def steps_of(recognise: Network) -> Steps:
    """The `Steps` of a network, found by running it once at each width."""
    settings = recognise.settings
    widths = settings["base_width"], settings["width_per_aspect"]

    @cache
    def at(width: int) -> int:
        return len(recognise.run(np.zeros((1, settings["height"], width, 3), np.uint8))[0])

    return lambda beziers: [
        at(strip_width(Band.from_bezier(bezier).aspect_ratio, *widths)) for bezier in beziers
    ]


def _contradictions(records: list[Record]) -> Iterator[str]:
    """Crops that are listed again with another text."""
    texts: dict[str, str] = {}
    for record in records:
        if is_file(record) and is_crop(record):
            text = record["annotations"][0]["text"]
            if (first := texts.setdefault(record["file_name"], text)) != text:
                yield f"{record['source']}: the same crop is labelled {first!r} and {text!r}"


def _check_image(record: Record, problems: list[str]) -> tuple[int, int] | None:
    """The image's width and height, or None if it cannot be used."""
    try:
        if is_crop(record):
            height, width = load_image(record).shape[:2]
            load_sharp(record)
        else:
            width, height, _ = image_frame(record)
    except InputError as error:
        problems.append(f"{record['source']}: missing or unreadable image {error}")
        return None
    claimed = record.get("width", width), record.get("height", height)
    if claimed != (width, height):
        problems.append(
            f"{record['source']}: labelled as {claimed[0]}x{claimed[1]}, "
            f"but the image is {width}x{height}"
        )
    return width, height


def _steps_needed(text: str) -> int:
    """One for each character, and a blank between equal neighbours."""
    return len(text) + sum(a == b for a, b in pairwise(text))


def _check_outline(word: Word, size: tuple[int, int] | None, long: bool) -> np.ndarray | None:
    """The curves of a `long` word. Fitting is slow, and a short word fits any shape with area."""
    if "polygon" not in word:
        return UNIT_RECTANGLE * (max(size), min(size)) if size and long else None
    polygon, bezier = word["polygon"], None
    if long or len(polygon) < 4 or cv2.contourArea(polygon.astype(np.float32)) < 1:
        try:
            bezier = curves(word)
        except ValueError as error:
            raise ValueError(f"degenerate polygon: {error}") from error
    if size and ((polygon.min(0) >= size).any() or (polygon.max(0) <= 0).any()):
        raise ValueError(f"the polygon lies outside its {size[0]}x{size[1]} image")
    return bezier
