"""Text as padded tensors of classes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from bcsr.text.charset import Charset

PADDING = -1


class Alphabet(Charset):
    """A `Charset` that also makes the tensors that models train on."""

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Classes of K texts, (K, longest), filled up with `PADDING`."""
        rows = list(map(self.classes, texts))
        longest = max(map(len, rows), default=0)
        padded = [row + [PADDING] * (longest - len(row)) for row in rows]
        return torch.tensor(padded, dtype=torch.int64).view(len(rows), longest)
