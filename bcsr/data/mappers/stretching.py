"""Data for models that stretch each crop to one size."""

from random import Random
from typing import Any

from detectron2.config import CfgNode, configurable

from bcsr.structures.batches import CropBatch

from ..geometry import Crop
from .reading import ReadingMapper


class StretchedReadingMapper(ReadingMapper):
    """Shrinks training crops that are wider than `max_width`, so that little of a batch is padding.

    Their batches then need no sorting, and have one size.
    """

    @configurable
    def __init__(self, *, max_width: float, **options: Any) -> None:
        super().__init__(**options)
        self.max_width = max_width

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        rectifier = cfg.MODEL.RECTIFIER
        width = max(rectifier.INPUT_SIZE[1], rectifier.OUTPUT_SIZE[1])
        return super().from_config(cfg) | {"max_width": 1.25 * width}

    def batch(self, samples: list[Crop], rng: Random) -> CropBatch:
        heights = (self.max_width * crop.image.shape[0] / crop.image.shape[1] for crop in samples)
        return super().batch(list(map(Crop.shrunk, samples, heights)), rng)
