"""Turns a text prior into a feature map."""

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


class TPTransformer(nn.Module):
    """Four blocks of transposed convolution, batch norm and ReLU, then a placement in the image.

    Args:
        classes: of the prior.
        channels: of each block's output.
        placement: "columns" stretches the prior over the image's width, the same on every row, as
            the paper does. "curve" paints it along the text, so each character's prior lands on
            that character.
    """

    @configurable
    def __init__(self, *, classes: int, channels: Sequence[int], placement: str) -> None:
        super().__init__()
        if placement not in _STRIDES:
            raise ValueError(f"The prior's placement is one of {list(_STRIDES)}: {placement!r}")
        self.placement = placement
        self.blocks = nn.Sequential()
        for widths, stride in zip(pairwise([classes, *channels]), _STRIDES[placement], strict=True):
            rows, columns = 1 if placement == "columns" else stride[0] + 2, stride[1] + 2
            deconv = nn.ConvTranspose2d(
                *widths, (rows, columns), stride, (rows // 3, 1), bias=False
            )
            self.blocks.extend([deconv, nn.BatchNorm2d(widths[1]), nn.ReLU(inplace=True)])

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        prior = cfg.MODEL.PRIOR
        return {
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
        return self.blocks(probabilities[:, None].permute(0, 3, 1, 2))
