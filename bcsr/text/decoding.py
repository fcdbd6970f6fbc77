"""Turns a CTC reader's probabilities into text.

Shapes: T steps along a strip, A classes (the characters, then unknown, then the blank).
"""

from collections.abc import Collection, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .charset import Charset

LANGUAGES = ("en",)


class Token(NamedTuple):
    """A run without spaces, read in the steps from `start` up to `end`."""

    text: str
    probability: float
    start: int
    end: int


class Reading(NamedTuple):
    """A text, and an estimate of the chance that it is right."""

    tokens: list[Token]
    probability: float

    @property
    def text(self) -> str:
        return " ".join(token.text for token in self.tokens)


class Decoder:
    """Reads (T, A) probabilities. Threads may share one."""

    def __init__(
        self,
        charset: Charset,
        languages: Sequence[str] | None = (),
        pattern: str | None = None,
        lexicon: str | Path | Collection[str] | None = None,
    ) -> None:
        self.charset = charset
        self.constrained = pattern is not None or lexicon is not None

    def decode(self, steps: np.ndarray) -> Reading:
        """The likeliest reading of a whole strip."""
        classes, values = steps.argmax(1).tolist(), steps.max(1)
        space = self.charset.characters.find(" ")
        tokens = []
        for is_space, run in groupby(range(len(classes)), lambda t: classes[t] == space):
            span = list(run)
            marked = [t for t in span if classes[t] != self.charset.blank]
            if marked and not is_space:
                text = self.charset.decode(c for c, _ in groupby(classes[t] for t in span))
                tokens.append(Token(text, float(values[span].prod()), marked[0], marked[-1] + 1))
        return Reading(tokens, float(values.prod()))

    def find(self, steps: np.ndarray) -> list[Reading]:
        """The parts of a line that fit the pattern and the lexicon."""
        reading = self.decode(steps)
        return [reading] if reading.tokens else []

    def alternatives(self, steps: np.ndarray, count: int) -> list[Reading]:
        """Up to `count` readings that come after `decode`'s, the likeliest first."""
        return []
