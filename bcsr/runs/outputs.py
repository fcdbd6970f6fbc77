"""Writes results into a folder without harming anything that is already there."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile
from unicodedata import normalize

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from bcsr.curves.bernstein import outline
from bcsr.errors import ImageError
from bcsr.files import atomic_write
from bcsr.imaging.images import find_images, open_image
from bcsr.inference.results import Result

_MARK = "Software", "bcsr"


class OutputFolder:
    """Gives each input a PNG of its own name, in a copy of the input folders' structure.

    It replaces only PNGs that bcsr wrote in an earlier run and that are not inputs of this one.
    When a name is taken, the next is NAME-2.png. Names do not depend on which have been written
    yet, so a run that is continued gives the same ones.

    Args:
        roots: the files and folders that the user named.
        inputs: every file that will be read.
        given: the names given so far. The folders of one run share it, as they may overlap.
    """

    def __init__(
        self,
        folder: Path,
        roots: Iterable[Path],
        inputs: Iterable[Path],
        given: set[str] | None = None,
    ) -> None:
        self.folder = folder
        self._roots = {root for root in roots if root.is_dir()}
        self._inputs = set(map(_identity, inputs))
        self._given = set() if given is None else given
        self._numbers: dict[Path, int] = {}
        folder.mkdir(parents=True, exist_ok=True)
        self._ignores_case = _ignores_case(folder)

    def path(
        self, source: Path, ending: str, free: Callable[[Path], bool] = lambda _: True
    ) -> Path:
        """A path for `source` that is `free` and that no other input has had in this run."""
        root = next((parent for parent in source.parents if parent in self._roots), source.parent)
        plain = self.folder / source.relative_to(root).with_name(source.stem + ending)
        path, number = plain, self._numbers.get(plain, 1)
        while not (free(path) and self._claim(path)):
            self._numbers[plain] = number = number + 1
            path = plain.with_stem(f"{plain.stem}-{number}")
        return path

    def _claim(self, path: Path) -> bool:
        name = os.path.realpath(path)
        name = normalize("NFC", name).casefold() if self._ignores_case else name
        if name in self._given or _identity(path) in self._inputs:
            return False
        self._given.add(name)
        return True

    def png(self, source: Path, suffix: str = "") -> Path:
        """The path for an image that is made from `source`."""
        return self.path(source, f"{suffix}.png", lambda p: not os.path.lexists(p) or is_output(p))

    def save(self, source: Path, image: np.ndarray, suffix: str = "") -> None:
        """Name and write the (h, w, 3) image that was made from `source`."""
        write_png(image, self.png(source, suffix))


def _ignores_case(folder: Path) -> bool:
    with NamedTemporaryFile(dir=folder, prefix=".bcsr-") as probe:
        return (folder / Path(probe.name).name.upper()).exists()


def write_png(image: np.ndarray, path: Path) -> None:
    """Write an (h, w, 3) image, marked as bcsr's. A file that already holds it is not touched."""
    info, encoded = PngImagePlugin.PngInfo(), BytesIO()
    info.add_text(*_MARK)
    Image.fromarray(image).save(encoded, "PNG", pnginfo=info, compress_level=1)
    if not _holds(path, encoded.getvalue()):
        _write(path, encoded.getvalue())


def read_png(path: Path) -> np.ndarray:
    """What `write_png` wrote, which may be larger than Pillow agrees to open."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise ImageError(f"{path}: it was damaged during this run")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path, durable=False) as file:
        file.write(content)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def find_inputs(roots: Sequence[Path], outputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The images at `roots`, and the folders among them that hold none.

    Where a searched folder contains one of the `outputs`, earlier results there are passed over.
    """
    files, empty = [], []
    for root in roots:
        inside = [
            folder.resolve()
            for folder in outputs
            if folder.resolve().is_relative_to(root.resolve())
        ]
        found = [
            file
            for file in find_images([root])
            if not (inside and any(map(file.resolve().is_relative_to, inside)) and is_output(file))
        ]
        files += found
        empty += [] if found else [root]
    return files, empty


def is_output(path: Path) -> bool:
    """Whether bcsr wrote this image."""
    try:
        with open_image(path) as image:
            return bool(image.info.get(_MARK[0]) == _MARK[1])
    except ImageError:
        return False


def _identity(path: Path) -> object:
    """Equal for two names of one file: through links, or where the disk ignores case."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino


def write_labelme(result: Result, path: Path) -> None:
    """Write a result as a LabelMe file to correct and train on. It replaces no other file."""
    shapes = []
    for word in result.words:
        polygon, corners = outline(word.bezier, 5), word.bezier[[0, 3, 4, 7]]
        bend = abs(polygon[[2, 7]] - corners.reshape(2, 2, 2).mean(1)).max()
        straight = bend < 0.08 * np.linalg.norm(corners[0] - corners[3])
        points = (corners if straight else polygon).clip(0, (result.width, result.height)).round(1)
        shapes.append(
            {
                "label": word.text,
                "points": points.tolist(),
                "group_id": None,
                "shape_type": "polygon",
                "flags": {},
            }
        )
    content = {
        "version": "5.0.1",
        "flags": {"model-labelled": True},
        "shapes": shapes,
        "imagePath": os.path.relpath(Path(str(result.path)).absolute(), path.parent.resolve()),
        "imageData": None,
        "imageHeight": result.height,
        "imageWidth": result.width,
    }
    encoded = json.dumps(content, indent=2).encode()
    if not os.path.lexists(path):
        _write(path, encoded)
    elif not _holds(path, encoded):
        raise FileExistsError(f"{path}: it exists, and may hold corrections")
