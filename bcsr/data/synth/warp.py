"""Bends a straight line of text and views it in perspective."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from bcsr.curves.bernstein import bernstein

from ..geometry import crop_box
from .typeset import Line

_T = np.linspace(0, 1, 12)
_FIT = np.linalg.pinv(bernstein(_T))  # (4, 12): points at _T -> least-squares control points.
_MARGIN = 0.15, 0.12  # Between ink and curves, along and across the text, in text heights.
_CONDENSED_SHARE = 0.12


@dataclass(frozen=True)
class Warp:
    """An invertible map from a straight line centred on the origin to the picture.

    Attributes:
        arch: coefficients of x^2 and x^3 added to y. Letters stay upright.
        curvature: 1 / radius of the circle that the line follows. Letters turn with it.
        view: a (3, 3) homography, applied last.
    """

    arch: tuple[float, float]
    curvature: float
    view: np.ndarray

    @classmethod
    def random(cls, layout: str, width: int, height: int, rng: Random) -> "Warp":
        """A warp of the given layout for ink of this size."""
        arch, curvature = (0.0, 0.0), 0.0
        angle, shear, depth = rng.gauss(0, 0.025), rng.gauss(0, 0.04), 0.0
        if rng.random() < 0.08:
            shear -= rng.uniform(0.1, 0.35)
        if layout == "slanted":
            angle, shear, depth = rng.gauss(0, 0.24), rng.gauss(0, 0.18), rng.uniform(-0.55, 0.55)
        elif layout == "curved":
            angle = rng.gauss(0, rng.choice([0.28, 0.28, 0.6]))  # Or on the flank of a round sign.
            bend = rng.choice([1, 1, -1]) * min(rng.triangular(0.2, 2.6, 0.7), 0.6 * width / height)
            if rng.random() < 0.75:
                curvature = bend / width
            else:
                arch = 0.4 * bend / width, rng.gauss(0, 0.4) * bend / width**2
        stretch = math.exp(rng.gauss(-0.25, 0.3) if layout == "slanted" else rng.gauss(-0.08, 0.2))
        if layout == "straight" and rng.random() < _CONDENSED_SHARE:
            stretch = rng.uniform(0.5, 0.8)
        cos, sin = math.cos(angle), math.sin(angle)
        # A wall seen from the side tilts the baseline and leaves the stems upright.
        tilt = [[1, 0], [sin, 1]] if layout == "slanted" and rng.random() < 0.5 else None
        view = np.eye(3)
        view[:2, :2] = np.array(tilt or [[cos, -sin], [sin, cos]]) @ [[stretch, shear], [0, 1]]
        view[2, 0] = depth / max(width, 2 * height)
        return cls(arch, curvature, view)

    def forward(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y = y + self._rise(x)
        if self.curvature:
            radius = 1 / self.curvature
            x, y = (radius - y) * np.sin(x / radius), radius - (radius - y) * np.cos(x / radius)
        return _project(self.view, x, y)

    def inverse(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = _project(np.linalg.inv(self.view), x, y)
        if self.curvature:
            radius = 1 / self.curvature
            sin, cos = x / radius, 1 - y / radius
            x, y = radius * np.arctan2(sin, cos), radius * (1 - np.sqrt(sin * sin + cos * cos))
        return x, y - self._rise(x)

    def _rise(self, x: np.ndarray) -> np.ndarray | float:
        return x * x * (self.arch[0] + self.arch[1] * x) if any(self.arch) else 0.0


def _project(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    u, v, w = (a * x + (b * y + c) for a, b, c in matrix.tolist())
    return u / w, v / w


def warp_line(line: Line, layout: str, rng: Random) -> tuple[np.ndarray, np.ndarray]:
    """A crop around the warped line: (h, w) uint8 coverage and the (8, 2) curves of its text."""
    x0, y0, x1, y1 = line.box
    width, height = x1 - x0, y1 - y0
    warp = Warp.random(layout, width, max(height, 12), rng)

    def edges(along: float, across: float) -> np.ndarray:
        """(2, 12, 2): points on the top and bottom edge of the ink, with these margins."""
        x = np.outer([1, -1], (_T - 0.5) * (width + 2 * along))
        return np.stack(warp.forward(x, np.array([[-1], [1]]) * (height / 2 + across)), axis=-1)

    size = max(height, 16)
    curves = (_FIT @ edges(_MARGIN[0] * size, _MARGIN[1] * size)).reshape(8, 2)
    left, top, right, bottom = crop_box(edges(0, (size - height) / 2).reshape(-1, 2), size, rng)
    x, y = warp.inverse(
        np.arange(left + 0.5, right, dtype=np.float32)[None],
        np.arange(top + 0.5, bottom, dtype=np.float32)[:, None],
    )
    mask = cv2.remap(line.mask, x + (x0 + x1 - 1) / 2, y + (y0 + y1 - 1) / 2, cv2.INTER_LINEAR)
    return mask, curves - (left, top)
