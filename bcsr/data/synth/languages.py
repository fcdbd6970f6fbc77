"""Words of the languages that are written in Latin letters."""

import re
from collections import Counter
from functools import cache
from itertools import accumulate, islice
from random import Random

import wordfreq

# How often each is drawn. Those with many accents get more than their speakers would give them.
LANGUAGES = {
    **{"en": 36, "fr": 9, "de": 8, "es": 7, "pt": 5, "it": 3, "pl": 5, "cs": 4, "tr": 4},
    **{"hu": 2.5, "ro": 2.5, "sv": 2, "sk": 1.5, "nl": 1.5, "da": 1.5, "nb": 1, "fi": 1},
    **{"lt": 1.2, "lv": 1.2, "is": 1, "sh": 1.2, "ca": 0.5, "ms": 1},
}
_WORDS = 12_000
_FLATTENING = 0.8  # The power that word frequencies get.
# wordfreq spells ß as ss.
_SHARP_S = re.compile("(ei|ie|[aeä]u|gr[oöuü]|stra|spa|blo|sto|^fu|^ma)ss")


class Vocabulary:
    """One language's common words within some characters."""

    def __init__(self, language: str, characters: str) -> None:
        self.language = language
        frequencies = islice(wordfreq.get_frequency_dict(language, "small").items(), _WORDS)
        allowed = {c for c in characters if c.isalpha() or c == "'"} - set("ªºµ")
        spelt = ((_SHARP_S.sub(r"\1ß", w) if language == "de" else w, f) for w, f in frequencies)
        weights = {word: f**_FLATTENING for word, f in spelt if allowed.issuperset(word)}
        self.words = list(weights)
        self._common = list(accumulate(weights.values()))
        counts = Counter(c for word in self.words for c in word if not c.isascii())
        # A letter seen once or twice is a foreign name's.
        rarity = {c: count**-0.7 for c, count in counts.items() if count > 3}
        self._accented = list(
            accumulate(1e-9 + sum(rarity.get(c, 0) for c in word) for word in self.words)
        )

    def common(self, rng: Random) -> str:
        """A word as prose would use it."""
        return rng.choices(self.words, cum_weights=self._common)[0]

    def accented(self, rng: Random) -> str:
        """A word with letters beyond ASCII, above all the rare ones, if the language has any."""
        return rng.choices(self.words, cum_weights=self._accented)[0]

    def upper(self, text: str) -> str:
        """The text in capitals."""
        return (text.replace("i", "İ") if self.language == "tr" else text).upper()

    def capitalise(self, text: str) -> str:
        """The text with a capital first."""
        return self.upper(text[:1]) + text[1:]


@cache
def vocabulary(language: str, characters: str) -> Vocabulary:
    """The `Vocabulary`, read when it is first needed."""
    return Vocabulary(language, characters)
