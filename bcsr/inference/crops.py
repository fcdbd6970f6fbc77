"""Finds and reads the one word or line of each crop."""

from collections.abc import Sequence
from operator import attrgetter

import cv2
import numpy as np

from bcsr.curves.bands import Band
from bcsr.curves.turns import UNIT_RECTANGLE, turn_points
from bcsr.networks import Network
from bcsr.networks.base import THUMBNAIL

from .reading import Attempt, Passage, Reader, Retry

_TALL = 1.25  # Height over width from which a crop may hold vertical text.
_NARROW = 0.7  # Vertical text taken for level is squeezed into a letter or two, and looks certain.
_CROWDED, _STRETCH = 0.25, 1.4  # With more letters for each step, a wider strip parts them.
_TURN_ODDS = {1: 0.5, 2: 0.1, 3: 0.5}  # Of each quarter turn, against upright text.
_BLANK_MERIT = 0.2  # Reading nothing is easy along a wrong band.
_TWO_LINES = 24  # The fewest rows that hold them.
_GAP = 0.25  # The strokes in a row between lines, as a share of those within them.


def read_crops(images: Sequence[np.ndarray], locate: Network, reader: Reader) -> list[Passage]:
    """The likeliest reading of each (h, w, 3) crop. A doubtful one is tried in other ways too."""
    bands = _locate([(image, 0) for image in images], locate)
    passages = reader.read([Attempt(*pair) for pair in zip(images, bands, strict=True)])
    merits = list(map(_merit, passages))

    retries: list[Retry] = []
    turned: list[tuple[int, int]] = []
    for i, (image, band) in enumerate(zip(images, bands, strict=True)):
        if merits[i] < reader.recognise.settings["retry_below"] or band.aspect_ratio < _NARROW:
            height, width = image.shape[:2]
            retries.append(Retry(i, 1, Attempt(image, Band.from_box(0, 0, width, height))))
            if len(passages[i].reading.text) > _CROWDED * len(passages[i].steps):
                retries.append(Retry(i, 1, Attempt(image, band, stretch=_STRETCH)))
            turns = _TURN_ODDS if height > _TALL * width else [2]
            turned += [(i, turn) for turn in turns if _TURN_ODDS[turn] > merits[i]]
    others = _locate([(images[i], turn) for i, turn in turned], locate)
    for (i, turn), band in zip(turned, others, strict=True):
        retries.append(Retry(i, _TURN_ODDS[turn], Attempt(images[i], band)))
    return reader.improve(passages, merits, retries, attrgetter("certainty"))


def may_hold_more_lines(image: np.ndarray, passage: Passage) -> bool:
    """Whether a crop has room for two lines, and no clear text or a clear gap between strokes."""
    if len(image) < _TWO_LINES:
        return False
    if passage.certainty < 0.5:
        return bool(cv2.meanStdDev(image)[1].max() > 8)
    grey = cv2.cvtColor(_thumbnail(image, 32, 128), cv2.COLOR_RGB2GRAY)
    strokes = np.square(np.diff(grey.astype(np.float32), axis=1)).sum(1)
    peaks = np.maximum.accumulate(strokes), np.maximum.accumulate(strokes[::-1])[::-1]
    above = strokes.cumsum() / max(strokes.sum(), 1)
    return bool(((strokes < _GAP * np.minimum(*peaks)) & (abs(above - 0.5) < 0.44)).any())


def _merit(passage: Passage) -> float:
    return passage.certainty if passage.letters else _BLANK_MERIT * passage.reading.probability


def _locate(crops: Sequence[tuple[np.ndarray, int]], locate: Network) -> list[Band]:
    """The band in each image of text that runs this many quarter turns clockwise of right."""
    if not crops:
        return []
    frames = [
        turn_points(UNIT_RECTANGLE, -turn, 1, 1) * image.shape[1::-1] for image, turn in crops
    ]
    thumbnails = [
        _thumbnail(np.rot90(image, turn) if turn else image, *THUMBNAIL) for image, turn in crops
    ]
    shifts = np.nan_to_num(locate.run(np.stack(thumbnails))).clip(-2, 2)
    pairs = zip(frames, shifts, strict=True)
    return [Band.from_bezier(frame + shift @ (frame[3::4] - frame[0])) for frame, shift in pairs]


def _thumbnail(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """As BezierAlign pools it: bilinear samples, about one for each pixel, averaged."""
    height, width = image.shape[:2]
    samples = columns * -(-width // columns), rows * -(-height // rows)
    return cv2.resize(cv2.resize(image, samples), (columns, rows), interpolation=cv2.INTER_AREA)
