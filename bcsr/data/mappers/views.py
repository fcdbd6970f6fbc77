"""Views of a training photo, as detectron2 transforms."""

from __future__ import annotations

import math
from random import Random

import cv2
import numpy as np
from fvcore.transforms import Transform

from bcsr.curves.turns import turn_points
from bcsr.imaging.resizing import resize


class QuarterTurn(Transform):
    """Turns an image of this size anticlockwise, without resampling it."""

    def __init__(self, turns: int, height: int, width: int) -> None:
        super().__init__()
        self.turns, self.size = turns, (width, height)

    def apply_image(self, img: np.ndarray) -> np.ndarray:
        return np.rot90(img, self.turns)

    def apply_coords(self, coords: np.ndarray) -> np.ndarray:
        return turn_points(coords, self.turns, *self.size)


class Window(Transform):
    """An affine view of part of an image. Beyond the image it has that part's mean colour.

    Args:
        linear, shift: (2, 2) and (2,), which take a point of the image into the view.
        size: the view's width and height.
    """

    def __init__(self, linear: np.ndarray, shift: np.ndarray, size: np.ndarray) -> None:
        super().__init__()
        self.linear, self.shift, self.size = linear, shift, size

    @classmethod
    def around(
        cls,
        focus: np.ndarray,
        image_size: tuple[int, int],
        side: int,
        scale: float,
        tilted: bool,
        rng: Random,
    ) -> Window:
        """A square that shows a (2,) point, or less where the scaled image is smaller."""
        scaled = scale * np.array(image_size)
        size = scaled.round().clip(1, side).astype(int)
        place = np.array([rng.uniform(0.15, 0.85), rng.uniform(0.15, 0.85)]) * size
        corner = (scale * focus - place).clip(0, np.maximum(scaled - size, 0))
        tilt = np.eye(2)
        if tilted:
            angle, stretch = rng.gauss(0, rng.choice([0.04, 0.2])), math.exp(rng.gauss(0, 0.1))
            cos, sin = math.cos(angle), math.sin(angle)
            shear = [[stretch, rng.gauss(0, 0.07)], [0, 1 / stretch]]
            tilt = np.array([[cos, -sin], [sin, cos]]) @ shear
        return cls(scale * tilt, size / 2 - tilt @ (corner + size / 2), size)

    def apply_coords(self, coords: np.ndarray) -> np.ndarray:
        return coords @ self.linear.T + self.shift

    def apply_image(self, img: np.ndarray) -> np.ndarray:
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * self.size
        seen = (corners - self.shift) @ np.linalg.inv(self.linear).T
        limit = np.array(img.shape[1::-1])
        low = np.floor(seen.min(0) - 2).clip(0, limit - 1).astype(int)
        high = np.ceil(seen.max(0) + 2).clip(low + 1, limit).astype(int)
        part = img[low[1] : high[1], low[0] : high[0]]
        if (scale := math.sqrt(np.linalg.det(self.linear))) < 0.7:  # Warping alone would alias.
            part = resize(part, *(scale * np.array(part.shape[:2])))
        linear = self.linear * (high - low) / part.shape[1::-1]
        # OpenCV puts the centre of a pixel at whole coordinates.
        shift = self.apply_coords(low) + linear @ (0.5, 0.5) - 0.5
        return cv2.warpAffine(
            part,
            np.column_stack([linear, shift]),
            self.size.tolist(),
            flags=cv2.INTER_CUBIC,
            borderValue=cv2.mean(part),
        )
