"""HierText: one json document, named `.jsonl`, of images with paragraphs, lines and words."""

from collections.abc import Iterator
from typing import Any

from ..records import Record, Word
from .source import Source


def recognises(source: Source) -> bool:
    if source.suffix == ".jsonl":
        return '"paragraphs"' in source.text[:10_000]
    images = source.json["annotations"] if source.has_keys("annotations") else None
    return isinstance(images, list) and any(
        isinstance(image, dict) and "paragraphs" in image for image in images[:1]
    )


def read(source: Source) -> Iterator[Record]:
    for image in source.each(source.json["annotations"], "image"):
        size = {"width": image.get("image_width"), "height": image.get("image_height")}
        yield source.record(image["image_id"], _words(source, image), **size)


def _words(source: Source, image: dict[str, Any]) -> Iterator[Word]:
    for paragraph in source.each(image["paragraphs"], "paragraph"):
        words = [word for line in paragraph.get("lines", ()) for word in line["words"]]
        for word in source.each(words, "word"):
            yield source.word(word["text"], word["vertices"], not word.get("legible", True))
        if not words and "vertices" in paragraph:
            yield source.word("", paragraph["vertices"], ignore=True)
