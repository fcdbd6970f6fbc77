"""What synthetic signs say."""

import string
from collections.abc import Sequence
from itertools import accumulate, islice
from random import Random

import wordfreq

from bcsr.structures import Alphabet

_VOCABULARY = 80_000
_FLATTENING = 0.62  # Signs use rare words more than prose does: frequencies get this power.

# In a pattern, # is a digit and @ a capital letter.
_NUMBERS = (
    *["#", "##", "##", "###", "###", "####", "19##", "20##", "#####", "######"] * 2,
    *["#.#", "#.##", "##.##", "$#", "$##", "$#.##", "$##.##", "##%", "#,###", "##:##", "#-#"],
    *["##/##", "###-####", "(###)", "####-##-##", "##th", "###g", "###ml", "##mm", "#pm", "#am"],
    *["@", "@", "@#", "@##", "#@", "##@", "@-##", "@@###", "@.@.", "No.##", "+##", "&"],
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
        words: the vocabulary, drawn uniformly. By default English, by frequency.
    """

    def __init__(self, alphabet: Alphabet, words: Sequence[str] = ()) -> None:
        self._alphabet = alphabet
        self._symbols = alphabet.characters.replace(" ", "")
        self._letters = [c for c in self._symbols if c.isalnum()] or list(self._symbols)
        if words:
            weights = dict.fromkeys(words, 1.0)
            if missing := alphabet.missing("".join(words)):
                raise ValueError(f"The words use characters outside the alphabet: {missing}")
        else:
            english = islice(wordfreq.get_frequency_dict("en").items(), _VOCABULARY)
            weights = {
                word: frequency**_FLATTENING / max(len(word), 7) ** 2
                for word, frequency in english
                if word.isascii() and word.replace("'", "").isalpha()
            }
        self._words = list(weights)
        self._cumulative = list(accumulate(weights.values()))

    def __call__(self, rng: Random) -> str:
        kinds = self._word, self._number, self._random, self._line
        while True:
            text = rng.choices(kinds, weights=(78, 11, 7, 4))[0](rng)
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
        return _recase(word, rng)

    def _number(self, rng: Random) -> str:
        pools = {"#": string.digits, "@": string.ascii_uppercase}
        return "".join(rng.choice(pools.get(c, c)) for c in rng.choice(_NUMBERS))

    def _random(self, rng: Random) -> str:
        """Strings that no language model can guess, so that the reader has to look."""
        pool = self._symbols if rng.random() < 0.25 else self._letters
        text = "".join(rng.choices(pool, k=rng.randint(1, 8)))
        return text if rng.random() < 0.3 else _recase(text.lower(), rng)

    def _line(self, rng: Random) -> str:
        count = rng.choice([2, 2, 2, 3, 3, 4])
        parts = [(self._number if rng.random() < 0.15 else self._plain)(rng) for _ in range(count)]
        return _recase(" ".join(parts), rng)


def _recase(text: str, rng: Random) -> str:
    return rng.choices([text.upper(), string.capwords(text), text], weights=(45, 28, 27))[0]
