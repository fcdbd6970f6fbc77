"""Straightens words with BezierAlign."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.curves.bands import strip_width
from bcsr.layers import bezier_align

from .words import Features, Words

_CANONICAL_HEIGHT, _CANONICAL_STRIDE = 96, 8


class BezierPooler(nn.Module):
    """Pools each word into a strip whose width follows the word's aspect ratio.

    Args:
        shapes: the feature maps to pool from, finest first. Text 96 to 192 pixels high goes to
            stride 8, and each doubling of its height to the next map.
        height: rows of a strip.
        base_width, width_per_aspect: a strip has about `base_width + width_per_aspect * length /
            height` columns.
        options: `sampling_ratio`, `aligned` and `mode` for `bezier_align`.
    """

    @configurable
    def __init__(
        self,
        *,
        shapes: Mapping[str, ShapeSpec],
        height: int,
        base_width: int,
        width_per_aspect: int,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__()
        self.strides = {name: shape.stride for name, shape in shapes.items()}
        self.output_shape = ShapeSpec(channels=next(iter(shapes.values())).channels, height=height)
        self.base_width = base_width
        self.width_per_aspect = width_per_aspect
        self.options = dict(options)

    @classmethod
    def from_config(cls, cfg: CfgNode, shapes: Mapping[str, ShapeSpec]) -> dict[str, Any]:
        pooler = cfg.MODEL.POOLER
        return {
            "shapes": {name: shapes[name] for name in pooler.IN_FEATURES},
            "height": pooler.HEIGHT,
            "base_width": pooler.BASE_WIDTH,
            "width_per_aspect": pooler.WIDTH_PER_ASPECT,
            "options": {
                "sampling_ratio": pooler.SAMPLING_RATIO,
                "aligned": pooler.ALIGNED,
                "mode": pooler.MODE,
            },
        }

    @property
    def averages_pixels(self) -> bool:
        """Whether its strips are those that the pipeline makes without torch."""
        plain = self.options.get("aligned", True) and self.options.get("mode", "avg") == "avg"
        return plain and list(self.strides) == ["pixels"]

    def widths(self, aspect_ratios: Tensor) -> Tensor:
        """The (K,) columns for text of (K,) aspect ratios."""
        rule = self.base_width, self.width_per_aspect
        return torch.tensor([strip_width(ratio, *rule) for ratio in aspect_ratios.tolist()])

    def shared_width(self, words: Words) -> int:
        """One width that suits most of the words: batch norm needs them in one batch."""
        if not words.aspect_ratios.isfinite().all():  # In training, before any loss shows it.
            raise FloatingPointError("The predicted curves became infinite or NaN")
        widths = self.widths(words.aspect_ratios)
        return int(widths.float().quantile(0.6, interpolation="nearest"))

    def groups(self, words: Words, columns: int = 4096) -> Iterator[tuple[Tensor, int]]:
        """Indices of words with equal width, and that width; at most `columns` at a time."""
        widths = self.widths(words.aspect_ratios).to(words.images.device)
        for width in widths.unique().tolist():
            for batch in (widths == width).nonzero()[:, 0].split(max(columns // width, 1)):
                yield batch, width

    def forward(self, features: Features, words: Words, width: int) -> Tensor:
        """(K, C, height, width) strips."""
        size, rois = (self.output_shape.height, width), words.rois

        def pool(name: str, rois: Tensor) -> Tensor:
            scale = 1 / self.strides[name]
            return bezier_align(features.maps[name], rois, size, scale, **self.options)

        if len(self.strides) == 1:
            return pool(next(iter(self.strides)), rois)
        ideal = _CANONICAL_STRIDE * words.beziers.sizes()[0] / _CANONICAL_HEIGHT
        levels = torch.bucketize(ideal, ideal.new_tensor([*self.strides.values()][1:]), right=True)
        strips = [pool(name, rois[levels == level]) for level, name in enumerate(self.strides)]
        return torch.cat(strips)[levels.argsort(stable=True).argsort()]
