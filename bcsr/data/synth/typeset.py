"""Sets text on a straight line, among its neighbours."""

from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from .fonts import SIZE, Font, Glyph

Box = tuple[int, int, int, int]  # x0, y0, x1, y1.
Placed = tuple[np.ndarray, int, int]  # A mask, and the x and y of its top left corner.


class Line(NamedTuple):
    """An (h, w) uint8 coverage mask, and the box of the labelled text's ink in it."""

    mask: np.ndarray
    box: Box


def typeset(text: str, font: Font, rng: Random, stacked: bool = False) -> np.ndarray:
    """The (h, w) uint8 coverage of `text`, cut to its ink.

    With `stacked`, letters lie on their side, so that they stand upright one below the other once
    the line is turned clockwise.
    """
    glyphs = [glyph for glyph in map(font.glyph, text) if glyph]
    if stacked:
        glyphs = [_on_its_side(glyph) for glyph in glyphs]
    elif text.isupper() and rng.random() < 0.08:
        glyphs[0] = _enlarged(glyphs[0], rng.uniform(1.15, 1.45))
    tracking = SIZE * (rng.uniform(0.1, 0.55) if rng.random() < 0.1 else rng.uniform(-0.04, 0.07))
    wobble = 1.5 if rng.random() < 0.05 else 0

    pen, placed = 0.0, []
    for glyph in glyphs:
        if glyph.mask.any():
            y = glyph.top + round(rng.gauss(0, wobble))
            placed.append((glyph.mask, round(pen + glyph.left), y))
        pen += glyph.advance + tracking
    return compose(placed)[0]


def surround(ink: np.ndarray, neighbour: np.ndarray | None, rng: Random) -> Line:
    """Put other text and the edges of a sign around `ink`, as a loose crop would catch them."""
    height, width = ink.shape
    placed = [(ink, 0, 0)]
    if neighbour is not None:
        rows, columns = neighbour.shape
        for _ in range(rng.randint(1, 3)):
            x = rng.randint(-columns // 2, width // 2)
            leading, space = rng.randint(3, 14), rng.randint(11, 18)
            above, below = (x, -rows - leading), (x, height + leading)
            before, after = (-columns - space, height - rows), (width + space, height - rows)
            placed.append((neighbour, *rng.choice([above, above, below, below, before, after])))
    if rng.random() < 0.12:
        thickness, gap = rng.choice([1, 2, 3, 12]), rng.randint(2, 9)
        rule = np.full((thickness, width + 40), rng.randint(100, 255), np.uint8)
        placed.append((rule, -20, rng.choice([height + gap, -gap - thickness])))
    mask, x, y = compose(placed)
    return Line(mask, (x, y, x + width, y + height))


def compose(placed: list[Placed]) -> tuple[np.ndarray, int, int]:
    """The union of masks at given x and y, and where the origin falls in it."""
    left, top = min(x for _, x, _ in placed), min(y for _, _, y in placed)
    right = max(x + mask.shape[1] for mask, x, _ in placed)
    bottom = max(y + mask.shape[0] for mask, _, y in placed)
    canvas = np.zeros((bottom - top, right - left), np.uint8)
    for mask, x, y in placed:
        window = canvas[y - top : y - top + mask.shape[0], x - left : x - left + mask.shape[1]]
        np.maximum(window, mask, out=window)
    return canvas, -left, -top


def _on_its_side(glyph: Glyph) -> Glyph:
    height, width = glyph.mask.shape
    return Glyph(np.rot90(glyph.mask), 0, -width // 2, max(height, SIZE / 3) + SIZE / 6)


def _enlarged(glyph: Glyph, factor: float) -> Glyph:
    mask = cv2.resize(glyph.mask, None, fx=factor, fy=factor)
    return Glyph(mask, glyph.left, round(glyph.top * factor), glyph.advance * factor)
