"""What the text on the two sides of a gutter says about how it is read."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

_LETTERS = re.compile(r"[^\W\d_]")


class Box(NamedTuple):
    """A found line on the level page. `y` is halfway up its text."""

    x0: float
    x1: float
    y: float
    height: float
    number: int
    text: str


def median(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]


class Side:
    """The lines of the column next to a gutter, from the top down: one or more."""

    def __init__(self, lines: list[Box]) -> None:
        self.lines = lines
        self.width = sorted(line.x1 - line.x0 for line in lines)[4 * len(lines) // 5]
        self.full = [line for line in lines if line.x1 - line.x0 >= 0.7 * self.width]
        self.letters = median([len(line.text) for line in self.full])

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def height(self) -> float:
        return median([line.height for line in self.lines])

    @cached_property
    def pitch(self) -> float:
        return median([b.y - a.y for a, b in pairwise(self.lines)] or [2 * self.height])

    @cached_property
    def is_wordy(self) -> bool:
        """Whether it holds words, and neither numbers nor the labels of a form."""
        text = "".join(line.text for line in self.lines[:: len(self) // 20 + 1])
        labels = sum(line.text.endswith(":") or line.text.startswith(":") for line in self.lines)
        return len(_LETTERS.findall(text)) > 0.6 * len(text) and labels <= len(self) / 4

    @cached_property
    def is_filled(self) -> bool:
        """Whether most of its lines are words that reach across it."""
        return len(self.full) >= max(len(self) / 2, 2) and self.letters >= 10 and self.is_wordy

    @cached_property
    def is_prose(self) -> bool:
        """Whether it is running text that was wrapped at one width."""
        if len(self) < 3 or self.letters < 14 or not self.is_filled:
            return False
        flowing = sum(map(self.runs_on, range(len(self)))) / len(self)
        if self.letters >= 30:
            return flowing > 0.15 or len(self.full) > max(0.7 * len(self), 4)
        return flowing > 0.3 and median([line.text.count(" ") for line in self.full]) >= 2

    def runs_on(self, k: int) -> bool:
        """Whether line k starts in lower case, with a word that did not fit the line before."""
        if not (0 < k < len(self) and self.lines[k].text[:1].islower()):
            return False
        room = self.width - (self.lines[k - 1].x1 - self.lines[k - 1].x0)
        word = self.lines[k].text.partition(" ")[0]
        return room < (len(word) + 2) * self.width / max(self.letters, 1)

    def below(self, y: float) -> int:
        """The number of the first line under this level."""
        return bisect_left(self.lines, y, key=lambda line: line.y)

    def nearest(self, y: float) -> int:
        k = self.below(y)
        return k - (k == len(self) or (k > 0 and y - self.lines[k - 1].y < self.lines[k].y - y))

    def abreast(self, other: "Side") -> list[Box]:
        """Its lines that lie between the other side's first and last."""
        top, bottom = other.lines[0].y - other.height, other.lines[-1].y + other.height
        return [line for line in self.lines if top < line.y < bottom]


def are_columns(left: Side, right: Side, measure: float) -> bool:
    """Whether two sides are columns of an article.

    Args:
        measure: the width of the columns that were found beside these, or 0.
    """
    if not (left.is_wordy and right.is_wordy):
        return False
    if left.is_prose and right.is_prose:
        return True
    for prose, other in (left, right), (right, left):
        alike = abs(other.width - prose.width) < 0.2 * prose.width and other.is_filled
        if prose.is_prose and (alike or _runs_past(prose, other)):
            return True
    if all(abs(side.width - measure) < 0.2 * measure for side in (left, right)):
        return True
    if left.is_prose and len(right) < 3 and right.width > 0.7 * left.width:  # An article's end.
        return abs(right.lines[0].y - left.lines[0].y) < 2 * left.pitch
    long = all(len(side) >= 10 and side.letters >= 20 for side in (left, right))
    return long and _out_of_step(left, right)


def is_sidebar(side: Side, other: Side, reach: float) -> bool:
    """Whether `side` is an even list of words that keeps no step with the text beside it.

    Args:
        reach: the width of everything on the other side of the gutter.
    """
    if len(side) < 4 or len(other) < 3 or reach < 2 * side.width:
        return False
    if not (side.is_wordy and other.is_wordy) or abs(other.pitch / side.pitch - 1) < 0.1:
        return False
    edge, slack = median([line.x0 for line in side.lines]), side.height / 4
    even = sum(
        abs(b.y - a.y - side.pitch) < slack and abs(b.x0 - edge) < 2 * slack
        for a, b in pairwise(side.lines)
    )
    return even >= max(len(side) / 2, 3) and _out_of_step(side, other)


def _runs_past(prose: Side, other: Side) -> bool:
    """Whether sentences run on past the other side's lines, where a table would start new rows."""
    beside = other.abreast(prose)
    passed = sum(prose.runs_on(prose.nearest(line.y)) for line in beside)
    wrapped = len(prose.full) > 0.75 * len(prose)
    return wrapped and prose.letters >= 25 and passed > max(0.6 * len(beside), 1)


def _out_of_step(first: Side, second: Side) -> bool:
    """In a table, the sparser side's lines are level with the other's, or centred on two."""
    few, many = sorted((first, second), key=len)
    height = min(few.height, many.height, many.pitch / 1.3)
    offsets = [abs(line.y - many.lines[many.nearest(line.y)].y) for line in few.abreast(many)]
    level = sum(offset < 0.25 * height for offset in offsets)
    centred = sum(min(offset, abs(offset - many.pitch / 2)) < 0.1 * height for offset in offsets)
    return len(offsets) > 2 and max(level, centred) < 0.7 * len(offsets)
