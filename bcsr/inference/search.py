"""Finds the lines of a page, and the outlines of the words on them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bcsr.curves.bands import Band
from bcsr.curves.polygons import suppress
from bcsr.curves.tracing import Ribbons, trace_ribbons
from bcsr.curves.turns import turn_points
from bcsr.networks import Network

from .views import Level, View, mark_views

_BEST_HEIGHT = 28  # In a view's pixels. Of two views of one line, the nearer to this is read.
_LEAST_SCORE = 0.5  # A fainter ribbon is not worth reading.
_SAME = 0.6  # The overlap from which two outlines are of one line.


class Found(NamedTuple):
    """A line or a word that has not been read, the chance that it is text, and the words on it."""

    band: Band
    score: float
    words: Sequence["Found"] = ()


def find_lines(
    image: np.ndarray, plan: list[Level], mark: Network, turns: int = 0, threads: int = 1
) -> list[Found]:
    """The lines of an (h, w, 3) page, sought with it turned anticlockwise, in its own frame.

    Views of different scales may divide the text differently. Reading decides between those.
    """
    turned = np.ascontiguousarray(np.rot90(image, turns)) if turns else image
    stride, lines = mark.settings["stride"], []

    def placed(found: Found, view: View) -> Found:
        cuts = view.corner + found.band.cuts * view.cell
        band = Band(turn_points(cuts, -turns, *turned.shape[1::-1]))
        return Found(band, found.score, [placed(word, view) for word in found.words])

    for view in mark_views(turned, plan, mark, threads):
        level, marks = view[:2]
        if level.shortest and stride * _tallest(marks) < 0.8 * level.shortest:
            continue
        for line in _lines(marks, mark):
            if (
                level.shortest <= (height := stride * line.band.height) < level.tallest
                and line.score >= _LEAST_SCORE
            ):
                lines.append((abs(math.log(max(height, 1) / _BEST_HEIGHT)), placed(line, view)))
    lines.sort(key=lambda pair: pair[0])
    return [lines[i][1] for i in suppress([line.band.polygon for _, line in lines], _SAME)]


def _tallest(marks: np.ndarray) -> float:
    """The greatest height, in cells, of the text that (6 M, h, w) marks may show."""
    return math.exp(min(marks[1::6][marks[::6] > -1].max(initial=-9), 9))


def _lines(marks: np.ndarray, mark: Network) -> list[Found]:
    """The lines in (6 M, h, w) marks, in cells. A word that is on no line is a line itself."""
    maps = {
        name: trace_ribbons(marks[6 * index : 6 * index + 6], mark.settings["min_score"])
        for index, name in enumerate(mark.settings["maps"])
    }
    words, lines = maps["words"], maps.get("lines")
    owners = _owners(words, lines) if lines else [-1] * len(words.bands)
    members: list[list[Found]] = [[] for _ in lines.bands] if lines else []
    found: list[Found] = []
    for band, score, owner in zip(words.bands, words.scores.tolist(), owners, strict=True):
        (found if owner < 0 else members[owner]).append(Found(band, score))
    if lines:
        found += map(Found, lines.bands, lines.scores.tolist(), members)
    return found


def _owners(words: Ribbons, lines: Ribbons) -> list[int]:
    """The line that holds most of each word's ribbon, or -1."""
    marked, base = words.labels >= 0, len(lines.bands) + 1
    keys = words.labels[marked].astype(np.int64) * base + lines.labels[marked] + 1
    pairs, counts = np.unique(keys, return_counts=True)
    word, line = np.divmod(pairs, base)
    order = np.where(line > 0, counts, counts / 3).argsort(kind="stable")
    owners = np.full(len(words.bands), -1)
    owners[word[order]] = line[order] - 1
    return owners.tolist()
