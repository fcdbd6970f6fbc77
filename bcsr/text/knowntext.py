"""Reads text that is known to fit a pattern or a lexicon.

Shapes: T steps, A classes.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, compress, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bcsr.errors import InputError

from .charset import Charset
from .ctc import Effort, Search, State, align
from .dictionary import Dictionary
from .lattices import Lattice, Strip
from .lexicons import Lexicon
from .lookalikes import shares
from .patterns import Pattern
from .readings import Reading, essence, reading_of

# A search first takes the characters as seen, and only then tries look-alikes. Each goes down to a
# share of the probability of the likeliest path.
_STRICT_DEPTH, _LOOSE_DEPTH, _FINDING_DEPTH = 1e-3, 1e-9, 1e-5
_GOOD = 0.2  # With this share, a strict fit needs no second search.
_EFFORTS = {Pattern: Effort(32, 3, 1e-8), Lexicon: Effort(20, 20, 1e-5)}
_FINDING_EFFORT = Effort(12, 2, 1e-5)
# The log odds in favour of text that fits are the constraint's narrowness less this, up to a limit.
_CAUTION, _MOST_TRUST = 1.0, 5.5
_LIKELY, _FOUND = 0.5, 0.2  # The latter is the least with which look-alikes make a find.
# A strip whose whole text is less likely than this gives a part that fits, at this share of the
# part's probability. A plate's crop may show its country too.
_NO_FIT, _PARTIAL = 0.01, 0.4


class _Fits(NamedTuple):
    """The texts that fit a lattice's `rows`, up to the step `end`, with their weights."""

    texts: dict[str, float]
    lattice: Lattice
    rows: slice
    end: int
    is_good: bool


class _Part(NamedTuple):
    """A fit for the characters from `first` up to `last`. The lowest `rank` is the best."""

    rank: tuple[float, ...]
    first: int
    last: int
    fits: _Fits
    text: str
    probability: float


class _Fitter:
    """Searches one strip along one automaton, from any step."""

    def __init__(self, strip: Strip, start: State, effort: Effort, depth: float) -> None:
        self._strip, self._start, self._effort, self._depth = strip, start, effort, depth
        # The rows and states from which nothing came. Otherwise ".*x" would read to the end of a
        # line from each of its words.
        self._barren: set[tuple[bool, int, int]] = set()

    def fits(self, start: int, ends: Sequence[int], loose: bool) -> Iterator[_Fits]:
        """What fits the steps from `start` up to each of `ends`, if anything does."""
        lattice, depth = self._strip.lattice(loose), self._depth if loose else _STRICT_DEPTH
        search, top = Search(self._start, self._effort), 1.0
        trail: list[tuple[bool, int, int]] = []
        first = reached = bisect_left(lattice.steps, start)
        for end in ends:
            for row in range(reached, reached := bisect_left(lattice.steps, end)):
                top *= lattice.tops[row]
                search.advance(lattice.options[row], top * depth)
                if not search.beams:
                    return
            texts = {text: value for text, value in search.texts().items() if _is_tidy(text)}
            if best := max(texts.values(), default=0):
                is_good = not loose and best >= _GOOD * top
                yield _Fits(texts, lattice, slice(first, reached), end, is_good)
            state, weight = search.leader()
            if best >= _STRICT_DEPTH * top:
                trail.clear()
            elif (place := (loose, reached, id(state))) in self._barren:
                break
            elif weight >= _GOOD * top:
                trail.append(place)
        self._barren.update(trail)


