#!/usr/bin/env python
"""Time the shipped models beside their peers, in one run and on equal threads."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.modeling import build_model
from tabulate import tabulate

import bcsr
from bcsr.config import default_config, merge_config
from bcsr.data import load_dataset
from bcsr.data.geometry import resize
from bcsr.data.mappers import to_tensor
from bcsr.data.records import load_image
from bcsr.evaluation.rapidocr import RapidOCR

ROOT = Path(__file__).parents[1]

Work = Callable[[list[np.ndarray]], object]


def milliseconds(work: Work, images: list[np.ndarray]) -> float:
    """For each image, after warming up on others."""
    warm = len(images) // 4
    work(images[:warm])
    time.sleep(0.2)  # Lets the last contender's threads stop spinning.
    start = time.perf_counter()
    work(images[warm:])
    return 1000 * (time.perf_counter() - start) / (len(images) - warm)


def each(function: Callable[[np.ndarray], object]) -> Work:
    return lambda images: list(map(function, images))


def command_seconds(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bcsr", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--crops", default="svt_test", help="a dataset of word crops")
    parser.add_argument("--photos", default="icdar2015_test", help="a dataset of photos")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)

    crops = [load_image(record) for record in load_dataset(args.crops)[:320]]
    photos = [load_image(record) for record in load_dataset(args.photos)[:16]]
    small = [resize(crop, 16, 64) for crop in crops[:128]]
    model, peer = bcsr.load(device="cpu"), RapidOCR()
    config = ROOT / "configs/paper/bcsr-ablations/tsrn.yaml"
    tsrn = build_model(merge_config(default_config(), config, ["MODEL.DEVICE", "cpu"])).eval()

    cases: list[tuple[str, list[np.ndarray], Work, str, Work]] = [
        ("Read crops, batched", crops, lambda x: model.read(x, True), "RapidOCR", peer.read_all),
        ("Read one crop", crops, each(lambda x: model.read(x, True)), "RapidOCR", each(peer.read)),
        ("Read a photo", photos, model.read, "RapidOCR", each(peer.spot)),
        (
            "Restore 64x16 crops, batched",
            small,
            lambda x: model.restore(x, True),
            "TSRN",
            lambda x: tsrn([{"image": to_tensor(image)} for image in x]),
        ),
        ("Restore a photo", photos, model.restore, "our read", model.read),
    ]
    rows: list[list[Any]] = []
    for name, images, ours, peer_name, theirs in cases:
        own, other = milliseconds(ours, images), milliseconds(theirs, images)
        rows.append([name, own, peer_name, other, f"{other / own:.1f}x"])
    print(
        tabulate(
            rows, ["Path", "bcsr (ms)", "Peer", "Peer (ms)", "Speed-up"], "github", floatfmt=".1f"
        )
    )
    cold = command_seconds("read", ROOT / "demo/word.png", "--crops")
    print(f"\nbcsr --help: {command_seconds('--help'):.2f} s. One crop, cold: {cold:.1f} s.")


if __name__ == "__main__":
    main()
