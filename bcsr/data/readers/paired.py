"""A folder with `lr` and `hr` folders of crops, paired by name, and perhaps a list of texts."""

from collections.abc import Iterator
from pathlib import Path

from bcsr.imaging.images import find_images

from ..records import Record, Word
from . import crop_list, crop_table, jsonl
from .finder import ImageFinder
from .label_files import may_hold_labels
from .source import Source


def recognises(source: Source) -> bool:
    return source.path.is_dir() and _children(source).keys() >= {"lr", "hr"}


def read(source: Source) -> Iterator[Record]:
    children = _children(source)
    low, high = (
        {file.relative_to(folder).with_suffix(""): file for file in find_images([folder])}
        for folder in (children["lr"], children["hr"])
    )
    if single := low.keys() ^ high.keys():
        raise ValueError(
            f"{len(single)} crops have no twin in the other folder, such as {min(single)}"
        )
    words: dict[Path, list[Word]] = {}
    for file in sorted(filter(may_hold_labels, children.values())):
        labels = Source(file, ImageFinder(children["lr"]))
        with labels.blame():
            words |= {Path(record["file_name"]): record["annotations"] for record in _texts(labels)}
    for stem, file in low.items():
        annotations = words.pop(file, None) or [source.word("")]
        yield Record(
            file_name=str(file), sharp=str(high[stem]), annotations=annotations, source=str(source)
        )
    if words:
        raise ValueError(f"the labels name {min(words)}, which is not there")


def _texts(labels: Source) -> Iterator[Record]:
    for reader in jsonl, crop_list, crop_table:
        if reader.recognises(labels):
            return reader.read(labels)
    if labels.path.stem.lower() == "labels" or labels.suffix != ".txt":
        raise ValueError("the texts of pairs must be a list, a table or json lines")
    return iter(())


def _children(source: Source) -> dict[str, Path]:
    return {child.name.lower(): child for child in source.path.iterdir()}
