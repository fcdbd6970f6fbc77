"""Data for restorers, cut as the pipeline cuts it and degraded on the device."""

import math
from dataclasses import replace
from random import Random
from statistics import median
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from torch import Tensor

from bcsr.curves.bands import Band
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.imaging.resizing import resize
from bcsr.layers.blocks import moments
from bcsr.networks.canvas import CELLS, MARGIN
from bcsr.structures import Beziers
from bcsr.structures.batches import CropBatch

from ..augment import recolour, reframe
from ..camera import photographed, recoloured
from ..crops import load_crop
from ..geometry import Crop
from ..joining import with_runs
from ..records import Record
from .restoring import RestoringMapper

_ASPECTS = 1.5, 2, 3, 4, 5, 6, 8, 10, 13, 16  # Few, since cuDNN plans anew for each shape.
_STRETCH = 1.3  # The most by which a sample is widened or narrowed to suit its batch.
_LEAST_HEIGHT = 24  # In pixels. Smaller text is blurred once it is enlarged, and so is no target.
_WHOLE_SHARE = 0.3  # Of crops that their text nearly fills. The rest are straightened.
_HARSHEST = 1.5
_MILD_SHARE, _SHARP_SHARE, _DARK_SHARE, _PLAIN_SHARE = 0.18, 0.06, 0.08, 0.45


