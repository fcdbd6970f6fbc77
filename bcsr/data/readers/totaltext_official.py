"""Total-Text's own `poly_gt_IMAGE.txt`. A record may wrap over several lines:

x: [[153 161 179 195]], y: [[347 323 305 315]], ornt: [u'c'], transcriptions: [u'the']
"""

import ast
import re
from collections.abc import Iterator

from ..records import Record, Word
from .source import Source

_RECORD = re.compile(
    r"x:\s*\[\[([^][]*)\]\],\s*y:\s*\[\[([^][]*)\]\],\s*ornt:\s*\[[^][]*\],\s*"
    r"""transcriptions:\s*\[(u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*")?\],?"""
)


def recognises(source: Source) -> bool:
    return source.first_line.startswith("x:")


def read(source: Source) -> Iterator[Record]:
    records: dict[str, list[str]] = {}
    for line in source.lines():
        if line.startswith("x:") or not records:
            lines = records[source.place] = []
        lines.append(line)
    words = []
    for source.place, lines in records.items():
        words.append(_word(source, " ".join(lines)))
    source.place = ""
    yield source.record(None, words, raw_frame=True)


def _word(source: Source, text: str) -> Word:
    if not (match := _RECORD.fullmatch(text)):
        raise ValueError(f"expected x, y, ornt and transcriptions, got {text[:60]!r}")
    xs, ys = match[1].split(), match[2].split()
    if len(xs) != len(ys):
        raise ValueError(f"there are {len(xs)} x and {len(ys)} y coordinates")
    return source.word(ast.literal_eval(match[3] or "'#'"), list(zip(xs, ys, strict=True)))
