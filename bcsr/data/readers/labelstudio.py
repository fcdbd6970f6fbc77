"""Label Studio's JSON, JSON-MIN and CSV exports, of regions with text or of transcribed crops.

Positions are percentages of the image's size. JSON ties a region to its text by an id. The other
two only list both in order.
"""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any
from urllib.parse import unquote

import numpy as np

from bcsr.imaging.images import is_image_name

from ..records import Record, Word
from .fields import names_illegible, names_transcript, transcript_field
from .outlines import points, sized_rectangle, turned
from .source import Source

_HEADER = re.compile(
    r'(?=.*\bannotator\b).*?(?:([,;\t])"?annotation_id\b|^"?annotation_id"?([,;\t]))'
)
# A transcript may look like a list, but the export writes none of fewer than two texts.
_LIST = re.compile(r'\[\s*(\{.*|".*",.*["}]\s*\])', re.DOTALL)
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_GEOMETRY = "x", "y", "width", "height", "rotation", "points"
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")
_USE_JSON = "export from Label Studio as JSON"

Fields = dict[str, Any]


def recognises(source: Source) -> bool:
    if source.suffix in (".csv", ".tsv"):
        return bool(_HEADER.match(source.text.lstrip()))
    if source.suffix != ".json":
        return False
    return any(
        isinstance(task, dict)
        and ("annotation_id" in task or task.keys() >= {"data", "annotations"})
        for task in _tasks(source)
    )


def read(source: Source) -> Iterator[Record]:
    """Of several annotations of an image, the last counts. Images with none are left out."""
    records = {}
    tasks = _tasks(source) if source.suffix == ".json" else list(_rows(source))
    field = transcript_field({name for task in tasks for name in task}, ())
    for task in source.each(tasks, "task"):
        data = task["data"] if isinstance(task.get("data"), dict) else task
        if data is task and str(task.get("annotation_id") or "").strip():
            regions = _listed_regions(task, field)
        elif data is not task and (results := _results(task)) is not None:
            regions = _linked_regions(results)
        else:
            continue
        url, names = _image(data)
        words = [_word(source, region) for region in source.each(regions, "region")]
        first = regions[0] if regions else {}
        size = {"width": first.get("original_width"), "height": first.get("original_height")}
        records[url] = source.record(names, words, flat=True, **size)
    if not any(record["annotations"] for record in records.values()):
        raise ValueError("none of Label Studio's tasks has a region or a transcript")
    yield from records.values()


def _tasks(source: Source) -> list[Any]:
    return source.json if isinstance(source.json, list) else [source.json]


def _rows(source: Source) -> Iterator[Fields]:
    if not (header := _HEADER.match(text := source.text.lstrip())):
        raise ValueError("expected Label Studio's columns annotation_id and annotator")
    rows = csv.DictReader(StringIO(text), delimiter=header[1] or header[2], strict=True)
    for row in source.each(rows, "task"):
        cells = {name.strip(): cell.strip() for name, cell in row.items() if name and cell}
        yield {name: json.loads(c) if _LIST.fullmatch(c) else c for name, c in cells.items()}


def _image(data: Fields) -> tuple[str, list[str]]:
    """The image's address, and the names that its file may have."""
    for url in (value for value in data.values() if isinstance(value, str)):
        path = unquote(url.partition("?d=")[2] or url.partition("?")[0])
        if is_image_name(path):
            return url, [path, _UPLOAD_PREFIX.sub("", path)]
    raise ValueError("Label Studio's task names no image")


def _results(task: Fields) -> list[Fields] | None:
    done = [item for item in task.get("annotations") or () if not item.get("was_cancelled")]
    done.sort(key=lambda item: bool(item.get("ground_truth")))
    return done[-1]["result"] if done else None


def _linked_regions(results: list[Fields]) -> list[Fields]:
    """Each region's geometry, classes and text together."""
    regions: dict[object, Fields] = defaultdict(dict)
    field = transcript_field(*[[r["from_name"] for r in results if r["type"] == "textarea"]] * 2)
    for number, result in enumerate(results):
        value = dict(result.get("value") or {})
        if result["type"] == "textarea" and result["from_name"] != field:
            del value["text"]
        sizes = {key: result[key] for key in result if key.startswith("original_")}
        regions[result.get("id", number)] |= value | sizes
    outlined = [region for region in regions.values() if _is_drawn(region)]
    return outlined or [region for region in regions.values() if "text" in region][:1]


def _listed_regions(task: Fields, field: str | None) -> list[Fields]:
    """As `_linked_regions`, by the order of a task's lists."""
    lists = {name: value for name, value in task.items() if isinstance(value, list) and value}
    drawn = {name: items for name, items in lists.items() if all(map(_is_drawn, items))}
    drawn = {name: items for name, items in drawn.items() if not names_transcript(name)}
    regions = max(drawn.values(), key=lambda items: (len(items), len(items[0])), default=[])
    if not _shapes(item for items in drawn.values() for item in items) <= _shapes(regions):
        raise ValueError(
            f"boxes and polygons are listed apart, so their order is lost: {_USE_JSON}"
        )

    if field is None or field not in task:
        others = task.keys() - drawn.keys() - _BOOKKEEPING - {"agreement"}
        if not field and len(others) > 1:  # One is the image.
            raise ValueError(f"none of {', '.join(sorted(others))} is called `text`: {_USE_JSON}")
        return regions
    texts = task[field] if isinstance(task[field], list) else [task[field]]
    texts = [text["text"] if isinstance(text, dict) else [text] for text in texts]
    if len(texts) != (len(regions) or 1):
        raise ValueError(
            f"{len(regions)} regions have {len(texts)} texts between them: {_USE_JSON}"
        )
    places: list[Fields] = regions or [{}]
    return [place | {"text": text} for place, text in zip(places, texts, strict=True)]


def _is_drawn(region: Any) -> bool:
    return isinstance(region, dict) and bool(region.keys() & {"x", "points", "rle", "vertices"})


def _shapes(regions: Iterable[Fields]) -> set[str]:
    return {str([region.get(key) for key in _GEOMETRY]) for region in regions}


def _word(source: Source, region: Fields) -> Word:
    classes = (c for key in region if key.endswith(("labels", "choices")) for c in region[key])
    text = region.get("text", "")
    text = " ".join(map(str, text)) if isinstance(text, list) else text
    outline = _outline(region) if _is_drawn(region) else None
    return source.word(text, outline, any(map(names_illegible, classes)))


def _outline(region: Fields) -> np.ndarray:
    box = region.keys() >= {"x", "y", "width", "height"}
    if not (box or "points" in region) or "keypointlabels" in region:
        raise ValueError("Label Studio's region is neither a rectangle nor a polygon")
    scale = points([region["original_width"], region["original_height"]]) / 100
    if not box:
        return (points(region["points"]) * scale).round(4)
    corners = sized_rectangle([region[key] for key in _GEOMETRY[:4]]) * scale
    return turned(corners, math.radians(float(region.get("rotation") or 0)), corners[0]).round(4)
