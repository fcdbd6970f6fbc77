#!/usr/bin/env python
"""Write a copy of a spotter or restorer that holds another reader."""

import argparse
from typing import Any

from bcsr.modeling import BCSR, load_model, save_model
from bcsr.modeling.weights import read_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "model", "reader", "output":
        parser.add_argument(name)
    args = parser.parse_args()
    cfg, theirs = read_model(args.model)[0], read_model(args.reader)[0].MODEL
    model: Any = load_model(args.model)
    reader: Any = load_model(args.reader)

    if isinstance(model, BCSR) and model.prior_generator:
        model.prior_generator.replace_reader(reader)
        cfg.MODEL.PROPOSAL_HEAD = theirs.PROPOSAL_HEAD
    else:
        model.recognition_head = reader.recognition_head
        for key in "CALIBRATION", "MIN_SCORE":
            theirs.RECOGNITION_HEAD[key] = cfg.MODEL.RECOGNITION_HEAD[key]
    for key in "ALPHABET", "POOLER", "RECOGNITION_HEAD":
        cfg.MODEL[key] = theirs[key]
    save_model(args.output, model, cfg)


if __name__ == "__main__":
    main()
