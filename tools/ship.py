#!/usr/bin/env python
"""Write a reader, spotter and restorer as bcsr/weights holds them, with the reader stored once."""

import argparse
from pathlib import Path

from bcsr.inference.library import KINDS
from bcsr.modeling.saving import upgraded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder")
    for kind in KINDS:
        parser.add_argument(f"--{kind}", metavar="PATH")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        if path := getattr(args, kind):
            output = args.output / f"{kind}.safetensors"
            upgraded(path, borrow=kind != "reader").write(output)
            print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
