import importlib
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.testing import assert_close
from torchvision.ops import roi_align

from bcsr.layers import BezierAlign, bezier_align, bezier_align_reference

wrapper = importlib.import_module("bcsr.layers.bezier_align")

NCHW, NHWC = torch.contiguous_format, torch.channels_last
layouts = pytest.mark.parametrize("layout", [NCHW, NHWC], ids=["nchw", "nhwc"])
modes = pytest.mark.parametrize("mode", ["avg", "max"])
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # Tiny problems crawl on several threads when the machine is busy.
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def rectangles(boxes):
    """Turn roi_align's (K, 5) boxes into (K, 17) rois."""
    index, left, top, right, bottom = boxes.split(1, dim=1)
    x = torch.lerp(left, right, torch.tensor([0, 1, 2, 3, 3, 2, 1, 0]).to(boxes) / 3)
    y = torch.cat([top.expand(-1, 4), bottom.expand(-1, 4)], 1)
    return torch.cat([index, torch.stack([x, y], 2).flatten(1)], 1)


def problem(device="cpu", dtype=torch.float32, layout=NCHW, shape=(3, 3, 11, 17), count=4):
    """Return an input and tangled rois that cross every border."""
    images, _, height, width = shape
    input = torch.randn(shape).to(device, dtype, memory_format=layout)
    points = torch.rand(count, 8, 2) * torch.tensor([width + 8, height + 8]) - 4
    rois = torch.cat([torch.randint(images, (count, 1)), points.flatten(1)], 1)
    return input, rois.to(device, torch.promote_types(dtype, torch.float32))


def with_gradients(function, input, rois, *args, **kwargs):
    """Return the output, and the gradients of the input and the rois."""
    input, rois = input.detach().requires_grad_(), rois.detach().requires_grad_()
    output = function(input, rois, *args, **kwargs)
    grad = torch.randn(output.shape, generator=torch.Generator().manual_seed(1)).to(output)
    return output, *torch.autograd.grad(output, (input, rois), grad)


def assert_matches_reference(*args, tolerance=1e-9, **kwargs):
    actual = with_gradients(bezier_align, *args, **kwargs)
    expected = with_gradients(bezier_align_reference, *args, **kwargs)
    for a, b in zip(actual, expected, strict=True):
        assert_close(a, b, rtol=0, atol=tolerance * max(1, b.abs().max().item()))
    return actual


@pytest.mark.parametrize("function", [bezier_align, bezier_align_reference])
@pytest.mark.parametrize("sampling_ratio", [-1, 0, 1, 3])
def test_rectangles_equal_roi_align(device, function, sampling_ratio):
    input, _ = problem(device, torch.float64)
    inside, whole_cells = [0, 2.3, 1.7, 29.1, 18.4], [1, 4, 2, 24, 14]
    crossing, outside = [2, -9.3, -7.1, 45.2, 30.9], [1, 60, 60, 80, 70]
    boxes = input.new_tensor([inside, whole_cells, crossing, outside])
    options = ((3, 5), 0.5, sampling_ratio, True)
    assert_close(function(input, rectangles(boxes), *options), roi_align(input, boxes, *options))


@pytest.mark.parametrize("sampling_ratio", [0, 1])
def test_full_image_box_is_the_identity(device, sampling_ratio):
    input = torch.rand(1, 3, 23, 91, device=device)
    rois = rectangles(input.new_tensor([[0, 0, 0, 91, 23]]))
    output = bezier_align(input, rois, (23, 91), sampling_ratio=sampling_ratio)
    assert_close(output, input, rtol=0, atol=1e-4)


def test_unaligned_follows_the_papers_equations(device):
    y, x = torch.meshgrid(torch.arange(20.0), torch.arange(30.0), indexing="ij")
    top = torch.tensor([[2, 6], [8, 1], [17, 2], [26, 8]])
    bottom = torch.tensor([[4, 15], [9, 9], [16, 11], [23, 17]])
    rois = torch.cat([torch.zeros(1), top.flatten(), bottom.flip(0).flatten()])[None]
    u, v = torch.arange(8) / 8, torch.arange(4)[:, None, None] / 4
    basis = torch.stack([n * u**i * (1 - u) ** (3 - i) for i, n in enumerate([1, 3, 3, 1])], 1)
    expected = (1 - v) * (basis @ top.float()) + v * (basis @ bottom.float())

    coordinates = torch.stack([x, y])[None].to(device)
    output = bezier_align(coordinates, rois.to(device), (4, 8), aligned=False)
    assert_close(output[0].permute(1, 2, 0).cpu(), expected)


