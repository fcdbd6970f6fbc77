#!/usr/bin/env python
"""Print the parameters and multiply-adds of configs' models, for one input at test time."""

import argparse
from pathlib import Path
from typing import Any

import torch
from detectron2.modeling import build_model
from tabulate import tabulate
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from bcsr.config import default_config, merge_config
from bcsr.layers.blocks import bicubic
from bcsr.modeling import BCSR

SIZES = {"read": (32, 128), "restore": (16, 64), "spot": (720, 1280)}


def costs(path: Path) -> dict[str, Any]:
    untrained = ["MODEL.BACKBONE.WEIGHTS", "", "MODEL.PRIOR.WEIGHTS", ""]
    untrained += ["MODEL.RECOGNITION_HEAD.FROZEN_FROM", ""]
    cfg = merge_config(default_config(), path, ["MODEL.DEVICE", "cpu", *untrained])
    model: nn.Module = build_model(cfg).eval().requires_grad_(False)
    height, width = SIZES[cfg.TASK]
    image = torch.randint(256, (3, height, width))
    # Without oneDNN, recurrent layers run as the matrix products that the counter knows.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        if isinstance(model, BCSR):  # Its `forward` reads the crop again, to give the text.
            size = model.sr_network.cell * height, model.sr_network.cell * width
            model.run(bicubic(image[None], model.input_size(size)), size)
        else:
            model([{"image": image}])
    kept = [param for name, param in model.named_parameters() if not name.startswith("teacher.")]
    return {
        "Config": path.as_posix().removeprefix("configs/"),
        "Parameters (M)": sum(param.numel() for param in kept) / 1e6,
        "Input": f"{width}x{height}",
        "Multiply-adds (G)": counter.get_total_flops() / 2e9,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="+", type=Path)
    print(tabulate(map(costs, parser.parse_args().configs), "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
