#!/usr/bin/env python
"""Try the papers' claims on narrow models trained for equal steps, and print the tables.

Finished runs in the output folder are reused. KEY VALUE pairs apply to every run.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from detectron2.utils.env import seed_all_rng
from scipy.stats import bootstrap
from tabulate import tabulate

from bcsr.config import default_config, merge_config
from bcsr.data import load_dataset
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.engine import Trainer
from bcsr.evaluation import RecognitionEvaluator, RestorationEvaluator
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.text.equality import fold

CONFIGS = Path(__file__).parents[1] / "configs" / "ablation"
PRIORS = {
    "no prior": ["MODEL.PRIOR.NAME", ""],
    "fixed prior": [],
    "tuned prior": ["MODEL.PRIOR.TUNE", "True"],
    "fixed, along the curve": ["MODEL.PRIOR.PLACEMENT", "curve"],
}
BRANCHES = {
    "HRNet alone": ["MODEL.RECOGNIZER.SR_BRANCH", "", "MODEL.RECOGNIZER.SAM", "False"],
    "with the SR branch": ["MODEL.RECOGNIZER.SAM", "False"],
    "with the SR branch and SAM": [],
}
WORD_SETS = "iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80"

Batch = list[dict[str, Any]]
Measure = Callable[[Any, Batch, Batch], list[float]]
peer = cache(RapidOCR)


def psnr(model: Any, inputs: Batch, outputs: Batch) -> list[float]:
    return [row["PSNR"] for row in RestorationEvaluator().measure(inputs, outputs)]


def peer_accuracy(model: Any, inputs: Batch, outputs: Batch) -> list[float]:
    texts = (peer().read(output["restored"].permute(1, 2, 0).cpu().numpy()) for output in outputs)
    return [
        100.0 * (fold(text) == fold(item["text"])) for text, item in zip(texts, inputs, strict=True)
    ]


def accuracy(model: Any, inputs: Batch, outputs: Batch) -> list[float]:
    return [
        row["accuracy"] for row in RecognitionEvaluator(model.alphabet).measure(inputs, outputs)
    ]


def similarity(model: Any, inputs: Batch, outputs: Batch) -> list[float]:
    return [row["1-NED"] for row in RecognitionEvaluator(model.alphabet).measure(inputs, outputs)]


def train(cfg: CfgNode) -> Any:
    seed_all_rng(cfg.SEED)
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=True)
    trainer.train()
    return trainer.bare_model.eval()


@torch.no_grad()
def scores(
    cfg: CfgNode, model: Any, dataset: str, measures: dict[str, Measure]
) -> dict[str, np.ndarray]:
    """Each measure's value for every sample."""
    values: dict[str, list[float]] = {name: [] for name in measures}
    for inputs in Trainer.build_test_loader(cfg, dataset):
        outputs = model(inputs)
        for name, measure in measures.items():
            values[name] += measure(model, inputs, outputs)
    return {f"{dataset} ({len(v)}): {name}": np.array(v) for name, v in values.items()}


def cell(values: np.ndarray, baseline: np.ndarray) -> str:
    """The mean and, but for the baseline, a paired 95% bootstrap interval of the gain over it."""
    gains = values - baseline
    if not gains.any():
        return f"{values.mean():.2f}"
    low, high = bootstrap(
        (gains,), np.mean, n_resamples=2000, method="percentile", rng=0
    ).confidence_interval
    return f"{values.mean():.2f} ({low:+.2f} to {high:+.2f})"


def table(
    paper: str,
    variants: dict[str, list[str]],
    datasets: Sequence[str],
    measures: dict[str, Measure],
    args: argparse.Namespace,
) -> str:
    results: dict[str, dict[str, np.ndarray]] = {}
    for name, options in variants.items():
        folder = ["OUTPUT_DIR", str(args.output / name.replace(",", "").replace(" ", "-"))]
        cfg = merge_config(
            default_config(), CONFIGS / f"{paper}.yaml", options + folder + args.opts
        )
        model, results[name] = train(cfg), {}
        for dataset in datasets:
            results[name] |= scores(cfg, model, dataset, measures)
    baseline = next(iter(results.values()))
    rows = [[row, *(cell(own[row], baseline[row]) for own in results.values())] for row in baseline]
    steps = f"{cfg.SOLVER.MAX_ITER} steps of {cfg.SOLVER.IMS_PER_BATCH}"
    return str(tabulate(rows, [steps, *variants], tablefmt="github", disable_numparse=True))


def register_test_sets(count: int) -> None:
    def synthetic(layout: str) -> Any:
        return list(
            synthetic_records(Synthesiser(layouts={layout: 1}), count, "ablation", sharp=True)
        )

    def textzoom() -> Any:
        levels = "easy", "medium", "hard"
        records = [record for level in levels for record in load_dataset(f"textzoom_test_{level}")]
        return records[:: max(len(records) // count, 1)][:count]

    DatasetCatalog.register("straight", lambda: synthetic("straight"))
    DatasetCatalog.register("curved", lambda: synthetic("curved"))
    DatasetCatalog.register("TextZoom", textzoom)
    DatasetCatalog.register(
        "seven sets", lambda: [r for name in WORD_SETS for r in load_dataset(f"{name}_test")]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("output/ablation"))
    parser.add_argument("--paper", choices=("bcsr", "hrnet"), help="default: both")
    parser.add_argument("--samples", type=int, default=400, help="in each small test set")
    parser.add_argument("opts", nargs=argparse.REMAINDER, metavar="KEY VALUE")
    args = parser.parse_args()
    register_test_sets(args.samples)
    if args.paper != "hrnet":
        measures: dict[str, Measure] = {"PSNR": psnr, "RapidOCR": peer_accuracy}
        print(table("bcsr", PRIORS, ["straight", "curved", "TextZoom"], measures, args), end="\n\n")
    if args.paper != "bcsr":
        measures = {"accuracy": accuracy, "1-NED": similarity}
        print(table("hrnet", BRANCHES, ["straight", "seven sets"], measures, args))


if __name__ == "__main__":
    main()