@layouts
@modes
@pytest.mark.parametrize("channels", [3, 8, 19])
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float64, 1e-9), (torch.float32, 1e-4), (torch.float16, 2e-3), (torch.bfloat16, 2e-2)],
)
def test_matches_reference(device, layout, mode, channels, dtype, tolerance):
    input, rois = problem(device, dtype, layout, (3, channels, 11, 17))
    # 13 x 21 cells fill one tile of the CPU kernel, and end the next in mid-vector.
    output, grad_input, _ = assert_matches_reference(
        input, rois, (13, 21), 0.9, 2, mode=mode, tolerance=tolerance
    )
    assert output.dtype == dtype
    assert output.is_contiguous(memory_format=layout)
    assert grad_input.is_contiguous(memory_format=layout)


@layouts
@modes
@pytest.mark.parametrize("aligned", [True, False])
def test_adaptive_grid_matches_reference(device, layout, mode, aligned):
    assert_matches_reference(*problem(device, torch.float64, layout), (3, 5), 1.0, 0, aligned, mode)


@layouts
@modes
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("width", [4, 5, 6, 7])
def test_partial_vectors(device, layout, mode, channels, width):
    # The CPU kernel takes cells and planes four at a time.
    input, rois = problem(device, layout=layout, shape=(2, channels, 11, 17))
    assert_matches_reference(input, rois, (3, width), 1.0, 2, mode=mode, tolerance=1e-4)


@layouts
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("inset", [-0.3, 0.0, 0.01, 2.0])
def test_rois_at_and_inside_the_border(device, layout, dtype, inset):
    # The CPU kernel skips the rules for the border when a whole roi is clear of it.
    input, rois = problem(device, dtype, layout, count=1)
    rois = rectangles(rois.new_tensor([[2, inset, inset, 16 - inset, 10 - inset]]))
    options = ((31, 47), 1.0, 1, False)
    expected = with_gradients(bezier_align_reference, input, rois, *options)
    actual = with_gradients(bezier_align, input, rois, *options)
    # On the border itself, rounding decides which side the points' gradient is taken from.
    compared = 3 if inset else 2
    assert_close(actual[:compared], expected[:compared], rtol=1e-4, atol=1e-3)


@modes
@pytest.mark.parametrize(("size", "sampling_ratio"), [((11, 17), 9), ((150, 170), 1)])
def test_many_planes(device, mode, size, sampling_ratio):
    # The CPU kernel batches these sweeps: more than one batch holds, and few over a large map.
    input, rois = problem(device, torch.float64, shape=(2, 17, *size), count=5)
    assert_matches_reference(input, rois, (3, 5), 1.0, sampling_ratio, mode=mode)


@layouts
def test_nan_stays_in_its_channel(device, layout):
    input, rois = problem(device, layout=layout)
    expected = bezier_align(input, rois, (5, 7))
    input[:, 1] = torch.nan
    assert_close(bezier_align(input, rois, (5, 7))[:, ::2], expected[:, ::2])


@layouts
@pytest.mark.parametrize("shape", [(2, 3, 1, 9), (2, 3, 9, 1), (2, 3, 1, 1), (2, 1, 2, 2)])
def test_thin_maps(device, layout, shape):
    assert_matches_reference(*problem(device, layout=layout, shape=shape), (5, 7), tolerance=1e-4)


@layouts
def test_strided_arguments(device, layout):
    input, rois = problem(device, torch.float64, layout)
    output, *_ = assert_matches_reference(input[:, :2, 1:, ::2], rois[::2], (3, 5))
    assert output.is_contiguous(memory_format=layout)


def test_misaligned_input(device):
    # The CUDA kernels read four channels at a time only from aligned addresses.
    input, rois = problem(device, layout=NHWC, shape=(2, 8, 11, 17))
    shifted = input.new_empty(input.numel() + 1).as_strided(input.shape, input.stride(), 1)
    assert_matches_reference(shifted.copy_(input), rois, (3, 5), tolerance=1e-4)


@layouts
@modes
def test_gradcheck(device, layout, mode):
    input, rois = problem(device, torch.float64, layout, (2, 2, 5, 6), count=2)

    def pool(input, points):
        return bezier_align(input, torch.cat([rois[:, :1], points], 1), (2, 3), 0.8, 2, mode=mode)

    arguments = (input.requires_grad_(), rois[:, 1:].clone().requires_grad_())
    assert torch.autograd.gradcheck(pool, arguments, nondet_tol=1e-12)


@pytest.mark.parametrize("wanted", ["input", "rois"])
def test_computes_only_the_gradient_needed(monkeypatch, wanted):
    tensors = dict(zip(["input", "rois"], problem(), strict=True))
    (other,) = tensors.keys() - {wanted}
    monkeypatch.setattr(torch.ops.bcsr, f"bezier_align_backward_{other}", None)
    tensors[wanted].requires_grad_()
    bezier_align(**tensors, output_size=3).sum().backward()
    assert tensors[wanted].grad.any()


