"""SynthText's `gt.mat`: for each image a name, (2, 4, n) word corners and blocks of text."""

from collections.abc import Iterator

from ..records import Record
from . import matlab
from .source import Source


def recognises(source: Source) -> bool:
    return matlab.variables(source) >= {"imnames", "wordBB", "txt"}


def read(source: Source) -> Iterator[Record]:
    content = matlab.load(source)
    images = zip(*(content[name].ravel() for name in ("imnames", "wordBB", "txt")), strict=True)
    for name, corners, blocks in source.each(images, "image"):
        texts, polygons = " ".join(blocks).split(), corners.reshape(2, 4, -1).T
        if len(texts) != len(polygons):
            raise ValueError(f"there are {len(texts)} words and {len(polygons)} boxes")
        words = source.each(zip(texts, polygons, strict=True), "word")
        yield source.record(str(name[0]), (source.word(*word) for word in words), flat=True)
