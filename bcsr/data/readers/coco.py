"""COCO json. Outlines are ABCNet's `bezier_pts`, else `segmentation`, else `bbox`."""

import math
from collections.abc import Iterator
from typing import Any

from bcsr.text.charset import Charset

from ..records import Record, Word
from .fields import is_set, names_transcript
from .outlines import enclosing, sized_rectangle
from .source import Source

_TEXT_KEYS = "text", "transcription", "utf8_string"
_FLAGS = "ignore", "iscrowd", "illegible", "difficult"
_ABCNET = Charset()


def recognises(source: Source) -> bool:
    return source.has_keys("images", "annotations")


def read(source: Source) -> Iterator[Record]:
    records = {}
    for image in source.each(source.json["images"], "image"):
        if image["id"] in records:
            raise ValueError(f"another image has the id {image['id']!r}")
        size = {key: image.get(key) for key in ("width", "height")}
        records[image["id"]] = source.record(image["file_name"], [], **size)
        records[image["id"]]["image_id"] = image["id"]
    for item in source.each(source.json["annotations"], "annotation"):
        if item["image_id"] not in records:
            raise ValueError(f"no image has the id {item['image_id']!r}")
        records[item["image_id"]]["annotations"].append(_word(source, item))
    for image in source.json["images"]:  # bcsr marks the crops that it writes.
        if image.get("crop") and len(records[image["id"]]["annotations"]) == 1:
            records[image["id"]]["crop"] = True
    yield from records.values()


def _word(source: Source, item: dict[str, Any]) -> Word:
    fields = {**(item.get("attributes") or {}), **item}
    keys = *_TEXT_KEYS, *filter(names_transcript, fields)
    text = next((fields[key] for key in keys if fields.get(key) is not None), None)
    if text is None:
        classes = [int(number) for number in item.get("rec") or ()]
        if max(classes, default=0) > _ABCNET.blank:
            raise ValueError("`rec` is not in ABCNet's 96 classes: give the transcript as `text`")
        text = _ABCNET.decode(classes)
    ignore = any(is_set(fields.get(flag)) for flag in _FLAGS)
    if item.get("bezier_pts"):
        return source.word(text, ignore=ignore, bezier=item["bezier_pts"])
    if (parts := item.get("segmentation")) and isinstance(parts, list):
        return source.word(text, enclosing(parts) if isinstance(parts[0], list) else parts, ignore)
    angle = math.radians(float(fields.get("rotation") or 0))  # CVAT's.
    return source.word(text, sized_rectangle(item["bbox"], angle), ignore)
