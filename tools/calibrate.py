#!/usr/bin/env python
"""Fit a reader's and a spotter's confidence on the validation sets, and write both to a folder."""

import argparse
from pathlib import Path
from random import Random
from statistics import fmean

from tabulate import tabulate

import bcsr
from bcsr.cli.options import positive
from bcsr.data import Record
from bcsr.data.crops import TEST_CONTEXT, as_crops
from bcsr.evaluation.calibration import fit_crops, fit_pages, store
from bcsr.evaluation.confidence import by_band
from bcsr.evaluation.figures import CONFIDENCE
from bcsr.evaluation.sets import SETS, samples
from bcsr.networks.model_file import SHIPPED, ModelFile
from bcsr.text.equality import Form

CROPS_OF_EACH_SET = 300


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
    model = bcsr.load(args.reader, args.spotter)
    if not (fits := fit_crops(model, crops)):
        parser.error("There are too few crops to calibrate on")
    fits |= fit_pages(model, pages, fits["READING"].weights)

    args.output.mkdir(parents=True, exist_ok=True)
    for kind in kinds:
        store(file := ModelFile.read(getattr(args, kind)), fits)
        file.write(args.output / f"{kind}.safetensors")
    for key, (weights, judged) in fits.items():
        rows = [(band, len(x), 100 * fmean(x)) for band, x in by_band(judged).items() if x]
        table = tabulate(rows, ["Confidence", "Count", "Right"], "pipe", floatfmt=".1f")
        print(f"{key} {weights}\n\n{table}\n")


if __name__ == "__main__":
    main()
