"""What `tools/train_net.py` does. An extension calls it with its own keys added to the config."""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.config import CfgNode
from detectron2.engine import default_argument_parser, default_setup
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger
from tabulate import tabulate

from bcsr.config import merge_config
from bcsr.errors import InputError
from bcsr.plugins import import_plugin

from .checkpoint import Checkpointer
from .trainer import Trainer

logger = logging.getLogger(__name__)

_TOTALS = "count", "words", "fixed", "broken"


def argument_parser() -> ArgumentParser:
    """detectron2's `default_argument_parser`, and `--plugin`."""
    parser: ArgumentParser = default_argument_parser()
    parser.add_argument(
        "--plugin",
        metavar="MODULE",
        action="append",
        default=[],
        help="a module or .py file that registers parts, and adds keys in add_*_config(cfg)",
    )
    return parser


def train_or_evaluate(cfg: CfgNode, args: Namespace) -> None:
    """Run the arguments of `argument_parser`, or of detectron2's parser, on top of `cfg`.

    Bad input, a full disk and a loss that is not finite end the process with one line.
    """
    try:
        for plugin in getattr(args, "plugin", ()):
            _add_plugin(cfg, plugin)
        merge_config(cfg, args.config_file, args.opts).freeze()
        started = Path(cfg.OUTPUT_DIR, "last_checkpoint").exists()
        if started and not (args.resume or args.eval_only):
            raise InputError(f"{cfg.OUTPUT_DIR} holds a run: pass --resume, or another OUTPUT_DIR")
        # detectron2 would open the config again to log it, and knows no bcsr:// names.
        default_setup(cfg, Namespace(**vars(args) | {"config_file": ""}))
        setup_logger(cfg.OUTPUT_DIR, comm.get_rank(), name="bcsr")
        _report(cfg, _evaluate(cfg, args.resume) if args.eval_only else _train(cfg, args.resume))
    except InputError as error:
        raise SystemExit(f"bcsr: {error}") from error
    except (OSError, FloatingPointError) as error:
        raise SystemExit(
            f"bcsr: {error}\nStopped. Any checkpoint in {cfg.OUTPUT_DIR} is whole."
        ) from error


def _add_plugin(cfg: CfgNode, plugin: str) -> None:
    """Import a plugin, and add its keys by the functions named as in detectron2's projects."""
    try:
        module = import_plugin(plugin)
    except ModuleNotFoundError as error:
        raise InputError(f"--plugin {plugin}: {error}") from error
    for name, add_keys in vars(module).items():
        if fnmatchcase(name, "add_*config") and name != "add_bcsr_config":
            add_keys(cfg)


def _train(cfg: CfgNode, resume: bool) -> dict[str, Any]:
    prior = cfg.MODEL.PRIOR
    if cfg.TASK == "restore" and prior.NAME and not (prior.WEIGHTS or cfg.MODEL.WEIGHTS):
        logger.warning("The prior generator is untrained: set MODEL.PRIOR.WEIGHTS for a useful one")
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume)
    return trainer.train()


def _evaluate(cfg: CfgNode, resume: bool) -> dict[str, Any]:
    model = Trainer.build_model(cfg)
    checkpointer = Checkpointer(model, cfg)
    if model.state_dict() and not (cfg.MODEL.WEIGHTS or (resume and checkpointer.has_checkpoint())):
        raise InputError("--eval-only needs MODEL.WEIGHTS, or --resume and a run in OUTPUT_DIR")
    checkpointer.resume_or_load(cfg.MODEL.WEIGHTS, resume=resume)
    return Trainer.test(cfg, model)


def _report(cfg: CfgNode, results: dict[str, Any]) -> None:
    """Log a table of all datasets and write it to `results.json`."""
    if not (results and comm.is_main_process()):
        return
    names = cfg.DATASETS.TEST
    results = {names[0]: results} if len(names) == 1 else {**results, **averages(results)}
    Path(cfg.OUTPUT_DIR, "results.json").write_text(json.dumps(results, indent=2))
    for task in results[names[0]]:
        rows = [{task: name, **figures[task]} for name, figures in results.items()]
        logger.info("\n%s", tabulate(rows, headers="keys", tablefmt="pipe", floatfmt=".5g"))


def averages(results: dict[str, Any]) -> dict[str, Any]:
    """The "mean" of several datasets' figures, and their mean "weighted" by size. Counts add up."""
    datasets = list(results.values())
    summary: dict[str, Any] = {"mean": defaultdict(dict), "weighted": defaultdict(dict)}
    for task, figures in datasets[0].items():
        sizes = [dataset[task]["count"] for dataset in datasets]
        for metric in figures:
            values = [dataset[task][metric] for dataset in datasets]
            for name, weights in ("mean", None), ("weighted", sizes):
                total = metric in _TOTALS
                summary[name][task][metric] = (
                    sum(values) if total else np.average(values, weights=weights)
                )
    return summary
