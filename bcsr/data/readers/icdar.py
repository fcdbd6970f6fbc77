"""ICDAR 2015: `gt_IMAGE.txt`, with lines `x1,y1,x2,y2,x3,y3,x4,y4,text`.

CVAT's export in this format quotes each text, and mixes in longer polygons and ICDAR 2013's boxes.
"""

import re
from collections.abc import Iterator

from ..records import Record
from . import icdar2013, mlt, rctw
from .coordinates import POLYGON_START, QUAD, filled_lines, first_line, lines, split_polygon
from .outlines import rectangle
from .quoting import is_quoted, unquoter
from .source import Source

_QUAD_LINE = re.compile(f"({QUAD})(?:,(.*))?")
_THOUSANDS = re.compile(r"-?\d{1,3}(,\d{3})+(\.\d+)?")


def recognises(source: Source) -> bool:
    start = first_line(source)
    if not source.path.name.startswith("gt_") or mlt.recognises(source) or rctw.recognises(source):
        return False
    if not (POLYGON_START.match(start) or icdar2013.BOX_LINE.fullmatch(start)):
        return False
    return all(
        len(split_polygon(line)[0]) == len(numbers) or _THOUSANDS.fullmatch(text)
        for line in filled_lines(source)
        for numbers, text in [_split(line)]
        if len(numbers) == 8 and POLYGON_START.match(text + ",")
    )


def read(source: Source) -> Iterator[Record]:
    unquote = unquoter(_split(line)[1] for line in filled_lines(source))
    words = []
    for line in lines(source):
        numbers, text = _split(line)
        if not numbers:
            raise ValueError(f"expected eight numbers and a transcript, got {line[:60]!r}")
        outline = rectangle(numbers) if len(numbers) == 4 else numbers
        words.append(source.word(unquote(text), outline))
    yield source.record(None, words)


def _split(line: str) -> tuple[list[str], str]:
    if box := icdar2013.BOX_LINE.fullmatch(line):
        return list(box.groups()[:4]), box[5] or ""
    if not (quad := _QUAD_LINE.fullmatch(line)):
        return [], ""
    if line.endswith('"') and is_quoted((polygon := split_polygon(line))[1]):
        return polygon
    return quad[1].split(","), (quad[2] or "").strip()
