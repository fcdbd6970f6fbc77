#!/usr/bin/env python
"""Train the variants of a model on equal samples, and compare them. See docs/papers.md.

KEY VALUE pairs change the config that the variants share, configs/ablation/STUDY.yaml.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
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
from bcsr.evaluation import RecognitionEvaluator, RestorationEvaluator, SpottingEvaluator
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.evaluation.recognition import score_text
from bcsr.modeling.prior_study import Teller, Told
from bcsr.modeling.saving import without_graphs
from bcsr.modeling.weights import load_state, read_model

CONFIGS = Path(__file__).parents[1] / "configs" / "ablation"
WORD_SETS = [f"{name}_test" for name in ("iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80")]

Measure = Callable[[Any, Any, Any], list[tuple[float, float]]]
"""From a model, inputs and outputs, two numbers for each sample. A figure is their sums' ratio."""

peer = cache(RapidOCR)


def psnr(model: Any, inputs: Any, outputs: Any) -> list[tuple[float, float]]:
    return [(row["PSNR"], 1) for row in RestorationEvaluator().measure(inputs, outputs)]


def peer_accuracy(model: Any, inputs: Any, outputs: Any) -> list[tuple[float, float]]:
    texts = (peer().read(output["restored"].permute(1, 2, 0).cpu().numpy()) for output in outputs)
    pairs = zip(texts, inputs, strict=True)
    return [(score_text(text, item["text"])["accuracy"], 1) for text, item in pairs]


def accuracy(model: Any, inputs: Any, outputs: Any) -> list[tuple[float, float]]:
    rows = RecognitionEvaluator(model.alphabet).measure(inputs, outputs)
    return [(row["accuracy"], 1) for row in rows]


def detection_f(model: Any, inputs: Any, outputs: Any) -> list[tuple[float, float]]:
    return [
        (200 * row["detection_hits"], row["detection_predictions"] + row["detection_truths"])
        for row in SpottingEvaluator(model.alphabet).measure(inputs, outputs)
    ]


def enlarged(told: Told) -> list[dict[str, Any]]:
    return [{"restored": image} for image in told.images.round().byte()]


class Study(NamedTuple):
    """A comparison.

    Attributes:
        variants: the keys that each changes. The first one's config chooses the data.
        pairs: the variants whose difference is of interest.
        shared: the share of the time for which the first variant is trained alone, at a constant
            rate and with the `start` keys. All variants then go on from it.
        trained_part: the module of each variant that MODEL.WEIGHTS starts, in place of that first
            stage. By default it is all that a variant shares with the file.
        preparer: given the config, gives what makes the variants' input from a batch.
        baselines: what is tested beside the variants, and needs no training.
    """

    variants: dict[str, list[str]]
    pairs: Sequence[tuple[str, str]]
    datasets: Sequence[str]
    measures: dict[str, Measure]
    shared: float = 0
    start: Sequence[str] = ()
    trained_part: str = ""
    preparer: Callable[[CfgNode], Callable[[Batch], Any]] = lambda cfg: lambda batch: batch
    baselines: Sequence[tuple[str, Callable[[Any], Any]]] = ()


