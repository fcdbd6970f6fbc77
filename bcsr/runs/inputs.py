"""Finds the files of a run. Whatever might hold text is either read or named."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bcsr.errors import ImageError
from bcsr.imaging.images import is_image_name, natural_order

from .failures import attempt

STDIN = Path("-")

# Endings of files that lie beside pictures and show no text. Plain text is known by its content.
_SIDECARS = (
    *(".txt", ".csv", ".json", ".xml", ".xmp", ".aae", ".ini", ".log", ".html", ".hocr"),
    *(".db", ".sqlite", ".thm", ".ctg", ".lnk", ".icc", ".icm", ".plist", "icon\r"),
    *(".wav", ".mp3", ".m4a", ".flac", ".pyc", ".safetensors"),
)
_FOLDERS_OF_SYSTEMS = (
    "@eaDir",
    "__MACOSX",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
)
# Pictures and documents that are stored as plain text.
_WRITTEN_PICTURES = ".svg", ".eps", ".ps", ".ai", ".rtf", ".eml", ".mht", ".pbm", ".pnm", ".xpm"
_BINARY = bytes([*range(7), *range(14, 26)])


class Input(NamedTuple):
    """A file to read.

    Attributes:
        name: where its outputs go within an output folder, without a suffix.
    """

    path: Path
    name: Path


def find_inputs(
    roots: Iterable[Path], is_result: Callable[[Path], bool]
) -> tuple[list[Input], list[ImageError]]:
    """The given files and those in the given folders, and what in these folders cannot be read.

    Args:
        is_result: whether a file in a folder is an earlier result, to pass over.
    """
    inputs: list[Input] = []
    problems: list[ImageError] = []
    for root in roots:
        if root == STDIN or not os.path.isdir(root):  # noqa: PTH112, Path raises for long names.
            inputs.append(Input(root, Path("stdin" if root == STDIN else _stem(root))))
            continue
        found = [item for item in _search(root) if not (isinstance(item, Path) and is_result(item))]
        files = sorted((item for item in found if isinstance(item, Path)), key=natural_order)
        inputs += (Input(file, file.parent.relative_to(root) / _stem(file)) for file in files)
        problems += (item for item in found if isinstance(item, ImageError))
        if not found:
            problems.append(ImageError(f"{root}: no images in this folder"))
    return inputs, problems


def _stem(file: Path) -> str:
    return file.stem if file.stem.strip(".") else "image"


def _search(root: Path) -> Iterator[Path | ImageError]:
    """The visible files at any depth. Links are followed, and each folder is entered once."""
    top, entered = root.resolve(), set()
    folders: list[Path] = [root]
    links: list[Path] = []  # They come last, so that a folder goes by its own name.
    while folders or links:
        folder = (folders or links).pop()
        if (real := folder.resolve()) in entered:
            continue
        entered.add(real)
        if real in top.parents:
            yield ImageError(f"{folder}: it links to a folder above {root}, so it was not followed")
            continue
        if isinstance(names := attempt(folder, os.listdir, folder), ImageError):
            yield names
            continue
        for name in sorted(names):
            if name.startswith(".") or name in _FOLDERS_OF_SYSTEMS:
                continue
            if os.path.isdir(path := folder / name):  # noqa: PTH112
                (links if path.is_symlink() else folders).append(path)
            elif not name.lower().endswith(_SIDECARS) and (item := attempt(path, _judge, path)):
                yield item


def _judge(path: Path) -> Path | None:
    """The file if it is to be read, or None if it shows no text."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise ImageError(f"{path}: a pipe or device, not a file")
    if is_image_name(path.name) or path.suffix.lower() == ".pdf":
        return path
    with path.open("rb") as file:
        head = file.read(1024)
    plain = head.translate(None, _BINARY) == head and not head.startswith((b"%PDF", b"%!PS"))
    if plain and path.suffix.lower() not in _WRITTEN_PICTURES:
        return None
    raise ImageError(f"{path}: it may hold text, but it has no suffix of a known image or a PDF")
