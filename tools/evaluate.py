#!/usr/bin/env python
"""Measure bcsr as its users call it, and RapidOCR beside it, on the same images and rules."""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path

from tabulate import tabulate

from bcsr.cli.options import positive
from bcsr.errors import InputError
from bcsr.evaluation.bench import Bench
from bcsr.evaluation.systems import Bcsr, Peer
from bcsr.evaluation.tables import Tables


def arguments() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--model", metavar="PATH", action="append", default=[], help="replaces a shipped model")
    add("--only", metavar="NAME", nargs="+", default=[], help="figures, such as sroie or words")
    add("--split", choices=("test", "val"), default="test", help="tune on val only")
    add("--limit", metavar="N", type=positive(int), help="images of each set, evenly spread")
    add("--no-peer", action="store_true", help="leave RapidOCR out")
    add("--no-dictionary", action="store_true")
    add("--restored", action="store_true", help="measure what restoring adds, and not reading")
    add("--errors", metavar="FILE", type=Path, help="write each image's errors as a line of JSON")
    add("--jobs", metavar="N", type=positive(int), default=1, help="processes; default: 1")
    cache = Path("output/peer-cache")
    add("--cache", metavar="DIR", type=Path, default=cache, help=f"the peer's; default: {cache}")
    return parser


def evaluate(args: argparse.Namespace) -> None:
    several = args.jobs > 1
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) if several else nullcontext() as pool:
        tables = Tables(
            Bench(args.split, args.limit, pool),
            Bcsr(tuple(args.model), not args.no_dictionary, threads=1 if several else None),
            None if args.no_peer else Peer(args.cache),
            args.only,
        )
        for title, rows in tables.restoring() if args.restored else tables.reading():
            if rows:
                table = tabulate(rows, "keys", "pipe", floatfmt=".2f" if title == "PSNR" else ".1f")
                print(f"{title} ({args.split})\n\n{table}\n", flush=True)
        if args.errors:
            lines = (json.dumps(row, ensure_ascii=False) for row in tables.errors(args.restored))
            args.errors.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def main() -> None:
    parser = arguments()
    try:
        evaluate(parser.parse_args())
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
