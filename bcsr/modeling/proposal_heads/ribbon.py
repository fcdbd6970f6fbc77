"""Finds words and lines by marking a ribbon along the middle of each."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from torch import Tensor, nn

from bcsr.curves.targets import ribbon_targets
from bcsr.curves.tracing import trace_ribbons
from bcsr.errors import InputError
from bcsr.layers.blocks import conv_bn_relu

from ..registry import PROPOSAL_HEAD_REGISTRY
from ..words import Features, Words
from .base import ProposalHead
from .ribbon_loss import ribbon_losses

_TYPICAL_HEIGHT = 2.0  # Log of a text height in cells, from which predictions start.


@PROPOSAL_HEAD_REGISTRY.register()
class RibbonHead(ProposalHead):
    """Each cell says whether it lies on a word's ribbon, and where that word's edges are.

    Connected cells make a word, and its curves are fitted to their points. Every prediction is
    local, so a small network learns it quickly, a line may be of any length, and nested arcs need
    no suppression.

    Args:
        min_score: for a cell to count as ribbon.
        maps: ["words"], or ["words", "lines"] to mark whole lines in a second map.
    """

    @configurable
    def __init__(
        self,
        *,
        name: str,
        shape: ShapeSpec,
        convs: int,
        min_score: float,
        maps: Sequence[str] = ("words",),
    ) -> None:
        super().__init__()
        self.name, self.stride, self.min_score = name, shape.stride, min_score
        self.maps, channels = list(maps), shape.channels
        if self.maps not in (["words"], ["words", "lines"]):
            raise InputError(f"MODEL.PROPOSAL_HEAD.MAPS is [words] or [words, lines]: {maps}")
        self.tower = nn.Sequential(*(conv_bn_relu(channels, channels) for _ in range(convs)))
        self.output = _output_layer(channels)
        if "lines" in self.maps:
            self.line_context = _context(channels)
            self.line_output = _output_layer(channels)

    @classmethod
    def from_config(cls, cfg: CfgNode, shapes: Mapping[str, ShapeSpec]) -> dict[str, Any]:
        head = cfg.MODEL.PROPOSAL_HEAD
        (name,) = head.IN_FEATURES
        return {
            "name": name,
            "shape": shapes[name],
            "convs": head.CONVS,
            "min_score": head.MIN_SCORE,
            "maps": head.MAPS,
        }

    def propose(self, features: Features) -> Words:
        outputs = self(features.maps[self.name]).detach().float().cpu().numpy()
        images, curves, scores = [], [], []
        cells = (features.sizes / self.stride).ceil().int().tolist()
        for image, (width, height) in enumerate(cells):
            ribbons = trace_ribbons(outputs[image, :6, :height, :width], self.min_score)
            images += [image] * len(ribbons.bands)
            curves += [self.stride * band.bezier for band in ribbons.bands]
            scores += ribbons.scores.tolist()
        like = features.sizes
        points = like.new_tensor(np.reshape(curves, (-1, 8, 2)))
        return Words.unread(like.new_tensor(images).long(), points, like.new_tensor(scores))

    def losses(
        self,
        features: Features,
        truth: Words,
        ignored: Words,
        lines: tuple[Words, Words] | None = None,
    ) -> tuple[dict[str, Tensor], Words]:
        """As `ProposalHead.losses`.

        Args:
            lines: the truth and the don't-care regions of the line map. Curves that adjoin are
                one line. By default, each word is a line.
        """
        count, _, height, width = features.maps[self.name].shape
        labels, maps = {"words": (truth, ignored), "lines": lines or (truth, ignored)}, []
        for name in self.maps:
            legible, unsure = (self._by_image(words, count) for words in labels[name])
            draw = partial(ribbon_targets, shape=(height, width), lines=name == "lines")
            maps.append(list(map(draw, legible, unsure)))
        return self.map_losses(features, features.sizes.new_tensor(np.stack(maps, 1))), truth

    def map_losses(self, features: Features, targets: Tensor) -> dict[str, Tensor]:
        """The losses against (N, len(maps), h, w, 7) targets that are drawn already."""
        outputs = self(features.maps[self.name]).float().permute(0, 2, 3, 1).split(6, dim=3)
        return {
            name + suffix: loss
            for suffix, *pair in zip(("", "_lines"), outputs, targets.unbind(1), strict=False)
            for name, loss in ribbon_losses(*pair).items()
        }

    def _by_image(self, words: Words, count: int) -> list[np.ndarray]:
        """The (K, 8, 2) curves of each image, in cells."""
        words = words.to("cpu")
        return [
            words.points[words.images == i].double().numpy() / self.stride for i in range(count)
        ]

    def forward(self, features: Tensor) -> Tensor:
        """(N, C, h, w) -> (N, 6 * len(maps), h, w)."""
        x = self.tower(features)
        if "lines" not in self.maps:
            return self.output(x)
        context = F.interpolate(self.line_context(features), x.shape[2:], mode="bilinear")
        return torch.cat([self.output(x), self.line_output(F.relu(x + context))], dim=1)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        """Given the weights of a head that marks only words, it starts by marking them twice."""
        if "lines" in self.maps and not any(key.startswith(f"{prefix}line_") for key in state_dict):
            state_dict |= self.line_context.state_dict(prefix=f"{prefix}line_context.")
            for name in "weight", "bias":
                if (tensor := state_dict.get(f"{prefix}output.{name}")) is not None:
                    state_dict[f"{prefix}line_output.{name}"] = tensor
        super()._load_from_state_dict(state_dict, prefix, *args)


def _output_layer(channels: int) -> nn.Conv2d:
    """Gives the score, the log height, and the way to the top and bottom edge in text heights."""
    layer = nn.Conv2d(channels, 6, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([-3, _TYPICAL_HEIGHT, 0, -0.5, 0, 0.5]))
    return layer


def _context(channels: int) -> nn.Sequential:
    """Looks across the spaces of a line, at half the resolution. It starts by adding nothing."""
    spread = nn.Conv2d(channels, channels, 3, padding=(1, 2), dilation=(1, 2), bias=False)
    norm = nn.BatchNorm2d(channels)
    nn.init.zeros_(norm.weight)
    return nn.Sequential(conv_bn_relu(channels, channels, stride=2, size=4), spread, norm)
