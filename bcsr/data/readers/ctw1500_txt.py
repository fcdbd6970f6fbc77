"""CTW1500's `IMAGE.txt`, in either of its forms, with 14 points for each line of text.

- `x1,y1,...,x14,y14,####text`
- `left,top,right,bottom,dx1,dy1,...,dx14,dy14`, measured from the top left and with no text
"""

import re
from collections.abc import Iterator

from ..records import Record, Word
from .coordinates import NUMBER, first_line, lines
from .outlines import points
from .source import Source

_WITH_TEXT = re.compile(rf"((?:{NUMBER},){{28}})####(.*)")
_OFFSETS = re.compile(rf"(?:{NUMBER},){{31}}{NUMBER}")


def recognises(source: Source) -> bool:
    return any(form.fullmatch(first_line(source)) for form in (_WITH_TEXT, _OFFSETS))


def read(source: Source) -> Iterator[Record]:
    yield source.record(None, (_word(source, line) for line in lines(source)))


def _word(source: Source, line: str) -> Word:
    if match := _WITH_TEXT.fullmatch(line):
        return source.word(match[2], match[1].split(",")[:-1])
    if not _OFFSETS.fullmatch(line):
        raise ValueError(f"expected 28 numbers and ####text, or 32 numbers, got {line[:60]!r}")
    numbers = points(line.split(","))
    return source.word("", numbers[0] + numbers[2:])
