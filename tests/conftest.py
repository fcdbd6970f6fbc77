import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from detectron2.modeling import build_model

import bcsr
from bcsr.config import default_config, merge_config
from bcsr.data.synth import Synthesiser
from bcsr.modeling import save_model

ROOT = Path(__file__).parents[1]
FONT_KINDS = "", "PRINT_", "MONO_", "DISPLAY_", "PLATE_", "ICON_"

# Overrides that make any config small enough to train in a test.
NARROW = {
    "MODEL.DEVICE": "cpu",
    "MODEL.BACKBONE.WEIGHTS": "",
    "MODEL.PRIOR.WEIGHTS": "",
    "MODEL.WEIGHTS": "",
    "MODEL.RESNETS.STEM_OUT_CHANNELS": 8,
    "MODEL.RESNETS.RES2_OUT_CHANNELS": 16,
    "MODEL.RESNETS.WIDTH_PER_GROUP": 4,
    "MODEL.FPN.OUT_CHANNELS": 32,
    "MODEL.HRNET.WIDTH": 4,
    "MODEL.HRNET.UNITS": [1, 1, 1],
    "MODEL.HRNET.BLOCKS": 1,
    "MODEL.RECTIFIER.CHANNELS": 2,
    "MODEL.RECOGNIZER.FUSED_CHANNELS": 8,
    "MODEL.RECOGNITION_HEAD.CHANNELS": [8, 16, 32, 32],
    "MODEL.RECOGNITION_HEAD.CONV_CHANNELS": [8, 16, 32, 32],
    "MODEL.RECOGNITION_HEAD.HIDDEN": 32,
    "MODEL.RECOGNITION_HEAD.DEPTHS": [0, 0, 2],
    "MODEL.RECOGNITION_HEAD.FROZEN_FROM": "",
    "MODEL.PRIOR.CHANNELS": [8, 8, 8, 8],
    "MODEL.SR.CHANNELS": [8, 8],
    "MODEL.SR.WIDTH": 8,
    "DATALOADER.NUM_WORKERS": 0,
    "MODEL.SR.BLOCKS": 1,
    **{f"INPUT.SYNTH.{kind}FONTS": [] for kind in FONT_KINDS},
    "INPUT.SYNTH.BACKGROUNDS": [],
    "DATASETS.TRAIN": ("synthetic",),
    "DATASETS.TRAIN_SHARES": [],
    "DATASETS.TEST": (),
    "DATALOADER.SORTED_BATCHES": 2,
    "SOLVER.IMS_PER_BATCH": 4,
    "SOLVER.MAX_ITER": 2,
    "SOLVER.PRECISION": "float32",
}


@pytest.fixture(autouse=True)
def _seeded():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture
def overrides(tmp_path):
    """KEY VALUE pairs for a narrow model, with more from a dict."""

    def pairs(more=None, narrow=True):
        options = {k: v for k, v in NARROW.items() if narrow or not k.startswith("MODEL.")}
        options |= {"MODEL.DEVICE": "cpu", "OUTPUT_DIR": tmp_path / "run", **(more or {})}
        return [str(item) for pair in options.items() for item in pair]

    return pairs


@pytest.fixture
def config(overrides):
    def load(name, more=None, narrow=True):
        return merge_config(default_config(), ROOT / "configs" / name, overrides(more, narrow))

    return load


@pytest.fixture
def no_graphs(monkeypatch):
    """Model files are saved without graphs, which take seconds to export for each architecture."""
    monkeypatch.setattr("bcsr.modeling.saving._add_graphs", lambda *_: None)


@pytest.fixture
def saved(config, tmp_path):
    """The file of a narrow, untrained model."""

    def save(name, more=None):
        cfg, path = config(name, more), tmp_path / f"{Path(name).stem}.safetensors"
        save_model(path, build_model(cfg), cfg)
        return str(path)

    return save


@pytest.fixture(scope="session")
def without_torch():
    """Runs the command in a process that can import neither torch nor detectron2."""
    code = "import sys; sys.modules.update(torch=None, detectron2=None, onnx=None); "
    code += "from bcsr.cli import program; program()"

    def run(*arguments):
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture(scope="session")
def datasets():
    if "DETECTRON2_DATASETS" not in os.environ:
        pytest.skip("DETECTRON2_DATASETS is not set")
    return Path(os.environ["DETECTRON2_DATASETS"])


@pytest.fixture(scope="session")
def model():
    return bcsr.load(device="cpu")


@pytest.fixture(scope="session")
def crops():
    """Sharp, level, synthetic words."""
    words = ["Harbour", "EXIT", "coffee", "Station", "42195", "Market"]
    return [
        Synthesiser(words=[w], layouts={"straight": 1})(random.Random(i))
        for i, w in enumerate(words)
    ]


@pytest.fixture(scope="session")
def sign():
    """Draws black words on white with Pillow: a reference that owes nothing to the synthesiser."""
    from PIL import Image, ImageDraw, ImageFont

    def draw(words, size=None, height=32):
        font = ImageFont.load_default(height)
        if isinstance(words, str):
            size, words = (round(font.getlength(words)) + 12, height + 10), {words: (6, 2)}
        image = Image.new("RGB", size, "white")
        for text, position in words.items():
            ImageDraw.Draw(image).text(position, text, "black", font)
        return image

    return draw
