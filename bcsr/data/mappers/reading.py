"""Data for models that read crops."""

import math
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable

from bcsr.imaging.resizing import resize
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.alphabet import PADDING
from bcsr.structures.batches import CropBatch, without_padding

from ..augment import recolour, reframe
from ..camera import photographed, recoloured, reshaped
from ..crops import load_crop
from ..degrade import degrade
from ..geometry import Crop
from ..joining import with_runs
from ..records import Record
from .base import CropMapper, Input

_SKEW = 0.7  # The power of the uniform number that gives a severity.
_LATER_SHARE = 0.8
_REPLAYED_HEIGHT = 28  # Of text, in pixels.
_WIDTH_STEP = 32  # cuFFT plans anew for each shape.


class ReadingMapper(CropMapper):
    """Augments and degrades crops for training, and leaves test crops as they are stored.

    Args:
        max_height: taller training crops are shrunk, since a batch is padded to its largest.
        augmentation: if false, training crops are only turned upright and shrunk.
        severities: each crop is degraded up to one of these.
        replayed: batches are used several times, so most crops are left for `vary` to degrade.
    """

    @configurable
    def __init__(
        self,
        *,
        alphabet: Alphabet,
        max_height: int,
        augmentation: bool = True,
        severities: Sequence[float] = (0.3, 0.65, 1.1),
        replayed: bool = False,
    ) -> None:
        self.severities = severities
        self.replayed = replayed
        self.alphabet = alphabet
        self.max_height = max_height
        self.augmentation = augmentation

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "max_height": cfg.INPUT.MAX_CROP_HEIGHT,
            "augmentation": cfg.INPUT.AUGMENT,
            "severities": cfg.INPUT.SEVERITIES,
            "replayed": cfg.DATALOADER.BATCH_USES > 1,
        }

    def select(self, records: list[Record], training: bool) -> list[Record]:
        crops = super().select(list(map(with_runs, records)) if training else records, training)
        return [crop for crop in crops if crop["annotations"][0]["text"] or not training]

    def augment(self, item: Record | Crop, rng: Random) -> Crop:
        real = not isinstance(item, Crop)
        crop = item if isinstance(item, Crop) else load_crop(item)
        if not self.augmentation:
            return crop.upright().shrunk(self.max_height)

        paired, later = crop.sharp is not None, self.replayed and rng.random() < _LATER_SHARE
        limit = rng.choice(self.severities)
        if crop.sharp is None:
            # Small text is poor already, and so are many real crops.
            limit *= min(max(crop.text_size[0] - 6, 1) / 14, 1)
            limit *= rng.random() < (0.6 if real else 0.88)
        elif rng.random() < 0.5 if real else later:
            crop, limit = crop.with_image(crop.sharp), 1.15 if real else 1.5
        else:
            limit = 0
        crop = crop.upright().shrunk(1.5 * self.max_height)
        if real:
            crop = reframe(replace(crop, sharp=None), rng, rng.choice([0.2, 1]))
            crop = recolour(crop, rng, may_invert=rng.random() < 0.5)
        if limit and later:
            crop = replace(crop, bearable=limit)
        elif limit:
            severity = limit * rng.random() ** _SKEW
            crop = crop.with_image(degrade(crop.image, crop.text_size[0], severity, rng))

        height, width = crop.image.shape[:2]
        # TextZoom's protocol stretches its crops to one size.
        odds = 0.25 if paired else 0.04 * (" " not in crop.text)
        if rng.random() < odds and width < 7 * height:
            height = 32 if crop.bearable else 16
            return crop.with_image(resize(crop.image, height, 4 * height))
        if real:
            crop = crop.with_image(resize(crop.image, height, width * math.exp(rng.gauss(0, 0.15))))
        if self.replayed:  # The device's work grows with the pixels, and a strip needs no more.
            crop = crop.shrunk(height * _REPLAYED_HEIGHT / crop.text_size[0])
        return crop.shrunk(self.max_height)

    def cost(self, sample: Crop) -> float:
        return 1.5 + self.aspect_ratio(sample)

    def batch(self, samples: list[Crop], rng: Random) -> CropBatch:
        texts = self.alphabet.encode([crop.text for crop in samples])
        # See `RecognitionHead.loss` for what a final blank means.
        marks = [self.alphabet.blank if c.caseless or not c.text else PADDING for c in samples]
        texts = F.pad(texts, (0, 1), value=PADDING)
        texts.scatter_(1, (texts != PADDING).sum(1, keepdim=True), torch.tensor(marks)[:, None])
        bearable = torch.tensor([float(crop.bearable) for crop in samples])
        return replace(self.collate(samples), texts=texts, bearable=bearable)

    def vary(self, batch: CropBatch) -> CropBatch:
        if not self.augmentation or batch.bearable is None:
            return batch
        heights = Beziers(batch.points).sizes()[0]
        images = F.pad(batch.images, (0, 0, 0, -batch.images.shape[2] % _WIDTH_STEP))
        images = reshaped(images.movedim(3, 1).contiguous().float(), batch.sizes, heights)
        severities = batch.bearable * torch.rand_like(heights) ** _SKEW
        images = photographed(recoloured(images, invert=0.15), heights, severities)
        images = images.round_().byte().movedim(1, 3)
        return replace(batch, images=without_padding(images, batch.sizes))

    def __call__(self, record: Record) -> Input:
        crop = load_crop(record)
        return {**self.collate([crop])[0], "text": crop.text}
