"""Turns a text prior into a feature map."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from bcsr.layers import bezier_paint
from bcsr.structures import Beziers

# The strides of the four blocks, across and along the text.
_STRIDES = {
    "columns": [(1, 2), (1, 2), (1, 2), (1, 1)],
    "curve": [(2, 1), (2, 2), (2, 1), (1, 1)],
}


class CharacterEmbedding(nn.Module):
    """Turns (N, T, P) probabilities of `characters` and a blank into (N, T, width) features.

    A letter with an accent adds its own row to its base letter's, and so learns only the accent.
    """

    bases: Tensor

    def __init__(self, characters: str, width: int) -> None:
        super().__init__()
        found = [characters.find(unicodedata.normalize("NFD", c)[0]) for c in characters] + [-1]
        bases = torch.tensor([own if base < 0 else base for own, base in enumerate(found)])
        self.register_buffer("bases", bases, persistent=False)
        self.weight = nn.Parameter(0.1 * torch.randn(len(bases), width))

    def forward(self, probabilities: Tensor) -> Tensor:
        return probabilities @ (self.weight + self.weight.index_select(0, self.bases))


class TPTransformer(nn.Module):
    """Four blocks of transposed convolution, batch norm and ReLU, then a placement in the image.

    Args:
        classes: of the prior.
        channels: of each block's output.
        placement: "columns" stretches the prior over the image's width, the same on every row, as
            the paper does. "curve" paints it along the text, so each character's prior lands on
            that character.
        embedding: goes before the blocks, which keeps them small for a large alphabet.
    """

    @configurable
    def __init__(
        self,
        *,
        classes: int,
        channels: Sequence[int],
        placement: str,
        embedding: CharacterEmbedding | None = None,
    ) -> None:
        super().__init__()
        if placement not in _STRIDES:
            raise ValueError(f"The prior's placement is one of {list(_STRIDES)}: {placement!r}")
        self.placement = placement
        self.embedding, self.blocks = embedding, nn.Sequential()
        classes = embedding.weight.shape[1] if embedding else classes
        for widths, stride in zip(pairwise([classes, *channels]), _STRIDES[placement], strict=True):
            rows, columns = 1 if placement == "columns" else stride[0] + 2, stride[1] + 2
            deconv = nn.ConvTranspose2d(
                *widths, (rows, columns), stride, (rows // 3, 1), bias=False
            )
            self.blocks.extend([deconv, nn.BatchNorm2d(widths[1]), nn.ReLU(inplace=True)])

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        prior = cfg.MODEL.PRIOR
        embedding = prior.EMBEDDING and CharacterEmbedding(prior.CHARACTERS, prior.EMBEDDING)
        return {
            "embedding": embedding or None,
            "classes": len(prior.CHARACTERS) + 1,
            "channels": prior.CHANNELS,
            "placement": prior.PLACEMENT,
        }

    def forward(
        self, probabilities: Tensor, beziers: Beziers | None, size: tuple[int, int]
    ) -> Tensor:
        """(N, T, classes) along N curves, in the output's pixels -> (N, C, *size), the f_TM."""
        strips = self._strips(probabilities)
        if self.placement == "columns":
            return F.interpolate(strips, (1, size[1]), mode="bilinear").expand(-1, -1, size[0], -1)
        assert beziers is not None
        count = strips.shape[0]
        rois = beziers.rois(torch.arange(count, device=strips.device))
        return bezier_paint(strips, rois, (count, *size))

    def at(self, probabilities: Tensor, places: Tensor) -> Tensor:
        """The "curve" placement, told where each cell lies along and across its text: (N, h, w, 2).

        Within the text, both run from 0 to 1. This form needs no operator of our own.
        """
        strips = self._strips(probabilities)
        grid = 2 * places - 1
        inside = (grid.abs().amax(3) <= 1)[:, None]
        return inside * F.grid_sample(strips, grid, padding_mode="border", align_corners=False)

    def _strips(self, probabilities: Tensor) -> Tensor:
        steps = self.embedding(probabilities) if self.embedding else probabilities
        return self.blocks(steps[:, None].permute(0, 3, 1, 2))
