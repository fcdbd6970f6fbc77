"""`bcsr upgrade`."""

import argparse
import os
from pathlib import Path
from typing import Any

from bcsr.errors import InputError

from .options import add_command, add_plugin


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "upgrade", upgrade)
    parser.add_argument("model", metavar="MODEL", help="a model file of an earlier version")
    parser.add_argument(
        "-o", "--output", metavar="PATH", type=Path, required=True, help="the new model file"
    )
    add_plugin(parser)


def upgrade(args: argparse.Namespace) -> int:
    """Convert a model file, so that it runs without torch."""
    from bcsr.modeling.saving import upgraded

    if os.path.lexists(args.output):
        raise InputError(f"{args.output} already exists: choose another name")
    if not (file := upgraded(args.model)).networks:
        raise InputError(f"{args.model} is of a kind that only torch runs. It needs no upgrade.")
    file.write(args.output)
    print(args.output)
    return 0
