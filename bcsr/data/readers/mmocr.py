"""MMOCR 1.x json, for detection, spotting or recognition: a `data_list` of images."""

from collections.abc import Iterator
from typing import Any

from ..records import Record, Word
from .outlines import rectangle
from .source import Source


def recognises(source: Source) -> bool:
    return source.has_keys("data_list")


def read(source: Source) -> Iterator[Record]:
    for image in source.each(source.json["data_list"], "image"):
        words = (_word(source, item) for item in source.each(image["instances"], "instance"))
        size = {key: image.get(key) for key in ("width", "height")}
        yield source.record(image["img_path"], words, **size)


def _word(source: Source, item: dict[str, Any]) -> Word:
    outline = item.get("polygon") or (rectangle(item["bbox"]) if item.get("bbox") else None)
    return source.word(item.get("text") or "", outline, item.get("ignore"))
