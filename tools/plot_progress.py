#!/usr/bin/env python
"""Plot a run's validation figures against the samples that it had seen."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from bcsr.config import default_config, merge_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the run's OUTPUT_DIR")
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    cfg = merge_config(default_config(), args.run / "config.yaml")
    rows = list(map(json.loads, (args.run / "metrics.json").read_text().splitlines()))
    metric = cfg.TEST.BEST_METRIC

    axes = Figure((6.4, 3.6), layout="constrained").subplots()
    for name in sorted({name for row in rows for name in row if name.endswith(metric)}):
        found = [row for row in rows if name in row]
        samples = [(row["iteration"] + 1) * cfg.SOLVER.IMS_PER_BATCH for row in found]
        axes.plot(samples, [row[name] for row in found], ".-", label=name.partition("/")[0])
    axes.set(xlabel="Samples seen", ylabel=metric)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(args.picture)  # type: ignore[union-attr]


if __name__ == "__main__":
    main()
