"""A small reader for pooled pixels."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.layers.blocks import ResidualBlock, SequenceBlock, conv_bn_relu, standardise
from bcsr.structures import Alphabet

from ..growth import AccentedLinear
from ..registry import RECOGNITION_HEAD_REGISTRY
from .base import CaseMerger, CTCHead, ctc_loss


@RECOGNITION_HEAD_REGISTRY.register()
class ConvAttentionHead(CTCHead):
    """Three convolution stages, then attention over one step for every four columns.

    Args:
        shape: the channels and height of a strip. The height is a multiple of 8.
        channels: of the three stages, then of the sequence.
        depths: residual blocks in the second and third stage, then blocks on the sequence.
        guess_after: after this many blocks on the sequence, each step is classified and told its
            guess, so that later blocks can make neighbouring steps agree on one word
            (self-conditioned CTC; Nozaki and Komatsu, 2021).
        alphabet: in training, for labels of unknown case and for `share_accents`.
        share_accents: train the classifier as an `AccentedLinear`.
    """

    @configurable
    def __init__(
        self,
        *,
        shape: ShapeSpec,
        classes: int,
        channels: Sequence[int],
        depths: Sequence[int],
        guess_after: Sequence[int] = (),
        alphabet: Alphabet | None = None,
        share_accents: bool = False,
    ) -> None:
        super().__init__()
        first, second, third, sequence = channels
        self.stages = nn.Sequential(
            conv_bn_relu(shape.channels, first, stride=2, size=4),
            conv_bn_relu(first, second, stride=2),
            *(ResidualBlock(second) for _ in range(depths[0])),
            conv_bn_relu(second, third, stride=(2, 1)),
            *(ResidualBlock(third) for _ in range(depths[1])),
        )
        self.sequence = nn.Sequential(
            nn.Linear(third * shape.height // 8, sequence),
            *(SequenceBlock(sequence) for _ in range(depths[2])),
            nn.LayerNorm(sequence),
        )
        self.classifier = (
            AccentedLinear(sequence, alphabet)
            if alphabet and share_accents
            else nn.Linear(sequence, classes)
        )
        self.merge_cases = CaseMerger(alphabet) if alphabet else None
        self.guess_after = guess_after
        if guess_after:
            self.embedding = nn.Parameter(0.1 * torch.randn(classes, sequence))

    @classmethod
    def from_config(cls, cfg: CfgNode, shape: ShapeSpec) -> dict[str, Any]:
        head = cfg.MODEL.RECOGNITION_HEAD
        return {
            "shape": shape,
            "classes": len(Alphabet(cfg.MODEL.ALPHABET)),
            "channels": head.CHANNELS,
            "depths": head.DEPTHS,
            "guess_after": head.GUESS_AFTER,
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "share_accents": cfg.INPUT.SHARE_ACCENTS,
        }

    def encode(self, strips: Tensor) -> Tensor:
        """(K, C, height, width) -> (K, channels, height / 8, width / 4)."""
        return self.stages(standardise(strips))

    def classify(self, features: Tensor) -> Tensor:
        return self._guesses(features)[-1]

    def loss(self, features: Tensor, texts: Tensor) -> Tensor:
        guesses = self._guesses(features)
        logits, targets = torch.cat(guesses), texts.repeat(len(guesses), 1)
        if self.merge_cases:
            logits = self.merge_cases(logits, targets)
        losses = ctc_loss(logits, targets)
        return (losses.mean() + losses[-len(texts) :].mean()) / 2

    def _guesses(self, features: Tensor) -> list[Tensor]:
        """(K, T, A) logits after each of `guess_after`, and at the end."""
        project, *blocks, norm = self.sequence
        x, guesses = project(features.permute(0, 3, 2, 1).flatten(2)), []
        fading = cast(SequenceBlock, blocks[0]).fading(x) if blocks else None
        for depth, block in enumerate(blocks, 1):
            x = block(x, fading)
            if depth in self.guess_after:
                guesses.append(self.classifier(norm(x)))
                x = x + guesses[-1].softmax(2) @ self.embedding
        return [*guesses, self.classifier(norm(x))]
