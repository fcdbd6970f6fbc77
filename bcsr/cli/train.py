"""`bcsr train`."""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

from .options import add_command, add_labels, add_runtime, add_vocabulary, positive


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "train", train)
    add_labels(parser, required=False)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        default=Path("model.safetensors"),
        help="a new file; default: model.safetensors",
    )
    parser.add_argument("--minutes", type=positive(float), default=10, help="default: 10")
    parser.add_argument(
        "--task",
        choices=("read", "restore", "spot"),
        help="default: restore for pairs and unlabelled crops, spot for bare outlines, else read",
    )
    parser.add_argument("--model", metavar="PATH", help="start from this file, not the shipped one")
    parser.add_argument("--resume", action="store_true", help="continue an interrupted run")
    add_vocabulary(parser)
    add_runtime(parser)


def train(args: argparse.Namespace) -> int:
    """Fine-tune a model on your own images or words."""
    from bcsr.data import read_dataset
    from bcsr.data.synth import read_words
    from bcsr.engine.finetune import FineTuning

    logging.getLogger("bcsr.engine.finetune").setLevel(logging.INFO)
    tuning = FineTuning(
        args.output,
        records=read_dataset(args.labels, args.images, args.format) if args.labels else [],
        words=read_words(args.words) if args.words else [],
        characters=args.characters,
        fonts=args.fonts,
        task=args.task,
        model=args.model,
        minutes=args.minutes,
        device=args.device,
    )
    outcome = tuning.run(args.resume)
    print(f"{'held out':14}{'samples':>8}  {'metric':10}{'before':>8}{'after':>8}")
    for row in outcome.rows:
        print(f"{row.data:14}{row.samples:8}  {row.metric:10}{row.before:8.2f}{row.after:8.2f}")
    if not outcome.improved:
        print("Training did not help on the held-out data, so the starting weights were kept.")
    print(f"Saved {outcome.path}. Use it with --model.")
    if outcome.path != args.output:
        print(f"bcsr: {args.output} appeared meanwhile, and was left as it is", file=sys.stderr)
    return int(outcome.path != args.output)
