"""`bcsr read` and `bcsr restore`."""

import argparse
import json
import os
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bcsr.errors import ImageError, InputError
from bcsr.formats import FORMATS

from .options import add_command, add_runtime, positive, probability, region
from .printing import Console, escape

if TYPE_CHECKING:
    from bcsr.inference import Result
    from bcsr.runs.jobs import Job
    from bcsr.runs.team import Team


def add_commands(commands: Any) -> None:
    for name, run in ("read", read), ("restore", restore):
        parser = add_command(commands, name, run)
        parser.add_argument(
            "inputs",
            metavar="INPUT",
            type=Path,
            nargs="+",
            help="an image, a PDF, a folder of them, or - for stdin",
        )
        _add_knowledge(parser.add_argument_group("what to read"))
        _add_outputs(parser.add_argument_group("what to write"), restoring=run is restore)
        parser.add_argument(
            "--model",
            metavar="PATH",
            action="append",
            default=[],
            help="a model file to use in place of the shipped one of its kind",
        )
        parser.add_argument(
            "--journal",
            metavar="DIR",
            type=Path,
            help="where to record finished pages, so that the same command continues the run; "
            "default: the output folder, or else your cache until the run ends",
        )
        add_runtime(parser)
        parser.add_argument(
            "--float32", action="store_true", help="compute as a GPU does, not in the faster int8"
        )


def _add_knowledge(group: Any) -> None:
    add = group.add_argument
    add("--crops", action="store_true", help="each image is cut out around its text")
    add("--region", metavar="X0,Y0,X1,Y1", type=region, help="only this part of each page")
    add("--min-confidence", metavar="P", type=probability, help="leave out words with less")
    add(
        "--language",
        metavar="CODE",
        nargs="+",
        action="extend",
        help="narrow the dictionary to these languages, such as de fr",
    )
    add("--pattern", metavar="REGEX", help=r"what the text matches, such as '[A-Z]{3}-?\d{4}'")
    add("--lexicon", metavar="FILE", type=Path, help="the allowed values, one on each line")
    add(
        "--no-dictionary",
        dest="dictionary",
        action="store_false",
        help="do not favour words where letters are doubtful",
    )


def _add_outputs(group: Any, restoring: bool) -> None:
    add = group.add_argument
    add("--json", action="store_true", help="print a line of JSON for each page")
    add(
        "--alternatives",
        metavar="N",
        type=positive(int),
        help="give each word's next N likeliest readings in the JSON",
    )
    add("--format", choices=FORMATS, help="write a document for each input into the output folder")
    add(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=restoring,
        help=f"the folder for {'the restored PNGs and ' * restoring}the documents",
    )
    if restoring:
        add("--scale", type=int, choices=(1, 2, 3, 4), default=2, help="default: 2")
        add("--report", action="store_true", help="also write DIR/report.html")
    else:
        group.set_defaults(scale=None, report=False)
    add("--draw", metavar="DIR", type=Path, help="write pictures of the outlines and text")
    add("--labelme", metavar="DIR", type=Path, help="write LabelMe files, to correct and train on")


def read(args: argparse.Namespace) -> int:
    """Print the text in images and PDFs."""
    if bool(args.format) != bool(args.output):
        raise InputError("--format and -o DIR go together, as in: --format txt -o texts")
    return _work(args)


def restore(args: argparse.Namespace) -> int:
    """Enlarge images and PDFs' pages, sharpen their text, and print it."""
    return _work(args)


def _work(args: argparse.Namespace) -> int:
    from bcsr.inference import Model
    from bcsr.inference.options import Options
    from bcsr.runs.jobs import Job
    from bcsr.runs.team import join_team

    given = {name: getattr(args, name) for name in Options.__annotations__}
    options: Any = {name: value for name, value in given.items() if value is not None}
    with join_team() as team:
        loading = {"dictionary": args.dictionary, "float32": args.float32}
        model = Model(args.model, team.device(args.device), **loading)
        files = [*args.model, *args.plugin]
        job = Job(model, args.crops, args.scale, options, bool(args.draw), loading, files)
        with closing(job.decoder):
            if not team.leads:
                team.serve(job.do)
                return 0
            try:
                return _lead(args, job, team)
            except KeyboardInterrupt:
                print("bcsr: interrupted; the same command continues the run", file=sys.stderr)
                raise


def _lead(args: argparse.Namespace, job: "Job", team: "Team") -> int:
    """Find the inputs, have the team read them, and print and write the results in order."""
    from bcsr.runs import writers
    from bcsr.runs.failures import attempt
    from bcsr.runs.inputs import find_inputs
    from bcsr.runs.journal import open_journal
    from bcsr.runs.outputs import OutputFolder, png_owner, token
    from bcsr.runs.run import Run

    paths = [path for path in (args.output, args.draw, args.labelme) if path]
    real_paths = list(map(os.path.realpath, paths))

    def is_result(file: Path) -> bool:
        inside = paths and any(map(file.resolve().is_relative_to, real_paths))
        return bool(inside) and (png_owner(file) is not None or journal.owner(file) is not None)

    with ExitStack() as stack:
        name = token(job.settings, [root.absolute() for root in args.inputs])
        journal = stack.enter_context(open_journal(args.journal or args.output, name))
        inputs, problems = find_inputs(args.inputs, is_result)
        folders = {path: OutputFolder(path, (input.path for input in inputs)) for path in paths}

        contexts = []
        if args.format:
            contexts += [writers.documents(args.format, folders[args.output], journal, args.region)]
        if args.report:
            contexts += [writers.report(args.inputs, folders[args.output], journal, args.region)]
        if args.labelme:
            contexts += [writers.labels(folders[args.labelme])]
        writes = list(map(stack.enter_context, contexts))

        wanted: Any = {"restored": args.scale and args.output, "drawn": args.draw}
        run = Run(job, journal, {kind: folders[p] for kind, p in wanted.items() if p}, team)
        console = stack.enter_context(closing(Console(len(inputs))))
        filters = args.min_confidence or args.pattern or args.lexicon
        for problem in problems:
            console.failure(problem)
        for outcome in stack.enter_context(closing(run.outcomes(inputs))):
            task, result, restored = outcome
            console.expect(task.source.pages - 1 if task and task.page == 1 else 0)
            if isinstance(result, ImageError):
                console.failure(result)
            else:
                console.result(_json(result, restored) if args.json else _line(result))
                if args.scale and not (result.text or filters):
                    page = f", page {result.page}" * (task is not None and task.source.pages > 1)
                    console.note(f"{result.path}{page}: found no text to restore")
            for write in writes:
                if error := attempt(task, write, outcome):
                    console.failure(error)
            console.advance()
    return int(console.failures > 0)


def _line(result: "Result") -> str:
    return f"{escape(result.path)}\t{escape(' '.join(result.text.splitlines()))}"


def _json(result: "Result", restored: Path | None) -> str:
    """In ASCII, which is the same in any console's encoding."""
    return json.dumps(result.to_dict() | ({"restored": str(restored)} if restored else {}))
