"""What synthetic signs say."""

import string
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, islice
from random import Random
from typing import NamedTuple

import wordfreq

from bcsr.errors import DataError
from bcsr.structures import Alphabet

_VOCABULARY = 120_000


class Register(NamedTuple):
    """A manner of writing.

    Attributes:
        flattening: the power that word frequencies get. Signs use rare words more than prose does.
        kinds: the odds of a word, a coined name, a number, a random string and a line.
        cases: the odds of upper, title and lower case.
    """

    flattening: float
    kinds: tuple[int, int, int, int, int]
    cases: tuple[int, int, int]


SIGNS = Register(0.6, (65, 12, 13, 6, 4), (47, 29, 24))
PRINT = Register(0.74, (68, 5, 21, 4, 2), (24, 28, 48))

# In a pattern, # is a digit and @ a capital letter.
_NUMBERS = (
    *["#", "##", "##", "###", "###", "####", "19##", "20##", "#####", "######"] * 3,
    *["1#", "2#", "0#", "#0", "#5"] * 2,
    *["#.#", "#.##", "##.##", "$#", "$##", "$#.##", "$##.##", "##%", "#,###", "##:##", "#-#"],
    *["##/##", "###-####", "(###)", "####-##-##", "##th", "###g", "###ml", "##mm", "#pm", "#am"],
    *["@", "@", "@#", "@##", "#@", "##@", "@-##", "@@###", "@.@.", "No.##", "+##", "&"],
    *["#", "#0", "##0", "#00", "#,#00", "##,000", "#%", "#g", "##mg", "#:##", "########", "201#"],
)
_DECORATIONS = (
    *["{}.", "{},"] * 5,
    *["{}:", "{}!", "{}'s"] * 2,
    *["{}?", "{};", "({})", "({}", "{})", '"{}"', '"{}', '{}"', "'{}'", "{}...", "{}-", "{}*"],
    *["www.{}.com", "{}.com", "#{}", "@{}", "[{}]"],
)


class TextSampler:
    """Draws words, numbers, codes, random strings and short lines within an alphabet.

    Args:
        words: a vocabulary of one's own, drawn uniformly.
        words_share: the share of texts that come from it. Other words are English, by frequency.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        words: Sequence[str] = (),
        words_share: float = 1,
        register: Register = SIGNS,
    ) -> None:
        if missing := "".join(sorted(alphabet.missing("".join(words)))):
            raise DataError(f"The words use characters outside the alphabet: {missing}")
        self._alphabet = alphabet
        self._own, self._own_share = list(words), words_share
        self._symbols = alphabet.characters.replace(" ", "")
        self._letters = [c for c in self._symbols if c.isalnum()] or list(self._symbols)
        self._register = register
        self._words, self._cumulative = _english(register.flattening)

    def __call__(self, rng: Random) -> str:
        if self._own and rng.random() < self._own_share:
            word = rng.choice(self._own)
            text = rng.choice([word, word, word.upper(), word[0].upper() + word[1:]])
            return word if len(text) != len(word) or self._alphabet.missing(text) else text
        kinds = self._word, self._name, self._number, self._random, self._line
        while True:
            # Changing its case splits İ into a letter and a dot, which few fonts have.
            text = unicodedata.normalize("NFC", rng.choices(kinds, self._register.kinds)[0](rng))
            if not self._alphabet.missing(text):
                return text

    def _plain(self, rng: Random) -> str:
        return rng.choices(self._words, cum_weights=self._cumulative)[0]

    def _word(self, rng: Random) -> str:
        word = self._plain(rng)
        if rng.random() < 0.04:
            word += rng.choice(["", "", "-", "-", "/", "&"]) + self._plain(rng)
        if rng.random() < 0.1:
            word = rng.choice(_DECORATIONS).format(word)
        return self._recase(word, rng)

    def _name(self, rng: Random) -> str:
        """Pronounceable, like a brand or a word cut off, but in no dictionary."""
        first, second = self._plain(rng), rng.choice(self._words)
        start = first[: rng.randint(2, 5)] if rng.random() < 0.8 else ""
        return self._recase(start + second[-rng.randint(2, 6) :], rng)

    def _number(self, rng: Random) -> str:
        pools = {"#": string.digits, "@": string.ascii_uppercase}
        return "".join(rng.choice(pools.get(c, c)) for c in rng.choice(_NUMBERS))

    def _random(self, rng: Random) -> str:
        """Strings that no language model can guess, so that the reader has to look."""
        pool = self._symbols if rng.random() < 0.25 else self._letters
        text = "".join(rng.choices(pool, k=rng.randint(1, 8)))
        return text if rng.random() < 0.3 else self._recase(text.lower(), rng)

    def _line(self, rng: Random) -> str:
        count = rng.choice([2, 2, 2, 3, 3, 4])
        parts = [(self._number if rng.random() < 0.15 else self._plain)(rng) for _ in range(count)]
        return self._recase(" ".join(parts), rng)

    def _recase(self, text: str, rng: Random) -> str:
        return rng.choices([text.upper(), string.capwords(text), text], self._register.cases)[0]


@cache
def _english(flattening: float) -> tuple[list[str], list[float]]:
    """Words, and their cumulative weights."""
    weights = {
        word: frequency**flattening
        for word, frequency in islice(wordfreq.get_frequency_dict("en").items(), _VOCABULARY)
        if word.isascii() and word.replace("'", "").isalpha()
    }
    return list(weights), list(accumulate(weights.values()))
