#!/usr/bin/env python
"""Write a reader, a spotter and a restorer as bcsr/weights holds them, with the reader stored once."""

import argparse
from pathlib import Path

from bcsr.inference.library import KINDS
from bcsr.modeling import load_model, save_model
from bcsr.modeling.weights import read_model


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
            save_model(output, load_model(path), read_model(path)[0], borrow=kind != "reader")
            print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
