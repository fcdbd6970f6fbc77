"""The interface of super-resolution networks."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class SRNetwork(nn.Module, ABC):
    """Makes an H x W image of text. H and W are multiples of 16.

    Attributes:
        scale: the input is H / scale x W / scale. With 1, the network sharpens an enlargement.
    """

    scale: int

    @abstractmethod
    def forward(self, images: Tensor, prior: Tensor | None) -> Tensor:
        """
        Args:
            images: (N, 3, H / scale, W / scale) from 0 to 1.
            prior: the TP transformer's (N, C, H / 2, W / 2) map, or None without a prior.

        Returns:
            (N, 3, H, W) on the same scale.
        """
