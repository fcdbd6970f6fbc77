"""What decoding gives."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_SEPARATORS = re.compile(r"[^\w.,]|_|(?<!\d)[.,]|[.,](?!\d)")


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


def essence(text: str) -> str:
    """A text without its case and its separators. A dot or a comma within a number stays."""
    return _SEPARATORS.sub("", text).casefold()


def reading_of(text: str, probability: float, spans: Sequence[tuple[int, int]]) -> Reading:
    """A text that is right or wrong as a whole, from the steps of each of its characters."""
    runs = re.finditer("[^ ]+", text)
    tokens = [Token(r[0], probability, spans[r.start()][0], spans[r.end() - 1][1]) for r in runs]
    return Reading(tokens, probability)
