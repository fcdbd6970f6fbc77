"""TextOCR: `imgs` and `anns` keyed by id, with `points`, and a full stop for illegible text."""

from collections.abc import Iterator
from typing import Any

from ..records import Record, Word
from .cocotext import keyed_records
from .source import Source


def recognises(source: Source) -> bool:
    if not source.has_keys("imgs", "anns"):
        return False
    return "points" in next(iter(source.json["anns"].values()), ())


def read(source: Source) -> Iterator[Record]:
    return keyed_records(source, _word)


def _word(source: Source, item: dict[str, Any]) -> Word:
    return source.word(item["utf8_string"], item["points"], item["utf8_string"] == ".")
