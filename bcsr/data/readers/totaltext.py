"""Polygons of any length: `IMAGE.txt`, with lines `x1,y1,...,xn,yn,text` or `...,yn,####text`.

As in all forms of Total-Text, coordinates are in the pixels as stored, before EXIF rotation.
"""

import re
from collections.abc import Iterator

from ..records import Record
from . import mlt, rctw
from .coordinates import NUMBER, POLYGON_START, filled_lines, first_line, lines, split_polygon
from .quoting import unquoter
from .source import Source

_STRAY_NUMBER = re.compile(rf"{NUMBER},[^\d\s]")
_MARK = "####"


def recognises(source: Source) -> bool:
    if not POLYGON_START.match(first_line(source)):
        return False
    return not (mlt.recognises(source) or rctw.recognises(source))


def read(source: Source) -> Iterator[Record]:
    marked = all(f",{_MARK}" in line for line in filled_lines(source))
    rows = [(_split_marked if marked else split_polygon)(line) for line in lines(source)]
    unquote = unquoter(text for _, text in rows)
    # Among boxes, as on SROIE's receipts, `4,MILL LANE` is an address.
    boxes = len(rows) > 1 and all(len(numbers) == 8 for numbers, _ in rows)
    words = []
    for line, (numbers, text) in zip(lines(source), rows, strict=True):
        if not numbers:
            raise ValueError(f"expected x1,y1,...,text, got {line[:60]!r}")
        if _STRAY_NUMBER.match(text) and not (boxes or marked):
            raise ValueError(f"a coordinate is missing or, if {text[:40]!r} is the text, quote it")
        words.append(source.word(text if marked else unquote(text), numbers))
    yield source.record(None, words, raw_frame=True)


def _split_marked(line: str) -> tuple[list[str], str]:
    numbers, _, text = line.partition(f",{_MARK}")
    return numbers.split(","), text or _MARK
