"""The sets of images that whole systems are measured on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from bcsr.data import Record, Word, load_dataset, read_dataset
from bcsr.data.records import dataset_root, load_image, load_sharp
from bcsr.errors import DataError

from . import unguessable
from .degradations import bicubic, far, far_plate, shaken

WORD_SETS = "iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80"
Loader = Callable[[], list[Record]]


@dataclass(frozen=True)
class ImageSet:
    """Labelled images, and how they are shown to a system.

    Attributes:
        test, val: give the records of each split. Not every set can validate.
        crops: each image is one word or line.
        degrade: makes the k-th image poor.
        scale: at which the images are restored, or enlarged for a peer.
    """

    test: Loader
    val: Loader | None = None
    crops: bool = False
    degrade: Callable[[np.ndarray, int], np.ndarray] | None = None
    scale: int = 1


class Sample(NamedTuple):
    """One image of a set, by its position there."""

    set: str
    split: str
    position: int

    @property
    def record(self) -> Record:
        return _records(self.set, self.split)[self.position]

    @property
    def name(self) -> str:
        return f"{self.record['file_name']} {self.record.get('key', '')}".strip()

    def image(self) -> np.ndarray:
        """The (h, w, 3) pixels that a system is given."""
        image, degrade = load_image(self.record), SETS[self.set].degrade
        return degrade(image, self.position) if degrade else image

    def sharp(self) -> np.ndarray | None:
        return load_sharp(self.record)


def samples(name: str, split: str = "test", limit: int | None = None) -> list[Sample]:
    """The images of a set or, with a `limit`, that many of them, evenly spread."""
    size = len(_records(name, split))
    count = min(limit or size, size)
    return [Sample(name, split, i * size // count) for i in range(count)]


@cache
def _records(name: str, split: str) -> list[Record]:
    loader = SETS[name].test if split == "test" else SETS[name].val
    return loader() if loader else []


def _registered(*names: str, step: int = 1) -> Loader:
    return lambda: [record for name in names for record in load_dataset(name)][::step]


def _splits(name: str, step: int = 1) -> tuple[Loader, Loader]:
    return _registered(f"{name}_test", step=step), _registered(f"{name}_val", step=step)


def _folder(name: str) -> Path:
    if not (folder := dataset_root() / name).is_dir():
        raise DataError(f"{folder} is missing: see datasets/README.md")
    return folder


def _plates(kind: str, country: str = "") -> Loader:
    return lambda: [
        record
        for record in read_dataset(_folder(f"plates/{kind}") / "labels.tsv")
        if Path(record["file_name"]).name.startswith(country)
    ]


def _cases() -> list[Record]:
    return [
        Record(file_name=str(path.with_suffix(".jpg")), annotations=[Word(text=text)])
        for path in sorted(_folder("cases").glob("*.txt"))
        for text in [path.read_text("utf-8")]
    ]


def _backgrounds() -> list[Record]:
    paths = sorted(_folder("backgrounds").glob("*.jpg"))
    return [Record(file_name=str(path), annotations=[]) for path in paths]


def _word_set(name: str) -> ImageSet:
    test, val = _splits(name)
    return ImageSet(test, val if name in ("iiit5k", "svt", "ic15") else None, crops=True)


def _printed(text: Callable[[Random], str], sharp: bool) -> ImageSet:
    test, val = (partial(unguessable.printed, text, sharp, seed) for seed in ("test", "val"))
    return ImageSet(test, val, crops=True, scale=2)


_TEXTZOOM = ImageSet(
    _registered(*(f"textzoom_test_{level}" for level in ("easy", "medium", "hard"))),
    _registered("textzoom_val"),
    crops=True,
)
SETS: dict[str, ImageSet] = {
    **{
        name: ImageSet(*_splits(name))
        for name in ("sroie", "funsd", "borndigital", "tapus", "totaltext", "icdar2015")
    },
    **{name: _word_set(name) for name in WORD_SETS},
    "textzoom": _TEXTZOOM,
    "textzoom-64x16": replace(_TEXTZOOM, degrade=lambda image, _: bicubic(image, 16, 64), scale=2),
    "wildreceipt": ImageSet(_registered("wildreceipt_test")),
    "plate-crops": ImageSet(_plates("crops"), crops=True),
    "plate-photos": ImageSet(_plates("photos")),
    "cases": ImageSet(_cases),
    "backgrounds": ImageSet(_backgrounds, _backgrounds),
    "sharp-codes": _printed(unguessable.code, sharp=True),
    "sharp-near-numbers": _printed(unguessable.near_number, sharp=True),
    "sharp-misspellings": _printed(unguessable.misspelt, sharp=True),
    "blurred-digits": _printed(unguessable.digits, sharp=False),
    "blurred-codes": _printed(unguessable.code, sharp=False),
    "far-streets": ImageSet(*_splits("totaltext", 2), False, lambda image, _: far(image, 4), 4),
    "far-receipts": ImageSet(*_splits("sroie"), False, lambda image, _: far(image, 3), 3),
    "shaken-receipts": ImageSet(*_splits("sroie"), False, shaken),
    "far-plates": ImageSet(_plates("crops"), None, True, lambda image, _: far_plate(image), 4),
}
SETS |= {
    "sharp-crops": ImageSet(*_splits("iiit5k"), crops=True, scale=2),
    "brazil": replace(SETS["plate-crops"], test=_plates("crops", "br-")),
    "far-brazil": replace(SETS["far-plates"], test=_plates("crops", "br-")),
}
