"""The interface of super-resolution networks."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class SRNetwork(nn.Module, ABC):
    """Makes an H x W image of text. H and W are multiples of 8 cells.

    Attributes:
        scale: the input is H / scale x W / scale. With 1, the network sharpens an enlargement.
        cell: the side of the square of output pixels that a cell of the prior's map covers.
    """

    scale: int
    cell: int = 2

    @abstractmethod
    def forward(self, images: Tensor, prior: Tensor | None) -> Tensor:
        """
        Args:
            images: (N, 3, H / scale, W / scale) from 0 to 1.
            prior: the TP transformer's (N, C, H / cell, W / cell) map, or None without a prior.

        Returns:
            (N, 3, H, W) on the same scale.
        """
