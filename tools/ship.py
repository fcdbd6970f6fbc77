#!/usr/bin/env python
"""Write a reader, spotter and restorer as bcsr/weights holds them, with the reader stored once."""

import argparse
from pathlib import Path

from bcsr.inference.library import KINDS
from bcsr.modeling.saving import averaged, upgraded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    for kind in KINDS:
        parser.add_argument(f"--{kind}", metavar="PATH", nargs="+", help="several are averaged")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        if paths := getattr(args, kind):
            output = args.output / f"{kind}.safetensors"
            averaged([upgraded(path, borrow=kind != "reader") for path in paths]).write(output)
            print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
