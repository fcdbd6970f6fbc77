"""What a searchable PDF takes from its input: the size of each page's paper, and its picture."""

from contextlib import ExitStack, closing
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np
from PIL import Image

from bcsr.imaging.frames import Frames
from bcsr.imaging.images import (
    ImageSource,
    named_errors,
    open_image,
    orientation,
    read_image,
    seekable,
    source_name,
)
from bcsr.imaging.pages import MAX_PAGES, is_pdf

from .pdf_file import PdfFile
from .pdf_images import add_file, add_pixels, is_embeddable

DPI = 96  # Of an image that states none.
_MIN_DPI, _MAX_DPI = 30, 10_000  # What lies beyond these is no true resolution.


class Picture(NamedTuple):
    """An image in the PDF, and the EXIF orientation in which it is shown."""

    reference: str
    turn: int = 1


class Source(Protocol):
    """An open input. Its pages count from 1, and whatever is wrong with one is an `ImageError`."""

    count: int

    def size(self, number: int) -> np.ndarray:
        """A page's width and height as displayed, in points."""

    def add(self, pdf: PdfFile, number: int) -> Picture:
        """Write a page's picture."""


def open_source(source: ImageSource, stack: ExitStack) -> Source:
    """An input, open until `stack` is closed."""
    if isinstance(source, np.ndarray | Image.Image):
        return _InMemory(source)
    with named_errors(name := source_name(source)):
        file = seekable(source, stack)
        file.seek(0)
        if not is_pdf(file.read(1024)):
            return _ImageFile(stack.enter_context(open_image(file, name)), file, name)
        from .pdf_original import Original  # Only PDFs pay for loading pdfium.

        return stack.enter_context(closing(Original(file, name)))


class _InMemory:
    count = 1

    def __init__(self, image: np.ndarray | Image.Image) -> None:
        self._image = image

    def size(self, number: int) -> np.ndarray:
        if isinstance(self._image, Image.Image):
            return _paper(self._image)
        return np.array(self._image.shape[1::-1]) * 72 / DPI

    def add(self, pdf: PdfFile, number: int) -> Picture:
        return Picture(add_pixels(pdf, read_image(self._image)))


class _ImageFile:
    def __init__(self, image: Image.Image, file: BinaryIO, name: object) -> None:
        self._image, self._file, self._name = image, file, name
        self._frames = Frames(image, MAX_PAGES)
        self.count = len(self._frames)

    def size(self, number: int) -> np.ndarray:
        with named_errors(f"{self._name}, page {number}"):
            self._frames.seek(min(number, self.count) - 1)
            return _paper(self._image)

    def add(self, pdf: PdfFile, number: int) -> Picture:
        if self.count == 1 and self._image.format in ("JPEG", "MPO", "PNG"):
            self._file.seek(0)
            if is_embeddable(self._image, data := self._file.read()):
                return Picture(add_file(pdf, self._image, data), orientation(self._image))
        with named_errors(f"{self._name}, page {number}"):
            pixels = self._frames.pixels(min(number, self.count) - 1)
        return Picture(add_pixels(pdf, pixels))


def _paper(image: Image.Image) -> np.ndarray:
    dpi = np.array(image.info.get("dpi", (DPI, DPI)), float)
    size = 72 * np.array(image.size) / (dpi if all((dpi >= _MIN_DPI) & (dpi <= _MAX_DPI)) else DPI)
    return size[::-1] if orientation(image) > 4 else size
