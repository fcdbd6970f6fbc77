"""ICDAR's multilingual sets, MLT 2017 and 2019, which name the script before each text.

- Photos: `IMAGE.txt` or `gt_IMAGE.txt`, with lines `x1,y1,...,x4,y4,script,text`
- Crops: one list, with lines `image,script,text`
"""

import re
from collections.abc import Iterator

from bcsr.imaging.images import is_image_name

from ..records import Record
from .coordinates import QUAD, filled_lines, lines
from .quoting import unquoter
from .source import Source

_SCRIPTS = "Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|Symbols|None|null"
_LINE = re.compile(rf"({QUAD}|[^,]+\.\w+),( *)(?:{_SCRIPTS}) *(?:,(.*))?")


def recognises(source: Source) -> bool:
    found = filled_lines(source)[:20]
    # A sign may say `Chinese` or `Chinese, Thai`.
    matches = (match for match in map(_LINE.fullmatch, found) if match and match[3])
    return 2 * sum(bool(match[2]) or match[3][0] != " " for match in matches) > len(found)


def read(source: Source) -> Iterator[Record]:
    unquote = unquoter(_text(m) for m in map(_LINE.fullmatch, filled_lines(source)) if m)
    words, crops = [], False
    for line in lines(source):
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"expected a script, such as Latin, and a text, got {line[:60]!r}")
        text = unquote(_text(match))
        if crops := is_image_name(match[1]):
            yield source.record(match[1], [source.word(text)])
        else:
            words.append(source.word(text, match[1].split(",")))
    if words or not crops:
        yield source.record(None, words)


def _text(match: re.Match[str]) -> str:
    return (match[3] or "").strip()
