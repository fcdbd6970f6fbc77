"""Data for models that find text in photos."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any, cast

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.data import transforms as T
from detectron2.structures import Instances
from fvcore.transforms import Transform

from bcsr.errors import DataError
from bcsr.imaging.resizing import resize
from bcsr.structures import Alphabet, Beziers
from bcsr.structures.alphabet import PADDING

from ..augment import recolour
from ..crops import to_record
from ..degrade import degrade
from ..geometry import Crop
from ..lines import Lines, Outlined, heights, with_lines
from ..records import Record, Word, curves, is_crop, is_file, load_image
from .base import Input, Mapper, to_tensor
from .views import QuarterTurn, Window

_USUAL_HEIGHT = 20.0  # Of text, in pixels: photos are degraded no more than such text can bear.
_SMALL_HEIGHT = 8.0  # A window is not shrunk so far that the word which it is about gets lower.
_TILT_SHARE = 0.35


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
        lines: training inputs get "lines" too, and labelled lines no longer count as words.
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
        lines: bool = False,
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
        self.lines = lines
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
            "lines": "lines" in cfg.MODEL.PROPOSAL_HEAD.MAPS,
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
        return list(map(self._outlined, records)) if training and self.cached else records

    def augment(self, item: Record | Crop, rng: Random) -> Input:
        record = self._outlined(to_record(item, "") if isinstance(item, Crop) else item)
        image = self._load(record)
        scale = rng.choice(self.scales) * min(self.max_size[0] / max(image.shape[:2]), 1)
        view: Transform = T.NoOpTransform()
        text_height = 0.0  # A synthetic page is as large as a window, and degraded already.
        if not self.window:
            view, text_height = self._crop(record, image, scale, rng), _USUAL_HEIGHT
        elif image.shape[:2] != (self.window, self.window):
            view, text_height = self._window(record, image, scale, rng)
        image = view.apply_image(image)
        turn = QuarterTurn(rng.randint(1, 3) * (rng.random() < self.turn_share), *image.shape[:2])
        image = np.ascontiguousarray(turn.apply_image(image))
        if text_height and rng.random() < self.degrade_share:
            poor = degrade(recolour(Crop(image, ""), rng).image, text_height, rng.random(), rng)
            image, text_height = resize(poor, *image.shape[:2]), 0

        transform, size = T.TransformList([view, turn]), image.shape[:2]
        sample = {"image": to_tensor(image), "instances": self._words(record, transform, size)}
        sample["text_height"] = text_height  # 0 if it is degraded already.
        if self.lines:
            sample["lines"] = _lines(record["line_truth"], transform, size)
        return sample

    def _crop(self, record: Record, image: np.ndarray, scale: float, rng: Random) -> Transform:
        height, width = image.shape[:2]
        keep = 1 if is_crop(record) else self.min_crop
        rows, columns = (max(round(side * rng.uniform(keep, 1)), 1) for side in (height, width))
        left, top = rng.randint(0, width - columns), rng.randint(0, height - rows)
        size = [max(round(side * scale), 1) for side in (rows, columns)]
        crop = T.CropTransform(left, top, columns, rows)
        return T.TransformList([crop, T.ResizeTransform(rows, columns, *size)])

    def _window(
        self, record: Record, image: np.ndarray, scale: float, rng: Random
    ) -> tuple[Transform, float]:
        """A random window, and the height of the text in it."""
        height, width = image.shape[:2]
        focus, text_height = np.array([rng.uniform(0, width), rng.uniform(0, height)]), 0.0
        if legible := [word["bezier"] for word in record["annotations"] if not word.get("ignore")]:
            word = rng.choice(legible)
            text_height = max(float(heights(word)), 1)
            if scale * text_height < _SMALL_HEIGHT:
                scale = rng.uniform(1, 1.6) * _SMALL_HEIGHT / text_height
            if rng.random() < 0.85:  # Most windows would miss the text.
                focus = word[0] + rng.random() * (word[4] - word[0])
        tilted = len(self.scales) > 1 and rng.random() < _TILT_SHARE
        window = Window.around(focus, (width, height), self.window, scale, tilted, rng)
        return window, min(scale * text_height, _USUAL_HEIGHT) or _USUAL_HEIGHT

    def aspect_ratio(self, sample: Input) -> float:
        return sample["image"].shape[2] / sample["image"].shape[1]

    def batch(self, samples: list[Input], rng: Random) -> Sequence[Input]:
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

    def _outlined(self, record: Record) -> Outlined:
        """The record with a "bezier" for each word and, if they are wanted, its lines."""
        if "line_truth" in record:
            return cast(Outlined, record)
        words: list[Word] = []
        for word in record["annotations"]:
            with suppress(ValueError):  # A polygon with no area marks nothing.
                if (bezier := curves(word)) is not None:
                    words.append({**word, "bezier": bezier})
        outlined = cast(Outlined, {**record, "annotations": words})
        return with_lines(outlined) if self.lines else outlined

    def _words(self, record: Record, transform: Transform, size: tuple[int, ...]) -> Instances:
        """A word that the crop cuts loses its text or, if little is left, becomes don't-care."""
        words = record["annotations"]
        beziers = Beziers(np.array([word["bezier"] for word in words])).transformed(transform)
        boxes = beziers.boxes()
        whole = boxes.area()
        boxes.clip(size)
        ignore = torch.tensor([word.get("ignore", False) for word in words], dtype=torch.bool)
        visible = boxes.area() / whole.clamp(min=1e-6)
        ignore |= visible < self.min_visible
        if self.lines:  # A labelled line says nothing of where its words are.
            whole_lines = [record.get("lines") or " " in word["text"].strip() for word in words]
            ignore |= torch.tensor(whole_lines, dtype=torch.bool)
        texts = self.alphabet.encode([word["text"] for word in words])
        if not is_crop(record):
            texts[visible < 0.9] = PADDING
        instances = Instances(size, gt_beziers=beziers, gt_texts=texts, gt_ignore=ignore)
        return instances[boxes.nonempty()]


def _lines(lines: Lines, transform: Transform, size: tuple[int, ...]) -> Instances:
    """The lines as labels with no text. Those outside the picture stay, so that none is cut."""
    beziers = Beziers(np.concatenate(lines)).transformed(transform)
    return Instances(
        size,
        gt_beziers=beziers,
        gt_texts=torch.zeros(len(beziers), 0, dtype=torch.long),
        gt_ignore=torch.arange(len(beziers)) >= len(lines.curves),
    )
