"""Searchable PDFs: invisible text over the input's own pages, or over the restored ones."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from bcsr.errors import ImageError, InputError
from bcsr.imaging.images import ImageSource, oriented_points

from .pdf_file import PdfFile
from .pdf_images import add_pixels
from .pdf_sources import DPI, Picture, Source, open_source
from .pdf_text import add_font, add_text
from .pictures import source_of
from .structure import paragraphs

if TYPE_CHECKING:
    from bcsr.inference.results import Result

_MIN_SIDE, _MAX_SIDE = 3, 14_400  # The limits of a page, in points.
_A4 = 595, 842


def write_pdf(
    results: Iterable[Result], file: BinaryIO, source: ImageSource | None, others: bool = True
) -> None:
    """See `write_document`. Without `others`, the pages that have no result are left out."""
    results = iter(results)
    first = next(results, None)
    if first is None and source is None:
        raise InputError("A PDF needs at least one result, or a source")
    restored = first is not None and first.image is not None
    with closing(ExitStack()) as stack:  # Our own errors must not pass for the input's.
        pages = None
        if source is not None:
            pages = open_source(source, stack)
        elif first and not restored:
            pages = open_source(source_of(first, None), stack)
        elif first and first.path:
            with suppress(ImageError):  # It gives only the size of the paper.
                pages = open_source(first.path, stack)
        results, first = chain([first] if first else [], results), None
        if pages and hasattr(pages, "write_searchable") and not restored:
            pages.write_searchable(results, file, others)
        else:
            _write_pictures(results, PdfFile(file), pages, others)


def _write_pictures(
    results: Iterable[Result], pdf: PdfFile, pages: Source | None, others: bool
) -> None:
    font, done = add_font(pdf), 0
    for result in results:
        if pages and others:
            _add_unread(pdf, pages, range(done + 1, min(result.page, pages.count + 1)))
        _add_page(pdf, font, result, pages)
        done = result.page
    if pages and others:
        _add_unread(pdf, pages, range(done + 1, pages.count + 1))
    pdf.finish()


def _add_page(pdf: PdfFile, font: str, result: Result, pages: Source | None) -> None:
    whole = np.array([result.width, result.height])
    paper = pages.size(result.page) if pages else whole * 72 / DPI
    if result.image is not None:
        picture, window = Picture(add_pixels(pdf, result.image)), np.array(result.window)
    elif pages:
        picture, window = pages.add(pdf, result.page), np.array([0, 0, *whole])
    else:
        raise InputError(f"Page {result.page} has no restored image: pass its source")
    part = window[2:] - window[:2]
    size = _within_limits(paper * part / whole)
    x, y = size / part
    placement = np.array([[x, 0], [0, -y], [-x * window[0], y * window[3]]])
    text = add_text(pdf, font, paragraphs(result), placement)
    resources = f"/XObject << /Page {picture.reference} /Text {text} >>"
    pdf.add_page(size, resources, _show(picture, size) + "/Text Do")


def _add_unread(pdf: PdfFile, pages: Source, numbers: range) -> None:
    """Pages without text. One that cannot be decoded says so, and the rest keep their numbers."""
    for number in numbers:
        try:
            size, picture = _within_limits(pages.size(number)), pages.add(pdf, number)
        except ImageError:
            font = "/Font << /Note << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
            note = f"BT /Note 12 Tf 72 770 Td (Page {number} of the input cannot be shown.) Tj ET"
            pdf.add_page(_A4, font, note)
        else:
            pdf.add_page(size, f"/XObject << /Page {picture.reference} >>", _show(picture, size))


def _within_limits(size: np.ndarray) -> np.ndarray:
    return size * min(max(_MIN_SIDE / size.min(), 1), _MAX_SIDE / size.max())


def _show(picture: Picture, size: np.ndarray) -> str:
    """The operators that fill a page with a picture, turned as a viewer turns it."""
    # In a PDF, an image is a unit square whose origin is its lower left corner.
    shown = oriented_points(np.array([[0, 1], [1, 1], [0, 0]]), 1, 1, picture.turn)
    origin, right, up = (shown * (1, -1) + (0, 1)) * size
    matrix = " ".join(f"{value:.4f}" for value in (*right - origin, *up - origin, *origin))
    return f"q {matrix} cm /Page Do Q\n"
