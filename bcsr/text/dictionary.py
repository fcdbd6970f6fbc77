"""Favours the words of a language among the readings that the pixels leave in doubt."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from .wordlist import LANGUAGES, SIGNS, language_codes, spelling, uses

SURE = 0.95
"""A reading that the reader finds this likely is not looked up."""

STANDS = 0.9
"""One that it finds this likely may be confirmed, but is never replaced."""

# The log odds in favour of a word, by its Zipf frequency and its length. They are fitted to
# validation crops, among them sharp codes and misspellings that must stay as they are.
_WORD, _PER_ZIPF, _PER_LETTER, _LONGEST = -9.5, 1.5, 1.9, 8
_ODD_CASE = -1.5  # For a word that is not in lower case, in capitals or capitalised.
_PER_JOINT = -3.0  # For each hyphen or the like between words.
_DISCOUNT = 0.1  # A probability is multiplied by this power of the reader's own.
_ENGLISH = 0.6  # Its share of all text, unless languages are named.
_FOREIGN = 0.1  # The share of a line's words that are from another language than the line.
_UNLISTED = 30  # The uses in a billion words of one that a language's list lacks.


class Dictionary:
    """Gives words better odds than other strings, any of which can still be read.

    Attributes:
        shares: how likely each of `LANGUAGES` is, before any text is seen.
    """

    def __init__(self, languages: str | Sequence[str] = ()) -> None:
        if codes := language_codes(languages):
            self.shares = [(code in codes) / len(codes) for code in LANGUAGES]
        else:
            other = (1 - _ENGLISH) / (len(LANGUAGES) - 1)
            self.shares = [_ENGLISH if code == "en" else other for code in LANGUAGES]

    def shares_in_line(self, words: Sequence[str]) -> list[list[float]]:
        """For each word of a line, how likely each language is, judging by the other words."""
        counts = np.full((len(words), len(LANGUAGES)), float(_UNLISTED))
        for row, word in zip(counts, map(spelling, words), strict=True):
            for language, count in uses(word) if len(word) > 1 else ():
                row[language] += count
        prior = np.array(self.shares)
        logs = np.log(counts + _FOREIGN * (counts @ prior)[:, None])
        others = logs.sum(0) - logs + np.where(prior > 0, 0, -np.inf)
        chances = prior * np.exp(others - others.max(1, keepdims=True))
        chances *= (1 - _FOREIGN) / chances.sum(1, keepdims=True)
        return (chances + _FOREIGN * prior).tolist()

    def weigh(
        self, seen: Mapping[str, float], kept: str = "", shares: Sequence[float] = ()
    ) -> Mapping[str, float]:
        """The probability of each text, from the reader's.

        Args:
            kept: characters that a text must hold, in this order, to be favoured.
            shares: of the languages, in place of `self.shares`.
        """
        first = max(seen, key=seen.__getitem__)
        if seen[first] >= SURE or _is_code(first):
            return seen
        parts = len(_parts(first))
        odds = {text: _odds(text, parts, shares or self.shares) for text in seen}
        if kept:
            odds = {text: value if _holds(text, kept) else 1 for text, value in odds.items()}
        if seen[first] >= STANDS:
            odds = {text: min(value, odds[first]) for text, value in odds.items()}
        total = max(1 - sum(seen.values()), 0) + sum(seen[text] * odds[text] for text in seen)
        return {text: value ** (1 + _DISCOUNT) * odds[text] / total for text, value in seen.items()}


def _odds(text: str, parts: int, shares: Sequence[float]) -> float:
    """The factor in favour of a text: as one word, or as that many `parts` joined by signs."""
    odds = _word_odds(text, shares)
    if parts > 1 and len(words := _parts(text)) == parts:
        each = (max(_word_odds(word, shares), 1) for word in words)
        odds = max(odds, math.prod(each) * math.exp(_PER_JOINT * (parts - 1)))
    return 1 + odds


def _word_odds(text: str, shares: Sequence[float]) -> float:
    word, count = spelling(text), 0.0
    for language, own in uses(word):
        count += shares[language] * own
    if not count:
        return 0
    log = _WORD + _PER_ZIPF * math.log10(count) + _PER_LETTER * min(len(word), _LONGEST)
    is_usual = text.isupper() or text.islower() or text.istitle() or text == text.capitalize()
    return math.exp(log if is_usual else log + _ODD_CASE)


def _parts(text: str) -> list[str]:
    return [part for part in SIGNS.split(text) if part]


def _is_code(text: str) -> bool:
    """Whether a text has no more letters than digits. It is never turned into a word."""
    return sum(map(str.isalpha, text)) <= sum(map(str.isdecimal, text))


def _holds(text: str, characters: str) -> bool:
    rest = iter(text)
    return all(character in rest for character in characters)
