"""The characters that a model can read, and their class numbers."""

import string
import unicodedata
from collections.abc import Iterable
from typing import Self

import numpy as np

PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))
ALPHANUMERIC = string.digits + string.ascii_lowercase
# Latin-1, Latin Extended-A and Romanian's commas below, less those that are typed as two letters.
_LETTERS = "".join(c for c in map(chr, range(0xC0, 0x17F)) if c.isalpha() and c not in "ĲĳĸĿŀŉ")
_SIGNS = "€£¥¢°§©®™±×÷µ²³½¼¾ªº¡¿«»‘’‚“”„–—•·"  # noqa: RUF001
LATIN = PRINTABLE_ASCII + _LETTERS + "ȘșȚț" + _SIGNS
UNKNOWN = "\N{REPLACEMENT CHARACTER}"


class Charset:
    """Maps text to classes: the characters in order, then `unknown`, then the CTC `blank`.

    The default gives the paper's 97 classes, numbered as in ABCNet's `rec` field.
    """

    def __init__(self, characters: str = PRINTABLE_ASCII) -> None:
        self.characters = unicodedata.normalize("NFC", characters)
        self._classes = {character: i for i, character in enumerate(self.characters)}
        if not self.characters or len(self._classes) < len(self.characters):
            raise ValueError(f"An alphabet lists one or more characters once each: {characters!r}")
        self.unknown = len(self.characters)
        self.blank = self.unknown + 1

    def __len__(self) -> int:
        return self.blank + 1

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.characters!r})"

    def missing(self, text: str) -> set[str]:
        """The characters of `text` that would be encoded as `unknown`."""
        return set(unicodedata.normalize("NFC", text)) - self._classes.keys()

    def extended(self, text: str) -> Self:
        """These characters, followed by those of `text` that they lack."""
        added = (c for c in sorted(self.missing(text)) if c != UNKNOWN and not c.isspace())
        return type(self)(self.characters + "".join(added))

    def classes(self, text: str) -> list[int]:
        """The class of each character."""
        return [self._classes.get(c, self.unknown) for c in unicodedata.normalize("NFC", text)]

    def decode(self, classes: Iterable[int]) -> str:
        """The text of one row of classes. Blanks and padding give no character."""
        symbols = self.characters + UNKNOWN
        return "".join(symbols[i] for i in classes if 0 <= i < self.blank)

    def merging(self, characters: str = ALPHANUMERIC) -> np.ndarray:
        """A matrix that sums probabilities into fewer classes: `characters`, then a blank.

        A character that is not among them goes to its lower case, to its base letter (e for é) or
        else to the blank. By default this is the (classes, 37) matrix of the paper's prior.
        """
        columns, blank = {c: i for i, c in enumerate(characters)}, len(characters)

        def column(character: str) -> int:
            base = unicodedata.normalize("NFD", character)[0]
            forms = character, character.lower(), base, base.lower()
            return next((columns[form] for form in forms if form in columns), blank)

        return np.eye(blank + 1, dtype=np.float32)[[*map(column, self.characters), blank, blank]]
