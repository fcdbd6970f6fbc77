"""Pictures of curves and of straightened words."""

import math
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from bcsr.curves.bands import Band
from bcsr.curves.bernstein import outline
from bcsr.curves.polygons import areas

_FONT = Path(__file__).with_name("fonts") / "DejaVuSans-subset.ttf"
_MIN_SIDE = 400
_LEGIBLE = 14  # The height of text, in pixels.
_MAX_ENLARGED = 8000  # The longer side, past which small text is no reason to enlarge.
_MAX_TEXT = 500  # Characters of one word.
_ROW = 40
_SURE, _DOUBTFUL, _IGNORED, _START = "#00c853", "#ff6d00", "#9e9e9e", "#ff1744"

Labelled = Sequence[tuple[np.ndarray, str]]
"""(8, 2) curves and the text of each word."""


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONT, size, layout_engine=ImageFont.Layout.BASIC)


def draw_words(
    image: np.ndarray,
    words: Labelled,
    ignored: Sequence[np.ndarray] = (),
    doubtful: Collection[int] = (),
) -> np.ndarray:
    """An (h, w, 3) image, enlarged if it is small, with each word's curves and text.

    The text stands above its word, and a dot marks where reading starts. Where that would hide
    other words, the text is set on a white copy of the page, beside or below the image.

    Args:
        ignored: polygons to draw in grey.
        doubtful: the indices of the words to draw in orange.
    """
    picture = Image.fromarray(image)
    zoom = -(-_MIN_SIDE // max(picture.size))
    texts = [" ".join(text[:_MAX_TEXT].split()) for _, text in words]
    polygons = outline(np.array([bezier for bezier, _ in words]).reshape(-1, 8, 2))
    heights = np.linalg.norm(polygons[:, :20] - polygons[:, :19:-1], axis=2).mean(1)
    stroke = max(round(zoom * max(picture.size) / 700), 1)
    sizes = (0.6 * zoom * heights).clip(11, 11 + 7 * stroke).astype(int)
    anchors = (zoom * polygons[:, 0]).clip(sizes[:, None] * (0, 1) + (0, 2), None)
    if crowded := _hide_words(zoom * polygons, anchors, sizes, texts):
        usual = max(float(np.median(heights)), 1)
        zoom = max(zoom, min(math.ceil(_LEGIBLE / usual), _MAX_ENLARGED // max(picture.size)))
        stroke = max(round(zoom * usual / 24), 1)

    picture = picture.resize((zoom * picture.width, zoom * picture.height))
    pen, polygons = ImageDraw.Draw(picture), zoom * polygons
    colours = [_DOUBTFUL if i in doubtful else _SURE for i in range(len(words))]
    shapes = [*((zoom * p, _IGNORED) for p in ignored), *zip(polygons, colours, strict=True)]
    for polygon, colour in shapes:
        pen.line([*polygon.ravel().tolist(), *polygon[0].tolist()], colour, stroke)
    for polygon in polygons:
        pen.circle(polygon[0].tolist(), (1 if crowded else 2) * stroke, _START)
    if not crowded:
        for anchor, size, text in zip(anchors.tolist(), sizes.tolist(), texts, strict=True):
            x = min(anchor[0], max(picture.width - _font(size).getlength(text) - 2, 0))
            pen.text(
                (x, anchor[1]),
                text,
                "white",
                _font(size),
                "ld",
                stroke_width=2,
                stroke_fill="black",
            )
        return np.asarray(picture)

    copy = Image.new("RGB", picture.size, "white")
    for polygon, text, colour in zip(polygons, texts, colours, strict=True):
        _typeset(copy, polygon, text, "black" if colour == _SURE else "#d84300")
    axis = 0 if picture.width > 1.2 * picture.height else 1
    return np.concatenate([np.asarray(picture), np.asarray(copy)], axis)


def _hide_words(
    polygons: np.ndarray, anchors: np.ndarray, sizes: np.ndarray, texts: list[str]
) -> bool:
    """Whether labels with these lower left corners would cover many words or other labels."""
    if not texts:
        return False
    widths = [0.6 * size * len(text) for size, text in zip(sizes, texts, strict=True)]
    x, y = anchors.T
    labels = shapely.box(x, y - sizes - 3, x + widths, y)
    things = np.concatenate([labels, areas(polygons[:, [0, 6, 13, 19, 20, 26, 33, 39]])])
    label, thing = shapely.STRtree(things).query(labels)
    shared = shapely.area(shapely.intersection(labels[label], things[thing]))
    hiding = label[(label != thing) & (shared > 0.2 * shapely.area(things[thing]))]
    return len(set(hiding)) > len(texts) / 10


def _typeset(page: Image.Image, polygon: np.ndarray, text: str, colour: str) -> None:
    """Writes text where a (40, 2) polygon lies, at its angle and as large as fits."""
    run, rise = (polygon[19] + polygon[20] - polygon[0] - polygon[39]) / 2
    height = np.linalg.norm(polygon[10] - polygon[29])
    room = max(math.hypot(run, rise) - height / 4, height / 2)  # Outlines take in the spaces.
    fitting = 100 * room / max(_font(100).getlength(text), 1)
    font = _font(int(np.clip(min(0.85 * height, fitting), 7, 200)))
    mask = Image.new("L", (int(font.getlength(text)) + 4, int(1.5 * font.size)))
    ImageDraw.Draw(mask).text((mask.width / 2, mask.height / 2), text, 255, font, "mm")
    if abs(angle := math.degrees(math.atan2(-rise, run))) > 2:
        mask = mask.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    x, y = polygon.mean(0) - np.array(mask.size) / 2
    page.paste(colour, (round(x), round(y)), mask)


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
