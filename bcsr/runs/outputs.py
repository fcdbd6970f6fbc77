"""Writes results into a folder without harming anything that is already there."""

import filecmp
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from bcsr.errors import ImageError
from bcsr.files import clear_partial_files, partial_file, place_new_file, replace_file

_NAME_BYTES = 255
_MARK = re.compile(rb"tEXtSoftware\0bcsr(?:.{8}tEXtResult\0([0-9a-f]{32}))?", re.DOTALL)


class Output(NamedTuple):
    """A file to make.

    Attributes:
        name: its place within the folder, without an ending. It is shortened if it is too long.
        ending: such as "-words.png".
        owner: a token of what it is made from. Only a file of the same owner is ever replaced.
    """

    name: Path
    ending: str
    owner: str


class OutputFolder:
    """Gives each output its own name or, if another has that, the first free one of NAME-2...

    Several runs may write into it at once.

    Args:
        inputs: the files that the run reads, which are never replaced.
    """

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        self.folder = folder
        self._inputs = set(map(_identity, inputs)) - {None}
        self._prepared: set[Path] = set()
        # So that a thousand inputs of one name do not each try a thousand numbers.
        self._next: dict[tuple[Path, str], int] = {}
        self._numbers: dict[tuple[Path, str, str | None], int] = {}
        with self.draft(Path("probe")) as probe:  # Better to fail now than at every page.
            probe.touch()

    @contextmanager
    def draft(self, name: Path) -> Iterator[Path]:
        """A hidden path at which to write an output of this name, and then to `publish` it."""
        folder = self.folder / name.parent
        if folder not in self._prepared:
            folder.mkdir(parents=True, exist_ok=True)
            clear_partial_files(folder)
            self._prepared.add(folder)
        with partial_file(folder) as path:
            try:
                yield path
            except OSError as error:
                if error.errno and error.filename in (None, str(path)):
                    error.filename = str(folder)
                raise

    def publish(
        self,
        draft: Path,
        output: Output,
        owner_of: Callable[[Path], str | None],
        replace: bool = True,
    ) -> Path:
        """Give a whole draft its name. A file that already holds the same is not touched.

        Args:
            owner_of: whose an existing file is, if that is known.
            replace: whether the owner's earlier file gives way. If not, it is an `ImageError`.
        """
        name, ending, owner = output
        for number in count(self._numbers.get(output) or self._next.get((name, ending), 1)):
            path = self.path(output, number)
            if place_new_file(draft, path):
                break
            holder = None
            if path.is_file() and _identity(path) not in self._inputs:
                holder = owner_of(path)
                if holder in (owner, None) and filecmp.cmp(draft, path, shallow=False):
                    break
            if holder == owner:
                if not replace:
                    raise ImageError(f"{path}: it exists, and may hold corrections")
                replace_file(draft, path)
                break
            self._numbers.setdefault((name, ending, holder), number)
            self._next[name, ending] = max(number + 1, self._next.get((name, ending), 1))
        return path

    def path(self, output: Output, number: int = 1) -> Path:
        """Where an output goes if it is the first, or a later one, to want its name."""
        tag, _, suffix = output.ending.rpartition(".")
        ending = f"{tag}-{number}.{suffix}" if number > 1 else output.ending
        stem = output.name.name
        while len(os.fsencode(stem + ending)) > _NAME_BYTES:
            stem = stem[:-1]
        return self.folder / output.name.parent / (stem + ending)

    def add_png(self, content: bytes, output: Output) -> Path:
        """Write what `encode_png` made for this output."""
        with self.draft(output.name) as draft:
            draft.write_bytes(content)
            return self.publish(draft, output, png_owner)

    def save(self, source: Path, image: np.ndarray, suffix: str = "") -> Path:
        """Write an (h, w, 3) image that was made from `source`, and name it after that."""
        output = Output(Path(source.stem), f"{suffix}.png", token(os.path.realpath(source), suffix))
        return self.add_png(encode_png(image, output.owner), output)


def token(*values: object) -> str:
    """A short hash of values that print the same in every process."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def encode_png(image: np.ndarray, owner: str) -> bytes:
    """An (h, w, 3) image as a PNG that is marked as bcsr's, and as this owner's."""
    info, encoded = PngImagePlugin.PngInfo(), BytesIO()
    info.add_text("Software", "bcsr")
    info.add_text("Result", owner)
    Image.fromarray(image).save(encoded, "PNG", pnginfo=info, compress_level=1)
    return encoded.getvalue()


def png_owner(path: Path) -> str | None:
    """The owner that `encode_png` marked. Empty if bcsr marked none, and None for other files."""
    try:
        with path.open("rb") as file:
            mark = _MARK.match(file.read(128), 37)  # Right after the header.
    except OSError:
        return None
    return (mark[1] or b"").decode() if mark else None


def read_png(path: Path) -> np.ndarray:
    """(h, w, 3) RGB from `encode_png`, which may be larger than Pillow agrees to open."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ImageError(f"{path}: it was damaged during this run")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def _identity(path: Path) -> tuple[int, int] | None:
    """Equal for two names of one file: through links, or where the disk ignores case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
