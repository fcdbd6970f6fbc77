"""COCO-Text, versions 1 and 2: `imgs` and `anns`, both keyed by id."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Any

from ..records import Record, Word
from .outlines import sized_rectangle
from .source import Source

_ENTITY = re.compile(r"&#?\w+;")


def recognises(source: Source) -> bool:
    return source.has_keys("imgs", "anns")


def read(source: Source) -> Iterator[Record]:
    return keyed_records(source, _word)


def keyed_records(
    source: Source, word: Callable[[Source, dict[str, Any]], Word]
) -> Iterator[Record]:
    """A record for each of `imgs`, with the `word` of each of its `anns`."""
    records = {}
    for key, image in source.each(source.json["imgs"].items(), "image"):
        size = {side: image.get(side) for side in ("width", "height")}
        records[key] = source.record(image["file_name"], [], flat=True, **size)
    for item in source.each(source.json["anns"].values(), "annotation"):
        key = item["image_id"]
        if (key := key if isinstance(key, str) else str(int(key))) not in records:
            raise ValueError(f"no image has the id {key!r}")
        records[key]["annotations"].append(word(source, item))
    yield from records.values()


def _word(source: Source, item: dict[str, Any]) -> Word:
    text = _ENTITY.sub(lambda match: html.unescape(match[0]), item.get("utf8_string") or "")
    # An asterisk may stand for letters that could not be read.
    illegible = item.get("legibility") == "illegible" or not text or "*" in text
    outline = item.get("mask") or item.get("polygon") or ()
    whole = len(outline) >= 8 and len(outline) % 2 == 0
    return source.word(text, outline if whole else sized_rectangle(item["bbox"]), illegible)
