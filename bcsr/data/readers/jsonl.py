"""Crops as json lines with `filename` or `file_name`, and `text`, as MMOCR 0.x writes them."""

import json
from collections.abc import Iterator

from ..records import Record
from .source import Source

_OUTLINES = {"bbox", "box", "points", "polygon"}


def recognises(source: Source) -> bool:
    if source.suffix not in (".jsonl", ".txt"):
        return False
    start = source.text.lstrip().partition("\n")[0]
    return start.startswith("{") and '"text"' in start and '"file' in start


def read(source: Source) -> Iterator[Record]:
    for line in source.lines():
        item = json.loads(line)
        if item.keys() & _OUTLINES:
            raise ValueError("json lines are read as crops, but this one has an outline")
        yield source.record(item.get("file_name") or item["filename"], [source.word(item["text"])])
