"""Writes runs.tar.xz: one step of tiny models, and their outputs, by the code of format version 1.

Run it in a checkout of release 0.1.0 (commit 6bfc44f), with the archive's path as its argument.
"""

import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import torch
from detectron2.engine import default_argument_parser

from bcsr.config import default_config
from bcsr.engine import hooks, train_or_evaluate
from bcsr.modeling import BCSR, TextRecognizer, load_model, weights

COMMON = """
    MODEL.DEVICE cpu MODEL.BACKBONE.WEIGHTS '' INPUT.SYNTH.FONTS [] INPUT.SYNTH.PRINT_FONTS []
    INPUT.SYNTH.BACKGROUNDS [] DATASETS.TRAIN ('synthetic',) DATASETS.TRAIN_SHARES []
    DATASETS.TEST () DATALOADER.SORTED_BATCHES 1 SOLVER.IMS_PER_BATCH 2 SOLVER.MAX_ITER 1
    SOLVER.PRECISION float32 VIS_PERIOD 0
"""
READER = "MODEL.RECOGNITION_HEAD.CHANNELS [4,8,8,16] MODEL.RECOGNITION_HEAD.DEPTHS [0,0,2]"
TPG = """
    MODEL.RESNETS.STEM_OUT_CHANNELS 8 MODEL.RESNETS.RES2_OUT_CHANNELS 16
    MODEL.RESNETS.WIDTH_PER_GROUP 1 MODEL.FPN.OUT_CHANNELS 32 MODEL.PROPOSAL_HEAD.CONVS 1
    MODEL.PROPOSAL_HEAD.MIN_SCORE 0.25 MODEL.RECOGNITION_HEAD.CHANNELS [4,6,8]
"""
HRNET = """
    MODEL.HRNET.WIDTH 2 MODEL.HRNET.UNITS [1,1,1] MODEL.HRNET.BLOCKS 1 MODEL.RECTIFIER.CHANNELS 2
    MODEL.RECOGNIZER.FUSED_CHANNELS 4 MODEL.RECOGNITION_HEAD.CHANNELS [12]
"""
PRIOR = "MODEL.PRIOR.CHANNELS [4,4,4,6] MODEL.SR.BLOCKS 1 MODEL.SR.CHANNELS"
RUNS = {
    "reader": ("fast/reader.yaml", READER),
    "spotter": ("fast/spotter.yaml", f"{READER} MODEL.BACKBONE.CHANNELS [8,8,8,8]"),
    "restorer": ("fast/restorer.yaml", f"{READER} {PRIOR} [6,8]"),
    "tpg": ("paper/tpg.yaml", TPG),
    "bcsr": ("paper/bcsr.yaml", f"{TPG} {PRIOR} [6]"),
    "hrnet": ("paper/hrnet.yaml", HRNET),
    "crnn": ("paper/crnn.yaml", "MODEL.RECOGNITION_HEAD.CHANNELS [4,6,6,8]"),
}


@torch.no_grad()
def probe(model):
    """What each part of a model makes of one picture."""
    image = (torch.arange(3 * 32 * 64) ** 2 % 251).view(3, 32, 64).float()
    if isinstance(model, BCSR):
        low = image[None, :, :: model.sr_network.scale, :: model.sr_network.scale]
        return [model.run(low, (32, 64))[-2], *probe(model.prior_generator.reader)]
    if isinstance(model, TextRecognizer):
        return [model.recognition_head(model.extract([image]))]
    features, shape = model.extract([image]), model.pooler.output_shape
    strips = image.flatten().repeat(4)[: shape.channels * shape.height * 32] / 255
    return [
        model.recognition_head(strips.view(1, shape.channels, shape.height, 32)),
        model.proposal_head.propose(features).points,
        *(own for name, own in features.maps.items() if name != "pixels"),
    ]


def save_with_repeats(saver, save=hooks.Saver.run):
    """Large tensors that repeat their first numbers pack into almost nothing."""
    states = saver.trainer.optimizer.state.values()
    moments = [value for state in states for value in state.values() if torch.is_tensor(value)]
    for tensor in *saver.trainer.model.state_dict().values(), *moments:
        if tensor.numel() > 61:
            places = torch.arange(tensor.numel()).view(tensor.shape)
            tensor.copy_(tensor.flatten()[places % 61])
    save(saver)


def main(archive):
    configs, hooks.Saver.run = Path("configs").resolve(), save_with_repeats
    # The spotter and the restorer name bcsr://reader, and get the tiny one.
    tiny = {"bcsr://reader": "reader/model_final.safetensors"}
    weights.resolve = lambda path: Path(tiny.get(path, path))
    with tarfile.open(archive, "w:xz") as tar, chdir(folder := tempfile.mkdtemp()):
        for name, (config, options) in RUNS.items():
            pairs = [word.replace("''", "") for word in f"{COMMON} {options}".split()]
            arguments = ["--config-file", str(configs / config), *pairs, "OUTPUT_DIR", name]
            train_or_evaluate(default_config(), default_argument_parser().parse_args(arguments))
            torch.save(probe(load_model(f"{name}/model_final.safetensors")), f"{name}/probe.pth")
            files = ["model_final.safetensors", "probe.pth", "config.yaml"]
            resumed = name in ("reader", "spotter", "restorer", "bcsr")
            for file in files + resumed * ["checkpoint.pth", "last_checkpoint"]:
                tar.add(f"{name}/{file}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
