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
    parser.add_argument(
        "--keep-trained",
        action="store_true",
        help="save the trained weights even if the held-out data shows no gain",
    )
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
        keep_trained=args.keep_trained,
    )
    outcome = tuning.run(args.resume)
    print(f"{'held out':12}{'samples':>8}  {'figure':12}{'before':>8}{'after':>8}")
    for name, comparison in outcome.comparisons.items():
        before, after = comparison.before, comparison.after
        for figure, old in before.figures.items():
            new = after.figures[figure]
            print(f"{name:12}{len(before.merits):8}  {figure:12}{old:8.2f}{new:8.2f}")
    for name in outcome.judges:
        if not (change := outcome.comparisons[name]).clear:
            print(
                f"The held-out sample of {name} is too small to tell the change from chance: "
                f"of {len(change.before.merits)}, {change.wins} got better and "
                f"{change.losses} worse."
            )
    if not (outcome.helped or args.keep_trained):
        print(
            "The held-out data does not show that training helped, so the starting weights were "
            "kept. Give more data or --minutes, or pass --keep-trained."
        )
    print(f"Saved {outcome.path}. Use it with --model.")
    if outcome.path != args.output:
        print(f"bcsr: {args.output} appeared meanwhile, and was left as it is", file=sys.stderr)
    return int(outcome.path != args.output)
