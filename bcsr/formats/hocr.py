"""hOCR 1.2: XHTML whose elements say where their text lies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from .structure import Span, boxes, paragraphs

if TYPE_CHECKING:
    from bcsr.inference.results import Result

_HEAD = """<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8"/>
<title>bcsr</title>
<meta name="ocr-system" content="bcsr"/>
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf"/>
</head>
<body>
"""
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_DESCENT = 0.2  # The share of a line's height that lies below its baseline.


def parts(results: Iterable[Result]) -> Iterator[str]:
    """The document's head, each page, and its end."""
    yield _HEAD
    for result in results:
        yield _NOT_XML.sub("\ufffd", "".join(_page(result)))
    yield "</body>\n</html>\n"


def _page(result: Result) -> Iterator[str]:
    numbers = count(1)

    def tag(name: str, kind: str, title: str) -> str:
        identity = f"{kind.partition('_')[2]}_{result.page}_{next(numbers)}"
        return f'<{name} class="{kind}" id="{identity}" title="{title}">'

    # Readers of hOCR cut a title at each semicolon, quoted or not.
    path = (result.path or "").replace(";", "%3B").replace('"', "%22")
    image = escape(f'image "{path}"; ') if path else ""
    size = f"bbox 0 0 {result.width} {result.height}"
    yield tag("div", "ocr_page", f"{image}{size}; ppageno {result.page - 1}") + "\n"
    for paragraph in paragraphs(result):
        places = [boxes(line) for line in paragraph]
        around = _bbox(_union(np.concatenate(places)))
        yield tag("div", "ocr_carea", around) + tag("p", "ocr_par", around) + "\n"
        for line, place in zip(paragraph, places, strict=True):
            box = _union(place)
            yield tag("span", "ocr_line", f"{_bbox(box)}; {_baseline(line, box)}")
            yield " ".join(
                tag("span", "ocrx_word", f"{_bbox(box)}; x_wconf {100 * word.confidence:.0f}")
                + f"{escape(word.text)}</span>"
                for word, box in zip(line, place.tolist(), strict=True)
            )
            yield "</span>\n"
        yield "</p></div>\n"
    yield "</div>\n"


def _union(places: np.ndarray) -> list[int]:
    return places[:, :2].min(0).tolist() + places[:, 2:].max(0).tolist()


def _bbox(box: list[int]) -> str:
    return "bbox {} {} {} {}".format(*box)


def _baseline(line: list[Span], box: list[int]) -> str:
    """Its slope and offset from the box's lower left corner or, if it is steep, its angle."""
    first, last = line[0].polygon, line[-1].polygon
    x, y = _DESCENT * first[0] + (1 - _DESCENT) * first[-1]
    half = len(last) // 2
    run, rise = _DESCENT * last[half - 1] + (1 - _DESCENT) * last[half] - (x, y)
    if run <= abs(rise):
        return f"textangle {round(np.degrees(np.arctan2(-rise, run))) % 360}"
    return f"baseline {rise / run:.4f} {y + (box[0] - x) * rise / run - box[3]:.0f}"
