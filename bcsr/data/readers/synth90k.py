"""Synth90K's `annotation*.txt`: lines `folder/N_text_INDEX.jpg INDEX`."""

import re
from collections.abc import Iterator

from ..records import Record
from .source import Source

_LINE = re.compile(r"((?:.*[/\\])?\d+_([^/\\]+)_(\d+)\.jpg)\s+\3")


def recognises(source: Source) -> bool:
    return bool(_LINE.fullmatch(source.first_line))


def read(source: Source) -> Iterator[Record]:
    for line in source.lines():
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"expected N_text_INDEX.jpg and INDEX, got {line[:60]!r}")
        yield source.record(match[1], [source.word(match[2])])
