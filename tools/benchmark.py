#!/usr/bin/env python
"""Time the shipped models beside their peers, in one run and on equal threads, and weigh them."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from detectron2.modeling import build_model
from PIL import Image
from tabulate import tabulate

import bcsr
from bcsr.config import default_config, merge_config
from bcsr.data import load_dataset
from bcsr.data.mappers import to_tensor
from bcsr.data.records import load_image
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.imaging.resizing import resize

Images = list[np.ndarray]
Work = Callable[[Images], object]

# A child's peak memory starts from its parent's, so a small process starts the one that counts.
_WEIGH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_PEER = "import sys, rapidocr; rapidocr.RapidOCR()(sys.argv[1], use_det={0}, use_cls={0})"


def race(contenders: tuple[Work, Work], images: Images, rounds: int = 4) -> list[float]:
    """Each one's milliseconds for an image. They take turns on new images, after a warm-up."""
    seconds = np.zeros((rounds + 1, 2))
    for turn in range(rounds + 1):
        for index, work in enumerate(contenders):
            time.sleep(0.3)  # Lets the other's threads stop spinning.
            start = time.perf_counter()
            work(images[turn :: rounds + 1])
            seconds[turn, index] = time.perf_counter() - start
    return list(1000 * seconds[1:].sum(0) / (len(images) - len(images[:: rounds + 1])))


def each(function: Callable[[np.ndarray], object]) -> Work:
    return lambda images: list(map(function, images))


def calls(crops: Images, photos: Images, curved: Images, pages: Images) -> Iterator[list[Any]]:
    """A row for each call from Python, on images that are decoded already."""
    model, peer = bcsr.load(device="cpu"), RapidOCR()
    config = "bcsr://configs/paper/bcsr-ablations/tsrn.yaml"
    tsrn = build_model(merge_config(default_config(), config, ["MODEL.DEVICE", "cpu"])).eval()
    rows = [np.hstack(photos[i : i + 3]) for i in range(0, 24, 3)]
    large = [resize(np.vstack(rows[i : i + 4]), 3000, 4000) for i in range(5)]

    def read(images: Any) -> object:
        return model.read(images, crops=True)

    cases: list[tuple[str, Images, str, tuple[Work, Work]]] = [
        ("Read crops, batched", crops, "RapidOCR", (read, peer.read_all)),
        ("Read one crop", crops, "RapidOCR", (each(read), each(peer.read))),
        ("Read a photo", photos, "RapidOCR", (each(model.read), each(peer.spot))),
        ("Read a photo of curved text", curved, "RapidOCR", (each(model.read), each(peer.spot))),
        ("Read a page of print", pages, "RapidOCR", (each(model.read), each(peer.spot))),
        ("Read a 12-megapixel mosaic", large, "RapidOCR", (model.read, each(peer.spot))),
        (
            "Restore 64x16 crops, batched",
            [resize(crop, 16, 64) for crop in crops],
            "TSRN",
            (
                lambda images: model.restore(images, crops=True),
                lambda images: tsrn([{"image": to_tensor(image)} for image in images]),
            ),
        ),
        ("Restore a photo", photos, "our read", (each(model.restore), each(model.read))),
        ("Restore a page", pages, "our read", (each(model.restore), each(model.read))),
    ]
    for name, images, peer_name, contenders in cases:
        own, other = race(contenders, images)
        yield [name, own, peer_name, other, f"{other / own:.1f}x"]


def weigh(*arguments: str | Path, runs: int = 3) -> list[float]:
    """The median seconds and peak megabytes of a new Python process."""
    command = [sys.executable, "-c", _WEIGH, sys.executable, *map(str, arguments)]
    figures = [map(float, subprocess.check_output(command).split()) for _ in range(runs)]
    seconds, peak = map(median, zip(*figures, strict=True))
    return [seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6]


def commands(crops: Images, photo: np.ndarray, folder: Path) -> Iterator[list[Any]]:
    """A row for each command, from a cold start."""
    read = "-m", "bcsr", "read", "--device", "cpu"
    yield ["bcsr --help", *weigh("-m", "bcsr", "--help")]
    illegible = resize(crops[0], 5, 12)  # A doubtful reading loads the dictionary.
    singles = {"crop": crops[0], "illegible crop": illegible, "photo": photo}
    for name, image in singles.items():
        options = [] if image is photo else ["--crops"]
        Image.fromarray(image).save(file := folder / f"{name}.jpg")
        peer = weigh("-c", _PEER.format(not options), file)
        yield [f"Read one {name}", *weigh(*read, file, *options), *peer]
    for count in 1_000, 10_000:
        (many := folder / str(count)).mkdir()
        for index, crop in enumerate(islice(cycle(crops), count)):
            Image.fromarray(crop).save(many / f"{index}.jpg")
        yield [f"Read a folder of {count:,} crops", *weigh(*read, many, "--crops", runs=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--crops", default="svt_test", help="a dataset of word crops")
    parser.add_argument("--photos", default="icdar2015_test", help="photos of one size")
    parser.add_argument("--curved", default="totaltext_test", help="photos of curved text")
    parser.add_argument("--pages", default="funsd_test", help="pages of print")
    parser.add_argument("--only", choices=("calls", "commands", "op"))
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    crops = [load_image(record) for record in load_dataset(args.crops)[:640]]
    photos, curved, pages = (
        [load_image(record) for record in load_dataset(name)[:count]]
        for name, count in ((args.photos, 30), (args.curved, 30), (args.pages, 10))
    )

    if args.only in (None, "calls"):
        headers = ["Call", "bcsr (ms)", "Peer", "Peer (ms)", "Speed-up"]
        rows = list(calls(crops, photos, curved, pages))
        print(tabulate(rows, headers, "github", floatfmt=".1f"), end="\n\n")
    if args.only in (None, "commands"):
        headers = ["Command", "Seconds", "Peak (MB)", "RapidOCR: seconds", "Peak (MB)"]
        with TemporaryDirectory() as folder:
            rows = [(row + [None] * 2)[:5] for row in commands(crops, photos[0], Path(folder))]
        formats = ["", ".2f", ".0f", ".2f", ".0f"]
        print(tabulate(rows, headers, "github", floatfmt=formats), end="\n\n", flush=True)
    if args.only in (None, "op"):
        script = Path(__file__).with_name("benchmark_bezier_align.py")
        subprocess.run([sys.executable, script, "--threads", str(args.threads)], check=True)


if __name__ == "__main__":
    main()
