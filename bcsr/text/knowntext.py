"""Reads text that is known to fit a pattern or a lexicon.

Shapes: T steps, A classes.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from . import lookalikes
from .charset import UNKNOWN, Charset
from .ctc import Effort, Options, Search, align, likeliest
from .dictionary import Dictionary
from .lexicons import Lexicon
from .patterns import Pattern
from .readings import Reading, reading_of

# A search first takes the characters as seen, and only then tries look-alikes. Each goes down to a
# share of the probability of the likeliest path.
_STRICT_DEPTH, _LOOSE_DEPTH, _FINDING_DEPTH = 1e-3, 1e-9, 1e-5
_GOOD = 0.2  # With this share, a strict fit needs no second search.
_EFFORTS = {Pattern: Effort(32, 3, 1e-6), Lexicon: Effort(20, 20, 1e-5)}
_OPTIONS = 12
# The log odds in favour of text that fits, by the constraint's narrowness.
_TRUST, _PER_NARROWNESS, _MOST_TRUST = -1.0, 1.0, 5.5
_FOUND = 0.2  # The least probability with which look-alikes make a find.
_MEANINGFUL = 1e-4  # The weight of leaving out, or putting in, a sign that changes a number.
_APART = 0.02  # Steps that overlap less than this do not show the same character.
_SIGN_IN_NUMBER = re.compile(
    r"(?<=\d)[.,:/](?=\d)|(?<![^\s(:=])[-\u2013\u2212](?=\d)|(?<!\S)\.(?=\d)"
)
_SEPARATORS = re.compile(r"[^\w.,]|_|(?<!\d)[.,]|[.,](?!\d)")


class _Lattice(NamedTuple):
    """A strip in the constraint's symbols, with a row added before characters for a separator.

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


class _Fits(NamedTuple):
    """The texts that fit the rows from `start` up to `end`, with their weights."""

    texts: dict[str, float]
    lattice: _Lattice
    start: int
    end: int
    is_good: bool


class _Strip:
    """A strip, with the text of its likeliest path and the steps [start, end) of each character."""

    def __init__(self, steps: np.ndarray, charset: Charset) -> None:
        self.steps, self.lattices = steps, dict[bool, _Lattice]()
        self.spans, classes, end = [], [], 0
        for index, run in groupby(steps.argmax(1).tolist()):
            start, end = end, end + len(list(run))
            if index != charset.blank:
                self.spans.append((start, end))
                classes.append(index)
        self.text = charset.decode(classes)
        self.meaningful = {match.start() for match in _SIGN_IN_NUMBER.finditer(self.text)}

    def is_solid(self, index: int) -> bool:
        """Whether there is such a character, and it belongs to a word or a number."""
        character = self.text[index : index + 1] if index >= 0 else ""
        return character.isalnum() or character == UNKNOWN or index in self.meaningful


