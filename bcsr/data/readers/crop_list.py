"""A .txt file with a crop on each line: the image, a space, tab, comma or semicolon, the text."""

import re
from collections.abc import Iterator

from bcsr.imaging.images import SUFFIXES

from ..records import Record
from .coordinates import QUAD
from .paddleocr import PLACEHOLDERS
from .quoting import is_quoted, unquoter, unwrap
from .source import Source

_LINE = re.compile(rf'"?(.+?(?i:{"|".join(map(re.escape, SUFFIXES))}))"?(?:([\t ,;])(.*))?')


def recognises(source: Source) -> bool:
    return bool(_LINE.fullmatch(source.first_line))


def read(source: Source) -> Iterator[Record]:
    rows = [_split(line) for line in source.lines()]
    texts = [text.strip() for _, _, text in rows]
    if rows and not any(separator for _, separator, _ in rows):
        raise ValueError("no texts follow the images' names")
    if rows and all(re.match(f"{QUAD}(,|$)", text) for text in texts):
        raise ValueError("it lists coordinates after each image, where a list has only the text")
    unquote = unquoter(texts)
    # Unlike a tab, a semicolon may be part of a text, but not of every one.
    columns = len(rows) > 1 and all(separator == ";" and ";" in text for _, separator, text in rows)
    for _, (image, separator, text) in zip(source.lines(), rows, strict=True):
        if "\t" in text.strip() or (columns and not re.fullmatch('"(?:[^"]|"")*"', text)):
            raise ValueError("there is a third column: add a header that calls one column `text`")
        if separator == "," and text.startswith(" ") and is_quoted(text.strip()):
            text = unwrap(text.strip())  # ICDAR's word sets write `word_1.png, "text"`.
        else:
            text = unquote(text.strip())
        from_ppocrlabel = source.path.name == "rec_gt.txt" or "crop_img" in image
        word = source.word(text, ignore=from_ppocrlabel and text in PLACEHOLDERS)
        yield source.record(image, [word])


def _split(line: str) -> tuple[str, ...]:
    """The image, the separator and the text."""
    if not (match := _LINE.fullmatch(line)):
        raise ValueError(f"expected an image's name and its text, got {line[:60]!r}")
    return match.groups("")
