"""An input that is a PDF itself, and adding text to its own pages.

pdfium says where a page was shown and what text it has, as it was pdfium that rendered it. pikepdf
writes the copy: it passes the images through, where pdfium would hold them all in memory.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from io import BytesIO
from itertools import count
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as api
import shapely

from bcsr.errors import ImageError
from bcsr.imaging.images import named_errors
from bcsr.imaging.pdf import Pdf

from .pdf_file import PdfFile
from .pdf_images import add_pixels
from .pdf_sources import Picture
from .pdf_text import add_font, add_text
from .structure import Span, paragraphs

if TYPE_CHECKING:
    from bcsr.inference.results import Result


class Original(Pdf):
    """A PDF as a `Source`."""

    def __init__(self, file: BinaryIO, name: object) -> None:
        super().__init__(file)
        self.count, self._name = len(self), name

    def size(self, number: int) -> np.ndarray:
        with self._page(number) as page:
            return np.array(page.get_size())

    def add(self, pdf: PdfFile, number: int) -> Picture:
        with named_errors(f"{self._name}, page {number}"):
            pixels = self.pixels(number - 1)
        return Picture(add_pixels(pdf, pixels))

    def write_searchable(self, results: Iterable[Result], file: BinaryIO, others: bool) -> None:
        """Write a copy with the results' text and, without `others`, with their pages alone."""
        carrier, numbers = PdfFile(data := BytesIO()), []
        font = add_font(carrier)
        for result in results:
            words, placement = self._new_text(result)
            text = f"/Text {add_text(carrier, font, words, placement)}" if words else ""
            carrier.add_page((72, 72), f"/XObject << {text} >>", "")
            numbers.append(result.page)
        carrier.finish()

        self._file.seek(0)
        with pikepdf.open(data) as layers, ExitStack() as stack:
            with named_errors(self._name):
                copy = stack.enter_context(pikepdf.open(self._file))
                if len(pages := list(copy.pages)) != self.count:
                    raise ValueError("the PDF's list of pages is damaged")
                for number, layer in zip(numbers, layers.pages, strict=True):
                    for form in layer.Resources.XObject.values():
                        _underlay(copy, pages[number - 1], copy.copy_foreign(form), number)
                if not others:
                    copy = stack.enter_context(pikepdf.new())
                    copy.pages.extend(pages[number - 1] for number in numbers)
            try:
                copy.save(
                    file,
                    compress_streams=False,
                    fix_metadata_version=False,
                    encryption=copy.is_encrypted,
                    deterministic_id=not copy.is_encrypted,
                )
            except pikepdf.PdfError as error:
                raise ImageError(f"{self._name}: the PDF is too damaged to copy") from error

    def _new_text(self, result: Result) -> tuple[list[list[list[Span]]], np.ndarray]:
        """The words that a result's page does not yet hold as text, and their `placement`."""
        width, height = result.width, result.height
        with self._page(result.page) as page:
            corners = [_to_page(page, width, height, *p) for p in ((0, 0), (width, 0), (0, height))]
            letters = _letters(page)
        origin, right, down = np.array(corners)
        placement = np.array([(right - origin) / width, (down - origin) / height, origin])
        words = paragraphs(result)
        if len(letters) and words:
            words = _without(words, (letters - origin) @ np.linalg.inv(placement[:2]))
        return words, placement

    @contextmanager
    def _page(self, number: int) -> Iterator[pdfium.PdfPage]:
        with named_errors(f"{self._name}, page {number}"), self.page(number - 1) as page:
            yield page


def _to_page(page: pdfium.PdfPage, width: int, height: int, x: int, y: int) -> tuple[float, float]:
    across, up = ctypes.c_double(), ctypes.c_double()
    api.FPDF_DeviceToPage(page, 0, 0, width, height, 0, x, y, across, up)
    return across.value, up.value


def _letters(page: pdfium.PdfPage) -> np.ndarray:
    """The (n, 2) centres of the characters that a page holds as text, spaces aside."""
    box, centres = api.FS_RECTF(), []
    with closing(page.get_textpage()) as text:
        for i in range(text.count_chars()):
            if api.FPDFText_GetUnicode(text.raw, i) != 32 and not api.FPDFText_IsGenerated(
                text.raw, i
            ):
                api.FPDFText_GetLooseCharBox(text.raw, i, box)
                centres.append((box.left + box.right, box.bottom + box.top))
    return np.array(centres).reshape(-1, 2) / 2


def _without(words: list[list[list[Span]]], letters: np.ndarray) -> list[list[list[Span]]]:
    """The words on which few of (n, 2) letters lie. A stamp or watermark hides none that way."""
    flat = [word for paragraph in words for line in paragraph for word in line]
    outlines = shapely.convex_hull([shapely.linestrings(word.polygon) for word in flat])
    reach = [math.dist(word.polygon[0], word.polygon[-1]) / 4 for word in flat]
    found = shapely.STRtree(shapely.points(letters)).query(outlines, "dwithin", reach)[0]
    counts = iter(np.bincount(found, minlength=len(flat)))
    kept = (
        [[word for word in line if 2 * next(counts) < len(word.text)] for line in paragraph]
        for paragraph in words
    )
    return [paragraph for paragraph in kept if any(paragraph)]


def _underlay(copy: pikepdf.Pdf, page: pikepdf.Page, form: pikepdf.Object, number: int) -> None:
    """Draws a form first, where no state that the page leaves behind can move it."""
    taken = page.resources.get("/XObject", pikepdf.Dictionary())  # Pages may share these.
    name = next(name for k in count() if (name := f"/BcsrText{number}.{k}") not in taken)
    page.add_resource(form, pikepdf.Name.XObject, pikepdf.Name(name))
    page.contents_add(copy.make_stream(f"{name} Do\n".encode()), prepend=True)
