"""HRNet (Sun et al., 2019): parallel branches at strides 4 to 32 that keep exchanging features."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from torch import Tensor, nn
from torchvision.models.resnet import Bottleneck

from bcsr.layers.blocks import ResidualBlock, conv_bn, conv_bn_relu


class ExchangeUnit(nn.Module):
    """Residual blocks on each branch, then the sum of all branches at every resolution."""

    def __init__(self, channels: Sequence[int], blocks: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(ResidualBlock(count) for _ in range(blocks))) for count in channels
        )
        levels = range(len(channels))
        self.paths = nn.ModuleList(_path(channels, i, j) for j in levels for i in levels)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        maps = [branch(x) for branch, x in zip(self.branches, maps, strict=True)]
        paths, outputs = iter(self.paths), []
        for target in maps:
            parts = [next(paths)(x) for x in maps]
            size = target.shape[2:]
            parts = [x if x.shape[2:] == size else F.interpolate(x, size) for x in parts]
            outputs.append(F.relu(sum(parts[1:], parts[0])))
        return outputs


def _path(channels: Sequence[int], source: int, target: int) -> nn.Module:
    if source == target:
        return nn.Identity()
    if source > target:
        return conv_bn(channels[source], channels[target], size=1)
    steps = [
        conv_bn_relu(channels[source], channels[source], 2) for _ in range(target - source - 1)
    ]
    return nn.Sequential(*steps, conv_bn(channels[source], channels[target], 2))


@BACKBONE_REGISTRY.register()
class HRNet(Backbone):
    """Gives "hr2" to "hr5". A 32 x 100 image becomes 8 x 25, 4 x 13, 2 x 7 and 1 x 4.

    Args:
        width: channels of the finest branch. Each coarser one has twice as many.
        units: exchange units in the stages with two, three and four branches.
        blocks: residual blocks in the first stage, and on each branch of a unit.
        max_width: if not 0, no branch has more channels.
    """

    @configurable
    def __init__(
        self, *, width: int, units: Sequence[int], blocks: int, max_width: int = 0
    ) -> None:
        super().__init__()
        channels = [min(width * 2**level, max_width or 8 * width) for level in range(4)]
        stem, wide = 2 * width, 2 * width * Bottleneck.expansion
        self.stem = nn.Sequential(
            conv_bn_relu(3, stem, 2),
            conv_bn_relu(stem, stem, 2),
            Bottleneck(stem, stem, downsample=conv_bn(stem, wide, size=1)),
            *(Bottleneck(wide, stem) for _ in range(blocks - 1)),
        )
        self.first = conv_bn_relu(wide, channels[0])
        sources = [wide, *channels[1:3]]
        self.splits = nn.ModuleList(map(conv_bn_relu, sources, channels[1:], [2] * 3))
        self.stages = nn.ModuleList(
            nn.Sequential(*(ExchangeUnit(channels[:branches], blocks) for _ in range(count)))
            for branches, count in enumerate(units, 2)
        )
        self._out_features = [f"hr{level}" for level in range(2, 6)]
        self._out_feature_channels = dict(zip(self._out_features, channels, strict=True))
        self._out_feature_strides = dict(zip(self._out_features, (4, 8, 16, 32), strict=True))

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: ShapeSpec) -> dict[str, Any]:
        hrnet = cfg.MODEL.HRNET
        return {
            "width": hrnet.WIDTH,
            "units": hrnet.UNITS,
            "blocks": hrnet.BLOCKS,
            "max_width": hrnet.MAX_WIDTH,
        }

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        coarsest = self.stem(images)
        maps = [self.first(coarsest)]
        for split, stage in zip(self.splits, self.stages, strict=True):
            maps = stage([*maps, split(coarsest)])
            coarsest = maps[-1]
        return dict(zip(self._out_features, maps, strict=True))
