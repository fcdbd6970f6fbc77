"""What every reader needs: a label file's content, a position in it, and its images."""

import csv
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import lmdb
import numpy as np

from bcsr.curves.bernstein import outline
from bcsr.errors import DataError
from bcsr.imaging.images import is_image_name

from ..records import Record, Word

MAX_COORDINATE = 1e6
_LABEL_WORDS = re.compile("gts?|groundtruth|labels?|annotations?|anns?", re.IGNORECASE)
_IMAGE_FOLDERS = "images", "imgs", "img", "Images", "image", "JPEGImages"
# What parsing raises when a file does not hold what its format says.
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    SyntaxError,
    OSError,
    csv.Error,
    lmdb.Error,
)


class ImageFinder:
    """Finds the image that a label names, though the path may be from another machine.

    Args:
        images: the one folder to look in. By default, the folders around each label file.
    """

    def __init__(self, images: Path | None) -> None:
        self._images = images
        self._folders = cache(self._folders_near)
        self._below = cache(self._list_below)

    def __call__(self, name: str, label: Path, by_stem: bool = False) -> str:
        """The image's path, or where it was expected if it is nowhere.

        Args:
            by_stem: `name` may lack its suffix, or have the wrong one.
        """
        folders = self._folders(label.parent, label.stem if not by_stem else "")
        name = name.strip().replace("\\", "/")
        parts = name.split("/")
        for start in range(len(parts)):
            for folder in folders:
                if os.path.isfile(path := os.path.join(folder, "/".join(parts[start:]))):  # noqa: PTH113, PTH118
                    return path
        key = _key(parts[-1])
        for folder in folders:
            matches = self._below(folder, self._images is not None).get(key, [])
            if len(matches) > 1:
                raise ValueError(f"the image could be any of {', '.join(sorted(matches)[:3])}")
            if matches:
                return matches[0]
        return str(Path(folders[0], name))

    def _folders_near(self, folder: Path, stem: str) -> list[str]:
        if self._images:
            return [str(self._images)]
        parent = folder.resolve().parent
        twins = [_LABEL_WORDS.sub(word, folder.resolve().name) for word in _IMAGE_FOLDERS]
        inside = [*_IMAGE_FOLDERS, *([f"{stem}_images", stem] if stem else [])]
        near = [*(folder / name for name in inside), *(parent / name for name in twins)]
        near += [parent / name for name in _IMAGE_FOLDERS]
        return list(dict.fromkeys(map(str, [folder, *filter(Path.is_dir, near), parent])))

    @staticmethod
    def _list_below(folder: str, deep: bool) -> dict[str, list[str]]:
        index = defaultdict(list)
        for root, subfolders, names in os.walk(folder):
            for name in filter(is_image_name, names):
                index[_key(name)].append(str(Path(root, name)))
            if not deep:
                subfolders.clear()
        return index


def _key(name: str) -> str:
    stem = PureWindowsPath(name).stem if is_image_name(name) else name
    return unicodedata.normalize("NFC", stem).lower()


class Source:
    """One label file or folder while it is read. It remembers the place that errors should name."""

    def __init__(self, path: Path, finder: ImageFinder) -> None:
        self.path = path
        self.suffix = path.suffix.lower()
        self.place = ""
        self._finder = finder
        self._results: dict[object, Any] = {}

    def __str__(self) -> str:
        return f"{self.path}, {self.place}" if self.place else str(self.path)

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Turn what goes wrong in the block into a `DataError` that names the current place."""
        try:
            yield
        except DataError:
            raise
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            place = self.place or f"line {line}"
            raise DataError(f"{self.path}, {place}: not UTF-8 text; save it as UTF-8") from error
        except _MALFORMED as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:300]
            raise DataError(f"{self}: {cause}") from error

    @cached_property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8-sig")

    @cached_property
    def first_line(self) -> str:
        """Of a .txt file; otherwise empty."""
        return self.text.lstrip().partition("\n")[0].strip() if self.suffix == ".txt" else ""

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{self.path}, line {error.lineno}: not valid JSON: {error.msg}"
            ) from error

    def once[T](self, function: Callable[["Source"], T]) -> T:
        """`function(self)`, worked out on the first call only."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]

    def has_keys(self, *keys: str) -> bool:
        """Whether this is a JSON object with these keys."""
        return (
            self.suffix == ".json" and isinstance(self.json, dict) and self.json.keys() >= {*keys}
        )

    def each[T](self, items: Iterable[T], noun: str) -> Iterator[T]:
        """The items, while `place` follows them."""
        outer = self.place
        for number, item in enumerate(items, 1):
            self.place = f"{outer}, {noun} {number}".removeprefix(", ")
            yield item
        self.place = outer

    def lines(self) -> Iterator[str]:
        """The lines that are not blank, stripped."""
        return (line.strip() for line in self.each(self.text.split("\n"), "line") if line.strip())

    def word(self, text: Any, polygon: Any = None, ignore: Any = False, bezier: Any = None) -> Word:
        """A word at the current place. `###`, or `#` alone in an outline, marks it illegible."""
        if not isinstance(text, str | int):
            raise ValueError(f"a transcript must be text, not {text!r}")
        text = unicodedata.normalize("NFC", " ".join(str(text).split()))
        text.encode()  # JSON can hold lone surrogates.
        word = Word(text=text, source=str(self))
        if bezier is not None:
            word["bezier"] = points(bezier).reshape(8, 2)
            word["polygon"] = outline(word["bezier"])
        elif polygon is not None:
            word["polygon"] = points(polygon)
        hashes = text.count("#") == len(text) and len(text) >= (1 if "polygon" in word else 3)
        if str(ignore).lower() in ("true", "1", "1.0") or hashes:
            word["ignore"] = True
        return word

    def record(self, image: str | None, words: Iterable[Word], **fields: Any) -> Record:
        """A record of the named image or, with None, of the image named like this file."""
        annotations = list(words)
        name = re.sub("^(poly_)?gt_", "", self.path.stem) if image is None else image
        file_name = self._finder(name, self.path, by_stem=image is None)
        record = Record(file_name=file_name, annotations=annotations, source=str(self))
        record.update({key: value for key, value in fields.items() if value})  # type: ignore[typeddict-item]
        return record


def points(values: Any) -> np.ndarray:
    """(n, 2) floats from pairs or a flat list."""
    array = np.array(values, float)
    if array.size % 2 or not abs(array).max(initial=0) < MAX_COORDINATE:
        raise ValueError(f"expected pairs of x and y, got {str(values)[:60]}")
    return array.reshape(-1, 2)


def rectangle(x0: float, y0: float, x1: float, y1: float) -> list[list[float]]:
    """The corners of a box, clockwise from its top left, whichever way it was dragged."""
    (x0, x1), (y0, y1) = sorted([x0, x1]), sorted([y0, y1])
    return [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]


def unquote(text: str) -> str:
    """Undo the quoting that a spreadsheet gives a cell with a comma or a quote in it."""
    inner = text[1:-1]
    quoted = text[:1] == text[-1:] == '"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if quoted and ("," in inner or '"' in inner) else text
