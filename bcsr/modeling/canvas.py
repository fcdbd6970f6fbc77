"""The size and orientation in which a crop is restored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bcsr.structures import Beziers

HEIGHT = 32  # Of a crop that its text fills. Restorers are trained at this height.
_STEP = 16
_MAX_HEIGHT, _MAX_WIDTH = 96, 4096


@dataclass(frozen=True)
class Canvas:
    """A crop turned so that its text runs to the right, and resized so that it is about 32 high.

    Attributes:
        turns: quarter turns anticlockwise.
        size: (height, width), multiples of 16.
        points: (8, 2) curves of the text on the canvas.
    """

    turns: int
    size: tuple[int, int]
    points: Tensor

    @classmethod
    def for_images(cls, images: Sequence[Tensor], points: Tensor | None) -> list["Canvas"]:
        """For (3, h, w) crops and their (N, 8, 2) curves. Without curves, text fills each crop."""
        if points is None:
            boxes = torch.tensor([[0, 0, image.shape[2], image.shape[1]] for image in images])
            points = Beziers.from_boxes(boxes).tensor
        beziers = Beziers(points)
        each = zip(
            images, points, beziers.turns().tolist(), beziers.sizes()[0].tolist(), strict=True
        )
        return [cls._fit(*arguments) for arguments in each]

    @classmethod
    def _fit(cls, image: Tensor, points: Tensor, turns: int, text_height: float) -> "Canvas":
        _, rows, columns = image.shape
        for _ in range(turns):
            points = torch.stack([points[:, 1], columns - points[:, 0]], dim=1)
            rows, columns = columns, rows
        # Curved or loosely cut text takes up only part of its crop's height.
        wanted = 0.8 * HEIGHT * rows / max(text_height, 1)
        height = min(max(math.floor(wanted / _STEP) * _STEP, HEIGHT), _MAX_HEIGHT)
        ideal = columns * height / rows
        step = _STEP if ideal < 8 * _STEP else 2 * _STEP
        width = min(max(round(ideal / step) * step, 2 * _STEP), _MAX_WIDTH)
        return cls(
            turns, (height, width), points * points.new_tensor([width / columns, height / rows])
        )

    def turn(self, image: Tensor) -> Tensor:
        return image.rot90(self.turns, (1, 2)) if self.turns else image

    def turn_back(self, image: Tensor) -> Tensor:
        return image.rot90(-self.turns, (1, 2)) if self.turns else image
