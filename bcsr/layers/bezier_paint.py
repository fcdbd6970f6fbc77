"""The way back from BezierAlign: lay straight strips along their curves."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .bezier_align import _KERNEL_DEVICES, bezier_align
from .bezier_align_reference import adjoint_reference

_OPTIONS = 1.0, 0, True, False  # No scaling, a sample for each pixel, aligned, averaged.


class _Adjoint(torch.autograd.Function):
    """The transpose of `bezier_align` as a linear map of its input."""

    @staticmethod
    def forward(ctx: Any, strips: Tensor, rois: Tensor, shape: tuple[int, int, int]) -> Tensor:
        ctx.save_for_backward(rois)
        ctx.size = strips.shape[2:]
        count, height, width = shape
        canvas = strips.new_empty(count, height, width, strips.shape[1]).permute(0, 3, 1, 2)
        no_winners = strips.new_empty(0, *strips.shape[1:], dtype=torch.int32)
        return torch.ops.bcsr.bezier_align_backward_input(
            strips, no_winners, canvas, rois, *ctx.size, *_OPTIONS
        )

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return bezier_align(grad, ctx.saved_tensors[0], ctx.size, sampling_ratio=0), None, None


def bezier_paint(strips: Tensor, rois: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """Put each cell of a strip where `bezier_align` would have taken it from.

    Differentiable in `strips`. ONNX export, and devices with no kernel, use standard operators.

    Args:
        strips: (K, C, h, w).
        rois: (K, 17), as for `bezier_align`, in the output's pixels.
        shape: (N, H, W) of the output.

    Returns:
        (N, C, H, W): the mean of the cells that fall on each pixel, and 0 away from all curves.
    """
    strips = F.pad(strips, (0, 0, 0, 0, 0, 1), value=1)
    if torch.onnx.is_in_onnx_export() or strips.device.type not in _KERNEL_DEVICES:
        weighted = adjoint_reference(strips, rois.detach(), shape)
    else:
        weighted = _Adjoint.apply(strips, rois.detach(), shape)
    return weighted[:, :-1] / weighted[:, -1:].detach().clamp(min=0.05)
