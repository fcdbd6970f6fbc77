"""Small network blocks. Feature maps are (N, C, H, W); sequences are (N, T, C)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv_bn(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, size: int = 3
) -> nn.Sequential:
    """A convolution and batch norm. An even `size` suits a stride of 2: it shifts nothing."""
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=(size - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


def conv_bn_relu(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, size: int = 3
) -> nn.Sequential:
    return conv_bn(inputs, outputs, stride, size).append(nn.ReLU(inplace=True))


def moments(images: Tensor) -> tuple[Tensor, Tensor]:
    """The (N, C, 1, 1) mean colour and (N, 1, 1, 1) contrast of (N, C, H, W) images."""
    mean = images.mean((2, 3), keepdim=True)
    return mean, ((images - mean).square().mean((1, 2, 3), keepdim=True) + 1e-4).sqrt()


def standardise(images: Tensor) -> Tensor:
    """Remove each image's mean colour and contrast: (N, C, H, W) in and out."""
    mean, contrast = moments(images)
    return (images - mean) / contrast


class ResidualBlock(nn.Module):
    """Two 3x3 convolutions around a skip connection."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = conv_bn_relu(channels, channels)
        self.second = conv_bn(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(self.first(x)), inplace=True)


class SequenceBlock(nn.Module):
    """A depthwise convolution, self-attention and a feed-forward layer, each as a residual.

    Attention fades with distance at a different rate in each head (ALiBi), and there is no other
    position signal, so lines far longer than those seen in training can be read.
    """

    slopes: Tensor

    def __init__(self, channels: int, head_channels: int = 32) -> None:
        super().__init__()
        self.heads = max(channels // head_channels, 1)
        self.local = nn.Conv2d(channels, channels, (1, 5), padding=(0, 2), groups=channels)
        self.qkv = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 3 * channels))
        self.project = nn.Linear(channels, channels)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 2 * channels),
            nn.GELU(),
            nn.Linear(2 * channels, channels),
        )
        slopes = torch.logspace(-1, -4, self.heads, base=2)
        self.register_buffer("slopes", slopes[None, :, None, None], persistent=False)

    def fading(self, x: Tensor) -> Tensor:
        """The (1, heads, T, T) bias of attention. Blocks of one width can share it."""
        steps = torch.arange(x.shape[1], device=x.device)
        return -self.slopes * (steps - steps[:, None]).abs()

    def forward(self, x: Tensor, fading: Tensor) -> Tensor:
        """(K, T, channels) -> the same, given their `fading`."""
        x = x + self.local(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(1)
        # With the steps in one matrix and known sizes as plain numbers, a traced graph is short.
        count, steps, channels = x.shape[0], x.shape[1], self.project.in_features
        rows, width = x.reshape(-1, channels), channels // self.heads
        parts = self.qkv(rows).view(count, steps, 3 * self.heads, width).transpose(1, 2)
        query, key, value = parts.split(self.heads, 1)
        bias = fading.to(query.dtype)
        attended = F.scaled_dot_product_attention(query, key, value, bias, scale=width**-0.5)
        rows = rows + self.project(attended.transpose(1, 2).reshape(-1, channels))
        return (rows + self.feed_forward(rows)).view(count, steps, channels)


def bicubic(images: Tensor, size: tuple[int, int]) -> Tensor:
    """Resize (..., 3, h, w) images from 0 to 255 as Pillow's bicubic does, into float32."""
    if images.shape[-2:] == size:
        return images.float()
    batch = images.float().reshape(-1, *images.shape[-3:])
    resized = F.interpolate(batch, size, mode="bicubic", antialias=True)
    return resized.view(*images.shape[:-2], *size)
