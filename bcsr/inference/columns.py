"""Cuts a level page into columns and rows.

A gutter is a strip of blank that runs down through several rows. A table has these as prose does,
so the page is cut along one only where the text beside it shows that the two sides are read apart.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import inf
from typing import NamedTuple

from .sides import Box, Side, are_columns, is_sidebar, median

Row = list[Box]

_GUTTER, _COLUMN = 0.3, 6  # The narrowest of each, in text heights.
# Steps down, in line pitches: one that sets a header, footer or section apart, and one for a title.
_BREAK, _TITLE_BREAK = 2.2, 1.3


class _Gutter(NamedTuple):
    """`measure` is the width of the columns beside it, once they are known to be prose."""

    x0: float
    x1: float
    start: int
    stop: int
    measure: float = 0


def blocks(boxes: list[Box]) -> Iterator[list[Row]]:
    """The rows of each column, and of each stretch without columns, in reading order."""
    pending = [(_rows(boxes), 0.0)]
    while pending:
        rows, measure = pending.pop()
        dividers = _dividers(rows, measure)
        if rows and not dividers:
            yield rows
        parts, done = [], 0
        for gutter in dividers:
            inside = [box for row in rows[gutter.start : gutter.stop] for box in row]
            parts.append((rows[done : gutter.start], 0.0))
            parts.append((_rows([box for box in inside if box.x0 < gutter.x1]), gutter.measure))
            parts.append((_rows([box for box in inside if box.x0 >= gutter.x1]), gutter.measure))
            done = gutter.stop
        if dividers:
            pending += reversed([*parts, (rows[done:], 0.0)])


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


def _dividers(rows: list[Row], measure: float) -> list[_Gutter]:
    """The tallest gutters that part columns and share no row, from the top down."""
    if len(rows) < 3:
        return []
    middle = median([box.x0 for row in rows for box in row])
    found, taken = [], [False] * len(rows)
    for gutter in sorted(_gutters(rows), key=lambda g: (g.start - g.stop, abs(g.x1 - middle))):
        if not any(taken[gutter.start : gutter.stop]):
            for part in _dividing_parts(rows, gutter, measure):
                found.append(part)
                taken[part.start : part.stop] = [True] * (part.stop - part.start)
    return sorted(found, key=lambda gutter: gutter.start)


def _gutters(rows: list[Row]) -> Iterator[_Gutter]:
    """Each blank strip of three or more rows with text on both sides, at its full height."""
    height = median([row[0].height for row in rows])
    least = _GUTTER * height
    blanks = [_blanks(row, least) for row in rows]
    # Each open strip is its x0, x1 and first row. They lie in order, and apart.
    strips: list[tuple[float, float, int]] = []
    for number, (starts, ends) in enumerate([*blanks, ([], [])]):
        going, free = [], starts.copy()  # Where the part of each blank that no strip takes begins.
        for x0, x1, first in strips:
            within = range(bisect_left(ends, x0 + least), bisect_right(starts, x1 - least))
            for k in within:
                if x0 - free[k] > _COLUMN * height:
                    going.append((free[k], x0, number))
                free[k] = min(x1, ends[k])
                going.append((max(x0, starts[k]), free[k], first))
            if not within and -inf < x0 and x1 < inf:
                while first and (blank := _widest(*blanks[first - 1], x0, x1, least)):
                    (x0, x1), first = blank, first - 1
                if number - first > 2:
                    yield _Gutter(x0, x1, first, number)
        for start, x0, x1 in zip(starts, free, ends, strict=True):
            if x0 == start or x1 - x0 > _COLUMN * height:
                going.append((x0, x1, number))
        strips = sorted(going)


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


def _dividing_parts(rows: list[Row], gutter: _Gutter, measure: float) -> Iterator[_Gutter]:
    """The stretches of a gutter that part two columns, less the headers and tables on it."""
    if not (sides := _beside(rows, gutter)):
        return
    left, right = sides
    if not (left.is_wordy or right.is_wordy):
        return
    along = rows[gutter.start : gutter.stop]
    start, end = min(row[0].x0 for row in along), max(row[-1].x1 for row in along)
    if not (left.is_prose and right.is_prose) and (
        is_sidebar(left, right, end - gutter.x1) or is_sidebar(right, left, gutter.x0 - start)
    ):
        step = _BREAK * max(left.pitch, right.pitch)
        header, footer = (b[0].y - a[0].y > step for a, b in (along[:2], along[-2:]))
        yield gutter._replace(start=gutter.start + header, stop=gutter.stop - footer)
        return
    if not (left.is_filled or right.is_filled or min(left.letters, right.letters) >= 20):
        return
    cuts = {0, len(along), *_breaks(along, left, right), *_tables(along, gutter, left, right)}
    for first, last in pairwise(sorted(cuts)):
        part = gutter._replace(start=gutter.start + first, stop=gutter.start + last)
        own = sides if part == gutter else _beside(rows, part)
        if own and last - first > 2 and are_columns(*own, measure):
            yield part._replace(measure=own[0].width if own[0].is_prose else measure)


def _beside(rows: list[Row], gutter: _Gutter) -> tuple[Side, Side] | None:
    """The column just left of a gutter and the one just right, if there are both."""
    along = [(row, bisect_left(row, (gutter.x1,))) for row in rows[gutter.start : gutter.stop]]
    left = sorted((row[k - 1] for row, k in along if k), key=lambda box: -box.x1)
    right = sorted(row[k] for row, k in along if k < len(row))
    if not (left and right):
        return None
    # A row's nearest box may be a mere piece of a line, or belong to a column further off.
    left, right = left[: len(left) // 2 + 1], right[: len(right) // 2 + 1]
    start = sorted(box.x0 for box in left)[len(left) // 4]
    end = sorted((box.x1 for box in right), reverse=True)[len(right) // 4]
    before = [row[bisect_left(row, start, 0, k, key=_right_edge) : k] for row, k in along]
    after = [row[k : bisect_right(row, (end, inf), k)] for row, k in along]
    lines = [[_joined(pieces) for pieces in side if pieces] for side in (before, after)]
    return (Side(lines[0]), Side(lines[1])) if all(lines) else None


def _right_edge(box: Box) -> float:
    return box.x1


def _joined(pieces: Row) -> Box:
    if len(pieces) == 1:
        return pieces[0]
    return pieces[0]._replace(x1=pieces[-1].x1, text=" ".join(piece.text for piece in pieces))


def _breaks(rows: list[Row], left: Side, right: Side) -> Iterator[int]:
    """The rows that start anew after a blank across both sides."""
    body = max(left, right, key=lambda side: (side.is_prose, len(side)))
    for i, (above, row) in enumerate(pairwise(rows), 1):
        title = i < 4 and above[0].y < left.lines[0].y - body.pitch
        heading = len(row) == 1 and row[0].height > 1.3 * body.height and i + 1 < len(rows)
        heading = heading and rows[i + 1][0].y - row[0].y > _TITLE_BREAK * body.pitch
        if row[0].y - above[0].y > (_TITLE_BREAK if title or heading else _BREAK) * body.pitch:
            # Pictures leave such blanks too, but then the first or last column's sentence goes on.
            k = right.below(row[0].y - body.pitch / 2)
            goes_on = row[0].text[:1].islower() or (
                right.runs_on(k) and right.lines[k - 1].x1 >= above[-1].x1 and not heading
            )
            if title or i in (1, len(rows) - 1) or not goes_on:
                yield from (i, i + heading)


def _tables(rows: list[Row], gutter: _Gutter, left: Side, right: Side) -> Iterator[int]:
    """The first row of each run of short cells on both sides of a gutter, and the row after it."""
    longest = max(left.width, right.width) / 2

    def is_tabular(row: Row) -> bool:
        return row[0].x0 < gutter.x0 < row[-1].x0 and all(b.x1 - b.x0 < longest for b in row)

    start = 0
    for tabular, run in groupby(map(is_tabular, rows)):
        stop = start + len(list(run))
        if (
            tabular
            and stop - start > 2
            and _set_apart(rows, start, stop, min(left.pitch, right.pitch))
        ):
            yield from (start, stop)
        start = stop


def _set_apart(rows: list[Row], start: int, stop: int, pitch: float) -> bool:
    steps = [rows[i][0].y - rows[i - 1][0].y for i in (start, stop) if 0 < i < len(rows)]
    return all(step > _TITLE_BREAK * pitch for step in steps)