class KnownText:
    """Searches among the texts that a constraint allows.

    A text's probability weighs it against the others that fit, and against all that the strip may
    say instead. So text that cannot fit gets a low one, however few its rivals are.
    """

    def __init__(
        self,
        charset: Charset,
        dictionary: Dictionary | None,
        pattern: str | None,
        lexicon: str | Path | Collection[str] | None,
    ) -> None:
        self._constraint: Pattern | Lexicon
        if lexicon is None:
            self._constraint = Pattern(pattern or "", charset)
        else:
            form = None if pattern is None else Pattern(pattern, charset)
            self._constraint, dictionary = Lexicon(lexicon, form), None
        self._charset, self._dictionary = charset, dictionary
        symbols = self._constraint.symbols
        self._shares = shares(charset, symbols, caseless=lexicon is not None)
        self._columns = {symbol: index for index, symbol in enumerate(symbols)}
        self._effort = _EFFORTS[type(self._constraint)]
        if isinstance(self._constraint, Lexicon):
            readable = self._shares.loose[: charset.unknown].any(0) | (self._shares.missed > 0)
            if not self._constraint.has_value_of(set(compress(symbols, readable))):
                raise InputError("The lexicon has no value that this model's characters can spell")

    def decode(self, steps: np.ndarray) -> Reading:
        """The likeliest reading of (T, A) probabilities, or no text if none comes near fitting."""
        strip = Strip(steps, self._charset, self._shares)
        fits = self._whole(strip, self._effort, loose=False)
        if not (fits and fits.is_good):
            fits = self._whole(strip, self._effort, loose=True)
        text, probability = self._ranked(fits)[0] if fits else ("", 0.0)
        if probability < _NO_FIT and len(strip.cuts()) > 2:
            likely = (part for part in self._parts(strip) if part.probability > _LIKELY)
            if part := max(likely, key=lambda part: len(part.text), default=None):
                fits, text, probability = part.fits, part.text, _PARTIAL * part.probability
        return self._reading(strip, fits, text, probability) if fits else Reading([], 0.0)

    def ranked(self, steps: np.ndarray, count: int) -> list[Reading]:
        """Up to `count` readings, the likeliest first, from a wider search than `decode`'s."""
        strip = Strip(steps, self._charset, self._shares)
        width, per_state, margin = self._effort
        effort = Effort(width + 2 * count, per_state + count, margin)
        if not (fits := self._whole(strip, effort, loose=True)):
            return []
        return [self._reading(strip, fits, *choice) for choice in self._ranked(fits)[:count]]

    def find(self, steps: np.ndarray) -> list[Reading]:
        """The parts of a line that fit and do not overlap, from left to right."""
        strip = Strip(steps, self._charset, self._shares)
        return [self._reading(strip, p.fits, p.text, p.probability) for p in self._parts(strip)]

    def _whole(self, strip: Strip, effort: Effort, loose: bool) -> _Fits | None:
        if not strip.text.strip():
            return None
        fitter = _Fitter(strip, self._constraint.start(), effort, _LOOSE_DEPTH)
        return next(fitter.fits(0, [len(strip.steps)], loose), None)

    def _parts(self, strip: Strip) -> list[_Part]:
        taken, parts = np.zeros(len(strip.text), bool), []
        for part in sorted(self._overlapping_parts(strip), key=lambda part: part.rank):
            if not taken[part.first : part.last].any():
                taken[part.first : part.last] = True
                parts.append(part)
        return sorted(parts, key=lambda part: part.first)

    def _overlapping_parts(self, strip: Strip) -> Iterator[_Part]:
        fitter = _Fitter(strip, self._constraint.start(), _FINDING_EFFORT, _FINDING_DEPTH)
        seen, cuts, settled = strip.text, strip.cuts(), 0
        # A part takes in the blanks around it, where a faint character may lie.
        opening = [0, *(end for _, end in strip.spans)]
        closing = [*(start for start, _ in strip.spans), len(strip.steps)]
        lasts = {closing[cut]: cut for cut in cuts if cut and seen[cut - 1] != " "}
        ends = list(lasts)
        for first in cuts:
            if first < settled or not seen[first : first + 1].strip():
                continue
            later = ends[bisect_right(ends, closing[first]) :]
            for loose in False, True:
                for fits in fitter.fits(opening[first], later, loose):
                    if (last := lasts[fits.end]) <= settled or not (loose or fits.is_good):
                        continue
                    text, probability = self._ranked(fits)[0]
                    # As in `re`, the longest wins. But "12 34" holds two numbers rather than 1234.
                    spare = max(_separators(seen[first:last]) - _separators(text), 0)
                    if spare and settled > first:
                        break
                    if fits.is_good or probability >= _LIKELY:
                        yield _Part((0, spare, first, -last), first, last, fits, text, probability)
                        settled = settled if spare else last
                    elif probability >= _FOUND:
                        yield _Part((1, -probability), first, last, fits, text, probability)

    def _ranked(self, fits: _Fits) -> list[tuple[str, float]]:
        """Texts and their probabilities. Of those that differ in case or separators, one stands."""
        distinct: dict[str, str] = {}
        for text in sorted(fits.texts, key=fits.texts.__getitem__, reverse=True):
            distinct.setdefault(essence(text), text)
        first, *_ = texts = list(distinct.values())
        fitting = sum(fits.texts[text] for text in texts)
        odds = math.exp(min(max(self._constraint.narrowness(first) - _CAUTION, 0), _MOST_TRUST))
        does_fit = odds * fitting / (odds * fitting + max(1 - fitting, 0))
        # The dictionary chooses among the texts that fit, but cannot make a fit likelier.
        among = {text: fits.texts[text] / fitting for text in texts}
        if self._dictionary:
            among = dict(self._dictionary.weigh(among, "".join(filter(str.isdecimal, first))))
        return sorted(((text, does_fit * among[text]) for text in texts), key=lambda x: -x[1])

    def _reading(self, strip: Strip, fits: _Fits, text: str, probability: float) -> Reading:
        rows, steps = fits.lattice.rows[fits.rows], fits.lattice.steps[fits.rows]
        aligned = align(rows, [self._columns[symbol] for symbol in text])
        spans = [(strip.edges[steps[a]], strip.edges[steps[b - 1] + 1]) for a, b in aligned]
        seen = strip.between(steps[0], fits.end)
        values = self._constraint.spellings(text)
        value = max(values, key=lambda value: SequenceMatcher(None, value, seen).ratio())
        if len(value) < len(text):  # An ß was read as SS.
            starts = accumulate((1 + (character in "ßẞ") for character in value), initial=0)
            spans = [(spans[start][0], spans[end - 1][1]) for start, end in pairwise(starts)]
        return reading_of(value, min(probability, 1), spans)


def _is_tidy(text: str) -> bool:
    return bool(text) and text == " ".join(text.split())


def _separators(text: str) -> int:
    return len(text) - sum(map(str.isalnum, text))
