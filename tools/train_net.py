#!/usr/bin/env python
"""Train or evaluate the model of a config file."""

from argparse import Namespace

from detectron2.engine import default_argument_parser, default_setup
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger

from bcsr.config import default_config, merge_config
from bcsr.engine import Checkpointer, Trainer, launch


def main(args: Namespace) -> None:
    cfg = merge_config(default_config(), args.config_file, args.opts)
    cfg.freeze()
    default_setup(cfg, args)
    setup_logger(cfg.OUTPUT_DIR, comm.get_rank(), name="bcsr")
    if args.eval_only:
        model = Trainer.build_model(cfg)
        Checkpointer(model, cfg).load(cfg.MODEL.WEIGHTS)
        Trainer.test(cfg, model)
        return
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    trainer.train()


if __name__ == "__main__":
    launch(main, default_argument_parser().parse_args())
