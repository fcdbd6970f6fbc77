"""`bcsr synth`."""

import argparse
from pathlib import Path
from typing import Any

from bcsr.errors import InputError

from .options import add_command, add_vocabulary, positive


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "synth", synth)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=True,
        help="a new folder for the images and labels.json",
    )
    parser.add_argument("-n", "--count", type=positive(int), default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--layout", choices=("straight", "slanted", "curved", "vertical"), help="default: a mix"
    )
    parser.add_argument(
        "--sharp", action="store_true", help="leave out blur, noise and compression"
    )
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--scenes", action="store_true", help="make photos of many words, not crops")
    kinds.add_argument(
        "--pages",
        action="store_true",
        help="make pieces of documents, screens and streets with plates and signs, not crops",
    )
    parser.add_argument(
        "--backgrounds", metavar="PATH", nargs="+", default=[], help="photos without text"
    )
    add_vocabulary(parser)


def synth(args: argparse.Namespace) -> int:
    """Make labelled images of synthetic words."""
    from tqdm import tqdm

    from bcsr.data.synth import LAYOUTS, Synthesiser, read_words, synthetic_records
    from bcsr.data.synth.datasets import synthetic_pages
    from bcsr.data.synth.pages import FONT_KINDS, PageSynthesiser
    from bcsr.data.writers import write_images
    from bcsr.structures import Alphabet

    words = read_words(args.words) if args.words else []
    alphabet = Alphabet().extended(args.characters + "".join(words))
    if args.pages:
        if args.words or args.layout:
            raise InputError("--pages chooses its own texts and layouts: omit --words and --layout")
        fonts = dict.fromkeys(FONT_KINDS, args.fonts)
        pages = PageSynthesiser(alphabet=alphabet, fonts=fonts, backgrounds=args.backgrounds)
        records = synthetic_pages(pages, args.count, args.seed, args.sharp)
    else:
        synthesiser = Synthesiser(
            alphabet=alphabet,
            fonts=args.fonts,
            backgrounds=args.backgrounds,
            words=words,
            layouts={args.layout: 1} if args.layout else LAYOUTS,
        )
        records = synthetic_records(synthesiser, args.count, args.seed, args.sharp, args.scenes)
    print(write_images(tqdm(records, total=args.count, unit="image", delay=1), args.output))
    return 0
