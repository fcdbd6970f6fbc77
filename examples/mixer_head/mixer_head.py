"""A recognition head that lives outside bcsr: a column embedding, then 1D convolutions."""

from typing import Any

from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.layers.blocks import standardise
from bcsr.modeling import RECOGNITION_HEAD_REGISTRY, CTCHead
from bcsr.structures import Alphabet


def add_mixer_config(cfg: CfgNode) -> None:
    cfg.MODEL.MIXER = CfgNode()
    cfg.MODEL.MIXER.CHANNELS = 128
    cfg.MODEL.MIXER.LAYERS = 3


@RECOGNITION_HEAD_REGISTRY.register()
class MixerHead(CTCHead):
    """`CTCHead` supplies the loss and the decoding."""

    @configurable
    def __init__(self, *, shape: ShapeSpec, classes: int, channels: int, layers: int) -> None:
        super().__init__()
        self.embed = nn.Conv2d(shape.channels, channels, (shape.height, 8), (1, 4), (0, 2))
        self.mix = nn.Sequential()
        for _ in range(layers):
            conv = nn.Conv1d(channels, channels, 3, padding=1)
            self.mix.extend([nn.BatchNorm1d(channels), nn.ReLU(), conv])
        self.classifier = nn.Linear(channels, classes)

    @classmethod
    def from_config(cls, cfg: CfgNode, shape: ShapeSpec) -> dict[str, Any]:
        return {
            "shape": shape,
            "classes": len(Alphabet(cfg.MODEL.ALPHABET)),
            "channels": cfg.MODEL.MIXER.CHANNELS,
            "layers": cfg.MODEL.MIXER.LAYERS,
        }

    def encode(self, strips: Tensor) -> Tensor:
        """(K, 3, height, width) -> (K, width / 4, channels)."""
        return self.mix(self.embed(standardise(strips))[:, :, 0]).transpose(1, 2)

    def classify(self, features: Tensor) -> Tensor:
        return self.classifier(features)
