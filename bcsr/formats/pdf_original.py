"""An input that is a PDF itself, and adding text to its own pages.

pdfium says where a page was shown and what text it has, as it was pdfium that rendered it. pikepdf
writes the copy: it passes the images through, where pdfium would hold them all in memory.
"""

from __future__ import annotations

import ctypes
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pypdfium2.raw as api
import shapely

from bcsr.errors import ImageError
from bcsr.imaging.images import named_errors
from bcsr.imaging.pdf import PDFIUM, Pdf

from .pdf_file import PdfFile
from .pdf_images import add_pixels
from .pdf_sources import Picture
from .pdf_text import FONT, add_font, text_layer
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
        self._file.seek(0)
        with named_errors(self._name):
            copy = pikepdf.open(self._file)
        with copy:
            pages, read = list(copy.pages), []
            if len(pages) != self.count:
                raise ImageError(f"{self._name}: the PDF's list of pages is damaged")
            font = _import_font(copy)
            for result in results:
                if layer := self._layer(result):
                    _underlay(copy, pages[result.page - 1], layer, font)
                read.append(pages[result.page - 1])
            if others:
                return _save(copy, file)
            with pikepdf.new() as part:
                part.pages.extend(read)
                _save(part, file)

    def _layer(self, result: Result) -> str | None:
        """The text layer for those of a result's words that its page does not hold as text."""
        width, height = result.width, result.height
        with self._page(result.page) as page:
            corners = [_to_page(page, width, height, *p) for p in ((0, 0), (width, 0), (0, height))]
            letters = _letters(page)
        origin, right, down = np.array(corners)
        placement = np.array([(right - origin) / width, (down - origin) / height, origin])
        lines = [line for paragraph in paragraphs(result) for line in paragraph]
        if len(letters) and lines:
            lines = _without(lines, (letters - origin) @ np.linalg.inv(placement[:2]))
        return text_layer(lines, placement) if any(lines) else None

    @contextmanager
    def _page(self, number: int) -> Iterator[pdfium.PdfPage]:
        with named_errors(f"{self._name}, page {number}"), PDFIUM:
            if self._rendered == 8:
                self._document, spent = self._open(), self._document
                self._rendered = 0
                spent.close()
            self._rendered += 1
            with closing(self._document[number - 1]) as page:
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


def _without(lines: list[list[Span]], letters: np.ndarray) -> list[list[Span]]:
    """The words on which few of (n, 2) letters lie. A stamp or watermark hides none that way."""
    words = [word for line in lines for word in line]
    outlines = shapely.convex_hull([shapely.linestrings(word.polygon) for word in words])
    reach = [np.linalg.norm(word.polygon[0] - word.polygon[-1]) / 4 for word in words]
    found = shapely.STRtree(shapely.points(letters)).query(outlines, "dwithin", reach)[0]
    counts = iter(np.bincount(found, minlength=len(words)))
    return [[word for word in line if 2 * next(counts) < len(word.text)] for line in lines]


def _import_font(copy: pikepdf.Pdf) -> pikepdf.Object:
    carrier = PdfFile(data := BytesIO())
    carrier.add_page(72, 72, f"/Font << {FONT} {add_font(carrier)} >>", "")
    carrier.finish()
    with pikepdf.open(data) as pdf:
        return copy.copy_foreign(pdf.pages[0].Resources.Font[FONT])


def _underlay(copy: pikepdf.Pdf, page: pikepdf.Page, layer: str, font: pikepdf.Object) -> None:
    """Puts the layer first, where no state that the page leaves behind can move it."""
    page.add_resource(font, pikepdf.Name.Font, pikepdf.Name(FONT))
    stream = copy.make_stream(zlib.compress(layer.encode()), Filter=pikepdf.Name.FlateDecode)
    page.contents_add(stream, prepend=True)


def _save(pdf: pikepdf.Pdf, file: BinaryIO) -> None:
    pdf.save(
        file,
        compress_streams=False,
        fix_metadata_version=False,
        encryption=pdf.is_encrypted,
        deterministic_id=not pdf.is_encrypted,
    )
