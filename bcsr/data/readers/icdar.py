"""ICDAR 2015: `gt_IMAGE.txt`, with lines `x1,y1,x2,y2,x3,y3,x4,y4,text`."""

import re
from collections.abc import Iterator

from ..records import Record, Word
from .coordinates import NUMBER, POLYGON_LINE, first_line, lines, plain_lines
from .source import Source, unquote

_LINE = re.compile(rf"((?:{NUMBER},){{7}}{NUMBER})(?:,(.*))?")
_MORE_POINTS = re.compile(rf"{NUMBER},{NUMBER},")
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")


def recognises(source: Source) -> bool:
    if not (source.path.name.startswith("gt_") and POLYGON_LINE.match(first_line(source))):
        return False
    texts = (match[2] or "" for match in map(_LINE.fullmatch, plain_lines(source)) if match)
    return not any(_MORE_POINTS.match(text) and not _THOUSANDS.fullmatch(text) for text in texts)


def read(source: Source) -> Iterator[Record]:
    yield source.record(None, (_word(source, line) for line in lines(source)))


def _word(source: Source, line: str) -> Word:
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(f"expected eight numbers and a transcript, got {line[:60]!r}")
    return source.word(unquote((match[2] or "").strip()), match[1].split(","))
