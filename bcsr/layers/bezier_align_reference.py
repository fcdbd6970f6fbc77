"""BezierAlign and its adjoint in standard torch operators.

They are the tests' reference, and run during ONNX export and on devices with no compiled kernel.

Shapes: N images, C channels, H x W pixels, K rois, h x w output cells, gh x gw samples a cell.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

# The adaptive grid. csrc/sampling.h has the same numbers, and says what they are for.
_SEGMENTS = 8
_MIN_EXTENT_CAP = 256
_MAX_GRID = 4096
_GRID_SLACK = 1e-4


def bezier_align_reference(
    input: Tensor,
    rois: Tensor,
    output_size: tuple[int, int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = 1,
    aligned: bool = True,
    mode: str = "avg",
) -> Tensor:
    """Compute `bezier_align` without checking the arguments.

    Nothing here branches on a tensor's values, so a traced graph holds for every input. To that
    end all rois are sampled on the largest adaptive grid, and the spare samples are masked.

    Args:
        input: (N, C, H, W).
        rois: (K, 17), float32 or float64.

    Returns:
        (K, C, h, w).
    """
    samples, used, counts = _sample(
        rois, input.shape[2:], output_size, spatial_scale, sampling_ratio, aligned
    )
    pixels = input.permute(0, 2, 3, 1).flatten(0, 2).to(samples.dtype)
    first, *others = (
        pixels[index] * weight for index, weight in _corners(rois, samples, input.shape[2:])
    )
    values = sum(others, first)
    if mode == "max":
        pooled = torch.where(used, values, -torch.inf).flatten(3, 4).max(3).values
    else:
        pooled = torch.where(used, values, 0.0).sum((3, 4)) / counts.reshape(-1, 1, 1, 1)
    return pooled.permute(0, 3, 1, 2).to(input.dtype)


def adjoint_reference(strips: Tensor, rois: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """The transpose of `bezier_align` with `sampling_ratio=0`, as a linear map of its input.

    Args:
        strips: (K, C, h, w).
        rois: (K, 17), float32 or float64.
        shape: (N, H, W).

    Returns:
        (N, C, H, W).
    """
    count, height, width = shape
    channels = strips.shape[1]
    samples, used, counts = _sample(rois, shape[1:], strips.shape[2:], 1.0, 0, True)
    cells = strips.permute(0, 2, 3, 1).to(samples.dtype) / counts.reshape(-1, 1, 1, 1)
    values = torch.where(used, cells[:, :, :, None, None], 0.0)
    pixels = samples.new_zeros(count * height * width, channels)
    for index, weight in _corners(rois, samples, shape[1:]):
        # Not index_put: ONNX Runtime's threads race on the repeated indices of its ScatterND.
        rows = index.reshape(-1, 1).expand(-1, channels)
        pixels = pixels.scatter_add(0, rows, (values * weight).reshape(-1, channels))
    return pixels.reshape(count, height, width, channels).permute(0, 3, 1, 2).to(strips.dtype)


def _sample(
    rois: Tensor,
    map_size: Sequence[int],
    output_size: Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """Place the samples of (K, 17) rois on an (H, W) map.

    Returns:
        Their positions, (K, h, w, gh, gw, 2); which are not padding, (K, 1, 1, gh, gw, 1); and
        how many those are in a cell, (K,).
    """
    height, width = output_size
    centre = 0.5 if aligned else 0.0
    points = rois[:, 1:].reshape(-1, 8, 2)
    origin = points[:, :1] * spatial_scale - centre
    points = (points - points[:, :1]) * spatial_scale

    if sampling_ratio > 0:
        rows = columns = torch.full_like(rois[:, 0], sampling_ratio)
        iy = ix = torch.arange(sampling_ratio, device=rois.device)
    else:
        rows, columns = _adaptive_grid(points.detach(), map_size, output_size)
        iy, ix = _up_to_largest(rows), _up_to_largest(columns)
    v, v_used = _positions(height, rows, iy, centre)
    u, u_used = _positions(width, columns, ix, centre)

    top, bottom = (
        (origin[:, None] + curve)[:, None, :, None] for curve in _curves(points[:, None, None], u)
    )
    samples = top + (bottom - top) * v[:, :, None, :, None, None]
    used = (v_used[:, :, None] & u_used[:, None, :])[:, None, None, :, :, None]
    return samples, used, rows * columns


def _curves(points: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
    """Evaluate (..., 8, 2) points at (...) parameters: the top and bottom curves, (..., 2) each."""
    w = 1 - u
    # Not a matmul, which autocast would run in half precision.
    basis = torch.stack([w * w * w, 3 * w * w * u, 3 * w * u * u, u * u * u], -1).unsqueeze(-1)
    top, bottom = points[..., :4, :], points[..., [7, 6, 5, 4], :]
    return (basis * top).sum(points.dim() - 2), (basis * bottom).sum(points.dim() - 2)


def _adaptive_grid(
    points: Tensor, map_size: Sequence[int], output_size: Sequence[int]
) -> tuple[Tensor, Tensor]:
    """Count the samples down and across a cell, (K,) each, for (K, 8, 2) points."""
    u = torch.arange(_SEGMENTS + 1, device=points.device).to(points.dtype) / _SEGMENTS
    top, bottom = _curves(points[:, None], u)
    gap = (bottom - top).norm(dim=2).amax(1)
    top, bottom = ((curve[:, 1:] - curve[:, :-1]).norm(dim=2).sum(1) for curve in (top, bottom))
    cap = (points.new_zeros(1) + 2 * (map_size[0] + map_size[1])).clamp(min=_MIN_EXTENT_CAP)

    def count(extent: Tensor, cells: int) -> Tensor:
        extent = torch.where(extent < cap, extent, cap)
        return (extent / cells - _GRID_SLACK).ceil().clamp(1, _MAX_GRID)

    return count(gap, output_size[0]), count(torch.maximum(top, bottom), output_size[1])


def _up_to_largest(counts: Tensor) -> Tensor:
    """Return 0, 1, ... up to the largest of (K,) counts; just 0 when K is 0."""
    index = torch.arange(_MAX_GRID, device=counts.device)
    return index[index < torch.cat([counts, counts.new_ones(1)]).max()]


def _positions(cells: int, counts: Tensor, index: Tensor, centre: float) -> tuple[Tensor, Tensor]:
    """Spread (K,) counts of samples over each cell of an axis, padded to the (g,) indices.

    Returns:
        Positions in [0, 1], (K, cells, g), and which are not padding, (K, g).
    """
    index = index.to(counts.dtype)
    cell = torch.arange(cells, device=counts.device).to(counts.dtype)[:, None]
    count = counts[:, None, None]
    return (cell * count + index + centre) / (cells * count), index < counts[:, None]


def _corners(
    rois: Tensor, samples: Tensor, map_size: Sequence[int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each of the four pixels around (K, h, w, gh, gw, 2) samples.

    A pixel is its index among all N * H * W, (K, h, w, gh, gw), and its weight, (..., 1).
    """
    height, width = map_size
    image = rois[:, 0].long().reshape(-1, 1, 1, 1, 1)
    across = _neighbours(samples[..., 0], width)
    for y, y_weight in _neighbours(samples[..., 1], height):
        for x, x_weight in across:
            yield (image * height + y) * width + x, (y_weight * x_weight).unsqueeze(-1)


def _neighbours(position: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """Return the (index, weight) of the two pixels around each position, by roi_align's rule."""
    inside = ((position >= -1) & (position <= size)).to(position.dtype)
    last = position.new_zeros(1) + (size - 1)
    position = torch.where(position >= 0, position, 0.0)
    position = torch.where(position < last, position, last)
    low = position.detach().floor()
    high = torch.minimum(low + 1, last)
    weight = (position - low) * inside
    return [(low.long(), inside - weight), (high.long(), weight)]
