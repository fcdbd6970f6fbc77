"""Starting one process or several."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from detectron2 import engine
from detectron2.utils import comm

from bcsr.config import named_device
from bcsr.errors import InputError


def launch(main: Callable[[Namespace], Any], args: Namespace) -> None:
    """Call `main(args)` under torchrun, on CPUs or GPUs, or else under detectron2's `launch`."""
    try:
        device = named_device(args.config_file, args.opts or ()) or "cuda"
    except InputError as error:
        raise SystemExit(f"bcsr: {error}") from error
    cuda = torch.cuda.is_available() and str(device).startswith("cuda")
    if not dist.is_torchelastic_launched():
        if args.num_gpus * args.num_machines > 1 and not cuda:
            raise SystemExit("bcsr: --num-gpus needs GPUs. On CPUs, use torchrun --nproc-per-node")
        engine.launch(
            main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, (args,)
        )
        return
    if cuda:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if cuda else "gloo")
    # detectron2 0.6 has no public way to set the group of this machine's processes.
    comm._LOCAL_PROCESS_GROUP, _ = dist.new_subgroups(int(os.environ["LOCAL_WORLD_SIZE"]))
    try:
        main(args)
    finally:
        dist.destroy_process_group()
