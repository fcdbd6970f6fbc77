"""A picture that is being drawn, with the outlines of its words and lines."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from bcsr.curves.bernstein import evenly_spaced
from bcsr.curves.turns import UNIT_RECTANGLE

from .lettering import Lettering, Style

Colour = tuple[float, float, float]
# Takes x and y arrays of one shape to others.
Mapping = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_ON_CURVE = np.kron(np.eye(2), evenly_spaced(4))  # From 8 control points to 8 on the curves.
_CONTROL = np.linalg.inv(_ON_CURVE)


class Box(NamedTuple):
    """A level rectangle in pixels."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, x: float, y: float, width: float, height: float) -> Box:
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def inset(self, margin: float) -> Box:
        return Box(self.left + margin, self.top + margin, self.right - margin, self.bottom - margin)

    def meets(self, other: Box) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Sheet:
    """Starts transparent. Whatever is drawn beyond its edges is cut off.

    Attributes:
        pixels: (h, w, 4) uint8 RGBA, with the colours multiplied by the opacity.
        texts, words: each word's text and (8, 2) curves.
        lines: (8, 2) curves. Those of one line adjoin, and are at most `piece` pixels long.
    """

    def __init__(self, width: float, height: float, piece: float = 128) -> None:
        self.pixels = np.zeros((max(math.ceil(height), 1), max(math.ceil(width), 1), 4), np.uint8)
        self.box, self.piece = Box(0, 0, *self.pixels.shape[1::-1]), piece
        self.texts: list[str] = []
        self.words: list[np.ndarray] = []
        self.lines: list[np.ndarray] = []

    def fill(self, box: Box, colour: Colour, radius: float = 0) -> None:
        """A solid rectangle, with corners rounded by `radius`."""
        x0, y0, x1, y1 = map(round, box)
        x1, y1, r = max(x1 - 1, x0), max(y1 - 1, y0), int(radius)
        r = max(min(r, (x1 - x0) // 2, (y1 - y0) // 2), 0)
        cv2.rectangle(self.pixels, (x0 + r, y0), (x1 - r, y1), (*colour, 255), -1)
        if r:
            cv2.rectangle(self.pixels, (x0, y0 + r), (x1, y1 - r), (*colour, 255), -1)
            for centre in (x0 + r, y0 + r), (x1 - r, y0 + r), (x0 + r, y1 - r), (x1 - r, y1 - r):
                cv2.circle(self.pixels, centre, r, (*colour, 255), -1)

    def stroke(self, points: np.ndarray | list, colour: Colour, thickness: int = 1) -> None:
        """A line through (n, 2) points."""
        fixed = (16 * np.asarray(points)).astype(np.int32)
        cv2.polylines(self.pixels, [fixed], False, (*colour, 255), thickness, cv2.LINE_AA, 4)

    def frame(self, box: Box, colour: Colour, thickness: int = 1) -> None:
        x0, y0, x1, y1 = map(round, box)
        cv2.rectangle(self.pixels, (x0, y0), (x1, y1), (*colour, 255), thickness)

    def circle(
        self, x: float, y: float, radius: float, colour: Colour, thickness: int = -1
    ) -> None:
        centre, fixed = (round(16 * x), round(16 * y)), max(round(16 * radius), 0)
        cv2.circle(self.pixels, centre, fixed, (*colour, 255), thickness, cv2.LINE_AA, 4)

    def paste(self, image: np.ndarray, x: float, y: float) -> None:
        """An opaque (h, w, 3) picture."""
        here, there = self._overlap(image, round(x), round(y))
        if image[there].size:
            self.pixels[here] = cv2.cvtColor(image[there], cv2.COLOR_RGB2RGBA)

    def stamp(self, mask: np.ndarray, x: float, y: float, colour: Colour) -> None:
        """Paint through (h, w) uint8 coverage, with no label."""
        here, there = self._overlap(mask, round(x), round(y))
        if mask[there].size:
            alpha, under = mask[there] * np.float32(1 / 255), self.pixels[here]
            ink = cv2.repeat(np.array([[[*colour, 255]]], np.uint8), *alpha.shape)
            under[:] = cv2.blendLinear(ink, under, alpha, 1 - alpha)

    def print(self, line: Lettering, x: float, y: float, colour: Colour) -> Box:
        """Draw and label a line with its top left corner here, and return its outline."""
        self.stamp(line.mask, x, y, colour)
        boxes = line.boxes + (round(x), round(y)) * 2
        outline = Box(*boxes[-1].tolist())
        if outline.meets(self.box):
            cuts = np.linspace(outline.left, outline.right, int(outline.width / self.piece) + 2)
            pieces = np.tile(boxes[-1], (len(cuts) - 1, 1))
            pieces[:, 0], pieces[:, 2] = cuts[:-1], cuts[1:]
            self.texts += line.words
            self.words += list(_curves(boxes[:-1]))
            self.lines += list(_curves(pieces))
        return outline

    def write(
        self, text: str, style: Style, box: Box, colour: Colour, align: float = 0
    ) -> Box | None:
        """Print what fits of a text in the middle of a box's height.

        Args:
            align: 0 for left, 0.5 for centred, 1 for right, or -1 for justified.
        """
        line = style.set(text, box.width, align < 0) if box.meets(self.box) else None
        if not line:
            return None
        baseline = (box.top + box.bottom) / 2 + 0.3 * style.size
        x = box.left + max(align, 0) * (box.width - line.width)
        return self.print(line, x, baseline - line.baseline, colour)

    def embed(self, other: Sheet, forward: Mapping, inverse: Mapping, within: Box) -> None:
        """Lay another sheet over a part of this one. `forward` takes its points here."""
        x0, y0, x1, y1 = np.clip(within, 0, self.box[2:] * 2).round().astype(int)
        if x0 == x1 or y0 == y1:
            return
        x, y = inverse(
            *np.meshgrid(*(np.arange(*r, dtype="f") + 0.5 for r in ((x0, x1), (y0, y1))))
        )
        over = cv2.remap(other.pixels, x - 0.5, y - 0.5, cv2.INTER_LINEAR)
        under, clear = self.pixels[y0:y1, x0:x1], cv2.merge([255 - over[..., 3]] * 4)
        under[:] = cv2.add(over, cv2.multiply(under, clear, scale=1 / 255))
        self.texts += other.texts
        for own, curves in (self.words, other.words), (self.lines, other.lines):
            points = _ON_CURVE @ np.reshape(curves, (-1, 8, 2))
            own += list(_CONTROL @ np.stack(forward(points[..., 0], points[..., 1]), axis=-1))

    def _overlap(self, image: np.ndarray, x: int, y: int) -> tuple[tuple[slice, ...], ...]:
        """What an image at this place shares with the sheet, as slices of each."""
        here, there = [], []
        for start, length, limit in zip((y, x), image.shape, self.pixels.shape, strict=False):
            low = max(start, 0)
            high = max(min(start + length, limit), low)
            here.append(slice(low, high))
            there.append(slice(low - start, high - start))
        return tuple(here), tuple(there)


def _curves(boxes: np.ndarray) -> np.ndarray:
    """(K, 4) level boxes -> (K, 8, 2)."""
    return boxes[:, None, :2] + UNIT_RECTANGLE * (boxes[:, None, 2:] - boxes[:, None, :2])
