"""A .csv or .tsv table of crops: a column of images, a column of text, and perhaps a header."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from bcsr.imaging.images import is_image_name

from ..records import Record
from .source import Source

_TEXT_HEADER = re.compile(r"text|labels?|words?|transcript(ion)?|gt|ground.?truth", re.IGNORECASE)
_HEADER_ROWS = 20


def recognises(source: Source) -> bool:
    return source.suffix in (".csv", ".tsv")


def read(source: Source) -> Iterator[Record]:
    delimiter, above, first = _find_table(source.text)
    image = next(i for i, cell in enumerate(first) if is_image_name(cell.strip()))
    header = above[-1] if above and any(above[-1][image : image + 1]) else []
    text = _text_column(header, first, image)
    width = max(text, image, *(i for i, cell in enumerate(header) if cell.strip())) + 1

    reader = _rows(source.text, delimiter)
    rows = (row for row in source.each(reader, "row") if any(map(str.strip, row)))
    for row in islice(rows, len(above), None):
        if row == header:
            continue
        if len(row) <= image or not is_image_name(row[image].strip()):
            raise ValueError(f"expected an image's name in column {image + 1}, got {row[:4]}")
        if any(map(str.strip, row[width:])):
            raise ValueError(f"more than {width} cells: quote a text that holds {delimiter!r}")
        yield source.record(row[image], [source.word("".join(row[text : text + 1]))])


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)


def _find_table(text: str) -> tuple[str, list[list[str]], list[str]]:
    """The delimiter, the filled rows above the data, and the first row of data."""
    lines = [line for line in text.split("\n", 5 * _HEADER_ROWS)[:_HEADER_ROWS] if line.strip()]
    for count in range(1, len(lines) + 1):
        for delimiter in "\t,;|":
            rows = csv.reader(lines[:count], delimiter=delimiter, skipinitialspace=True)
            filled = [row for row in rows if any(map(str.strip, row))]
            if filled and len(filled[-1]) > 1 and any(is_image_name(c.strip()) for c in filled[-1]):
                return delimiter, filled[:-1], filled[-1]
    raise ValueError(f"none of the first {_HEADER_ROWS} lines has an image's name and a text")


def _text_column(header: list[str], first: list[str], image: int) -> int:
    named = [i for i, cell in enumerate(header) if _TEXT_HEADER.fullmatch(cell.strip())]
    others = [i for i, cell in enumerate(first) if cell.strip() and i != image]
    for columns in named, others or [1 - min(image, 1)]:
        if len(columns) == 1:
            return columns[0]
    raise ValueError("cannot tell which column holds the text: head that one alone `text`")
