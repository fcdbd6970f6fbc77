"""Turns a CTC reader's probabilities into text.

Shapes: T steps along a strip, A classes (the characters, then unknown, then the blank).
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .charset import Charset
from .dictionary import Dictionary
from .freetext import FreeText
from .readings import Reading, Token
from .wordlist import LANGUAGES

if TYPE_CHECKING:
    from .knowntext import KnownText

__all__ = ["LANGUAGES", "Decoder", "Reading", "Token"]


class Decoder:
    """Reads (T, A) probabilities. Threads may share one.

    Args:
        languages: those whose words are favoured where the reader is in doubt. With none, all of
            `LANGUAGES` are. With None, no words are.
        pattern: a regular expression that the text matches.
        lexicon: the values that the text may have, or a file with one on each line.

    Attributes:
        constrained: whether there is a pattern or a lexicon.
        listed: whether there is a lexicon.

    Raises:
        InputError: if one of these cannot be used.
    """

    def __init__(
        self,
        charset: Charset,
        languages: Sequence[str] | None = (),
        pattern: str | None = None,
        lexicon: str | Path | Collection[str] | None = None,
    ) -> None:
        dictionary = None if languages is None else Dictionary(languages)
        self.charset = charset
        self.listed = lexicon is not None
        self.constrained = self.listed or pattern is not None
        self._search: FreeText | KnownText
        if self.constrained:
            from . import knowntext  # Most runs start sooner without it.

            self._search = knowntext.KnownText(charset, dictionary, pattern, lexicon)
        else:
            self._search = FreeText(charset, dictionary)

    def decode(self, steps: np.ndarray) -> Reading:
        """The likeliest reading of a whole strip.

        Under a constraint its text fits. If nothing comes near that, it is empty and has a
        probability of 0.
        """
        return self._search.decode(steps)

    def find(self, steps: np.ndarray) -> list[Reading]:
        """The parts of a line that fit, in order. None overlaps another or cuts through a word."""
        return self._search.find(steps)

    def alternatives(self, steps: np.ndarray, count: int) -> list[Reading]:
        """Up to `count` texts other than `decode`'s, the likeliest first. None is empty."""
        if count < 1:
            return []
        first = self.decode(steps)
        others: dict[str, Reading] = {}
        for reading in self._search.ranked(steps, count + 2):
            if reading.text not in ("", first.text):
                # A wider search may find a text that `decode` missed, but not overrule it.
                probability = min(reading.probability, first.probability, 1 - first.probability)
                others.setdefault(reading.text, reading._replace(probability=probability))
        return list(others.values())[:count]
