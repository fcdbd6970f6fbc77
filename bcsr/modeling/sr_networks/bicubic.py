"""The baseline that restores nothing."""

from detectron2.config import CfgNode
from torch import Tensor

from ..registry import SR_NETWORK_REGISTRY
from .base import SRNetwork


@SR_NETWORK_REGISTRY.register()
class Bicubic(SRNetwork):
    """Returns the bicubic enlargement that it is given. It has nothing to train."""

    scale = 1

    def __init__(self, cfg: CfgNode | None = None) -> None:
        super().__init__()

    def forward(self, images: Tensor, prior: Tensor | None) -> Tensor:
        return images
