"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


def add_command(
    commands: Any, name: str, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    """A subcommand that `run`'s docstring describes."""
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__
    )
    parser.set_defaults(run=run)
    return parser


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    """An argument type for finite numbers above zero."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def probability(text: str) -> float:
    """An argument type for numbers from 0 to 1."""
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return value


def region(text: str) -> tuple[int, ...]:
    """An argument type for a rectangle, which is rounded to whole pixels."""
    with suppress(ValueError, OverflowError):
        x0, y0, x1, y1 = (round(float(number)) for number in text.split(","))
        if x0 < x1 and y0 < y1:
            return x0, y0, x1, y1
    raise argparse.ArgumentTypeError(
        f"{text} is not the top left corner and then the bottom right one, as in 0,100,640,480"
    )


def add_labels(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "labels",
        metavar="ANNOTATIONS",
        type=Path,
        nargs=None if required else "?",
        help="a label file, a folder of them, an LMDB or a folder of crops",
    )
    parser.add_argument("--images", metavar="DIR", type=Path, help="default: beside the labels")
    parser.add_argument("--format", metavar="F", help="default: recognised from the content")


def add_vocabulary(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--characters", default="", help="letters to add to the alphabet")
    parser.add_argument("--words", metavar="FILE", type=Path, help="a word on each line, in UTF-8")
    parser.add_argument(
        "--fonts", metavar="PATH", nargs="+", default=[], help="font files or folders"
    )


def add_plugin(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        metavar="MODULE",
        action="append",
        default=[],
        help="a module or .py file that registers parts that --model needs",
    )


def add_runtime(parser: argparse.ArgumentParser) -> None:
    add_plugin(parser)
    parser.add_argument("--device", metavar="D", help="cpu, cuda, cuda:1...; default: a GPU if any")
