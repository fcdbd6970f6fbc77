#!/usr/bin/env python
"""Measure the harm that restoring and the dictionary do to text that no prior can guess.

RapidOCR judges the restored crops. A second table gives bcsr's own accuracy by its confidence.
"""

import argparse
import string
from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import Any

import numpy as np
import wordfreq
from PIL import Image
from tabulate import tabulate

import bcsr
from bcsr.data import load_dataset
from bcsr.data.records import load_image
from bcsr.data.synth import PrintSynthesiser
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.text.equality import fold

BANDS = 0, 0.3, 0.5, 0.7, 0.9, 1
LEVEL = {"straight": 1.0}
COMMON = [word for word in wordfreq.top_n_list("en", 8000, ascii_only=True) if len(word) > 3]

Sample = tuple[np.ndarray, str]


def real(names: list[str], keep: Callable[[str], bool] = lambda _: True) -> list[Sample]:
    records = (record for name in names for record in load_dataset(name))
    labelled = ((record, record["annotations"][0]["text"]) for record in records)
    return [(load_image(record), text) for record, text in labelled if keep(text)]


def printed(text: Callable[[Random], str], count: int, sharp: bool = False) -> list[Sample]:
    """Synthetic print of random texts, badly blurred or not at all."""
    rng = Random("trust")
    synthesiser = PrintSynthesiser(words=[text(rng) for _ in range(20 * count)], layouts=LEVEL)
    crops = (synthesiser(rng) for _ in range(count))
    return [(crop.sharp if sharp else crop.image, crop.text) for crop in crops]


def digits(rng: Random) -> str:
    return "".join(rng.choices(string.digits, k=rng.randint(4, 8)))


def code(rng: Random) -> str:
    return "".join(rng.choices(string.ascii_uppercase + string.digits, k=rng.randint(4, 8)))


def near_number(rng: Random) -> str:
    """Digits with one capital among them, as in B05: what the dictionary may take for a number."""
    characters = [
        *rng.choices(string.digits, k=rng.randint(1, 6)),
        rng.choice(string.ascii_uppercase),
    ]
    return "".join(rng.sample(characters, len(characters)))


def misspelt(rng: Random) -> str:
    """A common word with one letter changed, dropped or doubled: what it may take for a word."""
    word = rng.choice(COMMON)
    i = rng.randrange(len(word))
    text = (
        word[:i] + rng.choice([rng.choice(string.ascii_lowercase), "", 2 * word[i]]) + word[i + 1 :]
    )
    return misspelt(rng) if text in wordfreq.get_frequency_dict("en") else text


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
        "Random digits": printed(digits, args.count),
        "Random codes": printed(code, args.count),
        "Sharp near-numbers": printed(near_number, args.count, sharp=True),
        "Sharp misspellings": printed(misspelt, args.count, sharp=True),
    }

    model, judge = bcsr.load(*args.model), RapidOCR()
    plain = bcsr.load(*args.model, dictionary=False)
    harm: list[list[Any]] = []
    bands: list[list[Any]] = []
    for name, samples in sets.items():
        rows = []
        images = [image for image, _ in samples]
        results = model.restore(images, crops=True), plain.read(images, crops=True)
        for (image, truth), result, unaided in zip(samples, *results, strict=True):
            assert result.image is not None
            size = 2 * result.width, 2 * result.height
            enlarged = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
            texts = result.text, unaided.text, judge.read(enlarged), judge.read(result.image)
            rows.append([result.words[0].confidence, *(fold(t) == fold(truth) for t in texts)])
        confidence, own, alone, before, after = np.array(rows).T
        accuracies = (100 * right.mean() for right in (own, alone, before, after))
        harm.append([name, len(rows), *accuracies, (after > before).sum(), (after < before).sum()])
        inside = np.digitize(confidence, BANDS[1:-1]) == np.arange(len(BANDS) - 1)[:, None]
        bands.append(
            [name, *(f"{own[i].mean():.0%} of {i.sum()}" if i.any() else "" for i in inside)]
        )

    headers = [
        "Set",
        "Crops",
        "bcsr",
        "No dictionary",
        "RapidOCR: enlarged",
        "Restored",
        "Fixed",
        "Broken",
    ]
    print(tabulate(harm, headers, "github", floatfmt=".1f"), end="\n\n")
    print(tabulate(bands, ["Set", *(f"{a} to {b}" for a, b in pairwise(BANDS))], "github"))


if __name__ == "__main__":
    main()
