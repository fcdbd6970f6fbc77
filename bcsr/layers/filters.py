"""Separable filters that differ for each image of a batch, as two matrix products."""

import torch
from torch import Tensor


def stretched(images: Tensor, sizes: Tensor, size: tuple[int, int]) -> Tensor:
    """Resize each image of a padded batch as `blocks.bicubic` would by itself.

    Args:
        images: (N, 3, H, W), each in the top left corner.
        sizes: (N, 2) width and height of each.

    Returns:
        (N, 3, *size) float32.
    """
    down, across = map(_cubic_weights, sizes.flip(1).unbind(1), images.shape[2:], size)
    return _filtered(images, down, across)


def blurred(images: Tensor, sigmas: Tensor) -> Tensor:
    """(N, C, H, W) images, blurred by Gaussians of (N,) deviations in pixels."""
    axes = (torch.arange(side, device=images.device) for side in images.shape[2:])
    down, across = ((-0.5 * ((x - x[:, None]) / sigmas[:, None, None]) ** 2).exp() for x in axes)
    return _filtered(images, down, across)


def _cubic_weights(lengths: Tensor, padded: int, wanted: int) -> Tensor:
    """(N, wanted, padded) for axes of (N,) lengths. The kernel widens where an axis shrinks."""
    sources, targets = (torch.arange(n, device=lengths.device) + 0.5 for n in (padded, wanted))
    lengths = lengths[:, None, None]
    scales = lengths / wanted
    x = ((sources - scales * targets[:, None]) / scales.clamp(min=1)).abs().clamp(max=2)
    weights = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)
    return weights * (sources < lengths)


def _filtered(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """Weighted means of (N, C, H, W) images, by (N, h, H) and (N, w, W) weights."""
    down, across = (weights / weights.sum(2, keepdim=True) for weights in (down, across))
    with torch.autocast(images.device.type, enabled=False):
        rows = images.float().flatten(1, 2) @ across.mT
        return down[:, None] @ rows.unflatten(1, images.shape[1:3])
