"""MSRA-TD500: `IMAGE.gt`, with lines `index difficult x y width height angle` and no text."""

from collections.abc import Iterator

from ..records import Record, Word
from .outlines import sized_rectangle
from .source import Source


def recognises(source: Source) -> bool:
    return source.suffix == ".gt"


def read(source: Source) -> Iterator[Record]:
    yield source.record(None, (_word(source, line) for line in source.lines()), lines=True)


def _word(source: Source, line: str) -> Word:
    if len(cells := line.split()) != 7:
        raise ValueError(f"expected MSRA-TD500's seven numbers, got {line[:60]!r}")
    return source.word("", sized_rectangle(cells[2:6], float(cells[6])), cells[1])
