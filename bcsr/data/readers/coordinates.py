"""Text files whose lines are comma-separated coordinates and a transcript."""

import csv
import re
from collections.abc import Iterator

from .source import Source

# No coordinate is written with a leading zero, which keeps a transcript like 1,000,000 whole.
NUMBER = r"[ \t]*-?(?:0|[1-9][0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?[ \t]*"
POLYGON_LINE = re.compile(rf"((?:{NUMBER},{NUMBER},)+)(.*)")
_START = re.compile(r'("?) *-?[0-9.]+ *"?([,;\t])')


def plain_lines(source: Source) -> list[str]:
    """Every line in the form `x,y,...,text`, even if a spreadsheet saved the file.

    Spreadsheets change the delimiter, quote cells, and pad all rows to one length.
    """
    return source.once(_plain_lines)


def _plain_lines(source: Source) -> list[str]:
    if not (start := _START.match(source.first_line)):
        return source.text.split("\n") if source.first_line else []
    lines = [line if line.strip(f"{start[2]} \t") else "" for line in source.text.split("\n")]
    rows = [next(csv.reader([line], delimiter=start[2]), []) for line in lines]
    filled = [row for row in rows if row]
    padded = len(filled) > 1 and len(set(map(len, filled))) == 1 and not all(r[-1] for r in filled)
    if start[0].endswith(",") and not (start[1] or padded):
        return lines
    return [",".join(map(_quote, row)).rstrip(",") for row in rows]


def first_line(source: Source) -> str:
    return next((line.strip() for line in plain_lines(source) if line.strip()), "")


def lines(source: Source) -> Iterator[str]:
    """The plain lines that are not blank, while the source's place follows them."""
    return (line.strip() for line in source.each(plain_lines(source), "line") if line.strip())


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "," in cell else cell
