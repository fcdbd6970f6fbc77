"""`bcsr export`."""

import argparse
from pathlib import Path
from typing import Any

from .options import add_command, add_plugin


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "export", export)
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, required=True, help="a new or empty folder"
    )
    parser.add_argument(
        "--only", nargs="+", choices=("reader", "spotter", "restorer"), help="default: all three"
    )
    parser.add_argument(
        "--model",
        metavar="PATH",
        action="append",
        default=[],
        help="a reader, spotter or restorer to export in place of the shipped one",
    )
    add_plugin(parser)


def export(args: argparse.Namespace) -> int:
    """Write the models as ONNX files."""
    import bcsr.export

    print(*bcsr.export.export(args.output, args.model, args.only), sep="\n")
    return 0
