"""Changes whole batches at random on their device, so that a replayed batch is never the same.

`degrade.py` works on one image in a loader's process, and gives a really smaller one. Here the
size stays. Images are (N, 3, H, W) float32 from 0 to 255.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .degrade import BLUR_PER_HEIGHT, BLUR_PER_PITCH, LEAST_HEIGHT

_REACH = 12  # Of a blur's kernel, in pixels.
_BLOCK = 8  # JPEG's.
_LUMA = 0.299, 0.587, 0.114


def photographed(images: Tensor, text_heights: Tensor, severities: Tensor) -> Tensor:
    """Blur, shrink, add noise, sharpen, compress, and enlarge again.

    Args:
        text_heights, severities: (N,), as for `degrade`. A severity of 0 changes nothing.
    """
    heights, severities = (x.view(-1, 1, 1, 1) for x in (text_heights, severities))
    spread, share = BLUR_PER_HEIGHT * severities * heights, _uniform(images).sqrt()
    pitch = spread * (1 - share**2).sqrt() / BLUR_PER_PITCH
    pitch = pitch.minimum(heights / LEAST_HEIGHT).clamp(min=1)
    blurred = _blurred(images, _kernels(spread * share), pitch)
    contrast = blurred.std((2, 3), keepdim=True).mean(1, keepdim=True)

    small = _resampled(blurred, pitch, "bilinear")
    grain = torch.randn_like(small)
    grain = grain.lerp(grain[:, :1], _uniform(images))
    grain = grain.lerp(2.5 * _smooth(grain), _chance(images, 0.5))
    level = contrast * (0.45 * _uniform(images) / severities.clamp(min=1) ** 2) ** 2 + 0.5
    small = small.addcmul(grain, level * _chance(images, 0.7))
    small = small.lerp(_smooth(small), -_uniform(images, 0.3, 1.5) * _chance(images, 0.35))
    harshest = torch.where((pitch < 1.5) & (contrast > 20), 1.4, 0.7)
    compressed = _compressed(small.clamp(0, 255), harshest * _uniform(images, 0.1, 1))
    small = small.lerp(compressed, _chance(images, 0.45))
    poor = _resampled(small, 1 / pitch, "bicubic" if torch.rand(()) < 0.5 else "bilinear")
    return torch.where(severities > 0, poor.clamp(0, 255), images)


def recoloured(images: Tensor, invert: float = 0.25) -> Tensor:
    """Other hues, contrast and lighting. A share of the images is inverted."""
    count, _, height, width = images.shape
    orders = torch.rand(count, 3, device=images.device).argsort(1)[..., None, None]
    images = images.lerp(images.take_along_dim(orders, 1), _chance(images, 0.25))
    images = images.lerp(images.mean(1, keepdim=True), _uniform(images, -0.3, 1) ** 3)
    images = (images.clamp(0, 255) / 255) ** _uniform(images, -0.35, 0.35).exp()
    images = images.lerp(1 - images, _chance(images, invert))
    light = 1 - 0.2 * _uniform(images) ** 2 * (_field(images, 1, max(height, width / 6)) + 1)
    gain = 1 - 0.5 * _uniform(images) ** 2
    return (255 * (images * light * gain + (1 - gain) * _uniform(images))).clamp(0, 255)


def reshaped(images: Tensor, sizes: Tensor, text_heights: Tensor) -> Tensor:
    """Slightly bent, bolder or lighter letters. Each image's edge spreads over its padding.

    Args:
        sizes: (N, 2) width and height before padding.
        text_heights: (N,) in pixels.
    """
    heights = text_heights.view(-1, 1, 1, 1)
    shifts = 0.035 * heights * _uniform(images, -1, 1).clamp(min=0) * _field(images, 2, 14)
    places = (_centres(images) + shifts.movedim(1, 3)).minimum(sizes[:, None, None] - 0.5)
    images = _sampled(images, places, "bilinear")
    sign = 2 * _chance(images, 0.5) - 1
    amount = _uniform(images, -1.2, 0.6).clamp(min=0) * (heights / 25).clamp(max=1) ** 2
    return images.lerp(sign * F.max_pool2d(sign * images, 3, 1, 1), amount)


def _uniform(images: Tensor, low: float = 0, high: float = 1) -> Tensor:
    """(N, 1, 1, 1)."""
    return images.new_empty(len(images), 1, 1, 1).uniform_(low, high)


def _chance(images: Tensor, odds: float) -> Tensor:
    """(N, 1, 1, 1) ones and zeros."""
    return images.new_empty(len(images), 1, 1, 1).bernoulli_(odds)


def _field(images: Tensor, channels: int, pitch: float) -> Tensor:
    """(N, channels, H, W) unit noise that varies smoothly over `pitch` pixels."""
    count, _, height, width = images.shape
    knots = images.new_empty(count, channels, int(height / pitch) + 2, int(width / pitch) + 2)
    return F.interpolate(knots.normal_(), (height, width), mode="bilinear", align_corners=True)


def _smooth(images: Tensor) -> Tensor:
    return F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)


def _centres(images: Tensor) -> Tensor:
    """(H, W, 2): x and y of each pixel."""
    y, x = (torch.arange(side, device=images.device) + 0.5 for side in images.shape[2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), 2)


def _sampled(images: Tensor, places: Tensor, mode: str) -> Tensor:
    """The images at (N, H, W, 2) places, in pixels."""
    grid = 2 * places / (_centres(images)[-1, -1] + 0.5) - 1
    return F.grid_sample(images, grid, mode, "reflection", align_corners=False)


def _resampled(images: Tensor, pitch: Tensor, mode: str) -> Tensor:
    """Each image shrunk towards its top left corner by its (N, 1, 1, 1) pitch."""
    return _sampled(images, _centres(images) * pitch, mode)


def _kernels(sigmas: Tensor) -> Tensor:
    """(N, 1, K, K) Gaussians, defocus discs and bent motion streaks of (N, 1, 1, 1) deviations."""
    sigmas = sigmas.clamp(0.1, _REACH / 2.5)
    axis = torch.arange(-_REACH, _REACH + 1, device=sigmas.device)
    angle = math.pi * _uniform(sigmas, -0.5, 0.5) * (1 - 0.75 * _chance(sigmas, 0.3))
    cos, sin = angle.cos(), angle.sin()
    u, v = cos * axis + sin * axis[:, None], cos * axis[:, None] - sin * axis
    ratio, kind = _uniform(sigmas, 0.8, 1.25), _uniform(sigmas)
    gaussian = (-((u / ratio) ** 2 + (v * ratio) ** 2) / (2 * sigmas**2)).exp()
    disc = (1.9 * sigmas + 0.5 - torch.hypot(u, v)).clamp(0, 1)
    bend = 0.2 * _uniform(sigmas, -1, 1) ** 3 * (u**2 / sigmas - 1.6 * sigmas)
    breadth = 0.3 * _chance(sigmas, 0.3) * sigmas**2 + 0.3
    streak = (2.2 * sigmas + 0.5 - u.abs()).clamp(0, 1) * (-((v - bend) ** 2) / breadth).exp()
    kernels = torch.where(kind < 0.42, gaussian, torch.where(kind < 0.68, disc, streak))
    return kernels / kernels.sum((2, 3), keepdim=True)


def _blurred(images: Tensor, kernels: Tensor, pitch: Tensor) -> Tensor:
    """Convolved with the kernels, and averaged over the area of a coarser pixel."""
    height, width = images.shape[2:]
    rows, columns = (32 * math.ceil((side + 2 * _REACH) / 32) for side in (height, width))
    padding = _REACH, columns - width - _REACH, _REACH, rows - height - _REACH
    power = 1 + _chance(images, 0.6)  # A lens blurs light, which goes as a pixel's square.
    light = F.pad(images.clamp(min=0) ** power, padding, "replicate")
    down = torch.fft.fftfreq(rows, device=images.device)[:, None]
    across = torch.fft.rfftfreq(columns, device=images.device)
    box = (pitch**2 - 1).sqrt()
    transfer = torch.fft.rfft2(kernels, (rows, columns)) * (box * down).sinc()
    light = torch.fft.irfft2(torch.fft.rfft2(light) * (transfer * (box * across).sinc()))
    return light[..., 2 * _REACH :, 2 * _REACH :][..., :height, :width].clamp(min=0) ** (1 / power)


def _compressed(images: Tensor, harshness: Tensor) -> Tensor:
    """As by JPEG: colour at half the size, and brightness rounded in blocks of cosines.

    Args:
        harshness: (N, 1, 1, 1). 1 is about quality 50, and 0.5 about 75.
    """
    height, width = images.shape[2:]
    images = F.pad(images, (0, -width % _BLOCK, 0, -height % _BLOCK), "replicate")
    luma = torch.stack([w * c for w, c in zip(_LUMA, images.unbind(1), strict=True)]).sum(0)
    colour = F.avg_pool2d(images - luma[:, None], 2)
    colour = F.interpolate(colour, scale_factor=2, mode="bilinear")

    orders = torch.arange(_BLOCK, device=images.device)
    cosines = F.normalize((math.pi / _BLOCK * orders[:, None] * (orders + 0.5)).cos())
    basis = torch.kron(cosines, cosines)
    steps = (
        harshness[..., 0] * (11 + 0.6 * (orders + orders[:, None]) ** 2).clamp(max=110).flatten()
    )
    blocks = luma.unflatten(2, (-1, _BLOCK)).unflatten(1, (-1, _BLOCK)).transpose(2, 3)
    rounded = (blocks.flatten(3).flatten(1, 2) @ basis.T / steps).round() * steps @ basis
    luma = rounded.view(blocks.shape).transpose(2, 3).reshape(luma.shape)
    return (luma[:, None] + colour)[..., :height, :width]
