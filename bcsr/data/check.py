"""Finds what would go wrong in training on a dataset."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.errors import InputError
from bcsr.structures import Alphabet, Beziers

from .readers import Labels
from .records import Record, Word, curves, image_frame, is_crop, load_image, load_sharp


@dataclass
class Summary:
    """What `bcsr data check` reports. `instances` are legible, and `ignored` are not."""

    format: str
    images: int
    instances: int = 0
    ignored: int = 0
    untranscribed: int = 0
    problems: list[str] = field(default_factory=list)


def check(labels: Labels, alphabet: Alphabet, steps: Callable[[Beziers], list[int]]) -> Summary:
    """Count the words, and name the file and record of each problem.

    Crops are decoded in full. Of a photo, only the header is read.

    Args:
        steps: the number of CTC steps in which the model would read each of these regions.
    """
    summary = Summary(labels.format, len(labels.records), problems=list(labels.errors))
    readable: list[tuple[Word, np.ndarray]] = []
    (fewest,) = steps(Beziers(UNIT_RECTANGLE[None]))
    for record in labels.records:
        size = _check_image(record, summary.problems)
        for word in record["annotations"]:
            if word.get("ignore"):
                summary.ignored += 1
                continue
            summary.instances += 1
            summary.untranscribed += not word["text"]
            if missing := " ".join(sorted(alphabet.missing(word["text"]))):
                summary.problems.append(
                    f"{word['source']}: characters outside the alphabet: {missing}"
                )
            try:
                bezier = _check_outline(word, size, _steps_needed(word["text"]) > fewest)
            except ValueError as error:
                summary.problems.append(f"{word['source']}: {error}")
            else:
                readable += [] if bezier is None else [(word, bezier)]

    available = steps(Beziers(np.array([bezier for _, bezier in readable])))
    for (word, _), have in zip(readable, available, strict=True):
        text = word["text"]
        if (need := _steps_needed(text)) > have:
            summary.problems.append(
                f"{word['source']}: text too long for CTC: {text[:40]!r} needs {need} "
                f"steps, and its shape gives {have}"
            )
    return summary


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
