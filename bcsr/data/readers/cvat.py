"""CVAT for images: `annotations.xml`, with boxes, polygons or tags, and text in an attribute."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..records import Record, Word
from .fields import is_set, names_illegible, transcript_field
from .outlines import rectangle
from .source import Source


def recognises(source: Source) -> bool:
    if source.suffix != ".xml":
        return False
    return any(source.xml.find(path) is not None for path in ("image[@name]", "track"))


def read(source: Source) -> Iterator[Record]:
    if source.xml.find("track") is not None:
        raise ValueError("this is CVAT's format for video: export as `CVAT for images`")
    chosen = {  # From a list or by a checkbox, and so no transcript.
        (field.findtext("name") or "").strip()
        for field in source.xml.iterfind("meta//attribute")
        if (field.findtext("input_type") or "").strip() in ("select", "radio", "checkbox")
    }
    for image in source.each(source.xml.iterfind("image"), "image"):
        words = [_word(source, shape, chosen) for shape in source.each(image, "shape")]
        outlined = [word for word in words if "polygon" in word]
        tags = [word for word in words if word["text"] or word.get("ignore")]
        if not outlined and len(tags) > 1:
            raise ValueError("several tags give the image's text")
        width, height = image.get("width"), image.get("height")
        yield source.record(image.attrib["name"], outlined or tags, width=width, height=height)


def _word(source: Source, shape: Element, chosen: set[str]) -> Word:
    values = {field.attrib["name"]: field.text or "" for field in shape.iterfind("attribute")}
    flags = {name for name in values if names_illegible(name) or name == "difficult"}
    field = transcript_field(values, values.keys() - chosen - flags)
    ignore = names_illegible(shape.get("label", "")) or any(is_set(values[f]) for f in flags)
    return source.word(values[field] if field else "", _outline(shape), ignore)


def _outline(shape: Element) -> object:
    if shape.tag == "polygon":
        return [pair.split(",") for pair in shape.attrib["points"].split(";")]
    if shape.tag == "box":
        corners = [shape.attrib[side] for side in ("xtl", "ytl", "xbr", "ybr")]
        return rectangle(corners, math.radians(float(shape.get("rotation", 0))))
    if shape.tag != "tag":
        raise ValueError(f"CVAT's {shape.tag} is no outline of text: draw a box or a polygon")
    return None
