"""A PDF that is written object by object, so that no page stays in memory."""

import zlib
from collections.abc import Iterable
from typing import BinaryIO

_CATALOG, _PAGES = "1 0 R", "2 0 R"


class PdfFile:
    """Dictionaries' entries are given in PDF's own syntax, and objects are known by references."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._position = 0  # A pipe cannot tell its own.
        self._offsets = {_CATALOG: 0, _PAGES: 0}
        self._pages: list[str] = []
        self._write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, stream: bytes | None = None, reference: str = "") -> str:
        """Write a dictionary, or a stream that is encoded already, and give its reference."""
        reference = reference or f"{len(self._offsets) + 1} 0 R"
        self._offsets[reference] = self._position
        start = f"{reference.removesuffix('R')}obj\n<< {entries}"
        if stream is None:
            self._write(f"{start} >>\nendobj\n".encode())
        else:
            self._write(f"{start} /Length {len(stream)} >>\nstream\n".encode())
            self._write(stream)
            self._write(b"\nendstream\nendobj\n")
        return reference

    def add_compressed(self, stream: bytes, entries: str = "") -> str:
        """Write a stream with Flate, and give its reference."""
        return self.add(f"{entries} /Filter /FlateDecode", zlib.compress(stream))

    def add_page(self, size: Iterable[float], resources: str, content: str) -> None:
        """Write the next page, with its width and height in points."""
        width, height = size
        contents = self.add_compressed(content.encode())
        entries = f"/Type /Page /Parent {_PAGES} /MediaBox [0 0 {width:.4f} {height:.4f}]"
        self._pages.append(self.add(f"{entries} /Resources << {resources} >> /Contents {contents}"))

    def finish(self) -> None:
        """Write the list of pages and the table of objects."""
        kids = "\n".join(self._pages)
        self.add(f"/Type /Pages /Count {len(self._pages)} /Kids [{kids}]", reference=_PAGES)
        self.add(f"/Type /Catalog /Pages {_PAGES}", reference=_CATALOG)
        size = len(self._offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets.values())
        trailer = f"trailer\n<< /Size {size} /Root {_CATALOG} >>\nstartxref\n{self._position}"
        self._write(f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}\n%%EOF\n".encode())

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._position += len(data)
