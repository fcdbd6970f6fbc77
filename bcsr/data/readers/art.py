"""ICDAR 2019's ArT and LSVT: one json object, with a list of regions under each image's name."""

from collections.abc import Iterator

from ..records import Record
from .source import Source


def recognises(source: Source) -> bool:
    if not source.has_keys() or not all(isinstance(v, list) for v in source.json.values()):
        return False
    first = next((regions[0] for regions in source.json.values() if regions), None)
    return isinstance(first, dict) and first.keys() >= {"points", "transcription"}


def read(source: Source) -> Iterator[Record]:
    for name, regions in source.each(source.json.items(), "image"):
        words = (
            source.word(item["transcription"], item["points"], item.get("illegibility"))
            for item in source.each(regions, "region")
        )
        yield source.record(name, words)
