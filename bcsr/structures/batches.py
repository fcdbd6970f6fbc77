"""Training images in a few large tensors, so that no step of training loops over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import torch
from detectron2.structures import Instances
from torch import Tensor

from .beziers import Beziers


@dataclass(frozen=True)
class TensorBatch(Sequence[dict[str, Any]]):
    """N images. It is also the sequence of dicts that detectron2's models take.

    Attributes:
        images: (N, H, W, 3) uint8, filled up with zeros at the right and bottom.
        sizes: (N, 2) width and height of each before that.
    """

    images: Tensor
    sizes: Tensor

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return type(self)(**{name: tensor[index] for name, tensor in self._tensors()})
        return self._item(index)

    def to(self, device: torch.device | str) -> Self:
        return type(self)(**{name: tensor.to(device) for name, tensor in self._tensors()})

    def _item(self, index: int) -> dict[str, Any]:
        width, height = self.sizes[index].tolist()
        return {"image": self.images[index, :height, :width].movedim(2, 0)}

    def _tensors(self) -> list[tuple[str, Tensor]]:
        return [(name, tensor) for name, tensor in vars(self).items() if tensor is not None]


@dataclass(frozen=True)
class WindowBatch(TensorBatch):
    """Squares of one size from photos, with a ribbon head's targets.

    Attributes:
        ribbons: (N, maps, h, w, 7), as `ribbon_targets` gives them.
        text_heights: (N,) in pixels. Each image can bear to be degraded as much as such text can.
    """

    ribbons: Tensor
    text_heights: Tensor


@dataclass(frozen=True)
class CropBatch(TensorBatch):
    """Crops of one word or line each.

    Attributes:
        points: (N, 8, 2) control points.
        has_curves: (N,) whether those are labelled, as opposed to outlining the crop.
        texts: (N, L) padded classes.
        sharp: (N, H', W', 3) uint8 targets of restoration. The images then have one size too.
        bearable: (N,) the severity up to which each image may still be degraded.
    """

    points: Tensor
    has_curves: Tensor
    texts: Tensor
    sharp: Tensor | None = None
    bearable: Tensor | None = None

    def _item(self, index: int) -> dict[str, Any]:
        item = super()._item(index)
        item["instances"] = Instances(
            tuple(item["image"].shape[1:]),
            gt_beziers=Beziers(self.points[index, None]),
            gt_has_curves=self.has_curves[index, None],
            gt_texts=self.texts[index, None],
        )
        return item if self.sharp is None else {**item, "sharp": self.sharp[index].movedim(2, 0)}


def pad_images(images: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """(3, h, w) images as one (N, H, W, 3) batch with zeros around, and their (N, 2) w and h."""
    sizes = torch.tensor([image.shape[:0:-1] for image in images])
    return cat_padded([image.movedim(0, 2)[None] for image in images], 0), sizes


def without_padding(images: Tensor, sizes: Tensor) -> Tensor:
    """(N, H, W, 3) images with zeros beyond their (N, 2) w and h."""
    down, across = (torch.arange(side, device=images.device) for side in images.shape[1:3])
    inside = (down < sizes[:, 1:])[:, :, None] & (across < sizes[:, :1])[:, None]
    return images * inside[..., None]


def cat_padded(tensors: Sequence[Tensor], value: float) -> Tensor:
    """Join tensors along their first axis, filling up the others. A lone one is not copied."""
    if len(tensors) == 1:
        return tensors[0]
    counts, *sizes = zip(*(tensor.shape for tensor in tensors), strict=True)
    joined = tensors[0].new_full((sum(counts), *map(max, sizes)), value)
    for end, tensor in zip(accumulate(counts), tensors, strict=True):
        joined[end - len(tensor) : end, *map(slice, tensor.shape[1:])] = tensor
    return joined
