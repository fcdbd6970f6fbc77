"""Starting one process or several."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from detectron2 import engine
from detectron2.utils import comm


def launch(main: Callable[[Namespace], Any], args: Namespace) -> None:
    """Call `main(args)` under torchrun, on CPUs or GPUs, or else under detectron2's `launch`."""
    if not dist.is_torchelastic_launched():
        engine.launch(
            main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, (args,)
        )
        return
    cuda = torch.cuda.is_available()
    if cuda:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if cuda else "gloo")
    # detectron2 0.6 has no public way to set the group of this machine's processes.
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups(int(os.environ["LOCAL_WORLD_SIZE"]))
    try:
        main(args)
    finally:
        dist.destroy_process_group()
