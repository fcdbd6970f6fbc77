"""LabelMe and X-AnyLabeling: a json file for each image, with polygons and rectangles."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..records import Record, Word
from .source import Source, points, rectangle


def recognises(source: Source) -> bool:
    return source.has_keys("shapes")


def read(source: Source) -> Iterator[Record]:
    content = source.json
    words = [_word(source, shape) for shape in source.each(content["shapes"], "shape")]
    size = {"width": content.get("imageWidth"), "height": content.get("imageHeight")}
    named = source.record(content.get("imagePath") or None, words, **size)
    if Path(named["file_name"]).is_file():
        yield named
    elif Path((renamed := source.record(None, words, **size))["file_name"]).is_file():
        yield renamed
    else:
        yield (
            {**named, "encoded": base64.b64decode(data)}
            if (data := content.get("imageData"))
            else named
        )


def _word(source: Source, shape: dict[str, Any]) -> Word:
    text, description = shape["label"], shape.get("description") or ""
    # X-AnyLabeling, whose shapes have `difficult`, keeps a class in `label`.
    if (description and text == "text") or (
        "difficult" in shape and (description or text == "text")
    ):
        text = description
    polygon = points(shape["points"]).tolist()
    if shape.get("shape_type") == "rectangle":
        xs, ys = zip(*polygon, strict=True)
        polygon = rectangle(min(xs), min(ys), max(xs), max(ys))
    return source.word(text, polygon, shape.get("difficult"))
