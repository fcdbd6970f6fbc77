"""What the parts of a spotter hand to each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.structures import Instances
from torch import Tensor

from bcsr.structures import Beziers
from bcsr.structures.alphabet import PADDING
from bcsr.structures.batches import CropBatch, cat_padded


@dataclass
class Features:
    """A batch of N images, padded at the right and bottom.

    Attributes:
        maps: (N, C, H / stride, W / stride) by name. "pixels" is the images themselves.
        sizes: (N, 2) width and height of each image before padding.
    """

    maps: dict[str, Tensor]
    sizes: Tensor


@dataclass
class Words:
    """The K words of a whole batch in flat tensors, so that no step loops over images.

    Attributes:
        images: (K,) the image that each lies in.
        points: (K, 8, 2) control points.
        scores: (K,) from 0 to 1. For ground truth, 1 where the curves are labelled and 0 where
            they merely outline the crop.
        texts: (K, L) classes, filled up with `PADDING`. L is 0 before reading.
    """

    images: Tensor
    points: Tensor
    scores: Tensor
    texts: Tensor

    @classmethod
    def unread(cls, images: Tensor, points: Tensor, scores: Tensor | None = None) -> Words:
        scores = points.new_ones(images.shape) if scores is None else scores
        return cls(images, points, scores, images.new_zeros(images.shape[0], 0))

    @classmethod
    def from_targets(
        cls, inputs: Sequence[dict[str, Any]], key: str = "instances"
    ) -> tuple[Words, Words]:
        """The legible words and the don't-care regions of training inputs.

        Args:
            key: of the labels. An input that lacks it gives its "instances".
        """
        if isinstance(inputs, CropBatch):
            images = torch.arange(len(inputs), device=inputs.points.device)
            words = cls(images, inputs.points, inputs.has_curves.float(), inputs.texts)
            return words, words[images[:0]]
        targets = [item.get(key, item["instances"]).to("cpu") for item in inputs]

        def flags(name: str, default: bool) -> Tensor:
            return torch.cat(
                [t.get(name) if t.has(name) else torch.full((len(t),), default) for t in targets]
            )

        words = cls(
            torch.repeat_interleave(torch.tensor([len(target) for target in targets])),
            torch.cat([target.gt_beziers.tensor for target in targets]),
            flags("gt_has_curves", True).float(),
            cat_padded([target.gt_texts for target in targets], PADDING),
        )
        ignore = flags("gt_ignore", False)
        return words[~ignore], words[ignore]

    @classmethod
    def cat(cls, parts: Sequence[Words]) -> Words:
        if len(parts) == 1:
            return parts[0]
        return cls(
            torch.cat([part.images for part in parts]),
            torch.cat([part.points for part in parts]),
            torch.cat([part.scores for part in parts]),
            cat_padded([part.texts for part in parts], PADDING),
        )

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Tensor) -> Words:
        return Words(*(tensor[index] for tensor in self._tensors))

    def to(self, device: torch.device | str) -> Words:
        return Words(*(tensor.to(device) for tensor in self._tensors))

    def replace(self, **changes: Any) -> Words:
        return replace(self, **changes)

    def best(self, groups: Tensor, merit: Tensor) -> Words:
        """The word of highest (K,) merit in each of the (K,) groups, which number 0 to G - 1."""
        ranked = merit.argsort(descending=True, stable=True)
        ranked = ranked[groups[ranked].argsort(stable=True)]
        counts = groups.bincount()
        return self[ranked[counts.cumsum(0) - counts]]

    def main(self, sizes: Tensor) -> Words:
        """One word for each of N crops with (N, 2) widths and heights.

        It is the best by score times area or, where there is none, the whole crop, unread.
        """
        boxes = Beziers.from_boxes(F.pad(sizes, (2, 0))).tensor
        images = torch.arange(len(sizes), device=sizes.device)
        words = Words.cat([self, Words.unread(images, boxes, sizes.new_zeros(len(sizes)))])
        heights, lengths = words.beziers.sizes()
        return words.best(words.images, words.scores * heights * lengths)

    def to_instances(self, inputs: Sequence[dict[str, Any]]) -> list[Instances]:
        """Each input's words, in its "height" and "width" if it has them."""
        counts = self.images.bincount(minlength=len(inputs)).tolist()
        words = self[self.images.argsort(stable=True)]
        columns = (x.split(counts) for x in (words.points, words.texts, words.scores))
        return [
            Instances(
                _output_size(item),
                pred_beziers=Beziers(points).scaled(*_output_scale(item)),
                pred_texts=texts,
                scores=scores,
            )
            for item, points, texts, scores in zip(inputs, *columns, strict=True)
        ]

    @cached_property
    def aspect_ratios(self) -> Tensor:
        """(K,) length over height."""
        return self.beziers.aspect_ratios()

    @property
    def _tensors(self) -> tuple[Tensor, ...]:
        return self.images, self.points, self.scores, self.texts

    @property
    def beziers(self) -> Beziers:
        return Beziers(self.points)

    @property
    def rois(self) -> Tensor:
        return self.beziers.rois(self.images)


def _output_size(item: dict[str, Any]) -> tuple[int, int]:
    _, rows, columns = item["image"].shape
    return item.get("height", rows), item.get("width", columns)


def _output_scale(item: dict[str, Any]) -> tuple[float, float]:
    height, width = _output_size(item)
    return width / item["image"].shape[2], height / item["image"].shape[1]
