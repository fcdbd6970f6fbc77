"""A .txt file with a crop on each line: the image, a space, tab, comma or semicolon, the text."""

import re
from collections.abc import Iterator

from bcsr.imaging.images import SUFFIXES

from ..records import Record
from .source import Source, unquote

_LINE = re.compile(rf'"?(.+?(?i:{"|".join(map(re.escape, SUFFIXES))}))"?(?:([\t ,;])(.*))?')
_ICDAR_TEXT = re.compile(r' "(.*)"')  # ICDAR's word sets write `word_1.png, "text"`.


def recognises(source: Source) -> bool:
    return bool(_LINE.fullmatch(source.first_line))


def read(source: Source) -> Iterator[Record]:
    for line in source.lines():
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"expected an image's name and its text, got {line[:60]!r}")
        image, separator, text = match.groups("")
        if separator == "," and (quoted := _ICDAR_TEXT.fullmatch(text)):
            text = re.sub(r"\\(.)", r"\1", quoted[1])
        elif separator != " ":
            text = unquote(text)
        yield source.record(image, [source.word(text)])
