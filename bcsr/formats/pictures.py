"""The pixels that a result was read from, and a picture of the result on them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from bcsr.imaging.drawing import draw_words
from bcsr.imaging.images import ImageSource, read_image
from bcsr.imaging.pages import open_pages

if TYPE_CHECKING:
    from bcsr.inference.results import Result

DOUBTFUL = 0.7
"""The confidence under which pictures and the report mark a word."""


def source_of(result: Result, source: ImageSource | None) -> ImageSource:
    """`source`, or else the result's path."""
    if source is not None:
        return source
    if result.path is None:
        raise ValueError("This result came from an image in memory: pass that image")
    return result.path


def input_pixels(result: Result, source: ImageSource | None = None) -> np.ndarray:
    """The (h, w, 3) pixels of a result's window, from its whole page or the file that holds it."""
    source = source_of(result, source)
    if isinstance(source, np.ndarray | Image.Image):
        pixels = read_image(source)
    else:
        with open_pages(source) as pages:
            pixels = pages.read(result.page if len(pages) > 1 else 1).pixels
    scale = np.tile(np.divide(pixels.shape[1::-1], (result.width, result.height)), 2)
    x0, y0, x1, y1 = np.rint(scale * result.window).astype(int)
    return pixels[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]


def in_window(result: Result, points: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Where (..., 2) points of the page lie in a picture of the result's window."""
    x0, y0, x1, y1 = result.window
    return (points - (x0, y0)) * (pixels.shape[1] / (x1 - x0), pixels.shape[0] / (y1 - y0))


def draw_result(result: Result, source: ImageSource | None = None) -> np.ndarray:
    """See `Result.draw`."""
    restored = result.image if source is None or source is result.image else None
    pixels = input_pixels(result, source) if restored is None else restored
    words = [(in_window(result, word.bezier, pixels), word.text) for word in result.words]
    doubtful = {i for i, word in enumerate(result.words) if word.confidence < DOUBTFUL}
    return draw_words(pixels, words, doubtful=doubtful)
