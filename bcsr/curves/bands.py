"""The strip of an image that a word or a line covers, however long and winding."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from .bernstein import evenly_spaced

_CUTS = 33  # Across one curve pair. Even a half circle then strays by under 0.2% of its radius.
_FIT = np.linalg.pinv(evenly_spaced(12))
_MAX_SIDE = 32_000  # Of what `cv2.remap` takes and gives.
_WIDTH_STEP, _MAX_WIDTH = 16, 4096
_MAX_SAMPLES = 4  # Along a side of a cell. Larger text is shrunk before it is sampled.


@dataclass(frozen=True, eq=False)
class Band:
    """Text between two polylines. A position t runs along it, from 0 to 1 in reading order.

    Attributes:
        cuts: (n, 2, 2), the top and the bottom point at n evenly spaced positions, as (x, y).
            Pixel i covers [i, i + 1).
    """

    cuts: np.ndarray

    @classmethod
    def from_bezier(cls, points: np.ndarray) -> Band:
        """From (8, 2) control points. The position is the curves' own parameter."""
        sides = np.concatenate([points[:4], points[:3:-1]], axis=1)
        return cls((evenly_spaced(_CUTS) @ sides).reshape(-1, 2, 2))

    @classmethod
    def from_box(cls, x0: float, y0: float, x1: float, y1: float) -> Band:
        """Level text that fills a box."""
        return cls(np.array([[[x0, y0], [x0, y1]], [[x1, y0], [x1, y1]]], float))

    @cached_property
    def height(self) -> float:
        across = self.cuts[:, 0] - self.cuts[:, 1]
        return float(np.hypot(across[:, 0], across[:, 1]).sum()) / len(across)

    @cached_property
    def length(self) -> float:
        steps = (self.cuts[1:] - self.cuts[:-1]).sum(1)
        return float(np.hypot(steps[:, 0], steps[:, 1]).sum()) / 2

    @property
    def aspect_ratio(self) -> float:
        return self.length / max(self.height, 1)

    @property
    def bezier(self) -> np.ndarray:
        """The (8, 2) control points that follow it best."""
        return self.beziers(np.array([[0.0, 1.0]]))[0]

    @property
    def polygon(self) -> np.ndarray:
        """(2n, 2) points along the top, then back along the bottom."""
        return np.concatenate([self.cuts[:, 0], self.cuts[::-1, 1]])

    def at(self, t: np.ndarray) -> np.ndarray:
        """The (..., 2, 2) cuts at (...) positions. Past its ends, a band goes straight on."""
        place = t * (len(self.cuts) - 1)
        index = np.minimum(np.maximum(place.astype(int), 0), len(self.cuts) - 2)
        before = self.cuts[index]
        return before + (place - index)[..., None, None] * (self.cuts[index + 1] - before)

    def part(self, start: float, end: float) -> Band:
        """The band between two positions."""
        count = max(math.ceil((end - start) * (len(self.cuts) - 1)) + 1, 2)
        return Band(self.at(np.linspace(start, end, count)))

    def beziers(self, spans: np.ndarray) -> np.ndarray:
        """The (K, 8, 2) control points that best follow each of (K, 2) starts and ends."""
        t = spans[:, :1] + (spans[:, 1:] - spans[:, :1]) * np.arange(12) / 11
        sides = _FIT @ self.at(t).reshape(-1, 12, 4)
        return np.concatenate([sides[..., :2], sides[:, ::-1, 2:]], axis=1)

    def expanded(self, along: float, across: float) -> Band:
        """Grown at both ends and on both sides, by these shares of its height."""
        reach = along / max(self.aspect_ratio, 0.1)
        cuts = self.part(-reach, 1 + reach).cuts
        return Band(cuts + across * (cuts - cuts[:, ::-1]))

    def upside_down(self) -> Band:
        return Band(self.cuts[::-1, ::-1])

    def window(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The x0, y0, x1, y1 of the pixels that it touches in an image of this size: 1 or more."""
        points = self.cuts.reshape(-1, 2)
        (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
        x0, y0 = min(max(int(left) - 1, 0), width - 1), min(max(int(top) - 1, 0), height - 1)
        x1, y1 = min(int(right) + 2, width), min(int(bottom) + 2, height)
        return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)

    def straighten(self, image: np.ndarray, rows: int, columns: int) -> np.ndarray:
        """BezierAlign in OpenCV: an (h, w, 3) image -> a level (rows, columns, 3) strip.

        Each cell is the mean of about one sample for each pixel that it covers. Beyond the image's
        edge lies the mean colour of the text's surroundings.
        """
        x0, y0, x1, y1 = self.window(image.shape[1], image.shape[0])
        pixels, cuts = image[y0:y1, x0:x1], self.cuts - (x0, y0)
        down, along = self.height / rows, self.length / columns
        if (shrink := max(min(down, along) / _MAX_SAMPLES, max(pixels.shape) / _MAX_SIDE)) > 1:
            size = math.ceil((x1 - x0) / shrink), math.ceil((y1 - y0) / shrink)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            cuts = cuts * (size[0] / (x1 - x0), size[1] / (y1 - y0))
            down, along = down / shrink, along / shrink
        height, width = (
            cells * min(max(math.ceil(pitch - 0.01), 1), 2 * _MAX_SAMPLES, _MAX_SIDE // cells)
            for cells, pitch in ((rows, down), (columns, along))
        )
        # OpenCV puts the centre of a pixel at whole coordinates.
        sides = Band(cuts - 0.5).at((np.arange(width) + 0.5) / width).swapaxes(0, 1)
        share = (np.arange(height, dtype=np.float32)[:, None] + 0.5) / height
        # Not as a matrix product: BLAS would wake threads, which then spin on the networks' cores.
        top, bottom = sides.reshape(2, -1).astype(np.float32)
        grid = top + share * (bottom - top)
        # The edge pixels reach to the image's own edge, and the ground begins beyond it.
        framed = cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        grid = (grid + 1).reshape(height, width, 2)
        strip = cv2.remap(framed, grid, None, cv2.INTER_LINEAR, borderValue=cv2.mean(pixels))  # type: ignore[call-overload]
        return cv2.resize(strip, (columns, rows), interpolation=cv2.INTER_AREA)

    def locate(self, points: np.ndarray) -> np.ndarray:
        """Where (P, 2) points lie in it: (P, 2), from 0 to 1 along it and from its top down."""
        cuts = self.cuts
        distances = np.square(points[:, None] - (cuts[1:] + cuts[:-1]).sum(1) / 4).sum(2)
        index = distances.argmin(1)
        t = (index + 0.5) / (len(cuts) - 1)
        # One step of Newton's method from the middle of the nearest piece, then a second.
        corner, along = cuts[index], (cuts[index + 1] - cuts[index]) * (len(cuts) - 1)
        share = np.full(len(points), 0.5)
        for _ in range(2):
            cut = corner + (t - index / (len(cuts) - 1))[:, None, None] * along
            down = cut[:, 1] - cut[:, 0]
            onward = along[:, 0] + share[:, None] * (along[:, 1] - along[:, 0])
            miss = points - cut[:, 0] - share[:, None] * down
            area = np.maximum(cross(onward, down), 1e-6)
            t, share = t + cross(miss, down) / area, share + cross(onward, miss) / area
        return np.column_stack([t, share])


def strip_width(aspect_ratio: float, base: int, per_aspect: int) -> int:
    """The columns in which to read text of this shape, in few enough steps to be shared."""
    ideal = base + per_aspect * aspect_ratio
    step = _WIDTH_STEP * 2 ** max(math.floor(math.log2(max(ideal, 1) / 128)), 0)
    return min(max(round(ideal / step) * step, 2 * _WIDTH_STEP), _MAX_WIDTH)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The (...) cross products of (..., 2) vectors."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
