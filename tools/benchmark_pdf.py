#!/usr/bin/env python
"""Make a scanned PDF searchable with bcsr and with OCRmyPDF, on equal cores, and score their text.

It needs ocrmypdf, Tesseract's English and French, and pdftotext.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from tabulate import tabulate

from bcsr.evaluation.figures import READING
from bcsr.evaluation.rules import Reading, pooled
from bcsr.evaluation.sets import Sample, samples

# Pages of each test set: 100 in all.
_PAGES = {"sroie": 35, "funsd": 27, "tapus": 15, "borndigital": 23}
_ZOOM, _DPI = 2, 200  # The sets are stored at about 100 pixels to the inch.


def scan(pages: list[Sample], path: Path) -> None:
    images = [Image.fromarray(page.image()) for page in pages]
    first, *rest = (x.resize((_ZOOM * x.width, _ZOOM * x.height)) for x in images)
    first.save(path, save_all=True, append_images=rest, resolution=_DPI, quality=85)


def measure(command: list[str | Path], output: Path, pages: list[Sample]) -> list[float]:
    """The command's seconds, and the word F on each set of the text in its output."""
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    texts = subprocess.check_output(["pdftotext", "-raw", output, "-"], text=True).split("\f")
    tallies = [
        (page.set, READING[page.set].rule(page.record["annotations"], Reading(text)))
        for page, text in zip(pages, texts[:-1], strict=True)
    ]
    return [seconds, *(pooled(tally for own, tally in tallies if own == name) for name in _PAGES)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", default="2")
    threads = os.environ["OMP_NUM_THREADS"] = parser.parse_args().threads
    pages = [page for name, count in _PAGES.items() for page in samples(name, limit=count)]
    with TemporaryDirectory() as name:
        source, theirs, ours = (Path(name, file) for file in ("a.pdf", "b.pdf", "out/a.pdf"))
        scan(pages, source)
        # Its quickest settings: no PDF/A and no recompression, which bcsr does not do either.
        quick = "--output-type", "pdf", "--optimize", "0", "--jobs", threads, "-l", "eng+fra"
        own = sys.executable, "-m", "bcsr", "read", source, "--format", "pdf", "-o", ours.parent
        rows = [
            ["bcsr", *measure([*own], ours, pages)],
            ["OCRmyPDF", *measure(["ocrmypdf", *quick, source, theirs], theirs, pages)],
        ]
    headers = [f"{len(pages)} pages", "Seconds", *(READING[name].title for name in _PAGES)]
    print(tabulate(rows, headers, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
