"""Turns a network's torch definition into an ONNX graph that names its weights without holding them.

A model file then stores each weight once, and one graph serves every checkpoint of a run.
"""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from bcsr.errors import WeightsError
from bcsr.networks.onnx_engine import open_session, run_session

from .networks import Part, run_part

OPSET = 20


def to_graph(part: Part) -> tuple[bytes, list[str]]:
    """A part's graph, and the names in its `state_dict` of the weights that the graph needs.

    Raises:
        WeightsError: if it has no ONNX form, or its form holds for one size alone.
    """
    import onnx
    import onnxscript.optimizer

    part = copy.deepcopy(part).cpu().eval().requires_grad_(False)
    state = {name: t for name, t in part.state_dict().items() if t.dtype == torch.float32}
    axes = [{i: a for i, a in enumerate(s) if isinstance(a, str)} for s in part.inputs.values()]
    try:
        with _quiet():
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
    except RuntimeError as error:
        raise WeightsError(str(error.__cause__ or error)[:300]) from error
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
    data = model.SerializeToString()
    _check(part, data, {name: state[name].contiguous().numpy() for name in names})
    return data, names


def _check(part: Part, graph: bytes, weights: dict[str, np.ndarray]) -> None:
    """A size that passes through Python is silently fixed, so compare with torch at another."""
    inputs = _example(part, 3)
    try:
        found = run_session(open_session(graph, weights, 1), *inputs)
    except Exception as error:  # ONNX Runtime's errors have no other common base.
        raise WeightsError(f"ONNX Runtime fails at a second size: {str(error)[:300]}") from error
    wanted = run_part(part, "cpu", *inputs)
    if found.shape != wanted.shape or abs(found - wanted).max() > 0.01 * abs(wanted).max():
        raise WeightsError(f"its {part.output} differ from torch's at a second size")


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
