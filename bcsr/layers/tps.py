"""Thin-plate-spline rectification (Shi et al., ASTER, 2019)."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .blocks import conv_bn_relu

_LOCALISER_INPUT = 32, 64


class ThinPlateSpline(nn.Module):
    """Finds points along the top and bottom of the text and warps them onto a straight strip.

    Args:
        output_size: (h, w) of the strip.
        points: half on each edge.
        channels: of the localiser's first convolution. Later ones have up to eight times as many.
    """

    spline: Tensor
    anchors: Tensor

    def __init__(self, output_size: tuple[int, int], points: int = 20, channels: int = 32) -> None:
        super().__init__()
        self.output_size = output_size
        widths = [3, *(channels * factor for factor in (1, 2, 4, 8, 8))]
        self.localiser = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.localiser.extend([conv_bn_relu(inputs, outputs), nn.MaxPool2d(2)])
        self.localiser.extend([conv_bn_relu(widths[-1], widths[-1]), nn.Flatten()])
        self.localiser.extend([nn.Linear(2 * widths[-1], 2 * widths[-1]), nn.ReLU(inplace=True)])
        self.offsets = nn.Linear(2 * widths[-1], 2 * points)
        nn.init.zeros_(self.offsets.weight)
        nn.init.zeros_(self.offsets.bias)

        anchors = _lattice(torch.tensor([-1.0, 1.0]), torch.linspace(-1, 1, points // 2))
        centres = _lattice(*((2 * torch.arange(size) + 1) / size - 1 for size in output_size))
        self.register_buffer("anchors", anchors, persistent=False)
        self.register_buffer("spline", _spline(anchors, centres), persistent=False)

    def grid(self, images: Tensor) -> Tensor:
        """Where each output pixel comes from in (N, 3, H, W) images: (N, h, w, 2) in [-1, 1]."""
        thumbnails = F.interpolate(images, _LOCALISER_INPUT, mode="bilinear")
        offsets = self.offsets(self.localiser(thumbnails)).float().unflatten(1, (-1, 2))
        with torch.autocast(images.device.type, enabled=False):
            return (self.spline @ (self.anchors + 0.1 * offsets)).unflatten(1, self.output_size)

    @staticmethod
    def warp(images: Tensor, grid: Tensor) -> Tensor:
        """(N, C, H, W) -> (N, C, h, w)."""
        return F.grid_sample(images, grid, padding_mode="border", align_corners=False)

    def forward(self, images: Tensor) -> Tensor:
        return self.warp(images, self.grid(images))


def _lattice(ys: Tensor, xs: Tensor) -> Tensor:
    return torch.cartesian_prod(ys, xs).flip(1)


def _spline(anchors: Tensor, queries: Tensor) -> Tensor:
    """The (Q, P) matrix that interpolates values at (P, 2) anchors to (Q, 2) queries."""

    def basis(points: Tensor) -> Tensor:
        squared = (points[:, None] - anchors).double().square().sum(2)
        return torch.cat([torch.xlogy(squared, squared), F.pad(points, (1, 0), value=1)], dim=1)

    top = basis(anchors)
    system = torch.cat([top, F.pad(top[:, -3:].T, (0, 3))])
    return (basis(queries) @ system.inverse()[:, : len(anchors)]).float()
