"""Finds the one word or line in a crop."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.layers import bezier_align
from bcsr.layers.blocks import conv_bn_relu, standardise
from bcsr.networks.base import THUMBNAIL

from ..registry import PROPOSAL_HEAD_REGISTRY
from ..words import Features, Words
from .base import ProposalHead


@PROPOSAL_HEAD_REGISTRY.register()
class CropBezierHead(ProposalHead):
    """Regresses one curve pair from a thumbnail of each image.

    It learns text that runs roughly to the right. For vertical and upside-down text, the pipeline
    shows it the crop turned.

    Args:
        loss_weight: of the distance to labelled curves, in text heights.
        reader_gradient: the share of the recognition loss's gradient that moves the curves. It is
            all that crops without labelled curves teach this head.
    """

    searches = False

    @configurable
    def __init__(self, *, loss_weight: float, reader_gradient: float) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.reader_gradient = reader_gradient
        self.encoder = nn.Sequential(
            conv_bn_relu(3, 16, stride=2, size=4),
            conv_bn_relu(16, 32, stride=2),
            conv_bn_relu(32, 48, stride=2),
            conv_bn_relu(48, 48),
            conv_bn_relu(48, 96, stride=2),
            nn.Flatten(),
            nn.Linear(96 * 2 * 4, 128),
            nn.ReLU(inplace=True),
        )
        self.offsets = nn.Linear(128, 16)
        nn.init.zeros_(self.offsets.weight)
        nn.init.zeros_(self.offsets.bias)

    @classmethod
    def from_config(cls, cfg: CfgNode, shapes: Mapping[str, ShapeSpec]) -> dict[str, Any]:
        head = cfg.MODEL.PROPOSAL_HEAD
        return {"loss_weight": head.LOSS_WEIGHT, "reader_gradient": head.READER_GRADIENT}

    def propose(self, features: Features) -> Words:
        return self._refine(features, _frames(features))

    def losses(
        self, features: Features, truth: Words, ignored: Words
    ) -> tuple[dict[str, Tensor], Words]:
        frames = _frames(features)[truth.images]
        found = self._refine(features, frames)
        heights = truth.beziers.sizes()[0].clamp(min=1)[:, None, None]
        error = (found.beziers.polygons(8) - truth.beziers.polygons(8)) / heights
        distances = F.smooth_l1_loss(error, torch.zeros_like(error), beta=0.05, reduction="none")
        loss = (distances.mean((1, 2)) * truth.scores).sum() / truth.scores.sum().clamp(min=1)

        # The reader sees the found curves, but also ones pulled towards the labelled curves or,
        # for a crop without any, towards its outline.
        points = torch.lerp(found.points.detach(), found.points, self.reader_gradient)
        pull = (3 * torch.rand_like(heights) - 1.5).clamp(0, 1)
        points = torch.lerp(points, truth.points, pull) + heights * _jitter(points)
        return {"loss_curve": self.loss_weight * loss}, truth.replace(points=points)

    def regress(self, thumbnails: Tensor) -> Tensor:
        """(K, 3, 32, 64) -> (K, 8, 2) shifts of the control points, in widths and heights."""
        return 0.2 * self.offsets(self.encoder(standardise(thumbnails))).float().view(-1, 8, 2)

    def _refine(self, features: Features, frames: Words) -> Words:
        """The curves of the text in each rectangle."""
        thumbnails = bezier_align(features.maps["pixels"], frames.rois, THUMBNAIL, sampling_ratio=0)
        along, across = self.regress(thumbnails).split(1, 2)
        sides = frames.points[:, 3::4] - frames.points[:, :1]
        return frames.replace(points=frames.points + along * sides[:, :1] + across * sides[:, 1:])


def _jitter(points: Tensor) -> Tensor:
    """(K, 8, 2) shifts in text heights, like the errors of a head that finds words in photos."""
    spread = (0.14 * torch.rand_like(points[:, :1, :1]) - 0.06).clamp(min=0)
    starts, ends = (spread * torch.randn_like(points[:, :4])).unflatten(1, (2, 2, 1)).unbind(1)
    return torch.lerp(starts, ends, torch.linspace(0, 1, 4).to(points)[:, None]).flatten(1, 2)


def _frames(features: Features) -> Words:
    """Each whole image as a level word."""
    unit = features.sizes.new_tensor(UNIT_RECTANGLE)
    images = torch.arange(len(features.sizes), device=unit.device)
    return Words.unread(images, unit * features.sizes[:, None])
