"""The blocks between the HRNet recogniser's encoder and its two decoders."""

import math
from collections.abc import Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import SqueezeExcitation

from .blocks import conv_bn_relu


class SupervisedAttention(nn.Module):
    """SAM (Fig. 3): gates a feature map by a mask drawn from the map and the input image.

    It starts by changing nothing, so it can be added to a trained model.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.transform = nn.Conv2d(channels, channels, 1)
        for param in self.transform.parameters():
            nn.init.zeros_(param)
        self.to_image = nn.Conv2d(channels, 3, 1)
        self.to_mask = nn.Conv2d(3, channels, 1)

    def forward(self, features: Tensor, images: Tensor) -> Tensor:
        """(N, C, h, w) features and their (N, 3, H, W) images -> (N, C, h, w)."""
        estimate = self.to_image(features) + F.adaptive_avg_pool2d(images, features.shape[2:])  # type: ignore[arg-type]
        return features + self.transform(features) * self.to_mask(estimate).sigmoid()


class MultiScaleFusion(nn.Module):
    """Fig. 4: brings every map to the finest one's size, joins them and weighs their channels.

    Args:
        channels: of each map. Each has half the resolution of the one before.
        method: "transposed" for an independent transposed convolution on each, or "bilinear".
    """

    def __init__(self, channels: Sequence[int], outputs: int, method: str) -> None:
        super().__init__()
        _check(method)
        self.enlarge = nn.ModuleList(
            _transposed(count, count, 2**level)
            if method == "transposed"
            else nn.Upsample(scale_factor=2**level, mode="bilinear")
            for level, count in enumerate(channels[1:], 1)
        )
        self.weigh = SqueezeExcitation(sum(channels), max(sum(channels) // 16, 4))
        self.reduce = conv_bn_relu(sum(channels), outputs)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """The finest map is (N, C, h, w); the result is (N, outputs, h, w)."""
        finest, *coarser = maps
        height, width = finest.shape[2:]
        pairs = zip(self.enlarge, coarser, strict=True)
        enlarged = [layer(x)[:, :, :height, :width] for layer, x in pairs]
        return self.reduce(self.weigh(torch.cat([finest, *enlarged], dim=1)))


def sr_branch(channels: int, method: str) -> nn.Module:
    """Maps (N, channels, h, w) to an (N, 3, 4h, 4w) image, by "transposed" or "bilinear" means."""
    _check(method)
    if method == "bilinear":
        last = conv_bn_relu(channels, 3)
        branch = nn.Sequential(last, nn.Upsample(scale_factor=4, mode="bilinear"))
    else:
        middle = max(channels // 2, 4)
        first, last = _transposed(channels, middle, 2), _transposed(middle, 3, 2)
        branch = nn.Sequential(first, last)
    # The last batch norm starts near an image's mean and spread, and not at 0 and 1.
    norm = cast(nn.BatchNorm2d, last[1])
    nn.init.constant_(norm.weight, 0.15)
    nn.init.constant_(norm.bias, 0.5)
    return branch


def _transposed(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """Enlarges exactly `stride` times. The kernel is 3x3 unless that would leave gaps."""
    size, extra = (3, 1) if stride == 2 else (stride, 0)
    groups = math.gcd(inputs, max(stride // 4, 1))  # Keeps the 8x8 kernel to the paper's size.
    conv = nn.ConvTranspose2d(inputs, outputs, size, stride, extra, extra, groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _check(method: str) -> None:
    if method not in ("transposed", "bilinear"):
        raise ValueError(f"Maps are enlarged by 'transposed' or 'bilinear' layers: {method!r}")
