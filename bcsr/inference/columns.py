"""Cuts a level page into columns and rows.

A gutter is a strip of blank that runs down through several rows. A table has these as prose does,
so the page is cut along one only where the text beside it shows that the two sides are read apart.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

_GUTTER = 0.3  # The narrowest one, in text heights.
_BREAK = 2.2  # The step down, in line pitches, that sets a header, footer or section apart.
_LETTERS = re.compile(r"[^\W\d_]")


class Box(NamedTuple):
    """A found line on the level page. `y` is halfway up its text."""

    x0: float
    x1: float
    y: float
    height: float
    index: int  # type: ignore[assignment]
    text: str


Row = list[Box]


class _Gutter(NamedTuple):
    x0: float
    x1: float
    start: int
    stop: int


def median(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]


def blocks(boxes: list[Box]) -> Iterator[list[Row]]:
    """The rows of each column, and of each stretch without columns, in reading order."""
    pending: list[tuple[list[Row], bool]] = [(_rows(boxes), False)] if boxes else []
    while pending:
        rows, whole = pending.pop()
        if whole:
            yield rows
            continue
        parts, done = [], 0
        for x0, _, start, stop in _dividers(rows):
            inside = [box for row in rows[start:stop] for box in row]
            parts.append((rows[done:start], False))
            parts.append((_rows([box for box in inside if box.x1 <= x0]), False))
            parts.append((_rows([box for box in inside if box.x1 > x0]), False))
            done = stop
        parts.append((rows[done:], not done))
        pending += [part for part in reversed(parts) if part[0]]


def _rows(boxes: list[Box]) -> list[Row]:
    """Boxes that are abreast, from the top down, and each row from the left."""
    rows: list[Row] = []
    level = height = 0.0
    for box in sorted(boxes, key=lambda box: box.y):
        if rows and _joins(rows[-1], box, box.y - level, height):
            rows[-1].insert(bisect_left(rows[-1], box), box)
            level += (box.y - level) / len(rows[-1])
            height += (box.height - height) / len(rows[-1])
        else:
            rows.append([box])
            level, height = box.y, box.height
    return rows


def _joins(row: Row, box: Box, drop: float, height: float) -> bool:
    if drop > 0.3 * (height + box.height) or drop > 0.8 * min(height, box.height):
        return False
    place = bisect_left(row, box)
    for other in row[max(place - 1, 0) : place + 1]:
        shared = min(other.x1, box.x1) - max(other.x0, box.x0)
        if shared > min(height, (other.x1 - other.x0) / 2, (box.x1 - box.x0) / 2):
            return False
    return True


def _dividers(rows: list[Row]) -> list[_Gutter]:
    """The tallest gutters that part columns and share no row, from the top down."""
    if len(rows) < 3:
        return []
    middle = median([box.x0 for row in rows for box in row])
    found, taken = [], [False] * len(rows)
    for gutter in sorted(_gutters(rows), key=lambda g: (g.start - g.stop, abs(g.x1 - middle))):
        if not any(taken[gutter.start : gutter.stop]):
            for part in _dividing_parts(rows, gutter):
                found.append(part)
                taken[part.start : part.stop] = [True] * (part.stop - part.start)
    return sorted(found, key=lambda gutter: gutter.start)


def _gutters(rows: list[Row]) -> Iterator[_Gutter]:
    """Each blank strip of three or more rows with text on both sides, at its full height."""
    least = _GUTTER * median([row[0].height for row in rows])
    blanks = [_blanks(row, least) for row in rows]
    # Each open strip is its x0, x1 and first row. They lie in order, and apart.
    strips: list[tuple[float, float, int]] = []
    for number, (starts, ends) in enumerate([*blanks, ([], [])]):
        narrowed, used = [], set()
        for x0, x1, first in strips:
            count = len(narrowed)
            for k in range(bisect_left(ends, x0 + least), bisect_right(starts, x1 - least)):
                narrowed.append((max(x0, starts[k]), min(x1, ends[k]), first))
                used.add(k)
            if count == len(narrowed) and -inf < x0 and x1 < inf:
                while first and (blank := _widest(*blanks[first - 1], x0, x1, least)):
                    (x0, x1), first = blank, first - 1
                if number - first > 2:
                    yield _Gutter(x0, x1, first, number)
        new = [(starts[k], ends[k], number) for k in range(len(starts)) if k not in used]
        strips = sorted(narrowed + new)


def _blanks(row: Row, least: float) -> tuple[list[float], list[float]]:
    """The starts and ends of a row's blanks, the margins included."""
    starts, ends, reach = [], [], -inf
    for box in row:
        if box.x0 - reach >= least:
            starts.append(reach)
            ends.append(box.x0)
        reach = max(reach, box.x1)
    return [*starts, reach], [*ends, inf]


