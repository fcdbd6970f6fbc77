"""Inputs that have been looked into, and their pages."""

import hashlib
import os
import select
import stat
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bcsr.errors import ImageError
from bcsr.imaging.pages import Page, Pages, open_pages

from .inputs import STDIN, Input

MAX_PIPED_BYTES = 1_000_000_000
_WRITER_SECONDS = 2  # How long a named pipe may go without a writer.


@dataclass(frozen=True)
class Source:
    """An input, and what its header says.

    Attributes:
        name: where its outputs go within an output folder, without a suffix.
        area: about how many pixels a page has.
        taken: when a camera took it, if that is known.
        data: what a pipe held.
    """

    path: Path
    name: Path
    pages: int
    area: int
    taken: str
    data: bytes | None = field(repr=False)

    @property
    def content(self) -> Path | bytes:
        return self.path if self.data is None else self.data

    @cached_property
    def identity(self) -> str:
        """The same after the file is edited, but not for another file.

        Two memory cards may be mounted at one path, so the time of a photo counts too.
        """
        if self.data is not None:
            return hashlib.sha256(self.data).hexdigest()
        return f"{os.path.realpath(self.path)} {self.taken}"


class Task(NamedTuple):
    """A page of a source, from 1."""

    source: Source
    page: int

    def __str__(self) -> str:
        return f"{self.source.path}" + (f", page {self.page}" if self.source.pages > 1 else "")

    @property
    def is_last(self) -> bool:
        return self.page == self.source.pages

    @property
    def tag(self) -> str:
        """What its outputs add to the source's name. It sorts as the pages do."""
        pages = self.source.pages
        return f"-page{self.page:0{len(str(pages))}}" if pages > 1 else ""


def inspect(input: Input) -> Source:
    """Count an input's pages. A pipe can be read only once, so its content is kept."""
    data = _drain(input.path) if is_pipe(input.path) else None
    with open_pages(input.path if data is None else data, str(input.path)) as pages:
        return Source(*input, len(pages), pages.area, pages.taken, data)


def is_pipe(path: Path) -> bool:
    """Whether this is stdin, a pipe or a device."""
    try:
        return path == STDIN or stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:  # Opening it will say why.
        return False


def _drain(path: Path) -> bytes:
    if path == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise ImageError(f"{path}: nothing is piped in")
        return _read_all(sys.stdin.buffer, path)
    if not (os.name == "posix" and path.is_fifo()):
        raise ImageError(f"{path}: not a file or a pipe")
    # A plain `open` would wait for ever on a pipe that nothing writes to.
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        select.select([pipe], [], [], _WRITER_SECONDS)
        os.set_blocking(pipe.fileno(), True)
        return _read_all(pipe, path)


def _read_all(pipe: BinaryIO, path: Path) -> bytes:
    data = BytesIO()
    while block := pipe.read(1 << 20):
        if data.tell() + len(block) > MAX_PIPED_BYTES:
            raise ImageError(f"{path}: more than {MAX_PIPED_BYTES:,} bytes; save it as a file")
        data.write(block)
    if not data.tell():
        raise ImageError(f"{path}: the pipe is empty")
    return data.getvalue()


class Decoder:
    """Decodes pages, and keeps a source open from one of its pages to the next."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._open: tuple[Source, Pages] | None = None

    def page(self, task: Task) -> Page:
        source = task.source
        if self._open is None or self._open[0] != source:
            self.close()
            pages = self._stack.enter_context(open_pages(source.content, str(source.path)))
            self._open = source, pages
        try:
            return self._open[1].read(task.page)
        finally:
            if task.is_last:
                self.close()

    def close(self) -> None:
        self._open = None
        self._stack.close()
