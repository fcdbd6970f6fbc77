"""Text as padded tensors of classes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bcsr.text.charset import ALPHANUMERIC, Charset

PADDING = -1


def fold(text: str) -> str:
    """Lower-case and keep 0-9a-z: the form in which the benchmarks compare words."""
    return "".join(character for character in text.lower() if character in ALPHANUMERIC)


class Alphabet(Charset):
    """A `Charset` that also makes the tensors that models train on."""

    def fold(self, text: str) -> str:
        """As `fold`, but keeping this alphabet's other letters and digits too."""
        return "".join(
            c.lower() for c in text if c.isalnum() and (c.isascii() or c in self._classes)
        )

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Classes of K texts, (K, longest), filled up with `PADDING`."""
        rows = list(map(self.classes, texts))
        longest = max(map(len, rows), default=0)
        padded = [row + [PADDING] * (longest - len(row)) for row in rows]
        return torch.tensor(padded, dtype=torch.int64).view(len(rows), longest)
