"""Model files: safetensors that carry their config, alphabet, graphs and format version."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from bcsr.errors import WeightsError
from bcsr.files import atomic_write

from .checks import config_faults, settings_faults

if TYPE_CHECKING:
    import onnx

FORMAT_VERSION = 2
SHIPPED = "bcsr://"
_GRAPHS, _INT8_GRAPHS = "graphs/", "int8/"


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
        networks: for each that has a graph, its "settings", a digest of its "architecture", and as
            "weights" the name in `tensors` of each of the graph's. It is empty for a model that
            only torch can run.
        graphs: ONNX graphs without their weights.
        borrows: a shipped reader that is part of this model, and is left out of the file.
        int8_graphs: faster forms of some of the graphs, which hold their own rounded weights.
    """

    alphabet: str
    config: dict[str, Any]
    tensors: dict[str, np.ndarray]
    networks: dict[str, Any] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    borrows: str = ""
    version: int = FORMAT_VERSION
    path: str = ""
    int8_graphs: dict[str, bytes] = field(default_factory=dict)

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
                rounded = (name for name in networks if _INT8_GRAPHS + name in tensors)
                int8 = {name: tensors.pop(_INT8_GRAPHS + name).tobytes() for name in rounded}
                config, borrows = json.loads(metadata["config"])["MODEL"], metadata.get("borrows")
                parts = config, tensors, networks, graphs, borrows or "", version, str(path), int8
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
        graphs = {
            prefix + name: np.frombuffer(own[name], np.uint8)
            for prefix, own in ((_GRAPHS, self.graphs), (_INT8_GRAPHS, self.int8_graphs))
            for name in own.keys() & self.graphs.keys()
        }
        with atomic_write(path) as file:
            file.write(safetensors.numpy.save(self.tensors | graphs, metadata))

    def graph(self, name: str) -> tuple[bytes, dict[str, np.ndarray]]:
        """A network's graph, and the float32 weights that it names."""
        weights = self.networks[name]["weights"].items()
        return self.graphs[name], {
            own: self.tensors[stored].astype(np.float32) for own, stored in weights
        }

    def with_weights(self, name: str) -> "onnx.ModelProto":
        """A network's float32 graph, holding its weights. A plain install lacks `onnx`."""
        import onnx

        graph, weights = self.graph(name)
        model = onnx.load_from_string(graph)
        for tensor in model.graph.initializer:
            if tensor.name in weights:
                tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name], tensor.name))
        return model

    def _faults(self) -> Iterator[str]:
        if self.version < 1:
            yield f"there is no format version {self.version}"
        if self.borrows not in ("", SHIPPED + "reader"):
            yield f"it borrows {self.borrows!r}, which is not the shipped reader"
        if not self.alphabet or len(set(self.alphabet)) < len(self.alphabet):
            yield "its alphabet does not list one or more characters once each"
        yield from config_faults(self.config)
        for name, network in self.networks.items():
            yield from settings_faults(name, network["settings"])
            for missing in set(network["weights"].values()) - self.tensors.keys():
                yield f"it lacks the tensor {missing}"
        yield from self._mismatches()
        for name, tensor in self.tensors.items():
            if tensor.dtype.kind == "f" and not np.isfinite(tensor).all():
                yield f"{name} holds NaN or infinite values"
            if name.endswith("running_var") and (tensor < 0).any():
                yield f"{name} holds negative variances"

    def _mismatches(self) -> Iterator[str]:
        """The settings that a graph's shapes depend on must be those that it was made with."""
        made_with = {
            ("recognise", "characters"): self.alphabet,
            ("recognise", "height"): self.config.get("POOLER", {}).get("HEIGHT"),
            ("mark", "maps"): self.config.get("PROPOSAL_HEAD", {}).get("MAPS"),
            ("restore", "characters"): self.config.get("PRIOR", {}).get("NAME")
            and self.config["PRIOR"]["CHARACTERS"],
        }
        for (name, setting), value in made_with.items():
            if name in self.networks and self.networks[name]["settings"][setting] != value:
                yield f"{name}.{setting} does not match its config and alphabet"
