"""A folder of crops with no labels. Sharp ones are enough to train a restorer."""

from collections.abc import Iterator

from bcsr.imaging.images import find_images

from ..records import Record
from .source import Source


def recognises(source: Source) -> bool:
    return source.path.is_dir() and bool(find_images([source.path]))


def read(source: Source) -> Iterator[Record]:
    for file in find_images([source.path]):
        yield Record(file_name=str(file), annotations=[source.word("")], source=str(source))
