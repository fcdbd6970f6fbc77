#!/usr/bin/env python
"""Plot a run's validation figures against the samples that it had seen."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from bcsr.config import default_config, merge_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", type=Path, nargs="+", help="an OUTPUT_DIR, then those of runs that continued it"
    )
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()

    curves: dict[str, dict[int, float]] = defaultdict(dict)
    before = 0
    for run in args.runs:
        cfg = merge_config(default_config(), run / "config.yaml")
        metric, samples = cfg.TEST.BEST_METRIC, before
        for row in map(json.loads, (run / "metrics.json").read_text().splitlines()):
            samples = before + (row["iteration"] + 1) * cfg.SOLVER.IMS_PER_BATCH
            for name in row:
                if name.endswith(metric):
                    curves[name.partition("/")[0]][samples] = row[name]
        before = samples

    axes = Figure((6.4, 3.6), layout="constrained").subplots()
    for name, curve in sorted(curves.items()):
        axes.plot(*zip(*sorted(curve.items()), strict=True), ".-", label=name)
    axes.set(xlabel="Samples seen", ylabel=metric)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(args.picture)  # type: ignore[union-attr]


if __name__ == "__main__":
    main()
