"""hOCR 1.2: XHTML whose elements say where their text lies."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate, count, pairwise
from typing import TYPE_CHECKING

import numpy as np
import shapely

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
_OVERLAP = 0.2  # The share of the larger of two lines or paragraphs that the other may cover.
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
    text = paragraphs(result)
    places = [boxes(line) for paragraph in text for line in paragraph]
    lines = _apart(list(map(_union, places)))
    spans = list(pairwise(accumulate(map(len, text), initial=0)))
    arounds = _apart([_union(np.array(lines[a:b])) for a, b in spans])
    for paragraph, around, (a, b) in zip(text, arounds, spans, strict=True):
        yield tag("div", "ocr_carea", _bbox(around)) + tag("p", "ocr_par", _bbox(around)) + "\n"
        for line, box, place in zip(paragraph, lines[a:b], places[a:b], strict=True):
            yield tag("span", "ocr_line", f"{_bbox(box)}; {_baseline(line, box)}")
            yield " ".join(
                tag("span", "ocrx_word", f"{_bbox(own)}; x_wconf {100 * word.confidence:.0f}")
                + f"{escape(word.text)}</span>"
                for word, own in zip(line, _within(place, box).tolist(), strict=True)
            )
            yield "</span>\n"
        yield "</p></div>\n"
    yield "</div>\n"


def _apart(places: list[list[int]]) -> list[list[int]]:
    """Boxes, of which those that overlap by more than hOCR's tools allow now meet halfway."""
    shapes = shapely.box(*np.reshape(places, (-1, 4)).T)
    touching = shapely.STRtree(shapes).query(shapes).T.tolist()
    pairs = [(places[i], places[j]) for i, j in touching if i < j]
    while sum(_part(*pair) for pair in pairs):  # A box that shrinks may overlap another too much.
        pass
    return places


def _part(a: list[int], b: list[int]) -> bool:
    """Cuts two boxes back if they overlap too much, and says whether it did."""
    shared = [max(min(a[k + 2], b[k + 2]) - max(a[k], b[k]), 0) for k in (0, 1)]
    (a_width, a_height), (b_width, b_height) = ((x1 - x0, y1 - y0) for x0, y0, x1, y1 in (a, b))
    if shared[0] * shared[1] <= _OVERLAP * max(a_width * a_height, b_width * b_height):
        return False
    k = int(shared[1] / min(a_height, b_height) <= shared[0] / min(a_width, b_width))
    first, second = sorted((a, b), key=lambda box: box[k] + box[k + 2])
    if not first[k] < (cut := max(a[k], b[k]) + shared[k] // 2) < second[k + 2]:
        return False
    first[k + 2] = second[k] = cut
    return True


def _within(words: np.ndarray, line: list[int]) -> np.ndarray:
    """(K, 4) boxes, each cut to its line's box unless it would lose much by that."""
    cut = words.clip(line[:2] * 2, line[2:] * 2)
    most = (cut[:, 2:] - cut[:, :2] >= 0.7 * (words[:, 2:] - words[:, :2])).all(1, keepdims=True)
    return np.where(most, cut, words)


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
