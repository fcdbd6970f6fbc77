"""`bcsr read` and `bcsr restore`."""

import argparse
import json
import sys
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bcsr.errors import ImageError

from .options import add_command, add_runtime
from .startup import quick_imports

if TYPE_CHECKING:
    from bcsr.runs.jobs import Job
    from bcsr.runs.team import Team

_MANY_CROPS, _MANY_PHOTOS = 300, 30  # From here on, ONNX Runtime repays its slower start.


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
            "--no-dictionary",
            dest="dictionary",
            action="store_false",
            help="do not favour English words and plain numbers where letters are doubtful: "
            "for codes and plates",
        )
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
        parser.add_argument(
            "--journal",
            metavar="DIR",
            type=Path,
            help="where to record finished images, so that the same command continues the run; "
            "default: the output folder, or else your cache until the run ends",
        )
        add_runtime(parser)


def read(args: argparse.Namespace) -> int:
    """Print the text in images."""
    with quick_imports():
        from bcsr.inference import Model
        from bcsr.runs.jobs import Job, fingerprint
        from bcsr.runs.outputs import find_inputs
        from bcsr.runs.team import join_team

    with join_team() as team:
        files, empty = find_inputs(args.inputs, list(filter(None, [args.output, args.draw])))
        many = len(files) >= (_MANY_CROPS if args.crops else _MANY_PHOTOS)
        model = Model(args.model, team.device(args.device), many, args.dictionary)
        job = Job(
            model, args.crops, args.scale, fingerprint(args.model, args.plugin, args.dictionary)
        )
        if not team.leads:
            team.serve(job.do)
            return 0
        try:
            return _lead(args, job, team, files, empty)
        except KeyboardInterrupt:
            print("bcsr: interrupted; the same command continues the run", file=sys.stderr)
            raise


def restore(args: argparse.Namespace) -> int:
    """Enlarge images and sharpen their text, and print it."""
    return read(args)


def _lead(
    args: argparse.Namespace, job: "Job", team: "Team", files: list[Path], empty: list[Path]
) -> int:
    """Name the files' outputs, have the team make them, and print the results in order."""
    from tqdm import tqdm

    from bcsr.runs.jobs import Task
    from bcsr.runs.journal import open_journal
    from bcsr.runs.outputs import OutputFolder, read_png, write_labelme
    from bcsr.runs.report import open_report, report_path

    failures = len(empty)
    for folder in empty:
        print(f"bcsr: {folder}: no images in this folder", file=sys.stderr)
    given: set[str] = set()
    restored, drawn, labelled = (
        OutputFolder(folder, args.inputs, files, given) if folder else None
        for folder in (args.output, args.draw, args.labelme)
    )
    tasks = (
        Task(
            file,
            restored.png(file) if restored else None,
            drawn.png(file, "-words") if drawn else None,
        )
        for file in files
    )

    with ExitStack() as stack:
        journal = stack.enter_context(
            open_journal(args.journal or args.output, job.name(args.inputs))
        )
        report = stack.enter_context(open_report(report_path(args.output))) if args.report else None
        outcomes = job.run(tasks, len(files), journal, team)
        progress = stack.enter_context(tqdm(outcomes, total=len(files), unit="image", leave=False))
        for task, result in progress:
            try:
                if isinstance(result, ImageError):
                    raise result
                line = result.to_dict()
                if task.restored:
                    line["restored"] = str(task.restored)
                    if report:
                        report(replace(result, image=read_png(task.restored)))
                with tqdm.external_write_mode() if sys.stdout.isatty() else nullcontext():
                    print(json.dumps(line) if args.json else f"{task.file}\t{result.text}")
                if labelled:
                    write_labelme(result, labelled.path(task.file, ".json"))
            except (ImageError, FileExistsError) as error:
                failures += 1
                tqdm.write(f"bcsr: skipped {error}", file=sys.stderr)
        sys.stdout.flush()  # Until then, the journal may hold the only copy.
    return int(failures > 0)