class CanvasMapper(RestoringMapper):
    """Trains on straightened lines, whose curves it gives, and on whole crops, which have none.

    Args:
        height: of a canvas, in pixels.
        replayed: batches are used several times, and so the loader has `vary` degrade them.
    """

    @configurable
    def __init__(self, *, height: int, replayed: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.height, self.replayed = height, replayed

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        own = {"height": CELLS * cfg.MODEL.SR.CELL, "replayed": cfg.DATALOADER.BATCH_USES > 1}
        return super().from_config(cfg) | own

    def select(self, records: list[Record], training: bool) -> list[Record]:
        if not training:
            return super().select(records, training)
        crops = super().select(list(map(with_runs, records)), training)
        return [crop for crop in crops if _is_target(load_crop(crop))] or crops

    def augment(self, item: Record | Crop, rng: Random) -> Crop:
        real = not isinstance(item, Crop)
        crop = (item if isinstance(item, Crop) else load_crop(item)).upright()
        if crop.sharp is not None and not real and rng.random() < 0.7:
            crop = replace(crop.with_image(crop.sharp), sharp=None)
        crop = _at_one_size(crop, self.height * max(len(crop.image) / crop.text_size[0], 1.25))
        if real and self.augmentation:
            crop = reframe(crop, rng, rng.choice([0, 0.5]))
            if crop.sharp is not None and rng.random() < 0.5:
                crop = recolour(crop, rng, may_invert=False)  # A lens swells bright strokes.
        if crop.caseless:  # Its text does not say what to draw.
            crop = replace(crop, text="")
        rows, columns = crop.image.shape[:2]
        filled = crop.text_size[0] > rows / 2 and columns < 9 * rows
        if crop.bezier is not None and not (filled and rng.random() < _WHOLE_SHARE):
            return crop
        crop = replace(crop, bezier=None, bearable=crop.text_size[0] / rows)
        if not (filled and rng.random() < (0.2 if crop.sharp is None else 0.6)):
            return crop
        size = rows, rows * self.size[1] / self.size[0]  # As TextZoom's protocol stretches it.
        if crop.sharp is None:
            return crop.with_image(resize(crop.image, *size))
        poor = resize(resize(crop.image, *self.size), *size)
        return replace(crop, image=poor, sharp=resize(crop.sharp, *size))

    def aspect_ratio(self, sample: Crop) -> float:
        ratio = super().aspect_ratio(sample)
        return ratio if sample.bezier is None else (ratio + 2 * MARGIN) / (1 + 2 * MARGIN)

    def cost(self, sample: Crop) -> float:
        return min(max(self.aspect_ratio(sample), _ASPECTS[0]), _ASPECTS[-1])

    def batch(self, samples: list[Crop], rng: Random) -> CropBatch:
        typical = median(map(self.aspect_ratio, samples))
        aspect = min(_ASPECTS, key=lambda ratio: abs(math.log(ratio / typical)))
        fit = [c for c in samples if _is_target(c) and self.aspect_ratio(c) < _STRETCH * aspect]
        chosen = fit + rng.choices(fit or samples, k=len(samples) - len(fit))
        canvases = [self._canvas(crop, round(aspect * self.height), rng) for crop in chosen]
        batch = self.collate(canvases, [c.image if c.sharp is None else c.sharp for c in canvases])
        batch = replace(batch, bearable=torch.tensor([float(c.bearable) for c in canvases]))
        if self.replayed:
            return batch
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(rng.getrandbits(32))
            return self.vary(batch)

    def vary(self, batch: CropBatch) -> CropBatch:
        """Real pairs, which can bear nothing, stay as they are."""
        assert batch.sharp is not None and batch.bearable is not None
        sharp = batch.sharp.movedim(3, 1).contiguous().float()
        plain = torch.rand_like(sharp[:, :1, :1, :1]) < _PLAIN_SHARE
        sharp = torch.where(plain, sharp, recoloured(sharp, invert=0.2))
        heights = Beziers(batch.points).sizes()[0]
        kind, first, second = torch.rand(3, len(batch), device=sharp.device)
        shares = torch.where(kind < _MILD_SHARE, 0.35 * first, 0.15 + 0.425 * (first + second))
        severities = batch.bearable * shares * (kind < 1 - _SHARP_SHARE)
        dark = (torch.rand_like(kind) < _DARK_SHARE)[:, None, None, None]
        sharp = torch.where(dark, sharp * (0.1 + 0.4 * second[:, None, None, None]), sharp)
        poor = photographed(sharp, heights, severities)
        poor = torch.where(dark & (severities > 0)[:, None, None, None], _grainy(poor), poor)
        made = (batch.bearable > 0)[:, None, None, None]
        poor, sharp = (x.round().clamp(0, 255).byte().movedim(1, 3) for x in (poor, sharp))
        return replace(
            batch, images=poor.where(made, batch.images), sharp=sharp.where(made, batch.sharp)
        )

    def _canvas(self, crop: Crop, width: int, rng: Random) -> Crop:
        """A sample at the size of its batch. One that is too short for that gets more ground."""
        rows, columns = crop.image.shape[:2]
        whole = crop.bezier is None
        band = Band.from_box(0, 0, columns, rows) if whole else _as_found(crop.bezier, rng)
        margin = 0 if whole else MARGIN
        shortest = (1 + 2 * margin) * width / self.height / _STRETCH
        ends = max(margin, (shortest - band.aspect_ratio) / 2)
        region = band.expanded(ends, margin)

        # OpenCV puts the centre of a pixel at whole coordinates.
        sides = region.at((np.arange(width) + 0.5) / width).astype(np.float32) - 0.5
        shares = (np.arange(self.height, dtype=np.float32)[:, None, None] + 0.5) / self.height
        grid = sides[:, 0] + shares * (sides[:, 1] - sides[:, 0])

        def cut(image: np.ndarray) -> np.ndarray:
            return cv2.remap(image, grid, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

        inset = np.array([ends / (band.aspect_ratio + 2 * ends), margin / (1 + 2 * margin)])
        bezier = (inset + UNIT_RECTANGLE * (1 - 2 * inset)) * (width, self.height)
        if crop.sharp is not None:
            return Crop(cut(crop.image), crop.text, None if whole else bezier, cut(crop.sharp))
        # Severity goes by the height of a whole crop, of which the text may take only a share.
        bearable = _HARSHEST * (crop.bearable if whole else 1)
        return Crop(cut(crop.image), crop.text, None if whole else bezier, bearable=bearable)


def _is_target(crop: Crop) -> bool:
    return crop.sharp is not None or crop.text_size[0] >= _LEAST_HEIGHT


def _as_found(bezier: Any, rng: Random) -> Band:
    """A band as a finder outlines poor text: a little too tight or loose, shifted and slanted."""
    band = Band.from_bezier(bezier).expanded(rng.uniform(-0.1, 0.3), rng.gauss(0.01, 0.07))
    drift = np.linspace(rng.gauss(0, 0.05), rng.gauss(0, 0.05), len(band.cuts))[:, None, None]
    return Band(band.cuts + drift * (band.cuts[:, 1:] - band.cuts[:, :1]))


def _at_one_size(crop: Crop, most_rows: float) -> Crop:
    """The crop and any sharp picture of it at the latter's size, but no higher than this."""
    if crop.sharp is None:
        return crop.shrunk(most_rows)
    sharp = Crop(crop.sharp, crop.text).shrunk(most_rows).image
    return replace(crop.with_image(resize(crop.image, *sharp.shape[:2])), sharp=sharp)


def _grainy(images: Tensor) -> Tensor:
    """(N, 3, H, W) images with the coarse, coloured noise of a sensor in the dark."""
    count, _, height, width = images.shape
    pitch = float(torch.empty(()).uniform_(1, 4))
    grain = images.new_empty(count, 3, int(height / pitch), int(width / pitch)).normal_()
    level, greyness = torch.rand(2, count, 1, 1, 1, device=images.device)
    grain = F.interpolate(grain.lerp(grain[:, :1], greyness), (height, width), mode="bicubic")
    return images + 0.6 * level * moments(images)[1] * grain
