"""The interface of the heads that read straightened words, and its CTC form.

Shapes: K words, T steps along each, A classes, L characters in the longest text.
"""

import math
from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bcsr.structures.alphabet import PADDING, Alphabet


class RecognitionHead(nn.Module, ABC):
    """Reads (K, C, height, width) strips in two steps: `encode`, then one of the others."""

    @abstractmethod
    def encode(self, strips: Tensor) -> Tensor:
        """Features of the strips, in a shape of the head's choice."""

    @abstractmethod
    def classify(self, features: Tensor) -> Tensor:
        """(K, T, A) logits."""

    @abstractmethod
    def loss(self, features: Tensor, texts: Tensor) -> Tensor:
        """The mean loss against (K, L) padded classes.

        A text that ends with the blank class may be printed in either case. The blank alone says
        that the strip holds no text.
        """

    @abstractmethod
    def read(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        """(K, L) padded classes, and the (K,) probability of each whole text."""

    def forward(self, strips: Tensor) -> Tensor:
        return self.classify(self.encode(strips))


class CTCHead(RecognitionHead):
    """A head that classifies each step along the strip, with the blank as its last class.

    A spotter without a dictionary calls its `decode`: override that for another way of reading.
    """

    def loss(self, features: Tensor, texts: Tensor) -> Tensor:
        return ctc_loss(self.classify(features), texts).mean()

    def read(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        return self.decode(self(strips))

    def decode(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """As `read`, from (K, T, A) logits."""
        best = logits.argmax(2)
        keep = (best != logits.shape[2] - 1) & (best != F.pad(best, (1, -1), value=PADDING))
        order = (~keep).to(torch.uint8).argsort(dim=1, stable=True)
        texts = best.masked_fill(~keep, PADDING).gather(1, order)[:, : int(keep.sum(1).max())]
        return texts, (-ctc_loss(logits, texts)).exp().clamp(max=1)


class CaseMerger(nn.Module):
    """Gives capitals the probability of their small letters too, for texts of unknown case."""

    partners: Tensor
    offsets: Tensor

    def __init__(self, alphabet: Alphabet) -> None:
        super().__init__()
        # A class that is its own partner is counted twice.
        partners, offsets = torch.arange(len(alphabet)), torch.full((len(alphabet),), -math.log(2))
        for small, character in enumerate(alphabet.characters):
            capital = alphabet.characters.find(character.upper())
            if capital not in (-1, small) and alphabet.characters[capital].lower() == character:
                partners[capital], offsets[capital], offsets[small] = small, 0, -1e4
        self.register_buffer("partners", partners, persistent=False)
        self.register_buffer("offsets", offsets, persistent=False)

    def forward(self, logits: Tensor, texts: Tensor) -> Tensor:
        """(K, T, A) logits, merged for those of the (K, L) texts that end with the blank."""
        rows = (texts == logits.shape[2] - 1).any(1).nonzero()[:, 0]
        loose = logits[rows].float()
        merged = torch.logaddexp(loose, loose.index_select(2, self.partners)) + self.offsets
        return logits.float().index_copy(0, rows, merged)


def ctc_loss(logits: Tensor, texts: Tensor) -> Tensor:
    """(K,) negative log-likelihood of each text; 0 for one too long for the T steps."""
    count, steps, classes = logits.shape
    characters = (texts != PADDING) & (texts != classes - 1)
    return F.ctc_loss(
        logits.float().log_softmax(2).transpose(0, 1),
        texts[characters],
        torch.full((count,), steps),
        characters.sum(1),
        blank=classes - 1,
        reduction="none",
        zero_infinity=True,
    )
