"""LabelMe and X-AnyLabeling: a json file for each image, with polygons and rectangles.

A shape's `label` is its transcript, or else a class, with the transcript in `description`.
"""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..records import Record, Word
from .fields import names_illegible
from .outlines import points, rectangle, undragged, upright
from .source import Source

_CLASS = re.compile(
    r"(text|word)([_ -]?(line|box|region|area|block))?s?|((licen[cs]e|number)[_ -]?)?plate|line"
    r"|char(acter)?|ocr|handwriting|paragraph|header|question|answer|key|value|other|b?box|object",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile("[a-z][a-z_]+[0-9]*")
_FEW = 10  # Labels that each stand on this many shapes, on average, are classes.

Shape = dict[str, Any]


def recognises(source: Source) -> bool:
    return source.has_keys("shapes")


def read(source: Source) -> Iterator[Record]:
    content = source.json
    ours = "model-labelled" in (content.get("flags") or ())  # From `bcsr read --labelme`.
    classes = not ours and _labels_are_classes(content["shapes"])
    words = [_word(source, shape, classes) for shape in source.each(content["shapes"], "shape")]
    size = {"width": content.get("imageWidth"), "height": content.get("imageHeight")}
    named = source.record(content.get("imagePath") or None, words, flat=True, **size)
    if Path(named["file_name"]).is_file():
        yield named
    elif Path((renamed := source.record(None, words, **size))["file_name"]).is_file():
        yield renamed
    elif data := content.get("imageData"):
        yield {**named, "encoded": base64.b64decode(data)}
    else:
        yield named


def unknown_classes(records: list[Record]) -> list[str]:
    """The transcripts of a whole dataset, if they are so few and so plain as to be class names."""
    texts = [
        w["text"] for r in records for w in r["annotations"] if w["text"] and "ignore" not in w
    ]
    names = sorted(set(texts))
    return (
        names if len(texts) >= _FEW * len(names) and all(map(_IDENTIFIER.fullmatch, names)) else []
    )


def _is_class(label: str) -> bool:
    return bool(_CLASS.fullmatch(label)) and not label.isupper()


def _labels_are_classes(shapes: list[Shape]) -> bool:
    shapes = [shape for shape in shapes if not names_illegible(str(shape.get("label")))]
    labels = [str(shape.get("label")) for shape in shapes]
    described = [s for s in shapes if s.get("description") not in (None, "", s.get("label"))]
    # Only X-AnyLabeling's shapes have `difficult`, and it keeps transcripts in `description`.
    if all(map(_is_class, labels)) or any("difficult" in shape for shape in described):
        return True
    if len(described) < len(shapes) or not all(map(_IDENTIFIER.fullmatch, labels)):
        return False
    if len(set(labels)) == len(labels) and not any(map(_is_class, labels)):
        raise ValueError(
            f"either the label {labels[0]!r} or its description could be the transcript: "
            "change the label to `text`, or clear the description"
        )
    return True


def _word(source: Source, shape: Shape, classes: bool) -> Word:
    text, description = shape["label"], shape.get("description") or ""
    ignore = shape.get("difficult")
    if classes and names_illegible(str(text)):
        text, ignore = description or text, True
    elif (
        classes or (_is_class(str(text)) and description) or (text == "text" and ignore is not None)
    ):
        text = description
    return source.word(text, _outline(shape), ignore)


def _outline(shape: Shape) -> np.ndarray:
    kind, corners = shape.get("shape_type") or "polygon", points(shape["points"])
    if kind == "rectangle":
        return rectangle(corners)
    if kind in ("rotation", "oriented_rectangle"):
        angle = shape.get("direction")
        return undragged(corners) if angle is None else upright(corners, angle)
    if kind not in ("polygon", "quadrilateral"):
        raise ValueError(f"LabelMe's {kind} is no outline of text: draw a rectangle or a polygon")
    return corners
