"""The config keys that bcsr adds to detectron2's."""

from collections.abc import Sequence
from pathlib import Path

import torch
import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.utils.file_io import PathManager

import bcsr
from bcsr.errors import InputError

from .data import add_data_keys
from .migration import RETIRED_KEYS, carry_over, full_keys
from .model import add_model_keys

_CONFIG_ERRORS = AssertionError, AttributeError, KeyError, OSError, ValueError, yaml.YAMLError

PathManager.set_logging(False)  # iopath's telemetry does nothing but print a traceback.


def add_keys(cfg: CfgNode) -> None:
    """Add bcsr's keys to `cfg`. No existing key changes."""
    # Chooses the mapper and the evaluators: "read" or "restore" crops, or "spot" words in photos.
    cfg.TASK = "read"
    add_model_keys(cfg.MODEL)
    add_data_keys(cfg)
    for key in RETIRED_KEYS:
        cfg.register_deprecated_key(key)
    _add_solver_keys(cfg.SOLVER)

    cfg.TEST.BATCH_SIZE = 64
    # "rapidocr" or "tesseract" also scores restored images by what that reader makes of them.
    cfg.TEST.OUTSIDE_READER = ""
    # "irregular" or "low-quality" tests on those crops alone, as this reader judges them.
    cfg.TEST.SUBSET = ""
    cfg.TEST.SUBSET_READER = "bcsr://reader"
    # How photos are scored: "folded", "end-to-end" or "word-spotting"; and a file of words.
    cfg.TEST.SPOTTING_RULE = "folded"
    cfg.TEST.LEXICON = ""
    # "task/metric" whose mean over DATASETS.TEST picks model_best; empty for no such choice.
    cfg.TEST.BEST_METRIC = ""
    # Whether a TextRecognizer runs its SR branch in tests too, to be scored by PSNR.
    cfg.TEST.SR_BRANCH = False


def _add_solver_keys(solver: CfgNode) -> None:
    solver.OPTIMIZER = "Muon"
    # [text, factor] pairs: parameters with that text in their name learn that much faster.
    solver.LR_FACTORS = []
    # Training ends after this many minutes, summed over resumed runs, if MAX_ITER has not come
    # first. 0 is no limit.
    solver.MAX_MINUTES = 0.0
    # Over this last share of the iterations or minutes, the rate falls linearly to zero.
    solver.ANNEAL_SHARE = 0.4
    # The norm to which the whole model's gradient is clipped; 0 for none.
    solver.MAX_GRADIENT_NORM = 0.0
    # If not 0, a process takes its batch in pieces of this many images, to save memory.
    solver.IMS_PER_PASS = 0
    # For this last share of a run, batch norm uses its running statistics, as it does in tests.
    solver.FREEZE_NORM_SHARE = 0.0
    # "float32", "bfloat16", or "auto" for bfloat16 where the hardware computes in it.
    solver.PRECISION = "auto"


def usable_device(name: str | None = None) -> torch.device:
    """The named device, or by default a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        if name:
            torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} cannot be used: {str(error)[:200]}") from error
    return device


def default_config() -> CfgNode:
    """detectron2's defaults and bcsr's, on a GPU if there is one."""
    cfg = get_cfg()
    bcsr.add_bcsr_config(cfg)
    cfg.MODEL.DEVICE = str(usable_device())
    return cfg


def merge_config(cfg: CfgNode, path: str | Path, overrides: Sequence[str] = ()) -> CfgNode:
    """Merge a yaml file and KEY VALUE pairs into `cfg`, without running any Python tags.

    `bcsr://configs/fast/reader.yaml` and the like name the configs that come with the package.
    """
    try:
        cfg.merge_from_file(file := _resolve(path), allow_unsafe=False)
        cfg.merge_from_list(list(overrides))
        in_file = full_keys(CfgNode.load_yaml_with_base(file))
        for given in {*in_file, *overrides[::2]}, overrides[::2]:
            carry_over(cfg.MODEL, given)
    except _CONFIG_ERRORS as error:
        raise InputError(f"Cannot use the config {path}: {error}") from error
    return cfg


def named_device(path: str | Path, overrides: Sequence[str] = ()) -> str | None:
    """The MODEL.DEVICE that a yaml file and KEY VALUE pairs set, whatever other keys they hold."""
    try:
        in_file = CfgNode.load_yaml_with_base(_resolve(path)).get("MODEL", {}).get("DEVICE")
    except _CONFIG_ERRORS as error:
        raise InputError(f"Cannot use the config {path}: {error}") from error
    return dict(zip(overrides[::2], overrides[1::2], strict=False)).get("MODEL.DEVICE", in_file)


def _resolve(path: str | Path) -> str:
    return str(path).replace("bcsr://configs", str(Path(bcsr.__file__).with_name("configs")), 1)
