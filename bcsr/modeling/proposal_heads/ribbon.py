"""Finds words by marking a ribbon along the middle of each."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.curves.ribbons import INSET, draw_ribbons, trace_ribbon
from bcsr.layers.blocks import conv_bn_relu

from ..registry import PROPOSAL_HEAD_REGISTRY
from ..words import Features, Words
from .base import ProposalHead

_TYPICAL_HEIGHT = 2.0  # Log of a text height in cells, from which predictions start.
_MAX_CELLS = 256  # Of one ribbon, when fitting its curves.


@PROPOSAL_HEAD_REGISTRY.register()
class RibbonHead(ProposalHead):
    """Each cell says whether it lies on a word's ribbon, and where that word's edges are.

    Connected cells make a word, and its curves are fitted to their points. Every prediction is
    local, so a small network learns it quickly, a line may be of any length, and nested arcs need
    no suppression.

    Args:
        min_score: for a cell to count as ribbon.
    """

    @configurable
    def __init__(self, *, name: str, shape: ShapeSpec, convs: int, min_score: float) -> None:
        super().__init__()
        self.name, self.stride, self.min_score = name, shape.stride, min_score
        self.tower = nn.Sequential(
            *(conv_bn_relu(shape.channels, shape.channels) for _ in range(convs))
        )
        # The score, the log height, and the way to the top and bottom edge in text heights.
        self.output = nn.Conv2d(shape.channels, 6, 1)
        nn.init.normal_(self.output.weight, std=0.01)
        self.output.bias = nn.Parameter(torch.tensor([-3, _TYPICAL_HEIGHT, 0, -0.5, 0, 0.5]))

    @classmethod
    def from_config(cls, cfg: CfgNode, shapes: Mapping[str, ShapeSpec]) -> dict[str, Any]:
        head = cfg.MODEL.PROPOSAL_HEAD
        (name,) = head.IN_FEATURES
        return {
            "name": name,
            "shape": shapes[name],
            "convs": head.CONVS,
            "min_score": head.MIN_SCORE,
        }

    def propose(self, features: Features) -> Words:
        outputs = self.predict(features).detach().cpu()
        images, curves, scores = [], [], []
        for image, (width, height) in enumerate(
            (features.sizes / self.stride).ceil().int().tolist()
        ):
            output = outputs[image, :height, :width]
            for curve, score in self._trace(
                output[..., 0].sigmoid().numpy(), output[..., 1:].numpy()
            ):
                images.append(image)
                curves.append(self.stride * curve)
                scores.append(score)
        like = features.sizes
        points = like.new_tensor(np.reshape(curves, (-1, 8, 2)))
        return Words.unread(like.new_tensor(images).long(), points, like.new_tensor(scores))

    def alternatives(self, features: Features, words: Words) -> tuple[Tensor, Words]:
        """Each word the other way up."""
        turned = words.replace(
            points=words.points.roll(4, 1), scores=torch.full_like(words.scores, 0.3)
        )
        return torch.arange(len(words), device=words.images.device), turned

    def losses(
        self, features: Features, truth: Words, ignored: Words
    ) -> tuple[dict[str, Tensor], Words]:
        outputs = self.predict(features)
        count, height, width, _ = outputs.shape
        positive, counted, edges = (
            np.zeros((count, height, width), bool),
            np.ones((count, height, width), np.uint8),
            [],
        )
        words, ignored = truth.to("cpu"), ignored.to("cpu")
        regions = ignored.beziers.polygons(8)
        for image in range(count):
            curves = words.points[words.images == image].numpy() / self.stride
            owners, points = draw_ribbons(curves, (height, width))
            positive[image] = owners >= 0
            edges.append(points)
            for polygon in regions[ignored.images == image].numpy():
                cv2.fillPoly(counted[image], [(polygon / self.stride).astype(np.int32)], 0)

        on = outputs.new_tensor(positive, dtype=torch.bool)
        targets = outputs.new_tensor(np.concatenate(edges)) - (on.nonzero()[:, None, [2, 1]] + 0.5)
        heights = (targets[:, 0] - targets[:, 1]).norm(dim=1).clamp(min=1)
        wanted = torch.column_stack([heights.log(), targets.flatten(1) / heights[:, None]])
        # A word's cells grow with the square of its size. This keeps large ones from dominating.
        weights = (4 / heights).clamp(max=1)
        shape = (weights * (outputs[on][:, 1:] - wanted).abs().sum(1)).sum() / weights.sum().clamp(
            min=1
        )

        cells = outputs.new_tensor(counted).index_put((on,), weights)
        logits, labels = outputs[..., 0], on.float()
        entropy = F.binary_cross_entropy_with_logits(logits, labels, cells, reduction="sum")
        marked = cells * logits.sigmoid()
        return {
            "loss_ribbon": 0.5 * entropy / weights.sum().clamp(min=0.003 * cells.numel()),
            "loss_dice": 1 - (2 * marked[on].sum() + 1) / (marked.sum() + weights.sum() + 1),
            "loss_curve": shape,
        }, truth

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, h, w) -> (N, 6, h, w)."""
        return self.output(self.tower(features))

    def predict(self, features: Features) -> Tensor:
        """(N, H / stride, W / stride, 6)."""
        return self(features.maps[self.name]).float().permute(0, 2, 3, 1)

    def _trace(self, scores: np.ndarray, shapes: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The curves and mean score of each ribbon in (h, w) scores with (h, w, 5) shapes."""
        _, labels = cv2.connectedComponents((scores > self.min_score).view(np.uint8))
        rows, columns = np.nonzero(labels)
        order = labels[rows, columns].argsort(kind="stable")
        rows, columns = rows[order], columns[order]
        shapes, scores = shapes[rows, columns].astype(float), scores[rows, columns]
        heights = np.exp(shapes[:, 0].clip(-1, 7))
        cells = np.column_stack([columns, rows])[:, None] + 0.5
        edges = cells + heights[:, None, None] * shapes[:, 1:].reshape(-1, 2, 2)

        starts = np.flatnonzero(np.diff(labels[rows, columns], prepend=0))
        found = []
        for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
            # A speck is no ribbon for text of the height that it claims.
            if end - start >= max(2, 0.02 * heights[start:end].mean() ** 2):
                sample = edges[start : end : 1 + (end - start) // _MAX_CELLS]
                found.append((trace_ribbon(sample, INSET), float(scores[start:end].mean())))
        return found
