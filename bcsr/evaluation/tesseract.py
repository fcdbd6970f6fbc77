"""Tesseract as a judge. No model depends on it."""

import os
import shutil
import subprocess
from io import BytesIO

import numpy as np
from PIL import Image

from bcsr.errors import InputError


class Tesseract:
    """The `tesseract` program's English model, told that each image is one word, or a page."""

    def __init__(self, pages: bool = False) -> None:
        self._layout = "3" if pages else "8"
        if not shutil.which("tesseract"):
            raise InputError("Tesseract is not installed: apt install tesseract-ocr")

    def read_all(self, crops: list[np.ndarray]) -> list[str]:
        """The texts of (h, w, 3) RGB crops. They go as pages of one file, to start it only once."""
        first, *rest = map(Image.fromarray, crops)
        first.save(pages := BytesIO(), "TIFF", save_all=True, append_images=rest)
        result = subprocess.run(
            ["tesseract", "stdin", "stdout", "-l", "eng", "--psm", self._layout],
            input=pages.getvalue(),
            capture_output=True,
            check=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
        return [page.strip() for page in result.stdout.decode().split("\f")]
