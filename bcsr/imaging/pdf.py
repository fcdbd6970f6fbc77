"""Renders the pages of a PDF, each at the resolution that suits it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import hypot, sqrt
from threading import RLock
from typing import BinaryIO, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as api

from .images import MAX_PIXELS

DPI = 200
MIN_DPI = 100
PDFIUM = RLock()  # Only one thread of a process may be in pdfium, whatever the document.

_POINTS = 72  # To the inch.
_DRAWN_PIXELS = 64_000_000  # A0 at 200 dpi.
_SCAN_SIDE = 4000  # Scans are often stored at a point a pixel, which makes the page a metre high.
_PAGES_HELD = 8  # pdfium keeps all that it has parsed, until the document is closed.
# In pixels. pdfium rounds an image's edges outwards, so the least error would resample a scan.
_INSET = 0.05
_LOCKED = api.FPDF_ERR_PASSWORD, api.FPDF_ERR_SECURITY


class _Picture(NamedTuple):
    """An image on a page. Its area is in square points, and its density in pixels a point."""

    image: pdfium.PdfImage
    area: float
    density: float


class Pdf:
    """An open PDF. Whatever is wrong with it or with a page is a ValueError."""

    area = 4_000_000  # About the pixels of an A4 page.
    taken = ""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._rendered = 0
        with PDFIUM:
            self._document = self._open()
            self._count = len(self._document)

    def __len__(self) -> int:
        return self._count

    def pixels(self, index: int) -> np.ndarray:
        """(h, w, 3) uint8 RGB: the page as displayed, so cropped and rotated."""
        with self.page(index) as page:
            return _render(page)

    @contextmanager
    def page(self, index: int) -> Iterator[pdfium.PdfPage]:
        """A page, during which this thread alone may call pdfium."""
        with PDFIUM:
            if self._rendered == _PAGES_HELD:
                self._document, spent = self._open(), self._document
                self._rendered = 0
                spent.close()
            self._rendered += 1
            try:
                with closing(self._document[index]) as page:
                    yield page
            except pdfium.PdfiumError as error:
                raise ValueError("this page of the PDF is damaged") from error

    def close(self) -> None:
        with PDFIUM:
            self._document.close()

    def _open(self) -> pdfium.PdfDocument:
        try:
            document = pdfium.PdfDocument(self._file)
            document.init_forms()
            return document
        except pdfium.PdfiumError as error:
            if error.err_code in _LOCKED:
                raise ValueError("the PDF is locked; save a copy without its password") from error
            raise ValueError("the PDF is damaged, or has no pages") from error


def _render(page: pdfium.PdfPage) -> np.ndarray:
    pictures, others = _contents(page)
    scale = _scale(page.get_width(), page.get_height(), pictures, others)
    width, height = (max(1, round(side * scale)) for side in page.get_size())
    pixels = np.full((height, width, 3), 255, np.uint8)
    bitmap = api.FPDFBitmap_CreateEx(
        width, height, api.FPDFBitmap_BGR, pixels.ctypes.data, pixels.strides[0]
    )
    flags = api.FPDF_ANNOT | api.FPDF_REVERSE_BYTE_ORDER
    across = (width - 2 * _INSET) / page.get_width()
    down = (height - 2 * _INSET) / page.get_height()
    matrix, clip = (
        api.FS_MATRIX(across, 0, 0, down, _INSET, _INSET),
        api.FS_RECTF(0, 0, width, height),
    )
    api.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, clip, flags)
    if page.formenv:  # What was typed into a form's fields.
        api.FPDF_FFLDraw(page.formenv, bitmap, page, 0, 0, width, height, 0, flags)
    api.FPDFBitmap_Destroy(bitmap)
    if pictures and pixels.min() == 255:  # pdfium leaves out an image that it cannot decode.
        max(pictures, key=lambda picture: picture.area).image.get_bitmap().close()
    return pixels


def _contents(page: pdfium.PdfPage) -> tuple[list[_Picture], bool]:
    """The page's images, and whether it shows anything else."""
    pictures, others = [], api.FPDFPage_GetAnnotCount(page) > 0
    for item in page.get_objects():
        if item.type == api.FPDF_PAGEOBJ_IMAGE:
            pictures.append(_place(item))
        elif item.type == api.FPDF_PAGEOBJ_TEXT:
            others |= api.FPDFTextObj_GetTextRenderMode(item) != api.FPDF_TEXTRENDERMODE_INVISIBLE
        else:
            others |= item.type != api.FPDF_PAGEOBJ_FORM
    return [picture for picture in pictures if picture.area], others


def _place(image: pdfium.PdfImage) -> _Picture:
    columns, rows = image.get_px_size()
    if columns * rows > MAX_PIXELS:
        raise ValueError(f"the page holds an image of more than {MAX_PIXELS:,} pixels")
    matrix, part = image.get_matrix(), image
    while part := part.container:
        matrix = matrix.multiply(part.get_matrix())
    width, height = hypot(matrix.a, matrix.b), hypot(matrix.c, matrix.d)
    # A fax has twice the pixels across that it has down.
    density = max(columns / width, rows / height) if width and height else 0
    return _Picture(image, width * height, density)


def _scale(width: float, height: float, pictures: list[_Picture], others: bool) -> float:
    """The pixels to a point, for a page of this size in points."""
    area = width * height
    scale, most = DPI / _POINTS, sqrt(_DRAWN_PIXELS / area)
    if scans := [picture.density for picture in pictures if picture.area >= area / 2]:
        alone = len(pictures) == 1 and not others
        least = 0 if alone else min(scale, _SCAN_SIDE / max(width, height))
        return min(max(least, *scans), sqrt(MAX_PIXELS / area))
    if most < MIN_DPI / _POINTS:
        size = f"{width / _POINTS:.0f} by {height / _POINTS:.0f} inches"
        limit = _DRAWN_PIXELS // MIN_DPI**2
        raise ValueError(f"the page is {size}, and the limit is {limit:,} square inches")
    if len(pictures) == 1 and not others:  # As a receipt's photo is, in a corner of a blank page.
        scale = max(scale, min(pictures[0].density, 3 * scale))
    return min(scale, most)
