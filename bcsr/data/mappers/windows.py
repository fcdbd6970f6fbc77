"""Data for a ribbon head whose batches are used several times."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.structures import Instances

from bcsr.curves.targets import ribbon_targets
from bcsr.structures.batches import WindowBatch

from ..camera import photographed, recoloured
from .base import Input
from .spotting import SpottingMapper

_DEGRADED_SHARE = 0.4
_LEAST_HEIGHT = 4.0  # A window that is poor already still gets what text this high can bear.


class WindowMapper(SpottingMapper):
    """Draws the targets once, in the loader, and changes the windows at each use."""

    def __init__(self, cfg: CfgNode) -> None:
        super().__init__(cfg)
        (level,) = cfg.MODEL.PROPOSAL_HEAD.IN_FEATURES
        self.stride = 2 ** int(level[1:])

    def batch(self, samples: list[Input], rng: Random) -> WindowBatch:
        keys = ["instances", "lines"][: 1 + self.lines]
        ribbons = [[self._targets(s[key], key == "lines") for key in keys] for s in samples]
        return WindowBatch(
            torch.from_numpy(np.stack([self._filled(sample["image"]) for sample in samples])),
            torch.full((len(samples), 2), self.window),
            torch.from_numpy(np.array(ribbons)).half(),
            torch.tensor([max(sample["text_height"], _LEAST_HEIGHT) for sample in samples]),
        )

    def vary(self, batch: WindowBatch) -> WindowBatch:
        """Rolled round by whole cells, recoloured and degraded."""
        cells = (torch.randint(-12, 13, (2,)) * (torch.rand(2) < 0.7)).tolist()
        images = batch.images.roll([self.stride * shift for shift in cells], (1, 2))
        chances = torch.rand_like(batch.text_heights)
        severities = (1 - chances / _DEGRADED_SHARE).clamp(min=0)
        planes = recoloured(images.movedim(3, 1).contiguous().float(), invert=0.1)
        images = photographed(planes, batch.text_heights, severities).round_().byte().movedim(1, 3)
        return replace(batch, images=images, ribbons=batch.ribbons.roll(cells, (2, 3)))

    def _filled(self, image: torch.Tensor) -> np.ndarray:
        """A (3, h, w) image as a whole window, filled up with its mean colour."""
        pixels = image.movedim(0, 2).numpy()
        below, right = self.window - np.array(pixels.shape[:2])
        return cv2.copyMakeBorder(
            pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=cv2.mean(pixels)
        )

    def _targets(self, labels: Instances, lines: bool) -> np.ndarray:
        curves = labels.gt_beziers.tensor.double().numpy() / self.stride
        ignore, side = labels.gt_ignore.numpy(), self.window // self.stride
        targets = ribbon_targets(curves[~ignore], curves[ignore], (side, side), lines)
        rows, columns = (-(-length // self.stride) for length in labels.image_size)
        targets[rows:] = targets[:, columns:] = 0
        return targets
