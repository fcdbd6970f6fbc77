#!/usr/bin/env python
"""Train the variants of a paper's model on equal samples, and compare them. See docs/papers.md.

KEY VALUE pairs change the config that the variants share, configs/ablation/STUDY.yaml.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from detectron2.modeling import build_model
from detectron2.utils.logger import setup_logger
from scipy.stats import bootstrap
from tabulate import tabulate
from torch import nn

from bcsr.config import default_config, merge_config
from bcsr.data import load_dataset
from bcsr.data.loaders import Batch
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.engine import Trainer
from bcsr.engine.comparison import Comparison
from bcsr.evaluation import RecognitionEvaluator, RestorationEvaluator
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.modeling import load_model
from bcsr.modeling.prior_study import Teller
from bcsr.modeling.saving import without_graphs
from bcsr.text.equality import fold

CONFIGS = Path(__file__).parents[1] / "configs" / "ablation"
WORD_SETS = [f"{name}_test" for name in ("iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80")]

Measure = Callable[[Any, Any, Any], list[float]]
peer = cache(RapidOCR)


def psnr(model: Any, inputs: Any, outputs: Any) -> list[float]:
    return [row["PSNR"] for row in RestorationEvaluator().measure(inputs, outputs)]


def peer_accuracy(model: Any, inputs: Any, outputs: Any) -> list[float]:
    texts = (peer().read(output["restored"].permute(1, 2, 0).cpu().numpy()) for output in outputs)
    return [
        100.0 * (fold(text) == fold(item["text"])) for text, item in zip(texts, inputs, strict=True)
    ]


def accuracy(model: Any, inputs: Any, outputs: Any) -> list[float]:
    rows = RecognitionEvaluator(model.alphabet).measure(inputs, outputs)
    return [row["accuracy"] for row in rows]


class Study(NamedTuple):
    """A comparison.

    Attributes:
        variants: the keys that each changes. Each is compared with the `reference`.
        shared: the share of the time for which the first variant is trained alone, at a constant
            rate and with the `start` keys. All variants then go on from it.
        preparer: given the config, gives what makes the variants' input from a batch.
    """

    variants: dict[str, list[str]]
    reference: str
    datasets: Sequence[str]
    measures: dict[str, Measure]
    shared: float = 0
    start: Sequence[str] = ()
    preparer: Callable[[CfgNode], Callable[[Batch], Any]] = lambda cfg: lambda batch: batch


STUDIES = {
    "hrnet": Study(
        {
            "alone": ["MODEL.RECOGNIZER.SR_BRANCH", "", "MODEL.RECOGNIZER.SAM", "False"],
            "sr": ["MODEL.RECOGNIZER.SAM", "False"],
            "sr-sam": [],
        },
        "alone",
        WORD_SETS,
        {"accuracy": accuracy},
        shared=0.55,
        start=["MODEL.RECOGNITION_HEAD.CTC_WEIGHT", "0.5"],
    ),
    "priors": Study(
        {
            "ours": [],
            "none": ["MODEL.PRIOR.NAME", ""],
            "truth": ["MODEL.PRIOR.NAME", "truth"],
            "columns": ["MODEL.PRIOR.PLACEMENT", "columns"],
            "boxes": ["MODEL.PRIOR.PLACEMENT", "columns", "MODEL.PRIOR.NAME", "boxes"],
        },
        "ours",
        ["straight", "curved", "TextZoom"],
        {"PSNR": psnr, "RapidOCR": peer_accuracy},
        preparer=Teller,
    ),
    "heads": Study(
        {
            "dense": [],
            "ribbon": [
                *("MODEL.PROPOSAL_HEAD.NAME", "RibbonHead"),
                *("MODEL.PROPOSAL_HEAD.IN_FEATURES", "['p2']"),
                *("MODEL.PROPOSAL_HEAD.CONVS", "1"),
            ],
        },
        "dense",
        ["totaltext_test"],
        {},
    ),
}


def build(cfg: CfgNode, keys: Sequence[str] = ()) -> nn.Module:
    """A new model. Parts that variants have in common start alike, up to the first that differs."""
    (cfg := cfg.clone()).merge_from_list(list(keys))
    torch.manual_seed(cfg.SEED)
    return build_model(cfg)


def train(study: Study, configs: dict[str, CfgNode], folder: Path, deadline: float | None) -> None:
    """Write a model file for each variant, at the last step or at the `deadline`."""

    def save(name: str, model: nn.Module) -> None:
        borrow = configs[name].MODEL.RECOGNITION_HEAD.FROZEN_FROM == "bcsr://reader"
        without_graphs(model, configs[name], borrow).write(folder / f"{name}.safetensors")

    def run(models: dict[str, nn.Module], share: float, of_time_left: float, anneal: float) -> None:
        own = cfg.clone()
        own.SOLVER.MAX_ITER = max(round(share * cfg.SOLVER.MAX_ITER), 1)
        own.SOLVER.ANNEAL_SHARE = anneal
        if deadline:
            own.SOLVER.MAX_MINUTES = of_time_left * max(deadline - time.time(), 1) / 60
        Comparison(own, models, batches, prepare, save).train()

    first, cfg = next(iter(configs.items()))
    models, prepare = {name: build(own) for name, own in configs.items()}, study.preparer(cfg)
    batches: Iterator[Batch] = Trainer.build_train_loader(cfg, cfg.SEED)
    batches = chain([next(batches)], batches)  # The loader starts before the time is shared out.
    if study.shared:
        run({first: (start := build(cfg, study.start))}, study.shared, study.shared, 0)
        for model in models.values():
            model.load_state_dict(start.state_dict(), strict=False)
    rest = 1 - study.shared
    run(models, rest, 1, min(cfg.SOLVER.ANNEAL_SHARE / rest, 1))


@torch.no_grad()
def scores(study: Study, model: nn.Module, batches: Sequence[Any]) -> dict[str, np.ndarray]:
    """Each measure's value for every sample."""
    values: dict[str, list[float]] = {name: [] for name in study.measures}
    for inputs in batches:
        outputs = model(inputs)
        for name, measure in study.measures.items():
            values[name] += measure(model, inputs, outputs)
    return {name: np.array(own) for name, own in values.items()}


