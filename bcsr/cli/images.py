"""`bcsr read` and `bcsr restore`."""

import argparse
import json
import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any

import bcsr
from bcsr.errors import ImageError

from .options import add_command, add_runtime


def add_commands(commands: Any) -> None:
    reading, restoring = (
        add_command(commands, "read", read),
        add_command(commands, "restore", restore),
    )
    restoring.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="the folder for the restored PNGs",
    )
    restoring.add_argument("--scale", type=int, choices=(1, 2, 3, 4), default=2, help="default: 2")
    restoring.add_argument("--report", action="store_true", help="also write DIR/report.html")
    reading.set_defaults(output=None, scale=None, report=False)
    for parser in reading, restoring:
        parser.add_argument(
            "inputs", metavar="INPUT", type=Path, nargs="+", help="an image, or a folder of them"
        )
        parser.add_argument("--crops", action="store_true", help="each image is one word or line")
        parser.add_argument(
            "--json", action="store_true", help="print a line of JSON for each image"
        )
        parser.add_argument(
            "--draw", metavar="DIR", type=Path, help="write pictures of the curves and text"
        )
        parser.add_argument(
            "--labelme",
            metavar="DIR",
            type=Path,
            help="write LabelMe files, to correct and train on",
        )
        parser.add_argument(
            "--model",
            metavar="PATH",
            action="append",
            default=[],
            help="a reader, spotter or restorer to use in place of the shipped one",
        )
        add_runtime(parser)


def read(args: argparse.Namespace) -> int:
    """Print the text in images."""
    from tqdm import tqdm

    from bcsr.inference.outputs import OutputFolder, find_inputs, write_labelme
    from bcsr.inference.report import open_report, report_path

    model = bcsr.load(*args.model, device=args.device)
    files, empty = find_inputs(
        args.inputs, [folder for folder in (args.output, args.draw) if folder]
    )
    failures = len(empty)
    for folder in empty:
        print(f"bcsr: {folder}: no images in this folder", file=sys.stderr)
    restored, drawn, labelled = (
        OutputFolder(folder, args.inputs, files) if folder else None
        for folder in (args.output, args.draw, args.labelme)
    )

    with ExitStack() as stack:
        report = stack.enter_context(open_report(report_path(args.output))) if args.report else None
        results = model.stream(files, args.crops, args.scale)
        progress = stack.enter_context(tqdm(results, total=len(files), unit="image", leave=False))
        for file, result in zip(files, progress, strict=True):
            try:
                if isinstance(result, ImageError):
                    raise result
                line = result.to_dict()
                if restored and result.image is not None:
                    line["restored"] = str(restored.save(file, result.image))
                if drawn:
                    drawn.save(file, result.draw(), suffix="-words")
                if report:
                    report(result)
                with tqdm.external_write_mode() if sys.stdout.isatty() else nullcontext():
                    print(json.dumps(line) if args.json else f"{file}\t{result.text}")
                if labelled:
                    write_labelme(result, labelled.path(file, ".json"))
            except (ImageError, FileExistsError) as error:
                failures += 1
                tqdm.write(f"bcsr: skipped {error}", file=sys.stderr)
    return int(failures > 0)


def restore(args: argparse.Namespace) -> int:
    """Enlarge images and sharpen their text, and print it."""
    return read(args)
