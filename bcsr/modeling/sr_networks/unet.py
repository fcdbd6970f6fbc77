"""A small U-Net that removes blur from enlarged text."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from bcsr.errors import InputError
from bcsr.layers.blocks import ResidualBlock, conv_bn_relu, moments

from ..registry import SR_NETWORK_REGISTRY
from .base import SRNetwork


@SR_NETWORK_REGISTRY.register()
class TextUNet(SRNetwork):
    """Predicts a correction to its input, in units of the input's contrast.

    Args:
        channels: at strides of 1, 2, 4 and more cells. The prior is added at the first.
        cell: in pixels. A larger one draws finer detail for about the same work.
    """

    scale = 1

    @configurable
    def __init__(self, *, channels: Sequence[int], cell: int = 2) -> None:
        super().__init__()
        self.cell = cell
        self.stem = conv_bn_relu(3, channels[0], stride=cell, size=2 * cell + 2)
        self.down, self.up, self.merge = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for fine, coarse in pairwise(channels):
            self.down.append(nn.Sequential(conv_bn_relu(fine, coarse, 2), ResidualBlock(coarse)))
            self.up.insert(0, nn.ConvTranspose2d(coarse, fine, 2, stride=2))
            self.merge.insert(0, ResidualBlock(fine))
        correction = nn.Conv2d(channels[0], 3 * cell**2, 3, padding=1, bias=False)
        nn.init.zeros_(correction.weight)
        self.correction = nn.Sequential(correction, nn.PixelShuffle(cell))

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        if not cfg.MODEL.SR.CHANNELS:
            raise InputError("TextUNet needs MODEL.SR.CHANNELS, such as [32, 64, 96, 96]")
        return {"channels": cfg.MODEL.SR.CHANNELS, "cell": cfg.MODEL.SR.CELL}

    def forward(self, images: Tensor, prior: Tensor | None) -> Tensor:
        mean, contrast = moments(images)
        x = self.stem((images - mean) / contrast)
        x = x if prior is None else x + prior
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(up(x) + skips.pop())
        return images + 0.25 * contrast * self.correction(x)
