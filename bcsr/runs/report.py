"""One self-contained HTML page that compares inputs with their restorations."""

import base64
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np

from bcsr.files import atomic_write
from bcsr.formats.pictures import DOUBTFUL, in_window, input_pixels
from bcsr.imaging.drawing import straighten
from bcsr.imaging.images import ImageSource
from bcsr.inference.results import Result, Word

_MAX_PIXELS, _MAX_SIDE = 8_000_000, 16_000  # Of a picture in the page.
_LEGIBLE = 20  # The height of text on the screen, in CSS pixels.
_OPEN_UP_TO = 100  # Words. Longer lists start folded.
_JPEG = [
    *(cv2.IMWRITE_JPEG_QUALITY, 90),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
    *(cv2.IMWRITE_JPEG_OPTIMIZE, 1),
]
_HEAD = (files("bcsr.runs") / "report.html").read_bytes()


@contextmanager
def open_report(path: Path) -> Iterator[Callable[..., None]]:
    """A function that adds a restored page to the report.

    It takes the result and the whole page's pixels, which by default come from its file.
    """

    def add(result: Result, source: ImageSource | None = None) -> None:
        file.write(_section(result, input_pixels(result, source)).encode(errors="replace"))

    with atomic_write(path) as file:
        file.write(_HEAD)
        yield add


def _section(result: Result, before: np.ndarray) -> str:
    assert result.image is not None
    x0, y0, x1, y1 = result.window
    name = (result.path or "An image") + (f", page {result.page}" if result.page > 1 else "")
    name += f", region {x0},{y0},{x1},{y1}" if result.region else ""
    heights = [math.dist(word.bezier[0], word.bezier[7]) for word in result.words]
    legible = (x1 - x0) * _LEGIBLE / max(float(np.median(heights)), 1) if heights else 0
    curves = "".join(
        f'<polygon class="{_kind(word)}" points="{" ".join(map(_short, word.polygon.flat))}"/>'
        for word in result.words
    )
    return f"""<section><h2>{escape(name)}</h2>
<div class="pair" style="--aspect: {x1 - x0} / {y1 - y0}; --legible: {legible:.0f}px">
{_image(result.image, "Restored")}{_image(before, "Input")}
<svg viewBox="{x0} {y0} {x1 - x0} {y1 - y0}" preserveAspectRatio="none">{curves}</svg>
<input type="range" value="50" aria-label="Input on the left, restored on the right"></div>
{_words(result, before, result.image)}</section>
"""


def _words(result: Result, before: np.ndarray, after: np.ndarray) -> str:
    if not result.text.strip():
        return "<p>No text was found.</p>"
    cards = {
        i: f'<span class="word {_kind(word)}">'
        + _image(straighten(before, in_window(result, word.bezier, before)), "Input")
        + _image(straighten(after, in_window(result, word.bezier, after)), "Restored")
        + f'<span class="text">{escape(word.text)}</span>'
        + f"<small>{word.confidence:.0%}{' doubtful' * (word.confidence < DOUBTFUL)}</small></span>"
        for i, word in enumerate(result.words)
    }
    doubtful = sum(word.confidence < DOUBTFUL for word in result.words)
    summary = f"{len(cards):,} word{'s' * (len(cards) != 1)}, {doubtful:,} doubtful"
    # The lines of a crop share its one word, which is shown once.
    lines = [line.words for line in result.lines] or [list(cards)]
    rows = filter(None, ("".join(cards.pop(i, "") for i in line) for line in lines))
    return (
        f"<details{' open' * (len(result.words) <= _OPEN_UP_TO)}><summary>{summary}</summary>"
        + "".join(f'<div class="line">{row}</div>\n' for row in rows)
        + "</details><details><summary>Text</summary>"
        + f"<pre>{escape(result.to_txt())}</pre></details>"
    )


def _kind(word: Word) -> str:
    return "doubtful" if word.confidence < DOUBTFUL else "sure"


def _short(coordinate: float) -> str:
    return f"{coordinate:.1f}"


def _image(pixels: np.ndarray, name: str) -> str:
    height, width = pixels.shape[:2]
    if (shrink := max(math.sqrt(width * height / _MAX_PIXELS), max(width, height) / _MAX_SIDE)) > 1:
        size = math.ceil(width / shrink), math.ceil(height / shrink)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    _, data = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _JPEG)
    return f'<img alt="{name}" src="data:image/jpeg;base64,{base64.b64encode(data.data).decode()}">'
