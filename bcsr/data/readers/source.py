"""What every reader needs: a label file's content, a position in it, and its images."""

import csv
import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

from bcsr.curves.bernstein import outline
from bcsr.errors import DataError

from ..records import Record, Word
from .fields import is_set
from .finder import ImageFinder
from .outlines import points

T = TypeVar("T")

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
)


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
        except ModuleNotFoundError as error:
            raise DataError(f"{self}: to read it, run `pip install {error.name}`") from error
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

    @cached_property
    def xml(self) -> ElementTree.Element:
        return ElementTree.parse(self.path).getroot()

    def once(self, function: Callable[["Source"], T]) -> T:
        """`function(self)`, worked out on the first call only."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]

    def has_keys(self, *keys: str) -> bool:
        """Whether this is a JSON object with these keys."""
        return (
            self.suffix == ".json" and isinstance(self.json, dict) and self.json.keys() >= {*keys}
        )

    def each(self, items: Iterable[T], noun: str) -> Iterator[T]:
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
        if isinstance(text, bool) or not isinstance(text, str | int):
            raise ValueError(f"a transcript must be text, not {text!r}")
        text = unicodedata.normalize("NFC", " ".join(str(text).replace("\0", "").split()))
        text.encode()  # JSON can hold lone surrogates.
        word = Word(text=text, source=str(self))
        if bezier is not None:
            word["bezier"] = points(bezier).reshape(8, 2)
            word["polygon"] = outline(word["bezier"])
        elif polygon is not None:
            word["polygon"] = points(polygon)
        hashes = text.count("#") == len(text) and len(text) >= (1 if "polygon" in word else 3)
        if is_set(ignore) or hashes:
            word["ignore"] = True
        return word

    def record(
        self,
        image: str | list[str] | None,
        words: Iterable[Word],
        flat: bool = False,
        **fields: Any,
    ) -> Record:
        """A record of the named image or, with None, of the image named like this file.

        Args:
            image: a path, or several to try.
            flat: the folders in the path are a tool's own, so the image may lie outside them.
        """
        annotations = list(words)
        if image is None:
            file_name = self._finder.by_stem(self.path)
        else:
            names = image if isinstance(image, list) else [image]
            file_name = self._finder.by_path(names, self.path, flat)
        record = Record(file_name=file_name, annotations=annotations, source=str(self))
        fields |= {side: round(float(fields.get(side) or 0)) for side in ("width", "height")}
        record.update({key: value for key, value in fields.items() if value})  # type: ignore[typeddict-item]
        return record
