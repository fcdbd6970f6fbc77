"""MMOCR 1.x json, for detection, spotting or recognition: a `data_list` of images."""

from collections.abc import Iterator

from ..records import Record
from .source import Source


def recognises(source: Source) -> bool:
    return source.has_keys("data_list")


def read(source: Source) -> Iterator[Record]:
    for image in source.each(source.json["data_list"], "image"):
        words = (
            source.word(item.get("text") or "", item.get("polygon"), item.get("ignore"))
            for item in source.each(image["instances"], "instance")
        )
        size = {key: image.get(key) for key in ("width", "height")}
        yield source.record(image["img_path"], words, **size)
