"""Polygons of any length: `IMAGE.txt`, with lines `x1,y1,...,xn,yn,text`.

As in all forms of Total-Text, coordinates are in the pixels as stored, before EXIF rotation.
"""

import re
from collections.abc import Iterator

from ..records import Record, Word
from .coordinates import NUMBER, POLYGON_LINE, first_line, lines
from .source import Source, unquote

_STRAY_NUMBER = re.compile(rf"{NUMBER},[^\d\s]")


def recognises(source: Source) -> bool:
    return bool(POLYGON_LINE.match(first_line(source)))


def read(source: Source) -> Iterator[Record]:
    yield source.record(None, (_word(source, line) for line in lines(source)), raw_frame=True)


def _word(source: Source, line: str) -> Word:
    if not (match := POLYGON_LINE.fullmatch(line)):
        raise ValueError(f"expected x1,y1,...,text, got {line[:60]!r}")
    if _STRAY_NUMBER.match(match[2]):
        raise ValueError(f"a coordinate is missing or, if {match[2][:40]!r} is the text, quote it")
    return source.word(unquote(match[2].strip()), match[1].split(",")[:-1])