class KnownText:
    """Searches among the texts that a constraint allows.

    A text's probability weighs it against the others that fit, and against all that the strip may
    say instead. So text that cannot fit gets a low one, however few its rivals are.
    """

    def __init__(
        self, charset: Charset, constraint: Pattern | Lexicon, dictionary: Dictionary | None
    ) -> None:
        self._charset, self._constraint, self._dictionary = charset, constraint, dictionary
        symbols, caseless = constraint.symbols, isinstance(constraint, Lexicon)
        self._symbols = [*symbols, ""]
        self._columns = {symbol: index for index, symbol in enumerate(symbols)}
        self._shares = [lookalikes.sharing(charset, symbols, caseless, x) for x in (False, True)]
        self._missing = lookalikes.missing(symbols)
        self._signs = np.array([symbol != " " for symbol in symbols] + [False])
        self._effort = _EFFORTS[type(constraint)]

    def decode(self, steps: np.ndarray) -> Reading:
        """The likeliest reading of (T, A) probabilities, or no text if none comes near fitting."""
        strip = _Strip(steps, self._charset)
        if strip.text.strip():
            for fits in self._fits(strip, 0, [len(steps)], _LOOSE_DEPTH):
                return self._reading(fits, *self._ranked(fits, strip.text)[0], strip.text)
        return Reading([], 0.0)

    def ranked(self, steps: np.ndarray, count: int) -> list[Reading]:
        """Up to `count` readings, the likeliest first, from a wider search than `decode`'s."""
        strip = _Strip(steps, self._charset)
        width, per_state, margin = self._effort
        effort = Effort(width + 2 * count, per_state + count, margin)
        found = self._search(strip, True, 0, [len(steps)], _LOOSE_DEPTH, effort)
        return [
            self._reading(fits, text, probability, strip.text)
            for fits in (found if strip.text.strip() else ())
            for text, probability in self._ranked(fits, strip.text)[:count]
        ]

    def find(self, steps: np.ndarray) -> list[Reading]:
        """The parts of a line that fit and do not overlap, from left to right."""
        strip = _Strip(steps, self._charset)
        text, spans = strip.text, strip.spans
        cuts = [
            i for i in range(len(text) + 1) if not (strip.is_solid(i - 1) and strip.is_solid(i))
        ]
        # A part takes in the blanks around it, where a faint character may lie.
        opening = [0, *(end for _, end in spans)]
        closing = [*(start for start, _ in spans), len(steps)]
        lasts = [cut for cut in cuts if cut and text[cut - 1] != " "]
        ends = [closing[cut] for cut in lasts]
        found, settled = [], 0
        for first in cuts:
            if first < settled or not text[first : first + 1].strip():
                continue
            later = bisect_right(lasts, first)
            for fits in self._fits(strip, opening[first], ends[later:], _FINDING_DEPTH):
                last = lasts[bisect_right(ends, fits.lattice.steps[fits.end - 1])]
                seen = text[first:last]
                best, probability = self._ranked(fits, seen)[0]
                if not fits.is_good and probability < _FOUND:
                    continue
                # As in `re`, the longest wins. But "12 34" holds two numbers rather than 1234.
                spare = max(_separators(seen) - _separators(best), 0)
                is_likely = fits.is_good or probability >= 0.5
                rank = (0, spare, first, -last) if is_likely else (1, -probability, first, -last)
                found.append((rank, first, last, fits, best, probability))
                settled = last if is_likely and not spare else settled

        taken, readings = np.zeros(len(text), bool), {}
        for _, first, last, fits, best, probability in sorted(found, key=lambda item: item[0]):
            if not taken[first:last].any():
                taken[first:last] = True
                readings[first] = self._reading(fits, best, probability, text[first:last])
        return [readings[first] for first in sorted(readings)]

    def _fits(self, strip: _Strip, start: int, ends: Sequence[int], depth: float) -> list[_Fits]:
        """What fits the steps from `start` up to each of `ends`."""
        strict = self._search(strip, False, start, ends, _STRICT_DEPTH, self._effort)
        good = {fits.end: fits for fits in strict if fits.is_good}
        if len(good) == len(ends):
            return list(good.values())
        loose = self._search(strip, True, start, ends, depth, self._effort)
        return sorted(({fits.end: fits for fits in loose} | good).values(), key=lambda f: f.end)

    def _search(
        self,
        strip: _Strip,
        loose: bool,
        start: int,
        ends: Sequence[int],
        depth: float,
        effort: Effort,
    ) -> Iterator[_Fits]:
        if loose not in strip.lattices:
            strip.lattices[loose] = self._lattice(strip, loose)
        lattice = strip.lattices[loose]
        search, top = Search(self._constraint.start(), effort), 1.0
        first = row = bisect_right(lattice.steps, start - 1)
        for end in ends:
            while row < len(lattice.steps) and lattice.steps[row] < end:
                top *= lattice.tops[row]
                search.advance(lattice.options[row], top * depth)
                if not search.beams:
                    return
                row += 1
            texts = {text: value for text, value in search.texts().items() if _is_tidy(text)}
            if any(texts.values()):
                is_good = not loose and max(texts.values()) >= _GOOD * top
                yield _Fits(texts, lattice, first, row, is_good)

    def _lattice(self, strip: _Strip, loose: bool) -> _Lattice:
        steps, blank = strip.steps, self._charset.blank
        rows = steps @ self._shares[loose]
        for start, end in (strip.spans[index] for index in strip.meaningful):
            rows[start:end, -1] = steps[start:end, blank] + _MEANINGFUL * loose
        # A row after each character has room for a separator that the reader missed. It also
        # parts two characters that have become one symbol, as in "Aaron" and "O0".
        overlaps = np.einsum("ij,ij->i", steps[:-1, :blank], steps[1:, :blank]).tolist() + [0]
        places, between_digits = [], []
        for index, (_, end) in enumerate(strip.spans):
            if overlaps[end - 1] < _APART:
                places.append(end)
                between_digits.append(strip.text[index : index + 2].isdecimal())
        added = np.tile(self._missing, (len(places), 1))
        added[np.ix_(np.array(between_digits, bool), self._signs)] *= _MEANINGFUL
        added[:, :-1] *= loose
        origins = np.array([*range(len(steps)), *(place - 1 for place in places)], int)
        order = origins.argsort(kind="stable")
        rows = np.concatenate([rows, added])[order]
        tops = np.concatenate([steps.max(1), np.ones(len(places))])[order]
        least = _LOOSE_DEPTH**0.75 if loose else _STRICT_DEPTH
        options = likeliest(rows, self._symbols, least, _OPTIONS)
        return _Lattice(rows, options, origins[order].tolist(), tops.tolist())

    def _ranked(self, fits: _Fits, seen: str) -> list[tuple[str, float]]:
        """Texts and their probabilities. Of those that differ in case or separators, one stands."""
        distinct: dict[str, str] = {}
        for text in sorted(fits.texts, key=fits.texts.__getitem__, reverse=True):
            distinct.setdefault(_SEPARATORS.sub("", text).casefold(), text)
        weights = {text: fits.texts[text] for text in distinct.values()}
        fitting = sum(weights.values())
        narrowness = self._constraint.narrowness(next(iter(weights)))
        odds = math.exp(min(max(_TRUST + _PER_NARROWNESS * narrowness, 0), _MOST_TRUST))
        total = odds * fitting + max(1 - fitting, 0)
        chances = {text: odds * weight / total for text, weight in weights.items()}
        if self._dictionary:
            chances = dict(self._dictionary.weigh(chances))
        return sorted(chances.items(), key=lambda item: -item[1])

    def _reading(self, fits: _Fits, text: str, probability: float, seen: str) -> Reading:
        rows, steps = fits.lattice.rows[fits.start : fits.end], fits.lattice.steps[fits.start :]
        aligned = align(rows, [self._columns[symbol] for symbol in text])
        spans = [(steps[start], steps[end - 1] + 1) for start, end in aligned]
        value = min(self._constraint.spellings(text), key=lambda v: Levenshtein.distance(v, seen))
        if len(value) < len(text):  # An ß was read as SS.
            starts = np.cumsum([0, *(1 + (character == "ß") for character in value)])
            spans = [(spans[a][0], spans[b - 1][1]) for a, b in pairwise(starts)]
        return reading_of(value, min(probability, 1), spans)


def _is_tidy(text: str) -> bool:
    return bool(text) and text == " ".join(text.split())


def _separators(text: str) -> int:
    return len(text) - sum(map(str.isalnum, text))
