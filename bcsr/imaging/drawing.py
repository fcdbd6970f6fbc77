"""Pictures of curves and of straightened words."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bcsr.curves.bands import Band
from bcsr.curves.bernstein import outline

_MIN_SIDE = 400
_ROW = 40

Labelled = Sequence[tuple[np.ndarray, str]]
"""(8, 2) curves and the text of each word."""


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    import matplotlib  # Slow to import, and only those who draw should pay.

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def draw_words(
    image: np.ndarray, words: Labelled, ignored: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """An (h, w, 3) image, enlarged if it is small, with each word's curves and text.

    A dot marks where reading starts. `ignored` polygons are grey.
    """
    picture = Image.fromarray(image)
    zoom = -(-_MIN_SIDE // max(picture.size))
    picture = picture.resize((zoom * picture.width, zoom * picture.height))
    pen, stroke = ImageDraw.Draw(picture), max(round(max(picture.size) / 700), 1)
    for polygon in ignored:
        pen.line([*(zoom * polygon).ravel(), *(zoom * polygon[:1]).ravel()], "#9e9e9e", stroke)
    for bezier, text in words:
        polygon = zoom * outline(bezier)
        pen.line([*polygon.ravel(), *polygon[0]], "#00e676", stroke)
        pen.circle(tuple(polygon[0]), 2 * stroke, "#ff1744")
        size = int(np.clip(0.6 * np.linalg.norm(polygon[0] - polygon[-1]), 11, 11 + 7 * stroke))
        x, y = polygon[0].clip((0, size + 2), picture.size)
        pen.text((x, y), text, "white", _font(size), "ld", stroke_width=2, stroke_fill="black")
    return np.asarray(picture)


def straighten(image: np.ndarray, bezier: np.ndarray, height: int = _ROW) -> np.ndarray:
    """The word along (8, 2) curves in an (h, w, 3) image, as a level (height, width, 3) strip."""
    band = Band.from_bezier(bezier)
    return band.straighten(image, height, int(np.clip(height * band.aspect_ratio, 4, 40 * height)))


def word_sheet(image: np.ndarray, words: Labelled) -> np.ndarray:
    """Each word straightened, on a row of its own beside its text."""
    strips = [Image.fromarray(straighten(image, bezier)) for bezier, _ in words]
    column = max(strip.width for strip in strips) + 10
    font = _font(_ROW // 2)
    width = column + int(max(font.getlength(text[:200]) for _, text in words)) + 10
    sheet = Image.new("RGB", (width, (_ROW + 4) * len(strips)), "white")
    for row, (strip, (_, text)) in enumerate(zip(strips, words, strict=True)):
        sheet.paste(strip, (0, (_ROW + 4) * row))
        ImageDraw.Draw(sheet).text(
            (column, (_ROW + 4) * row + _ROW // 4), text[:200], "black", font
        )
    return np.asarray(sheet)
