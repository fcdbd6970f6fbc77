"""Lines of text from labelled words, for a model that marks both.

A line is words of like height that follow each other at normal spacing. A rung is the (2, 2) top
and bottom point at one place along it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bcsr.curves.bernstein import bernstein, outline
from bcsr.curves.ribbons import INSET

from .records import Record, Word

# Gaps between outlines, in text heights. Between the two, a line may as well go on as end.
NEAR, FAR = 1.1, 1.8
_THIRDS = np.linspace([1, 0], [0, 1], 4)


class Lines(NamedTuple):
    """The lines of a picture.

    Attributes:
        curves: (M, 8, 2). A pair that starts where the one before it ends continues that line.
        unsure: (U, 8, 2) illegible text, and gaps at which a line may or may not end.
    """

    curves: np.ndarray
    unsure: np.ndarray


class Outlined(Record, total=False):
    """A record whose words all have a "bezier"."""

    line_truth: Lines


def heights(curves: np.ndarray) -> np.ndarray:
    """The (...) text heights of (..., 8, 2) curves."""
    return np.linalg.norm(curves[..., :4, :] - curves[..., :3:-1, :], axis=-1).mean(-1)


def between(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The straight (..., 8, 2) curves from (..., 2, 2) rungs to others."""
    sides = _THIRDS @ np.stack([starts, ends], axis=-2)
    return np.concatenate([sides[..., 0, :, :], sides[..., 1, ::-1, :]], axis=-2)


def with_lines(record: Outlined) -> Outlined:
    """The record with its lines, and its labels in the form that both maps are taught in."""
    words: list[Word] = [
        {**word, "bezier": grown(_running(word), record.get("margin", 0))}
        for word in record["annotations"]
    ]
    curves = np.reshape([word["bezier"] for word in words], (-1, 8, 2))
    legible = np.array([not word.get("ignore") for word in words], bool)
    lines = chain_words(curves, legible, join=not record.get("lines"))
    return {**record, "annotations": words, "line_truth": lines}


def chain_words(curves: np.ndarray, legible: np.ndarray, join: bool = True) -> Lines:
    """The lines of (K, 8, 2) words, of which (K,) are legible.

    Args:
        join: if False, the words are lines already, and only the narrow gaps between them are new.
    """
    first, second, sure = _neighbours(curves)
    sure &= legible[first] & legible[second] & join
    following: dict[int, int] = {}
    preceded: set[int] = set()
    for a, b in zip(first[sure].tolist(), second[sure].tolist(), strict=True):
        if a not in following and b not in preceded:
            following[a] = b
            preceded.add(b)
    lines = [_line(curves[chain]) for chain in _chains(np.flatnonzero(legible), following)]
    loose = [a not in following and b not in preceded for a, b in zip(first, second, strict=True)]
    # A gap takes in the ends of its words, which their ribbons stop short of.
    before, after = curves[first[loose]], curves[second[loose]]
    gaps = between(
        _inside(before[:, [3, 4]], before[:, [2, 5]]), _inside(after[:, [0, 7]], after[:, [1, 6]])
    )
    return Lines(np.concatenate([curves[:0], *lines]), np.concatenate([curves[~legible], gaps]))


