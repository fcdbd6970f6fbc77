"""Joins the labelled words of a photo into short lines, from which a reader learns spaces."""

from contextlib import suppress
from itertools import cycle

import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.curves.turns import UNIT_RECTANGLE

from .records import Record, Word, curves, is_crop

_LENGTHS = 3, 2, 4, 5  # Words in a run, in turn.
_GAPS = 0.15, 1.3  # In text heights. Closer words may have no space between them.
_SWELLING = 1.35  # How much higher than its highest word a straight run may be.


def with_runs(record: Record) -> Record:
    """The record, with a further annotation for each run of neighbouring words."""
    if record.get("lines") or is_crop(record):
        return record
    words = []
    for word in record["annotations"]:
        with suppress(ValueError):
            if word["text"] and not word.get("ignore") and (bezier := curves(word)) is not None:
                words.append((word["text"], bezier))
    if len(words) < 2:
        return record
    beziers = np.array([bezier for _, bezier in words])
    following, runs = _following(beziers), []
    for first, length in zip(following, cycle(_LENGTHS)):
        run = [first]
        while len(run) < length and run[-1] in following:
            run.append(following[run[-1]])
        if (band := _band(beziers[run])) is not None:
            text = " ".join(words[i][0] for i in run)
            runs.append(Word(text=text, bezier=band, polygon=outline(band)))
    return record | {"annotations": record["annotations"] + runs}


def _following(beziers: np.ndarray) -> dict[int, int]:
    """For each of (K, 8, 2) words, the next on its line if a plain space parts them."""
    starts, ends = beziers[:, [0, 7]].mean(1), beziers[:, [3, 4]].mean(1)
    heights = np.linalg.norm(beziers[:, 3] - beziers[:, 4], axis=1) + 1e-6
    along = (ends - starts) / (np.linalg.norm(ends - starts, axis=1, keepdims=True) + 1e-6)
    steps = (starts - ends[:, None]) / np.maximum(heights, heights[:, None])[..., None]
    gaps = (steps * along[:, None]).sum(2)
    drifts = (steps * along[:, None, ::-1] * (1, -1)).sum(2)
    gaps[(abs(drifts) > 0.35) | (gaps < -0.3) | np.eye(len(gaps), dtype=bool)] = np.inf
    return {
        i: j
        for i, j in enumerate(gaps.argmin(1).tolist())
        if _GAPS[0] < gaps[i, j] < _GAPS[1] and 0.6 < heights[i] / heights[j] < 1.7
    }


def _band(beziers: np.ndarray) -> np.ndarray | None:
    """The (8, 2) rectangle around (K, 8, 2) words, unless they bend away from one line."""
    x, y = beziers[-1, [3, 4]].mean(0) - beziers[0, [0, 7]].mean(0)
    axes = np.array([[x, y], [-y, x]]) / (np.hypot(x, y) + 1e-6)
    points = outline(beziers, 5) @ axes.T
    low, high = points.min((0, 1)), points.max((0, 1))
    highest = np.linalg.norm(beziers[:, 3] - beziers[:, 4], axis=1).max()
    if high[1] - low[1] > _SWELLING * highest:
        return None
    return (low + UNIT_RECTANGLE * (high - low)) @ axes
