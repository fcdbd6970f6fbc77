"""Builds an ONNX graph node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

_CONTRIB = "com.microsoft"
_CONTRIB_OPS = "QLinearConv", "QLinearAdd", "MatMulIntegerToFloat"


class Writer:
    """Makes a graph with the inputs, outputs and initialisers of `source`."""

    def __init__(self, source: onnx.ModelProto) -> None:
        self._source = source
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[tuple[Any, ...], onnx.TensorProto] = {}
        self._made: set[str] = set()

    def add(self, op: str, *inputs: Any, output: str = "", **options: Any) -> str:
        """Add a node and give its output's name. An input is a name, or else a constant."""
        names = [own if isinstance(own, str) else self._constant(own) for own in inputs]
        output, domain = output or f"q{len(self._nodes)}", _CONTRIB * (op in _CONTRIB_OPS)
        self.keep(onnx.helper.make_node(op, names, [output], domain=domain, **options))
        return output

    def keep(self, node: onnx.NodeProto) -> None:
        """Add a node as it is, unless its output has been made in another way."""
        if node.output[0] not in self._made:
            self._nodes.append(node)
            self._made.update(node.output)

    def model(self) -> onnx.ModelProto:
        """The graph, without what its output does not need."""
        model = onnx.ModelProto.FromString(self._source.SerializeToString())
        graph, nodes = model.graph, []
        needed = {output.name for output in graph.output}
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(node.input)
        tensors = [*self._source.graph.initializer, *self._constants.values()]
        del graph.node[:], graph.initializer[:]
        graph.node.extend(reversed(nodes))
        graph.initializer.extend(t for t in tensors if t.name in needed)
        model.opset_import.add(domain=_CONTRIB, version=1)
        return model

    def _constant(self, value: np.ndarray | np.generic | float | Sequence[int]) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = onnx.numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name
