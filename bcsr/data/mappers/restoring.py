"""Data for models that restore crops."""

import zlib
from dataclasses import replace
from random import Random
from statistics import median
from typing import Any

import numpy as np
from detectron2.config import CfgNode, configurable
from PIL import Image

from bcsr.structures import Alphabet
from bcsr.structures.batches import CropBatch

from ..augment import recolour, reframe
from ..crops import load_crop
from ..degrade import degrade
from ..geometry import Crop
from ..records import Record
from .base import CropMapper, Input

_SHARP_SHARE = 0.08  # Of made pairs, so that a restorer learns to leave sharp text alone.


class RestoringMapper(CropMapper):
    """Gives each crop a poor "image" and a "sharp" target. Without a real pair, it makes one.

    Args:
        size: (height, width) of LR crops in TextZoom's protocol. Targets are twice as large.
        protocol_share: the share of training batches that are stretched to `size`. The rest are
            enlarged to their targets' size, at about their own aspect ratio.
        augmentation: change the colours and framing of real crops.
    """

    @configurable
    def __init__(
        self,
        *,
        alphabet: Alphabet,
        size: tuple[int, int] = (16, 64),
        protocol_share: float = 1.0,
        augmentation: bool = True,
    ) -> None:
        self.alphabet = alphabet
        self.size = size
        self.protocol_share = protocol_share
        self.augmentation = augmentation

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "size": tuple(cfg.INPUT.LR_SIZE),
            "protocol_share": cfg.INPUT.LR_SIZE_SHARE,
            "augmentation": cfg.INPUT.AUGMENT,
        }

    def augment(self, item: Record | Crop, rng: Random) -> Crop:
        crop = (item if isinstance(item, Crop) else load_crop(item)).upright()
        if self.augmentation and not isinstance(item, Crop):
            if crop.sharp is not None and rng.random() < 0.2:
                crop = replace(crop.with_image(crop.sharp), sharp=None)
            crop = reframe(crop.shrunk(96), rng)
            if rng.random() < 0.5:  # A lens swells bright strokes, so a real pair is not inverted.
                crop = recolour(crop, rng, may_invert=crop.sharp is None)
        if crop.sharp is not None:
            return crop
        if rng.random() < _SHARP_SHARE:
            return replace(crop, sharp=crop.image)
        return _degraded(crop, rng.random() ** 0.8, rng)

    def batch(self, samples: list[Crop], rng: Random) -> CropBatch:
        if rng.random() < self.protocol_share:
            return self._stretched(samples, self.size, 2)
        height = 2 * self.size[0]
        aspect = median(crop.image.shape[1] / crop.image.shape[0] for crop in samples)
        width = 16 * min(max(round(aspect * height / 16), 2), 14)
        return self._stretched(samples, (height, width), 1)

    def __call__(self, record: Record) -> Input:
        """A crop without a real pair is degraded by a rule seeded from its own pixels."""
        crop = load_crop(record)
        if crop.sharp is None:
            rng = Random(zlib.crc32(crop.image.tobytes()))
            crop = _degraded(crop.upright(), rng.uniform(0.4, 1), rng)
        return {**self._stretched([crop], self.size, 2)[0], "text": crop.text}

    def _stretched(self, crops: list[Crop], size: tuple[int, int], scale: int) -> CropBatch:
        """A batch of images of this height and width, and of targets `scale` times as large."""
        height, width = size
        return self.collate(
            [crop.with_image(_stretch(crop.image, height, width)) for crop in crops],
            [_stretch(crop.sharp, scale * height, scale * width) for crop in crops],
        )


def _degraded(crop: Crop, severity: float, rng: Random) -> Crop:
    crop = crop.shrunk(64)
    poor = degrade(crop.image, crop.text_size[0], severity, rng)
    return replace(crop.with_image(poor), sharp=crop.image)


def _stretch(image: np.ndarray | None, height: int, width: int) -> np.ndarray:
    """Pillow's bicubic, which the protocol prescribes."""
    assert image is not None
    return np.array(Image.fromarray(image).resize((width, height), Image.Resampling.BICUBIC))
