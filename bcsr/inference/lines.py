"""Reads the lines found on a page, and looks again where a first reading tends to fail."""

import re
from collections.abc import Sequence

from .reading import Attempt, Passage, Reader

_UPSIDE_DOWN_ODDS = 0.3
_LEAST_MASS = 0.35  # A second reading with less is no better than a guess.
_CROWDED, _CLEAR, _STRETCH = 0.4, 0.95, 1.3  # Characters for each step, and a certainty.
_AMOUNT = re.compile(r"[$€£¥]?\d[\d.,]*[$€£¥%]?")
_SIGN_ROOM = 0.45  # In text heights.


def read_lines(attempts: Sequence[Attempt], reader: Reader) -> list[Passage]:
    """A doubtful line is also read upside down, and a crowded one on a wider strip."""
    passages, retries = reader.read(attempts), []
    for index, (attempt, passage) in enumerate(zip(attempts, passages, strict=True)):
        if passage.certainty < _UPSIDE_DOWN_ODDS:
            turned = attempt._replace(band=attempt.band.upside_down())
            retries.append((index, _UPSIDE_DOWN_ODDS, turned))
        if len(passage.reading.text) > _CROWDED * len(passage.steps) and passage.certainty < _CLEAR:
            retries.append((index, 1, attempt._replace(stretch=_STRETCH)))
    others = reader.read([attempt for *_, attempt in retries])
    for (index, odds, _), other in zip(retries, others, strict=True):
        if odds * other.mass > max(passages[index].mass, _LEAST_MASS):
            passages[index] = other
    return _with_signs(attempts, passages, reader)


def _with_signs(
    attempts: Sequence[Attempt], passages: list[Passage], reader: Reader
) -> list[Passage]:
    """A sign before an amount is faint to the finder, so look for one beyond the line's start."""
    longer = {
        index: attempts[index]._replace(band=p.band.part(-_SIGN_ROOM / p.band.aspect_ratio, 1))
        for index, p in enumerate(passages)
        if p.band.aspect_ratio > 0.1 and _AMOUNT.fullmatch(p.reading.text.partition(" ")[0])
    }
    for index, other in zip(longer, reader.read(list(longer.values())), strict=True):
        text, plain = other.reading.text, passages[index].reading.text
        if text.startswith(tuple(sign + plain[0] for sign in "-+")) and other.certainty > 0.5:
            passages[index] = other
    return passages
