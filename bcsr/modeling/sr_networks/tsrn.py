"""TSRN (Wang et al., 2020) with the text-prior-guided blocks of BCSR."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from bcsr.config.migration import split_value
from bcsr.layers import ThinPlateSpline
from bcsr.layers.blocks import conv_bn

from ..registry import SR_NETWORK_REGISTRY
from .base import SRNetwork


class RowGRU(nn.Module):
    """A 1x1 convolution, then a bidirectional GRU along each row: (N, C, H, W) in and out."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 1)
        self.gru = nn.GRU(channels, channels // 2, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        rows = self.conv(x).permute(0, 2, 3, 1)
        return self.gru(rows.flatten(0, 1))[0].reshape(rows.shape).permute(0, 3, 1, 2)


class SequentialRecurrentBlock(nn.Module):
    """Two convolutions, a GRU down the columns, the skip connection, a GRU along the rows."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.convs = nn.Sequential(
            conv_bn(channels, channels), nn.Mish(), conv_bn(channels, channels)
        )
        self.vertical = RowGRU(channels)
        self.horizontal = RowGRU(channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.horizontal(x + self.vertical(self.convs(x).mT).mT)


@SR_NETWORK_REGISTRY.register()
class TSRN(SRNetwork):
    """Eq. 1, then the TPGBs, each of which adds the prior and applies a recurrent block.

    Args:
        mask: give the stem a fourth channel that marks the pixels darker than the mean.
        align_size: if given, the LR size on which a thin-plate spline learns, in training only, to
            take up the misalignment of real pairs.
    """

    scale = 2

    @configurable
    def __init__(
        self, *, channels: int, blocks: int, mask: bool, align_size: tuple[int, int] | None
    ) -> None:
        super().__init__()
        self.mask = mask
        self.align = ThinPlateSpline(align_size) if align_size else None
        self.stem = nn.Sequential(nn.Conv2d(3 + mask, channels, 9, padding=4), nn.PReLU())
        self.blocks = nn.ModuleList(SequentialRecurrentBlock(channels) for _ in range(blocks))
        self.fuse = conv_bn(channels, channels)
        self.enlarge = nn.Sequential(
            nn.Conv2d(channels, 4 * channels, 3, padding=1),
            nn.PixelShuffle(2),
            nn.Mish(),
            nn.Conv2d(channels, 3, 9, padding=4),
        )

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        sr = cfg.MODEL.SR
        return {
            "channels": split_value(cfg, "WIDTH"),
            "blocks": sr.BLOCKS,
            "mask": sr.MASK,
            "align_size": tuple(sr.ALIGN_SIZE) or None,
        }

    def forward(self, images: Tensor, prior: Tensor | None) -> Tensor:
        if self.align and self.training:
            images = self.align(images)
        if self.mask:
            grey = images.mean(1, keepdim=True)
            images = torch.cat([images, (grey <= grey.mean((2, 3), keepdim=True)).to(images)], 1)
        x = stem = self.stem(images)
        for block in self.blocks:
            x = block(x if prior is None else x + prior)
        return self.enlarge(stem + self.fuse(x))
