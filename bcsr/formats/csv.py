"""A word on each row, for spreadsheets."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import TYPE_CHECKING

from .structure import boxes, paragraphs

if TYPE_CHECKING:
    from bcsr.inference.results import Result

_HEADER = "page,paragraph,line,text,confidence,x0,y0,x1,y1\r\n"
_AMOUNT = re.compile(r"(-|\+(?=.*[.,]))[$€£¥]?[.,]?[0-9]+([.,][0-9]+)*[$€£¥%]?")
# Where commas are decimal marks, a spreadsheet starts a cell at each semicolon, even within quotes.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=\"*[-+=@'\uff0d\uff0b\uff1d\uff20])")
_CODE = re.compile(r"0[0-9]+|[0-9]{12,}|[0-9]+[eE][-+]?[0-9]+")


def parts(results: Iterable[Result]) -> Iterator[str]:
    """The header, after the byte order mark by which Excel knows UTF-8, then each page's rows."""
    yield "\ufeff" + _HEADER
    for result in results:
        writer = csv.writer(page := StringIO())
        lines = [(n, line) for n, lines in enumerate(paragraphs(result), 1) for line in lines]
        for number, (paragraph, line) in enumerate(lines, 1):
            writer.writerows(
                (result.page, paragraph, number, _cell(word.text), f"{word.confidence:.4f}", *box)
                for word, box in zip(line, boxes(line).tolist(), strict=True)
            )
        yield page.getvalue()


def _cell(text: str) -> str:
    """Text, with an apostrophe before what a spreadsheet would run, or change as a number."""
    if _CODE.fullmatch(text):
        return "'" + text
    return text if _AMOUNT.fullmatch(text) else _FORMULA.sub("'", text)
