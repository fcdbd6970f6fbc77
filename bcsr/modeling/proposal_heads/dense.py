"""The paper's dense Bezier head (section 3.2.1), after FCOS.

Shapes: N images, R locations over all levels, K words in all images, P positive locations.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.structures import Boxes
from fvcore.nn import giou_loss, sigmoid_focal_loss
from torch import Tensor, nn

from bcsr.config.migration import split_value
from bcsr.curves.polygons import suppress

from ..registry import PROPOSAL_HEAD_REGISTRY
from ..words import Features, Words
from .base import ProposalHead

_RADIUS = 1.5  # Positives lie within this many strides of a word's centre.
_REACH = 8  # A level takes words up to this many strides from a location: 64 pixels at stride 8.
_WHOLE = 0.8  # A word with less of its box inside the image is don't-care.
_CANDIDATES, _MAX_IOU = 300, 0.5


class _Outputs(NamedTuple):
    logits: Tensor  # (N, R)
    centreness: Tensor  # (N, R) logits.
    distances: Tensor  # (N, R, 4) to the left, top, right and bottom of the box, in pixels.
    offsets: Tensor  # (N, R, 8, 2) of Eq. 5, in strides.
    locations: Tensor  # (R, 2)
    strides: Tensor  # (R,)


@PROPOSAL_HEAD_REGISTRY.register()
class DenseBezierHead(ProposalHead):
    """At each location of each level: a score, a box, and control points measured from its corner.

    Args:
        shapes: the levels, finest first. They share all weights.
        convs: 3x3 convolutions in each of the two towers.
        min_score: for a location to propose a word.
        width: if not 0, a 1x1 convolution first brings each level to this many channels.
    """

    @configurable
    def __init__(
        self, *, shapes: Mapping[str, ShapeSpec], convs: int, min_score: float, width: int = 0
    ) -> None:
        super().__init__()
        self.strides = {name: shape.stride for name, shape in shapes.items()}
        self.min_score = min_score
        channels = width or next(iter(shapes.values())).channels
        self.inlets = nn.ModuleList(
            nn.Conv2d(shape.channels, width, 1) if width else nn.Identity()
            for shape in shapes.values()
        )
        self.score_tower, self.shape_tower = _tower(channels, convs), _tower(channels, convs)
        self.score = nn.Conv2d(channels, 1, 3, padding=1)
        self.shape = nn.Conv2d(channels, 1 + 4 + 16, 3, padding=1)
        for layer, bias in (self.score, -math.log(99)), (self.shape, 0):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.constant_(layer.bias, bias)  # type: ignore[arg-type]

    @classmethod
    def from_config(cls, cfg: CfgNode, shapes: Mapping[str, ShapeSpec]) -> dict[str, Any]:
        head = cfg.MODEL.PROPOSAL_HEAD
        levels = {name: shapes[name] for name in head.IN_FEATURES}
        min_score = split_value(cfg, "MIN_WORD_SCORE")
        return {"shapes": levels, "convs": head.CONVS, "min_score": min_score, "width": head.WIDTH}

    def propose(self, features: Features) -> Words:
        out, parts = self._predict(features), []
        scores = (out.logits.sigmoid() * out.centreness.sigmoid()).sqrt()
        scores = scores * (out.locations < features.sizes[:, None]).all(2)
        for image, own in enumerate(scores):
            best, index = own.topk(min(_CANDIDATES, int((own > self.min_score).sum())))
            corners = out.locations[index] - out.distances[image, index, :2]
            points = corners[:, None] + out.offsets[image, index] * out.strides[index, None, None]
            words = Words.unread(torch.full_like(index, image), points, best)
            polygons = words.beziers.polygons(8).detach().cpu().numpy()
            parts.append(words[index.new_tensor(suppress(polygons, _MAX_IOU))])
        return Words.cat(parts)

    def losses(
        self, features: Features, truth: Words, ignored: Words
    ) -> tuple[dict[str, Tensor], Words]:
        out, boxes = self._predict(features), truth.beziers.boxes().tensor
        visible = boxes.clamp(min=0).minimum(features.sizes[truth.images].repeat(1, 2))
        whole = Boxes(visible).area() > _WHOLE * Boxes(boxes).area()
        owners = self._assign(out, boxes, truth.images, whole)
        unclear = torch.cat([ignored.beziers.boxes().tensor, boxes * ~whole[:, None]])
        covered = _distances(out.locations, unclear[:, None]).amin(2) > 0
        images = torch.cat([ignored.images, truth.images])
        counted = torch.zeros_like(out.logits).index_add_(0, images, covered.float()) == 0

        positive = owners >= 0
        counted |= positive
        places = _, index = positive.nonzero(as_tuple=True)
        words = owners[places]
        locations, count = out.locations[index], max(len(index), 1)
        target = _distances(locations, boxes[words]).view(-1, 2, 2).clamp(min=1e-3)
        centreness = (target.amin(1) / target.amax(1)).prod(1).sqrt()
        weights = centreness / centreness.sum().clamp(min=1e-6)
        distances = out.distances[places]
        predicted = torch.cat([locations - distances[:, :2], locations + distances[:, 2:]], dim=1)
        offsets = (truth.points[words] - boxes[words, None, :2]) / out.strides[index, None, None]
        bezier = F.smooth_l1_loss(out.offsets[places], offsets, reduction="none").mean((1, 2))
        focal = counted * sigmoid_focal_loss(out.logits, positive.float(), alpha=0.25)
        centring = F.binary_cross_entropy_with_logits(
            out.centreness[places], centreness, reduction="sum"
        )
        return {
            "loss_score": focal.sum() / count,
            "loss_centreness": centring / count,
            "loss_box": (weights * giou_loss(predicted, boxes[words])).sum(),
            "loss_curve": (weights * bezier).sum(),
        }, truth

    def _predict(self, features: Features) -> _Outputs:
        outputs, grids = [], []
        for inlet, (name, stride) in zip(self.inlets, self.strides.items(), strict=True):
            x = inlet(features.maps[name])
            maps = torch.cat([self.score(self.score_tower(x)), self.shape(self.shape_tower(x))], 1)
            outputs.append(maps.flatten(2).transpose(1, 2).float())
            rows, columns = (torch.arange(size, device=x.device) + 0.5 for size in x.shape[2:])
            grids.append(
                stride * F.pad(torch.cartesian_prod(rows, columns).flip(1), (0, 1), value=1)
            )
        logits, centreness, distances, offsets = torch.cat(outputs, 1).split([1, 1, 4, 16], dim=2)
        grid = torch.cat(grids)
        distances = distances.clamp(max=10).exp() * grid[:, 2:]
        offsets = offsets.unflatten(2, (8, 2))
        return _Outputs(
            logits[..., 0], centreness[..., 0], distances, offsets, grid[:, :2], grid[:, 2]
        )

    def _assign(self, out: _Outputs, boxes: Tensor, images: Tensor, usable: Tensor) -> Tensor:
        """(N, R) the smallest box that each location is a positive of, or -1.

        Args:
            boxes, images, usable: (K, 4), the (K,) image of each, and (K,) whether it counts.
        """
        strides, locations = out.strides[:, None], out.locations[:, None]
        order = Boxes(boxes).area().argsort(stable=True)
        boxes, images, count = boxes[order], images[order], len(order)
        distances = _distances(locations, boxes)
        reach = distances.amax(2) / strides
        central = (locations - Boxes(boxes).get_centers()).abs().amax(2) < _RADIUS * strides
        fits = (reach <= _REACH) | (strides == strides.max())
        fits &= (reach > _REACH / 2) | (strides == strides.min())
        candidate = central & fits & (distances.amin(2) > 0) & usable[order]
        ranks = torch.where(candidate, torch.arange(count, device=boxes.device), count).T
        first = torch.full_like(out.logits, count, dtype=torch.int64)
        first.scatter_reduce_(0, images[:, None].expand_as(ranks), ranks, "amin")
        return F.pad(order, (0, 1), value=-1)[first]


def _tower(channels: int, convs: int) -> nn.Sequential:
    tower, groups = nn.Sequential(), math.gcd(32, max(channels // 4, 1))
    for _ in range(convs):
        conv = nn.Conv2d(channels, channels, 3, padding=1)
        tower.extend([conv, nn.GroupNorm(groups, channels), nn.ReLU(inplace=True)])
    return tower


def _distances(locations: Tensor, boxes: Tensor) -> Tensor:
    """From (..., 2) locations to the four sides of (..., 4) boxes; all positive inside."""
    return torch.cat([locations - boxes[..., :2], boxes[..., 2:] - locations], dim=-1)
