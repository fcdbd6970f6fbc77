"""Finds the image that a label names, and never another that is only named like it."""

# ruff: noqa: PTH112, PTH113, PTH118 (pathlib is too slow for millions of crops)

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bcsr.imaging.images import find_images, is_image_name

_LABEL_WORDS = re.compile("gts?|groundtruth|labels?|annotations?|anns?", re.IGNORECASE)
_IMAGE_FOLDERS = "images", "imgs", "img", "Images", "image", "JPEGImages"
_ABSOLUTE = re.compile(r"/|\w+:/")


class ImageFinder:
    """Finds images for the label files of one dataset, whose paths may be from another machine.

    Args:
        images: the one folder to look in. By default, the folders around each label file.
    """

    def __init__(self, images: Path | None) -> None:
        self._images = images
        self._folders = cache(self._folders_near)
        self._index = cache(_index)
        self._holds_images = cache(_holds_images)
        self._claims: dict[str, tuple[str, bool]] = {}

    def by_path(self, names: Sequence[str], label: Path, flat: bool = False) -> str:
        """The path of the first of `names` that is found, or where the first was expected.

        Args:
            flat: the folders in a name are a tool's own, so the image may lie outside them.
        """
        names = [posixpath.normpath(name.strip().replace("\\", "/")) for name in names]
        near, around = self._folders(label.parent, label.stem)
        for name in names:
            if exact := _existing(name, around if "/" in name else near):
                return self._claim(exact, names[0], name == names[0])
            if moved := self._moved(name, near, around, flat):
                return self._claim(moved, names[0], False)
        return str(Path(near[0], names[0]))

    def by_stem(self, label: Path) -> str:
        """The path of the image that is named like a label file, or where it was expected."""
        stem = re.sub("^(poly_)?gt_", "", label.stem)
        near, _ = self._folders(label.parent, "")
        # The test labels of CTW1500 pad their images' numbers with zeros.
        names = [stem, label.stem, *([stem.lstrip("0")] if stem.isdigit() else [])]
        found = (_existing(name, near) or self._named_like(name, near) for name in names)
        return next(filter(None, found), str(Path(near[0], stem)))

    def _moved(self, name: str, near: list[str], around: list[str], flat: bool) -> str | None:
        """The image under a shorter path, as when a dataset has left the folders it was in."""
        *folders, file = name.split("/")
        for start in range(bool(folders and not folders[0]), len(folders)):
            tail = "/".join(folders[start:])
            if there := list(filter(os.path.isdir, (os.path.join(f, tail) for f in around))):
                return _existing(file, there) or self._named_like(file, there)
            if folders[start] != ".." and os.path.isdir(os.path.join(near[0], folders[start])):
                return None
        if folders and not (flat or _ABSOLUTE.match(name)):
            own = [f for f in near if self._images or Path(f).resolve().name == folders[-1]]
            return _existing(file, own) or self._named_like(file, own, deep=False)
        return _existing(file, near) or self._named_like(file, near)

    def _named_like(self, name: str, folders: list[str], deep: bool = True) -> str | None:
        """The image with this name, but for its case or suffix."""
        for folder in folders:
            matches = self._index(folder, deep and bool(self._images)).get(_key(name), [])
            if len(matches) > 1:
                raise ValueError(f"the image could be any of {', '.join(sorted(matches)[:3])}")
            if matches:
                return matches[0]
        return None

    def _claim(self, path: str, name: str, exact: bool) -> str:
        other, other_exact = self._claims.setdefault(path, (name, exact))
        if other != name and not (exact and other_exact):
            raise ValueError(f"{other} and {name} cannot both be {path}: one of them is missing")
        return path

    def _folders_near(self, folder: Path, stem: str) -> tuple[list[str], list[str]]:
        """Where an image may lie, and where a path to one may start."""
        if self._images:
            return [str(self._images)], [str(self._images)]
        parent, name = folder.resolve().parent, folder.resolve().name
        own = [f"{stem}_images", stem] if stem else []
        twins = [_LABEL_WORDS.sub(word, name) for word in _IMAGE_FOLDERS]
        inner = [folder, *(folder / child for child in (*_IMAGE_FOLDERS, *own))]
        inner += [parent / twin for twin in twins if twin != name]
        outer = [*(parent / child for child in (*own, *_IMAGE_FOLDERS)), parent]
        near, far = ([*dict.fromkeys(str(f) for f in fs if f.is_dir())] for fs in (inner, outer))
        # Where the labels have images of their own, those further off are another set's.
        return near if any(map(self._holds_images, near)) else near + far, near + far


def _existing(name: str, folders: list[str]) -> str | None:
    paths = (os.path.join(folder, name) for folder in folders)
    return next((path for path in paths if os.path.isfile(path)), None)


def _holds_images(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return any(is_image_name(entry.name) for entry in entries)


def _index(folder: str, deep: bool) -> dict[str, list[str]]:
    index = defaultdict(list)
    for file in find_images([folder]) if deep else Path(folder).glob("*"):
        if is_image_name(file.name):
            index[_key(file.name)].append(str(file))
    return index


def _key(name: str) -> str:
    stem = name.rpartition(".")[0] if is_image_name(name) else name
    return unicodedata.normalize("NFC", stem).lower().replace(" ", "_")
