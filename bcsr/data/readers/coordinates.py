"""Text files whose lines are coordinates and then a transcript, which may hold commas too."""

import csv
import math
import re
from collections.abc import Iterator
from itertools import takewhile

import cv2
import numpy as np

from .outlines import points
from .quoting import quote_cell
from .source import Source

# No coordinate is written with a leading zero, which keeps a transcript like 1,000,000 whole.
NUMBER = r"(?>[ \t]*-?(?:0|[1-9][0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?[ \t]*)"
QUAD = rf"(?:{NUMBER},){{7}}{NUMBER}"
POLYGON_START = re.compile(f"{NUMBER},{NUMBER},")
_PAIRS = re.compile(f"(?:{NUMBER},{NUMBER},)+")
_START = re.compile(r'("?) *-?[0-9.]+ *"?([,;\t])')


def filled_lines(source: Source) -> list[str]:
    """The lines that are not blank, as `x,y,...,text`, even if a spreadsheet saved the file.

    Spreadsheets change the delimiter, quote cells, and pad all rows to one length.
    """
    return list(filter(None, source.once(_plain_lines)))


def first_line(source: Source) -> str:
    return next(filter(None, source.once(_plain_lines)), "")


def lines(source: Source) -> Iterator[str]:
    """The `filled_lines`, while the source's place follows them."""
    return filter(None, source.each(source.once(_plain_lines), "line"))


def _plain_lines(source: Source) -> list[str]:
    lines = source.text.split("\n") if source.first_line else []
    if start := _START.match(source.first_line):
        lines = [line if line.strip(f"{start[2]} \t") else "" for line in lines]
        rows = [next(csv.reader([line], delimiter=start[2]), []) for line in lines]
        filled = [row for row in rows if row]
        even = len(filled) > 1 and len(set(map(len, filled))) == 1
        if start[1] or start[2] != "," or (even and not all(row[-1] for row in filled)):
            lines = [",".join(map(quote_cell, row)).rstrip(",") for row in rows]
    return [line.strip() for line in lines]


def split_polygon(line: str) -> tuple[list[str], str]:
    """A line's coordinates and its transcript.

    In `...,1,234,567.00` the shape decides: numbers that would add a stray point are text.
    """
    cells = line.split(",")
    count = match[0].count(",") if (match := _PAIRS.match(line + ",")) else 0
    if count > 8 and " " not in "".join(cells[:8]):  # Then `27, 29, MILL LANE` is text.
        count = 8 + len(list(takewhile(lambda cell: cell[0] != " ", cells[8:count]))) // 2 * 2
    if count > 8:
        outline, bare = points(cells[:count]), count == len(cells)
        if _is_box(outline[:4]) and not _beside(outline[:4], outline[4:], 0.05 if bare else 2):
            count = 8
        elif bare and not _beside(outline[:-1], outline[-1:], 2):
            count -= 2
    return cells[:count], ",".join(cells[count:]).strip()


def _is_box(corners: np.ndarray) -> bool:
    """Whether (4, 2) points close an outline by themselves, as a rough parallelogram does."""
    a, b, c, d = corners
    return math.dist(a + c, b + d) < 0.3 * min(cv2.minAreaRect(corners.astype(np.float32))[1])


def _beside(outline: np.ndarray, others: np.ndarray, heights: float) -> bool:
    """Whether all (m, 2) other points lie within this many text heights of an (n, 2) outline."""
    hull = cv2.convexHull(outline.astype(np.float32))
    reach = heights * min(cv2.minAreaRect(hull)[1])
    return all(cv2.pointPolygonTest(hull, point, True) >= -reach for point in others.tolist())
