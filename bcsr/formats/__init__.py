"""Results as documents."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, BinaryIO

from bcsr.errors import InputError

if TYPE_CHECKING:
    from bcsr.imaging.images import ImageSource
    from bcsr.inference.results import Result

FORMATS = "txt", "csv", "hocr", "pdf"
"""Each is also the suffix of its files."""


def write_document(
    format: str, results: Iterable[Result], file: BinaryIO, source: ImageSource | None = None
) -> None:
    """Write the pages of one input, taking one result at a time.

    Args:
        results: in the order of their pages. A page without one is kept in a PDF, without text.
        source: the input's path or bytes, from which a PDF takes the pages that have no restored
            `image`. By default it is the results' `path`.
    """
    if format == "pdf":
        from .pdf import write_pdf

        return write_pdf(results, file, source)
    if format not in FORMATS:
        raise InputError(f"A format is one of {', '.join(FORMATS)}, not {format!r}")
    from . import csv, hocr, txt

    for part in {"txt": txt, "csv": csv, "hocr": hocr}[format].parts(results):
        file.write(part.encode(errors="replace"))  # A file's name may hold any bytes.
