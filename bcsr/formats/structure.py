"""A result as paragraphs of lines of words, each with its place, as every document needs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bcsr.curves.bands import Band

if TYPE_CHECKING:
    from bcsr.inference.results import Result


class Span(NamedTuple):
    """A word without spaces. Its (2n, 2) polygon runs along the top, then back along the bottom."""

    text: str
    confidence: float
    polygon: np.ndarray

    @property
    def band(self) -> Band:
        half = len(self.polygon) // 2
        return Band(np.stack([self.polygon[:half], self.polygon[: -half - 1 : -1]], 1))


def paragraphs(result: Result) -> list[list[list[Span]]]:
    """Paragraphs, of lines, of words. None of them is empty."""
    words = [Span(word.text, word.confidence, word.polygon) for word in result.words]
    lines = [] if result.lines else [(0, words)]
    for line in result.lines:
        spans = [words[i] for i in line.words]
        if len(spans) < 2 and [span.text for span in spans] != [line.text]:
            # A crop has one word, which holds all of its lines.
            spans = [Span(line.text, line.confidence, line.polygon)]
        lines.append((line.paragraph, spans))
    split = [(number, [word for span in spans for word in _split(span)]) for number, spans in lines]
    filled = (line for line in split if line[1])
    return [[spans for _, spans in group] for _, group in groupby(filled, lambda line: line[0])]


def _split(span: Span) -> Iterator[Span]:
    """Cuts a span at its spaces, taking all characters to be equally wide."""
    if span.text.split() == [span.text]:
        yield span
        return
    for word in re.finditer(r"\S+", span.text):
        part = span.band.part(word.start() / len(span.text), word.end() / len(span.text))
        yield Span(word[0], span.confidence, part.polygon)


def boxes(spans: list[Span]) -> np.ndarray:
    """The (K, 4) x0, y0, x1, y1 of the whole pixels that each span touches: one or more."""
    starts = np.cumsum([0] + [len(span.polygon) for span in spans[:-1]])
    points = np.concatenate([span.polygon for span in spans]).round(2)
    low = np.floor(np.minimum.reduceat(points, starts)).clip(min=0)
    high = np.maximum(np.ceil(np.maximum.reduceat(points, starts)), low + 1)
    return np.hstack([low, high]).astype(int)
