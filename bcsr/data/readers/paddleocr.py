"""PaddleOCR's and PPOCRLabel's `Label.txt`: an image, a tab and a json list on each line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..records import Record, Word
from .outlines import points, undragged
from .source import Source

_LINE = re.compile(r"(.*?\S)\s+(\[\s*(?:\{.*|\]))")
# What PPOCRLabel writes for a box that it has not read or cannot read, and PaddleOCR's own mark.
PLACEHOLDERS = "TEMPORARY", "待识别", "NULL", "无法识别", "*"


def recognises(source: Source) -> bool:
    return bool(_LINE.fullmatch(source.first_line))


def read(source: Source) -> Iterator[Record]:
    for line in source.lines():
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"expected an image, a tab and a json list, got {line[:60]!r}")
        boxes = source.each(json.loads(match[2]), "box")
        yield source.record(match[1], (_word(source, box) for box in boxes), flat=True)


def _word(source: Source, box: dict[str, Any]) -> Word:
    text = box["transcription"]
    ignore = text in PLACEHOLDERS or box.get("difficult")
    return source.word(text, undragged(points(box["points"])), ignore)
