"""Model files: safetensors that carry their config, alphabet, graphs and format version."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from bcsr.errors import WeightsError
from bcsr.files import atomic_write

FORMAT_VERSION = 2
SHIPPED = "bcsr://"
_GRAPHS = "graphs/"
# No model comes near these, and one that passed them would use up time or memory before it failed.
_LARGEST = 100_000
_LIMITS = {
    "DEPTHS": 64,
    "UNITS": 64,
    "BLOCKS": 64,
    "CONVS": 64,
    "BEAMS": 64,
    "SAMPLING_RATIO": 16,
    "HEIGHT": 256,
    "MAX_LENGTH": 1000,
    "POINTS": 1000,
    "INPUT_SIZE": 2048,
    "OUTPUT_SIZE": 2048,
    "MULTIPLE": 256,
}


def resolve(path: str | Path) -> Path:
    """A path, in which `bcsr://NAME` stands for a model that comes with the package."""
    if not is_shipped(path):
        return Path(path)
    return Path(__file__).parents[1] / "weights" / f"{str(path).removeprefix(SHIPPED)}.safetensors"


def is_shipped(path: str | Path) -> bool:
    return str(path).startswith(SHIPPED)


@dataclass
class ModelFile:
    """The content of a model file.

    Attributes:
        config: the MODEL keys that rebuild it in torch.
        tensors: its weights, by their names in torch. They are stored once, for both engines.
        networks: for each that has a graph, its "settings", and as "weights" the name in `tensors`
            of each of the graph's. It is empty for a model that only torch can run.
        graphs: ONNX graphs without their weights.
        borrows: a shipped reader that is part of this model, and is left out of the file.
    """

    alphabet: str
    config: dict[str, Any]
    tensors: dict[str, np.ndarray]
    networks: dict[str, Any] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    borrows: str = ""
    version: int = FORMAT_VERSION
    path: str = ""

    @classmethod
    def read(cls, path: str | Path) -> "ModelFile":
        """Open and check a file. It runs no code."""
        try:
            with safetensors.safe_open(resolve(path), "np") as opened:
                metadata = opened.metadata() or {}
                tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise WeightsError(f"Cannot read {path} as a safetensors file: {error}") from error
        try:
            if (version := int(metadata["format_version"])) <= FORMAT_VERSION:
                networks = json.loads(metadata.get("networks", "{}"))
                graphs = {name: tensors.pop(_GRAPHS + name).tobytes() for name in networks}
                config, borrows = json.loads(metadata["config"])["MODEL"], metadata.get("borrows")
                parts = config, tensors, networks, graphs, borrows or "", version, str(path)
                fault = next((file := cls(metadata["alphabet"], *parts))._faults(), None)
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise WeightsError(f"{path} is not a bcsr model: bad or missing {error}") from error
        if version > FORMAT_VERSION:
            raise WeightsError(
                f"{path} has format version {version} and this bcsr reads up to {FORMAT_VERSION}: "
                "upgrade"
            )
        if fault:
            raise WeightsError(f"{path} is damaged: {fault}")
        return file

    def write(self, path: str | Path) -> None:
        metadata = {
            "format_version": str(self.version),
            "alphabet": self.alphabet,
            "config": json.dumps({"MODEL": self.config}),
            "networks": json.dumps(self.networks),
            "borrows": self.borrows,
        }
        graphs = {_GRAPHS + name: np.frombuffer(g, np.uint8) for name, g in self.graphs.items()}
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(self.tensors | graphs, metadata))

    def graph(self, name: str) -> tuple[bytes, dict[str, np.ndarray]]:
        """A network's graph, and the float32 weights that it names."""
        weights = self.networks[name]["weights"].items()
        return self.graphs[name], {
            own: self.tensors[stored].astype(np.float32) for own, stored in weights
        }

    def _faults(self) -> Iterator[str]:
        if self.borrows not in ("", SHIPPED + "reader"):
            yield f"it borrows {self.borrows!r}, which is not the shipped reader"
        if not self.alphabet or len(set(self.alphabet)) < len(self.alphabet):
            yield "its alphabet does not list one or more characters once each"
        yield from _absurd("MODEL", dict(self.config))
        for name, network in self.networks.items():
            yield from _absurd(name, dict(network["settings"]))
            for missing in set(network["weights"].values()) - self.tensors.keys():
                yield f"it lacks the tensor {missing}"
        for name, tensor in self.tensors.items():
            if tensor.dtype.kind == "f" and not np.isfinite(tensor).all():
                yield f"{name} holds NaN or infinite values"


def _absurd(key: str, value: Any) -> Iterator[str]:
    """A complaint for each number under `key` that no model could have."""
    name = key.rpartition(".")[2].upper()
    if isinstance(value, Mapping):
        for inner, item in value.items():
            yield from _absurd(f"{key}.{inner}", item)
    elif isinstance(value, list):
        if len(value) > 1000:
            yield f"{key} has {len(value):,} items"
        for item in value:
            yield from _absurd(key, item)
    elif isinstance(value, int | float):
        least, most = (0, _LIMITS[name]) if name in _LIMITS else (-_LARGEST, _LARGEST)
        if not least <= value <= most or (
            name in ("HEIGHT", "MULTIPLE", "PIXEL_STD") and not value
        ):
            yield f"{key} cannot be {value}"
