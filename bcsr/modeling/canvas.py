"""The size and orientation in which a crop is restored."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from bcsr.curves.turns import levelling_turns, turn_points
from bcsr.structures import Beziers

HEIGHT = 32  # Of a crop that its text fills. Restorers are trained at this height.
_STEP = 16
_MAX_HEIGHT, _MAX_WIDTH = 96, 4096


def canvas_sizes(rows: Tensor, columns: Tensor, text_heights: Tensor) -> Tensor:
    """(N, 2) heights and widths for upright crops, from three (N,) sizes in pixels."""
    # Curved or loosely cut text takes up only part of its crop's height.
    wanted = 0.8 * HEIGHT * rows / text_heights.clamp(min=1)
    height = ((wanted / _STEP).floor() * _STEP).clamp(HEIGHT, _MAX_HEIGHT)
    ideal = columns * height / rows
    step = _STEP * (1 + (ideal >= 8 * _STEP).float())
    width = ((ideal / step).round() * step).clamp(2 * _STEP, _MAX_WIDTH)
    return torch.stack([height, width], 1).long()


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
        turns = torch.as_tensor(levelling_turns(points.numpy(force=True)), device=points.device)
        shapes = points.new_tensor([image.shape[1:] for image in images])
        upright = torch.where(turns[:, None] % 2 == 1, shapes.flip(1), shapes)
        sizes = canvas_sizes(upright[:, 0], upright[:, 1], beziers.sizes()[0])
        each = zip(images, points, turns.tolist(), sizes, (sizes / upright).flip(1), strict=True)
        return [
            cls(turn, tuple(size.tolist()), turn_points(own, turn, *image.shape[:0:-1]) * zoom)
            for image, own, turn, size, zoom in each
        ]

    def turn(self, image: Tensor) -> Tensor:
        return image.rot90(self.turns, (1, 2)) if self.turns else image

    def turn_back(self, image: Tensor) -> Tensor:
        return image.rot90(-self.turns, (1, 2)) if self.turns else image
