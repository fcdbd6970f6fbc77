"""The one record type that every reader returns: a detectron2 dataset dict."""

import os
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

import numpy as np

from bcsr.curves.fitting import fit_bezier
from bcsr.errors import DataError
from bcsr.imaging.images import open_image, orientation, read_image

from .database import fetch


class Word(TypedDict):
    """One labelled word or line. With neither `polygon` nor `bezier`, it fills its image.

    Attributes:
        text: empty if nobody transcribed it.
        polygon: (n, 2) outline.
        bezier: (8, 2) control points, where the format stores them.
        ignore: the region is illegible; it gives no loss and is not scored.
        source: the file and line that it comes from, for messages.
    """

    text: str
    polygon: NotRequired[np.ndarray]
    bezier: NotRequired[np.ndarray]
    ignore: NotRequired[bool]
    source: NotRequired[str]


class Record(TypedDict):
    """One image and its words.

    Attributes:
        file_name: an image file or, with `key`, an LMDB folder.
        image_id: for COCO results. By default the record's position, from 1.
        sharp: a better picture of the same view: another key or, without `key`, another file.
        encoded: the image file's bytes, where a label file embeds them.
        pixels: the (h, w, 3) image itself, if it was cut out of `file_name` or synthesised.
        crop: the image holds nothing but its one word, although that has an outline.
        lines: the annotations are whole lines, so they say nothing of where words lie.
        margin: what the outlines lack on each side, in text heights, to be as loose as most.
        caseless: the texts are in capitals whatever the print.
        raw_frame: coordinates refer to the pixels as stored, before any EXIF rotation.
        width, height: the size that the labels claim. It overrules `raw_frame` where it fits only
            one of the two frames.
        source: the label file and line, for messages.
    """

    file_name: str
    annotations: list[Word]
    image_id: NotRequired[int]
    key: NotRequired[str]
    sharp: NotRequired[str]
    encoded: NotRequired[bytes]
    pixels: NotRequired[np.ndarray]
    crop: NotRequired[Literal[True]]
    lines: NotRequired[bool]
    margin: NotRequired[float]
    caseless: NotRequired[bool]
    raw_frame: NotRequired[bool]
    width: NotRequired[int]
    height: NotRequired[int]
    source: NotRequired[str]


def dataset_root() -> Path:
    """The folder that holds the built-in datasets, by detectron2's convention."""
    return Path(os.environ.get("DETECTRON2_DATASETS", "datasets")).expanduser()


def is_crop(record: Record) -> bool:
    """Whether the image is one word or line, as opposed to a photo with outlined words."""
    words = record["annotations"]
    return "key" in record or "crop" in record or (len(words) == 1 and "polygon" not in words[0])


def is_file(record: Record) -> bool:
    """Whether the image is the file `file_name`, as opposed to being in a database or in memory."""
    return not record.keys() & {"key", "encoded", "pixels"}


def curves(word: Word) -> np.ndarray | None:
    """The word's (8, 2) control points, or None if it has no outline.

    Raises:
        ValueError: for a polygon that no curves fit.
    """
    if "bezier" in word:
        return word["bezier"]
    return fit_bezier(word["polygon"]) if "polygon" in word else None


def image_frame(record: Record) -> tuple[int, int, int]:
    """The width and height of the labels' frame, and the EXIF orientation still to apply to it."""
    if "pixels" in record:
        return record["pixels"].shape[1], record["pixels"].shape[0], 1
    with open_image(_file(record), _name(record)) as image:
        stored, turn = image.size, orientation(image)
    shown = stored[::-1] if turn > 4 else stored
    claimed = record.get("width"), record.get("height")
    raw = (
        claimed == stored
        if stored != shown and claimed in (stored, shown)
        else record.get("raw_frame")
    )
    return (*stored, turn) if raw else (*shown, 1)


def load_image(record: Record) -> np.ndarray:
    """The record's (h, w, 3) uint8 RGB image, in the frame that its labels use."""
    if "pixels" in record:
        return record["pixels"]
    shown = is_crop(record) or image_frame(record)[2] == 1
    return read_image(_file(record), exif=shown, name=_name(record))


def load_sharp(record: Record) -> np.ndarray | None:
    """The record's better picture, if it has one."""
    if "sharp" not in record:
        return None
    twin = record.copy()
    twin["key" if "key" in record else "file_name"] = record["sharp"]
    return load_image(twin)


def require_images(records: list[Record]) -> None:
    """Raise a `DataError` now, not in the middle of a run, if any image file is missing."""
    on_disk = filter(is_file, records)
    if missing := [record for record in on_disk if not Path(record["file_name"]).is_file()]:
        first = missing[0]
        raise DataError(
            f"{first.get('source', 'A dataset')}: cannot find the image {first['file_name']} "
            f"({len(missing)} missing in all; `bcsr data check` lists them)"
        )


def _file(record: Record) -> str | bytes:
    if "key" in record:
        return fetch(record["file_name"], record["key"])
    return record.get("encoded", record["file_name"])


def _name(record: Record) -> str:
    return f"{record['file_name']} {record.get('key', '')}".strip()
