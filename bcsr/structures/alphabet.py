"""The characters that a model can read, and their class numbers."""

import string
import unicodedata
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))
ALPHANUMERIC = string.digits + string.ascii_lowercase
UNKNOWN = "\N{REPLACEMENT CHARACTER}"
PADDING = -1


def fold(text: str) -> str:
    """Lower-case and keep 0-9a-z: the form in which the benchmarks compare words."""
    return "".join(character for character in text.lower() if character in ALPHANUMERIC)


class Alphabet:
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
        return f"Alphabet({self.characters!r})"

    def missing(self, text: str) -> set[str]:
        """The characters of `text` that would be encoded as `unknown`."""
        return set(unicodedata.normalize("NFC", text)) - self._classes.keys()

    def extended(self, text: str) -> "Alphabet":
        """This alphabet, followed by the characters of `text` that it lacks."""
        added = (c for c in sorted(self.missing(text)) if c != UNKNOWN and not c.isspace())
        return Alphabet(self.characters + "".join(added))

    def fold(self, text: str) -> str:
        """As `fold`, but keeping this alphabet's other letters and digits too."""
        return "".join(
            c.lower() for c in text if c.isalnum() and (c.isascii() or c in self._classes)
        )

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Classes of K texts, (K, longest), filled up with `PADDING`."""
        rows = [
            [self._classes.get(c, self.unknown) for c in unicodedata.normalize("NFC", text)]
            for text in texts
        ]
        longest = max(map(len, rows), default=0)
        padded = [row + [PADDING] * (longest - len(row)) for row in rows]
        return torch.tensor(padded, dtype=torch.int64).view(len(rows), longest)

    def decode(self, classes: Iterable[int]) -> str:
        """The text of one row of classes. Blanks and padding give no character."""
        symbols = self.characters + UNKNOWN
        return "".join(symbols[i] for i in classes if 0 <= i < self.blank)

    def folding(self, characters: str = ALPHANUMERIC) -> Tensor:
        """A matrix that sums probabilities into fewer classes: `characters`, then a blank.

        A character that is not among them goes to its lower case or else to the blank. By default
        this is the (classes, 37) matrix of the paper's prior.
        """
        columns, blank = {c: i for i, c in enumerate(characters)}, len(characters)
        targets = [columns.get(c, columns.get(c.lower(), blank)) for c in self.characters]
        return torch.eye(blank + 1)[[*targets, blank, blank]]
