#!/usr/bin/env python
"""Give RapidOCR's accuracy on sets of word crops, by the rule that scores bcsr's."""

import argparse

from tabulate import tabulate

from bcsr.data import load_dataset
from bcsr.data.records import load_image
from bcsr.evaluation.rapidocr import RapidOCR
from bcsr.text.equality import fold

_WORDS = [f"{name}_test" for name in ("iiit5k", "svt", "ic03", "ic13", "ic15", "svtp", "cute80")]
_BLURRED = [f"textzoom_test_{level}" for level in ("easy", "medium", "hard")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=_WORDS + _BLURRED)
    peer, rows = RapidOCR(), []
    for name in parser.parse_args().datasets:
        right = [
            fold(peer.read(load_image(record))) == fold(record["annotations"][0]["text"])
            for record in load_dataset(name)
        ]
        rows.append([name, len(right), 100 * sum(right) / len(right)])
    print(tabulate(rows, ["Set", "Words", "Accuracy"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
