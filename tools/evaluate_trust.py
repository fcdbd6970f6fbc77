#!/usr/bin/env python
"""Measure the harm that restoring does to sharp crops and to text that no prior can guess.

RapidOCR judges. A second table gives the accuracy of bcsr's own reading by its confidence.
"""

import argparse
import string
from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
from PIL import Image
from tabulate import tabulate

import bcsr
from bcsr.data import load_dataset
from bcsr.data.records import load_image
from bcsr.data.synth import PrintSynthesiser
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.structures import fold

BANDS = 0, 0.3, 0.5, 0.7, 0.9, 1

Sample = tuple[np.ndarray, str]


def real(names: list[str], keep: Callable[[str], bool] = lambda _: True) -> list[Sample]:
    records = (record for name in names for record in load_dataset(name))
    labelled = ((record, record["annotations"][0]["text"]) for record in records)
    return [(load_image(record), text) for record, text in labelled if keep(text)]


def random_strings(characters: str, count: int) -> list[Sample]:
    """Blurred print of 4 to 8 characters, each drawn at random."""
    rng = Random(f"trust {characters}")
    texts = ["".join(rng.choices(characters, k=rng.randint(4, 8))) for _ in range(20 * count)]
    synthesiser = PrintSynthesiser(words=texts, layouts={"straight": 1})
    return [(crop.image, crop.text) for crop in (synthesiser(rng) for _ in range(count))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sharp", nargs="+", default=["iiit5k_test", "ic13_test"])
    levels = [f"textzoom_test_{level}" for level in ("easy", "medium", "hard")]
    parser.add_argument("--blurred", nargs="+", default=levels)
    parser.add_argument("--count", type=int, default=500, help="of each synthetic set")
    parser.add_argument("--model", action="append", default=[])
    args = parser.parse_args()
    sets = {
        "Sharp crops": real(args.sharp),
        "Blurred words": real(args.blurred, lambda text: not fold(text).isdigit()),
        "Blurred numbers": real(args.blurred, lambda text: fold(text).isdigit()),
        "Random digits": random_strings(string.digits, args.count),
        "Random codes": random_strings(string.ascii_uppercase + string.digits, args.count),
    }

    model, judge = bcsr.load(*args.model), RapidOCR()
    harm: list[list[Any]] = []
    bands: list[list[Any]] = []
    for name, samples in sets.items():
        rows = []
        results = model.restore([image for image, _ in samples], crops=True)
        for (image, truth), result in zip(samples, results, strict=True):
            assert result.image is not None
            size = 2 * result.width, 2 * result.height
            enlarged = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
            texts = result.text, judge.read(enlarged), judge.read(result.image)
            rows.append([result.words[0].confidence, *(fold(t) == fold(truth) for t in texts)])
        confidence, own, before, after = np.array(rows).T
        accuracies = (100 * right.mean() for right in (own, before, after))
        harm.append([name, len(rows), *accuracies, (after > before).sum(), (after < before).sum()])
        inside = np.digitize(confidence, BANDS[1:-1]) == np.arange(len(BANDS) - 1)[:, None]
        bands.append(
            [name, *(f"{own[i].mean():.0%} of {i.sum()}" if i.any() else "" for i in inside)]
        )

    headers = ["Set", "Crops", "bcsr", "RapidOCR: enlarged", "Restored", "Fixed", "Broken"]
    print(tabulate(harm, headers, "github", floatfmt=".1f"), end="\n\n")
    print(tabulate(bands, ["Set", *(f"{a} to {b}" for a, b in pairwise(BANDS))], "github"))


if __name__ == "__main__":
    main()
