"""What a restorer is told of a line: which character lies where, and how certain each is.

Shapes: T steps along the line, A classes of the reader, L characters.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bcsr.text.charset import Charset
from bcsr.text.ctc import align

from .reading import Passage
from .words import CutLine, cut

_DOUBTFUL, _CERTAIN = 0.2, 0.7  # Between these chances, a character is drawn ever more firmly.
_IMPOSSIBLE = 1e-4  # A character that is less likely where it is put does not lie there.


class Guidance(NamedTuple):
    """
    Attributes:
        steps: (T, A) probabilities, in which a certain character has no rivals.
        firmness: (T,) from 0 at a doubtful character to 1 at a certain one.
    """

    steps: np.ndarray
    firmness: np.ndarray


def as_decided(passages: Sequence[Passage]) -> list[CutLine]:
    """Each passage with the words of its own reading, which a pattern may have changed."""
    return [CutLine(p, cut(p, sorted(p.reading.tokens, key=lambda t: t.start))) for p in passages]


def guidance(line: CutLine, charset: Charset) -> Guidance:
    """The line's own steps, moved towards the words that were decided on.

    A dictionary, a pattern or a second reading may choose characters that are not the likeliest at
    their steps, and the restored image should show the same ones.
    """
    steps, floors = line.passage.steps, []
    classes: list[int] = []
    for word in line.words:
        own = charset.classes(" " * (bool(classes) and " " in charset.characters) + word.text)
        classes += own
        floors += [word.probability] * len(own)
    if not 0 < len(classes) <= len(steps) - sum(a == b for a, b in pairwise(classes)):
        return Guidance(steps, np.zeros(len(steps), np.float32))

    path, indices = _path(steps, classes), np.arange(len(steps))
    starts = np.flatnonzero((path != charset.blank) & (path != np.append(-1, path[:-1])))
    # A character may be read at either of two steps, and then has its probability from both.
    near = np.clip(starts[:, None] + (-1, 0, 1), 0, len(steps) - 1)
    shares = steps[near, np.array(classes)[:, None]] * (near == starts[:, None] + (-1, 0, 1))
    chances = np.where(shares.sum(1) < _IMPOSSIBLE, 0, np.maximum(shares.sum(1), floors))
    firm = ((chances - _DOUBTFUL) / (_CERTAIN - _DOUBTFUL)).clip(0, 1)
    firmness = np.interp(indices, starts, firm).astype(np.float32)
    moved = steps * (1 - firmness[:, None])
    moved[indices, path] += firmness
    return Guidance(moved, firmness)


def _path(steps: np.ndarray, classes: list[int]) -> np.ndarray:
    """The (T,) classes of the likeliest path that spells a text."""
    path, blank = steps.argmax(1), steps.shape[1] - 1
    if path[(path != blank) & (path != np.append(-1, path[:-1]))].tolist() != classes:
        path[:] = blank
        for index, (start, end) in zip(classes, align(steps, classes), strict=True):
            path[start:end] = index
    return path
