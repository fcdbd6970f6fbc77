"""Reads a crop in several ways where its fit to a pattern is in doubt, and lets those vote."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from bcsr.curves.bands import Band
from bcsr.text.readings import Reading, essence

from .reading import Attempt, Passage, Reader

_SURE, _STRETCH = 0.9, 1.2


def vote(crop: np.ndarray, passage: Passage, reader: Reader) -> Passage:
    """An (h, w, 3) crop's passage, or one on which its other readings agree more."""
    if passage.reading.probability >= _SURE:
        return passage
    middle = Band.from_box(0, 0, *crop.shape[1::-1]).expanded(-0.1, -0.17)
    closer, longer = passage.band.expanded(0, -0.08), passage.band.expanded(0.4, 0)
    others = [Attempt(crop, band, stretch=_STRETCH) for band in (closer, longer)]
    return _winner([passage, *reader.read([*others, Attempt(crop, middle)])])


def _winner(passages: list[Passage]) -> Passage:
    """A text's probability is its mean over all readings, so one lucky fit counts for little."""
    votes: dict[str, float] = defaultdict(float)
    for passage in passages:
        votes[essence(passage.reading.text)] += passage.reading.probability / len(passages)
    best = max(passages, key=lambda p: (votes[essence(p.reading.text)], p.reading.probability))
    chance = votes[essence(best.reading.text)]
    tokens = [token._replace(probability=chance) for token in best.reading.tokens]
    return replace(best, reading=Reading(tokens, chance))