def _inside(ends: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """(K, 2, 2) rungs at the ends of words, moved towards others as far as a ribbon is inset."""
    height = np.linalg.norm(ends[:, :1] - ends[:, 1:], axis=2, keepdims=True)
    distance = np.linalg.norm(inner - ends, axis=2, keepdims=True).clip(min=1e-6)
    return ends + (inner - ends) * np.minimum(INSET * height / distance, 1)


def _neighbours(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of words of which the second may follow the first, nearest first, and which surely."""
    points = curves @ (1, 1j)
    middles = (points[:, :4] + points[:, :3:-1]) / 2
    entering, leaving = (np.exp(1j * np.angle(middles[:, i + 1] - middles[:, i])) for i in (0, 2))
    starts, ends = abs(points[:, 0] - points[:, 7]), abs(points[:, 3] - points[:, 4])[:, None]
    larger = np.maximum(np.maximum(starts, ends), 1e-6)
    likeness = np.minimum(starts, ends) / larger
    turn = np.angle(entering / leaving[:, None])
    # In heights: along the text, and as the imaginary part across it.
    step = (middles[:, 0] - middles[:, 3:]) / (leaving[:, None] * np.exp(0.5j * turn) * larger)
    gap, offset = step.real, abs(step.imag)
    advances = ((middles.mean(1) - middles.mean(1)[:, None]) / leaving[:, None]).real > 0
    may = advances & (gap > -0.7) & (gap < FAR) & (offset < 0.5) & (abs(turn) < 1)
    sure = (gap < NEAR) & (offset < 0.33) & (abs(turn) < 0.75) & (likeness > 0.55)
    # A short word with no ascenders is low, and is known by how close it stands.
    sure |= (gap < 0.5) & (offset < 0.33) & (abs(turn) < 0.2) & (likeness > 0.45)
    first, second = np.nonzero(may & (likeness > 0.35))
    order = abs(step[first, second]).argsort()
    return first[order], second[order], sure[first, second][order]


def _chains(words: np.ndarray, following: dict[int, int]) -> Iterator[list[int]]:
    """Each word once, in runs that follow each other. A ring opens at any of its words."""
    preceded, seen = set(following.values()), set()
    for word in sorted(words.tolist(), key=preceded.__contains__):
        chain = []
        while word is not None and word not in seen:
            seen.add(word)
            chain.append(word)
            word = following.get(word)
        if chain:
            yield chain


def _line(words: np.ndarray) -> np.ndarray:
    """The (M, 8, 2) adjoining curves of the line that (K, 8, 2) words make."""
    if len(words) == 1:
        return words
    centres = words.mean(1)
    along = (words[:, 3:5] - words[:, [0, 7]]).mean(1).sum(0) + 0.5 * (centres[-1] - centres[0])
    down = (words[:, :3:-1] - words[:, :4]).mean((0, 1))
    frame = np.stack([along, down])
    if np.linalg.det(frame) > 0:
        points = outline(words, 5).reshape(-1, 2) @ np.linalg.inv(frame)
        (left, top), (right, bottom) = points.min(0), points.max(0)
        # A straight line has one height, whatever ascends or descends in each word.
        if (bottom - top) * np.linalg.norm(down) < 1.25 * heights(words).max():
            start, end = (np.array([[x, top], [x, bottom]]) @ frame for x in (left, right))
            return between(start, end)[None]
    # Rungs keep clear of the words' ends, which may overlap.
    places = np.tile(np.linspace(0.15, 0.85, 5), (len(words), 1))
    places[0, 0], places[-1, -1] = 0, 1
    weights = bernstein(places)
    rungs = np.stack([weights @ words[:, :4], weights @ words[:, :3:-1]], axis=2).reshape(-1, 2, 2)
    return between(rungs[:-1], rungs[1:])


def _running(word: Word) -> np.ndarray:
    """The word's curves, turned to run downwards if they outline a column as if it were level."""
    curves = word["bezier"]
    length = np.linalg.norm(curves[3:5] - curves[[0, 7]], axis=1).mean()
    if len(word["text"]) < 3 or heights(curves) < 1.6 * length:
        return curves
    return between(curves[[3, 0]], curves[[4, 7]])


def grown(curves: np.ndarray, margin: float) -> np.ndarray:
    """Nearly straight (8, 2) curves, larger on every side by `margin` times their height."""
    if not margin:
        return curves
    along = curves[3:5].mean(0) - curves[[0, 7]].mean(0)
    along *= heights(curves) / max(float(np.linalg.norm(along)), 1e-6)
    ends = np.linspace(-1, 1, 4)
    return curves + margin * (curves - curves[::-1] + np.outer([*ends, *-ends], along))
