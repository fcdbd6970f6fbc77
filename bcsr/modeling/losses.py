"""Losses of the restorer. Images are (N, 3, H, W) from 0 to 1; priors are (N, T, P)."""

import torch
from torch import Tensor

EPSILON = 1e-6  # Of Eq. 9.


def pixel_loss(restored: Tensor, sharp: Tensor, norm: int) -> Tensor:
    """Eq. 8: each image's mean absolute (1) or root-mean-square (2) error, averaged."""
    error = (restored - sharp).flatten(1)
    return torch.linalg.vector_norm(error, norm, dim=1).mean() / error.shape[1] ** (1 / norm)


def gradient_loss(restored: Tensor, sharp: Tensor) -> Tensor:
    """TSRN's gradient profile loss: the mean absolute difference in edge strength."""

    def edges(images: Tensor) -> Tensor:
        down, across = torch.gradient(images, dim=(2, 3))
        return (down.square() + across.square() + EPSILON).sqrt()

    return (edges(restored) - edges(sharp)).abs().mean()


def learning_brightness_only(images: Tensor) -> Tensor:
    """The same images, through which a loss moves all three channels alike.

    A reader's losses would otherwise mark letters with blotches of colour that only it can use.
    """
    brightness = images.mean(1, keepdim=True)
    return (images - brightness).detach() + brightness


def tp_losses(low: Tensor, high: Tensor, reduction: str) -> tuple[Tensor, Tensor]:
    """The L1 and KL terms of Eq. 10 between the priors of LR and HR images.

    Args:
        reduction: "sum" over each prior's T x P elements, as Eq. 9 is written, or their "mean".
    """
    if reduction not in ("mean", "sum"):
        raise ValueError(f"The TP loss's reduction is 'mean' or 'sum': {reduction!r}")
    count = low.numel() if reduction == "mean" else len(low)
    divergence = high * ((high + EPSILON) / (low + EPSILON)).log()
    return (high - low).abs().sum() / count, divergence.sum() / count
