"""The CUDA kernels, run on the CPU by csrc/cuda_emulator.cc under the sanitizers."""

import math
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close
from torch.utils.cpp_extension import get_cxx_compiler, include_paths

from bcsr.layers import bezier_align

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the emulator needs glibc")

NCHW, NHWC = torch.contiguous_format, torch.channels_last
layouts = pytest.mark.parametrize("layout", [NCHW, NHWC], ids=["nchw", "nhwc"])
modes = pytest.mark.parametrize("mode", ["avg", "max"])
TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 2e-2}
BUFFERS = ["input", "grad", "output", "rois", "grad_input", "grad_rois", "winners"]


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    program = tmp_path_factory.mktemp("emulator") / "emulator"
    source = Path(__file__).parents[2] / "csrc" / "cuda_emulator.cc"
    flags = ["-std=c++20", "-Wno-psabi", "-fsanitize=address,undefined,float-cast-overflow"]
    flags += ["-fno-sanitize-recover=all", *(f"-isystem{path}" for path in include_paths())]
    subprocess.run([*shlex.split(get_cxx_compiler()), *flags, source, "-o", program], check=True)
    return program


def problem(channels, layout, dtype=torch.float32, size=(11, 17), count=3):
    """Return two images, and tangled rois that cross every border."""
    torch.manual_seed(0)
    input = torch.randn(2, channels, *size).to(dtype, memory_format=layout)
    points = torch.rand(count, 8, 2) * (torch.tensor(size[::-1]) + 8) - 4
    rois = torch.cat([torch.arange(count)[:, None] % 2, points.flatten(1)], 1)
    return input, rois.to(torch.promote_types(dtype, torch.float32))


def emulate(emulator, input, rois, grad, options, misaligned=None):
    """Return the output, and the gradients of the input and the rois."""
    size, scale, sampling_ratio, aligned, mode = options
    channels_last = not input.is_contiguous()
    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    input, grad = input.permute(order), grad.permute(order)
    output, grad_rois = torch.full_like(grad, math.nan), torch.zeros_like(rois)
    grad_input = torch.zeros_like(input, dtype=rois.dtype)
    winners = torch.full([grad.numel() if mode == "max" else 0], -1, dtype=torch.int32)
    tensors = input, grad, output, rois, grad_input, grad_rois, winners

    shape = [input.shape[order.index(i)] for i in range(4)]
    flags = [int(flag) for flag in (aligned, mode == "max", channels_last)]
    header = input.dtype, *shape, len(rois), *size, scale, sampling_ratio, *flags
    message = " ".join(map(str, header)).encode()
    for name, tensor in zip(BUFFERS, tensors, strict=True):
        message += f" {tensor.numel()} {int(name == misaligned)}:".encode()
        message += tensor.contiguous().flatten().view(torch.uint8).numpy().tobytes()
    env = os.environ | {"ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0"}
    result = subprocess.run([emulator], input=message, capture_output=True, env=env)
    assert result.returncode == 0, result.stderr.decode()

    results = output, grad_input, grad_rois
    parts = torch.frombuffer(bytearray(result.stdout), dtype=torch.uint8)
    for tensor, part in zip(results, parts.split([r.nbytes for r in results]), strict=True):
        tensor.copy_(part.clone().view(tensor.dtype).view(tensor.shape))
    back = [order.index(i) for i in range(4)]
    return output.permute(back), grad_input.permute(back).to(input.dtype), grad_rois


def assert_matches_cpu(emulator, input, rois, *options, misaligned=None):
    leaves = input.detach().requires_grad_(), rois.detach().requires_grad_()
    output = bezier_align(*leaves, *options)
    grad = torch.randn_like(output)
    expected = output, *torch.autograd.grad(output, leaves, grad)
    actual = emulate(emulator, input, rois, grad, options, misaligned)
    for a, b in zip(actual, expected, strict=True):
        assert_close(a, b, rtol=0, atol=TOLERANCES[input.dtype] * max(1, b.abs().max().item()))


@layouts
@modes
@pytest.mark.parametrize("channels", [3, 8])
@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
def test_dtypes(emulator, layout, mode, channels, dtype):
    # 6 x 35 cells end in mid-item and in mid-warp, and 8 channels of them take two blocks.
    assert_matches_cpu(emulator, *problem(channels, layout, dtype), (6, 35), 0.9, 2, True, mode)


@layouts
@modes
@pytest.mark.parametrize("channels", [1, 2, 4, 5, 37, 256])
def test_channels_on_an_adaptive_grid(emulator, layout, mode, channels):
    input, rois = problem(channels, layout, torch.float64, count=2)
    assert_matches_cpu(emulator, input, rois, (5, 7), 0.6, 0, False, mode)


@layouts
@pytest.mark.parametrize("size", [(1, 9), (9, 1), (1, 1), (2, 2)])
def test_thin_maps(emulator, layout, size):
    assert_matches_cpu(emulator, *problem(4, layout, size=size), (1, 7), 1.0, 3, True, "avg")


@pytest.mark.parametrize("name", BUFFERS)
def test_misaligned_tensor(emulator, name):
    assert_matches_cpu(emulator, *problem(4, NHWC), (3, 5), 1.0, 2, True, "max", misaligned=name)


def test_threads_take_several_items_when_rois_are_many(emulator):
    input, rois = problem(1, NCHW, torch.float64, count=1025)
    assert_matches_cpu(emulator, input, rois, (1, 130), 1.0, 1, True, "avg")


def test_ties_go_to_the_first_sample(emulator):
    input, rois = problem(4, NHWC)
    assert_matches_cpu(emulator, input.zero_(), rois, (3, 5), 1.0, 3, True, "max")


@layouts
@pytest.mark.parametrize(
    ("column", "value"),
    [(0, -1), (0, 2), (0, 1e30), (0, math.nan), (1, math.nan), (6, -math.inf), (9, 3e38)],
)
def test_bad_roi_stays_in_bounds_and_spares_the_others(emulator, layout, column, value):
    input, rois = problem(4, layout)
    options = (4, 8), 1.0, 0, True, "avg"
    expected = bezier_align(input, rois, *options)
    rois[1, column] = value
    output, *_ = emulate(emulator, input, rois, expected, options)
    assert_close(output[::2], expected[::2], rtol=0, atol=1e-4)
