"""Sets one line of text at any size, and says where its words are."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from ..fonts import SIZE, Font, Glyph
from ..printing import faded, inked

_MIN_HEIGHT = 0.45  # In ems. Lower ink, such as a dash, gets an outline of this height.
_MARGIN = np.array([-0.15, -0.12, 0.15, 0.12])  # Between ink and outline, in heights of the ink.
_DOTS = 10  # In an em of dot-matrix print.


class Lettering(NamedTuple):
    """A line of text in pixels.

    Attributes:
        mask: (h, w) uint8 coverage, cut to the ink.
        baseline: how far it is below the mask's top.
        words: their texts.
        boxes: (len(words) + 1, 4) outlines as x0, y0, x1, y1: each word's, then the line's.
    """

    mask: np.ndarray
    baseline: float
    words: list[str]
    boxes: np.ndarray

    @property
    def width(self) -> int:
        return self.mask.shape[1]


@dataclass(frozen=True)
class Style:
    """How text is set.

    Attributes:
        size: pixels in an em.
        tracking: ems added after each letter.
        spacing, stretch: factors on the width of a space, and on all widths.
        weight: 1 thickens the strokes and -1 thins them.
        dotted: letters are made of separate dots.
        worn: strokes are ragged and faded in places.
        stacked: letters lie on their side, to stand in a column once the line is turned clockwise.
    """

    font: Font
    size: float
    tracking: float = 0
    spacing: float = 1
    stretch: float = 1
    weight: int = 0
    dotted: bool = False
    worn: bool = False
    stacked: bool = False

    def set(self, text: str, width: float = np.inf, justified: bool = False) -> Lettering | None:
        """As much of the text as the font has and `width` pixels hold, or None if that is none."""
        room = width * SIZE / (self.size * self.stretch)
        blank = self.font.glyph(" ")
        space = min(self.spacing * (blank.advance if blank else SIZE / 4), 0.85 * SIZE)
        space += SIZE * self.tracking / 2
        words, used = self._fit(text, room, space)
        if not words:
            return None
        if justified and len(words) > 1:
            space = min(space + (room - used) / (len(words) - 1), max(space, 0.9 * SIZE))

        glyphs: list[np.ndarray] = []
        pen, boxes, starts = 0.0, [], []
        for _, word in words:
            starts.append(len(glyphs))
            for glyph in word:
                x, (rows, columns) = round(pen + glyph.left), glyph.mask.shape
                glyphs.append(glyph.mask)
                boxes.append((x, glyph.top, x + columns, glyph.top + rows))
                pen += glyph.advance + SIZE * self.tracking
            pen += space
        return self._draw([text for text, _ in words], glyphs, np.array(boxes), starts)

    def _fit(
        self, text: str, room: float, space: float
    ) -> tuple[list[tuple[str, list[Glyph]]], float]:
        """The words that fit, with their glyphs, and the room that they take."""
        words: list[tuple[str, list[Glyph]]] = []
        used = -space
        for word in text.split():
            kept, glyphs, length = "", [], space
            for character in word:
                if glyph := self.font.glyph(character):
                    glyph = _on_its_side(glyph) if self.stacked else glyph
                    length += glyph.advance + SIZE * self.tracking
                    if used + length > room:
                        break
                    kept += character
                    glyphs.append(glyph)
            if used + length > room and (words or not kept):
                break
            if kept:
                words.append((kept, glyphs))
                used += length
        return words, used

    def _draw(
        self, words: list[str], glyphs: list[np.ndarray], boxes: np.ndarray, starts: list[int]
    ) -> Lettering:
        corner = boxes[:, :2].min(0)
        boxes = boxes - np.tile(corner, 2)
        extent = boxes[:, 2:].max(0)
        mask = np.zeros(extent[::-1], np.uint8)
        for glyph, (x0, y0, x1, y1) in zip(glyphs, boxes.tolist(), strict=True):
            mask[y0:y1, x0:x1] |= glyph
        if self.weight:
            mask = cv2.addWeighted(
                mask, 0.3, (cv2.dilate if self.weight > 0 else cv2.erode)(mask, _CROSS), 0.7, 0
            )
        if self.dotted:
            mask = _dotted(mask)
        size = (extent * (self.stretch, 1) * self.size / SIZE).round().clip(min=1).astype(int)
        if self.size > 2 * SIZE:  # Enlarged glyphs would be soft.
            gain = self.size / SIZE / 2
            mask = cv2.resize(mask, size.tolist(), interpolation=cv2.INTER_CUBIC)
            mask = cv2.addWeighted(mask, gain, mask, 0, 110 * (1 - gain))
        else:
            method = cv2.INTER_AREA if self.size < 0.7 * SIZE else cv2.INTER_LINEAR
            mask = cv2.resize(mask, size.tolist(), interpolation=method)
        if self.worn:
            rng = Random("".join(words))
            mask = faded(inked(mask, round(self.size), rng) if mask.size > 50 else mask, rng)

        low, high = np.minimum.reduceat(boxes, starts), np.maximum.reduceat(boxes, starts)
        ink = np.vstack([np.hstack([low[:, :2], high[:, 2:]]), [0, 0, *extent]])
        ink = ink * np.tile(size / extent, 2)
        heights = ink[:, 3:] - ink[:, 1:2]
        lack = np.maximum(_MIN_HEIGHT * self.size - heights, 0)
        outlines = ink + (heights + lack) * _MARGIN + lack * (0, -0.5, 0, 0.5)
        return Lettering(mask, -corner[1] * size[1] / extent[1], words, outlines)


_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_DOT = np.outer([0.35, 1, 1, 0.35], [0.35, 1, 1, 0.35]).astype(np.float32)


def _dotted(mask: np.ndarray) -> np.ndarray:
    rows, columns = (max(round(side * _DOTS / SIZE), 1) for side in mask.shape)
    coarse = cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA)
    dots = np.kron(coarse > 0.35 * coarse.max(), 255 * _DOT)
    return dots.astype(np.uint8)


def _on_its_side(glyph: Glyph) -> Glyph:
    height, width = glyph.mask.shape
    return Glyph(np.rot90(glyph.mask), 0, -width // 2, max(height, SIZE / 3) + SIZE / 6)
