"""Turns a torch network into an ONNX graph that names its weights without holding them.

A model file then stores each weight once, and one graph serves every checkpoint of a run.
"""

import copy
import hashlib
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
import torch

from bcsr.errors import WeightsError
from bcsr.networks.onnx_engine import open_session, run_session

from .networks import Part, run_part
from .recurrent import replace_recurrent

OPSET = 20


class Graph(NamedTuple):
    """A serialised graph, and the names in its part's `state_dict` of the weights that it needs."""

    data: bytes
    weights: list[str]


def architecture(part: Part) -> str:
    """A digest of what shapes a part's graph: its modules, their options and their constants."""
    state, digest = part.state_dict(), hashlib.sha256(repr((OPSET, part.inputs)).encode())
    digest.update(repr([(name, *tensor.shape) for name, tensor in state.items()]).encode())
    for name, module in part.named_modules():
        options = [
            (key, value)
            for key, value in vars(module).items()
            if isinstance(value, int | float | str | list | tuple) and key != "training"
        ]
        digest.update(repr((name, type(module).__qualname__, options)).encode())
    for name, buffer in part.named_buffers():
        if name not in state:
            digest.update(buffer.cpu().numpy().tobytes())
    return digest.hexdigest()


def to_graph(part: Part, known: Iterable[Graph] = ()) -> Graph:
    """A part's graph. Exporting takes seconds, so the first `known` one that is right is taken.

    Raises:
        WeightsError: if it has no ONNX form, or its form holds for one size alone.
    """
    part = copy.deepcopy(part).cpu().eval().requires_grad_(False)
    for graph in known:
        with suppress(WeightsError):
            return _checked(graph, part)
    try:
        with _quiet():
            graph = _export(part)
    except Exception as error:  # The exporter's and the optimiser's have no other common base.
        raise WeightsError(str(error.__cause__ or error)[:300]) from error
    return _checked(graph, part)


def _export(part: Part) -> Graph:
    import onnx
    import onnxscript.optimizer

    replace_recurrent(part := copy.deepcopy(part))
    state = {name: t for name, t in part.state_dict().items() if t.dtype == torch.float32}
    axes = [{i: a for i, a in enumerate(s) if isinstance(a, str)} for s in part.inputs.values()]
    program = torch.onnx.export(
        part,
        tuple(map(torch.from_numpy, _example(part, 2))),
        input_names=list(part.inputs),
        output_names=[part.output],
        dynamic_shapes=tuple(axes),
        opset_version=OPSET,
        optimize=False,
        verbose=False,
    )
    assert program is not None
    # As inputs, the weights are safe from being folded into constants.
    graph = program.model.graph
    names = [name for name in graph.initializers if name in state]
    for name in names:
        (value := graph.initializers.pop(name)).const_value = None
        graph.inputs.append(value)
    onnxscript.optimizer.optimize_ir(program.model)

    model = program.model_proto
    del model.graph.input[len(part.inputs) :], model.graph.value_info[:]
    used = {name for node in model.graph.node for name in node.input}
    names = [name for name in names if name in used]
    for name in names:
        model.graph.initializer.add(
            name=name,
            data_type=onnx.TensorProto.FLOAT,
            dims=state[name].shape,
            data_location=onnx.TensorProto.EXTERNAL,
        ).external_data.add(key="location", value="weights")
    for item in model.graph, *model.graph.node, *model.graph.input, *model.graph.output:
        del item.metadata_props[:]  # Stack traces, with the paths of this machine.
    return Graph(model.SerializeToString(), names)


def _checked(graph: Graph, part: Part) -> Graph:
    """A size that passes through Python is silently fixed, so compare with torch at another."""
    inputs, state = _example(part, 3), part.state_dict()
    try:
        weights = {name: state[name].contiguous().numpy() for name in graph.weights}
        found = run_session(open_session(graph.data, weights, 1), *inputs)
    except Exception as error:  # ONNX Runtime's errors have no other common base.
        raise WeightsError(f"ONNX Runtime fails at a second size: {str(error)[:300]}") from error
    wanted = run_part(part, "cpu", *inputs)
    if found.shape != wanted.shape or abs(found - wanted).max() > 0.01 * abs(wanted).max():
        raise WeightsError(f"its {part.output} differ from torch's at a second size")
    return graph


def _example(part: Part, count: int) -> list[np.ndarray]:
    """Pixels for the first input, and numbers from 0 to 1 for the others."""
    sizes, rng = part.sizes(count), np.random.default_rng(0)
    shapes = ([sizes[a] if isinstance(a, str) else a for a in s] for s in part.inputs.values())
    pixels, *others = (rng.random(shape, np.float32) for shape in shapes)
    return [(255 * pixels).astype(np.uint8), *others]


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of operators and deprecations that have nothing to do with the model."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