def _widest(
    starts: list[float], ends: list[float], x0: float, x1: float, least: float
) -> tuple[float, float] | None:
    """The widest part of x0 to x1 that a row leaves blank."""
    within = range(bisect_left(ends, x0 + least), bisect_right(starts, x1 - least))
    parts = [(max(x0, starts[k]), min(x1, ends[k])) for k in within]
    return max(parts, key=lambda part: part[1] - part[0], default=None)


def _dividing_parts(rows: list[Row], gutter: _Gutter) -> list[_Gutter]:
    """The stretches of a gutter that part two columns, less the headers and footers on it."""
    left, right = _beside(rows, gutter)
    if not (left and right):
        return []
    prose = [side for side in (left, right) if _is_prose(side)]
    sidebar = len(prose) < 2 and (_is_sidebar(left, right) or _is_sidebar(right, left))
    if not (prose or sidebar):
        return []
    pitch = _pitch(max(prose or (left, right), key=len))
    if sidebar:
        pitch = max(_pitch(left), _pitch(right))
    cuts = [gutter.start, *_breaks(rows, gutter, left, right, pitch, sidebar), gutter.stop]
    parts = [gutter._replace(start=start, stop=stop) for start, stop in pairwise(cuts)]
    if sidebar:
        return [part for part in parts if part.stop - part.start > 2]
    return [part for part in parts if _are_columns(*_beside(rows, part))]


