"""Writes records as COCO json with ABCNet's fields, or as LMDB. Nothing existing is replaced."""

import json
import logging
import os
from collections.abc import Iterable
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bcsr.curves.bernstein import outline
from bcsr.curves.turns import UNIT_RECTANGLE
from bcsr.errors import DataError
from bcsr.files import atomic_folder, atomic_write
from bcsr.imaging.images import oriented_points
from bcsr.text.charset import Charset

from .crops import TEST_CONTEXT, as_crops
from .records import Record, Word, curves, image_frame, is_crop, is_file, load_image, load_sharp

logger = logging.getLogger(__name__)

_ABCNET = Charset()
_REC_LENGTHS = 25, 100
_MAP_SIZE = 1 << 38  # Address space only: the file grows with what it holds.


def write_coco(records: Iterable[Record], path: Path) -> None:
    """Images are named relative to `path`; those that are not files yet are written beside it."""
    if path.exists():
        raise DataError(f"{path} already exists")
    path.parent.mkdir(parents=True, exist_ok=True)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, record in enumerate(records, 1):
        width, height, turn = image_frame(record)
        for word in record["annotations"]:
            try:
                fields = _annotation(word, width, height, turn)
            except ValueError as error:
                logger.warning("Skipping %s: %s", word.get("source", "a word"), error)
            else:
                annotations.append({"id": len(annotations) + 1, "image_id": number, **fields})
        file = Path(record["file_name"])
        if not is_file(record):
            file = path.parent / f"{path.stem}_images" / f"{number:07d}.png"
            file.parent.mkdir(exist_ok=True)
            with file.open("xb") as stream:
                stream.write(_png(load_image(record)))
        name = Path(os.path.relpath(file.resolve(), path.parent.resolve())).as_posix()
        size = (height, width) if turn > 4 else (width, height)
        images.append(
            {
                "id": number,
                "file_name": name,
                "width": size[0],
                "height": size[1],
                "crop": is_crop(record),
            }
        )

    longest = max((len(item["rec"]) for item in annotations), default=0)
    length = next((length for length in _REC_LENGTHS if length >= longest), longest)
    for item in annotations:
        item["rec"] += [_ABCNET.blank] * (length - len(item["rec"]))
    categories = [{"id": 1, "name": "text"}]
    content = {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(content).encode())


def _annotation(word: Word, width: int, height: int, turn: int) -> dict[str, Any]:
    """In the frame of the image as displayed, which is the one that detectron2 loads."""
    bezier = curves(word)
    bezier = UNIT_RECTANGLE * (width, height) if bezier is None else bezier
    polygon = word["polygon"] if "polygon" in word else outline(bezier, 2)
    bezier, polygon = (oriented_points(p, width, height, turn).round(2) for p in (bezier, polygon))
    x, y = polygon.T
    return {
        "category_id": 1,
        "iscrowd": int(word.get("ignore", False)),
        "bbox": [*polygon.min(0).tolist(), *np.ptp(polygon, axis=0).round(2).tolist()],
        "area": round(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, 2),
        "segmentation": [polygon.ravel().tolist()],
        "bezier_pts": bezier.ravel().tolist(),
        "rec": _ABCNET.classes(word["text"]),
        "text": word["text"],
    }


def write_images(records: Iterable[Record], folder: Path) -> Path:
    """A new folder of images with their `labels.json`, whose path is returned."""
    with atomic_folder(folder) as partial:
        write_coco(records, partial / "labels.json")
    return folder / "labels.json"


def write_lmdb(records: Iterable[Record], folder: Path) -> None:
    """Every legible word as a crop, in the layout of the benchmarks or, for pairs, of TextZoom."""
    import lmdb

    crops = enumerate(as_crops(records, TEST_CONTEXT, max_height=np.inf), 1)
    with (
        atomic_folder(folder) as partial,
        lmdb.open(str(partial), _MAP_SIZE, lock=False) as database,
    ):
        number = 0
        while batch := list(islice(crops, 1000)):
            with database.begin(write=True) as transaction:
                for number, record in batch:
                    for name, value in _entries(record).items():
                        transaction.put(f"{name}-{number:09d}".encode(), value)
        with database.begin(write=True) as transaction:
            transaction.put(b"num-samples", str(number).encode())


def _entries(record: Record) -> dict[str, bytes]:
    (word,), image, sharp = record["annotations"], _png(load_image(record)), load_sharp(record)
    entries = {"image": image} if sharp is None else {"image_lr": image, "image_hr": _png(sharp)}
    if "bezier" in word:
        entries["bezier"] = json.dumps(word["bezier"].round(2).tolist()).encode()
    return {**entries, "label": word["text"].encode()}


def _png(pixels: np.ndarray) -> bytes:
    data = BytesIO()
    Image.fromarray(pixels).save(data, "PNG", compress_level=3)
    return data.getvalue()
