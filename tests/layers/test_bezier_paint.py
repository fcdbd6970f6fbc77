import importlib
import io

import onnxruntime
import pytest
import torch
from torch.testing import assert_close

from bcsr.layers import bezier_paint
from bcsr.structures import Beziers

module = importlib.import_module("bcsr.layers.bezier_paint")


def problem(count, shape, cells, dtype=torch.float32):
    """Strips, and bent rois of many sizes that overlap and run off the canvas."""
    images, height, width = shape
    start = (torch.rand(count, 2) - 0.2) * torch.tensor([width, height]) / 2
    end = start + torch.rand(count, 2) * torch.tensor([width, height]) + 1
    points = Beziers.from_boxes(torch.cat([start, end], 1)).tensor + 2 * torch.randn(count, 8, 2)
    rois = Beziers(points).rois(torch.randint(images, (count,)))
    return torch.randn(count, 3, *cells, dtype=dtype), rois.to(dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.float64, 1e-9)])
@pytest.mark.parametrize(("count", "cells"), [(5, (3, 7)), (2, (40, 90)), (0, (3, 7))])
def test_a_device_with_no_kernel_paints_the_same(monkeypatch, count, cells, dtype, tolerance):
    strips, rois = problem(count, shape := (2, 24, 50), cells, dtype)
    strips.requires_grad_()
    weights = torch.randn(2, 3, 24, 50, dtype=dtype)

    def paint():
        painted = bezier_paint(strips, rois, shape)
        return painted, *torch.autograd.grad(painted, strips, weights)

    expected = paint()
    monkeypatch.setattr(module, "_KERNEL_DEVICES", frozenset())
    monkeypatch.delattr(module, "_Adjoint")
    assert_close(paint(), expected, rtol=tolerance, atol=tolerance)


class Paint(torch.nn.Module):
    def forward(self, strips, rois, canvas):
        return bezier_paint(strips, rois, canvas.shape)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Constant folding")
def test_onnx_export_holds_for_other_sizes():
    axes = {"strips": [0, 2, 3], "rois": [0], "canvas": [0, 1, 2]}
    axes = {name: {axis: f"{name}{axis}" for axis in own} for name, own in axes.items()}
    example, file = (*problem(2, (2, 9, 20), (3, 7)), torch.zeros(2, 9, 20)), io.BytesIO()
    torch.onnx.export(Paint(), example, file, input_names=[*axes], dynamic_axes=axes, dynamo=False)

    inputs = *problem(7, (3, 40, 90), (5, 16)), torch.zeros(3, 40, 90)
    feed = {name: tensor.numpy() for name, tensor in zip(axes, inputs, strict=True)}
    (painted,) = onnxruntime.InferenceSession(file.getvalue()).run(None, feed)
    assert_close(torch.from_numpy(painted), Paint()(*inputs), rtol=0, atol=1e-3)
