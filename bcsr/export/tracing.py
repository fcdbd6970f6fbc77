"""Traces a graph into ONNX, and checks the result against torch.

This uses torch's TorchScript exporter. The one based on `torch.export` refuses a convolution
whose width depends on the data, as a strip's does.
"""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors
from torch import Tensor

import bcsr
from bcsr.errors import WeightsError

from .graphs import Graph

OPSET = 18  # The first with an antialiased Resize.
_TRACED, _CHECKED = (2, 27, 75), (3, 45, 260)  # N, H and W.
_TOLERANCE = 0.01


def to_onnx(graph: Graph) -> bytes:
    """The ONNX file of a graph.

    Raises:
        WeightsError: if a part has no ONNX form, or its form holds for the traced size alone.
    """
    for name, symbolic in _SYMBOLICS.items():
        torch.onnx.register_custom_op_symbolic(name, symbolic, OPSET)
    torch._C._jit_set_onnx_log_output_stream("stderr")  # It prints the whole trace on failure.
    file = io.BytesIO()
    try:
        # The tracer warns of each test of a shape. `_check` shows whether any of them matters.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                graph.eval(),
                graph.example(_blotches(*_TRACED)),
                file,  # type: ignore[arg-type]
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_axes=graph.inputs | graph.outputs,
                opset_version=OPSET,
                dynamo=False,
            )
    except RuntimeError as error:
        raise WeightsError(str(error)[:300]) from error
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, graph.metadata() | {"bcsr_version": bcsr.__version__})
    _check(graph, data := model.SerializeToString())
    return data


def _check(graph: Graph, data: bytes) -> None:
    """Tracing silently fixes any size that passes through Python, so compare at another size."""
    inputs = graph.example(_blotches(*_CHECKED))
    feed = {name: tensor.numpy() for name, tensor in zip(graph.inputs, inputs, strict=True)}
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised as well.
    try:
        session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        outputs = session.run(None, feed)
    except (
        runtime_errors.Fail,
        runtime_errors.InvalidArgument,
        runtime_errors.InvalidGraph,
        runtime_errors.NotImplemented,
        runtime_errors.RuntimeException,
    ) as error:
        raise WeightsError(f"ONNX Runtime fails at a second size: {str(error)[:300]}") from error
    with torch.no_grad():
        expected = [tensor.numpy() for tensor in graph(*inputs)]
    for name, found, wanted in zip(graph.outputs, outputs, expected, strict=True):
        tolerance = 1 if wanted.dtype == np.uint8 else _TOLERANCE
        if found.shape != wanted.shape or not np.allclose(found, wanted, 0, tolerance):
            raise WeightsError(f"its {name} differ from torch's at a second size")


def _blotches(count: int, height: int, width: int) -> Tensor:
    """(N, H, W, 3) uint8 images, the same on every call."""
    coarse = torch.rand(count, 3, height // 4, width // 4, generator=torch.Generator())
    return (255 * F.interpolate(coarse, (height, width))).byte().permute(0, 2, 3, 1).contiguous()


def _pillow_bicubic(g: Any, images: Any, size: Any, *_: Any) -> Any:
    leading = g.op("Shape", images, end_i=2)
    unused = g.op("Constant", value_t=torch.empty(0))
    sizes = g.op("Concat", leading, size, axis_i=0)
    options = {"antialias_i": 1, "cubic_coeff_a_f": -0.5, "exclude_outside_i": 1}
    return g.op("Resize", images, unused, unused, sizes, mode_s="cubic", **options)


def _exp2(g: Any, x: Any) -> Any:
    return g.op("Pow", g.op("Constant", value_t=torch.tensor(2.0)), x)


def _swap_last_axes(g: Any, x: Any) -> Any:
    *leading, rows, columns = range(x.type().dim())
    return g.op("Transpose", x, perm_i=[*leading, columns, rows])


# Operators that the exporter lacks.
_SYMBOLICS: dict[str, Any] = {
    "aten::_upsample_bicubic2d_aa": _pillow_bicubic,
    "aten::exp2": _exp2,
    "aten::mT": _swap_last_axes,
}