def _beside(rows: list[Row], gutter: _Gutter) -> tuple[list[Box], list[Box]]:
    """The lines of the column just left of a gutter and of the one just right, from the top."""
    left, right = [], []
    for row in rows[gutter.start : gutter.stop]:
        place = bisect_left(row, (gutter.x1,))
        left += row[place - 1 : place] if place else []
        right += row[place : place + 1]
    if not (left and right):
        return [], []
    # Where the next column has no line in a row, the nearest box belongs to one further off.
    nearest = sorted(left, key=lambda box: -box.x1)[: len(left) // 3 + 1]
    edge = median([box.x0 for box in nearest])
    left = [box for box in left if box.x1 > edge]
    nearest = sorted(right)[: len(right) // 3 + 1]
    edge = median([box.x1 for box in nearest])
    return left, [box for box in right if box.x0 < edge]


def _breaks(
    rows: list[Row], gutter: _Gutter, left: list[Box], right: list[Box], pitch: float, ends: bool
) -> Iterator[int]:
    """The rows that start anew after a blank across both sides; with `ends`, only at the ends."""
    for i in range(gutter.start + 1, gutter.stop):
        above, below = rows[i - 1][0].y, rows[i][0].y
        outer = i - gutter.start < 2 or gutter.stop - i < 2
        title = i - gutter.start < 4 and above < left[0].y - pitch
        if below - above > (1.3 if title else _BREAK) * pitch and (outer or not ends):
            places = [
                bisect_left(side, (above + below) / 2, key=lambda box: box.y)
                for side in (left, right)
            ]
            if outer or not any(
                _runs_on(side, k, _width(side))
                for side, k in zip((left, right), places, strict=True)
            ):
                yield i


def _are_columns(left: list[Box], right: list[Box]) -> bool:
    if not (left and right):
        return False
    prose = _is_prose(left), _is_prose(right)
    if all(prose):
        return True
    return (prose[0] and _ignores(left, right)) or (prose[1] and _ignores(right, left))


def _width(side: list[Box]) -> float:
    return sorted(box.x1 - box.x0 for box in side)[4 * len(side) // 5]


def _pitch(side: list[Box]) -> float:
    return median([b.y - a.y for a, b in pairwise(side)] or [2 * side[0].height])


def _is_wordy(boxes: list[Box]) -> bool:
    text = "".join(box.text for box in boxes[:20])
    return len(_LETTERS.findall(text)) > 0.6 * len(text)


def _is_prose(side: list[Box]) -> bool:
    """Whether these are lines of words that were wrapped at one width."""
    if len(side) < 3:
        return False
    width = _width(side)
    full = [box for box in side if box.x1 - box.x0 > 0.75 * width]
    letters = median([len(box.text) for box in full])
    if len(full) < max(len(side) / 2, 2) or letters < 14 or not _is_wordy(full):
        return False
    if sum(box.text.endswith(":") for box in side) > len(side) / 3:
        return False
    flowing = sum(_runs_on(side, k, width) for k in range(1, len(side))) / len(side)
    if letters >= 30:
        return flowing > 0.15 or len(full) > max(0.7 * len(side), 4)
    return flowing > 0.3 and median([box.text.count(" ") for box in full]) >= 2


def _runs_on(side: list[Box], k: int, width: float) -> bool:
    """Whether line k goes on with the sentence of the line before."""
    return (
        0 < k < len(side)
        and side[k].text[:1].islower()
        and side[k - 1].x1 - side[k - 1].x0 > 0.7 * width
    )


def _nearest(side: list[Box], y: float) -> int:
    k = bisect_left(side, y, key=lambda box: box.y)
    return k - (k == len(side) or (k > 0 and y - side[k - 1].y < side[k].y - y))


def _ignores(prose: list[Box], other: list[Box]) -> bool:
    """Whether prose runs on past the other side's lines, where a table would start new rows."""
    width = _width(prose)
    if len(other) < 3 and _width(other) > 0.7 * width:  # The last lines of an article.
        return abs(other[0].y - prose[0].y) < 2 * _pitch(prose) and _is_wordy(other)
    if not _is_wordy(other) or median([len(box.text) for box in prose]) < 25:
        return False
    within = [box for box in other if prose[0].y - box.height < box.y < prose[-1].y + box.height]
    passed = sum(_runs_on(prose, _nearest(prose, box.y), width) for box in within)
    return passed > max(len(within) / 2, 1)


def _is_sidebar(side: list[Box], other: list[Box]) -> bool:
    """Whether `side` is an even list of words that keeps no step with the lines beside it."""
    if len(side) < 4 or len(other) < 3:
        return False
    height, pitch, edge = (
        median([b.height for b in side]),
        _pitch(side),
        median([b.x0 for b in side]),
    )
    even = sum(
        abs(b.y - a.y - pitch) < height / 4 and abs(b.x0 - edge) < height / 2
        for a, b in pairwise(side)
    )
    if even < max(len(side) / 2, 3) or abs(_pitch(other) - pitch) < 0.1 * pitch:
        return False
    if not _is_wordy(side) or sum(box.text.endswith(":") for box in side) > len(side) / 4:
        return False
    # In a table, the lines of the sparser side are level with the other's, or centred on two.
    few, many = sorted((side, other), key=len)
    few = [box for box in few if many[0].y - height < box.y < many[-1].y + height]
    offsets = [abs(box.y - many[_nearest(many, box.y)].y) / height for box in few]
    half = _pitch(many) / height / 2
    level = sum(offset < 0.25 for offset in offsets)
    centred = sum(offset < 0.15 or abs(offset - half) < 0.1 for offset in offsets)
    return len(few) > 2 and max(level, centred) < 0.7 * len(few)
