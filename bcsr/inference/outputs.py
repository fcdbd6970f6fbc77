"""Writes results into a folder without harming anything that is already there."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from bcsr.data.images import find_images, open_image
from bcsr.errors import ImageError
from bcsr.files import atomic_write
from bcsr.structures.bernstein import outline

from .results import Result

_MARK = "Software", "bcsr"


class OutputFolder:
    """Gives each input a PNG of its own name, in a copy of the input folders' structure.

    It replaces only PNGs that bcsr wrote in an earlier run and that are not inputs of this one.
    When a name is taken, the next is NAME-2.png.

    Args:
        roots: the files and folders that the user named.
        inputs: every file that will be read.
    """

    def __init__(self, folder: Path, roots: Iterable[Path], inputs: Iterable[Path]) -> None:
        self.folder = folder
        self._roots = {root for root in roots if root.is_dir()}
        self._taken = {_identity(path) for path in inputs}
        self._numbers: dict[Path, count[int]] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def path(
        self, source: Path, ending: str, free: Callable[[Path], bool] = lambda _: True
    ) -> Path:
        """A path for `source` that is `free` and that no other input has had in this run."""
        root = next((parent for parent in source.parents if parent in self._roots), source.parent)
        plain = self.folder / source.relative_to(root).with_name(source.stem + ending)
        plain.parent.mkdir(parents=True, exist_ok=True)
        numbers = self._numbers.setdefault(plain, count(1))
        paths = (plain if n == 1 else plain.with_stem(f"{plain.stem}-{n}") for n in numbers)
        return next(path for path in paths if _identity(path) not in self._taken and free(path))

    def save(self, source: Path, image: np.ndarray, suffix: str = "") -> Path:
        """Write the (h, w, 3) image that was made from `source`, and return its path."""
        path = self.path(source, f"{suffix}.png", lambda p: not os.path.lexists(p) or is_output(p))
        info = PngImagePlugin.PngInfo()
        info.add_text(*_MARK)
        with atomic_write(path, durable=False) as file:
            Image.fromarray(image).save(file, "PNG", pnginfo=info, compress_level=1)
        self._taken.add(_identity(path))
        return path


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
    """Write a result as a LabelMe file to correct and train on. An existing one is an error."""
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
    if path.exists():
        raise FileExistsError(f"{path}: it exists, and may hold corrections")
    content = {
        "version": "5.0.1",
        "flags": {"model-labelled": True},
        "shapes": shapes,
        "imagePath": os.path.relpath(Path(str(result.path)).absolute(), path.parent.resolve()),
        "imageData": None,
        "imageHeight": result.height,
        "imageWidth": result.width,
    }
    with path.open("x", encoding="utf-8") as file:
        json.dump(content, file, indent=2)
