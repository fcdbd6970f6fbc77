"""Data for models that read crops."""

import math
from dataclasses import replace
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable

from bcsr.imaging.resizing import resize
from bcsr.structures import Alphabet
from bcsr.structures.alphabet import PADDING
from bcsr.structures.batches import CropBatch

from ..augment import recolour, reframe
from ..crops import load_crop
from ..degrade import degrade
from ..geometry import Crop
from ..joining import with_runs
from ..records import Record
from .base import CropMapper, Input


class ReadingMapper(CropMapper):
    """Augments and degrades crops for training, and leaves test crops as they are stored.

    Args:
        max_height: taller training crops are shrunk, since a batch is padded to its largest.
        augmentation: if false, training crops are only turned upright and shrunk.
    """

    @configurable
    def __init__(self, *, alphabet: Alphabet, max_height: int, augmentation: bool = True) -> None:
        self.alphabet = alphabet
        self.max_height = max_height
        self.augmentation = augmentation

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "max_height": cfg.INPUT.MAX_CROP_HEIGHT,
            "augmentation": cfg.INPUT.AUGMENT,
        }

    def select(self, records: list[Record], training: bool) -> list[Record]:
        crops = super().select(list(map(with_runs, records)) if training else records, training)
        return [crop for crop in crops if crop["annotations"][0]["text"] or not training]

    def augment(self, item: Record | Crop, rng: Random) -> Crop:
        real = not isinstance(item, Crop)
        crop = item if isinstance(item, Crop) else load_crop(item)
        if not self.augmentation:
            return crop.upright().shrunk(self.max_height)

        paired = crop.sharp is not None
        severity = rng.choice([0.3, 0.65, 1.1]) * rng.random() ** 0.7
        if crop.sharp is None:
            # Small text is poor already, and so are many real crops.
            severity *= min(max(crop.text_size[0] - 6, 1) / 14, 1)
            severity *= rng.random() < (0.55 if real else 0.88)
        elif real and rng.random() < 0.5:
            crop, severity = crop.with_image(crop.sharp), 1.3 * rng.random()
        else:
            severity = 0
        crop = crop.upright().shrunk(1.5 * self.max_height)
        if real:
            crop = reframe(replace(crop, sharp=None), rng, rng.choice([0.2, 1]))
            crop = recolour(crop, rng, may_invert=rng.random() < 0.5)
        if severity:
            crop = crop.with_image(degrade(crop.image, crop.text_size[0], severity, rng))

        height, width = crop.image.shape[:2]
        # TextZoom's protocol stretches its crops to one size.
        odds = 0.25 if paired else 0.04 * (" " not in crop.text)
        if rng.random() < odds and width < 7 * height:
            return crop.with_image(resize(crop.image, 16, 64))
        if real:
            crop = crop.with_image(resize(crop.image, height, width * math.exp(rng.gauss(0, 0.15))))
        return crop.shrunk(self.max_height)

    def cost(self, sample: Crop) -> float:
        return 1.5 + self.aspect_ratio(sample)

    def batch(self, samples: list[Crop], rng: Random) -> CropBatch:
        texts = self.alphabet.encode([crop.text for crop in samples])
        # See `RecognitionHead.loss` for what a final blank means.
        marks = [self.alphabet.blank if c.caseless or not c.text else PADDING for c in samples]
        texts = F.pad(texts, (0, 1), value=PADDING)
        texts.scatter_(1, (texts != PADDING).sum(1, keepdim=True), torch.tensor(marks)[:, None])
        return replace(self.collate(samples), texts=texts)

    def __call__(self, record: Record) -> Input:
        crop = load_crop(record)
        return {**self.collate([crop])[0], "text": crop.text}
