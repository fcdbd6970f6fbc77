"""The interface of the heads that read straightened words, and its CTC form.

Shapes: K words, T steps along each, A classes, L characters in the longest text.
"""

from abc import ABC, abstractmethod

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bcsr.structures.alphabet import PADDING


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
        """The mean loss against (K, L) padded classes."""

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


def ctc_loss(logits: Tensor, texts: Tensor) -> Tensor:
    """(K,) negative log-likelihood of each text; 0 for one too long for the T steps."""
    count, steps, classes = logits.shape
    return F.ctc_loss(
        logits.float().log_softmax(2).transpose(0, 1),
        texts[texts != PADDING],
        torch.full((count,), steps),
        (texts != PADDING).sum(1),
        blank=classes - 1,
        reduction="none",
        zero_infinity=True,
    )
