"""Rectifiers: bring a crop to the one size that a `TextRecognizer` reads."""

from typing import Any

from detectron2.config import CfgNode, configurable
from torch import Tensor, nn

from bcsr.layers import ThinPlateSpline

from .registry import RECTIFIER_REGISTRY


class Rectifier(nn.Module):
    """Maps (N, 3, *input_size) images from 0 to 1 to (N, 3, *output_size)."""

    input_size: tuple[int, int]
    output_size: tuple[int, int]


@RECTIFIER_REGISTRY.register()
class Stretch(Rectifier):
    """Only resizes."""

    @configurable
    def __init__(self, *, size: tuple[int, int]) -> None:
        super().__init__()
        self.input_size = self.output_size = size

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {"size": tuple(cfg.MODEL.RECTIFIER.OUTPUT_SIZE)}

    def forward(self, images: Tensor) -> Tensor:
        return images


@RECTIFIER_REGISTRY.register()
class TPS(Rectifier):
    """Straightens with a learnt `ThinPlateSpline`."""

    @configurable
    def __init__(self, *, input_size: tuple[int, int], spline: ThinPlateSpline) -> None:
        super().__init__()
        self.input_size, self.output_size = input_size, spline.output_size
        self.spline = spline

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options = cfg.MODEL.RECTIFIER
        spline = ThinPlateSpline(tuple(options.OUTPUT_SIZE), options.POINTS, options.CHANNELS)
        return {"input_size": tuple(options.INPUT_SIZE), "spline": spline}

    def forward(self, images: Tensor) -> Tensor:
        return self.spline(images)
