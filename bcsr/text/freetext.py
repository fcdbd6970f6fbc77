"""Reads text that may be anything, word by word.

Shapes: T steps, A classes.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from .charset import UNKNOWN, Charset
from .ctc import Effort, Options, Search, align, anything, likeliest
from .dictionary import STANDS, SURE, Dictionary
from .readings import Reading, Token

_RULED_OUT = 0.002  # No character is read that the reader finds less likely than this.
_OPTIONS, _EFFORT, _BRIEF_EFFORT = 6, Effort(32, 32, 5e-3), Effort(4, 4, 1e-3)
_PLAIN = 0.98  # A word whose likeliest path is this likely needs no search.
_SURE_SIGN = 0.9  # The dictionary never takes away a digit or sign that is this likely.
_REMOTE = 1e-5  # Alternatives are looked for down to this probability.


class _Word(NamedTuple):
    """The steps from `start` up to `end`, which lie between spaces.

    Attributes:
        marked: those at which a character is likelier than the blank.
        whole: the probability that there is no space among them.
        apart: the probability of the space before them.
    """

    start: int
    end: int
    marked: list[int]
    whole: float
    apart: float


class FreeText:
    """Cuts a strip where the reader sees spaces, and searches the words that are in doubt."""

    def __init__(self, charset: Charset, dictionary: Dictionary | None) -> None:
        self._dictionary = dictionary
        self._space = charset.characters.find(" ")
        # Spaces are judged apart, so within a word they count as blanks.
        self._symbols = [c.strip(" ") for c in charset.characters] + [UNKNOWN, ""]
        self._start = anything(self._symbols)

    def decode(self, steps: np.ndarray) -> Reading:
        """The likeliest reading of (T, A) probabilities."""
        options = likeliest(steps, self._symbols, _RULED_OUT, _OPTIONS)
        words = self._words(steps, options)
        chances = self._weighed(words, options, [self._seen(w, options) for w in words])
        return self._reading(steps, options, words, [_best(texts) for texts in chances])

    def find(self, steps: np.ndarray) -> list[Reading]:
        """All of the text, if there is any."""
        return [reading] if (reading := self.decode(steps)).tokens else []

    def ranked(self, steps: np.ndarray, count: int) -> list[Reading]:
        """Up to `count` readings, the likeliest first, from a wider search than `decode`'s."""
        options = likeliest(steps, self._symbols, _REMOTE, _OPTIONS + count)
        words = self._words(steps, options)
        width = 4 * _EFFORT.width + count
        effort = Effort(width, width, _REMOTE)
        seen = [self._search(options[word.start : word.end], effort) for word in words]
        lines: list[tuple[float, list[tuple[str, float]]]] = [(1, [])]
        for texts in self._weighed(words, options, seen):
            choices = nlargest(count, texts.items(), itemgetter(1))
            pairs = ((line, choice) for line in lines for choice in choices)
            pairs_kept = nlargest(count, pairs, lambda pair: pair[0][0] * pair[1][1])
            lines = [(value * choice[1], [*line, choice]) for (value, line), choice in pairs_kept]
        return [self._reading(steps, options, words, line) for _, line in lines]

    def _words(self, steps: np.ndarray, options: list[Options]) -> list[_Word]:
        marked = [step for step, own in enumerate(options) if own[0][0]]
        spaces = steps[:, self._space].tolist() if self._space >= 0 else []
        words, start, first, whole, apart = [], 0, 0, 1.0, 1.0
        if max(spaces, default=0) >= _RULED_OUT:
            for index, (before, after) in enumerate(pairwise(marked), 1):
                gap = spaces[before + 1 : after]
                if not gap or (peak := max(gap)) < _RULED_OUT:
                    continue
                if (none := math.prod([1 - space for space in gap])) >= 0.5:
                    whole *= none
                else:
                    cut = before + 1 + gap.index(peak)
                    words.append(_Word(start, cut, marked[first:index], whole, apart))
                    start, first, whole, apart = cut + 1, index, 1.0, min(1 - none, 1)
        return [*words, _Word(start, len(steps), marked[first:], whole, apart)]

    def _seen(self, word: _Word, options: list[Options]) -> dict[str, float]:
        """The reader's probability of each text that a word may have."""
        own = options[word.start : word.end]
        if (chance := math.prod([step[0][1] for step in own])) >= _PLAIN:
            return {_plain(own): chance}
        return self._search(own, _BRIEF_EFFORT if chance >= STANDS else _EFFORT)

    def _search(self, options: list[Options], effort: Effort) -> dict[str, float]:
        search = Search(self._start, effort)
        for step in options:
            search.advance(step)
        return search.texts()

    def _weighed(
        self, words: list[_Word], options: list[Options], seen: Sequence[Mapping[str, float]]
    ) -> Sequence[Mapping[str, float]]:
        """The probabilities after the dictionary has had its say."""
        firsts = [_best(texts) for texts in seen]
        doubtful = [index for index, (_, chance) in enumerate(firsts) if chance < SURE]
        if not (self._dictionary and doubtful):
            return seen
        weighed, texts = list(seen), [text for text, _ in firsts]
        shares = self._dictionary.shares_in_line(texts) if len(words) > 1 else [[]]
        for index in doubtful:
            kept = "".join(_sure_signs(options[words[index].start : words[index].end]))
            weighed[index] = self._dictionary.weigh(seen[index], kept, shares[index])
        return weighed

    def _reading(
        self,
        steps: np.ndarray,
        options: list[Options],
        words: list[_Word],
        choices: list[tuple[str, float]],
    ) -> Reading:
        tokens, probability = [], 1.0
        ends = [word.apart for word in words[1:]] + [1.0]
        for word, (text, chance), ended in zip(words, choices, ends, strict=True):
            chance = min(chance, 1) * word.whole * word.apart
            probability *= chance
            if text:
                tokens.append(Token(text, chance * ended, *self._span(steps, options, word, text)))
        return Reading(tokens, probability)

    def _span(
        self, steps: np.ndarray, options: list[Options], word: _Word, text: str
    ) -> tuple[int, int]:
        if text == _plain(options[word.start : word.end]):
            return word.marked[0], word.marked[-1] + 1
        classes = [self._symbols.index(character) for character in text]
        spans = align(steps[word.start : word.end], classes)
        return word.start + spans[0][0], word.start + spans[-1][1]


def _best(texts: Mapping[str, float]) -> tuple[str, float]:
    return max(texts.items(), key=itemgetter(1))


def _plain(options: list[Options]) -> str:
    """The text of the likeliest path."""
    return "".join([symbol for symbol, _ in groupby([step[0][0] for step in options])])


def _sure_signs(options: list[Options]) -> Iterator[str]:
    for symbol, run in groupby((step[0] for step in options), itemgetter(0)):
        if not symbol.isalpha() and max(chance for _, chance in run) >= _SURE_SIGN:
            yield symbol
