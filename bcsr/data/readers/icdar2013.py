"""ICDAR 2013: `gt_IMAGE.txt`, with lines `left, top, right, bottom, "text"`, or with no commas."""

import re
from collections.abc import Iterator

from ..records import Record
from .coordinates import filled_lines, lines, split_polygon
from .outlines import rectangle
from .quoting import unquoter
from .source import Source

_BOX = r"(?: *, *| +)".join([r"(-?[0-9]+(?:\.[0-9]*)?)"] * 4)
BOX_LINE = re.compile(rf'{_BOX}(?:[, ]+(".*"))?')


def recognises(source: Source) -> bool:
    found = filled_lines(source)
    if source.path.name.startswith("gt_"):
        return bool(found) and all(len(_split(line)[0]) == 4 for line in found)
    return bool(found) and all(BOX_LINE.fullmatch(line) and line[-1] == '"' for line in found)


def read(source: Source) -> Iterator[Record]:
    unquote = unquoter(_split(line)[1] for line in filled_lines(source))
    words = []
    for line in lines(source):
        numbers, text = _split(line)
        box = list(map(float, numbers))
        if len(box) != 4 or box[2] < box[0] or box[3] < box[1]:
            raise ValueError(f"expected left, top, right, bottom and a text, got {line[:60]!r}")
        words.append(source.word(unquote(text), rectangle(box)))
    yield source.record(None, words)


def _split(line: str) -> tuple[list[str], str]:
    if match := BOX_LINE.fullmatch(line):
        return list(match.groups()[:4]), match[5] or ""
    return split_polygon(line)  # A spreadsheet drops the quotes.
