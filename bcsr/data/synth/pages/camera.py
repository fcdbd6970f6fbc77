"""How a flat sheet comes to look in a picture."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from bcsr.imaging.resizing import resize

from ...degrade import degrade
from .sheet import Box
from .supplies import scaled


@dataclass(frozen=True)
class View:
    """An invertible map from a sheet into a picture.

    Attributes:
        matrix: a (3, 3) homography.
        wave: the height, the radians a pixel and the phase of a bend that follows it.
    """

    matrix: np.ndarray
    wave: tuple[float, float, float] = (0, 0, 0)

    @classmethod
    def random(cls, size: float, rng: Random, angle: float = 0, bent: bool = False) -> View:
        """A slanted view that keeps the origin in place, for a sheet of about this size."""
        strength = rng.choice([0.25, 0.5, 1])
        angle += rng.uniform(-math.pi, math.pi) if rng.random() < 0.05 else 0
        angle += rng.gauss(0, 0.2 * strength)
        cos, sin = math.cos(angle), math.sin(angle)
        shear = [rng.gauss(0, 0.12 * strength) for _ in range(2)]
        squeeze = 1 - 0.35 * strength * rng.random()
        matrix = np.eye(3)
        matrix[:2, :2] = np.array([[cos, -sin], [sin, cos]]) @ [[squeeze, shear[0]], [shear[1], 1]]
        matrix[2, :2] = [rng.uniform(-0.3, 0.3) * strength / size for _ in range(2)]
        rate = rng.uniform(0.006, 0.022)
        return cls(matrix, (bent * rng.uniform(0.03, 0.25) / rate, rate, rng.uniform(0, 7)))

    def moved(self, source: tuple[float, float], target: tuple[float, float]) -> View:
        """This view about a point of the sheet, which it takes to a point of the picture."""
        before, after = np.eye(3), np.eye(3)
        before[:2, 2], after[:2, 2] = np.negative(source), target
        return replace(self, matrix=after @ self.matrix @ before)

    def forward(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = _project(self.matrix, x, y)
        return x, y + self._rise(x)

    def inverse(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _project(np.linalg.inv(self.matrix), x, y - self._rise(x))

    def bounds(self, box: Box, inverse: bool = False) -> Box:
        """The box around what becomes of a box."""
        grid = np.meshgrid(np.linspace(box.left, box.right, 9), [box.top, box.bottom])
        x, y = (self.inverse if inverse else self.forward)(*grid)
        return Box(x.min(), y.min(), x.max(), y.max())

    def _rise(self, x: np.ndarray) -> np.ndarray | float:
        height, rate, phase = self.wave
        return height * np.sin(rate * x + phase) if height else 0.0


def _project(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    u, v, w = (a * x + (b * y + c) for a, b, c in matrix.tolist())
    return u / w, v / w


def photograph(image: np.ndarray, text_height: float, rng: Random) -> np.ndarray:
    """An (h, w, 3) picture in uneven light, creased, and as blurred as text this high can bear."""
    size, noise = image.shape[1::-1], np.random.default_rng(rng.getrandbits(32))
    if rng.random() < 0.6:
        knots = noise.random((rng.randint(2, 6), rng.randint(2, 6)), np.float32)
        field = cv2.resize(knots, size, interpolation=cv2.INTER_CUBIC)
        shade = (0.5 + rng.choice([1, 1, 3, 20]) * (field - 0.5)).clip(0, 1) * rng.uniform(
            0.1, 0.55
        )
        light = np.full_like(image, rng.choice([0, 0, 0, 255]))
        image = cv2.blendLinear(light, image, shade, 1 - shade)
    if rng.random() < 0.2:
        creased = image.copy()
        for start, end in noise.integers(-50, max(size) + 50, (rng.randint(1, 5), 2, 2)).tolist():
            cv2.line(
                creased, start, end, [rng.choice([0, 255])] * 3, rng.randint(1, 3), cv2.LINE_AA
            )
        share = scaled(0.08, 0.6, rng)
        image = cv2.addWeighted(creased, share, image, 1 - share, 0)
    if rng.random() < 0.25:
        gain = rng.uniform(0.3, 1)
        image = cv2.addWeighted(image, gain, image, 0, rng.uniform(0, 200) * (1 - gain))
    severity = rng.choice([0.4, 1.2]) * rng.random()
    return resize(degrade(image, text_height, severity, rng), *image.shape[:2])
