import numpy as np
import pytest

from bcsr.curves.bands import Band
from bcsr.inference.results import Line, Result, Word


@pytest.fixture(scope="session")
def page():
    """A result with these lines, in 20-pixel type. An empty line ends a paragraph."""

    def make(*texts, size=(600, 400), move=lambda points: points, confidence=0.9, **fields):
        words, lines, paragraph = [], [], 0
        for row, text in enumerate(texts):
            paragraph += not text
            first, x, y = len(words), 100, 100 + 30 * row
            for part in text.split():
                band = Band.from_box(x, y, x + 11 * len(part), y + 20)
                band = Band(move(band.at(np.linspace(0, 1, 12))))
                words.append(Word.along(part, confidence, band.beziers(np.eye(2)[1:])[0], size))
                x += 11 * len(part) + 9
            if text:
                polygon = move(Band.from_box(100, y, x - 9, y + 20).polygon)
                indices = list(range(first, len(words)))
                lines.append(Line(text, confidence, polygon, indices, paragraph))
        return Result(fields.pop("path", None), *size, words, lines=lines, **fields)

    return make
