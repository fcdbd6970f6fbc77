#!/usr/bin/env python
"""Quantise a reader and a spotter, and fit their confidence, on the validation sets."""

import argparse
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from tabulate import tabulate

import bcsr
from bcsr.cli.options import positive
from bcsr.data import Record
from bcsr.data.crops import TEST_CONTEXT, as_crops
from bcsr.data.records import load_image
from bcsr.evaluation.calibration import fit_crops, fit_pages, store
from bcsr.evaluation.confidence import by_band
from bcsr.evaluation.figures import CONFIDENCE
from bcsr.evaluation.sets import SETS, samples
from bcsr.networks.model_file import SHIPPED, ModelFile
from bcsr.quantising import quantise
from bcsr.text.equality import Form

CROPS_OF_EACH_SET = 300
CROPS_FOR_INT8, PAGES_FOR_INT8 = 300, 30


def spread(labelled: list[tuple[Record, Form]], count: int) -> list[np.ndarray]:
    """About this many of the images, from all along the list."""
    return [load_image(record) for record, _ in labelled[:: max(len(labelled) // count, 1)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    for kind in (kinds := ("reader", "spotter")):
        parser.add_argument(f"--{kind}", metavar="PATH", default=SHIPPED + kind)
    parser.add_argument("--limit", metavar="N", type=positive(int), help="images of each set")
    args = parser.parse_args()

    crops: list[tuple[Record, Form]] = []
    pages: list[tuple[Record, Form]] = []
    for name, form in CONFIDENCE.items():
        records = [sample.record for sample in samples(name, "val", args.limit)]
        cut = [x for x in as_crops(records, TEST_CONTEXT) if x["annotations"][0]["text"]]
        crops += [(x, form) for x in Random(0).sample(cut, min(len(cut), CROPS_OF_EACH_SET))]
        pages += [(record, form) for record in records if not SETS[name].crops]

    files = {args.output / f"{k}.safetensors": ModelFile.read(getattr(args, k)) for k in kinds}
    quantise(list(files.values()), spread(crops, CROPS_FOR_INT8), spread(pages, PAGES_FOR_INT8))
    args.output.mkdir(parents=True, exist_ok=True)
    for path, file in files.items():
        file.write(path)

    model = bcsr.load(*files)
    if not (fits := fit_crops(model, crops)):
        parser.error("There are too few crops to calibrate on")
    fits |= fit_pages(model, pages, fits["READING"].weights)

    for path, file in files.items():
        store(file, fits)
        file.write(path)
    for key, (weights, judged) in fits.items():
        rows = [(band, len(x), 100 * fmean(x)) for band, x in by_band(judged).items() if x]
        table = tabulate(rows, ["Confidence", "Count", "Right"], "pipe", floatfmt=".1f")
        print(f"{key} {weights}\n\n{table}\n")


if __name__ == "__main__":
    main()
