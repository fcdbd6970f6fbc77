"""BezierAlign in standard torch operators.

It is the tests' reference, and what runs during ONNX export and on devices with no compiled kernel.

Shapes: N images, C channels, H x W pixels, K rois, h x w output cells, gh x gw samples a cell.
"""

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
    height, width = output_size
    centre = 0.5 if aligned else 0.0
    points = rois[:, 1:].reshape(-1, 8, 2)
    origin = points[:, :1] * spatial_scale - centre
    points = (points - points[:, :1]) * spatial_scale

    if sampling_ratio > 0:
        rows = columns = torch.full_like(rois[:, 0], sampling_ratio)
        iy = ix = torch.arange(sampling_ratio, device=rois.device)
    else:
        rows, columns = _adaptive_grid(points.detach(), input, output_size)
        iy, ix = _up_to_largest(rows), _up_to_largest(columns)
    v, v_used = _positions(height, rows, iy, centre)
    u, u_used = _positions(width, columns, ix, centre)

    # From here on, the axes are (K, h, w, gh, gw, xy or C).
    top, bottom = (
        (origin[:, None] + curve)[:, None, :, None] for curve in _curves(points[:, None, None], u)
    )
    samples = top + (bottom - top) * v[:, :, None, :, None, None]
    values = _interpolate(input, rois[:, 0].long().reshape(-1, 1, 1, 1, 1), samples)
    used = (v_used[:, :, None] & u_used[:, None, :])[:, None, None, :, :, None]
    if mode == "max":
        pooled = torch.where(used, values, -torch.inf).flatten(3, 4).max(3).values
    else:
        pooled = torch.where(used, values, 0.0).sum((3, 4)) / (rows * columns).reshape(-1, 1, 1, 1)
    return pooled.permute(0, 3, 1, 2).to(input.dtype)


def _curves(points: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
    """Evaluate (..., 8, 2) points at (...) parameters: the top and bottom curves, (..., 2) each."""
    w = 1 - u
    # Not a matmul, which autocast would run in half precision.
    basis = torch.stack([w * w * w, 3 * w * w * u, 3 * w * u * u, u * u * u], -1).unsqueeze(-1)
    top, bottom = points[..., :4, :], points[..., [7, 6, 5, 4], :]
    return (basis * top).sum(points.dim() - 2), (basis * bottom).sum(points.dim() - 2)


def _adaptive_grid(
    points: Tensor, input: Tensor, output_size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Count the samples down and across a cell, (K,) each, for (K, 8, 2) points."""
    u = torch.arange(_SEGMENTS + 1, device=points.device).to(points.dtype) / _SEGMENTS
    top, bottom = _curves(points[:, None], u)
    gap = (bottom - top).norm(dim=2).amax(1)
    top, bottom = ((curve[:, 1:] - curve[:, :-1]).norm(dim=2).sum(1) for curve in (top, bottom))
    cap = (points.new_zeros(1) + 2 * (input.shape[2] + input.shape[3])).clamp(min=_MIN_EXTENT_CAP)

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


def _interpolate(input: Tensor, image: Tensor, samples: Tensor) -> Tensor:
    """Read (N, C, H, W) input at (..., 2) samples of the (...) images: (..., C)."""
    _, _, height, width = input.shape
    pixels = input.permute(0, 2, 3, 1).flatten(0, 2).to(samples.dtype)
    across = _neighbours(samples[..., 0], width)
    corners = [
        pixels[(image * height + y) * width + x] * (y_weight * x_weight).unsqueeze(-1)
        for y, y_weight in _neighbours(samples[..., 1], height)
        for x, x_weight in across
    ]
    return sum(corners[1:], corners[0])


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
