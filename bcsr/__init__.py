"""Find, read and restore small, blurred and curved text.

Reading and restoring need neither torch nor detectron2. Training does.
"""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detectron2.config import CfgNode

    from bcsr.inference import Model

# ONNX Runtime reads this as it is imported, and otherwise reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.2.0"
__all__ = ["add_bcsr_config", "load"]

_PACKAGES = (
    "config",
    "data",
    "engine",
    "errors",
    "evaluation",
    "export",
    "inference",
    "layers",
    "modeling",
    "structures",
)


def load(
    *paths: str | Path,
    device: str | None = None,
    dictionary: bool = True,
    threads: int | None = None,
    float32: bool = False,
) -> Model:
    """The shipped models, or those in the given files. See `bcsr.inference.Model`."""
    from bcsr.inference import Model

    return Model(paths, device, dictionary=dictionary, threads=threads, float32=float32)


def add_bcsr_config(cfg: CfgNode) -> None:
    """Add bcsr's keys to a detectron2 config, and register its models and datasets."""
    from bcsr import config, modeling  # noqa: F401
    from bcsr.data.catalog import register_builtin_datasets

    register_builtin_datasets()
    config.add_keys(cfg)


def __getattr__(name: str) -> ModuleType:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
