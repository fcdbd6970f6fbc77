"""A table of crops: a column of images, a column of text, and perhaps a header."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from bcsr.imaging.images import is_image_name

from ..records import Record
from .fields import names_transcript
from .source import Source

_VAGUE_HEADER = re.compile("labels?|words?", re.IGNORECASE)
_OUTLINE_HEADER = re.compile(
    r"x.?(min|max|[0-4]|tl)?|left|(b|bounding.?)?box(es)?|points|polygon|region_shape_attributes",
    re.IGNORECASE,
)
_HEADER_ROWS = 20


def recognises(source: Source) -> bool:
    if source.suffix != ".txt":
        return source.suffix in (".csv", ".tsv")
    cells = [cell.strip(' "') for cell in re.split("[\t,;|]", source.first_line)]
    return len(cells) > 1 and bool(_named_columns(cells)) and not any(map(is_image_name, cells))


def read(source: Source) -> Iterator[Record]:
    delimiter, above, first = _find_table(source.text)
    image = next(i for i, cell in enumerate(first) if is_image_name(cell.strip()))
    header = above[-1] if above and any(above[-1][image : image + 1]) else []
    if outline := [cell for cell in header if _OUTLINE_HEADER.fullmatch(cell.strip())]:
        raise ValueError(
            f"a table is read as crops, but its column {outline[0]!r} places text in a photo: "
            "export in another format or, for crops, delete the columns of coordinates"
        )
    text = _text_column(header, first, image)
    width = max(text, image, *(i for i, cell in enumerate(header) if cell.strip())) + 1

    reader = _rows(source.text, delimiter)
    rows = (row for row in source.each(reader, "row") if any(map(str.strip, row)))
    for row in islice(rows, len(above), None):
        if row == header:
            continue
        if len(row) <= image or not is_image_name(row[image].strip()):
            raise ValueError(f"expected an image's name in column {image + 1}, got {row[:4]}")
        if any(cell.startswith('[{"') for cell in row):
            raise ValueError("a table is read as crops, but this row lists regions: export as json")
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


def _named_columns(header: list[str]) -> list[int]:
    clear = [i for i, cell in enumerate(header) if names_transcript(cell)]
    return clear or [i for i, cell in enumerate(header) if _VAGUE_HEADER.fullmatch(cell.strip())]


def _text_column(header: list[str], first: list[str], image: int) -> int:
    others = [i for i, cell in enumerate(first) if cell.strip() and i != image]
    for columns in _named_columns(header), others or [1 - min(image, 1)]:
        if len(columns) == 1:
            return columns[0]
    raise ValueError("cannot tell which column holds the text: head that one alone `text`")
