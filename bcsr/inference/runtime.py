"""Runs a reader's networks in ONNX Runtime, which for one crop is twice as fast as torch.

torch rearranges every weight on each call. For a batch that cost is shared, and the two are equal.
"""

import copy
import io
import threading
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from bcsr.modeling import BezierSpotter, CTCHead
from bcsr.modeling.proposal_heads.crop import THUMBNAIL, CropBezierHead
from bcsr.modeling.recognition_heads.conv_attention import ConvAttentionHead

_EXPORTING = threading.Lock()  # torch's exporter has global state.


class OnnxModule(nn.Module):
    """A trace of a module that takes (N, C, H, W) tensors like `example`, of any N and W."""

    def __init__(self, module: nn.Module, example: Tensor) -> None:
        import onnxruntime

        super().__init__()
        file: Any = io.BytesIO()
        with _EXPORTING, warnings.catch_warnings(action="ignore"):
            axes = {"x": {0: "N", 3: "W"}}
            torch.onnx.export(
                module, (example,), file, input_names=["x"], dynamic_axes=axes, dynamo=False
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            file.getvalue(), options, ["CPUExecutionProvider"]
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.from_numpy(self._session.run(None, {"x": x.contiguous().numpy()})[0])


class OnnxHead(CTCHead):
    """A CTC head whose whole network is one trace."""

    def __init__(self, head: CTCHead, example: Tensor) -> None:
        super().__init__()
        self.network = OnnxModule(head, example)

    def encode(self, strips: Tensor) -> Tensor:
        return strips

    def classify(self, features: Tensor) -> Tensor:
        return self.network(features)


def in_onnx_runtime(reader: Any) -> Any:
    """A twin of a reader like the shipped one on the CPU. Any other is returned as it is."""
    if not (
        isinstance(reader, BezierSpotter)
        and reader.device.type == "cpu"
        and type(reader.proposal_head) is CropBezierHead
        and type(reader.recognition_head) is ConvAttentionHead
    ):
        return reader
    twin, shape = copy.deepcopy(reader), reader.pooler.output_shape
    strips = torch.zeros(2, shape.channels, shape.height, 64)
    twin.recognition_head = OnnxHead(reader.recognition_head, strips)
    twin.proposal_head.encoder = OnnxModule(
        reader.proposal_head.encoder, torch.zeros(2, 3, *THUMBNAIL)
    )
    return twin
