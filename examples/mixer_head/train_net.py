"""bcsr's `tools/train_net.py`, with this project's head and config keys."""

from argparse import Namespace

from mixer_head import add_mixer_config

from bcsr.config import default_config
from bcsr.engine import argument_parser, launch, train_or_evaluate


def main(args: Namespace) -> None:
    cfg = default_config()
    add_mixer_config(cfg)
    train_or_evaluate(cfg, args)


if __name__ == "__main__":
    launch(main, argument_parser().parse_args())
