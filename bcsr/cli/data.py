"""`bcsr data check` and `bcsr data convert`."""

import argparse
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bcsr.errors import DataError, InputError

from .options import add_command, add_labels, positive

_SHOWN = 50


def add_commands(commands: Any) -> None:
    data = commands.add_parser("data", help="Check and convert labelled images.")
    commands = data.add_subparsers(required=True, metavar="COMMAND")

    parser = add_command(commands, "check", check)
    add_labels(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--draw", metavar="DIR", type=Path, help="draw the fitted curves and the straightened words"
    )
    parser.add_argument(
        "--draw-limit",
        metavar="N",
        type=positive(int),
        default=200,
        help="images to draw; default: 200",
    )
    parser.add_argument("--model", metavar="PATH", help="check against this model's alphabet")

    parser = add_command(commands, "convert", convert)
    add_labels(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="PATH",
        type=Path,
        required=True,
        help="a new .json file or LMDB folder",
    )
    parser.add_argument(
        "--to", choices=("coco", "lmdb"), help="default: coco for a .json output, else lmdb"
    )


def check(args: argparse.Namespace) -> int:
    """Count the words in labelled images and name each problem."""
    from bcsr.data.check import Summary, check, steps_of
    from bcsr.data.readers import FORMATS, read_labels
    from bcsr.inference import Model
    from bcsr.text.charset import Charset

    if args.format and args.format not in FORMATS:
        raise InputError(f"--format is one of {', '.join(FORMATS)}")
    library = Model([args.model] if args.model else [], device="cpu").library
    whole = library.whole(crops=True)
    reader = whole or library["recognise"]
    try:
        labels = read_labels(args.labels, args.images, args.format)
    except DataError as error:
        summary = Summary("unknown", 0, problems=[str(error)])
    else:
        summary = check(
            labels, Charset(reader.settings["characters"]), None if whole else steps_of(reader)
        )
        if args.draw:
            _draw(labels.records[: args.draw_limit], args.draw)

    if args.json:
        print(json.dumps(asdict(summary)))
    else:
        for name, value in asdict(summary).items():
            print(f"{name + ':':15}{len(value) if isinstance(value, list) else value}")
        for problem in summary.problems[:_SHOWN]:
            print(f"  {problem}")
        if len(summary.problems) > _SHOWN:
            print("  ... --json lists them all")
    return int(bool(summary.problems))


def _draw(records: list[Any], folder: Path) -> None:
    from bcsr.data.pictures import draw_record
    from bcsr.runs.outputs import OutputFolder

    output = OutputFolder(folder, [Path(record["file_name"]) for record in records])
    for record in records:
        with suppress(InputError):  # It is among the problems.
            for suffix, picture in draw_record(record).items():
                output.save(Path(record.get("key", record["file_name"])), picture, suffix)


def convert(args: argparse.Namespace) -> int:
    """Write labels as COCO json with ABCNet's fields, or as an LMDB of crops."""
    from bcsr.data.readers import read_dataset
    from bcsr.data.writers import write_coco, write_lmdb

    records = read_dataset(args.labels, args.images, args.format)
    coco = args.to == "coco" if args.to else args.output.suffix.lower() == ".json"
    (write_coco if coco else write_lmdb)(records, args.output)
    print(args.output)
    return 0
