"""Finds the runs of a float graph's nodes that one integer operator can do."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx


@dataclass(eq=False)
class Step:
    """A node, and the batch norm, bias and ReLU that follow it.

    Attributes:
        kind: "conv", "linear", "sum", "resize", or "" for any other node.
        inputs: the activations that it takes.
        weight: a layer's, with its outputs first.
        gain, bias: for each output of a layer, applied in this order.
    """

    node: onnx.NodeProto
    kind: str
    inputs: list[str]
    output: str
    relu: bool = False
    weight: Any = None
    gain: Any = None
    bias: Any = None

    @property
    def options(self) -> dict[str, Any]:
        return _options(self.node)

    @property
    def is_layer(self) -> bool:
        return self.kind in ("conv", "linear")

    @property
    def groups(self) -> int:
        return self.options.get("group", 1)


def find_steps(graph: onnx.GraphProto, constants: Mapping[str, np.ndarray]) -> list[Step]:
    """A step for each node, in order. Those that an earlier step takes in have no kind."""
    users = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            users[name].append(node)
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and np.ndim(constants.get(node.input[0], 0)) == 2
    }

    def take(step: Step, op: str) -> onnx.NodeProto | None:
        """The node that alone uses the step's output, if it is an `op` with constants."""
        node = users[step.output][0] if len(users[step.output]) == 1 else None
        if not node or node.op_type != op or step.output == graph.output[0].name:
            return None
        others = [name for name in node.input if name != step.output]
        if not all(np.shape(constants.get(name, 0)) == step.bias.shape for name in others):
            return None
        step.output = node.output[0]
        return node

    steps = []
    for node in graph.node:
        steps.append(step := _step(node, constants, transposed))
        if step.kind == "conv" and (norm := take(step, "BatchNormalization")):
            scale, shift, mean, variance = (constants[name] for name in norm.input[1:])
            step.gain = scale / np.sqrt(variance + _options(norm).get("epsilon", 1e-5))
            step.bias = (step.bias - mean) * step.gain + shift
        if step.kind == "linear" and (addition := take(step, "Add")):
            step.bias = step.bias + sum(constants.get(name, 0) for name in addition.input)
        if step.kind in ("conv", "sum"):
            step.relu = bool(take(step, "Relu"))
    return steps


def _step(
    node: onnx.NodeProto, constants: Mapping[str, np.ndarray], transposed: Mapping[str, str]
) -> Step:
    op, options, inputs = node.op_type, _options(node), list(node.input)
    step = Step(node, "", inputs[:1], node.output[0])
    if op == "Add" and not constants.keys() & inputs:
        step.kind, step.inputs = "sum", inputs
    elif op == "Resize":
        way = options.get("mode"), options.get("coordinate_transformation_mode", b"half_pixel")
        if way in ((b"linear", b"half_pixel"), (b"linear", b"pytorch_half_pixel")):
            step.kind = "resize"
    elif op in ("Conv", "Gemm", "MatMul"):
        name = transposed.get(inputs[1], inputs[1])
        plain = options.get("alpha", 1) == options.get("beta", 1) == 1 and not options.get("transA")
        known = all(own in constants for own in (name, *inputs[2:]))
        if plain and known and constants[name].ndim == (4 if op == "Conv" else 2):
            turned = op != "Conv" and (name != inputs[1]) == bool(options.get("transB"))
            step.kind = "conv" if op == "Conv" else "linear"
            step.weight = constants[name].T if turned else constants[name]
            step.gain = np.ones(len(step.weight), np.float32)
            step.bias = 0 * step.gain + sum(constants[own] for own in inputs[2:])
    return step


def _options(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
