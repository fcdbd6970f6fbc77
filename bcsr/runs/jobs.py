"""What any process of a run does with a batch of pages: decode, read, and encode the pictures."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

import bcsr
from bcsr.errors import ImageError
from bcsr.files import file_digest
from bcsr.imaging.pages import Page
from bcsr.inference.options import Options
from bcsr.inference.results import Result

from .failures import attempt
from .outputs import Output, encode_png, token
from .sources import Decoder, Task

if TYPE_CHECKING:
    from bcsr.inference import Model

Kind = Literal["restored", "drawn"]
Decoded = list[tuple[Task, Page | ImageError]]
Read = list[tuple[Task, Result | ImageError, np.ndarray | None]]  # With the pixels to draw on.


class Made(NamedTuple):
    """A page's result, without its image, and its pictures as PNG files."""

    result: Result
    pictures: dict[Kind, bytes]


@dataclass(frozen=True)
class Job:
    """What to do with each page. Its three steps may each have a thread.

    Attributes:
        scale: None to read without restoring.
        draw: whether to draw the results.
        files: the model files and plugins that the results depend on, by path or by name.
        loading: the other arguments that `model` was made with.
    """

    model: "Model"
    crops: bool = False
    scale: int | None = None
    options: Options = field(default_factory=Options)
    draw: bool = False
    loading: Mapping[str, object] = field(default_factory=dict)
    files: Sequence[str] = ()
    decoder: Decoder = field(default_factory=Decoder)

    def __post_init__(self) -> None:
        self.model.stream([], self.crops, self.scale, **self.options)  # It refuses bad options.

    @property
    def settings(self) -> str:
        """A token of all that the user chose."""
        return token(self.crops, self.scale, self.options, self.draw, self.loading, self.files)

    @cached_property
    def fingerprint(self) -> str:
        """A token of the settings, of the files that they name, and of bcsr's code and weights."""
        package = Path(bcsr.__file__).parent
        own = (file for file in package.rglob("*.*") if file.suffix != ".pyc")
        stamps = sorted((status.st_size, status.st_mtime_ns) for status in map(Path.stat, own))
        lexicon = self.options.get("lexicon")
        named = [*self.files, *([str(lexicon)] if isinstance(lexicon, str | Path) else [])]
        return token(self.settings, bcsr.__version__, stamps, list(map(_content, named)))

    def output(self, task: Task, kind: Kind) -> Output:
        """The name and owner of a page's picture."""
        owner = token(task.source.identity, task.page, self.options.get("region"), kind)
        ending = {"restored": ".png", "drawn": "-words.png"}[kind]
        return Output(task.source.name, task.tag + ending, owner)

    def do(self, tasks: list[Task]) -> list[Made | ImageError]:
        """All three steps."""
        return self.encode(self.read(self.decode(tasks)))

    def decode(self, tasks: list[Task]) -> Decoded:
        return [(task, attempt(task, self.decoder.page, task)) for task in tasks]

    def read(self, batch: Decoded) -> Read:
        pages = [(task, page) for task, page in batch if isinstance(page, Page)]
        results = iter(self._read(pages) if pages else ())
        return [
            (task, next(results), page.pixels if self.draw and not self.scale else None)
            if isinstance(page, Page)
            else (task, page, None)
            for task, page in batch
        ]

    def encode(self, batch: Read) -> list[Made | ImageError]:
        return [
            attempt(task, self._encode, task, result, pixels)
            if isinstance(result, Result)
            else result
            for task, result, pixels in batch
        ]

    def _read(self, batch: list[tuple[Task, Page]]) -> list[Result | ImageError]:
        def stream() -> list[Result | ImageError]:
            pages = [page for _, page in batch]
            return list(self.model.stream(pages, self.crops, self.scale, **self.options))

        if not isinstance(results := attempt(batch[0][0], stream), ImageError):
            return results
        # One page must not fail the others of its batch.
        return [results] if len(batch) == 1 else [self._read([one])[0] for one in batch]

    def _encode(self, task: Task, result: Result, pixels: np.ndarray | None) -> Made:
        images: dict[Kind, np.ndarray] = {}
        if result.image is not None:
            images["restored"] = result.image
        if self.draw:
            images["drawn"] = result.draw(pixels)
        pictures = {k: encode_png(image, self.output(task, k).owner) for k, image in images.items()}
        return Made(replace(result, image=None), pictures)


def _content(name: str) -> object:
    """What identifies the content of a file or a module."""
    if not os.path.lexists(name):
        with suppress(ImportError, ValueError):
            name = getattr(find_spec(name), "origin", None) or name
    if not os.path.lexists(name):
        return name  # Such as a shipped model.
    return file_digest(Path(name)) or os.urandom(8)  # A pipe never counts as the same.
