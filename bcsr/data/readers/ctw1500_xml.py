"""CTW1500's xml: `<image file>` elements of `<box>`es, each with a `<label>` and `<segs>`."""

from collections.abc import Iterator
from xml.etree import ElementTree

from ..records import Record, Word
from .source import Source


def recognises(source: Source) -> bool:
    return source.suffix == ".xml" and source.xml.find("image[@file]") is not None


def read(source: Source) -> Iterator[Record]:
    for image in source.each(source.xml.iter("image"), "image"):
        words = (_word(source, box) for box in source.each(image.iter("box"), "box"))
        yield source.record(image.attrib["file"], words)


def _word(source: Source, box: ElementTree.Element) -> Word:
    if not (outline := box.findtext("segs")):
        raise KeyError("segs")
    return source.word(box.findtext("label", ""), outline.split(","))
