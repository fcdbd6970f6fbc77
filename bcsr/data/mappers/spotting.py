"""Data for models that find text in photos."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import transforms as T
from detectron2.structures import Instances
from fvcore.transforms import Transform

from bcsr.curves.turns import turn_points
from bcsr.errors import DataError
from bcsr.imaging.resizing import resize
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.alphabet import PADDING

from ..augment import recolour
from ..crops import to_record
from ..degrade import degrade
from ..geometry import Crop
from ..records import Record, Word, curves, is_crop, is_file, load_image
from .base import Input, Mapper, to_tensor


class QuarterTurn(Transform):
    """Turns an image of this size anticlockwise, without resampling it."""

    def __init__(self, turns: int, height: int, width: int) -> None:
        super().__init__()
        self.turns, self.size = turns, (width, height)

    def apply_image(self, img: np.ndarray) -> np.ndarray:
        return np.rot90(img, self.turns)

    def apply_coords(self, coords: np.ndarray) -> np.ndarray:
        return turn_points(coords, self.turns, *self.size)


class SpottingMapper(Mapper[Input]):
    """Fits curves to a photo's polygons and, in training, augments as the BCSR paper does.

    Args:
        max_size: the longer side to which larger photos are shrunk, in training and in testing.
        scales: one is drawn for each training photo.
        turn_share: the share of training photos turned by one to three right angles.
        min_crop: a training crop keeps at least this much of each side.
        window: if not 0, training crops are instead squares of this size, mostly around a word.
        degrade_share: the share of training photos that are recoloured and degraded.
        cached: this many training photos stay decoded in memory, and their curves are fitted once.
    """

    @configurable
    def __init__(
        self,
        *,
        alphabet: Alphabet,
        max_size: tuple[int, int],
        scales: Sequence[float],
        turn_share: float,
        min_crop: float,
        window: int = 0,
        degrade_share: float = 0.0,
        cached: int = 0,
    ) -> None:
        self.alphabet = alphabet
        self.max_size = max_size
        self.scales = scales
        self.turn_share = turn_share
        self.min_crop = min_crop
        self.window = window
        # A window suits heads that judge text locally, and can learn from part of a word.
        self.min_visible = 0.0 if window else 0.5
        self.degrade_share = degrade_share
        self.cached = cached
        self._photos: dict[str, np.ndarray] = {}

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict[str, Any]:
        options, augment = cfg.INPUT, cfg.INPUT.AUGMENT
        return {
            "alphabet": Alphabet(cfg.MODEL.ALPHABET),
            "max_size": (options.MAX_SIZE_TRAIN, options.MAX_SIZE_TEST),
            "scales": options.PHOTO_SCALES if augment else [1.0],
            "turn_share": options.PHOTO_TURN_SHARE if augment else 0.0,
            "min_crop": options.PHOTO_MIN_CROP if augment else 1.0,
            "cached": cfg.DATALOADER.CACHED_PHOTOS,
            "window": options.PHOTO_WINDOW,
            "degrade_share": options.PHOTO_DEGRADE_SHARE if augment else 0.0,
        }

    def select(self, records: list[Record], training: bool) -> list[Record]:
        for record in records:
            if is_crop(record) and "polygon" not in record["annotations"][0]:
                raise DataError(f"{record.get('source')}: finding text needs outlined words")
        records = [
            {**record, "image_id": record.get("image_id", i)} for i, record in enumerate(records, 1)
        ]
        return list(map(_with_curves, records)) if training and self.cached else records

    def augment(self, item: Record | Crop, rng: Random) -> Input:
        record = to_record(item, "") if isinstance(item, Crop) else item
        image = self._load(record)
        height, width = image.shape[:2]
        scale = rng.choice(self.scales) * min(self.max_size[0] / max(height, width), 1)
        if self.window:
            rows, columns = (min(round(self.window / scale), side) for side in (height, width))
        else:
            keep = 1 if is_crop(record) else self.min_crop
            rows, columns = (max(round(side * rng.uniform(keep, 1)), 1) for side in (height, width))
        left, top = rng.randint(0, width - columns), rng.randint(0, height - rows)
        legible = [word for word in record["annotations"] if not word.get("ignore")]
        if self.window and legible and rng.random() < 0.85:  # Most windows would miss the text.
            x, y = rng.choice(legible)["polygon"].mean(0)
            left = int(np.clip(x - rng.uniform(0.15, 0.85) * columns, 0, width - columns))
            top = int(np.clip(y - rng.uniform(0.15, 0.85) * rows, 0, height - rows))

        size = [
            max(min(round(side * scale), self.window or 1 << 30), 1) for side in (rows, columns)
        ]
        turns = rng.randint(1, 3) if rng.random() < self.turn_share else 0
        transform = T.TransformList(
            [
                T.CropTransform(left, top, columns, rows),
                T.ResizeTransform(rows, columns, *size),
                QuarterTurn(turns, *size),
            ]
        )
        image = np.ascontiguousarray(transform.apply_image(image))
        if rng.random() < self.degrade_share:
            poor = degrade(recolour(Crop(image, ""), rng).image, 20, rng.random(), rng)
            image = resize(poor, *image.shape[:2])
        return {"image": to_tensor(image), "instances": self._truth(record, transform, image)}

    def aspect_ratio(self, sample: Input) -> float:
        return sample["image"].shape[2] / sample["image"].shape[1]

    def batch(self, samples: list[Input], rng: Random) -> list[Input]:
        return samples

    def __call__(self, record: Record) -> Input:
        image = load_image(record)
        height, width = image.shape[:2]
        scale = min(self.max_size[1] / max(height, width), 1)
        shrink = T.ResizeTransform(
            height, width, max(round(height * scale), 1), max(round(width * scale), 1)
        )
        fields = {key: record[key] for key in ("file_name", "image_id", "annotations")}
        return {
            "image": to_tensor(shrink.apply_image(image)),
            "height": height,
            "width": width,
            **fields,
        }

    def _load(self, record: Record) -> np.ndarray:
        if not is_file(record):
            return load_image(record)
        name = record["file_name"]
        if name not in self._photos and len(self._photos) < self.cached:
            self._photos[name] = load_image(record)
        return self._photos[name] if name in self._photos else load_image(record)

    def _truth(self, record: Record, transform: Transform, image: np.ndarray) -> Instances:
        """A word that the crop cuts loses its text or, if little is left, becomes don't-care."""
        words = _with_curves(record)["annotations"]
        beziers = Beziers(np.array([word["bezier"] for word in words])).transformed(transform)
        boxes = beziers.boxes()
        whole = boxes.area()
        boxes.clip(image.shape[:2])
        ignore = torch.tensor([word.get("ignore", False) for word in words], dtype=torch.bool)
        visible = boxes.area() / whole.clamp(min=1e-6)
        texts = self.alphabet.encode([word["text"] for word in words])
        if not is_crop(record):
            texts[visible < 0.9] = PADDING
        instances = Instances(
            image.shape[:2],
            gt_beziers=beziers,
            gt_texts=texts,
            gt_ignore=ignore | (visible < self.min_visible),
        )
        return instances[boxes.nonempty()]


def _with_curves(record: Record) -> Record:
    """The record with a "bezier" for each word."""
    words: list[Word] = []
    for word in record["annotations"]:
        with suppress(ValueError):  # A polygon with no area marks nothing.
            if (bezier := curves(word)) is not None:
                words.append({**word, "bezier": bezier})
    return {**record, "annotations": words}
