"""A strip's steps, recast in the symbols of a pattern or a lexicon.

Shapes: T steps, A classes, N rows, S symbols and then the blank.
"""

import re
from bisect import bisect_left
from itertools import groupby
from typing import NamedTuple

import numpy as np

from . import lookalikes
from .charset import UNKNOWN, Charset
from .ctc import Options, likeliest

_OPTIONS = 12
_LEAST = {False: 1e-3, True: 1e-7}  # The weight of a strict, and of a loose, option.
_CLEAR = 0.9
_APART = 0.02  # Steps that overlap less than this do not show the same character.
_MEANINGFUL = 1e-4  # The weight of leaving out, or putting in, a sign that changes a number.
_SIGN_IN_NUMBER = re.compile(
    r"(?:(?<=\d)[.,:/] | (?<![^\s(:=$€£])[-\u2013\u2212] | (?<!\S)\.) (?=\d)", re.VERBOSE
)


class Lattice(NamedTuple):
    """The steps, and after each character a row with room for a separator that the reader missed.

    Such a row also parts two characters that have become one symbol, as in "Aaron" and "O0".

    Attributes:
        rows: (N, S + 1) weights.
        options: the same, as the search takes them.
        steps: the step of each row.
        tops: the probability of the likeliest class at each row.
    """

    rows: np.ndarray
    options: list[Options]
    steps: list[int]
    tops: list[float]


class Strip:
    """(T, A) probabilities, and what their likeliest path says.

    Attributes:
        steps: the probabilities, with one step for a character that is clear at several in a row.
            It then counts once when it is taken for another, or left out.
        edges: where each of these starts among the T steps, and then T.
        spans: the steps [start, end) of each character of `text`.
        meaningful: the indices in `text` of the signs that belong to a number.
    """

    def __init__(self, steps: np.ndarray, charset: Charset, shares: lookalikes.Shares) -> None:
        clear = np.where(steps.max(1) >= _CLEAR, steps.argmax(1), charset.blank)
        starts = np.flatnonzero((clear == charset.blank) | (np.diff(clear, prepend=-1) != 0))
        self.edges: list[int] = [*starts.tolist(), len(steps)]
        if len(starts) < len(steps):
            steps = np.add.reduceat(steps, starts) / np.diff(self.edges).astype(np.float32)[:, None]
        self.steps, self._shares = steps, shares
        self._lattices: dict[bool, Lattice] = {}
        self.spans, classes, end = [], [], 0
        for index, run in groupby(steps.argmax(1).tolist()):
            start, end = end, end + len(list(run))
            if index != charset.blank:
                self.spans.append((start, end))
                classes.append(index)
        self.text = charset.decode(classes)
        self.meaningful = {match.start() for match in _SIGN_IN_NUMBER.finditer(self.text)}

    def between(self, start: int, end: int) -> str:
        """The part of `text` that starts in these steps."""
        return self.text[bisect_left(self.spans, (start,)) : bisect_left(self.spans, (end,))]

    def cuts(self) -> list[int]:
        """The places in `text`, from 0 to its length, that are not within a word or a number."""
        solid = [
            c.isalnum() or c == UNKNOWN or i in self.meaningful for i, c in enumerate(self.text)
        ]
        pairs = zip([False, *solid], [*solid, False], strict=True)
        return [index for index, pair in enumerate(pairs) if not all(pair)]

    def lattice(self, loose: bool) -> Lattice:
        """With look-alikes and missed separators if `loose`. Otherwise characters are as seen."""
        if loose not in self._lattices:
            self._lattices[loose] = self._lattice(loose)
        return self._lattices[loose]

    def _lattice(self, loose: bool) -> Lattice:
        steps, shares = self.steps, self._shares
        rows = steps @ (shares.loose if loose else shares.strict)
        for start, end in (self.spans[index] for index in self.meaningful):
            rows[start:end, -1] = steps[start:end, -1] + _MEANINGFUL * loose

        overlaps = [*np.einsum("ij,ij->i", steps[:-1, :-1], steps[1:, :-1]).tolist(), 0]
        parted = [index for index, (_, end) in enumerate(self.spans) if overlaps[end - 1] < _APART]
        added = np.tile(shares.missed * loose, (len(parted), 1))
        in_number = np.array([self.text[index : index + 2].isdecimal() for index in parted], bool)
        added[np.ix_(in_number, [symbol != " " for symbol in shares.symbols])] *= _MEANINGFUL
        added[:, -1] = 1

        origins = np.array([*range(len(steps)), *(self.spans[index][1] - 1 for index in parted)])
        order = origins.argsort(kind="stable")
        rows = np.concatenate([rows, added])[order]
        tops = np.concatenate([steps.max(1), np.ones(len(parted))])[order]
        options = likeliest(rows, shares.symbols, _LEAST[loose], _OPTIONS)
        return Lattice(rows, options, origins[order].tolist(), tops.tolist())
