"""Datasets by name or by path, and the names that `datasets/README.md` describes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from detectron2.data import DatasetCatalog

from bcsr.errors import DataError

from .readers import read_dataset
from .records import Record, dataset_root

_PHOTOS = "totaltext", "icdar2015", "ctw1500", "sroie", "funsd", "borndigital", "tapus"
# What the labels in a folder cannot say of themselves.
_TRAITS: dict[str, Any] = {
    "ctw1500": {"lines": True},
    "sroie": {"lines": True, "caseless": True},
    "tapus": {"lines": True, "margin": -0.11},
    "funsd": {"margin": 0.05},
    "borndigital": {"margin": 0.12},
}
_TEST_SETS = {
    **{
        f"{name}_test": f"words/{name}_test"
        for name in ("iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80")
    },
    **{f"textzoom_test_{level}": f"textzoom/test/{level}" for level in ("easy", "medium", "hard")},
    **{f"{name}_test": f"{name}/test_gts" for name in (*_PHOTOS, "wildreceipt")},
}
# Each becomes NAME_train and NAME_val. Neighbouring crops tend to come from one photo, so they
# are split in runs of this length.
_SPLIT_SETS = {
    **{name: (f"words/{name}_train", 25) for name in ("iiit5k", "svt", "ic15")},
    "textzoom": ("textzoom/train2", 25),
    **{name: (f"{name}/train_gts", 1) for name in _PHOTOS},
}
_WHOLE_SETS = {
    "textzoom_train1": "textzoom/train1",
    "synth90k": "synth90k/annotation_train.txt",
    "synthtext": "synthtext/gt.mat",
    "cocotext": "cocotext/cocotext.v2.json",
}


def register_dataset(
    name: str, path: str | Path, images: str | Path | None = None, format: str | None = None
) -> None:
    """Make labels in any known format usable as `name` in DATASETS.TRAIN and DATASETS.TEST."""
    DatasetCatalog.register(name, partial(read_dataset, path, images, format))


def load_dataset(name: str) -> list[Record]:
    """The records of a registered name or, failing that, of a path."""
    if name in DatasetCatalog:
        return DatasetCatalog.get(name)
    if not Path(name).expanduser().exists():
        ours = ", ".join(_builtin())
        raise DataError(f"{name!r} is neither a path nor a registered dataset. Built in: {ours}")
    return read_dataset(name)


def _below_root(path: str) -> list[Record]:
    if not (dataset_root() / path).exists():
        raise DataError(f"{dataset_root() / path} is missing: see datasets/README.md")
    traits = _TRAITS.get(path.partition("/")[0], {})
    return [record | traits for record in read_dataset(dataset_root() / path)]


def _part(path: str, run: int, validation: bool) -> list[Record]:
    """Every twelfth run of records validates, and the rest train."""
    return [r for i, r in enumerate(_below_root(path)) if (i // run % 12 == 5) == validation]


def _builtin() -> dict[str, Callable[[], list[Record]]]:
    loaders = {
        name: partial(_below_root, path) for name, path in (_TEST_SETS | _WHOLE_SETS).items()
    }
    for name, (path, run) in _SPLIT_SETS.items():
        loaders[f"{name}_train"] = partial(_part, path, run, False)
        loaders[f"{name}_val"] = partial(_part, path, run, True)
    return dict(loaders)


def register_builtin_datasets() -> None:
    """Add the built-in names that are still free. No file is opened until one is used."""
    for name, loader in _builtin().items():
        if name not in DatasetCatalog:
            DatasetCatalog.register(name, loader)
