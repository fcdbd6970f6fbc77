"""From torch models to model files."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.config import CfgNode, get_cfg
from torch import Tensor, nn

from bcsr.errors import WeightsError
from bcsr.networks.model_file import SHIPPED, ModelFile

from .graphs import Graph, architecture, to_graph
from .networks import parts_of
from .weights import STARTING_WEIGHTS, load_model, read_model, reader_within

logger = logging.getLogger(__name__)

_GRAPHS: dict[str, Graph] = {}  # By architecture, as a run saves one many times.


def save_model(path: str | Path, model: nn.Module, cfg: CfgNode) -> None:
    """Write the model in half precision, with the MODEL keys that rebuild it and with its graphs.

    Graphs are taken from the file that the model started from, or a shipped one, where they fit.
    """
    file = without_graphs(model, cfg, False)
    shipped = [SHIPPED + kind for kind in ("reader", "spotter", "restorer")]
    try:
        _add_graphs(file, model, [cfg.MODEL.WEIGHTS, path, *shipped])
    except WeightsError as error:
        file.networks, file.graphs = {}, {}
        logger.warning("%s will run only in torch, as it cannot be exported: %s", path, error)
    file.write(path)


def upgraded(path: str | Path, borrow: bool = False) -> ModelFile:
    """A model file of any version in today's format, with graphs by today's code.

    Args:
        borrow: leave out the reader within a spotter or a restorer, for the shipped one.
    """
    model = load_model(path)
    file = without_graphs(model, read_model(path)[0], borrow)
    try:
        _add_graphs(file, model)
    except WeightsError as error:
        raise WeightsError(
            f"{path} runs only in torch, as it cannot be exported: {error}"
        ) from error
    return file


def averaged(files: Sequence[ModelFile]) -> ModelFile:
    """The first file with the mean of all their weights.

    This helps only where they went on from one trained start, and so their units correspond
    (model soups; Wortsman et al., 2022).
    """
    first, *others = files
    layouts = [(f.alphabet, {name: t.shape for name, t in f.tensors.items()}) for f in files]
    if any(layout != layouts[0] for layout in layouts):
        raise WeightsError("Only models of one alphabet and architecture can be averaged")
    means = {
        name: np.mean([tensor, *(f.tensors[name] for f in others)], 0, float).astype(tensor.dtype)
        for name, tensor in first.tensors.items()
        if tensor.dtype.kind == "f"
    }
    return replace(first, tensors=first.tensors | means, int8_graphs={})


def without_graphs(model: nn.Module, cfg: CfgNode, borrow: bool) -> ModelFile:
    """A file that only torch can run. See `upgraded` for `borrow`."""
    # detectron2's keys differ between its versions, so those at their defaults are left out.
    config = _differences(cfg.MODEL, get_cfg().MODEL)
    for key in "WEIGHTS", "DEVICE", "ALPHABET":
        config.pop(key, None)
    for part, key in STARTING_WEIGHTS:
        config.get(part, {}).pop(key, None)
    left_out = getattr(model, "training_only", ()) + (reader_within(config)[:1] if borrow else ())
    state = model.state_dict()
    tensors = {name: _compact(t) for name, t in state.items() if not name.startswith(left_out)}
    return ModelFile(cfg.MODEL.ALPHABET, config, tensors, borrows=borrow * (SHIPPED + "reader"))


def _add_graphs(file: ModelFile, model: nn.Module, sources: Sequence[str | Path] = ()) -> None:
    """Add the graph of each network whose weights the file holds."""
    names = {id(tensor): name for name, tensor in model.state_dict(keep_vars=True).items()}
    for name, part in (parts_of(model) or {}).items():
        stored = {own: names[id(t)] for own, t in part.state_dict(keep_vars=True).items()}
        if not file.tensors.keys() >= {*stored.values()}:
            continue
        key = architecture(part)
        graph = _GRAPHS[key] = to_graph(part, _known_graphs(name, key, sources))
        weights = {own: stored[own] for own in graph.weights}
        file.graphs[name] = graph.data
        file.networks[name] = {"settings": part.settings, "architecture": key, "weights": weights}


def _known_graphs(name: str, key: str, sources: Sequence[str | Path]) -> Iterator[Graph]:
    """The graphs of an architecture that this process has made, or that these files hold."""
    if key in _GRAPHS:
        yield _GRAPHS[key]
    for source in sources:
        with suppress(WeightsError):  # It is a checkpoint, or there is none.
            file = ModelFile.read(source)
            if file.networks.get(name, {}).get("architecture") == key:
                yield Graph(file.graphs[name], list(file.networks[name]["weights"]))


def _compact(tensor: Tensor) -> np.ndarray:
    tensor = tensor.cpu().contiguous()
    fits = tensor.is_floating_point() and tensor.half().isfinite().all()
    return (tensor.half() if fits else tensor).numpy()


def _differences(node: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    changed = {key: value for key, value in node.items() if value != defaults.get(key)}
    return {
        key: _differences(value, defaults.get(key, {})) if isinstance(value, Mapping) else value
        for key, value in changed.items()
    }
