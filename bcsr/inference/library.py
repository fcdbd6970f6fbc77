"""Opens model files in the engine that suits each, and decides which network does which job."""

import shutil
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bcsr.errors import NEEDS_TORCH, InputError, WeightsError
from bcsr.networks import Network, Networks
from bcsr.networks.model_file import SHIPPED, ModelFile, is_shipped
from bcsr.networks.onnx_engine import onnx_networks

Source = str | Path | Networks

KINDS = {"reader": ("recognise", "locate"), "spotter": ("mark",), "restorer": ("restore",)}
"""The networks that each kind of model is for. The last two may also hold a reader."""


class Library:
    """The given models, and the shipped ones for the rest, which are opened when first needed.

    Args:
        sources: model files, or the networks of models in memory. At most one of each kind.
        device: by default a GPU, if there is one and torch is installed.
        onnx_runtime: whether it runs the files that carry graphs, on a CPU.
        float32: whether it leaves their int8 graphs unused.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        device: str | None,
        onnx_runtime: bool,
        threads: int,
        float32: bool,
    ) -> None:
        self.device = _usable(device)
        self._in_onnx = onnx_runtime and self.device == "cpu"
        self._threads, self._float32 = threads, float32
        self._lock = threading.Lock()
        self._shipped: dict[str, Networks] = {}
        opened = [own if isinstance(own, dict) else self._open(own) for own in sources]
        given = {kind: opened[index] for kind, index in by_kind(opened, sources).items()}
        self._given, self._spotter = list(given.values()), given.get("spotter", {})
        # torch shares out each operation by itself.
        self.threads = threads if self._in_onnx else 1

    def __getitem__(self, name: str) -> Network:
        for networks in self._given:
            if name in networks:
                return networks[name]
        kind = next(kind for kind, names in KINDS.items() if name in names)
        with self._lock:
            if kind not in self._shipped:
                self._shipped[kind] = self._open(SHIPPED + kind)
        return self._shipped[kind][name]

    def whole(self, crops: bool) -> Network | None:
        """The model that reads crops, or pages, if that is one that does not divide."""
        if self._spotter and not crops:
            return self._spotter.get("forward")
        readers = (own for own in self._given if own.keys() & {"forward", "recognise"})
        forward = next(readers, {}).get("forward")
        if forward and not (crops or forward.settings["searches"]):
            raise WeightsError("The given model reads only crops: pass --crops, or crops=True")
        return forward

    def _open(self, path: str | Path) -> Networks:
        file = ModelFile.read(path)
        if self._in_onnx and file.networks:
            return onnx_networks(file, self._threads, self._float32, eager=not is_shipped(path))
        if not _has_torch():
            raise WeightsError(f"{_why_torch(file)} {NEEDS_TORCH}")
        from bcsr.modeling import load_model, networks_of

        return networks_of(load_model(path, self.device))


def by_kind(models: Sequence[Mapping[str, Any]], names: Sequence[object]) -> dict[str, int]:
    """The index of each kind among models' networks, in the order in which their readers count."""
    found = {}
    for index, networks in enumerate(models):
        searches = "forward" in networks and networks["forward"].settings["searches"]
        kind = "spotter" if searches or "mark" in networks else "reader"
        kind = "restorer" if "restore" in networks else kind
        if kind in found:
            raise WeightsError(f"{names[index]} is a second {kind}: give one model of each kind")
        found[kind] = index
    return {kind: found[kind] for kind in ("reader", "restorer", "spotter") if kind in found}


def _why_torch(file: ModelFile) -> str:
    if file.version == 1:
        return (
            f"{file.path} has format version 1. To use it without torch, convert it once: "
            f"`bcsr upgrade {file.path} -o NEW.safetensors`."
        )
    return f"{file.path} {'is to run in torch' if file.networks else 'has no graphs'}."


def _has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("detectron2"))


def _usable(device: str | None) -> str:
    """Importing torch takes seconds, so it is asked about a GPU only where there may be one."""
    if device == "cpu" or not (device or (shutil.which("nvidia-smi") and _has_torch())):
        return "cpu"
    if not _has_torch():
        raise InputError(f"The device {device!r} cannot be used. {NEEDS_TORCH}")
    from bcsr.config import usable_device

    return str(usable_device(device))
