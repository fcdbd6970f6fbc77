"""Stands in for the models: the text of a page is its grey level, as in "Grün 40".

As a --plugin, it notes what each process is given, and waits at the batch that HOLD_AT names.
"""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import bcsr.inference
from bcsr.errors import InputError
from bcsr.inference.results import Line, Result, Word

CRASHES = 252
_OUTLINE = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [3, 3], [2, 3], [1, 3], [0, 3]]) / 3


class GreyModel:
    def __init__(self, paths, device, dictionary, float32):
        self.batches, self.library = 0, SimpleNamespace(threads=int(os.environ.get("THREADS", 1)))

    def stream(self, pages, crops, scale, **options):
        if options.get("pattern") == "(":
            raise InputError("unbalanced pattern")
        self.batches += bool(pages)
        if pages and self.batches == int(os.environ.get("HOLD_AT", 0)):
            time.sleep(0.3)  # The batch before is recorded meanwhile.
            Path("held").touch()
            while Path("held").exists():
                time.sleep(0.02)
        with Path(f".seen-{os.environ.get('RANK', 0)}").open("a", errors="replace") as log:
            log.writelines(f"{page.path}:{page.number}\n" for page in pages)
        Path(".options").write_text(repr(options))
        return [self.read(page, scale) for page in pages]

    def read(self, page, scale):
        if (grey := 4 * round(page.pixels.mean() / 4)) == CRASHES:
            raise ZeroDivisionError("a fault\nof the model")
        size = page.pixels.shape[1::-1]
        words = [Word.along(text, 0.9, _OUTLINE * size, size) for text in ("Grün", str(grey))]
        lines = [Line(word.text, 0.9, word.polygon, [i]) for i, word in enumerate(words)]
        image = page.pixels.repeat(scale, 0).repeat(scale, 1) if scale else None
        return Result(page.path, *size, words, image, page.number, lines)


if __name__ == "grey_model":
    bcsr.inference.Model = GreyModel
