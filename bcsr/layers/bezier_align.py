"""BezierAlign: pool the patch between two cubic Bezier curves into a rectangle.

Shapes: N images, C channels, H x W pixels, K rois, h x w output cells.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .bezier_align_reference import bezier_align_reference


def _load_library() -> frozenset[str]:
    """Register the compiled operators, and return the device types that have kernels."""
    remedy = (
        "Compile it for this torch: in bcsr's source folder, delete build/ and run "
        "`pip install --no-build-isolation -e .`"
    )
    try:
        library = importlib.import_module("bcsr._C")
    except ModuleNotFoundError as error:
        raise ImportError(f"bcsr's compiled library is missing. {remedy}") from error
    except ImportError as error:
        raise ImportError(
            f"bcsr's compiled library does not load with torch {torch.__version__}. {remedy}"
        ) from error
    if library.torch_version.split(".")[:2] != torch.__version__.split(".")[:2]:
        raise ImportError(
            f"bcsr's compiled library was built for torch {library.torch_version}, "
            f"but this is torch {torch.__version__}. {remedy}"
        )
    return frozenset(library.devices.split())


_KERNEL_DEVICES = _load_library()


def bezier_align(
    input: Tensor,
    rois: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = 1,
    aligned: bool = True,
    mode: str = "avg",
) -> Tensor:
    """Straighten curved regions of a map. Differentiable in both `input` and `rois`.

    Args:
        input: (N, C, H, W), floating point.
        rois: (K, 17). The batch index, then 8 (x, y) points: the top curve in reading order and
            the bottom curve backwards. Pixel i covers [i, i + 1).
        output_size: (h, w), or one number for both.
        spatial_scale: Multiplies the points to give coordinates in `input`.
        sampling_ratio: Samples along each side of an output cell. With 0 or less, each roi gets
            about one sample for each pixel that it covers.
        aligned: Sample at cell centres, which equals `roi_align` on a rectangle. If false, sample
            from each cell's top left corner with no half-pixel shift, as the paper does.
        mode: "avg" or "max", over the samples of a cell.

    Returns:
        (K, C, h, w), in the dtype and memory layout of `input`.

    Raises:
        ValueError: For a wrong shape or option, a batch index that is not an integer in [0, N),
            or a coordinate that is not finite.
    """
    if mode not in ("avg", "max"):
        raise ValueError(f"bezier_align: mode must be 'avg' or 'max', got {mode!r}")
    size = _pair(output_size)
    # Half precision cannot hold a pixel position, so coordinates are at least float32.
    rois = rois.to(torch.float64 if input.dtype == torch.float64 else torch.float32)
    sampling = (spatial_scale, sampling_ratio, aligned)

    if torch.onnx.is_in_onnx_export():
        return bezier_align_reference(input, rois, size, *sampling, mode)
    options = (*size, *sampling, mode == "max")
    if input.device.type in _KERNEL_DEVICES or input.is_meta:
        return torch.ops.bcsr.bezier_align.default(input, rois, *options)[0]
    torch.ops.bcsr.bezier_align_check(input, rois, *options)
    output = bezier_align_reference(input, rois, size, *sampling, mode)
    return output.contiguous(memory_format=_layout(input))


class BezierAlign(nn.Module):
    """`bezier_align` with its options fixed."""

    def __init__(
        self,
        output_size: int | Sequence[int],
        spatial_scale: float = 1.0,
        sampling_ratio: int = 1,
        aligned: bool = True,
        mode: str = "avg",
    ) -> None:
        super().__init__()
        self.output_size = _pair(output_size)
        self.spatial_scale = spatial_scale
        self.sampling_ratio = sampling_ratio
        self.aligned = aligned
        self.mode = mode

    def forward(self, input: Tensor, rois: Tensor) -> Tensor:
        """Pool (K, 17) rois from an (N, C, H, W) input into (K, C, h, w)."""
        return bezier_align(
            input,
            rois,
            self.output_size,
            self.spatial_scale,
            self.sampling_ratio,
            self.aligned,
            self.mode,
        )

    def extra_repr(self) -> str:
        return (
            f"output_size={self.output_size}, spatial_scale={self.spatial_scale}, "
            f"sampling_ratio={self.sampling_ratio}, aligned={self.aligned}, mode={self.mode!r}"
        )


def _pair(size: int | Sequence[int]) -> tuple[int, int]:
    if not isinstance(size, Sequence):
        return size, size
    if len(size) != 2:
        raise ValueError(f"bezier_align: output_size must be an int or (h, w), got {size}")
    return size[0], size[1]


def _layout(input: Tensor) -> torch.memory_format:
    """The layout of the output and of the input's gradient, as the kernels choose it."""
    channels_last = input.stride(1) == 1 and not input.is_contiguous()
    return torch.channels_last if channels_last else torch.contiguous_format


@torch.library.register_fake("bcsr::bezier_align")
def _fake_forward(
    input: Tensor, rois: Tensor, height: int, width: int, *options: Any
) -> tuple[Tensor, Tensor]:
    def allocate(count: int, dtype: torch.dtype) -> Tensor:
        shape = (count, input.shape[1], height, width)
        return torch.empty(shape, dtype=dtype, device=input.device, memory_format=_layout(input))

    count, take_max = rois.shape[0], options[-1]
    return allocate(count, input.dtype), allocate(count if take_max else 0, torch.int32)


@torch.library.register_fake("bcsr::bezier_align_backward_input")
def _fake_backward_input(grad: Tensor, winners: Tensor, input: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(input, memory_format=_layout(input))


@torch.library.register_fake("bcsr::bezier_align_backward_rois")
def _fake_backward_rois(
    grad: Tensor, winners: Tensor, input: Tensor, rois: Tensor, *_: Any
) -> Tensor:
    return rois.new_empty(rois.shape)


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    input, rois, *ctx.options = inputs
    ctx.save_for_backward(output[1], input, rois)


def _backward(ctx: Any, grad: Tensor, _: Tensor | None) -> tuple[Tensor | None, ...]:
    arguments = (grad, *ctx.saved_tensors, *ctx.options)
    for_input, for_rois = ctx.needs_input_grad[:2]
    return (
        torch.ops.bcsr.bezier_align_backward_input(*arguments) if for_input else None,
        torch.ops.bcsr.bezier_align_backward_rois(*arguments) if for_rois else None,
        *(None for _ in ctx.options),
    )


def _refuse_second_derivative(ctx: Any, grad: Tensor) -> None:
    raise NotImplementedError("bezier_align has no second derivative; bezier_align_reference does")


torch.library.register_autograd("bcsr::bezier_align", _backward, setup_context=_setup_context)
torch.library.register_autograd("bcsr::bezier_align_backward_input", _refuse_second_derivative)
torch.library.register_autograd("bcsr::bezier_align_backward_rois", _refuse_second_derivative)