def test_second_derivative_is_refused():
    input, rois = problem()
    output = bezier_align(input, rois.requires_grad_(), 3)
    (grad,) = torch.autograd.grad(output.sum(), rois, create_graph=True)
    with pytest.raises(NotImplementedError, match="second derivative"):
        grad.sum().backward()


@layouts
@pytest.mark.parametrize("channels", [3, 40, 43])
def test_cpu_results_do_not_depend_on_threads(layout, channels):
    arguments = (*problem(layout=layout, shape=(2, channels, 11, 17), count=7), (13, 21), 1.0, 0)
    expected = with_gradients(bezier_align, *arguments)
    torch.set_num_threads(3)
    assert_close(with_gradients(bezier_align, *arguments), expected, rtol=0, atol=0)


def test_cpu_batches_do_not_depend_on_threads():
    # One thread's batch is dense enough to prefetch whole planes; a third of it is not.
    input, rois = problem(shape=(1, 16, 60, 70), count=6)
    expected = bezier_align(input, rois, (13, 21))
    torch.set_num_threads(3)
    assert_close(bezier_align(input, rois, (13, 21)), expected, rtol=0, atol=0)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_cpu_kernel_starts_a_second_thread():
    # OpenMP starts its workers on first use, so this takes a fresh process.
    script = """
import os, torch, bcsr._C
torch.set_num_threads(2)
input, rois = torch.zeros(1, 1, 4, 4), torch.zeros(2, 17)
before = len(os.listdir("/proc/self/task"))
torch.ops.bcsr.bezier_align(input, rois, 2, 2, 1.0, 1, True, False)
assert len(os.listdir("/proc/self/task")) > before
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=env, cwd=Path(__file__).parents[2]
    )


@pytest.mark.parametrize(("layout", "take_max"), [(NCHW, False), (NHWC, True)])
def test_opcheck(device, layout, take_max):
    input, rois = (tensor.requires_grad_() for tensor in problem(device, layout=layout))
    options = (3, 5, 0.9, 0, True, take_max)
    torch.library.opcheck(torch.ops.bcsr.bezier_align, (input, rois, *options))

    input, rois = input.detach(), rois.detach()
    arguments = (*torch.ops.bcsr.bezier_align(input, rois, *options), input, rois, *options)
    for op in torch.ops.bcsr.bezier_align_backward_input, torch.ops.bcsr.bezier_align_backward_rois:
        torch.library.opcheck(op, arguments, test_utils=("test_schema", "test_faketensor"))


def test_module_compiles_without_graph_breaks(device):
    options = ((3, 5), 0.9, 0, False, "max")
    compiled = torch.compile(BezierAlign(*options), fullgraph=True, backend="aot_eager")
    input, rois = problem(device)
    assert_close(
        with_gradients(compiled, input, rois), with_gradients(bezier_align, input, rois, *options)
    )


@pytest.mark.parametrize("function", [bezier_align, bezier_align_reference])
def test_autocast_keeps_coordinates_in_float32(device, function):
    input, rois = problem(device, torch.bfloat16, shape=(1, 2, 8, 900))
    expected = function(input.float(), rois, (3, 5)).bfloat16()
    with torch.autocast(device, torch.bfloat16):
        assert_close(function(input, rois, (3, 5)), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("sampling_ratio", "mode"), [(0, "avg"), (2, "max")])
def test_onnx_export_holds_for_other_sizes(sampling_ratio, mode):
    pytest.importorskip("onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    module, file = BezierAlign((3, 5), 0.9, sampling_ratio, mode=mode), io.BytesIO()
    axes = {"input": {0: "N", 2: "H", 3: "W"}, "rois": {0: "K"}}
    torch.onnx.export(module, problem(), file, input_names=[*axes], dynamic_axes=axes, dynamo=False)

    input, rois = problem(shape=(2, 3, 30, 50), count=7)
    session = onnxruntime.InferenceSession(file.getvalue())
    (output,) = session.run(None, {"input": input.numpy(), "rois": rois.numpy()})
    assert_close(torch.from_numpy(output), module(input, rois), rtol=0, atol=1e-4)


def test_device_without_a_kernel_uses_the_reference(monkeypatch):
    input, rois = problem(torch.device("cpu"), torch.float64, NHWC)
    expected = bezier_align(input, rois, 3)
    monkeypatch.setattr(wrapper, "_KERNEL_DEVICES", frozenset())
    assert_close(bezier_align(input, rois, 3), expected, check_stride=True)
    with pytest.raises(ValueError, match="batch index"):
        bezier_align(input, rois + 0.5, 3)


@modes
@pytest.mark.parametrize(
    ("shape", "count"), [((2, 3, 4, 5), 0), ((0, 3, 4, 5), 0), ((2, 0, 4, 5), 2), ((2, 3, 0, 5), 2)]
)
def test_empty(device, mode, shape, count):
    input, rois = torch.ones(shape, device=device), torch.zeros(count, 17, device=device)
    results = with_gradients(bezier_align, input, rois, (3, 5), sampling_ratio=0, mode=mode)
    assert [r.shape for r in results] == [(count, shape[1], 3, 5), shape, (count, 17)]
    assert not any(r.any() for r in results)


@layouts
@pytest.mark.parametrize("magnitude", [1e6, 1e20, 1e37])
def test_huge_coordinates_read_nothing(device, layout, magnitude):
    input, rois = problem(device, layout=layout)
    rois[:, 1:] *= magnitude
    results = with_gradients(bezier_align, input, rois, (3, 5), 100.0, 0)
    assert not any(r.any() for r in results)


def test_max_keeps_nan(device):
    input = torch.tensor([[[[1, 1, torch.nan, 1, 1, 1, 1]]]], device=device)
    rois = rectangles(input.new_tensor([[0, 0, 0, 7, 1]]))
    assert bezier_align(input, rois, 1, sampling_ratio=0, mode="max").isnan().all()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, -1, "batch index -1"),
        (0, 3, r"batch index 3; expected an integer in \[0, 3\)"),
        (0, 0.5, "batch index 0.5"),
        (0, torch.nan, "NaN"),
        (5, torch.nan, "NaN"),
        (16, -torch.inf, "infinity"),
    ],
)
def test_bad_roi_is_named(device, column, value, message):
    input, rois = problem(device)
    rois[2, column] = value
    with pytest.raises(ValueError, match=f"roi 2 .*{message}"):
        bezier_align(input, rois, 3)


@pytest.mark.parametrize("name", ["input", "rois"])
def test_cpu_backward_checks_its_rois(name):
    input, rois = problem()
    options = (3, 5, 1.0, 1, True, False)
    results = torch.ops.bcsr.bezier_align(input, rois, *options)
    rois[2, 0] = 3
    with pytest.raises(ValueError, match="batch index 3"):
        getattr(torch.ops.bcsr, f"bezier_align_backward_{name}")(*results, input, rois, *options)


def test_rois_are_checked_on_an_empty_input(device):
    with pytest.raises(ValueError, match="batch index 0"):
        bezier_align(torch.ones(0, 3, 4, 5, device=device), torch.zeros(1, 17, device=device), 3)


@needs_cuda
def test_cuda_check_sees_rois_that_are_still_being_computed():
    input, rois = problem("cuda")
    bezier_align(input, rois, 3)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        rois[2, :1].fill_(3)
        with pytest.raises(ValueError, match="batch index 3"):
            bezier_align(input, rois, 3)


@needs_cuda
def test_cuda_backward_does_not_synchronise():
    leaves = [tensor.requires_grad_() for tensor in problem("cuda")]
    output = bezier_align(*leaves, 3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        torch.autograd.grad(output, leaves, torch.ones_like(output))
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": torch.zeros(3, 4, 5)}, r"\(N, C, H, W\)"),
        ({"input": torch.zeros(3, 3, 4, 5, dtype=torch.uint8)}, "floating point"),
        ({"rois": torch.zeros(2, 5)}, r"\(K, 17\)"),
        ({"rois": torch.zeros(17)}, r"\(K, 17\)"),
        ({"output_size": (0, 3)}, "output_size"),
        ({"output_size": (1, 2, 3)}, "output_size"),
        ({"spatial_scale": 0.0}, "spatial_scale"),
        ({"spatial_scale": torch.nan}, "spatial_scale"),
        ({"sampling_ratio": 10**6}, "sampling_ratio"),
        ({"mode": "mean"}, "mode"),
    ],
)
def test_bad_arguments(change, message):
    input, rois = problem()
    with pytest.raises(ValueError, match=message):
        bezier_align(**{"input": input, "rois": rois, "output_size": 3, **change})


@pytest.mark.parametrize(
    ("library", "message"),
    [(None, "is missing"), (SimpleNamespace(torch_version="1.0.0"), "built for torch 1.0.0")],
)
def test_unusable_library_says_how_to_build(monkeypatch, library, message):
    monkeypatch.setitem(sys.modules, "bcsr._C", library)
    with pytest.raises(ImportError, match=f"{message}.*--no-build-isolation"):
        wrapper._load_library()
