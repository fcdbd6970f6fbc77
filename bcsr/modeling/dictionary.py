"""CTC decoding that favours the words of a language, and numbers, where the pixels leave doubt.

Shapes: K texts, T steps along each, A classes, L characters in the longest text.
"""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import groupby

from torch import Tensor

from bcsr.errors import InputError
from bcsr.structures.alphabet import Alphabet
from bcsr.text.charset import UNKNOWN

Step = dict[str, float]
"""The probability of each character that may stand at one place, with "" for the blank."""

# The log odds in favour of a number, and of a word. A maximum-likelihood fit to validation crops
# gave more; these cost less on codes and misspelt words.
_NUMBER = 3.6
_WORD, _PER_LETTER, _LONGEST = -5.2, 1.3, 12  # To which a word adds its Zipf frequency.
_RAREST_ZIPF, _COMMON_ZIPF = 1.5, 6.0
_SURE = 0.95  # A reading that the head finds this likely stands as it is.
_RULED_OUT = 0.005  # No character is read that the head finds less likely than this.
_DISCOUNT = 0.1  # A chosen text's score is multiplied by this power of the head's probability.
# The search takes this many classes at a step and keeps this many texts, but none that is too
# unlikely beside the best, or in itself.
_OPTIONS, _BEAMS, _BEAM_RANGE, _HOPELESS = 6, 12, 3e-4, 2e-6
_PUNCTUATION = re.compile(r"[^\w']|_")


class Dictionary:
    """Chooses among the readings that a CTC head thinks possible, by prefix beam search.

    Any string can still be read. A word or a number only has better odds, and never by a character
    that the head rules out. Spaces stay where the head puts them.

    Args:
        language: a code that `wordfreq` knows, such as "en".
    """

    def __init__(self, alphabet: Alphabet, language: str) -> None:
        self.alphabet, self.language = alphabet, language
        self._symbols = [*alphabet.characters, UNKNOWN, ""]

    def load(self) -> None:
        """Read the word list now, and not at the first doubtful text."""
        _zipfs(self.language)

    def decode(self, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """(K, L) padded classes and their (K,) scores, from (K, T, A) probabilities."""
        values, classes = probabilities.topk(min(_OPTIONS, probabilities.shape[2]))
        texts, scores = [], []
        for line in map(zip, classes.tolist(), values.tolist()):
            runs = groupby((self._step(*step) for step in line), _is_space)
            words = [self._search(steps) for space, steps in runs if not space]
            texts.append(" ".join(text for text, _ in words if text))
            scores.append(math.prod(score for _, score in words))
        return self.alphabet.encode(texts).to(values.device), values.new_tensor(scores)

    def _step(self, classes: Sequence[int], values: Sequence[float]) -> Step:
        """The likeliest first. A letter's two cases count as one, in the likelier case."""
        step: Step = {}
        for index, value in zip(classes, values, strict=True):
            if step and value < _RULED_OUT:
                break
            symbol = self._symbols[index]
            if step and symbol == " ":
                symbol = ""
            elif symbol.swapcase() in step:
                symbol = symbol.swapcase()
            step[symbol] = step.get(symbol, 0) + value
        return step

    def _search(self, steps: Iterable[Step]) -> tuple[str, float]:
        """The likeliest text without spaces, and its probability."""
        # For each text so far: the probability of the paths that end in a blank, and of the rest.
        beams = {"": [1.0, 0.0]}
        for step in steps:
            grown: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
            for text, (closed, still_open) in beams.items():
                last = text[-1:].lower()
                for symbol, value in step.items():
                    if not symbol:
                        grown[text][0] += (closed + still_open) * value
                    elif symbol.lower() == last:
                        grown[text][1] += still_open * value
                        grown[text + symbol][1] += closed * value
                    else:
                        grown[text + symbol][1] += (closed + still_open) * value
            beams = self._pruned(grown) if len(step) > 1 else grown
        seen = {text: sum(paths) for text, paths in beams.items()}
        best = max(seen, key=seen.__getitem__)
        if seen[best] >= _SURE:
            return best, min(seen[best], 1)
        favoured = {text: value * _odds(self.language, text) for text, value in seen.items()}
        best = max(favoured, key=favoured.__getitem__)
        unseen = max(1 - sum(seen.values()), 0)
        return best, favoured[best] / (sum(favoured.values()) + unseen) * seen[best] ** _DISCOUNT

    def _pruned(self, beams: dict[str, list[float]]) -> dict[str, list[float]]:
        seen = {text: closed + still_open for text, (closed, still_open) in beams.items()}
        best = max(seen.values())
        least = min(max(_BEAM_RANGE * best, _HOPELESS), best)
        kept = [text for text, value in seen.items() if value >= least]
        if len(kept) > _BEAMS:
            kept.sort(key=lambda text: seen[text] * _odds(self.language, text, True))
        return {text: beams[text] for text in kept[-_BEAMS:]}


@lru_cache(4096)  # A search asks about the same texts at step after step.
def _odds(language: str, text: str, unfinished: bool = False) -> float:
    """The factor in favour of a text. An unfinished one may still grow into a word."""
    key = _PUNCTUATION.sub("", text).strip("'").casefold()
    if key.isdecimal():
        return math.exp(_NUMBER)
    if unfinished:
        words = _sorted_words(language)
        index = bisect_left(words, key, hi=len(words) - 1)
        zipf = _COMMON_ZIPF if words[index].startswith(key) else None
    else:
        zipf = _zipfs(language).get(key)
    if zipf is None:
        return 1
    return math.exp(max(_WORD + zipf + _PER_LETTER * min(len(key), _LONGEST), 0))


def _is_space(step: Step) -> bool:
    return next(iter(step)) == " "


@cache
def _zipfs(language: str) -> dict[str, float]:
    """Each word's Zipf frequency: the log10 of its uses in a billion words."""
    import wordfreq

    try:
        bands = wordfreq.get_frequency_list(language)  # In steps of 0.01, from 9 down.
    except (LookupError, ValueError) as error:
        raise InputError(f"There is no dictionary for the language {language!r}") from error
    ranked = enumerate(bands[: round(100 * (9 - _RAREST_ZIPF))])
    return {word: 9 - rank / 100 for rank, band in ranked for word in band}


@cache
def _sorted_words(language: str) -> list[str]:
    return sorted(_zipfs(language))
