"""Reads the lines found on a page, and looks again where a first reading tends to fail."""

import re
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from .reading import Attempt, Passage, Reader, Retry

_UPSIDE_DOWN_ODDS = 0.3
_TURN_SCORE = 0.65  # What the finder doubts more than this is clutter either way up.
_LEAST_MASS = 0.35  # A second reading with less is no better than a guess.
_CROWDED, _CLEAR, _STRETCH = 0.45, 0.95, 1.3  # Characters for each step, and a certainty.
_AMOUNT = re.compile(r"[$€£¥]?\d[\d.,]*[$€£¥%]?")
_SIGN_ROOM = 0.45  # In text heights.
_INKED = 0.3  # The contrast of a sign, as a share of that of the digits.


def read_lines(attempts: Sequence[Attempt], reader: Reader) -> list[Passage]:
    """A doubtful line is also read upside down, and a crowded one on a wider strip."""
    passages, retries = reader.read(attempts), []
    for index, (attempt, passage) in enumerate(zip(attempts, passages, strict=True)):
        if passage.certainty < _UPSIDE_DOWN_ODDS and attempt.score >= _TURN_SCORE:
            turned = attempt._replace(band=attempt.band.upside_down())
            retries.append(Retry(index, _UPSIDE_DOWN_ODDS, turned))
        if len(passage.reading.text) > _CROWDED * len(passage.steps) and passage.certainty < _CLEAR:
            retries.append(Retry(index, 1, attempt._replace(stretch=_STRETCH)))
    bars = [max(passage.mass, _LEAST_MASS) for passage in passages]
    passages = reader.improve(passages, bars, retries, attrgetter("mass"))
    return _with_signs(attempts, passages, reader)


def _with_signs(
    attempts: Sequence[Attempt], passages: list[Passage], reader: Reader
) -> list[Passage]:
    """A sign before an amount is faint to the finder, so look for one beyond the line's start."""
    longer = {}
    for index, (attempt, passage) in enumerate(zip(attempts, passages, strict=True)):
        if _AMOUNT.fullmatch(passage.reading.text.partition(" ")[0]):
            room = _SIGN_ROOM / max(passage.band.aspect_ratio, 0.1)
            # The middle of the band there, and in the first characters.
            start = passage.band.part(-room, 2 * room).straighten(attempt.image, 16, 24)[5:12]
            if np.ptp(start[:, :8], (0, 1)).max() > _INKED * np.ptp(start, (0, 1)).max():
                longer[index] = attempt._replace(band=passage.band.part(-room, 1))
    for index, other in zip(longer, reader.read(list(longer.values())), strict=True):
        text, plain = other.reading.text, passages[index].reading.text
        if text.startswith(tuple(sign + plain[0] for sign in "-+")) and other.certainty > 0.5:
            passages[index] = other
    return passages
