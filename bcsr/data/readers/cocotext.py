"""COCO-Text, versions 1 and 2: `imgs` and `anns`, both keyed by id."""

from collections.abc import Iterator

from ..records import Record
from .source import Source


def recognises(source: Source) -> bool:
    return source.has_keys("imgs", "anns")


def read(source: Source) -> Iterator[Record]:
    records = {
        key: source.record(
            image["file_name"], [], width=image.get("width"), height=image.get("height")
        )
        for key, image in source.each(source.json["imgs"].items(), "image")
    }
    for item in source.each(source.json["anns"].values(), "annotation"):
        text = item.get("utf8_string") or ""
        illegible = item.get("legibility") == "illegible" or not text
        word = source.word(text, item.get("mask") or item["polygon"], illegible)
        records[str(int(item["image_id"]))]["annotations"].append(word)
    yield from records.values()
