#!/usr/bin/env python
"""Train or evaluate the model of a config file. See docs/training.md."""

from argparse import Namespace

from detectron2.engine import default_argument_parser

from bcsr.config import default_config
from bcsr.engine import launch, train_or_evaluate


def main(args: Namespace) -> None:
    train_or_evaluate(default_config(), args)


if __name__ == "__main__":
    launch(main, default_argument_parser().parse_args())
