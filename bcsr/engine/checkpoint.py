"""Checkpoints that survive a kill and run no code when opened."""

import pickle
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from torch import nn

from bcsr.errors import WeightsError
from bcsr.files import atomic_write
from bcsr.modeling.weights import load_state, load_weights, require_alphabet
from bcsr.networks.model_file import FORMAT_VERSION


class Checkpointer(DetectionCheckpointer):
    """Loads model files and `.pth` checkpoints strictly, and saves checkpoints atomically.

    Args:
        cfg: the model's config. Weights for another alphabet are refused.
    """

    def __init__(self, model: nn.Module, cfg: CfgNode, **checkpointables: Any) -> None:
        super().__init__(model, cfg.OUTPUT_DIR, **checkpointables)
        self._alphabet = cfg.MODEL.ALPHABET

    def save(self, name: str, **extra: Any) -> None:
        if not self.save_to_disk:
            return
        state = {key: item.state_dict() for key, item in self.checkpointables.items()}
        state |= {"model": self.model.state_dict(), "alphabet": self._alphabet, **extra}
        # Serialised first, since torch turns a full disk into an obscure error of its own.
        torch.save({"format_version": FORMAT_VERSION, **state}, data := BytesIO())
        with atomic_write(Path(self.save_dir, f"{name}.pth")) as file:
            file.write(data.getbuffer())
        self.tag_last_checkpoint(f"{name}.pth")

    def tag_last_checkpoint(self, last_filename_basename: str) -> None:
        with atomic_write(Path(self.save_dir, "last_checkpoint")) as file:
            file.write(last_filename_basename.encode())

    def load(self, path: str, checkpointables: list[str] | None = None) -> dict[str, Any]:
        if not path:
            return {}
        if Path(path).suffix != ".pth":
            load_weights(self.model, path, self._alphabet)
            return {}
        state = _read(path)
        require_alphabet(state.get("alphabet", self._alphabet), self._alphabet, path)
        load_state(self.model, state.pop("model"), path)
        for key in self.checkpointables if checkpointables is None else checkpointables:
            self.checkpointables[key].load_state_dict(state.pop(key))
        return state


def _read(path: str) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
        raise WeightsError(f"Cannot read {path} as a checkpoint of plain tensors") from error
    if not isinstance(state, dict) or "model" not in state:
        raise WeightsError(f"{path} is not a detectron2 checkpoint: it has no 'model'")
    if state.get("format_version", 1) > FORMAT_VERSION:
        raise WeightsError(f"{path} was written by a newer bcsr: upgrade")
    return state
