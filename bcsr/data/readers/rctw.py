"""RCTW-17: `IMAGE.txt`, with lines `x1,y1,...,x4,y4,difficult,"text"`."""

import re
from collections.abc import Iterator

from ..records import Record
from .coordinates import QUAD, filled_lines, lines
from .quoting import unwrap
from .source import Source

_LINE = re.compile(rf'({QUAD}),([01]),(".*")')


def recognises(source: Source) -> bool:
    found = filled_lines(source)[:20]
    return 2 * sum(bool(_LINE.fullmatch(line)) for line in found) > len(found)


def read(source: Source) -> Iterator[Record]:
    words = []
    for line in lines(source):
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"expected eight numbers, 0 or 1 and a quoted text, got {line[:60]!r}")
        words.append(source.word(unwrap(match[3]), match[1].split(","), match[2]))
    yield source.record(None, words)
