#!/usr/bin/env python
"""Score the whole photo pipeline, and RapidOCR beside it, on the same photos and rules."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from tabulate import tabulate

import bcsr
from bcsr.data import Record, load_dataset
from bcsr.data.records import load_image
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.evaluation.spotting import RULES, Spotted, score_photo, summarise_photos

Spotter = Callable[[np.ndarray], list[Spotted]]


def evaluate(spot: Spotter, records: list[Record], shrink: int, rule: str) -> dict[str, Any]:
    rows, seconds = [], 0.0
    for record in records:
        photo = load_image(record)
        small = cv2.resize(photo, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        start = time.perf_counter()
        found = spot(small)
        seconds += time.perf_counter() - start
        found = [word._replace(polygon=shrink * word.polygon) for word in found]
        rows.append(score_photo(record["annotations"], found, rule))
    figures = summarise_photos({name: np.array([row[name] for row in rows]) for name in rows[0]})
    return {"photos": len(rows), **figures, "ms": 1000 * seconds / len(rows)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["totaltext_test", "icdar2015_test"])
    parser.add_argument("--shrink", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--rule", choices=RULES, default="folded")
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--only", choices=("bcsr", "RapidOCR"))
    args = parser.parse_args()

    spotters: dict[str, Spotter] = {}
    if args.only != "RapidOCR":
        model = bcsr.load(*args.model)
        spotters["bcsr"] = lambda photo: [
            Spotted(w.polygon, w.text, w.confidence) for w in model.read(photo)[0].words
        ]
    if args.only != "bcsr":
        peer = RapidOCR()
        spotters["RapidOCR"] = lambda photo: [Spotted(*word) for word in peer.spot(photo)]
    rows = [
        {
            "dataset": name,
            "shrunk": shrink,
            "by": who,
            **evaluate(spot, load_dataset(name), shrink, args.rule),
        }
        for name in args.datasets
        for shrink in args.shrink
        for who, spot in spotters.items()
    ]
    print(tabulate(rows, "keys", "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
