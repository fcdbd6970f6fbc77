#!/usr/bin/env python
"""Train or evaluate the model of a config file. See docs/training.md."""

from argparse import Namespace

from bcsr.config import default_config
from bcsr.engine import argument_parser, launch, train_or_evaluate


def main(args: Namespace) -> None:
    train_or_evaluate(default_config(), args)


if __name__ == "__main__":
    launch(main, argument_parser().parse_args())