def row(values: Sequence[np.ndarray], reference: Sequence[np.ndarray]) -> list[str]:
    """The mean of some sets' means, its gain over the reference, and a paired 95% interval."""

    def mean(*sets: np.ndarray, axis: int = 0) -> Any:
        return np.mean([own.mean(axis) for own in sets], axis=0)

    gains = [own - other for own, other in zip(values, reference, strict=True)]
    if not any(gain.any() for gain in gains):
        return [f"{mean(*values):.2f}", "", ""]
    low, high = bootstrap(
        gains, mean, n_resamples=2000, method="percentile", rng=0
    ).confidence_interval
    return [f"{mean(*values):.2f}", f"{mean(*gains):+.2f}", f"{low:+.2f} to {high:+.2f}"]


def test(study: Study, cfg: CfgNode, folder: Path) -> None:
    """Print a table for each measure."""
    models = {
        name: load_model(folder / f"{name}.safetensors", cfg.MODEL.DEVICE)
        for name in study.variants
    }
    results = {}
    for dataset in cfg.DATASETS.TEST or study.datasets:
        batches = list(Trainer.build_test_loader(cfg, dataset))
        results[dataset] = {name: scores(study, model, batches) for name, model in models.items()}
    groups = {dataset: [own] for dataset, own in results.items()} | {"mean": [*results.values()]}
    for measure in study.measures:
        rows = []
        for label, group in groups.items():
            values = {name: [own[name][measure] for own in group] for name in models}
            reference = values[study.reference]
            count = sum(map(len, reference))
            rows += [[label, count, name, *row(own, reference)] for name, own in values.items()]
        headers = "Set", "Crops", "Variant", measure, "Gain", "95% interval"
        print(tabulate(rows, headers, tablefmt="github", disable_numparse=True), end="\n\n")


def register_test_sets(cfg: CfgNode, count: int) -> None:
    def synthetic(layout: str) -> Any:
        synthesiser = Synthesiser(cfg, layouts={layout: 1})
        return list(synthetic_records(synthesiser, count, "ablation", sharp=True))

    def textzoom() -> Any:
        levels = "easy", "medium", "hard"
        records = [record for level in levels for record in load_dataset(f"textzoom_test_{level}")]
        return [records[i] for i in np.unique(np.linspace(0, len(records) - 1, count, dtype=int))]

    DatasetCatalog.register("straight", lambda: synthetic("straight"))
    DatasetCatalog.register("curved", lambda: synthetic("curved"))
    DatasetCatalog.register("TextZoom", textzoom)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("train", "test"))
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--until", type=float, help="the Unix time at which training ends")
    parser.add_argument("--samples", type=int, default=1000, help="in each test set of priors")
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE")
    args = parser.parse_intermixed_args()
    study, path = STUDIES[args.study], CONFIGS / f"{args.study}.yaml"
    configs = {
        name: merge_config(default_config(), path, args.opts + keys)
        for name, keys in study.variants.items()
    }
    cfg = configs[study.reference]
    if args.step == "train":
        for name in "detectron2", "bcsr":
            setup_logger(cfg.OUTPUT_DIR, name=name)
        train(study, configs, Path(cfg.OUTPUT_DIR), args.until)
    else:
        register_test_sets(cfg, args.samples)
        test(study, cfg, Path(cfg.OUTPUT_DIR))


if __name__ == "__main__":
    main()
