#!/usr/bin/env python
"""Calibrate a spotter's confidence on validation photos, and save it with its best threshold."""

import argparse
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from bcsr.data import load_dataset
from bcsr.data.records import load_image
from bcsr.evaluation.spotting import Spotted, score_photo
from bcsr.inference.search import search
from bcsr.modeling import load_model, save_model
from bcsr.modeling.weights import read_model


@torch.no_grad()
def outcomes(spotter: Any, datasets: list[str]) -> tuple[np.ndarray, np.ndarray, float]:
    """The raw score of each scored word, whether it is right, and the number of true words."""
    spotter.calibration, spotter.min_score = (), 1e-3
    scores, right, truths = [], [], 0.0
    for record in (record for name in datasets for record in load_dataset(name)):
        truths += score_photo(record["annotations"], [])["text_truths"]
        for word in search(load_image(record), spotter, spotter):
            counts = score_photo(record["annotations"], [Spotted(word.polygon, word.text, 1)])
            if counts["text_predictions"]:
                scores.append(word.confidence)
                right.append(counts["text_hits"])
    return np.array(scores), np.array(right), truths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("output")
    parser.add_argument("--datasets", nargs="+", default=["totaltext_val", "icdar2015_val"])
    args = parser.parse_args()
    cfg, spotter = read_model(args.model)[0], load_model(args.model)
    scores, right, truths = outcomes(spotter, args.datasets)

    logits = logit(scores.clip(1e-6, 1 - 1e-6))
    slope, offset = minimize(
        lambda p: -log_expit((2 * right - 1) * (p[0] * logits + p[1])).mean(), [1, 0]
    ).x
    chances = expit(slope * logits + offset)
    thresholds = np.arange(0.05, 0.65, 0.05).round(2)
    f_scores = [
        200 * right[chances >= t].sum() / ((chances >= t).sum() + truths) for t in thresholds
    ]
    head = cfg.MODEL.RECOGNITION_HEAD
    head.CALIBRATION = [round(float(slope), 3), round(float(offset), 3)]
    head.MIN_SCORE = float(thresholds[np.argmax(f_scores)])
    save_model(args.output, spotter, cfg)

    print(f"CALIBRATION {head.CALIBRATION}, MIN_SCORE {head.MIN_SCORE}, F {max(f_scores):.1f}")
    for low in np.arange(0, 1, 0.2):
        if (band := (chances >= low) & (chances < low + 0.2)).any():
            print(
                f"{low:.1f} to {low + 0.2:.1f}: {band.sum()} words, {right[band].mean():.0%} right"
            )


if __name__ == "__main__":
    main()