STUDIES = {
    "hrnet": Study(
        {
            "alone": ["MODEL.RECOGNIZER.SR_BRANCH", "", "MODEL.RECOGNIZER.SAM", "False"],
            "sr": ["MODEL.RECOGNIZER.SAM", "False"],
            "sr-sam": [],
        },
        [("sr", "alone"), ("sr-sam", "sr"), ("sr-sam", "alone")],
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
        [
            ("none", "bicubic"),
            ("ours", "none"),
            ("truth", "ours"),
            ("columns", "boxes"),
            ("ours", "columns"),
        ],
        ["straight", "curved", "TextZoom"],
        {"PSNR": psnr, "RapidOCR": peer_accuracy},
        trained_part="sr_network",
        preparer=Teller,
        baselines=[("bicubic", enlarged)],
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
        [("ribbon", "dense")],
        ["totaltext_test"],
        {"detection F": detection_f},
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
    rest, source, tensors = 1.0, cfg.MODEL.WEIGHTS, {}
    if source:
        tensors = {
            k: v for k, v in read_model(source)[1].items() if k.startswith(study.trained_part)
        }
    elif study.shared:
        run({first: (start := build(cfg, study.start))}, study.shared, study.shared, 0)
        rest, tensors = 1 - study.shared, start.state_dict()
    for model in models.values():
        model.load_state_dict(tensors, strict=False)
    run(models, rest, 1, min(cfg.SOLVER.ANNEAL_SHARE / rest, 1))


def figure(sets: Sequence[np.ndarray]) -> Any:
    """The mean of some sets' figures, from a measure's (..., samples, 2) values for each."""
    return np.mean([own[..., 0].sum(-1) / own[..., 1].sum(-1) for own in sets], axis=0)


def gain(values: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> str:
    """The difference between two variants' figures, and its paired 95% bootstrap interval."""

    def difference(*drawn: np.ndarray, axis: int = -1) -> Any:
        first, second = (
            figure([own[samples] for own, samples in zip(sets, drawn, strict=True)])
            for sets in (values, others)
        )
        return first - second

    every = [np.arange(len(own)) for own in values]
    low, high = bootstrap(
        every, difference, n_resamples=2000, method="percentile", rng=0
    ).confidence_interval
    return f"{difference(*every):+.2f} ({low:+.2f} to {high:+.2f})"


@torch.no_grad()
def test(study: Study, configs: dict[str, CfgNode], folder: Path) -> None:
    """Print two tables for each measure: the figures, and the differences."""
    cfg, models = next(iter(configs.values())), dict(study.baselines)
    for name, own in configs.items():
        path = folder / f"{name}.safetensors"
        load_state(model := build(own).eval(), read_model(path)[1], path)
        models[name] = model
    prepare, datasets = study.preparer(cfg), cfg.DATASETS.TEST or study.datasets
    values: dict[tuple[str, ...], list[tuple[float, float]]] = defaultdict(list)
    for dataset in datasets:
        for batch in Trainer.build_test_loader(cfg, dataset):
            inputs = prepare(batch)
            for name, run in models.items():
                outputs = run(inputs)
                for title, measure in study.measures.items():
                    values[title, name, dataset] += measure(run, batch, outputs)

    groups = {dataset: [dataset] for dataset in datasets}
    groups |= {"mean": list(datasets)} if len(datasets) > 1 else {}
    for title in study.measures:
        figures, gains = [], []
        for label, group in groups.items():
            sets = {name: [np.array(values[title, name, own]) for own in group] for name in models}
            count = sum(map(len, next(iter(sets.values()))))
            figures.append([label, count, *(f"{figure(own):.2f}" for own in sets.values())])
            gains.append([label, *(gain(sets[a], sets[b]) for a, b in study.pairs)])
        table = partial(tabulate, tablefmt="github", disable_numparse=True)
        print(table(figures, [title, "Images", *models]), end="\n\n")
        print(table(gains, [title, *(f"{a} less {b}" for a, b in study.pairs)]), end="\n\n")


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
    parser.add_argument("--config-file", type=Path, help="in place of the study's own")
    parser.add_argument("--until", type=float, help="the Unix time at which training ends")
    parser.add_argument("--samples", type=int, default=1000, help="in each test set of priors")
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE")
    args = parser.parse_intermixed_args()
    study, path = STUDIES[args.study], args.config_file or CONFIGS / f"{args.study}.yaml"
    configs = {
        name: merge_config(default_config(), path, args.opts + keys)
        for name, keys in study.variants.items()
    }
    cfg = next(iter(configs.values()))
    if args.step == "train":
        for name in "detectron2", "bcsr":
            setup_logger(cfg.OUTPUT_DIR, name=name)
        train(study, configs, Path(cfg.OUTPUT_DIR), args.until)
    else:
        register_test_sets(cfg, args.samples)
        test(study, configs, Path(cfg.OUTPUT_DIR))


if __name__ == "__main__":
    main()
