"""One self-contained HTML page that compares inputs with their restorations."""

import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from io import BytesIO
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from bcsr.files import atomic_write
from bcsr.imaging.drawing import straighten
from bcsr.imaging.images import read_image
from bcsr.inference.results import Result, Word

DOUBTFUL = 0.7
_MAX_SIDE = 2560
_HEAD = (files("bcsr.runs") / "report.html").read_bytes()
_SIGNATURE = _HEAD[: _HEAD.index(b"</title>")]


def report_path(folder: Path) -> Path:
    """`report.html`, unless that is a file that bcsr did not write."""
    names = ("report.html" if number == 1 else f"report-{number}.html" for number in count(1))
    return next(path for path in map(folder.joinpath, names) if not path.exists() or _is_ours(path))


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


@contextmanager
def open_report(path: Path) -> Iterator[Callable[[Result], object]]:
    """A function that adds the result of restoring a file to the page."""
    with atomic_write(path) as file:
        file.write(_HEAD)
        yield lambda result: file.write(_section(result).encode(errors="replace"))


def _section(result: Result) -> str:
    assert result.path is not None and result.image is not None
    before, after = read_image(result.path), result.image
    size = f"{result.width} {result.height}"
    curves = "".join(
        f'<polygon points="{" ".join(map(str, word.polygon.round(1).ravel()))}">'
        f"<title>{escape(word.text)}</title></polygon>"
        for word in result.words
    )
    rows = "".join(_row(word, before, after) for word in result.words)
    table = f"<table><tr><th>Input<th>Restored<th>Text<th>Confidence</tr>{rows}</table>"
    return f"""<section><h2>{escape(result.path)}</h2>
<div class="pair" style="--aspect: {result.width / result.height:.4f}">
{_image(after, "Restored")}{_image(before, "Input")}
<svg viewBox="0 0 {size}">{curves}</svg>
<input type="range" value="50" aria-label="Input on the left, restored on the right"></div>
{table if rows else "<p>No text was found.</p>"}</section>
"""


def _row(word: Word, before: np.ndarray, after: np.ndarray) -> str:
    scale = after.shape[1] / before.shape[1]
    doubtful = word.confidence < DOUBTFUL
    return (
        f'<tr class="{"doubtful" if doubtful else "sure"}">'
        f"<td>{_image(straighten(before, word.bezier), 'Input')}"
        f"<td>{_image(straighten(after, scale * word.bezier), 'Restored')}"
        f'<td class="text">{escape(word.text)}'
        f"<td>{word.confidence:.0%}{' doubtful' if doubtful else ''}</tr>"
    )


def _image(pixels: np.ndarray, name: str) -> str:
    image, data = Image.fromarray(pixels), BytesIO()
    image.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image.save(data, "JPEG", quality=92, subsampling=0)
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{name}" src="data:image/jpeg;base64,{encoded}">'
