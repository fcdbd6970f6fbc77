"""The light recognition head of BCSR (section 3.2.3)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.config.migration import split_value
from bcsr.layers.blocks import conv_bn_relu
from bcsr.structures import Alphabet

from ..registry import RECOGNITION_HEAD_REGISTRY
from .base import CTCHead


@RECOGNITION_HEAD_REGISTRY.register()
class CRNNHead(CTCHead):
    """Convolutions, a bidirectional LSTM and a linear layer.

    Args:
        shape: the channels and height of a strip. Early convolutions shrink a strip of pixels to
            8 rows; the last two halve the rows again.
        channels: of each convolution; the paper has six. The LSTM is as wide as the last.
    """

    @configurable
    def __init__(self, *, shape: ShapeSpec, classes: int, channels: Sequence[int]) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for index, (inputs, outputs) in enumerate(pairwise([shape.channels, *channels])):
            if shape.height >> index > 8:
                stride = 2, 2
            else:
                stride = (2, 1) if index >= len(channels) - 2 else (1, 1)
            self.convs.append(conv_bn_relu(inputs, outputs, stride))
        self.lstm = nn.LSTM(channels[-1], channels[-1], batch_first=True, bidirectional=True)
        self.classifier = nn.Linear(2 * channels[-1], classes)

    @classmethod
    def from_config(cls, cfg: CfgNode, shape: ShapeSpec) -> dict[str, Any]:
        classes = len(Alphabet(cfg.MODEL.ALPHABET))
        return {"shape": shape, "classes": classes, "channels": split_value(cfg, "CONV_CHANNELS")}

    def encode(self, strips: Tensor) -> Tensor:
        """(K, C, height, width) -> (K, T, channels)."""
        return self.convs(strips).mean(2).transpose(1, 2)

    def classify(self, features: Tensor) -> Tensor:
        return self.classifier(self.lstm(features)[0])
