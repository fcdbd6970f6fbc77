"""The pages of an input: those of a PDF or TIFF, an animation's distinct frames, or one image."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from bcsr.errors import ImageError

from .frames import Frames
from .images import (
    ImageFile,
    ImageSource,
    named_errors,
    open_image,
    read_image,
    seekable,
    source_name,
)

MAX_PAGES = 10_000

# Viewers allow a preamble. An image that merely mentions a PDF has a zero byte before that.
_PDF = re.compile(rb"[^\0]{0,1019}%PDF-")


@dataclass(frozen=True, eq=False)
class Page:
    """One picture of an input.

    Attributes:
        path: None for an input that was given in memory.
        number: from 1.
        pixels: (h, w, 3) uint8 RGB, as displayed.
    """

    path: str | None
    number: int
    pixels: np.ndarray

    @property
    def name(self) -> str:
        """What messages call it."""
        return (self.path or "An image") + (f", page {self.number}" if self.number > 1 else "")


class _Decoder(Protocol):
    area: int

    @property
    def taken(self) -> str: ...

    def __len__(self) -> int: ...

    def pixels(self, index: int) -> np.ndarray: ...


@dataclass(frozen=True)
class Pages:
    """An open file, whose pages are decoded when they are asked for."""

    path: str | None
    _name: object
    _decoder: _Decoder

    def __len__(self) -> int:
        return len(self._decoder)

    @property
    def area(self) -> int:
        """About how many pixels a page has."""
        return self._decoder.area

    @property
    def taken(self) -> str:
        """When a camera took it. Empty if that is not known."""
        return self._decoder.taken

    def read(self, number: int) -> Page:
        """The page with this number, from 1, or an `ImageError`. Rising order is quickest."""
        if not 1 <= number <= len(self):
            raise ImageError(f"{self._name}: it has no page {number}")
        with named_errors(f"{self._name}, page {number}" if len(self) > 1 else self._name):
            return Page(self.path, number, self._decoder.pixels(number - 1))


def is_pdf(head: bytes) -> bool:
    """Whether a file that starts with these 1,024 bytes is a PDF."""
    return bool(_PDF.match(head))


@contextmanager
def open_pages(source: ImageFile, path: str | None = None) -> Iterator[Pages]:
    """The pages of a file, or an `ImageError`. A file that was given open stays open.

    Args:
        path: what the pages and errors call the file, if not its own path.
    """
    path = path or (os.fspath(source) if isinstance(source, str | os.PathLike) else None)
    name = path or source_name(source)
    decoder: _Decoder
    with ExitStack() as stack:
        with named_errors(name), ExitStack() as opening:
            file = seekable(source, opening)
            file.seek(0)
            if is_pdf(file.read(1024)):
                from .pdf import Pdf  # Only PDFs pay for loading pdfium.

                decoder = opening.enter_context(closing(Pdf(file)))
            else:
                decoder = Frames(opening.enter_context(open_image(file, name)), MAX_PAGES)
            if len(decoder) > MAX_PAGES:
                raise ValueError(f"more than {MAX_PAGES:,} pages")
            # Closed without the caller's own errors, which `open_image` would take for the file's.
            stack.callback(opening.pop_all().close)
        yield Pages(path, name, decoder)


def read_pages(source: ImageSource | Page) -> Iterator[Page | ImageError]:
    """Each page of an input in turn, or the reason why it cannot be read.

    An array or a PIL image is one page.
    """
    try:
        if isinstance(source, Page):
            last = source
        elif isinstance(source, np.ndarray | Image.Image):
            last = Page(None, 1, read_image(source))
        else:
            with open_pages(source) as pages:
                yield from (_attempt(pages, number) for number in range(1, len(pages)))
                last = pages.read(len(pages))
            del pages  # The decoder's copy of a photo must not stay while the photo is read.
    except ImageError as error:
        yield error
    else:
        yield last


def _attempt(pages: Pages, number: int) -> Page | ImageError:
    try:
        return pages.read(number)
    except ImageError as error:
        return error
